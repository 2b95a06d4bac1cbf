"""Old copies: `changes --diff`, `undo`, and how they are erased."""

import contextlib
import dataclasses
import json
import random
import time
from pathlib import Path

import pytest
from commands import ask, crawl, found, manual, sql, stored, write_seeds
from loopback import page
from stored import store

from docspider import urls
from docspider.config import Source, load_config
from docspider.convert import convert_markdown
from docspider.records import Fetched, MenuEntry
from docspider.store import files, locks, vectors, visits
from docspider.store.content import Content
from docspider.store.reader import Index
from docspider.store.writer import Writer

SITE = "https://docs.example/"
DAY = 86400


def content_of(url, text, comment=""):
    document = dataclasses.replace(convert_markdown(text, url=url), traits=text.encode()[-8:])
    return Content.of(Fetched(url, (text + comment).encode(), "text/markdown"), document)


@contextlib.contextmanager
def command():
    with Writer(load_config().settings) as writer:
        with writer.transaction():
            yield writer
        files.write_pending(writer)


def write(writer, pages, *, version="latest", killed=False, age=0, url=None, **options):
    """One crawl. `pages` maps names to a text, to a text and its links, or to None for a page that is gone."""
    now, connection = time.time() - age, writer.connection
    row = writer.put_version(Source(name="demo", url=url or SITE + version, **options), version, remembered=True)
    writer.set_profile(row.id, json.dumps({"surveyed_at": now}))
    visits.put(connection, row.id, visits.Visit(f"{SITE}sitemap.xml", "listing", str(list(pages))))
    crawl_id = writer.begin_crawl(row.id)
    for name, given in pages.items():
        url = SITE + name
        if given is None:
            visits.forget(connection, row.id, [url])
            if old := writer.page_by_key(row.id, urls.page_key(url)):
                writer.remove_page(old, crawl_id=crawl_id)
            continue
        text, links = (given, "") if isinstance(given, str) else given
        visit = visits.Visit(url, "page", "", now, f"menu {links}", visits.pack_links([], list(links)))
        visits.put(connection, row.id, visit, visits.pack_menu([MenuEntry(SITE + it, it, 0) for it in links]))
        content = content_of(url, f"# {name}\n\n{text}\n", links)
        writer.put_page(row, url, content, fetched_at=now, ttl=DAY, etag=content.body_hash, crawl_id=crawl_id)
    visits.forget(connection, row.id, [])
    if not killed:
        writer.set_toc(row.id, [MenuEntry(it.url, it.title, 0) for it in writer.pages(row.id)])
        writer.set_inbound(row.id, {it.id: len(pages) for it in writer.pages(row.id)})
        writer.set_crawled(row.id, now)
        writer.end_crawl(crawl_id, {"ok": True})
    return row


def crawled(pages, **options):
    with command() as writer:
        write(writer, pages, **options)


def state():
    """All that is stored, without row ids, and without when a page that did not change was last confirmed."""
    settings, found = load_config().settings, {}
    with contextlib.closing(Index(settings.database)) as index, index.snapshot() as now:
        for row in now.versions():
            traits, graph = now.traits(row.id), visits.load(now.connection, row.id).values()
            found[row.name] = (
                *(dataclasses.replace(row, id=0, revision=0), now.toc(row.id), now.profile(row.id)),
                {
                    (it.url, it.outcome, it.detail, it.links, visits.menu(now.connection, row.id, it.menu))
                    for it in graph
                },
                [
                    (
                        dataclasses.replace(it, id=0, version_id=0, fetched_at=0),
                        *(now.markdown(it.id), now.sections(it.id), now.fetched(it), traits[it.id]),
                    )
                    for it in now.pages(row.id)
                ],
            )
        assert vectors.missing(now.connection) == vectors.total(now.connection)
    return found, {path: path.read_bytes() for path in settings.docs_dir.rglob("*.md")}


def texts(of, only=None):
    return {(name, page[0].url): page[1] for name, it in of[0].items() if only in (None, name) for page in it[-1]}


def in_the_files(home, word):
    return any(word.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


@pytest.mark.parametrize("seed", range(8))
def test_undo_and_redo_walk_through_any_history(seed):
    chance = random.Random(seed)
    crawled({"keep": "The heron.", "a": "One."}, version="1")
    past, future = [], []
    for _ in range(25):
        before, step = state(), chance.random()
        if step < 0.45:
            flags, source, other = ([], past, future) if step < 0.3 else (["--redo"], future, past)
            ask("undo", "demo", *flags, code=0 if source else 1)
            wanted, now = source[-1] if source else before, state()
            assert now[1] == wanted[1]
            for name in "123":  # a version whose pages did not change is left as it is
                assert now[0].get(name) == (before if texts(before, name) == texts(wanted, name) else wanted)[0].get(
                    name
                )
            if source:
                other.append(before)
                source.pop()
        else:
            with command() as writer:
                names = chance.sample("123", chance.randint(1, 2))
                for name in names:
                    choices = [None, *((text, links) for text in ("One.", "Two.") for links in ("ab", "c"))]
                    pages = {it: chance.choice(choices) for it in chance.sample(["a", "A", "b", "c/d"], 2)}
                    write(writer, {"keep": "The heron."} | pages, version=name, killed=chance.random() < 0.2)
                if (spare := [row for row in writer.versions() if row.name not in names]) and chance.random() < 0.3:
                    writer.remove_version(spare[0].id)
            if texts(state()) != texts(before):
                past, future = [*past, before], []
    ask("doctor")


def test_a_real_crawl_is_undone_and_the_next_one_sees_the_site_as_it_is(site):
    crawl(manual(site, 6), "--name", "demo")
    before, routes, exact = stored(site), dict(site.routes), state()
    menu = [*(path for path in routes if "p5" not in path), "/manual/new.html"]
    for path in menu:
        site[path] = routes.get(path, page("New")).replace("p5.html", "new.html")
    site["/manual/p1.html"] = page("Topic 1", "<p>Something else has taken its place.</p>", menu)
    del site["/manual/p5.html"]
    report = crawl("demo", "--refresh")
    assert (report["added"], report["changed"], report["removed"]) == (1, 1, 1)
    after = stored(site)

    assert "1 added, 1 changed, 1 removed" in ask("undo", "demo")
    assert state() == exact and stored(site) == before and found("word5x") and not found("something else")
    ask("status", "--check")

    crawl("demo", "--refresh")
    assert stored(site) == after


def test_changes_shows_each_crawls_own_difference():
    crawled({"a": "First.", "b": "Doomed."})
    crawled({"a": "Second.", "b": None})
    crawled({"a": "Third \x1b[31m."})
    diffs = [(row["change"], row["diff"]) for row in ask("changes", "--diff", "--json")]
    assert [change for change, _ in diffs] == ["added", "added", "changed", "removed", "changed"]
    assert diffs[0][1] is None and diffs[2][1].endswith("-First.\n+Second.") and diffs[3][1].endswith("-Doomed.")
    shown = ask("changes", "--diff", "--url", f"{SITE}a")
    assert "-Second.\n+Third" in shown and "Doomed" not in shown and "\x1b" not in shown
    assert "diff" not in ask("changes", "--json")[0]


def test_a_first_crawl_and_one_that_changes_nothing_keep_nothing():
    for _ in range(3):
        crawled({"a": "One.", "b": "Two."})
    assert sql("SELECT count(*) FROM undo_points") == [(1,)]
    assert not sql("SELECT 1 FROM old_pages UNION SELECT 1 FROM old_visits")
    assert "docspider remove demo" in ask("undo", "demo", code=1)
    assert len(stored()) == 2


def test_a_caller_that_opens_no_crawl_still_leaves_copies():
    row = store({f"{SITE}a": "# A\n\nThe heron.", f"{SITE}b": "# B\n\nThe otter."})
    before = stored()
    with command() as writer:
        writer.put_page(row, f"{SITE}a", content_of(f"{SITE}a", "# A\n\nGone."), fetched_at=0, ttl=1)
        writer.remove_page(writer.pages(row.id)[1])
    ask("undo", "demo")
    assert stored() == before


def test_an_import_is_undone_and_old_copies_reach_no_pack_or_search(monkeypatch, tmp_path):
    crawled({"a": "The walrus."})
    crawled({"a": "The heron."})
    ask("export", "demo", "--output", "demo.pack")
    assert not found("walrus")
    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "other"))
    crawled({"a": "The otter.", "b": "The gannet."}, age=DAY)
    before = state()
    for _ in range(2):
        ask("import", "demo.pack", "--force")
    assert "walrus" not in ask("changes", "--diff") and found("heron") and not found("gannet")
    ask("undo", "demo")
    assert state() == before


def test_one_version_can_be_undone_alone():
    for text in ("Old.", "New."):
        with command() as writer:
            for version in "12":
                write(writer, {"a": text}, version=version)
    assert [row["version"] for row in ask("undo", "DEMO@1", "--json")["versions"]] == ["1"]
    assert [text.split()[-1] for _, text in sorted(texts(state()).items())] == ["Old.", "New."]
    assert [row["version"] for row in ask("undo", "demo", "--json")["versions"]] == ["2"]


def test_a_version_that_took_anothers_place_gives_it_back():
    crawled({"a": "Old."}, version="1", url=SITE)
    before = state()
    with command() as writer:
        write(writer, {"a": "New."}, version="2", url=SITE)
        drop_version_one(writer)
    assert [(it["version"], it["dropped"]) for it in ask("undo", "demo", "--json")["versions"]] == [
        ("2", True),
        ("1", False),
    ]
    assert state() == before


@pytest.mark.parametrize("killed", [False, True])
def test_a_crawl_that_stored_no_page_does_not_hide_the_one_before(killed):
    crawled({"a": "Old."})
    crawled({"a": "New."})
    crawled({}, version="empty", killed=killed)
    crawled({"a": "New."}, killed=killed)
    assert [(it["version"], it["changed"]) for it in ask("undo", "demo", "--json")["versions"]] == [("latest", 1)]


def test_undo_names_what_stands_in_its_way(home):
    assert "docspider crawl" in ask("undo", "demo", code=1) and not home.exists()
    crawled({"a": "One."})
    crawled({"a": "Two."})
    before = state()
    assert "demo" in ask("undo", "deno", code=2)
    assert "It has latest" in ask("undo", "demo@9", code=2)
    assert "nothing to redo" in ask("undo", "demo", "--redo", code=1)
    with locks.crawling(load_config().settings, "demo"):
        assert "being crawled" in ask("undo", "demo", code=1)
    assert state() == before


@pytest.mark.parametrize(("days", "code"), [(29, 0), (31, 1)])
def test_copies_last_thirty_days(days, code):
    crawled({"a": "One."})
    crawled({"a": "Two."})
    sql("UPDATE undo_points SET at = at - ?", days * DAY)
    crawled({"a": "Two."})
    ask("undo", "demo", code=code)


def drop_version_one(writer):
    writer.remove_version(writer.version_named("demo", "1").id)


@pytest.mark.parametrize("lost", ["removed", "replaced", "dropped"])
@pytest.mark.parametrize("eraser", ["remove", "remove one version", "retention", "thirty days"])
def test_what_erases_leaves_no_copy_in_the_file(home, lost, eraser):
    crawled({"zqxsecret": ("The code.", "ab")}, version="1", age=9 * DAY)
    with command() as writer:
        write(writer, {"b": "Stays."}, version="2")
        if lost == "dropped":
            drop_version_one(writer)
        else:
            write(writer, {"b": "Stays.", "zqxsecret": None if lost == "removed" else "Newer."}, version="1")
    [(copy,)] = sql("SELECT body FROM old_pages WHERE body NOTNULL")
    ask("prune")
    assert copy in (home / "index.db").read_bytes()

    if eraser == "retention":
        write_seeds('[defaults]\nretention = "7d"')
    elif eraser == "thirty days":
        sql("UPDATE undo_points SET at = at - 31 * 86400")
    ask(*{"remove": ["remove", "demo"], "remove one version": ["remove", "demo@1"]}.get(eraser, ["prune"]))

    assert not any(copy in path.read_bytes() for path in home.glob("index.db*"))
    assert "The code" not in str(sql("SELECT * FROM sections")) and not sql("SELECT 1 FROM old_visits")
    assert not (eraser.startswith("remove") and in_the_files(home, "zqxsecret"))
    assert (eraser == "remove") != bool(sql("SELECT 1 FROM pages"))


def test_retention_leaves_the_copies_of_other_pages(home):
    crawled({"zqxsecret": "The code."}, age=9 * DAY)
    crawled({"a": "One."})
    crawled({"a": "Two."}, retention=7 * DAY)
    ask("prune")
    ask("undo", "demo")
    assert [Path(url).name + text.split()[-1] for url, text in stored().items()] == ["aOne."]
    assert "zqxsecret" not in str(sql("SELECT toc FROM versions"))
