"""Runs one search, from the query's text to its hits."""

import contextlib
import functools
import re
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, get_args

from docspider.config.model import Settings
from docspider.embeddings import models
from docspider.embeddings.base import EmbeddingError
from docspider.errors import ConfigError
from docspider.names import NameIndex
from docspider.search import candidates, coverage, hits, link_lists, ranking, spelling, suggestions, wordings
from docspider.search import query as queries
from docspider.search.cache import Cache, CacheStats
from docspider.search.candidates import Wording
from docspider.search.keyword import TermFrequency, WeightedTerm
from docspider.search.named import ALONE, QueryNames
from docspider.search.product_name import split_product
from docspider.search.query import Term
from docspider.search.results import Mode, Results
from docspider.search.semantic import SemanticIndex
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.search.stemming import StemmedSection, stem
from docspider.store import matching
from docspider.store.matching import Matcher, SectionRow, Size
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow
from docspider.store.tokens import Stemmer

if TYPE_CHECKING:
    from concurrent.futures import Future

    from docspider.search.similarity import VectorSearch

CONTENDERS = 20  # of the query's own candidates, those on which the other wordings vote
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
        self._targets: Cache[object, frozenset[str]] = Cache(settings.cache_sections, settings.cache_ttl)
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
        text = queries.clean(query)
        if not text or not versions:
            return Results()
        notes = []
        if len(others := wordings.cleaned(also, text)) > wordings.MOST:
            others = others[: wordings.MOST]
            notes.append(f"Only the first {wordings.MOST} other wordings were searched for.")
        if len(text) > queries.LONGEST or len(query) > queries.LONGEST_PASTED:
            text = text[: queries.LONGEST]
            notes.append(f"Only the first {queries.LONGEST:,} characters of the query were searched for.")
        matcher = Matcher(snapshot.connection, {version.id for version in versions})
        state = snapshot.file_id, *((version.id, version.revision) for version in versions)
        text, named = split_product(text, versions)
        reworded = [split_product(other, versions)[0] for other in others]
        # Under a filter the nearest sections are others, so only the embedding can be done ahead.
        nearest = 0 if url_prefix or heading else candidates.how_many(mode, limit)
        counts = {text: nearest} | {it: nearest and candidates.how_many_guessed(limit) for it in reworded if it != text}
        started = self._search_ahead(snapshot, versions, counts) if mode != "keyword" else {}
        analysed, unknown = self._analyse(text, named, matcher, state)
        index = NameIndex(snapshot, versions)
        names = QueryNames(index, queries.clean(query)[: queries.LONGEST])
        if corrections := _corrections(analysed, names.undefined(unknown), matcher):
            for wrong, right in corrections.items():
                text = re.sub(rf"(?<![^\W_]){wrong}(?![^\W_])", right, text)
            started |= self._search_ahead(snapshot, versions, {text: nearest}) if started else {}
            analysed, unknown = self._analyse(text, named, matcher, state)

        among = candidates.filtered(matcher, url_prefix, heading)
        if phrases := analysed.query.phrases:
            if having := matcher.matching(matching.all_of(matching.any_of(queries.spellings(p)) for p in phrases)):
                among = having if among is None else among & having
            else:
                notes.append("No section has the quoted words in that order, so they were searched for one by one.")

        gatherer = candidates.Gatherer(matcher, among, mode, functools.partial(self._load, matcher))

        def propose(
            analysed: AnalysedQuery, count: Callable[[Mode], int], notes: list[str] | None
        ) -> tuple[Wording, dict[int, float]]:
            required, text = mode == "semantic" or min_similarity is not None, analysed.query.text
            finish = functools.partial(self._vector_search, snapshot, versions, text, started, notes, required=required)
            return gatherer.propose(analysed, count, started.get(text), finish)

        # The other wordings are guesses, so they are not corrected, filter nothing and give no warnings.
        parsed = [self._analyse(other, named, matcher, state) for other in reworded]
        own, proposed = propose(analysed, lambda mode: candidates.how_many(mode, limit), notes)
        by_name = rerank and own.mode != "semantic"
        proposals = [propose(it, lambda _: candidates.how_many_guessed(limit), None) for it, _ in parsed]
        guesses, guessed = [guess for guess, _ in proposals], [found for _, found in proposals]
        # The index of names is slower than the words, so it is asked only for a name that no page spells out.
        defined = [
            QueryNames(index, other).sections(matcher, among) if by_name and missing and " " not in other else set()
            for other, (_, missing) in zip(others, parsed, strict=True)
        ]

        pool = own.view(gatherer.sections(set(proposed).union(*guessed, *defined)), proposed)
        if own.vector_search and min_similarity is not None:
            pool = [it for it in pool if it.similarity is not None and it.similarity >= min_similarity]
        ranked = (ranking.rerank if rerank else ranking.fuse)(pool, analysed, own.mode)
        if by_name:
            ranked = names.lead(ranked, matcher, self._stemmer, among if min_similarity is None else ())
        alone = [it for it in ranked if it.row.id in proposed or it.parts.get("definition") == ALONE]
        if guesses:
            contenders = {it.row.id for it in alone[: max(CONTENDERS, 2 * limit)]}.union(*guessed, *defined)
            ranked = [it for it in ranked if it.row.id in contenders]
            scores = [
                ranking.scores(guess.view(ranked, bm25), guess.analysed, guess.mode, ids, rerank=rerank)
                for guess, bm25, ids in zip(guesses, guessed, defined, strict=True)
            ]
            ranked = wordings.vote(own, guesses, ranked, scores, alone)
        if rerank:
            ranked = link_lists.lower(ranked, functools.partial(self._link_targets, snapshot, state), 2 * limit)

        unknown = names.undefined(unknown)
        unknown_words = coverage.unknown_words(analysed, unknown)
        mention = "" if unknown_words or names.is_one_name else coverage.passing_mention(analysed, alone, matcher)
        asked = [analysed, *(guess.analysed for guess in guesses)]
        terms: tuple[str, ...] = ()
        is_weak = suggestions.is_weak(asked, ranked) and suggestions.is_weak([analysed], alone)
        if unknown_words or mention or is_weak:
            terms = suggestions.nearest_terms(analysed, unknown, ranked, matcher, among)
        found = hits.hits(ranked, asked, matcher, self._stemmer, versions=versions, limit=limit, max_tokens=max_tokens)
        notes += filter(None, [mention])
        displaced = wordings.displaced(alone, found)
        return Results(found, own.mode, unknown_words, corrections, tuple(notes), terms, displaced)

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

    def _search_ahead(
        self, snapshot: Snapshot, versions: Sequence[VersionRow], counts: Mapping[str, int]
    ) -> "dict[str, Future[VectorSearch]]":
        if models.enabled(self._settings):
            with contextlib.suppress(EmbeddingError):  # `_vector_search` meets the error again, and reports it
                return self._semantic.search_ahead(snapshot, versions, counts)
        return {}

    def _vector_search(
        self,
        snapshot: Snapshot,
        versions: Sequence[VersionRow],
        text: str,
        started: "dict[str, Future[VectorSearch]]",
        notes: list[str] | None,
        *,
        required: bool,
    ) -> "VectorSearch | None":
        """Prepare the search by vectors, or return None and add the reason to `notes`, if there are any.

        Each reason is given only once, unless the caller's options make vectors `required`.
        """
        if not models.enabled(self._settings):
            if required and notes is not None:
                notes.append("Searched by keyword only, since embeddings are off.")
            return None
        try:
            return self._semantic.vector_search(snapshot, versions, text, started.get(text))
        except EmbeddingError as error:
            if notes is None:
                return None
            with self._reported_lock:
                if required or str(error) not in self._reported:
                    notes.append(f"Searched by keyword only. {error}")
                self._reported.add(str(error))
            return None

    def _load(self, matcher: Matcher, section_ids: Iterable[int]) -> list[Candidate]:
        rows = matcher.sections(sorted(section_ids))
        by_key = {row.key: row for row in rows}
        stemmed = self._sections.get_many(
            [row.key for row in rows], lambda keys: stem([by_key[key] for key in keys], self._stemmer)
        )
        return [Candidate(row, lines, 0.0, None) for row, lines in zip(rows, stemmed, strict=True)]

    def _link_targets(self, snapshot: Snapshot, state: object, row: SectionRow) -> frozenset[str]:
        return self._targets.get(
            (state, row.id), lambda: link_lists.targets(snapshot.markdown(row.page_id)[row.start : row.end])
        )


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
