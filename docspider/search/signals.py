"""What can be measured of how well a section answers a query. Each signal lies roughly between 0 and 1."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from docspider.search.keyword import Weighted
from docspider.search.query import Query
from docspider.search.sections import Stemmed
from docspider.store import tokens
from docspider.store.matching import SectionRow, Size

OPENING = 250  # characters of a `Stemmer.line`: about 30 words
STUB = 40  # words; a shorter section seldom explains anything
KEYWORDS_SIMILARITY = 0.6  # a model makes less of names and keywords than of a sentence
WORD_LENGTH = 6.5  # characters, with the space

_CHANGELOG = re.compile(
    r"release[-_ ]?notes|change[-_ ]?log|what.?s[-_ ]?new|/releases?[/-]|relnotes|/(?:news|changes)\b(?![-_])",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Wanted:
    query: Query
    terms: Sequence[Weighted]  # those that occur
    size: Size  # of what is searched


class Cosines(NamedTuple):
    """How like the query a section is, and on average its two neighbours, and all sections of its page."""

    section: float
    neighbours: float
    page: float


@dataclass(slots=True)
class Candidate:
    row: SectionRow
    stemmed: Stemmed
    bm25: float  # FTS5's, as a share of the best; 0 if it was not among the best
    cosines: Cosines | None  # None without a vector
    parts: dict[str, float] = field(default_factory=dict)

    @property
    def similarity(self) -> float | None:
        return self.cosines.section if self.cosines else None

    @property
    def score(self) -> float:
        return sum(self.parts.values())


def measure(candidates: Sequence[Candidate], wanted: Wanted) -> dict[str, list[float]]:
    """Each signal, for each candidate."""
    rows = {candidate.row.page_id: candidate.row for candidate in candidates}
    page_words = {page_id: _page_words(row, wanted) for page_id, row in rows.items()}
    best_page = max(page_words.values()) or 1.0
    changelog = {page_id: float(_is_changelog(row, wanted.query)) for page_id, row in rows.items()}
    words, title, opening = zip(*(_words(candidate, wanted) for candidate in candidates), strict=True)
    similarity, neighbours, page = zip(*cosines(candidates), strict=True)
    trust = 1.0 if wanted.query.is_prose else KEYWORDS_SIMILARITY
    return {
        "similarity": [trust * cosine for cosine in similarity],
        "neighbours": list(neighbours),
        "page similarity": list(page),
        "words": list(words),
        "title": list(title),
        "opening": list(opening),
        "page words": [page_words[c.row.page_id] / best_page for c in candidates],
        "word order": _word_order(candidates, wanted.query),
        **_names(candidates, wanted),
        "length": [math.log(5 + c.stemmed.words) / 5 for c in candidates],
        "stub": [max(0.0, 1 - math.log(5 + c.stemmed.words) / math.log(5 + STUB)) for c in candidates],
        "entry": [float(wanted.query.is_prose and c.row.kind == "entry") for c in candidates],
        "links": [math.log1p(c.row.inbound) / 4 for c in candidates],
        "changelog": [changelog[c.row.page_id] for c in candidates],
    }


def cosines(candidates: Sequence[Candidate]) -> list[Cosines]:
    """A section that still waits for its vector is taken to be as like the query as the tenth best."""
    best = sorted((c.cosines for c in candidates if c.cosines), reverse=True)[:10] or [Cosines(0, 0, 0)]
    return [candidate.cosines or best[-1] for candidate in candidates]


def _words(candidate: Candidate, wanted: Wanted) -> tuple[float, float, float]:
    """BM25F, and the shares of the query that the page's title and the section's opening hold."""
    stemmed, row = candidate.stemmed, candidate.row
    length = 0.4 + 0.6 * stemmed.words * WORD_LENGTH * wanted.size.sections / (wanted.size.characters or 1)
    bm25 = title = opening = total = 0.0
    for weighted in wanted.terms:
        term, weight = weighted.term, weighted.weight
        total += weight
        if term.needles:
            in_text, in_heading = term.count(stemmed.text), term.count(stemmed.heading) > 0
        else:
            in_text, in_heading = row.text.count(term.text), term.text in (row.heading or "")
        in_title = term.count(stemmed.title) > 0
        count = in_text / length + 2 * in_heading + 1.5 * in_title + (term.count(stemmed.parents) > 0)
        bm25 += weight * count / (count + 1.5)
        title += weight * in_title
        opening += weight * (in_text > 0 and term.count(stemmed.text[:OPENING]) > 0)
    return (bm25 / total, title / total, opening / total) if total else (0.0, 0.0, 0.0)


def _page_words(row: SectionRow, wanted: Wanted) -> float:
    """BM25 of the page, counting a term once for each section that has it."""
    length = 0.4 + 0.6 * row.page_sections * wanted.size.pages / wanted.size.sections
    counts = ((weighted.page_weight, weighted.spread.pages.get(row.page_id, 0)) for weighted in wanted.terms)
    return sum(weight * count / (count + length) for weight, count in counts)


def _word_order(candidates: Sequence[Candidate], query: Query) -> list[float]:
    lines = (f"{c.stemmed.title}|{c.stemmed.heading}|{c.stemmed.text}" for c in candidates)
    return [sum(map(line.__contains__, query.runs)) / (len(query.runs) + 2) for line in lines]


def _names(candidates: Sequence[Candidate], wanted: Wanted) -> dict[str, list[float]]:
    """Both count for as much as names make up of the query."""
    query, total = wanted.query, sum(weighted.weight for weighted in wanted.terms) or 1.0
    share = sum(w.weight for w in wanted.terms if any(w.term.text in name for name in query.names)) / total
    marks = set(map(tokens.mark, query.names))
    texts = (f"{c.row.heading or ''} {c.row.text}" if query.literals else "" for c in candidates)
    return {
        "defines": [(0.3 + 0.7 * share) * bool(marks & c.stemmed.marks) for c in candidates],
        "literal": [
            share * sum(name in text for name in query.literals) / (len(query.literals) or 1) for text in texts
        ],
    }


def _is_changelog(row: SectionRow, query: Query) -> bool:
    """A changelog mentions everything, so it ranks lower unless it is asked for."""
    return bool(_CHANGELOG.search(f"{row.url} {row.title}")) and not _CHANGELOG.search(query.text)
