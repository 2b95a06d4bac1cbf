import asyncio
import contextlib
import itertools
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from feeds import until
from mcp_client import answer, over_stdio
from searching import Endpoint, put

from docspider import Knowledge
from docspider.embeddings.backfill import Backfill
from docspider.errors import ConfigError
from docspider.search import Searcher, pool

PAGES = {"keys": "# Keys\n\nRotate λ keys monthly.", "pets": "# Pets\n\nA dog needs a walk."}


class Word(str):
    """An argument that no other process can load."""


def extra_processes():
    found = []
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error, OSError):  # it is just starting or ending
            found += [process] * ("docspider.search.extra_process" in process.cmdline())
    return found


def have_ended():
    return not extra_processes()


@pytest.fixture
def searched_here(monkeypatch):
    """The queries that this process has searched for. `slow` takes a while, and `hold` until `release` is set."""
    monkeypatch.setattr(pool, "MEASURED_SECONDS", 0.05)
    monkeypatch.setattr(pool, "WATCH_SECONDS", 0.05)
    search = Searcher.search

    class Queries(list):
        release = threading.Event()

    def noted(searcher, snapshot, versions, query, **options):
        queries.append(query)
        time.sleep(0.01 * (query == "slow"))
        if query == "hold":
            queries.release.wait(60)
        return search(searcher, snapshot, versions, query, **options)

    queries = Queries()
    monkeypatch.setattr(Searcher, "search", noted)
    yield queries
    queries.release.set()


def load(knowledge, searches=70):
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(knowledge.query, ["slow"] * searches))


@contextlib.contextmanager
def busy(knowledge, searched_here):
    """This process stays in the middle of a search, and an extra one is ready for the next."""

    def is_ready():
        searched_here.clear()
        knowledge.query("ready")
        return not searched_here

    until(lambda: load(knowledge) and extra_processes())
    with ThreadPoolExecutor(1) as thread:
        thread.submit(knowledge.query, "hold")
        try:
            until(lambda: "hold" in searched_here)
            until(is_ready)
            yield
        finally:
            searched_here.release.set()


def test_an_extra_process_answers_as_this_one_does(searched_here, monkeypatch):
    put(PAGES)
    put({"old": "# Keys\n\nRotate keys yearly."}, source="other", version="1.0")
    put({"new": "# Keys\n\nRotate keys daily."}, source="other", version="2.0")
    calls = [
        {"query": "rotate montlhy λ"},
        {"query": "keys", "source": "other@1.0"},
        {"query": "hound", "also": ["walk"], "limit": 1, "max_tokens": 80},
        {"query": "keys", "mode": "keyword", "url_prefix": "new"},
        {"query": "zebra"},
    ]
    with Endpoint() as endpoint:
        monkeypatch.setenv("DOCSPIDER_EMBEDDINGS", "words")
        monkeypatch.setenv("DOCSPIDER_EMBEDDINGS_URL", endpoint.url)
        assert Backfill(endpoint.settings()).finish() == ""
        with Knowledge(processes=2) as knowledge:
            expected = [knowledge.query(**call) for call in calls]
            with busy(knowledge, searched_here):
                assert [knowledge.query(**call) for call in calls] == expected
                assert searched_here == []
    assert expected[2].mode == "hybrid"
    assert have_ended()


def test_it_sees_new_pages_and_only_the_chosen_sources(searched_here):
    put(PAGES)
    with Knowledge(processes=2, sources=["demo"]) as knowledge, busy(knowledge, searched_here):
        put({"zoo": "# Zoo\n\nA zebra."})
        put({"hidden": "# Hidden\n\nA zebra."}, source="other")
        assert [hit.title for hit in knowledge.search("zebra")] == ["Zoo"]
        assert searched_here == []


def test_what_it_cannot_take_or_answer_is_searched_here(searched_here, caplog):
    put(PAGES)
    with Knowledge(processes=2) as knowledge, busy(knowledge, searched_here):
        with pytest.raises(ConfigError, match="limit must be 1 or more"):
            knowledge.query("bad", limit=0)
        assert knowledge.search("zebra", also=(word for word in ["dog"]))[0].title == "Pets"
        assert knowledge.search(Word("dog"))
        assert knowledge.search("keys")
        assert searched_here == ["bad", "zebra", "dog"]
    assert caplog.text == ""


@pytest.mark.parametrize(("fault", "reason"), [("kill", "exit code"), ("suspend", "no answer for 0.5 s")])
def test_a_killed_or_hung_process_costs_no_answer_and_is_not_replaced_at_once(
    searched_here, monkeypatch, caplog, fault, reason
):
    put(PAGES)
    with Knowledge(processes=2) as knowledge, busy(knowledge, searched_here):
        monkeypatch.setattr(pool, "LONGEST_SEARCH", 0.5)
        getattr(extra_processes()[-1], fault)()
        assert knowledge.search("keys")[0].title == "Keys"
        until(lambda: caplog.text and have_ended())
        load(knowledge)
        assert have_ended()
    assert caplog.text.count("An extra search process failed") == caplog.text.count(reason) == 1


def test_searches_that_queue_for_it_each_get_their_own_answer_however_long(searched_here):
    put({f"p{n}": f"# Word{n}\n\n" + f"Word{n} says λ. " * 9000 for n in range(12)})
    with Knowledge(processes=2) as knowledge, busy(knowledge, searched_here), ThreadPoolExecutor(3) as threads:
        words = [f"Word{n % 12}" for n in range(60)]
        answers = threads.map(lambda word: knowledge.search(word + " " * 70_000, max_tokens=10**6), words)
        assert [hits[0].title for hits in answers] == words
        assert len(searched_here) < len(words)


def test_after_an_interrupted_search_none_gets_its_answer(searched_here, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    put(PAGES)
    with Knowledge(processes=2) as knowledge, busy(knowledge, searched_here):
        with monkeypatch.context() as patches, pytest.raises(KeyboardInterrupt):
            patches.setattr(pool.pickle, "load", interrupt)
            knowledge.search("dog")
        assert [knowledge.search("keys")[0].title for _ in range(3)] == ["Keys"] * 3


def test_a_process_of_other_code_is_not_used(searched_here, monkeypatch, caplog):
    put(PAGES)
    monkeypatch.setattr(pool, "EDITION", ("0.0.1", *pool.EDITION[1:]))
    with Knowledge(processes=2) as knowledge:
        until(lambda: load(knowledge) and "docspider has been upgraded" in caplog.text)
        assert have_ended()


def test_a_search_whose_model_fails_only_there_is_made_here(searched_here, monkeypatch):
    put(PAGES)
    with Endpoint() as endpoint:
        monkeypatch.setenv("DOCSPIDER_EMBEDDINGS", "words")
        monkeypatch.setenv("DOCSPIDER_EMBEDDINGS_URL", endpoint.url)
        assert Backfill(endpoint.settings()).finish() == ""
        with Knowledge(processes=2) as knowledge, busy(knowledge, searched_here):
            endpoint.script.append((401, {}, "{}"))
            results = knowledge.query("hound")
    assert (results.mode, results.notes, results.hits[0].title) == ("hybrid", (), "Pets")


def test_a_forked_copy_leaves_the_extra_processes_alone(searched_here, monkeypatch):
    put(PAGES)
    with Knowledge(processes=2) as knowledge, busy(knowledge, searched_here):
        with monkeypatch.context() as as_in_a_fork:
            as_in_a_fork.setattr(os, "getpid", lambda: -1)
            assert knowledge.search("dog")
            knowledge.close()
        assert knowledge.search("keys")
        assert searched_here == ["dog"]


@pytest.mark.parametrize("end", ["close", "clear"])
def test_closing_or_clearing_amid_searches_costs_no_answer(searched_here, caplog, end):
    put({"slow": "# Slow\n\nText."})
    with Knowledge(processes=2) as knowledge, ThreadPoolExecutor(1) as thread:
        until(lambda: load(knowledge) and extra_processes())
        started, searches = extra_processes(), thread.submit(load, knowledge)
        getattr(knowledge, end)()
        until(lambda: not any(process.is_running() for process in started))
        assert all(results.hits for results in searches.result())
    assert caplog.text == ""


def test_a_process_that_cannot_start_costs_no_answer(searched_here, monkeypatch, caplog, tmp_path):
    put({"slow": "# Slow\n\nText."})
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    with Knowledge(processes=2) as knowledge:
        until(lambda: load(knowledge) and caplog.text)
        assert all(results.hits for results in load(knowledge))
    assert caplog.text.count("An extra search process failed") == 1


def test_a_process_that_hangs_while_it_starts_is_ended_and_reported(searched_here, monkeypatch, caplog, tmp_path):
    put({"slow": "# Slow\n\nText."})
    (tmp_path / "sitecustomize.py").write_text("import time; time.sleep(600)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(pool, "LONGEST_START", 0.5)
    with Knowledge(processes=2) as knowledge:
        until(lambda: all(results.hits for results in load(knowledge)) and "did not start within 0.5 s" in caplog.text)
        until(have_ended)


def test_an_unused_process_ends_and_new_load_starts_another(searched_here, monkeypatch, caplog):
    put(PAGES)
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.5)
    with Knowledge(processes=2) as knowledge:
        for _ in range(2):
            until(lambda: load(knowledge) and extra_processes())
            until(have_ended)
    assert caplog.text == ""


def test_no_process_starts_for_a_burst_for_one_search_after_another_or_unless_allowed(searched_here):
    put(PAGES)
    with Knowledge(processes=2) as burst, Knowledge(processes=2) as in_turn, Knowledge() as alone:
        load(burst, pool.MEASURED_SEARCHES - 1)
        for _ in range(2 * pool.MEASURED_SEARCHES):
            in_turn.query("slow")
        load(alone)
        assert have_ended()
    with pytest.raises(ConfigError, match="1 or more"):
        Knowledge(processes=0)


def test_a_server_under_load_starts_a_process_that_does_not_outlive_it():
    put({f"p{n}": f"# Keys {n}\n\n" + f"Rotate λ keys in step {n}.\n\n" * 100 for n in range(40)})

    async def load_and_kill():
        async with over_stdio("--processes", "2") as client:

            async def keep_asking():
                while not extra_processes():
                    assert "Rotate λ" in await answer(client, "query_knowledge", query="rotate keys", limit=20)

            async with asyncio.timeout(60):
                await asyncio.gather(*(keep_asking() for _ in range(8)))
            extra = extra_processes()
            for server in itertools.takewhile(lambda it: it.pid != os.getpid(), extra[0].parents()):
                with contextlib.suppress(psutil.NoSuchProcess):  # on Windows, a launcher ends with its program
                    server.kill()
        return extra

    def is_gone(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    extra = asyncio.run(load_and_kill())
    assert until(lambda: all(map(is_gone, extra)))
