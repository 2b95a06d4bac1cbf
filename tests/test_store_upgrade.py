"""What the first release stored opens whole. `fixtures/format_1/make.py` made the store and the packs with its code."""

import asyncio
import contextlib
import gzip
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from commands import ask, found, stored
from mcp_client import answer, connected
from stored import store

from docspider.config import load_config
from docspider.store import additions
from docspider.store.connection import FORMAT, connect, driver, format_of
from docspider.store.reader import Index

RELEASED = Path(__file__).parent / "fixtures/format_1"


@pytest.fixture(params=["plain", "encrypted"])
def released(request, home, monkeypatch, tmp_path):
    """The data folder's database, in format 1."""
    home.mkdir()
    database = home / "index.db"
    database.write_bytes(gzip.decompress((RELEASED / "index.db.gz").read_bytes()))
    if request.param == "encrypted":
        pytest.importorskip("sqlcipher3")
        monkeypatch.setenv("DOCSPIDER_KEY", "fixture")
        with contextlib.closing(driver().connect(database.rename(tmp_path / "plain.db"))) as plain:
            plain.execute("ATTACH ? AS copy KEY 'fixture'", (str(database),))
            plain.execute("SELECT sqlcipher_export('copy')")
            plain.executescript("PRAGMA copy.user_version = 1; PRAGMA copy.journal_mode = WAL")
    return database


def format_at(path):
    with contextlib.closing(connect(path)) as connection:
        return format_of(connection)


def test_every_reader_opens_it_and_changes_nothing(released):
    before = released.read_bytes()
    [url] = found("heron")
    assert found("ภาษาไทยอ่านง่าย") == [url]
    assert "wades" in ask("read", url)
    assert len(ask("pages", "--json")) == ask("status", "--json")["sources"][0]["pages"] == 4
    assert "No old copy is kept" in ask("changes", "--diff", "--since", "2000-01-01")
    for command in (["manifest"], ["versions", "demo"], ["prune", "--dry-run"], ["backup", "copy"]):
        ask(*command)
    ask("export", "demo", "--output", "demo.pack")
    assert released.read_bytes() == before


def test_a_reader_can_query_every_table_of_the_present_format(released):
    with contextlib.closing(Index(released)) as index, index.snapshot() as snapshot:
        ask("reindex")
        with contextlib.closing(connect(released)) as upgraded:
            tables = [name for (name,) in upgraded.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
            for table in tables:
                columns = [row[1] for row in upgraded.execute(f"PRAGMA table_info({table})")]
                snapshot.connection.execute(f"SELECT {', '.join(columns)} FROM {table}").fetchall()
        assert format_of(snapshot.connection) == 1 and additions.STATEMENTS and "old_pages" in tables


def test_a_running_server_answers_before_and_after_the_first_writer_upgrades_it(released):
    async def session():
        async with connected() as client:
            [url] = found("heron")
            assert url in await answer(client, "query_knowledge", query="heron")
            assert format_at(released) == 1
            store({url: "# Topic 1\n\nThe gannet dives. ภาษา"})
            assert format_at(released) == FORMAT
            assert "gannet dives" in await answer(client, "query_knowledge", query="gannet")
            ask("undo", "demo")
            with contextlib.closing(Index(released)) as index, index.snapshot() as snapshot:
                assert not snapshot.traits(1)  # so the next crawl reads them from the body
            assert "heron wades" in await answer(client, "read_page", url=url)
            assert url in await answer(client, "query_knowledge", query="ไทย")

    asyncio.run(session())
    ask("doctor", "--repair")


def test_a_reader_drops_its_stand_ins_after_the_upgrade(released):
    with contextlib.closing(Index(released)) as index:
        [version] = index.versions()
        ask("reindex")
        with index.snapshot() as snapshot:
            assert len(snapshot.traits(version.id)) == 4


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_it_opens_in_a_read_only_folder(released):
    script = """if True:
        import os, tempfile, docspider
        knowledge = docspider.Knowledge(offline=True)
        import docspider.search.searcher, docspider.store.connection, encodings.utf_8_sig
        docspider.store.connection.driver()
        if os.geteuid() == 0:  # to whom no permission applies
            os.setuid(65534)
        print(knowledge.search("heron")[0].url)"""
    with tempfile.TemporaryDirectory() as folder:
        Path(shutil.copy(released, folder)).chmod(0o444)
        Path(folder).chmod(0o555)
        env = os.environ | {"DOCSPIDER_HOME": folder}
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=env)
        Path(folder).chmod(0o755)
    assert "/manual/p1.html" in done.stdout, done.stderr


def test_a_copy_of_it_restores_as_a_backup(released, tmp_path):
    backup = released.rename(tmp_path / "backup")
    store({"https://x.example/": "# Other\n\nThe gannet."}, source="other")
    assert ask("restore", backup, "--yes", "--json")["pages"] == 4
    assert found("ไทย") == found("heron") != [] and not found("gannet")
    assert (format_at(backup), format_at(released)) == (1, FORMAT)
    ask("doctor")


def test_its_packs_import_whole(released, monkeypatch, tmp_path):
    def everything():
        with contextlib.closing(Index(load_config().settings.database)) as index, index.snapshot() as snapshot:
            [version] = snapshot.versions()
            pages = snapshot.pages(version.id)
            texts = [(page.url, snapshot.markdown(page.id), snapshot.fetched(page), page.etag) for page in pages]
            return texts, snapshot.toc(version.id)

    expected = everything()
    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "new"))
    ask("import", RELEASED / ("encrypted.pack" if "DOCSPIDER_KEY" in os.environ else "plain.pack"))
    assert everything() == expected and len(expected[1]) == 4
    assert "DOCSPIDER_KEY" in os.environ or len(stored()) == 4
    ask("doctor")
