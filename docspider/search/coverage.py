"""Warns when the docs may not cover a question. Missing words show that; low scores do not."""

import re
from collections.abc import Sequence

from docspider.search.query import Query, Term
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store import matching
from docspider.store.matching import Matcher

LARGE_DOCS = 3_000_000  # characters: docs this long have used nearly every everyday word
PASSING_SECTIONS = 3  # sections
FEW_SECTIONS = 1000  # in smaller docs, any word may be rare

_NAME_LIKE = re.compile(r"[A-Z_]|[a-z]\d|^-")
_USERS_OWN = re.compile(r"^\d|/|\\|^[\da-f]{7,}$")  # numbers, paths and hashes
_MESSAGE = re.compile(r"(?:error|exception|fatal|warning|panic)\S*:", re.IGNORECASE)


def unknown_words(analysed: AnalysedQuery, unknown: Sequence[Term]) -> tuple[str, ...]:
    """The unknown words that deserve a warning.

    Most are left out for a pasted error, which is full of the user's own names, and for small docs, which lack many
    everyday words.
    """
    query = analysed.query
    if _MESSAGE.search(query.text) and sum(weighted.term.weight == 1 for weighted in analysed.terms) > 1:
        return ()
    telling = [
        term.text
        for term in unknown
        if term.weight == 1
        and not _USERS_OWN.search(term.text)
        and (
            not analysed.terms
            or (term.text.isascii() and (analysed.size.characters > LARGE_DOCS or _is_subject(term, query)))
        )
    ]
    return tuple(dict.fromkeys(telling))


def passing_mention(analysed: AnalysedQuery, ranked: Sequence[Candidate], matcher: Matcher) -> str:
    """A warning if the docs mention the query's subject only in passing; else empty.

    That is so when the subject is in a few sections and in no heading, and those sections lack the rest of the query.
    """
    if analysed.size.sections < FEW_SECTIONS or _MESSAGE.search(analysed.query.text):
        return ""
    for rare in analysed.terms:
        term, sections = rare.term, rare.frequency.sections
        if (
            sections > PASSING_SECTIONS
            or term.weight < 1
            or not term.text.isascii()
            or not _is_subject(term, analysed.query)
        ):
            continue
        others = [other for other in analysed.terms if other.term.text not in term.text]
        texts = [c.stemmed.title + c.stemmed.heading + c.stemmed.text for c in ranked if term.count(c.stemmed.text)]
        rest = sum(other.weight for other in others)
        together = max((sum(o.weight for o in others if o.term.count(text)) for text in texts), default=0)
        if together * 2 < rest and not matcher.count(matching.in_headings(matching.any_of(term.spellings))):
            where = "one section" if sections == 1 else f"{sections} sections"
            return f"These docs mention {term.text!r} only in passing, in {where}, and may not cover it."
    return ""


def with_rare_terms(analysed: AnalysedQuery) -> set[int]:
    """The ids of the sections by which `passing_mention` judges a term."""
    rare = (it.frequency for it in analysed.terms if it.frequency.sections <= PASSING_SECTIONS)
    return {section_id for frequency in rare for section_id in frequency.section_ids}


def _is_subject(term: Term, query: Query) -> bool:
    """Whether a term is what the query is about. Any keyword is; in a sentence, only a word that looks like a name."""
    start = 1 if query.text.startswith(term.text) else 0
    keyword = query.stop_words < 2 and not term.text.endswith(("ly", "ed", "ing"))
    return keyword or bool(_NAME_LIKE.search(term.text, start))
