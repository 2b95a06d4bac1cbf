"""`backup`, `restore`, and the warning about network shares."""

import asyncio
import contextlib
import os
import shutil
import sqlite3
from pathlib import Path, PurePosixPath

import pytest
from commands import ask, found, stored
from mcp_client import answer, connected
from stored import store

from docspider.config import load_config
from docspider.errors import StoreError
from docspider.maintenance import shares
from docspider.store import connection, locks
from docspider.store.writer import Writer

A, B, C = (f"https://x.example/{name}" for name in "abc")
PAGES = {A: "# A\n\nThe heron wades.", B: "# B\n\nThe otter swims."}


@pytest.fixture(params=["plain", "encrypted"])
def either(request, monkeypatch):
    if request.param == "encrypted":
        pytest.importorskip("sqlcipher3")
        monkeypatch.setenv("DOCSPIDER_KEY", "a key")
    return request.param


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_running_server_answers_from_the_restored_backup(either, home):
    store(PAGES)
    before = files_in(home / "docs")
    assert "1 source with 2 pages" in ask("backup", "backup")
    assert [path.name for path in Path().iterdir()] == ["backup"]
    assert (b"heron" in Path("backup").read_bytes()) == (either == "plain")
    store({A: "# A\n\nThe gannet dives.", C: "# C\n\nThe gannet flies."})
    store({C: "# C\n\nThe gannet rests."}, source="other")

    async def session():
        async with connected() as client:
            assert A in await answer(client, "query_knowledge", query="gannet")
            assert "gannet" in await answer(client, "read_page", url=A)
            ask("restore", "backup", "--yes")
            assert "x.example" not in await answer(client, "query_knowledge", query="gannet")
            assert "heron" in await answer(client, "read_page", url=A)

    asyncio.run(session())
    assert files_in(home / "docs") == before
    assert {path.name for path in home.glob("index*")} <= {"index.db", "index.db-wal", "index.db-shm"}
    ask("doctor")


def test_a_backup_beside_a_writer_holds_what_was_committed(either, monkeypatch, tmp_path):
    row = store(PAGES)
    ask("backup", "backup")
    with Writer(load_config().settings) as writer:
        store({C: "# C\n\nThe gannet."})
        with writer.transaction():
            writer.remove_page(writer.pages(row.id)[0])
            assert ask("backup", "backup", "--json")["pages"] == 3
    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "new"))
    ask("restore", "backup")
    assert found("heron") and found("gannet")
    ask("doctor")


def test_restore_refuses_during_a_crawl_and_stops_a_writer_that_holds_no_lock(monkeypatch):
    store(PAGES)
    ask("backup", "backup")
    store({C: "# C\n\nThe gannet."})
    settings = load_config().settings
    assert "--yes" in ask("restore", "backup", code=2)
    with locks.crawling(settings, "not-stored-yet"):
        assert "not-stored-yet is being crawled" in ask("restore", "backup", "--yes", code=1)
    with Writer(settings) as writer:
        monkeypatch.setattr(connection, "BUSY_SECONDS", 0.05)
        with writer.transaction():
            assert "stayed locked" in ask("restore", "backup", "--yes", code=1)
        assert found("gannet")
        ask("restore", "backup", "--yes")
        with pytest.raises(StoreError, match="restored meanwhile"), writer.transaction():
            pass


def overwrite(path, at, data):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(data)


DAMAGE = {
    "header": lambda path: overwrite(path, 0, b"x" * 100),
    "middle": lambda path: overwrite(path, 4096, b"x" * 40_000),
    "cut short": lambda path: os.truncate(path, 30_000),
    "emptied": lambda path: os.truncate(path, 0),
}


@pytest.mark.parametrize(
    ("either", "damage"), [*(("plain", it) for it in DAMAGE), ("encrypted", "middle")], indirect=["either"]
)
def test_a_damaged_index_spoils_no_backup_and_is_restored_from_one(either, home, damage):
    store(PAGES)
    before = files_in(home / "docs")
    ask("backup", "backup")
    store({C: "# C\n\nThe gannet."})
    DAMAGE[damage](home / "index.db")
    ask("backup", "backup", code=1)
    ask("restore", "backup", "--yes")
    assert found("heron") and files_in(home / "docs") == before
    ask("doctor")


def another_database(path, version=0):
    path.unlink()
    with contextlib.closing(sqlite3.connect(path)) as other:
        other.executescript(f"CREATE TABLE pages (x); PRAGMA user_version = {version}")


BAD_BACKUPS = {
    "There is no file": Path.unlink,
    "is no backup": lambda path: path.write_text("Some notes. " * 99),
    "is no docspider backup": another_database,
    "no docspider backup": DAMAGE["emptied"],
    "is damaged": DAMAGE["middle"],
    "cut short": DAMAGE["cut short"],
    "newer docspider": lambda path: another_database(path, 99),
    "docspider import": lambda path: ask("export", "demo", "--output", path),
}


@pytest.mark.parametrize("message", BAD_BACKUPS)
def test_a_bad_backup_is_named_and_the_index_stays(home, message):
    store(PAGES)
    ask("backup", "backup")
    store({C: "# C\n\nThe gannet."})
    before = stored()
    BAD_BACKUPS[message](Path("backup"))
    assert message in ask("restore", "backup", "--yes", code=2 if "no file" in message else 1)
    assert stored() == before and not list(home.glob("*.restoring*"))


def test_backup_overwrites_nothing_but_a_backup(home, monkeypatch, tmp_path):
    assert "docspider crawl" in ask("backup", "backup", code=1)
    store(PAGES)
    Path("notes").write_text("Mine.")
    assert "is no backup" in ask("backup", "notes", code=2)
    assert "is a folder" in ask("backup", ".", code=2)
    assert "Cannot write" in ask("backup", "notes/backup", code=1)
    for command in ("backup", "restore"):
        assert "the index itself" in ask(command, home / "index.db", code=2)
    assert Path("notes").read_text() == "Mine." and found("heron")
    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "other"))
    store({C: "# C\n\nThe gannet."})
    assert "is no backup" in ask("backup", home / "index.db", code=2)


def test_plain_and_encrypted_do_not_mix(monkeypatch, home, tmp_path):
    pytest.importorskip("sqlcipher3")
    store(PAGES)
    ask("backup", "plain")
    shutil.move(home, tmp_path / "plain")
    monkeypatch.setenv("DOCSPIDER_KEY", "a key")
    store(PAGES)
    ask("backup", "encrypted")
    assert "is not encrypted" in ask("restore", "plain", "--yes", code=1)
    monkeypatch.setenv("DOCSPIDER_HOME", str(tmp_path / "plain"))
    assert "is not encrypted" in ask("restore", "encrypted", "--yes", code=1)
    monkeypatch.setenv("DOCSPIDER_KEY", "another key")
    assert "not its key" in ask("restore", "encrypted", "--yes", code=1)
    monkeypatch.delenv("DOCSPIDER_KEY")
    assert "set DOCSPIDER_KEY" in ask("restore", "encrypted", "--yes", code=1)
    assert found("heron")


LINUX = """/dev/sda1 / ext4 rw 0 0
auto /mnt/team\\040docs autofs rw 0 0
//nas/docs /mnt/team\\040docs cifs rw 0 0
nas:/home /home nfs4 rw 0 0
/dev/sdb1 /home/local ext4 rw 0 0"""
MACOS = """/dev/disk3s1 on / (apfs, local, journaled)
//me@nas/docs on /Volumes/Team Docs (smbfs, nodev, mounted by me)"""


@pytest.mark.parametrize(
    ("table", "folder", "kind"),
    [
        (LINUX, "/home/me/data", "nfs4"),
        (LINUX, "/home/local/data", ""),
        (LINUX, "/homestead", ""),
        (LINUX, "/mnt/team docs", "cifs"),
        (MACOS, "/Volumes/Team Docs/data", "smbfs"),
        (MACOS, "/Users/me", ""),
    ],
)
def test_a_network_share_is_found_in_the_mount_table(table, folder, kind):
    assert shares.share_type_in(table, PurePosixPath(folder)) == kind


def test_doctor_warns_of_a_network_share(monkeypatch):
    store(PAGES)
    assert "network share" not in ask("doctor")
    monkeypatch.setattr(shares, "share_type", lambda _: "nfs4")
    assert "network share (nfs4)" in ask("doctor")
