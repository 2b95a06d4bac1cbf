"""Runs one search, from the query's text to its hits."""

import contextlib
import functools
import re
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, get_args
from urllib.parse import unquote, urlsplit

from docspider.config.model import Settings
from docspider.embeddings import models
from docspider.embeddings.base import EmbeddingError
from docspider.errors import ConfigError
from docspider.names import NameIndex
from docspider.search import coverage, hits, keyword, ranking, spelling
from docspider.search import query as queries
from docspider.search.cache import Cache, CacheStats
from docspider.search.keyword import TermFrequency, WeightedTerm
from docspider.search.named import QueryNames
from docspider.search.product_name import split_product
from docspider.search.query import Term
from docspider.search.results import Mode, Results
from docspider.search.semantic import SemanticIndex
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.search.stemming import StemmedSection, stem
from docspider.store import matching
from docspider.store.matching import Matcher, Size
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow
from docspider.store.tokens import Stemmer

if TYPE_CHECKING:
    from docspider.search.similarity import VectorSearch

# How many candidates each method proposes, and how many matches FTS5 may score. Hybrid search needs fewer of both.
CANDIDATES = {"keyword": 45, "hybrid": 30, "semantic": 45}
EFFORT = {"keyword": 5000, "hybrid": 2000}
MOST_CANDIDATES = 3000
UNRELATED = 0.15  # a cosine below this makes no section a candidate
MOST_CORRECTIONS = 3


class Searcher:
    """Searches an index, and keeps the caches and the model between searches.

    It is thread-safe, only reads, and never downloads a model.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._stemmer = Stemmer()
        self._semantic = SemanticIndex(settings)
        self._sections: Cache[int, StemmedSection] = Cache(settings.cache_sections, settings.cache_ttl)
        self._frequencies: Cache[object, TermFrequency] = Cache(settings.cache_queries, settings.cache_ttl)
        self._sizes: Cache[object, Size] = Cache(settings.cache_queries, settings.cache_ttl)
        self._reported: set[str] = set()
        self._reported_lock = threading.Lock()

    def search(
        self,
        snapshot: Snapshot,
        versions: Sequence[VersionRow],
        query: str,
        *,
        also: Sequence[str] = (),
        limit: int = 10,
        mode: Mode = "hybrid",
        min_similarity: float | None = None,
        rerank: bool = True,
        url_prefix: str = "",
        heading: str = "",
        max_tokens: int | None = None,
    ) -> Results:
        """Any string is a query. `max_tokens` bounds the hits' texts together. Raises ConfigError for a bad option."""
        _check(limit, mode, min_similarity, max_tokens)
        text = queries.clean(" ".join([query, *also]))
        if not text or not versions:
            return Results()
        notes = []
        if len(text) > queries.LONGEST or len(query) > queries.LONGEST_PASTED:
            text = text[: queries.LONGEST]
            notes.append(f"Only the first {queries.LONGEST:,} characters of the query were searched for.")
        matcher = Matcher(snapshot.connection, {version.id for version in versions})
        state = snapshot.file_id, *((version.id, version.revision) for version in versions)
        text, named = split_product(text, versions)
        analysed, unknown = self._analyse(text, named, matcher, state)
        names = QueryNames(NameIndex(snapshot, versions), queries.clean(query)[: queries.LONGEST])
        if corrections := _corrections(analysed, names.undefined(unknown), matcher):
            for wrong, right in corrections.items():
                text = re.sub(rf"(?<![^\W_]){wrong}(?![^\W_])", right, text)
            analysed, unknown = self._analyse(text, named, matcher, state)

        among = _filtered(matcher, url_prefix, heading)
        if phrases := analysed.query.phrases:
            if having := matcher.matching(matching.all_of(matching.any_of(queries.spellings(p)) for p in phrases)):
                among = having if among is None else among & having
            else:
                notes.append("No section has the quoted words in that order, so they were searched for one by one.")

        vector_search = None
        if mode != "keyword" and analysed.query.terms:
            required = mode == "semantic" or min_similarity is not None
            vector_search = self._vector_search(snapshot, versions, text, notes, required=required)
        mode = mode if vector_search else "keyword"
        candidates = self._candidates(matcher, analysed, vector_search, mode, limit, among)
        if vector_search and min_similarity is not None:
            candidates = [c for c in candidates if c.similarity is not None and c.similarity >= min_similarity]
        ranked = (ranking.rerank if rerank else ranking.fuse)(candidates, analysed, mode)
        if rerank and mode != "semantic":
            ranked = names.lead(ranked, matcher, self._stemmer, among if min_similarity is None else ())

        unknown_words = coverage.unknown_words(analysed, names.undefined(unknown))
        if not (unknown_words or names.is_one_name) and (
            mention := coverage.passing_mention(analysed, ranked, matcher)
        ):
            notes.append(mention)
        found = hits.hits(
            ranked, analysed, matcher, self._stemmer, versions=versions, limit=limit, max_tokens=max_tokens
        )
        return Results(found, mode, unknown_words, corrections, tuple(notes))

    def warm(self, snapshot: Snapshot, versions: Sequence[VersionRow]) -> None:
        """Load the model and the vectors. If that fails, the first search says why."""
        if models.enabled(self._settings):
            with contextlib.suppress(EmbeddingError):
                self._semantic.warm(snapshot, versions)

    def cache_stats(self) -> dict[str, CacheStats]:
        return {
            "sections": self._sections.stats(),
            "terms": self._frequencies.stats(),
            "query_vectors": self._semantic.queries.stats(),
        }

    def _analyse(self, text: str, named: set[int], matcher: Matcher, state: object) -> tuple[AnalysedQuery, list[Term]]:
        """Parse a query and weight its terms. Also returns the terms that occur nowhere in the docs."""
        query, size = queries.parse(text, self._stemmer, matcher.has_letters), self._sizes.get(state, matcher.size)
        known, unknown = [], []
        for term in query.terms:
            frequency = self._frequencies.get(
                (state, term.spellings), functools.partial(TermFrequency.of, term, matcher)
            )
            if frequency.sections:
                known.append(WeightedTerm.of(term, frequency, size))
            else:
                unknown.append(term)
        return AnalysedQuery(query, known, size, named if len(named) < len(matcher.version_ids) else set()), unknown

    def _vector_search(
        self, snapshot: Snapshot, versions: Sequence[VersionRow], text: str, notes: list[str], *, required: bool
    ) -> "VectorSearch | None":
        """Prepare the search by vectors, or return None and add the reason to `notes`.

        Each reason is given only once, unless the caller's options make vectors `required`.
        """
        if not models.enabled(self._settings):
            notes += ["Searched by keyword only, since embeddings are off."] * required
            return None
        try:
            return self._semantic.vector_search(snapshot, versions, text)
        except EmbeddingError as error:
            with self._reported_lock:
                if required or str(error) not in self._reported:
                    notes.append(f"Searched by keyword only. {error}")
                self._reported.add(str(error))
            return None

    def _candidates(
        self,
        matcher: Matcher,
        analysed: AnalysedQuery,
        vector_search: "VectorSearch | None",
        mode: Mode,
        limit: int,
        among: set[int] | None,
    ) -> list[Candidate]:
        count = min(max(CANDIDATES[mode], 3 * limit), MOST_CANDIDATES)
        by_words = {}
        if mode != "semantic":
            by_words = keyword.candidates(matcher, analysed.query, analysed.terms, count, among, effort=EFFORT[mode])
        section_ids = sorted({*by_words, *(vector_search.best(count, among, UNRELATED) if vector_search else ())})
        rows = matcher.sections(section_ids)
        cosines = vector_search.around(section_ids) if vector_search else {}
        by_key = {row.key: row for row in rows}
        stemmed = self._sections.get_many(
            [row.key for row in rows], lambda keys: stem([by_key[key] for key in keys], self._stemmer)
        )
        return [
            Candidate(row, lines, by_words.get(row.id, 0.0), cosines.get(row.id))
            for row, lines in zip(rows, stemmed, strict=True)
        ]


def _check(limit: int, mode: str, min_similarity: float | None, max_tokens: int | None) -> None:
    if mode not in get_args(Mode):
        raise ConfigError(f"Unknown mode {mode!r}. Use hybrid, keyword or semantic.")
    if min_similarity is not None and not -1 <= min_similarity <= 1:
        raise ConfigError(f"min_similarity is a cosine, between -1 and 1, and cannot be {min_similarity}.")
    for name, value in (("limit", limit), ("max_tokens", max_tokens)):
        if value is not None and value < 1:
            raise ConfigError(f"{name} must be 1 or more, not {value}.")


def _corrections(analysed: AnalysedQuery, unknown: Sequence[Term], matcher: Matcher) -> dict[str, str]:
    context = [phrase for weighted in analysed.terms for phrase in weighted.term.spellings]
    suspects = [term.text for term in unknown if spelling.may_be_misspelt(term.text)][:MOST_CORRECTIONS]
    return {word: right for word in suspects if (right := spelling.correct(word, matcher, context))}


def _filtered(matcher: Matcher, url_prefix: str, heading: str) -> set[int] | None:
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
