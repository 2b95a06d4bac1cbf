"""The terms that manuals use for a user's everyday words, as `synonyms.txt` lists them."""

import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from docspider.search.query import MOST_TERMS, Query, Term
from docspider.store.tokens import Stemmer

MOST_WORDS = 4  # in a phrase of the list
MOST_ENTRIES = 6  # words and phrases of one query that get synonyms


class Entry(NamedTuple):
    """An everyday word or phrase, with the terms that a manual may have in its place."""

    everyday: str
    terms: tuple[str, ...]


def of(query: Query, stemmer: Stemmer) -> Iterator[tuple[Term, list[Term]]]:
    """Words and phrases of a query, each with the synonyms that the query lacks. Names and quotations have none."""
    prose = query.text
    for exact in (*query.phrases, *query.literals):
        prose = prose.replace(exact, " ")
    whole, line, listed = stemmer.line(query.text), stemmer.line(prose)[:MOST_TERMS], entries()
    runs = (line[n : n + size] for size in range(MOST_WORDS, 0, -1) for n in range(len(line) - size + 1))
    for run in list(dict.fromkeys(filter(listed.__contains__, runs)))[:MOST_ENTRIES]:
        everyday, others = listed[run]
        terms = map(_term, others, stemmer.lines(others))
        yield _term(everyday, run), [term for term in terms if not term.count(whole)]


def allows_correction(word: str, correction: str, stemmer: Stemmer) -> bool:
    """A listed word is no typo. It may become only another spelling, which is one of its terms or shares one."""
    typed, corrected = stemmer.lines([word, correction])
    if not (entry := entries().get(typed)):
        return True
    other = entries().get(corrected)
    return corrected in stemmer.lines(entry.terms) or bool(other and set(other.terms) & set(entry.terms))


def _term(text: str, stems: str) -> Term:
    return Term(text, (text,), (stems,))


@functools.cache
def entries() -> Mapping[str, Entry]:
    """The list's entries, keyed by the stems of the everyday words in the form of `Stemmer.line`."""
    listed: list[tuple[str, list[str]]] = []
    for rule in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if rule and not rule.startswith("#"):
            everyday, terms = (side.split(", ") for side in rule.split(" > "))
            listed += ((phrase, terms) for phrase in everyday)
    merged: dict[str, Entry] = {}
    for stems, (phrase, terms) in zip(Stemmer().lines([phrase for phrase, _ in listed]), listed, strict=True):
        earlier = merged[stems].terms if stems in merged else ()
        merged[stems] = Entry(phrase, tuple(dict.fromkeys((*earlier, *terms))))
    return merged
