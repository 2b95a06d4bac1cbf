"""Other wordings of a query, several sources, and the terms that a weak answer suggests."""

import re

import pytest
from commands import ask as run
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp_client import ask
from searching import found, put, search
from stored import store

from docspider import Knowledge
from docspider.errors import ConfigError, UnknownSourceError

MANUAL = {
    "sessions": "# Ending sessions\n\nTerminate a backend with `end_backend`, which aborts its running query.",
    "plans": "# Query plans\n\nA query has a plan. A slow query scans a whole table.",
    "signals": "# Signals\n\nThe kill command sends a signal to the server.",
    "backups": "# Backups\n\nArchive the journal nightly, and restore it after a crash.",
    "roles": "# Roles\n\nGrant a privilege to a role, or revoke it.",
    **{f"index{n}": f"# Index kind {n}\n\nA tree index of order {n} speeds up a query." for n in range(8)},
}


def test_another_wording_finds_what_the_query_misses():
    put(MANUAL)
    assert found("kill a query")[0] != "sessions#ending-sessions"
    assert found("kill a query", also=["terminate backend", "end_backend"])[0] == "sessions#ending-sessions"
    assert found("zap it", also="terminate backend")[0] == "sessions#ending-sessions"


def test_a_section_that_fits_every_guess_beats_the_favourite_of_each():
    also = ["team quota", "spending ceiling", "monthly budget"]
    fillers = {f"other{n}": f"# Other {n}\n\nSome text about topic {n}." for n in range(10)}
    favourites = {f"own{n}": f"# Note {n}\n\nThe {guess} is shown on the {guess} tab." for n, guess in enumerate(also)}
    put(fillers | favourites | {"all": "# Limits\n\nThe quota of a team is a ceiling on spending, its budget monthly."})
    assert [found(guess)[0][:3] for guess in also] == ["own"] * 3
    assert found("cap usage", also=also)[0] == "all#limits"


def test_wrong_guesses_keep_the_querys_best_hits_and_raise_no_warning():
    put(MANUAL)
    alone = search("slow query plan", limit=5)
    guess = st.sampled_from(["tree index order", "index kind", '"grant the journal"', "Kubernetes", "restoer", "备份"])

    @settings(max_examples=25)
    @given(st.lists(guess | st.text(max_size=20), max_size=3), st.booleans())
    def check(also, rerank):
        results = search("slow query plan", also=also, limit=5, rerank=rerank)
        best = [hit.url for hit in search("slow query plan", limit=5, rerank=rerank).hits]
        urls = [hit.url for hit in results.hits]
        assert best[0] in urls[:2]
        assert (results.unknown_words, results.corrections, results.notes) == ((), {}, ())
        assert [hit.score for hit in results.hits] == sorted((hit.score for hit in results.hits), reverse=True)

    check()
    assert search("slow query plan", also=["archive the journal", "grant a privilege"]).hits[0].url == alone.hits[0].url


@pytest.mark.parametrize("limit", [1, 2, 5])
@pytest.mark.parametrize("query", ["restore the journal", "revoke"])
def test_guesses_that_agree_only_with_each_other_do_not_take_first_place(query, limit):
    put(MANUAL | {"index3": "# Index kind 3\n\nA bitmap suits few distinct values."})
    also = ["bitmap for few distinct values", "bitmap index", "few distinct values"]
    assert found(query, also=also, limit=limit)[0] == found(query)[0]


def test_an_answer_with_one_place_names_the_hit_that_a_guess_displaced():
    put(MANUAL)
    query, also = "kill a query", ["terminate backend", "end_backend"]
    own, results = search(query, limit=1), search(query, also=also, limit=1)
    assert (len(results.hits), results.displaced, results.notes) == (1, own.hits[0].url, ())
    assert not own.displaced and not search(query, also=also, limit=2).displaced
    assert not search("terminate a backend", also=also, limit=1).displaced
    assert ask("query_knowledge", query=query, also=also, limit=1).endswith(f"the best hit is {own.hits[0].url}")


def test_a_guess_does_not_escape_the_filters_or_silence_a_warning():
    put(MANUAL)
    results = search("Kubernetes query", also=["end_backend"], url_prefix="plans")
    assert ([hit.title for hit in results.hits], results.unknown_words) == (["Query plans"], ("Kubernetes",))


def test_a_fourth_wording_is_left_out_and_says_so():
    put(MANUAL)
    results = search("plan", also=["slow", "scan", "table", "journal"])
    assert "first 3 other wordings" in results.notes[0]
    assert "Backups" not in [hit.title for hit in results.hits]
    with pytest.raises(ConfigError, match="list of strings"):
        search("plan", also=[7])


@pytest.mark.parametrize("also", [["terminate backend"], "terminate backend", '["terminate backend"]'])
def test_the_tool_takes_a_list_however_a_model_sends_it(also):
    put(MANUAL)
    assert "1. https://docs.example/sessions" in ask("query_knowledge", query="zap it", also=also)


def test_the_command_takes_other_wordings():
    put(MANUAL)
    output = run("search", "zap it", "--also", "terminate", "--also", "backend", "--json")
    assert output["results"][0]["title"] == "Ending sessions"


def test_a_weak_answer_suggests_the_manuals_terms_and_a_good_one_does_not():
    put(MANUAL)
    assert search("signalman").suggestions == ("Signals",)
    assert "Backups" in search("how to snapshot and recover data after a crash").suggestions
    assert not search("restore the journal").suggestions
    assert "nearest terms: <quoted-docs>Signals</quoted-docs>" in ask("query_knowledge", query="signalman")


def test_several_sources_are_searched_together():
    for name, title in (("ant", ""), ("bee", ""), ("cat", "Cats, large and small")):
        store({f"https://{name}.example/": f"# Food\n\nThe {name} feeds."}, source=name, title=title)
    knowledge = Knowledge()
    for source in (["ant", "cat"], "ant, cat", "cat,ant,ant"):
        assert {hit.source for hit in knowledge.search("feeds", source=source)} == {"ant", "cat"}
        assert set(re.findall(r"\((\w+) latest", ask("query_knowledge", query="feeds", source=source))) == {
            "ant",
            "cat",
        }
    assert len(knowledge.search("feeds", source=["ant", "Cats, large and small"])) == 2
    hits = run("search", "feeds", "--source", "ant", "--source", "cat", "--json")["results"]
    assert {hit["source"] for hit in hits} == {"ant", "cat"}
    with pytest.raises(UnknownSourceError, match="'dog'"):
        knowledge.search("feeds", source="ant,dog")


def test_unlikely_hits_get_one_line_and_the_cursor_gives_their_excerpts():
    put(MANUAL)
    text = ask("query_knowledge", query="slow query plan")
    assert "whole table" in text and "speeds up" not in text
    assert re.search(r"\n5\. https://\S+ \(demo latest\) <quoted-docs>Index kind \d</quoted-docs>\n", text)
    cursor = re.search(r'cursor="(.+)"', text)[1]
    assert "speeds up" in ask("query_knowledge", query="slow query plan", cursor=cursor)
    assert "other arguments" in ask("query_knowledge", query="index", cursor=cursor)


@pytest.mark.parametrize("max_tokens", [150, 1500, 10**6])
def test_cursors_lead_through_every_hit_once(max_tokens):
    put({f"p{n}": f"# Page {n}\n\n" + f"The otter {n} floats. " * 200 for n in range(12)})
    arguments, shown = {"query": "otter", "limit": 12, "max_tokens": max_tokens}, []
    while True:
        text = ask("query_knowledge", **arguments)
        assert len(text) <= min(4 * max_tokens, 50_000)
        shown += map(int, re.findall(r"(?m)^(\d+)\. .*\)$", text))
        if not (cursor := re.search(r'cursor="(.+)"', text)):
            break
        arguments["cursor"] = cursor[1]
    assert shown == list(range(1, 13))


@pytest.mark.parametrize("query", ["what is the daily quota", "how many requests can I send"])
def test_the_querys_best_hit_keeps_its_excerpt_among_wrong_guesses(query):
    put({"limits": "# Limits\n\nThe quota is 100 requests.", "colours": "# Colours\n\nThe lamp shade is red or green."})
    assert "100 requests" in ask("query_knowledge", query=query, also=["lamp shade colours", "red shade", "Colours"])
