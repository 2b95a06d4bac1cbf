"""`docspider rename`."""

import dataclasses
import json

import pytest
from commands import ask, manual, sql, stored, write_seeds
from inprocess import Store
from stored import store

from docspider.config import Source, load_config
from docspider.signin import sessions
from docspider.store import locks, names

PAGES = {"https://docs.example/guide/heron": "# Heron\n\nIt wades."}


@pytest.mark.parametrize("new", ["handbook", "Docs", "Hand buch ü"])
def test_files_sidecars_and_history_follow(new, site, home):
    docs = Store(home, manual(site))
    docs.crawl()
    first = stored(site)
    site["/manual/p0.html"] = site.routes["/manual/p0.html"].replace("explains", "revises")
    del site["/manual/p1.html"]
    docs.crawl()
    second = stored(site)
    site.take_paths()

    def folders_and_names():
        sidecars = {json.loads(file.read_bytes())["source"] for file in (home / "docs").rglob("*.meta.json")}
        configs = {name for (name,) in sql("SELECT config ->> 'name' FROM versions")}
        return [file.name for file in (home / "docs").iterdir()], sidecars | configs

    assert ask("rename", "docs", new, "--json") == {"old": "docs", "source": new, "pages": len(second)}
    assert (stored(site), folders_and_names()) == (second, ([names.safe_name(new)], {new}))
    assert ask("search", "revises", "--source", new, "--json")["results"]
    ask("undo", new)
    assert (stored(site), folders_and_names()) == (first, ([names.safe_name(new)], {new}))
    assert first != second and not site.requests
    docs.source = dataclasses.replace(docs.source, name=new)
    assert (docs.crawl().changed, stored(site)) == (1, second)


def test_the_session_follows_and_the_user_is_told_what_to_edit(home):
    store(PAGES)
    write_seeds("[[source]]\nname = 'demo'\nurl = 'https://docs.example/'\n[[pin]]\nsection = 'Heron'\nsource = 'demo'")
    old, new = (sessions.path_of(home, Source(name=name, url="https://docs.example/")) for name in ("demo", "birds"))
    sessions.save(old, [], use_keyring=False)
    said = ask("rename", "demo", "birds")
    assert 'change name = "demo" to name = "birds"' in said and "[[pin]]" in said
    assert not old.exists() and sessions.Session(new).cookies == []


def test_a_rename_that_cannot_be_done_changes_nothing():
    store(PAGES)
    store(PAGES, source="other")
    before = sql("SELECT * FROM sources"), sql("SELECT * FROM pages")
    assert "source other already" in ask("rename", "demo", "OTHER", code=2)
    assert "The new name" in ask("rename", "demo", "../x", code=2)
    assert "without @" in ask("rename", "demo@latest", "birds", code=2)
    assert "Did you mean 'demo'" in ask("rename", "dmeo", "birds", code=2)
    for busy in ("demo", "birds"):
        with locks.crawling(load_config().settings, busy):
            assert "being crawled" in ask("rename", "demo", "birds", code=1)
    assert (sql("SELECT * FROM sources"), sql("SELECT * FROM pages")) == before


def test_a_longer_name_keeps_paths_distinct_and_within_the_limit():
    addresses = [f"https://docs.example/{'a' * length}/{'b' * 30}" for length in range(1, 80)]
    paths = {url: names.page_path("x/latest", url, room=130) for url in addresses}
    moved = {names.moved(path, f"{'y' * 40}/latest", url, room=130) for url, path in paths.items()}
    assert len(moved) == len(addresses)
    assert max(len(names.sidecar_of(path)) for path in moved) <= 130
