"""Encryption and retention."""

import asyncio
import json
import os
import sys
import threading
from pathlib import Path

import pytest
from commands import SCRIPTS, ask, crawl, found, manual, sql, stored, write_seeds
from loopback import page
from mcp import Client, StdioServerParameters
from stored import store

from docspider.config import load_config
from docspider.errors import ConfigError
from docspider.store import locks
from docspider.store.reader import Index

KEY = "correct 'horse' λ"
SECRET = "zqxjkvsecret"
SITE = "https://docs.example/"
DAY = 86400
ZSTD = b"\x28\xb5\x2f\xfd"


def holding(folder, *needles):
    """The files that have one of these in their name or content."""
    hits = set()
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            try:
                data = os.fsencode(path.relative_to(folder)) + (path.read_bytes() if path.is_file() else b"")
            except OSError:  # it was removed meanwhile
                continue
            hits |= {path for needle in needles if needle in data}
    return hits


@pytest.fixture
def leaks(tmp_path, monkeypatch):
    """Scans the data, working and temporary folders all through a test, and once more when called."""
    (tmp_path / "tmp").mkdir()
    for variable in ("TMPDIR", "TEMP", "TMP", "SQLITE_TMPDIR"):
        monkeypatch.setenv(variable, str(tmp_path / "tmp"))
    seen, stop = set(), threading.Event()

    def scan():
        seen.update(holding(tmp_path, SECRET.encode(), SECRET.encode("utf-16-le"), ZSTD, KEY.encode()))
        return seen

    def keep_scanning():
        while not stop.wait(0.1):
            scan()

    (thread := threading.Thread(target=keep_scanning)).start()
    yield scan
    stop.set()
    thread.join()


def test_under_a_key_the_commands_and_the_server_work_and_write_no_plain_text(site, leaks, monkeypatch, home):
    monkeypatch.setenv("DOCSPIDER_KEY", KEY)
    start = manual(site, 1)
    site["/manual/p0.html"] = page(f"About {SECRET}", f"<p>The launch code is {SECRET}.</p>", ["/manual/"])
    url = site.url("/manual/p0.html")
    assert crawl(start, "--name", "demo", "--version", "1.0")["added"] == 2
    store({url: f"# New\n\n{SECRET} two"}, version="2.0")

    assert found(SECRET) == [url]
    assert SECRET in ask("read", url) and SECRET in ask("diff", "demo", "1.0", "2.0")
    assert {row["path"] for row in ask("pages", "--json")} == {None}
    assert ask("reindex", "--json")["pages"] == 3
    assert "problem" not in {row["state"] for row in ask("doctor", "--json") if row["check"] != "browser"}
    assert ask("export", "demo", "--output", "demo.pack", "--json")["encrypted"]
    store({url: "# Replaced"}, version="2.0")
    assert ask("undo", "demo", "--json")["versions"][0]["changed"] == 1
    ask("backup", "backup")
    ask("restore", "backup", "--yes")
    ask("remove", "demo", "--yes")
    ask("import", "demo.pack")
    ask("prune")
    assert ask("manifest", "--json")["stats"]["totalSources"] == 3

    async def query():
        async with Client(
            StdioServerParameters(command=str(SCRIPTS / "docspider-mcp"), env=dict(os.environ))
        ) as client:
            return await client.call_tool("query_knowledge", {"query": "launch code", "version": "1.0"})

    assert SECRET in asyncio.run(query()).content[0].text
    assert not leaks()
    assert not (home / "docs").exists()


def test_the_scan_would_find_plain_text(leaks):
    store({SITE: f"# Plain\n\n{SECRET}"})
    ask("export", "demo", "--output", "demo.pack")
    assert {"index.db", "index.md", "demo.pack"} <= {path.name for path in leaks()}


def test_a_wrong_or_missing_key_gets_a_clear_error(monkeypatch, tmp_path):
    store({SITE: f"# Plain\n\n{SECRET}"})
    ask("export", "demo", "--output", "plain.pack")
    monkeypatch.setenv("DOCSPIDER_KEY", KEY)
    assert "is not encrypted" in ask("search", "x", code=1)

    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "locked"))
    ask("import", "plain.pack")
    ask("export", "demo", "--output", "locked.pack")
    assert not holding(tmp_path / "locked", SECRET.encode())

    monkeypatch.setenv("DOCSPIDER_KEY", "another")
    for command in (["search", "x"], ["crawl", "demo"]):
        assert "DOCSPIDER_KEY is not the key" in ask(*command, code=1)
    assert "DOCSPIDER_KEY is not its key" in ask("import", "locked.pack", code=1)
    monkeypatch.delenv("DOCSPIDER_KEY")
    for command in (["search", "x"], ["manifest"], ["prune"], ["import", "plain.pack"]):
        assert "set DOCSPIDER_KEY" in ask(*command, code=1)
    assert "Set DOCSPIDER_KEY" in ask("import", "locked.pack", code=1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no empty variables")
@pytest.mark.parametrize("key", ["", "\udcff"], ids=["empty", "no text"])
def test_a_key_that_is_empty_or_no_text_writes_nothing(monkeypatch, home, key):
    monkeypatch.setenv("DOCSPIDER_KEY", key)
    with pytest.raises(ConfigError, match="DOCSPIDER_KEY"):
        store({"https://x.example/": "# Secret"})
    assert not list(home.rglob("*"))


def test_a_feeds_address_is_not_stored(home):
    store({"https://x.example/": "# Page"}, changes="https://x.example/feed?token=s3cr3t")
    assert b"s3cr3t" not in (home / "index.db").read_bytes()


def test_pruned_text_leaves_every_file_even_while_a_reader_is_connected(home):
    filler = {f"{SITE}{n}": f"# Page {n}\n\n" + " ".join(f"w{n}x{m}" for m in range(200)) for n in range(30)}
    store({f"{SITE}{SECRET}": f"# Draft\n\n{f'{SECRET}draft ' * 3000}"}, retention=7 * DAY)
    store({f"{SITE}{SECRET}": f"# {SECRET}\n\nThe code is {SECRET}."}, age=8 * DAY, retention=7 * DAY)
    store(filler, age=6 * DAY, retention=7 * DAY)
    store({f"{SITE}old": "# Old\n\nKept for ever."}, source="other", age=900 * DAY)
    sql(
        "UPDATE versions SET toc = ? WHERE id = 1", json.dumps([[f"{SITE}{SECRET}", SECRET, 0], [f"{SITE}1", "One", 0]])
    )
    sql("INSERT INTO crawls (id, version_id, started_at) VALUES (1, 1, unixepoch() - 31 * 86400), (2, 1, unixepoch())")
    sql("INSERT INTO changes VALUES (2, 0, 'added', ?, ?)", f"{SITE}{SECRET}", SECRET)
    reader = Index(load_config().settings.database)
    assert len(reader.versions()) == 2

    planned = ask("prune", "--dry-run", "--json")
    assert ([row["url"] for row in planned["pages"]], planned["crawls"]) == ([f"{SITE}{SECRET}"], 1)
    assert found(SECRET) and len(stored()) == 32 and len(sql("SELECT id FROM crawls")) == 2

    assert ask("prune", "--json") == planned | {"dry_run": False}
    assert not holding(home, SECRET[1:].encode())
    assert len(stored()) == 31 and found("w3x7") == [f"{SITE}3"] and sql("SELECT id FROM crawls") == [(2,)]
    assert "One" in sql("SELECT toc FROM versions")[0][0]
    assert "Dropped 0 expired pages" in ask("prune")
    reader.close()


def test_remove_leaves_no_trace(home):
    store({SITE: f"# Plain\n\n{SECRET}"})
    ask("remove", "demo", "--yes")
    assert not holding(home, SECRET[1:].encode())


@pytest.mark.parametrize(
    ("seeds", "crawled_with", "expired"),
    [
        (f'[[source]]\nname = "demo"\nurl = "{SITE}"\nretention = "1d"', 0, 1),
        (f'[[source]]\nname = "demo"\nurl = "{SITE}"', DAY, 0),
        (f'[[source]]\nname = "demo"\nurl = "{SITE}v2/"\nversion = "2"\nretention = "1d"', 0, 1),
        ('[defaults]\nretention = "1d"', 0, 1),
    ],
)
def test_retention_follows_the_configuration_as_it_is_now(seeds, crawled_with, expired):
    store({SITE: "# Old\n\nText."}, age=2 * DAY, retention=crawled_with)
    write_seeds(seeds)
    assert len(ask("prune", "--json")["pages"]) == expired


def test_local_files_expire_when_their_folder_has_not_been_loaded_for_that_long():
    store({Path("a.md").absolute().as_uri(): "# Old\n\nText."}, age=2 * DAY, retention=DAY, kind="files")
    assert len(ask("prune", "--dry-run", "--json")["pages"]) == 1
    sql("UPDATE versions SET crawled_at = unixepoch()")
    assert not ask("prune", "--json")["pages"]


def test_prune_leaves_a_source_that_is_being_crawled_and_says_so():
    assert "Dropped 0" in ask("prune") and "Would drop 0" in ask("prune", "--dry-run")
    store({SITE: "# Old\n\nText."}, age=2 * DAY, retention=DAY)
    with locks.crawling(load_config().settings, "demo"):
        assert "being crawled" in ask("prune", code=1)
    assert len(stored()) == 1
