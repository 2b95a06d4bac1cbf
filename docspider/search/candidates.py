"""Gathers the sections that a search goes on to rank."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from docspider.search import keyword
from docspider.search.results import Mode
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store.matching import Matcher

if TYPE_CHECKING:
    from docspider.search.similarity import VectorSearch

# How many candidates each method proposes, and how many matches FTS5 may score. Hybrid search needs fewer of both.
CANDIDATES = {"keyword": 45, "hybrid": 30, "semantic": 45}
EFFORT = {"keyword": 5000, "hybrid": 2000}
MOST_CANDIDATES = 3000
FOR_OTHER_WORDING = 9  # from each method


@dataclass(frozen=True, slots=True)
class Wording:
    """The query or one of its other wordings, ready to be searched for."""

    analysed: AnalysedQuery
    vector_search: "VectorSearch | None"
    mode: Mode  # keyword if there is no vector

    def nearest(self, count: int, among: set[int] | None) -> dict[int, float]:
        """The ids of the candidates that the vectors find, each with a BM25 of 0."""
        return dict.fromkeys(self.vector_search.best(count, among) if self.vector_search else (), 0.0)

    def view(self, candidates: Sequence[Candidate], bm25: dict[int, float]) -> list[Candidate]:
        """The same sections, unscored, with their BM25 and cosines for this wording."""
        cosines = self.vector_search.around([it.row.id for it in candidates]) if self.vector_search else {}
        return [Candidate(it.row, it.stemmed, bm25.get(it.row.id, 0.0), cosines.get(it.row.id)) for it in candidates]


def by_words(
    matcher: Matcher, analysed: AnalysedQuery, mode: Mode, count: int, among: set[int] | None
) -> dict[int, float]:
    """Map the ids of the candidates that the full-text index finds to their BM25."""
    if mode == "semantic":
        return {}
    return keyword.candidates(matcher, analysed.query, analysed.terms, count, among, effort=EFFORT[mode])


def how_many(mode: Mode, limit: int) -> int:
    return min(max(CANDIDATES[mode], 3 * limit), MOST_CANDIDATES)


def how_many_guessed(limit: int) -> int:
    """For another wording."""
    return max(FOR_OTHER_WORDING, limit // 2)


def filtered(matcher: Matcher, url_prefix: str, heading: str) -> set[int] | None:
    """The ids of the sections that pass the filters, or None without filters. `url_prefix` may be just a path."""
    if not url_prefix and not heading:
        return None
    prefix, part = unquote(url_prefix), heading.casefold()

    @functools.cache
    def under_prefix(url: str) -> bool:
        path = url.partition(f"://{urlsplit(url).netloc}")[2].lstrip("/")
        return unquote(url).startswith(prefix) or unquote(path).startswith(prefix.lstrip("/"))

    return {
        section_id
        for section_id, url, headings in matcher.section_paths()
        if under_prefix(url) and any(part in name.casefold() for name in headings)
    }
