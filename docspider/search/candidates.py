"""Gathers the sections that a search goes on to rank."""

import functools
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from docspider.search import keyword
from docspider.search.results import Mode
from docspider.search.semantic import VectorSearches
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store.matching import Matcher

if TYPE_CHECKING:
    from docspider.search.similarity import VectorSearch

# How many candidates each method proposes, and how many matches FTS5 may score. Hybrid search needs fewer of both.
CANDIDATES = {"keyword": 45, "hybrid": 30, "semantic": 45}
EFFORT = {"keyword": 5000, "hybrid": 2000}
MOST_CANDIDATES = 3000
FOR_OTHER_WORDING = 6  # from each method
STEMMED = 20  # of the query's own candidates


@dataclass(frozen=True, slots=True)
class Wording:
    """The query or one of its other wordings, with the sections that it proposes."""

    analysed: AnalysedQuery
    vector_search: "VectorSearch | None"
    mode: Mode  # keyword if there is no vector
    proposed: Mapping[int, float]  # BM25 by section id, which is 0 for those that only the vectors found
    defining: Set[int] = frozenset()  # the ids of the sections that define it, if it is a guessed name

    def view(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """The same sections, unscored, with their BM25 and cosines for this wording."""
        cosines = self.vector_search.around([it.row.id for it in candidates]) if self.vector_search else {}
        return [
            Candidate(it.row, it.stemmed, self.proposed.get(it.row.id, 0.0), cosines.get(it.row.id))
            for it in candidates
        ]


def propose(
    vectors: VectorSearches,
    matcher: Matcher,
    among: set[int] | None,
    mode: Mode,
    analysed: AnalysedQuery,
    count: Callable[[Mode], int],
) -> Wording:
    """Search for a wording by its words and by its vector. `count` says how many sections each proposes."""
    query = analysed.query

    @functools.cache
    def by_words(mode: Mode) -> dict[int, float]:
        if mode == "semantic":
            return {}
        is_alone = mode == "keyword"
        found = keyword.candidates(
            matcher, query, analysed.terms, count(mode), among, effort=EFFORT[mode], is_alone=is_alone
        )
        if is_alone:  # vectors find those sections anyway
            return keyword.by_synonyms(matcher, analysed.synonyms, count(mode) // 3, among) | found
        return found

    if vectors.has_started(query.text):
        by_words(mode)  # while the model works
    vector_search = vectors.result(query.text) if mode != "keyword" and query.terms else None
    mode = mode if vector_search else "keyword"
    nearest = vector_search.best(count(mode), among) if vector_search else ()
    return Wording(analysed, vector_search, mode, dict.fromkeys(nearest, 0.0) | by_words(mode))


def how_many_stemmed(limit: int) -> int:
    """In a search that has vectors to tell which candidates are promising. Any other stems them all."""
    return max(STEMMED, 3 * limit)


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
