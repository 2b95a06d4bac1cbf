import asyncio
import contextlib
import os
import pickle
import signal
import sqlite3
import subprocess
import sys
import threading
import time

import psutil
import pytest
from commands import SCRIPTS, ask, crawl, found, manual, run, sql, start, stored
from loopback import Reply, page

from docspider import Knowledge
from docspider.crawling import worker, worker_client
from docspider.crawling.worker_client import Worker
from docspider.errors import ConversionError
from docspider.navigation import Reading
from docspider.records import Document, Fetched, Menu, MenuEntry

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def pages_stored():
    with contextlib.suppress(sqlite3.Error):
        return sql("SELECT count(*) FROM pages")[0][0]
    return 0


@pytest.fixture
def stalling(site):
    """A manual of 21 pages, of which the last five do not come until the gate opens."""
    address, gate = manual(site, 20), threading.Event()
    for number in range(15, 20):
        body = site.routes[f"/manual/p{number}.html"]
        site[f"/manual/p{number}.html"] = lambda _, body=body: gate.wait(60) and body
    yield address, gate
    gate.set()


@posix
@pytest.mark.parametrize("blow", ["SIGKILL", "SIGTERM", "SIGINT"])
def test_a_stopped_crawl_keeps_its_pages_and_the_next_continues(site, stalling, home, blow):
    address, gate = stalling
    with start("crawl", address, "--delay", "0") as process:
        wait_for(lambda: (home / "index.db").exists() and pages_stored() == 16)
        children = psutil.Process(process.pid).children(recursive=True)
        assert ask("status", "--json")["sources"][0]["running"]
        process.send_signal(getattr(signal, blow))
        out, err = process.communicate(timeout=30)
    assert process.returncode == (-9 if blow == "SIGKILL" else 1)
    assert blow == "SIGKILL" or b"interrupted" in out
    assert b"Traceback" not in err
    wait_for(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    assert "has not finished" in ask("status")
    assert "interrupted" in ask("status", "--check", code=1)
    assert found("word3x")
    gate.set()
    site.take_paths()

    report = crawl()

    assert (report["cached"], report["added"]) == (16, 5)
    assert {path for path in site.take_paths() if path.endswith(".html")} == {
        f"/manual/p{n}.html" for n in range(15, 20)
    }
    assert len(stored()) == 21
    ask("status", "--check")
    ask("doctor")


def test_a_busy_source_is_left_alone_while_readers_fetches_and_other_sources_carry_on(site, other_site, stalling, home):
    address, gate = stalling
    site["/manual/extra.html"] = page("Extra")
    with start("crawl", address, "--name", "busy", "--delay", "0") as process:
        wait_for(lambda: (home / "index.db").exists() and pages_stored() == 16)
        assert "being crawled by another process" in run("crawl", "busy").stdout
        assert "being crawled" in ask("remove", "busy", "--yes", code=1)
        assert "in busy" in run("fetch", f"{address}extra.html").stdout
        assert crawl(manual(other_site), "--name", "other")["pages"] == 4
        assert Knowledge().search("word3x", source="busy")
        gate.set()
        process.communicate(timeout=30)
    assert process.returncode == 0
    assert len(stored()) == 21 + 1 + 4


@posix
def test_a_full_disk_fails_the_crawl_and_loses_nothing(site, home):
    import resource

    address = manual(site, 30)
    crawl(address)
    before = stored()
    for number in range(30):
        site[f"/manual/p{number}.html"] = page("Longer", f"<p>{os.urandom(40_000).hex(' ', 4)}</p>")

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    done = subprocess.run(
        [SCRIPTS / "docspider", "crawl", "--refresh"], preexec_fn=limit_file_size, capture_output=True, text=True
    )

    assert done.returncode == 1
    assert "disk space" in done.stdout
    assert "Traceback" not in done.stderr
    assert set(stored()) == set(before)
    assert crawl("--refresh")["pages"] == 31
    ask("doctor")


def test_a_file_that_cannot_be_replaced_is_reported_and_written_later(site, home):
    address = manual(site)
    crawl(address, "--name", "a")
    file = home / "docs/a/latest/p0.md"
    file.unlink()
    (file / "in-the-way").mkdir(parents=True)
    site["/manual/p0.html"], site["/manual/p1.html"] = page("Heron"), page("Walrus")

    assert str(file) in crawl("--refresh", code=1)["error"]
    assert found("heron")
    assert "Walrus" in (home / "docs/a/latest/p1.md").read_text()

    (file / "in-the-way").rmdir()
    file.rmdir()
    crawl()
    assert "Heron" in file.read_text()


def test_a_429_pauses_the_crawl_and_costs_no_page(site):
    address, answers = manual(site, 12), [Reply(status=429, headers={"Retry-After": "1"})]
    site["/manual/p9.html"] = lambda _: answers.pop() if answers else page("Ninth")

    assert crawl(address)["pages"] == 13
    first, second = (seen.time for seen in site.requests if seen.path == "/manual/p9.html")
    assert second - first >= 1


def test_a_converter_that_dies_costs_only_the_page_that_it_was_on():
    async def convert_three():
        converter, earlier = Worker(), set(psutil.Process().children())
        with contextlib.closing(converter):
            calls = [asyncio.create_task(converter.call("is_markdown", b"# Title\n\nText.\n", "")) for _ in range(3)]
            await asyncio.sleep(0)
            [child] = set(psutil.Process().children()) - earlier
            child.kill()
            return await asyncio.gather(*calls, return_exceptions=True)

    lost, *others = asyncio.run(convert_three())
    assert isinstance(lost, ConversionError)
    assert others == [True, True]


def test_a_converter_is_replaced_after_a_huge_answer_and_no_call_is_lost(monkeypatch):
    monkeypatch.setattr(worker_client, "HUGE", 100)  # an error's text is longer, and True is shorter

    async def convert_three():
        converter, earlier = Worker(), set(psutil.Process().children())
        with contextlib.closing(converter):
            bodies = (b"# Title\n\nText.\n", None, b"# Title\n\nText.\n")
            calls = [asyncio.create_task(converter.call("is_markdown", body, "")) for body in bodies]
            await asyncio.sleep(0)
            [first] = set(psutil.Process().children()) - earlier
            return await asyncio.gather(*calls, return_exceptions=True), first.is_running()

    (before, huge, after), is_running = asyncio.run(convert_three())
    assert (before, after, is_running) == (True, True, False)
    assert "AttributeError" in str(huge)


def test_a_menu_is_sent_with_the_next_page_if_its_first_page_fails(monkeypatch):
    menu = Menu("digest", (MenuEntry("https://a.test/", "Home", 0),))
    broken = Document(title="Broken", markdown=None, sections=())
    readings = (Reading(kind="page", menu=menu, document=it) for it in (broken, None, None))
    monkeypatch.setattr(worker.navigation, "read", lambda *_: next(readings))
    monkeypatch.setattr(worker, "_menus_sent", set())
    arguments = Fetched("https://a.test/", b"", "text/html"), pickle.dumps((None, None))
    with pytest.raises(AttributeError):
        worker.analyse(*arguments)
    assert [bool(worker.analyse(*arguments).menu) for _ in range(2)] == [True, False]


def test_an_unexpected_error_in_the_converter_leaves_its_traceback_in_the_debug_log(caplog):
    async def convert():
        with contextlib.closing(Worker()) as converter:
            await converter.call("is_markdown", None, "")

    with caplog.at_level("DEBUG", "docspider"), pytest.raises(ConversionError, match="AttributeError"):
        asyncio.run(convert())
    assert "Traceback" in caplog.text and "in is_markdown" in caplog.text
