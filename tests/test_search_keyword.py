import contextlib
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from searching import ROOT, found, put, search, settings

from docspider.convert import convert_markdown
from docspider.errors import ConfigError, StoreError
from docspider.records import Document, Fetched, Section
from docspider.search import Searcher, candidates, keyword
from docspider.store import fulltext
from docspider.store.content import Content
from docspider.store.writer import Writer

MANUAL = {
    "pool": "# Pools\n\n## `pool.close()`\n\nEnds all connections.\n\n## Sizing\n\nSet `maxIdleTime` for a large pool.",
    "net": "# Networking\n\nOpen a `net::Socket` to the peer. It won't block.",
    "build": "# Building\n\nPass `--no-cache` to start afresh, or set `retry_limit`.",
    "cache": "# Cache\n\nWith no cache, each cache lookup is slow. There is no cache limit.",
    "keys": "# Keys\n\nRotate keys monthly.",
    "syntax": "# Syntax\n\n## Binding\n\nWrite `n := 3` to bind.\n\n## Ranges\n\nWrite `1 ..= 5` for a range in C++.",
    "generators": "# Generators\n\n## Plain\n\nA yield pauses. Yield often.\n\n## Nested\n\nUse yield from here.",
    "operators": "# Operators\n\n## `a % b`\n\nThe remainder.",
    "zh": "# 安装\n\n请先设置缓存目录。使用Docker部署。",
    "ja": "# 設定\n\nキャッシュを削除してください。",
    "fr": "# Café\n\nLa clé privée est chiffrée.",
    "ru": "# Справка\n\nОчистите Кэш.",
}


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("pool.close()", "pool#poolclose"),
        ("close", "pool#poolclose"),
        ("net::Socket", "net"),
        ("--no-cache", "build"),
        ("won't", "net"),
        ("how can I rotate my keys", "keys"),
        ("rotating a key in a spaceship", "keys"),
        ("max_idle_time", "pool#sizing"),
        ("maxidletime", "pool#sizing"),
        ("max idle time", "pool#sizing"),
        ("retryLimit", "build"),
        ("RETRY-LIMIT", "build"),
        (":=", "syntax#binding"),
        ("what does `..=` mean?", "syntax#ranges"),
        ("yield from", "generators#nested"),
        ("%", "operators#"),
        ("C++", "syntax#ranges"),
        ("缓存", "zh"),
        ("存", "zh"),
        ("如何设置缓存", "zh"),
        ("docker", "zh"),
        ("キャッシュの削除", "ja"),
        ("cle privee", "fr"),
        ("cle\u0301", "fr"),
        ("кэш", "ru"),
        ("SocketError: cannot open socket to peer 10.0.0.7 at /srv/app.py:12", "net"),
    ],
)
def test_finds(query, answer):
    put(MANUAL)
    assert found(query)[0].startswith(answer)


@pytest.mark.parametrize("query", ["", " ", '"', "*", "(", "^", "\x00", "\ud800", "NEAR(", "title:", "AND", "{a}: b"])
def test_search_syntax_is_text(query):
    put({"keys": MANUAL["keys"]})
    assert found(query) == []


def test_any_string_is_a_query_and_leaves_the_real_words_findable():
    put(MANUAL)
    searcher = Searcher(settings())

    @given(st.text(max_size=30) | st.text("\"'*:^()-+{}[]\\_. aNEAROT缓\x00\u0301²", max_size=30))
    def check(noise):
        search(noise, searcher=searcher, url_prefix=noise[:3], heading=noise[3:5])
        assert any(url.startswith("keys") for url in found(f"monthly {noise.replace(chr(34), '')}", searcher=searcher))

    check()


def test_a_broken_index_is_an_error_and_not_an_empty_answer():
    put(MANUAL)
    with contextlib.closing(sqlite3.connect(settings().database)) as connection:
        connection.execute("DROP TABLE sections_fts")
    with pytest.raises(StoreError, match="doctor"):
        search("keys")


def test_an_overlong_query_is_cut_and_says_so():
    put(MANUAL)
    results = search("rotate " + " ".join(f"w{n}" for n in range(100_000)) + " socket")
    assert [hit.title for hit in results.hits] == ["Keys"]
    assert "first 1,000 characters" in results.notes[0]


@pytest.mark.parametrize(
    "pasted",
    [
        "Traceback (most recent call last):\n"
        + '  File "/srv/cache.py", line 3, in lookup\n    cache.lookup(limit)\n    ^^^^^\n' * 30
        + "ValueError: rotate keys first",
        "Error: rotate keys first\r\n" + "    at Cache.lookup (/srv/cache.js:3:7)\r\n" * 30,
    ],
)
def test_a_pasted_stack_trace_is_searched_for_by_its_message(pasted):
    put(MANUAL)
    results = search(pasted)
    assert ([hit.title for hit in results.hits], results.notes) == (["Keys"], ())


def test_a_changed_page_matches_only_as_it_is_now():
    searcher = Searcher(settings())
    for animal in ("walrus", "heron", "walrus", "heron", "heron"):
        put({"zoo": f"# Zoo\n\nFeed the {animal}."})
        assert [hit.text for hit in search("feed", searcher=searcher).hits] == [f"Feed the {animal}."]
    assert (len(found("heron", searcher=searcher)), found("walrus", searcher=searcher)) == (1, [])
    with Writer(settings()) as writer:
        assert fulltext.problems(writer.connection) == []


def test_a_page_is_found_as_soon_as_it_is_committed():
    version, text = put(MANUAL), "# Otters\n\nThey float."
    with Writer(settings()) as writer:
        with writer.transaction():
            content = Content.of(Fetched(ROOT, b""), convert_markdown(text, url=ROOT))
            writer.put_page(version, ROOT + "otters", content, fetched_at=0, ttl=1)
        [hit] = search("otter").hits
    assert (hit.title, hit.stale) == ("Otters", True)


def test_sections_come_back_as_they_were_stored():
    sections = (
        Section("", (), "a\x00b", 0, 1),
        Section("x", ("",), "", 1, 2, "row", ("->",), ("y", "é")),
        *(Section(f"s{n}", ("T", "two\nlines", "λ"), "text", n, n, "entry") for n in range(2500)),
    )
    version = put(MANUAL)
    with Writer(settings()) as writer, writer.transaction():
        content = Content.of(Fetched(ROOT, b""), Document("T", "", sections))
        writer.put_page(version, ROOT + "odd", content, fetched_at=0, ttl=1)
        assert tuple(writer.sections(writer.find_pages(ROOT + "odd")[0].id)) == sections


def test_an_index_out_of_step_is_noticed_and_rebuilt():
    put(MANUAL)
    with Writer(settings()) as writer:
        writer.connection.execute("INSERT INTO sections_fts (sections_fts) VALUES ('delete-all')")
        assert fulltext.problems(writer.connection)
        fulltext.rebuild(writer.connection)
        assert not fulltext.problems(writer.connection)
    assert found("rotate")


@pytest.mark.parametrize("slip", ["conections", "connectoins", "connnections", "connactions", "connectiosn"])
def test_a_typo_is_corrected(slip):
    put(MANUAL)
    results = search(f"ends {slip}")
    assert (results.corrections, results.unknown_words) == ({slip: "connections"}, ())
    assert results.hits[0].title == "Pools"


def test_a_near_word_that_never_stands_with_the_others_is_no_correction():
    put(MANUAL)
    assert search("rotate sockt").corrections == {}


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("kubernetes keys", ("kubernetes",)),
        ("how do I rotate keys in the Vault", ("Vault",)),
        ("is there a `key_ring` for my keys", ("key_ring",)),
        ("how do I quietly swap the keys", ()),
        ("KeyError: cannot rotate keys of alice_smith", ()),
        ("keys 4121 /tmp/x", ()),
    ],
)
def test_words_that_the_docs_never_use_are_named_if_they_matter(query, words):
    put(MANUAL)
    put({"other": "# Other\n\nVault, kubernetes and key_ring."}, source="other")
    assert search(query, sources=["demo"]).unknown_words == words


def test_a_subject_that_is_only_mentioned_gets_a_note():
    filler = "".join(f"## Topic {n}\n\nSchedule task {n}.\n\n" for n in range(1000))
    put({"all": f"# All\n\n{filler}## Friends\n\nSee also Zephyr.\n\n## Quartz\n\nA clock."})
    assert "'zephyr' only in passing" in search("zephyr schedule task").notes[0]
    assert search("quartz schedule task").notes == search("zephyr friends").notes == ()


def test_quoted_words_must_stand_together():
    put({"a": "# A\n\nThe lock file is big.", "b": "# B\n\nA file lock. Lock the lock, file the file."})
    assert [url[0] for url in found('"lock file is"')] == ["a"]
    results = search('"big lock"')
    assert len(results.hits) == 2
    assert "quoted" in results.notes[0]


def test_filters():
    put({"guide/é": "# Guide\n\n## Größe\n\nThe limit.", "api/b": "# API\n\nA limit.", "api%/c": "# C\n\nNo limit."})
    assert {url[:5] for url in found("limit", url_prefix=ROOT + "api/")} == {"api/b"}
    assert {url[:5] for url in found("limit", url_prefix="/guide/%C3%A9")} == {"guide"}
    assert {url[:5] for url in found("limit", heading="GRÖSSE")} == {"guide"}
    assert found("limit", url_prefix="api", heading="guide") == []


def test_only_the_versions_asked_for_are_searched():
    for source in "abc":
        put({source: f"# Keys\n\nRotate the keys of {source * 3}."}, source=source)
    for sources in ("a", "b", "c", "ab", "ac", "bc", "abc"):
        assert {hit.source for hit in search("keys", sources=list(sources)).hits} == set(sources)


def test_a_passage_on_several_pages_appears_once():
    shared = "## Quiet\n\nPrints nothing at all unless something goes wrong, which suits jobs that run every night."
    put({name: f"# {name}\n\n{shared}" for name in ("pull", "push", "fetch")})
    assert len(found("quiet")) == 1


def test_a_changelog_ranks_below_the_manual_unless_it_is_asked_for():
    put({"changelog": "# Changelog\n\nFaster retries, fewer retries.", "usage": "# Usage\n\nIt has retries built in."})
    assert found("retries")[0].startswith("usage")
    assert found("retries changelog")[0].startswith("changelog")


def test_a_source_named_in_the_query_says_where_to_look():
    put(
        {"a": "# Acme\n\nAcme is what Acme makes.", "b": "# Ports\n\nSet the port."},
        source="one",
        title="Acme 2 Manual",
    )
    put({"c": "# Port\n\nThe port is a port."}, source="other")
    assert [found(query)[0][0] for query in ("port", "port in Acme?", "acme port", "what is Acme")] == list("cbba")


def test_common_words_do_not_hide_a_rare_one(monkeypatch):
    monkeypatch.setattr(keyword, "COUNTED", 50)
    monkeypatch.setitem(candidates.EFFORT, "keyword", 50)
    put({"all": "# All\n\n" + "".join(f"## Table {n}\n\nRow {n}.\n\n" for n in range(200)) + "## End\n\nA lone row."})
    assert found("lone table row")[0] == "all#end"
    assert len(found("table row", limit=150)) == 150


def test_two_common_words_are_found_together_in_the_text_when_there_are_too_many_to_read(monkeypatch):
    monkeypatch.setitem(candidates.EFFORT, "keyword", 20)
    sections = [f"## {it}\n\nAn index, number {n}." for n, it in enumerate(["Table", "Row"] * 80)]
    put({"all": "\n\n".join(["# All", *sections]), "both": "# Other\n\nAn index has each table row."})
    assert found("index table row")[0] == "both#other"


@pytest.mark.parametrize("effort", [2, 30])
@pytest.mark.parametrize("with_both", [1, 50])
def test_a_heading_with_the_words_is_found_when_all_of_them_are_common(monkeypatch, effort, with_both):
    monkeypatch.setitem(candidates.EFFORT, "keyword", effort)
    headings = ["Table", "Row", "Index"] * 70 + ["Table row"] * with_both
    put({"all": "# All\n\n" + "".join(f"## {it}\n\nAn index, number {n}.\n\n" for n, it in enumerate(headings))})
    hits = search("index table row", limit=10).hits
    assert (len(hits), hits[0].headings[-1]) == (10, "Table row")


@pytest.mark.parametrize("rerank", [True, False])
def test_the_explanation_adds_up_and_ranks_follow_scores(rerank):
    put(MANUAL)
    hits = search("cache limit pool", rerank=rerank).hits
    assert [hit.rank for hit in hits] == list(range(1, len(hits) + 1))
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)
    assert all(sum(hit.explanation.values()) == pytest.approx(hit.score, abs=0.01) for hit in hits)
    assert ("bm25" in hits[0].explanation) != rerank


@pytest.mark.parametrize("option", [{"limit": 0}, {"mode": "fuzzy"}, {"min_similarity": 7}, {"max_tokens": -1}])
def test_a_bad_option_is_named(option):
    put(MANUAL)
    with pytest.raises(ConfigError, match=next(iter(option))):
        search("keys", **option)


def test_threads_share_a_searcher():
    put(MANUAL)
    queries, searcher = ["rotate keys", "缓存", "conections", "cache"] * 10, Searcher(settings(cache_sections=2))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda query: found(query, searcher=searcher), queries)) == list(map(found, queries))


def test_search_works_in_an_encrypted_index(monkeypatch):
    pytest.importorskip("sqlcipher3", reason="the encryption extra is not installed")
    monkeypatch.setenv("DOCSPIDER_KEY", "open sesame")
    put(MANUAL)
    assert found("ends conections")[0] == "pool#poolclose"


def test_a_keyword_search_loads_no_heavy_library(monkeypatch):
    put(MANUAL)
    monkeypatch.delenv("DOCSPIDER_EMBEDDINGS")
    code = "import sys, docspider; assert docspider.Knowledge().search('keys'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "onnxruntime", "tokenizers", "huggingface_hub", "sqlite_utils"} & set(loaded)


def test_a_word_with_its_sigil_is_found_among_many_uses_of_the_bare_word():
    bare = {f"p{n}": f"# Page {n}\n\nThe upstream of branch {n}." for n in range(60)}
    put({**bare, "suffix": "# Suffixes\n\n" + "Other words stand here. " * 30 + "Write `@{upstream}` for it."})
    assert "suffix#suffixes" in found("@{upstream}")
