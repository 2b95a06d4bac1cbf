import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
from commands import ask, found, let_hours_pass, sql, stored
from hypothesis import given
from hypothesis import strategies as st
from stored import store

from docspider import Knowledge
from docspider.config import load_config
from docspider.convert import convert_markdown
from docspider.records import Fetched
from docspider.store import bodies, files, fulltext, schema, tokens
from docspider.store.connection import FORMAT, file_uri
from docspider.store.content import Content
from docspider.store.writer import Writer

PAGES = {f"https://x.example/{name}": f"# {name}\n\nThe {name} lives here.\n" for name in ("walrus", "heron", "otter")}


@given(st.binary(), st.text(), st.booleans(), st.dictionaries(st.text(), st.binary()), st.binary())
def test_a_body_comes_back_as_it_was_downloaded(body, content_type, rendered, attachments, variant):
    fetched = Fetched("u", body, content_type, rendered, attachments, variant)
    assert bodies.deserialise("u", bodies.decompress(bodies.compress(bodies.serialise(fetched)))) == fetched


@given(st.text("abXYZ19 _-“é漢ก\u0301\u0e31\ud800"))
def test_no_word_within_a_word_is_overlooked(text):
    splits = map(tokens.parts, dict.fromkeys(tokens.words(text)))
    assert tokens.hidden_words(text).split() == [part for split in splits if len(split) > 1 for part in split]


def test_a_page_that_is_new_in_a_batch_can_be_replaced_or_removed_within_it():
    store(PAGES)
    with Writer(load_config().settings) as writer:
        [version] = writer.versions()
        with writer.batch():
            for name, text in ("a", "first"), ("b", "kept"), ("a", "second"), ("c", "gone"):
                url = f"https://x.example/{name}"
                content = Content.of(Fetched(url, text.encode()), convert_markdown(text, url=url, title=name))
                writer.put_page(version, url, content, fetched_at=0, ttl=1)
            writer.remove_page(writer.page_by_key(version.id, "x.example/c"))
        assert not fulltext.problems(writer.connection)
    assert sql("SELECT text FROM sections WHERE length(title) = 1") == [("second",), ("kept",)]


@pytest.mark.parametrize("stored_as_huge", [True, False])
def test_a_huge_page_comes_back_with_or_without_a_dictionary(monkeypatch, stored_as_huge):
    text = "# Walrus\n\n" + " ".join(f"The walrus has {number} whiskers." for number in range(20)) + "\n"
    monkeypatch.setattr("docspider.store.content.HUGE", 10 if stored_as_huge else 10_000)
    monkeypatch.setattr(bodies, "HUGE", 10)
    store({"https://x.example/walrus": text})
    with Writer(load_config().settings) as writer:
        [page] = writer.pages(writer.versions()[0].id)
        assert writer.markdown(page.id) == text


def test_the_format_counts_the_migrations_and_a_newer_one_is_refused():
    store(PAGES)
    assert sql("PRAGMA user_version") == sql("SELECT count(*) FROM _sqlite_migrations") == [(FORMAT,)]
    assert schema.migrations.name == "docspider"
    sql(f"PRAGMA user_version = {FORMAT + 1}")
    for command in (["pages"], ["reindex"], ["crawl", "demo"]):
        assert "Upgrade docspider" in ask(*command, code=1)


def test_writers_that_start_together_make_one_database():
    settings = load_config().settings
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Writer(settings).close(), range(4)))
    assert sql("PRAGMA journal_mode") == [("wal",)]


def test_an_empty_folder_says_what_to_do_and_stays_empty(home):
    for command in (["pages"], ["changes"], ["search", "x"], ["reindex"], ["remove", "x"], ["status", "--check"]):
        assert "docspider crawl" in ask(*command, code=1)
    assert "docspider crawl" in ask("status") + ask("doctor")
    assert not home.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
@pytest.mark.parametrize("copied", [False, True], ids=["as the crawl left it", "index.db alone"])
def test_a_user_without_write_access_can_query(monkeypatch, copied):
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("DOCSPIDER_HOME", folder)
        store(PAGES)
        for path in Path(folder).glob("index.db*"):
            path.unlink() if copied and path.name != "index.db" else path.chmod(0o444)
        Path(folder).chmod(0o555)
        script = """if True:
            import os, tempfile, docspider
            knowledge = docspider.Knowledge(offline=True)
            import docspider.search.searcher, encodings.utf_8_sig
            if os.geteuid() == 0:  # to whom no permission applies
                os.setuid(65534)
            print(knowledge.search("heron")[0].url)"""
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
        Path(folder).chmod(0o755)
    assert done.stdout.startswith("https://x.example/heron"), done.stderr


def test_remove_forgets_a_version_or_a_source_with_its_files(home):
    store(PAGES, version="1")
    store(PAGES, version="2")
    store({"https://y.example/": "# Other\n\nText.\n"}, source="other")

    assert "It has 2, 1" in ask("remove", "demo@3", code=2)
    assert ask("remove", "demo@1", "--json")["pages"] == 3
    assert found("heron")
    assert "Removed demo 2" in ask("remove", "DEMO")

    assert not found("heron")
    assert [path.name for path in (home / "docs").iterdir()] == ["other"]
    ask("doctor")


DAMAGE = {
    "sections": lambda home: sql("DELETE FROM sections"),
    "index": lambda home: sql("INSERT INTO sections_fts (sections_fts) VALUES ('delete-all')"),
    "markdown": lambda home: sql("UPDATE bodies SET markdown = x'00'"),
    "deleted files": lambda home: shutil.rmtree(home / "docs"),
    "edited file": lambda home: next(home.rglob("heron.md")).write_text("edited"),
    "stray file": lambda home: next(home.rglob("heron.md")).with_name("old.meta.json").write_text("{}"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_doctor_finds_damage_and_repairs_it_from_the_stored_bodies(home, damage):
    store(PAGES)
    before = stored()
    DAMAGE[damage](home)

    assert "--repair" in ask("doctor", code=1)
    ask("doctor", "--repair")

    assert stored() == before
    assert found("heron") == ["https://x.example/heron"]


def test_a_damaged_body_keeps_its_sections_and_falls_due():
    store(PAGES)
    sql("UPDATE bodies SET body = x'00' WHERE page_id = (SELECT id FROM pages WHERE title = 'heron')")
    assert "downloads it again" in ask("reindex", code=1)
    assert found("heron")
    assert ask("status", "--json")["sources"][0]["stale_pages"] == 1


def test_a_damaged_database_is_named_without_a_traceback(home):
    store(PAGES)
    with (home / "index.db").open("r+b") as file:
        file.seek(4096)
        file.write(os.urandom(40_000))
    assert "backup" in ask("doctor", code=1)
    assert "docspider doctor" in ask("search", "heron", code=1)


def test_reindex_applies_a_new_section_size(monkeypatch):
    store({"https://x.example/long": "# Long\n\n" + "\n\n".join(f"Paragraph {n} " + "word " * 40 for n in range(9))})
    monkeypatch.setenv("DOCSPIDER_SECTION_WORDS", "100")
    assert ask("reindex", "--json") == {"pages": 1, "changed": 0, "failed": {}}
    assert sql("SELECT count(*) FROM sections")[0][0] >= 4


def test_a_reader_follows_a_database_that_was_made_anew(home):
    store(PAGES)
    knowledge = Knowledge(offline=True)
    assert knowledge.search("heron")
    if sys.platform == "win32":
        knowledge.close()
    shutil.rmtree(home)
    store({"https://x.example/new": "# New\n\nThe gannet.\n"})
    assert [hit.title for hit in knowledge.search("gannet")] == ["New"]


def test_a_file_that_is_held_for_a_moment_is_replaced_after_a_retry(tmp_path, monkeypatch):
    refusals, replace = [PermissionError(), PermissionError()], os.replace

    def replace_as_on_windows(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", replace_as_on_windows)
    files.write_atomically(tmp_path / "a" / "page.md", b"new")
    assert [(path.name, path.read_bytes()) for path in (tmp_path / "a").iterdir()] == [("page.md", b"new")]


def test_status_check_names_each_alert():
    version = store(PAGES)
    assert "ALERT" not in ask("status", "--check")

    def crawled(**figures):
        with Writer(load_config().settings) as writer, writer.transaction():
            report = {"full": True, "requests": 100, "failures": 5, "p95_seconds": 10, "error": "", "failed": []}
            writer.end_crawl(writer.begin_crawl(version.id), report | figures)

    crawled()
    ask("status", "--check")
    crawled(failures=6, p95_seconds=10.1)
    crawled(requests=0, failures=0)
    let_hours_pass(25)
    alerts = ask("status", "--check", "--json", code=1)["alerts"]
    assert [alert["name"] for alert in alerts] == ["stale_pages", "fetch_success", "fetch_latency"]


def test_a_version_that_was_replaced_at_its_address_raises_no_alert():
    store(PAGES, version="1", age=9 * 86400)
    ask("status", "--check", code=1)
    store(PAGES, version="2")
    assert "ALERT" not in ask("status", "--check")


def test_the_database_opens_in_any_sqlite(home):
    store(PAGES)
    with sqlite3.connect(home / "index.db") as connection:
        assert connection.execute("SELECT title FROM sections_fts('heron')").fetchall() == [("heron",)]
    connection.close()


def test_the_databases_uri_names_no_host_even_on_a_windows_share():
    assert file_uri(PureWindowsPath(r"\\server\share\index.db")) == "file:////server/share/index.db"
    assert file_uri(PureWindowsPath(r"C:\A b\index.db")) == "file:///C:/A%20b/index.db"
    assert file_uri(PurePosixPath("/a?#%/index.db")) == "file:///a%3F%23%25/index.db"
