"""Gathers the sections that a search goes on to rank."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from docspider.search import keyword
from docspider.search.results import Mode
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store.matching import Matcher

if TYPE_CHECKING:
    from concurrent.futures import Future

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

    def view(self, candidates: Sequence[Candidate], bm25: dict[int, float]) -> list[Candidate]:
        """The same sections, unscored, with their BM25 and cosines for this wording."""
        cosines = self.vector_search.around([it.row.id for it in candidates]) if self.vector_search else {}
        return [Candidate(it.row, it.stemmed, bm25.get(it.row.id, 0.0), cosines.get(it.row.id)) for it in candidates]


class Gatherer:
    """Finds and loads the candidates of one search. Whatever needs no vector is done while the model works."""

    def __init__(
        self, matcher: Matcher, among: set[int] | None, mode: Mode, load: Callable[[set[int]], Sequence[Candidate]]
    ) -> None:
        self._matcher = matcher
        self._among = among
        self._mode = mode
        self._load = load
        self._proposed: set[int] = set()
        self._loaded: dict[int, Candidate] = {}

    def propose(
        self,
        analysed: AnalysedQuery,
        count: Callable[[Mode], int],
        started: "Future[VectorSearch] | None",
        finish: "Callable[[], VectorSearch | None]",
    ) -> tuple[Wording, dict[int, float]]:
        """A wording, and the ids of its candidates with their BM25, which is 0 for those that only the vectors found.

        `finish` waits for the search by vectors, and returns None if there can be none.
        """
        by_words = self._by_words(analysed, self._mode, count) if started else None
        if started and not started.done():
            self.sections(self._proposed.union(by_words or ()))
        vector_search = finish() if self._mode != "keyword" and analysed.query.terms else None
        mode: Mode = self._mode if vector_search else "keyword"
        if by_words is None or mode != self._mode:
            by_words = self._by_words(analysed, mode, count)
        found = dict.fromkeys(vector_search.best(count(mode), self._among) if vector_search else (), 0.0) | by_words
        self._proposed.update(found)
        return Wording(analysed, vector_search, mode), found

    def sections(self, section_ids: set[int]) -> list[Candidate]:
        self._loaded |= {it.row.id: it for it in self._load(section_ids.difference(self._loaded))}
        return [self._loaded[id_] for id_ in sorted(section_ids) if id_ in self._loaded]

    def _by_words(self, analysed: AnalysedQuery, mode: Mode, count: Callable[[Mode], int]) -> dict[int, float]:
        if mode == "semantic":
            return {}
        query, terms = analysed.query, analysed.terms
        return keyword.candidates(self._matcher, query, terms, count(mode), self._among, effort=EFFORT[mode])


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
