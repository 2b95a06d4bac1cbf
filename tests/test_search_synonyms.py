"""A question in everyday words finds the page that has the manual's terms for them."""

import re
from importlib import resources

import pytest
from hypothesis import given
from hypothesis import strategies as st
from searching import Endpoint, found, put, search

from docspider.embeddings import Backfill
from docspider.search import Searcher, query, synonyms
from docspider.store.tokens import Stemmer

MANUAL = {
    "create": "# Creating an invoice\n\nAn invoice starts as a draft invoice.",
    "delete": "# Deleting an invoice\n\nOpen it and confirm.",
    "labels": "# Labels\n\nChoose a sheet.",
    "ticker": "# Tickers\n\nShare prices scroll by.",
}


def pages(text, **options):
    return [address.partition("#")[0] for address in found(text, **options)]


def with_synonyms(text, **options):
    return [hit.title for hit in search(text, **options).hits if "synonyms" in hit.explanation]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("how do I get rid of an invoice", "delete"),  # a phrase, with a stop word
        ("Erasing invoices", "delete"),
        ("stickers", "labels"),  # no word of it occurs, and it is one letter from a word that does
    ],
)
def test_everyday_words_find_the_terms_of_the_manual(question, answer):
    put(MANUAL)
    assert pages(question)[0] == answer
    assert not search(question).corrections


@pytest.mark.parametrize("rerank", [True, False])
@pytest.mark.parametrize(
    ("typed", "used"),
    [
        ("optimisation", "optimization"),  # one of its terms
        ("Serialise", "serialize"),
        ("behaviour", "behavior"),
        ("prioritise", "prioritize"),  # both are listed for "priority"
    ],
)
def test_a_listed_word_is_corrected_to_the_spelling_of_the_manual(typed, used, rerank):
    put({"other": f"# Spelling\n\nThe word is {used}."} | MANUAL)
    results = search(typed, rerank=rerank)
    assert (results.corrections, results.unknown_words) == ({typed: used}, ())
    assert results.hits[0].title == "Spelling"


def test_a_synonym_counts_beside_the_vectors():
    put(MANUAL)
    with Endpoint() as server:
        assert Backfill(server.settings()).finish() == ""
        searcher = Searcher(server.settings())
        assert with_synonyms("erase an invoice", searcher=searcher) == ["Deleting an invoice"]
        assert not with_synonyms("erase an invoice", searcher=searcher, mode="semantic")


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
@pytest.mark.parametrize("question", ["erase", "erase a disk"])
def test_the_typed_word_beats_its_synonym(mode, question):
    put({name: f"# {name} a disk\n\nYou can {name} it here." for name in ("delete", "erase", "remove")} | MANUAL)
    with Endpoint() as server:
        assert Backfill(server.settings()).finish() == ""
        assert pages(question, mode=mode, searcher=Searcher(server.settings()))[0] == "erase"


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
@pytest.mark.parametrize("question", ["copy", "COPY", "copying a note", "how do I copy a note"])
@pytest.mark.parametrize("headings", ["# Copy a note", "# Notes\n\nThey are short.\n\n## Copy"])
def test_words_that_head_a_section_get_no_points_for_synonyms(mode, question, headings):
    clone = "# Clone a note\n\n" + "A clone of a note is a duplicate of it. " * 5
    put({"copy": f"{headings}\n\nPress the second button.", "clone": clone} | MANUAL)
    with Endpoint() as server:
        assert Backfill(server.settings()).finish() == ""
        assert not with_synonyms(question, mode=mode, searcher=Searcher(server.settings()))
    assert with_synonyms(f"{question} quickly", mode="keyword")


@pytest.mark.parametrize("question", ["invoice.erase()", "--erase invoice", "eraseInvoice", '"erase invoice"'])
def test_names_and_quotations_get_no_synonyms(question):
    put(MANUAL)
    assert pages(question)
    assert not with_synonyms(question)


def test_filters_hold_for_synonyms():
    put(MANUAL)
    assert pages("erase an invoice", url_prefix="create") == ["create"]


def test_each_rule_is_well_formed():
    lines = resources.files("docspider.search").joinpath("synonyms.txt").read_text("utf-8").splitlines()
    side = r"[a-z0-9][a-z0-9 '&-]*(?<! )(, [a-z0-9][a-z0-9 '&-]*(?<! ))*"
    assert [line for line in lines if not re.fullmatch(f"|#.*|{side} > {side}", line)] == []
    assert {len(stems) for stems in synonyms.entries()} == set(range(1, synonyms.MOST_WORDS + 1))


@given(st.lists(st.sampled_from(sorted(it.everyday for it in synonyms.entries().values())) | st.text(), max_size=40))
def test_any_query_gets_few_synonyms_and_none_that_it_has(words):
    stemmer = Stemmer()
    parsed = query.parse(query.clean(" ".join(words)), stemmer)
    groups = list(synonyms.of(parsed, stemmer))
    assert len(groups) <= synonyms.MOST_ENTRIES
    assert {term.stems for _, terms in groups for term in terms}.isdisjoint(term.stems for term in parsed.terms)
