"""The signals by which the reranker judges how well a section answers a query. Each lies roughly between 0 and 1."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from docspider.changelogs import is_changelog
from docspider.search.keyword import Synonyms, WeightedTerm
from docspider.search.query import Query, Term
from docspider.search.stemming import MOST_CHARACTERS, UNSTEMMED, StemmedSection
from docspider.store import ids, tokens
from docspider.store.matching import SectionRow, Size

OPENING = 36  # words
STUB = 40  # words; a shorter section seldom explains anything
KEYWORDS_SIMILARITY = 0.6  # discounts similarity for keyword queries, which the model handles worse than sentences
WORD_LENGTH = 6.5  # characters, with the space
USUAL_WORDS, USUAL_WORD_ORDER = 0.6, 0.2  # what `estimate` expects of a section just for having every term


@dataclass(frozen=True, slots=True)
class AnalysedQuery:
    """A parsed query, with its terms weighted for the versions that are searched."""

    query: Query
    terms: Sequence[WeightedTerm]  # only those that occur in the docs
    unknown: Sequence[Term]  # the others
    size: Size  # of what is searched
    named: set[int]  # the versions whose source the query names, unless that is all of them
    synonyms: Sequence[Synonyms] = ()


class Cosines(NamedTuple):
    """The query's cosine with a section, and its mean cosine with the two neighbours and with the whole page."""

    section: float
    neighbours: float
    page: float


@dataclass(slots=True)
class Candidate:
    """A section that may answer the query, with the parts of its score."""

    row: SectionRow
    stemmed: StemmedSection = UNSTEMMED
    bm25: float = 0.0  # FTS5's, as a share of the best; 0 if it was not among the best
    cosines: Cosines | None = None  # None without a vector
    parts: dict[str, float] = field(default_factory=dict)

    @property
    def similarity(self) -> float | None:
        return self.cosines.section if self.cosines else None

    @property
    def score(self) -> float:
        return sum(self.parts.values())

    def share_of(self, query: Query) -> float:
        """How much of a query's words the section has, counting its title and headings."""
        line = self.stemmed.title + self.stemmed.parents + self.stemmed.heading + self.stemmed.text
        held = sum(term.weight for term in query.terms if not term.stems or term.count(line))
        return held / (sum(term.weight for term in query.terms) or 1)


def measure(candidates: Sequence[Candidate], analysed: AnalysedQuery) -> dict[str, list[float]]:
    """Measure every signal. Returns one list per signal, with a value for each candidate."""
    return {
        **_without_stems(candidates, analysed, [len(c.stemmed.text) for c in candidates]),
        **_words(candidates, analysed),
        "word order": _word_order(candidates, analysed.query),
    }


def estimate(candidates: Sequence[Candidate], analysed: AnalysedQuery) -> dict[str, list[float]]:
    """Like `measure`, for candidates that are not stemmed yet. The index tells which of the terms each one has."""
    firsts, ends = [c.row.id for c in candidates], [c.row.id + 1 for c in candidates]
    listed = [it for it in analysed.terms if it.frequency.section_ids]
    total = sum(it.weight for it in analysed.terms)
    held = [0.0] * len(candidates)
    for it in listed:
        held = [old + new * it.weight / total for old, new in zip(held, it.frequency.within(firsts, ends), strict=True)]
    typed = _runs_held((c.row.text[:MOST_CHARACTERS].lower() for c in candidates), analysed.query.typed_runs)
    lengths = [min(len(c.row.text), MOST_CHARACTERS) / WORD_LENGTH for c in candidates]
    return {
        **_without_stems(candidates, analysed, lengths),
        "words": [USUAL_WORDS * share for share in held],
        "synonyms": [0.0] * len(candidates),
        "word order": [USUAL_WORD_ORDER * share**2 + own for share, own in zip(held, typed, strict=True)],
    }


def _without_stems(
    candidates: Sequence[Candidate], analysed: AnalysedQuery, lengths: Sequence[float]
) -> dict[str, list[float]]:
    """The signals that need no stemmed text. `lengths` are in words."""
    unwanted = not is_changelog(analysed.query.text)  # a changelog mentions everything
    similarity, neighbours, page = zip(*cosines(candidates), strict=True)
    trust = 1.0 if analysed.query.is_prose else KEYWORDS_SIMILARITY
    return {
        "similarity": [trust * cosine for cosine in similarity],
        "neighbours": list(neighbours),
        "page similarity": list(page),
        "page words": _page_words([c.row for c in candidates], analysed),
        **_names(candidates, analysed),
        "length": [math.log(5 + length) / 5 for length in lengths],
        "stub": [max(0.0, 1 - math.log(5 + length) / math.log(5 + STUB)) for length in lengths],
        "entry": [float(analysed.query.is_prose and c.row.kind == "entry") for c in candidates],
        "links": [math.log1p(c.row.inbound) / 4 for c in candidates],
        "changelog": [float(unwanted and is_changelog(f"{c.row.url} {c.row.title}")) for c in candidates],
    }


def cosines(candidates: Sequence[Candidate]) -> list[Cosines]:
    """Each candidate's cosines. One that has no vector yet gets those of the tenth best."""
    best = sorted((c.cosines for c in candidates if c.cosines), reverse=True)[:10] or [Cosines(0, 0, 0)]
    return [candidate.cosines or best[-1] for candidate in candidates]


class _Counter:
    """Counts a term in the parts of each candidate."""

    def __init__(self, candidates: Sequence[Candidate], size: Size) -> None:
        self._rows = [c.row for c in candidates]
        self.texts, self._headings, self.titles, self._parents = (
            [getattr(c.stemmed, name) for c in candidates] for name in ("text", "heading", "title", "parents")
        )
        usual = size.characters / size.sections / WORD_LENGTH or 1.0
        self._lengths = [0.4 + 0.6 * len(text) / usual for text in self.texts]

    def bm25(self, term: Term) -> list[float]:
        """BM25F without the term's weight, so between 0 and 1."""
        if term.stems:
            in_texts, in_headings = term.counts(self.texts), term.counts(self._headings)
        else:  # an operator
            in_texts = [row.text.count(term.text) for row in self._rows]
            in_headings = [(row.heading or "").count(term.text) for row in self._rows]
        parts = in_texts, self._lengths, in_headings, term.counts(self.titles), term.counts(self._parents)
        counts = (
            in_text / length + 2 * (in_heading > 0) + 1.5 * (in_title > 0) + (in_parents > 0)
            for in_text, length, in_heading, in_title, in_parents in zip(*parts, strict=True)
        )
        return [count / (count + 1.5) for count in counts]


def _words(candidates: Sequence[Candidate], analysed: AnalysedQuery) -> dict[str, list[float]]:
    """BM25F, what synonyms add to it, and the shares of the query that the page's title and the opening hold."""
    counter = _Counter(candidates, analysed.size)
    openings = [text[:OPENING] for text in counter.texts]
    total = sum(weighted.weight for weighted in analysed.terms) or 1.0
    bm25, title, opening, synonyms = ([0.0] * len(candidates) for _ in range(4))
    for weighted in analysed.terms:
        term, share = weighted.term, weighted.weight / total
        found = zip(counter.bm25(term), term.counts(counter.titles), term.counts(openings), strict=True)
        for n, (score, in_title, in_opening) in enumerate(found):
            bm25[n] += share * score
            title[n] += share * (in_title > 0)
            opening[n] += share * (in_opening > 0)
    if analysed.synonyms and not _has_own_heading(analysed.query, candidates):
        for it in analysed.synonyms:
            others = ([weight * score for score in counter.bm25(term)] for term, weight in it.others.items())
            for n, (typed, *scores) in enumerate(zip(counter.bm25(it.typed), *others, strict=True)):
                synonyms[n] += max(max(scores) - it.weight * typed, 0) / total
    return {"words": bm25, "title": title, "opening": opening, "synonyms": synonyms}


def _has_own_heading(query: Query, candidates: Sequence[Candidate]) -> bool:
    """Whether a candidate's title and heading have all of the query's words.

    The query is then in the docs' own terms, and a synonym would lead to another subject, as from `copy` to `clone`.
    """
    headings = (c.stemmed.title + c.stemmed.heading for c in candidates)
    return any(all(term.count(heading) for term in query.terms if term.stems) for heading in headings)


def _page_words(rows: Sequence[SectionRow], analysed: AnalysedQuery) -> list[float]:
    """BM25 of each section's page as a share of the best, counting a term once for each section that has it."""
    usual = analysed.size.sections / analysed.size.pages
    lengths = {row.page_id: 0.4 + 0.6 * row.page_sections / usual for row in rows}
    firsts, ends = ([(page_id + step) << ids.SECTION_BITS for page_id in lengths] for step in (0, 1))
    bm25 = dict.fromkeys(lengths, 0.0)
    for weighted in analysed.terms:
        for page_id, count in zip(lengths, weighted.frequency.within(firsts, ends), strict=True):
            if count:
                bm25[page_id] += weighted.page_weight * count / (count + lengths[page_id])
    best = max(bm25.values()) or 1.0
    return [bm25[row.page_id] / best for row in rows]


def _word_order(candidates: Sequence[Candidate], query: Query) -> list[float]:
    lines = (f"{c.stemmed.title}|{c.stemmed.heading}|{c.stemmed.text}" for c in candidates)
    return _runs_held(lines, query.runs)


def _runs_held(texts: Iterable[str], runs: Sequence[str]) -> list[float]:
    return [sum(map(text.__contains__, runs)) / (len(runs) + 2) for text in texts]


def _names(candidates: Sequence[Candidate], analysed: AnalysedQuery) -> dict[str, list[float]]:
    """Whether each section defines the query's names, and whether it shows them as typed.

    Both grow with the share of the query that is names. The second doubles if the query has nothing else.
    """
    query, total = analysed.query, sum(weighted.weight for weighted in analysed.terms) or 1.0
    share = sum(w.weight for w in analysed.terms if any(w.term.text in name for name in query.names)) / total
    marks = set(map(tokens.mark, query.names))
    texts = [f"{c.row.heading or ''} {c.row.text}" for c in candidates] if query.literals else [""] * len(candidates)
    spelt = [sum(_shows(text, name) for name in query.literals) / (len(query.literals) or 1) for text in texts]
    emphasis = 2.0 if share > 0.99 else share
    return {
        "defines": [(0.3 + 0.7 * share) * (not marks.isdisjoint(c.row.marks.split())) for c in candidates],
        "literal": [emphasis * part for part in spelt],
    }


def _shows(text: str, literal: str) -> bool:
    """Whether a text contains the literal as a whole: `--no-cache-dir` does not count for `--no-cache`."""
    ending = r"(?!-?\w)" if literal[-1].isalnum() else ""
    return literal in text and bool(re.search(re.escape(literal) + ending, text, re.ASCII))
