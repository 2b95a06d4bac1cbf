import os
import random
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import commands
import numpy as np
import pytest
from searching import ROOT, Endpoint, found, put, search, settings

from docspider import embeddings
from docspider.embeddings import Backfill, endpoint
from docspider.search import Searcher, candidates, coverage, ranking, semantic
from docspider.search.similarity import VectorMatrix, VectorSearch
from docspider.store import vectors
from docspider.store.writer import Writer

PAGES = {
    "dogs": "# Pets\n\nWalk the dog daily.",
    "keys": "# Keys\n\nRotate keys monthly.",
    "tea": "# Tea\n\nBoil water.",
}
MANY = {f"p{n}": f"# Page {n}\n\nText {n}." for n in range(200)}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(endpoint, "PAUSES", (0, 0))
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with Endpoint() as running:
        yield running


def embedded(server, pages=PAGES, **options):
    put(pages, **options)
    assert Backfill(server.settings()).finish() == ""
    return Searcher(server.settings())


def stored_vectors():
    with Writer(settings()) as writer:
        return dict(writer.connection.execute("SELECT key, vector FROM vectors"))


def test_a_misspelt_query_is_compared_by_the_vector_of_its_correction(server):
    searcher = embedded(server)
    wrong, right = (search(f"rotate {word}", searcher=searcher) for word in ("montlhy", "monthly"))
    assert wrong.corrections == {"montlhy": "monthly"}
    assert wrong.hits == right.hits


def test_a_search_needs_no_second_thread(server, monkeypatch):
    searcher = embedded(server)
    monkeypatch.setattr("concurrent.futures.thread._shutdown", True)  # as after a program's main thread has ended
    results = search("hound", searcher=searcher, also=["puppy"])
    assert (results.mode, results.hits[0].title) == ("hybrid", "Pets")


def test_a_search_does_not_wait_for_threads_that_others_keep_busy(server):
    searcher, release = embedded(server), threading.Event()
    others = [semantic._threads(os.getpid()).submit(release.wait, 60) for _ in range(semantic.THREADS)]
    try:
        results = search("hound", searcher=searcher, also=["puppy"])
        assert not any(other.done() for other in others)
    finally:
        release.set()
    assert (results.mode, results.hits[0].title) == ("hybrid", "Pets")


@pytest.mark.parametrize(
    ("with_both", "last", "query"),
    [
        (100, "## Table row\n\nText.", "table row"),
        (100, "## Gizmo\n\nText.", "table row gizmo"),  # one word is enough if it is very rare
        (0, "## Table\n\nTable.", "table row"),  # or if few sections have two
    ],
)
def test_the_best_match_is_among_those_that_are_scored(server, monkeypatch, with_both, last, query):
    monkeypatch.setitem(candidates.EFFORT, "hybrid", 450)
    monkeypatch.setattr(VectorSearch, "best", lambda *_: [])  # so that only the words propose sections
    texts = ["A table."] * 100 + ["A row."] * 100 + ["The row of a table."] * with_both + ["Other."] * 400
    sections = [f"## Part {n}\n\n{text} Number {n}." for n, text in enumerate(texts)]
    searcher = embedded(server, {"all": "\n\n".join(["# All", *sections]), "last": f"# Last\n\n{last}"})
    best = max(search(query, searcher=searcher, rerank=False).hits, key=lambda hit: hit.explanation["bm25"])
    assert best.title == "Last"


@pytest.mark.parametrize("damage", ["DELETE FROM page_lengths", "UPDATE page_lengths SET sections = 0"])
def test_the_sections_of_damaged_pages_get_vectors(server, damage):
    put(PAGES)
    with Writer(settings()) as writer:
        with writer.transaction():
            writer.connection.execute(damage)
        assert len(vectors.unembedded(writer.connection, 10)) == len(PAGES)  # or the backfill would never end
    assert Backfill(server.settings()).finish() == ""
    assert len(stored_vectors()) == len(PAGES)


def test_modes(server):
    searcher = embedded(server)
    assert found("hound", searcher=searcher, mode="keyword") == []
    for mode in ("hybrid", "semantic"):
        results = search("hound", searcher=searcher, mode=mode)
        assert (results.mode, results.notes, results.hits[0].title) == (mode, (), "Pets")
        assert results.hits[0].similarity == pytest.approx(5**-0.5, abs=0.01)
    assert searcher.cache_stats()["query_vectors"].hits == 1


def test_filters_and_the_least_similarity_hold_for_vectors(server):
    searcher = embedded(server)
    assert len(found("hound keys keys", searcher=searcher)) == 2
    assert [url[:4] for url in found("hound keys keys", searcher=searcher, min_similarity=0.5)] == ["keys"]
    assert [url[:4] for url in found("hound keys keys", searcher=searcher, url_prefix="dogs")] == ["dogs"]


def test_an_unchanged_section_is_embedded_once_in_any_version(server):
    embedded(server)
    embedded(server, PAGES | {"tea": "# Tea\n\nSteep it."}, version="2")
    embedded(server, {"dogs": PAGES["dogs"] + "\n\n## Cats\n\nLeave them be."})
    assert len(server.inputs()) == len(set(server.inputs())) == 5


def test_a_vector_goes_with_the_last_section_that_needs_it(server):
    first = put(PAGES)
    embedded(server, {"dogs": PAGES["dogs"]}, version="2")
    with Writer(settings()) as writer, writer.transaction():
        writer.remove_version(first.id)
    assert len(stored_vectors()) == 1


def test_a_searcher_sees_new_pages_before_and_after_they_get_vectors(server):
    searcher = embedded(server, {"keys": PAGES["keys"]})
    assert found("hound", searcher=searcher) == []
    put(PAGES)
    hit = search("dog", searcher=searcher).hits[0]
    assert (hit.title, hit.similarity) == ("Pets", None)
    misses = searcher.cache_stats()["sections"].misses
    embedded(server)
    assert search("hound", searcher=searcher).hits[0].title == "Pets"
    assert searcher.cache_stats()["sections"].misses == misses


def test_embedding_follows_a_crawl_and_reports_progress(server):
    steps = []
    put(PAGES)
    backfill = Backfill(server.settings(), on_progress=lambda *step: steps.append(step))
    backfill.start()
    put(MANY)
    backfill.poke()
    assert backfill.finish() == ""
    assert steps[-1] == ("Embedding sections", 203, 203)
    assert max(len(body["input"]) for _, _, body in server.requests) == endpoint.BATCH


def test_an_interrupted_backfill_resumes_where_it_stopped(server):
    put(MANY)
    backfill = Backfill(server.settings())
    server.script = [None, (404, {}, "")]
    assert "answered 404" in backfill.finish()
    with Writer(settings()) as writer:
        healthy, line = embeddings.describe(writer, server.settings())
    assert (healthy, "96 of 200 sections" in line) == (False, True)
    server.requests.clear()
    assert Backfill(server.settings()).finish() == ""
    assert (len(server.inputs()), len(stored_vectors())) == (104, 200)


def test_two_backfills_share_the_work(server):
    put(MANY)
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(Backfill.finish, [Backfill(server.settings()) for _ in range(2)])) == ["", ""]
    assert len(server.inputs()) == 200


def test_a_cancelled_backfill_stops_waiting(server):
    put(PAGES)
    backfill = Backfill(server.settings())
    backfill.start()
    backfill.cancel()
    put(MANY)
    backfill.finish()
    assert len(stored_vectors()) <= len(PAGES)


@pytest.mark.parametrize(("model", "dimension"), [("other", 256), ("other", 32), ("words", 32)])
def test_a_changed_model_is_never_mixed_in(server, model, dimension):
    embedded(server)
    before, changed, server.dimension = stored_vectors(), server.settings(model), dimension
    put({"new": "# New\n\nA dog again."})
    assert "docspider reindex" in Backfill(changed).finish()
    assert stored_vectors() == before

    searcher = Searcher(changed)
    first, second = (search("dog", searcher=searcher) for _ in range(2))
    assert (first.mode, len(first.hits), second.notes) == ("keyword", 2, ())
    assert "docspider reindex" in first.notes[0]

    with Writer(changed) as writer:
        assert embeddings.reset_if_model_changed(writer)
        assert Backfill(changed).finish() == ""
        assert not embeddings.reset_if_model_changed(writer)
        assert embeddings.describe(writer, changed) == (True, f"{model}, {dimension} dimensions, 4 of 4 sections")
    assert search("hound", searcher=searcher).mode == "hybrid"


def test_reindex_embeds_unchanged_sections_only_on_request(server, monkeypatch, site):
    monkeypatch.setenv("DOCSPIDER_EMBEDDINGS", "words")
    monkeypatch.setenv("DOCSPIDER_EMBEDDINGS_URL", server.url)
    commands.crawl(commands.manual(site))
    made = sorted(server.inputs())
    for options, again in (([], []), (["--vectors"], made)):
        server.requests.clear()
        commands.ask("reindex", *options)
        assert sorted(text for text in server.inputs() if text != "test") == again
    server.refuses = lambda _: 401
    assert "401" in commands.ask("reindex", "--vectors", code=1)
    monkeypatch.setenv("DOCSPIDER_EMBEDDINGS", "off")
    assert "Embeddings are off" in commands.ask("reindex", "--vectors", code=1)
    assert len(stored_vectors()) == len(made) == 4


@pytest.mark.parametrize("limit", [1, 5, 10])
def test_leaving_out_unpromising_candidates_keeps_the_best_hits(server, monkeypatch, limit):
    chance, words = random.Random(1), [f"word{letter}x" for letter in "abcdefghijklmnopqrstuvwxyz"]
    searcher = embedded(server, {f"p{n}": f"# Page {n}\n\n{' '.join(chance.sample(words, 8))}" for n in range(150)})
    asked = [" ".join(chance.sample(words, 3)) for _ in range(10)]
    screened = [found(query, searcher=searcher, limit=limit)[:3] for query in asked]
    looked_up = searcher.cache_stats()["sections"]
    assert looked_up.hits + looked_up.misses == len(asked) * candidates.how_many_stemmed(limit)
    monkeypatch.setattr(candidates, "STEMMED", 1000)
    assert screened == [found(query, searcher=searcher, limit=limit)[:3] for query in asked]


@pytest.mark.parametrize("options", [{}, {"mode": "keyword"}, {"url_prefix": "p"}])
def test_a_message_of_common_words_finds_the_section_that_quotes_it(server, options):
    pages = {
        f"p{n}": f"# File {n}\n\nA file is open. Reading {n} of them is for files not open yet." for n in range(90)
    }
    pages["p-quotes"] = '# Trouble\n\nIf the log says "could not open file for reading", check who owns the folder.'
    hits = found("could not open file for reading", searcher=embedded(server, pages), limit=5, **options)
    assert hits[0] == "p-quotes#trouble"


def test_copies_of_a_passage_do_not_crowd_out_the_other_candidates(server):
    copies = {f"copy{n}": f"# Topic {n}\n\n## Dog\n\n" + "Walk the dog daily. " * 4 for n in range(25)}
    others = {f"other{n}": f"# Other {n}\n\nOne dog of breed {n} barks at the cat next door." for n in range(4)}
    hits = found("walk the dog", searcher=embedded(server, copies | others), limit=5)
    assert sorted(hit[:4] for hit in hits) == ["copy", *["othe"] * 4]


def test_bare_headings_do_not_crowd_out_the_other_candidates(server):
    bare = {f"bare{n}": f"# Dog\n\nText {n}.\n\n## Walk the dog {n}" for n in range(22)}
    others = {f"other{n}": f"# Other {n}\n\nOne dog of breed {n} barks at a cat next door." for n in range(5)}
    assert len(found("walk the dog", searcher=embedded(server, bare | others), limit=5, mode="semantic")) == 5


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("grooming otters", {}),  # a list of links, and the text that it points to
        ("comb_fur", {"min_similarity": -1}),
        ("when to call Otter.comb_fur", {}),
        ("zephyr grooming otters", {}),  # a rare word, which is not mentioned only in passing
    ],
)
def test_what_is_judged_after_reranking_need_not_look_promising(server, monkeypatch, query, options):
    links = "\n".join(f"- [Grooming otters, part {n}]({ROOT}part{n})" for n in range(4))
    pages = {
        "contents": f"# Grooming otters\n\n{links}",
        "part1": "# Part\n\nBrush otters.",
        "api": "# Otter\n\n## Otter.comb_fur()\n\nUntangles it.",
        "wind": "# Wind\n\nA zephyr helps in grooming otters.",
        "all": "# All\n\n" + "".join(f"## Topic {n}\n\nSchedule task {n}.\n\n" for n in range(20)),
    }
    monkeypatch.setattr(coverage, "FEW_SECTIONS", 0)
    searcher = embedded(server, pages)

    def outcome():
        results = search(query, searcher=searcher, limit=1, **options)
        return results.notes, [(hit.url, hit.similarity) for hit in results.hits]

    monkeypatch.setattr(candidates, "STEMMED", 1000)
    expected = outcome()
    monkeypatch.setattr(ranking, "promising", lambda pool, *_: {it.row.id for it in pool if "contents" in it.row.url})
    assert outcome() == expected


def test_vectors_are_kept_if_the_new_model_cannot_be_had(server, tmp_path):
    embedded(server)
    with Writer(settings(embeddings=str(tmp_path / "nowhere"))) as writer:
        assert not embeddings.reset_if_model_changed(writer)
    assert len(stored_vectors()) == 3


def test_vectors_move_between_indexes_but_not_between_models(server):
    version = put(PAGES)
    embedded(server)
    with Writer(settings()) as writer:
        connection = writer.connection
        rows = list(vectors.of_version(connection, version.id))
        vectors.reset(connection)
        assert vectors.adopt(connection, "words", 256, [rows[0], (rows[1][0], b"short"), (b"unneeded", bytes(256))])
        assert not vectors.adopt(connection, "other", 256, rows)
        assert (vectors.missing(connection), len(stored_vectors())) == (2, 1)


def test_the_request_is_as_the_protocol_has_it(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    put({"long": "# Long\n\n" + "缓" * 5000})
    Backfill(server.settings("nomic-embed-text")).finish()
    path, headers, body = server.requests[0]
    assert (path, headers["Authorization"], body["model"]) == ("/v1/embeddings", "Bearer sk-secret", "nomic-embed-text")
    assert all(text.startswith("search_document: ") and len(text.encode()) <= 3000 for text in body["input"])


def test_a_busy_endpoint_is_asked_again_but_not_for_ever(server):
    put(PAGES)
    server.script = [(503, {}, "")] * 3 + [(429, {"Retry-After": 0}, ""), (500, {}, "")]
    assert "answered 503" in Backfill(server.settings()).finish()
    assert Backfill(server.settings()).finish() == ""


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        ((401, {}, "Wrong key sk-secret"), "OPENAI_API_KEY"),
        ((404, {}, ""), "offers the model 'words'"),
        ((200, {}, "<html>"), "a vector for each text"),
        ((200, {}, '{"data": [{"index": 0, "embedding": [1]}]}'), "a vector for each text"),
    ],
)
def test_an_endpoint_failure_says_what_to_do(server, monkeypatch, reply, advice):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    put(PAGES)
    server.script = [reply]
    problem = Backfill(server.settings()).finish()
    assert advice in problem
    assert "sk-secret" not in problem


def test_search_carries_on_by_keyword_while_the_endpoint_is_down(server):
    searcher = embedded(server)
    server.requests.clear()
    server.script = [(500, {}, "")]
    answers = [search(query, searcher=searcher) for query in ("dog", "keys")]
    assert [(answer.mode, len(answer.hits), len(answer.notes)) for answer in answers] == [
        ("keyword", 1, 1),
        ("keyword", 1, 0),
    ]
    assert len(server.requests) == 1


def test_an_unreachable_endpoint_is_reported():
    put(PAGES)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "cannot be reached" in Backfill(settings(embeddings="words", embeddings_url=url)).finish()


def test_a_redirect_takes_the_key_nowhere(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    put(PAGES)
    with Endpoint() as other:
        server.script = [(307, {"Location": other.url}, "")]
        assert "answered 307. Check embeddings_url" in Backfill(server.settings()).finish()
    assert other.requests == []


def test_an_endpoint_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(endpoint, "PAUSES", (0,))
    monkeypatch.setattr(endpoint, "BATCH_TIMEOUT", 0.2)
    put(PAGES)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert "broke off" in Backfill(settings(embeddings="words", embeddings_url=url)).finish()


def test_with_embeddings_off_only_a_demand_for_them_is_remarked_on():
    put(PAGES)
    assert Backfill(settings()).finish() == ""
    assert search("dog").notes == ()
    assert "embeddings are off" in search("dog", mode="semantic").notes[0]


def test_thousands_of_vectors_load_intact_and_the_nearest_is_found():
    version = put({"all": "# All\n\n" + "".join(f"## Part {n}\n\nText.\n\n" for n in range(4200))})
    random = np.random.default_rng(0).integers(-127, 128, (4201, 100), dtype=np.int8)
    random[:, ::7] = 0  # a zero byte would end a text
    with Writer(settings()) as writer, writer.transaction():
        keys = [section.key for section in vectors.unembedded(writer.connection, 4201)]
        vectors.adopt(writer.connection, "random", 100, zip(keys, map(bytes, random), strict=False))
        matrix = VectorMatrix(vectors.by_section(writer.connection, version.id), 100)
    assert len(matrix.ids) == len(keys)
    for n in (0, 4095, 4096, 4199):
        vector_search = VectorSearch({version.id: matrix}, random[n].astype(np.float32))
        [nearest] = vector_search.best(1, None)
        assert nearest == matrix.ids[n]
        assert vector_search.around([nearest])[nearest].section == pytest.approx(1)
