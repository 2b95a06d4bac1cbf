"""The signals by which the reranker judges how well a section answers a query. Each lies roughly between 0 and 1."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from docspider.changelogs import is_changelog
from docspider.search.keyword import WeightedTerm
from docspider.search.query import Query
from docspider.search.stemming import StemmedSection
from docspider.store import tokens
from docspider.store.matching import SectionRow, Size

OPENING = 36  # words
STUB = 40  # words; a shorter section seldom explains anything
KEYWORDS_SIMILARITY = 0.6  # discounts similarity for keyword queries, which the model handles worse than sentences
WORD_LENGTH = 6.5  # characters, with the space


@dataclass(frozen=True, slots=True)
class AnalysedQuery:
    """A parsed query, with its terms weighted for the versions that are searched."""

    query: Query
    terms: Sequence[WeightedTerm]  # only those that occur in the docs
    size: Size  # of what is searched
    named: set[int]  # the versions whose source the query names, unless that is all of them


class Cosines(NamedTuple):
    """The query's cosine with a section, and its mean cosine with the two neighbours and with the whole page."""

    section: float
    neighbours: float
    page: float


@dataclass(slots=True)
class Candidate:
    """A section that may answer the query, with the parts of its score."""

    row: SectionRow
    stemmed: StemmedSection
    bm25: float  # FTS5's, as a share of the best; 0 if it was not among the best
    cosines: Cosines | None  # None without a vector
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
    rows = {candidate.row.page_id: candidate.row for candidate in candidates}
    page_words = {page_id: _page_words(row, analysed) for page_id, row in rows.items()}
    best_page = max(page_words.values()) or 1.0
    unwanted = not is_changelog(analysed.query.text)  # a changelog mentions everything
    similarity, neighbours, page = zip(*cosines(candidates), strict=True)
    trust = 1.0 if analysed.query.is_prose else KEYWORDS_SIMILARITY
    return {
        "similarity": [trust * cosine for cosine in similarity],
        "neighbours": list(neighbours),
        "page similarity": list(page),
        **_words(candidates, analysed),
        "page words": [page_words[c.row.page_id] / best_page for c in candidates],
        "word order": _word_order(candidates, analysed.query),
        **_names(candidates, analysed),
        "length": [math.log(5 + len(c.stemmed.text)) / 5 for c in candidates],
        "stub": [max(0.0, 1 - math.log(5 + len(c.stemmed.text)) / math.log(5 + STUB)) for c in candidates],
        "entry": [float(analysed.query.is_prose and c.row.kind == "entry") for c in candidates],
        "links": [math.log1p(c.row.inbound) / 4 for c in candidates],
        "changelog": [float(unwanted and is_changelog(f"{c.row.url} {c.row.title}")) for c in candidates],
    }


def cosines(candidates: Sequence[Candidate]) -> list[Cosines]:
    """Each candidate's cosines. One that has no vector yet gets those of the tenth best."""
    best = sorted((c.cosines for c in candidates if c.cosines), reverse=True)[:10] or [Cosines(0, 0, 0)]
    return [candidate.cosines or best[-1] for candidate in candidates]


def _words(candidates: Sequence[Candidate], analysed: AnalysedQuery) -> dict[str, list[float]]:
    """BM25F, and the shares of the query that the page's title and the section's opening hold."""
    fields = [[getattr(c.stemmed, name) for c in candidates] for name in ("text", "heading", "title", "parents")]
    fields.append([text[:OPENING] for text in fields[0]])
    usual = analysed.size.characters / analysed.size.sections / WORD_LENGTH or 1.0
    lengths = [0.4 + 0.6 * len(text) / usual for text in fields[0]]
    total = sum(weighted.weight for weighted in analysed.terms)
    bm25, title, opening = ([0.0] * len(candidates) for _ in range(3))
    for weighted in analysed.terms:
        term, share = weighted.term, weighted.weight / total
        counts = list(map(term.counts, fields))
        if not term.stems:  # an operator
            counts[0] = [c.row.text.count(term.text) for c in candidates]
            counts[1] = [(c.row.heading or "").count(term.text) for c in candidates]
        for n, (in_text, in_heading, in_title, in_parents, in_opening) in enumerate(zip(*counts, strict=True)):
            if in_text or in_heading or in_title or in_parents:
                count = in_text / lengths[n] + 2 * (in_heading > 0) + 1.5 * (in_title > 0) + (in_parents > 0)
                bm25[n] += share * count / (count + 1.5)
                title[n] += share * (in_title > 0)
                opening[n] += share * (in_opening > 0)
    return {"words": bm25, "title": title, "opening": opening}


def _page_words(row: SectionRow, analysed: AnalysedQuery) -> float:
    """BM25 of the page, counting a term once for each section that has it."""
    length = 0.4 + 0.6 * row.page_sections * analysed.size.pages / analysed.size.sections
    counts = ((weighted.page_weight, weighted.frequency.on_page(row.page_id)) for weighted in analysed.terms)
    return sum(weight * count / (count + length) for weight, count in counts)


def _word_order(candidates: Sequence[Candidate], query: Query) -> list[float]:
    lines = (f"{c.stemmed.title}|{c.stemmed.heading}|{c.stemmed.text}" for c in candidates)
    return [sum(map(line.__contains__, query.runs)) / (len(query.runs) + 2) for line in lines]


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
