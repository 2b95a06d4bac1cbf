"""Manifests and packs."""

import dataclasses
import hashlib
import io
import json
import shutil
import time
from pathlib import Path

import pytest
from commands import ask, crawl, found, manual, run, sql, stored
from stored import store

from docspider.config import load_config
from docspider.sharing import container
from docspider.store import locks, vectors
from docspider.store.writer import Writer

SITE = "https://docs.example/"
PAGES = {
    f"{SITE}walrus": "# Walrus\n\nTusks.\n\n## Diet\n\nClams, λ → ✓.",
    f"{SITE}guide/heron": "# Heron\n\nIt wades.\n\n```sh\nheron --wade\n```",
}
MODEL_FILES = ("tokenizer.json", "model.onnx")
TABLES = ("sources", "versions", "pages", "bodies", "sections", "visits", "menus", "crawls", "changes", "vectors")


@pytest.fixture
def move(monkeypatch, tmp_path):
    """Go to another machine's data folder."""
    return lambda name: monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / name))


def everything():
    return {table: sql(f"SELECT * FROM {table}") for table in TABLES}


def exported(source="demo", name="demo.pack"):
    ask("export", source, "--output", name)
    return Path(name)


def imported(*arguments):
    [version] = ask("import", *arguments, "--json")["sources"]
    return version


def rewrite(path, change):
    """Make a stranger's pack: `change` edits the records, and the checksum is right again."""
    with path.open("rb") as file:
        frames = list(container.Container(file, 1 << 30).frames())
    frames = [json.loads(frame) if frame.startswith(b'{"record"') else frame for frame in frames]
    change(frames)
    with path.open("wb") as file:
        container.write(file, [frame if isinstance(frame, bytes) else json.dumps(frame).encode() for frame in frames])


def first(frames, kind):
    return next(frame for frame in frames if isinstance(frame, dict) and frame["record"] == kind)


def give_vectors(model="tiny@00000001"):
    with Writer(load_config().settings) as writer, writer.transaction():
        keys = [section.key for section in vectors.unembedded(writer.connection, 1000)]
        vectors.adopt(writer.connection, model, 4, [(key, key[:4]) for key in keys])


def test_the_manifest_lists_each_page_with_the_hash_of_its_file():
    store(PAGES)
    listing, texts = ask("manifest", "--json"), stored()
    assert listing.keys() == {"version", "createdAt", "sources", "stats"}
    assert {page["url"]: page["sha256"] for page in listing["sources"]} == {
        url: hashlib.sha256(text.encode()).hexdigest() for url, text in texts.items()
    }
    heron, walrus = listing["sources"]
    assert (walrus["type"], walrus["chunks"], walrus["metadata"]["title"]) == ("url", 2, "Walrus")
    assert heron["id"] != walrus["id"] and {"lastModified", "etag"} <= heron["metadata"].keys()
    size = sum(len(text.encode()) for text in texts.values())
    assert listing["stats"] == {"totalSources": 2, "totalChunks": 3, "totalSize": size}
    assert "2 pages, 3 sections" in ask("manifest")

    catalog = json.loads(ask("manifest", "--json-ld"))
    assert (catalog["@context"], catalog["@type"]) == ("https://schema.org", "DataCatalog")
    assert [page["encoding"]["sha256"] for page in catalog["dataset"][0]["hasPart"]] == [
        page["sha256"] for page in listing["sources"]
    ]


def test_a_crawled_site_arrives_whole_and_is_revalidated_cheaply(site, move):
    crawl(manual(site), "--name", "demo")
    give_vectors()
    pack, before, texts = exported(), everything(), stored()
    move("other")
    site.take_paths()
    assert imported(pack)["added"] == 4
    after = everything()
    for table in ("sources", "pages", "bodies", "sections", "visits", "menus"):
        assert sorted(after[table]) == sorted(before[table]), table
    assert sorted(row[1:] for row in after["vectors"]) == sorted(row[1:] for row in before["vectors"]) != []
    assert stored() == texts and found("word2x")[0] == site.url("/manual/p1.html")
    assert json.loads(sql("SELECT toc FROM versions")[0][0])[0][0] == site.url("/manual/")

    assert imported(pack)["unchanged"] == 4
    assert everything() == after
    assert "no source to crawl" in ask("crawl", code=2)
    assert site.take_paths() == []

    report = crawl("demo", "--refresh")
    assert (report["unchanged"], report["added"], report["changed"]) == (4, 0, 0)
    assert {seen.status for seen in site.requests if seen.path in site.routes} == {304}


def test_a_newer_pack_updates_and_drops_pages_and_an_older_one_does_not(move):
    store(PAGES, age=100)
    old = exported(name="old.pack")
    move("newer")
    store({f"{SITE}walrus": "# Walrus\n\nWhiskers.", f"{SITE}otter": "# Otter\n\nIt floats."})
    new = exported(name="new.pack")
    move("hub")
    imported(old)
    merged = imported(new)
    assert (merged["added"], merged["changed"], merged["removed"]) == (1, 1, 1)
    assert found("whiskers") and not found("tusks") and not found("wades")
    assert not list(load_config().settings.docs_dir.rglob("heron*"))
    assert [row["change"] for row in ask("changes", "--json")][-3:] == ["added", "changed", "removed"]

    before = everything()
    assert "later crawl" in imported(old)["skipped"]
    assert everything() == before
    imported(old, "--force")
    assert stored().keys() == PAGES.keys()


def test_an_import_spares_what_was_added_or_refreshed_here(move):
    store(PAGES, age=100)
    pack = exported()
    move("hub")
    store({f"{SITE}walrus": "# Walrus\n\nWhiskers.", f"{SITE}mine": "# Mine\n\nPasted."}, cookies_env="MINE")
    sql("UPDATE pages SET via = 'text', fetched_at = 5 WHERE url LIKE '%mine'")
    sql("UPDATE versions SET crawled_at = 0, remembered = 1")
    assert imported(pack)["added"] == 1
    assert found("whiskers") and found("pasted") and found("wades")
    assert sql("SELECT remembered, config ->> 'cookies_env' FROM versions") == [(1, "MINE")]


def test_another_site_or_an_incomplete_crawl_replaces_a_source_only_by_force(move):
    store({"https://elsewhere.example/": "# Other\n\nText."})
    other = exported(name="other.pack")
    move("partial")
    store(PAGES)
    sql("UPDATE versions SET incomplete = 'max_pages = 2'")
    partial = exported(name="partial.pack")
    move("hub")
    store({f"{SITE}{n}": f"# Page {n}\n\nText." for n in range(12)}, age=100)
    before = everything()
    assert "elsewhere.example" in ask("import", other, code=1)
    assert "lacks 12" in ask("import", partial, code=1)
    assert everything() == before and len(stored()) == 12
    assert imported(partial, "--force")["removed"] == 12


@pytest.mark.parametrize(
    ("here", "there"),
    [
        (f"{SITE}server/", f"{SITE}client/"),
        ("file:///home/me/notes/", "file:///home/you/notes/"),
    ],
)
def test_another_doc_set_of_the_same_name_drops_no_page_and_no_other_pack_is_merged(here, there, move):
    store(PAGES, source="fine")
    store({there: "# Theirs\n\nText."}, kind="pages")
    packs = exported("fine", "fine.pack"), exported()
    move("hub")
    store({here: "# Mine\n\nText."}, age=100, kind="pages")
    before = everything()
    refusal = ask("import", *packs, code=1)
    assert "demo.pack was refused, and nothing was changed" in refusal and here in refusal and there in refusal
    assert everything() == before and stored().keys() == {here}
    ask("import", *packs, "--force")
    assert stored().keys() == {there, *PAGES}


def test_a_pack_holds_every_version_or_the_one_that_is_named(move):
    store(PAGES, version="1.0")
    store(PAGES, version="2.0")
    both, one = exported(), exported("Demo@1.0", "one.pack")
    assert "It has 2.0, 1.0" in ask("export", "demo@3", "--output", "x.pack", code=2)
    assert "overwrite the index" in ask("export", "demo", "--output", load_config().settings.database, code=2)
    move("hub")
    assert imported(one)["version"] == "1.0"
    assert [(v["version"], v["added"]) for v in ask("import", both, "--json")["sources"]] == [("2.0", 2), ("1.0", 0)]


def test_every_truncation_and_every_altered_byte_is_refused(move, tmp_path):
    store(PAGES)
    whole = exported().read_bytes()
    move("hub")
    damaged = [whole[:size] for size in range(len(whole))] + [whole + b"\0"]
    damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for number, data in enumerate(damaged):
        with pytest.raises(container.PackError):
            container.Container(io.BytesIO(data), 1 << 20)
        if number % 400 == 0:
            Path("bad.pack").write_bytes(data)
            assert "bad.pack was refused, and nothing was changed" in ask("import", "demo.pack", "bad.pack", code=1)
    Path("bad.pack").write_bytes(whole.replace(b"pack 1 plain", b"pack 2 something else"))
    assert "Upgrade docspider" in ask("import", "bad.pack", code=1)
    assert "cannot be read" in ask("import", tmp_path, code=1)
    assert not (tmp_path / "hub").exists()


FORGERIES = {
    "text": lambda frames: first(frames, "page").update(markdown=first(frames, "page")["markdown"] + "!"),
    "missing page": lambda frames: [frames.pop(-2), frames.pop(-2)],
    "page twice": lambda frames: frames.__setitem__(slice(-1, -1), frames[-3:-1]),
    "no end": lambda frames: frames.pop(),
    "after the end": lambda frames: frames.append(b"{}"),
    "no version": lambda frames: frames.pop(1),
    "no manifest": lambda frames: frames[0].update(manifest={}),
    "name": lambda frames: frames[0].update(source="../../up"),
    "kind": lambda frames: frames[1].update(kind="files"),
    "start": lambda frames: frames[1].update(url="/etc/*"),
    "setting": lambda frames: frames[1]["keys"].update(ttl=[]),
    "survey": lambda frames: frames[1]["survey"]["profile"].update(scope={"prefixes": 5}),
    "scope": lambda frames: frames[1]["survey"]["profile"].update(scope={"prefixes": ["http://[/"]}),
    "local start": lambda frames: frames[1].update(url="file:///notes/"),
    "menu": lambda frames: frames[1].update(toc=[{"url": "", "title": "", "level": 10**12}]),
    "header injection": lambda frames: first(frames, "page").update(etag="a\r\nX: y"),
    "future": lambda frames: first(frames, "page").update(fetched_at=time.time() * 2),
    "not a number": lambda frames: first(frames, "page").update(fetched_at=float("nan")),
    "section": lambda frames: first(frames, "page")["sections"][0].update(end=10**30),
    "body": lambda frames: frames.__setitem__(-2, b'{"body": "x"}\n'),
    "nesting": lambda frames: frames.insert(2, b"[" * 100_000),
    "bomb": lambda frames: frames.insert(2, bytes(5 << 20)),
}


@pytest.mark.parametrize("forgery", FORGERIES)
def test_a_forged_pack_is_refused(forgery, move, monkeypatch, tmp_path):
    store(PAGES)
    rewrite(pack := exported(), FORGERIES[forgery])
    move("hub")
    monkeypatch.setenv("DOCSPIDER_MAX_PAGE_SIZE", "1MB")
    assert "was refused" in ask("import", pack, code=1)
    assert not (tmp_path / "hub").exists()


def test_access_settings_neither_leave_in_a_pack_nor_come_from_one(move):
    access = {
        "headers_env": {"X-Key": "PRIVATE_A"},
        "cookies_env": "PRIVATE_B",
        "basic_auth_env": "PRIVATE_C",
        "proxy": "http://private.example",
        "ca_file": "/private.pem",
        "changes": "https://private.example/feed",
        "root": "/private",
        "allow_http": True,
        "obey_robots": False,
        "max_versions": 1,
    }
    store(PAGES, ttl=60.0, delay=0.0, **access)

    def forge(frames):
        assert "private" not in str(frames).lower()
        frames[1]["keys"].update(access)
        frames[1]["survey"]["profile"]["scope"]["skips"] = [["(a+)+$(", "slow"]]

    rewrite(pack := exported(), forge)
    move("hub")
    imported(pack)
    with Writer(load_config().settings) as writer:
        [row] = writer.versions()
        assert "slow" not in writer.profile(row.id)
    assert row.config == dataclasses.replace(type(row.config)(name="demo", url=f"{SITE}walrus"), ttl=60.0)
    assert not row.remembered


def test_a_pack_cannot_choose_where_files_go(move, tmp_path):
    hostile = (f"{SITE}%2e%2e/%2e%2e/%2e%2e/up", f"{SITE}..%5C..%5Cup", "file:///etc/../../up", f"{SITE}aux")
    store(dict.fromkeys(hostile, "# Up\n\nText."), version="../../..")
    pack = exported()
    shutil.rmtree(tmp_path / "home")
    move("hub")
    assert imported(pack)["added"] == 4
    assert len(files := list(tmp_path.rglob("*.md"))) == 4
    assert all(file.resolve().is_relative_to(tmp_path / "hub" / "docs" / "demo") for file in files)


def test_local_files_travel_as_pages_and_are_never_read_again(move):
    Path("notes/sub").mkdir(parents=True)
    Path("notes/sub/a.md").write_text("# Alpha\n\nWalrus.", "utf-8")
    run("load-dir", "notes", "--name", "demo")
    pack = exported()
    assert imported(pack)["unchanged"] == 1
    Path("notes/sub/a.md").write_text("# Alpha\n\nPrivate.", "utf-8")
    move("hub")
    imported(pack)
    crawl("demo", "--force")
    assert found("walrus") and not found("private")
    assert ask("pages", "--json")[0]["path"].endswith(str(Path("demo/latest/sub/a.md")))


def test_vectors_of_another_model_are_left_out(move, monkeypatch):
    store(PAGES)
    give_vectors()
    pack = exported()
    move("hub")
    store({f"{SITE}x": "# X\n\nText."}, source="own")
    give_vectors("other@00000002")
    assert imported(pack)["vectors_left"] == "tiny@00000001"
    assert sql("SELECT count(*) FROM unembedded") == [(3,)]
    move("fresh")
    monkeypatch.setenv("DOCSPIDER_EMBEDDINGS", "owner/other")
    said = run("import", pack, HF_HUB_OFFLINE="1").stderr
    assert "left out" in said and sql("SELECT * FROM vector_model") == []
    assert "owner/other could not be downloaded" in said and "next import tries again" in said and found("tusks")


def test_an_import_takes_the_model_from_this_machines_cache(move, monkeypatch, tmp_path):
    repository, commit = tmp_path / "cache" / "models--owner--tiny", "0" * 40
    for name, text in {"refs/main": commit, **{f"snapshots/{commit}/{n}": "" for n in MODEL_FILES}}.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text, "utf-8")
    store(PAGES)
    give_vectors("tiny@00000000")
    pack = exported()
    move("hub")
    monkeypatch.setenv("DOCSPIDER_EMBEDDINGS", "owner/tiny")
    assert not run("import", pack, HF_HUB_CACHE=str(repository.parent), HF_HUB_OFFLINE="1").stderr
    assert "3 of 3 sections" in ask("status")


def test_an_import_leaves_a_source_alone_while_it_is_crawled():
    store(PAGES)
    with locks.crawling(load_config().settings, "demo"):
        assert "being crawled" in ask("import", exported(), code=1)
