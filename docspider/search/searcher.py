"""Runs one search, from the query's text to its hits."""

import contextlib
import dataclasses
import functools
import re
import threading
from collections.abc import Sequence
from typing import get_args

from docspider.config.model import Settings
from docspider.embeddings import models
from docspider.embeddings.base import EmbeddingError
from docspider.errors import ConfigError
from docspider.names import NameIndex
from docspider.search import candidates, coverage, hits, link_lists, ranking, spelling, suggestions, synonyms, wordings
from docspider.search import query as queries
from docspider.search.cache import CacheStats
from docspider.search.candidates import Wording
from docspider.search.corpus import Caches, Corpus
from docspider.search.named import ALONE, QueryNames
from docspider.search.product_name import split_product
from docspider.search.query import Term
from docspider.search.results import Mode, Results
from docspider.search.semantic import SemanticIndex, VectorSearches
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store import matching
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow

CONTENDERS = 20  # of the query's own candidates, those on which the other wordings vote
MOST_CORRECTIONS = 3
LISTS_REACH = 2  # times the limit: a list of links that ranks lower will not be shown


class Searcher:
    """Searches an index, and keeps the caches and the model between searches.

    It is thread-safe, only reads, and never downloads a model.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._caches = Caches(settings)
        self._semantic = SemanticIndex(settings)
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
        has_spare_core: bool = True,
    ) -> Results:
        """Any string is a query. `max_tokens` bounds the hits' texts together. Raises ConfigError for a bad option.

        Without a spare core, it uses no second thread.
        """
        _check(limit, mode, min_similarity, max_tokens)
        if not queries.clean(query) or not versions:
            return Results()
        typed, others, notes = _within_limits(query, also)
        text, named = split_product(typed, versions)
        reworded = [split_product(other, versions)[0] for other in others]

        has_vectors = mode != "keyword" and models.enabled(self._settings)
        vectors = VectorSearches(self._semantic if has_vectors else None, snapshot, versions, ahead=has_spare_core)
        # Under a filter the nearest sections are others, so only the embedding can be done ahead.
        nearest = 0 if url_prefix or heading else candidates.how_many(mode, limit)
        guessed = nearest and candidates.how_many_guessed(limit)
        vectors.start({text: nearest} | {other: guessed for other in reworded if other != text})

        corpus, index = Corpus(snapshot, versions, self._caches), NameIndex(snapshot, versions)
        matcher, analysed, names = corpus.matcher, corpus.analyse(text, named), QueryNames(index, typed)
        if corrections := _corrections(analysed, names.undefined(analysed.unknown), corpus):
            for wrong, right in corrections.items():
                text = re.sub(rf"(?<![^\W_]){wrong}(?![^\W_])", right, text)
            vectors.start({text: nearest})
            analysed = corpus.analyse(text, named)

        if rerank and mode != "semantic":
            analysed = corpus.with_synonyms(analysed)

        among = candidates.filtered(matcher, url_prefix, heading)
        if phrases := analysed.query.phrases:
            if having := matcher.matching(matching.all_of(matching.any_of(queries.spellings(p)) for p in phrases)):
                among = having if among is None else among & having
            else:
                notes.append("No section has the quoted words in that order, so they were searched for one by one.")

        propose = functools.partial(candidates.propose, vectors, matcher, among, mode)
        own = propose(analysed, lambda mode: candidates.how_many(mode, limit))
        if own.mode != mode and analysed.query.terms:
            notes += self._why_by_keyword(vectors.failures.get(text), mode == "semantic" or min_similarity is not None)
        by_name = rerank and own.mode != "semantic"
        guesses = []  # they are not corrected, filter nothing and give no warnings
        for other, rest in zip(others, reworded, strict=True):
            guess = propose(corpus.analyse(rest, named), lambda _: candidates.how_many_guessed(limit))
            # The index of names is slower than the words, so it is asked only for a name that no page spells out.
            if by_name and guess.analysed.unknown and " " not in other:
                guess = dataclasses.replace(guess, defining=QueryNames(index, other).sections(matcher, among))
            guesses.append(guess)

        ranked, own_ids = _ranked(
            corpus, own, guesses, names, limit=limit, min_similarity=min_similarity, rerank=rerank
        )
        if by_name:
            ranked = names.lead(ranked, matcher, corpus.stemmer, among if min_similarity is None else ())
        alone = [it for it in ranked if it.row.id in own_ids or it.parts.get("definition") == ALONE]
        if guesses:
            ranked = _with_votes(own, guesses, ranked, alone, limit=limit, rerank=rerank)
        if rerank:
            ranked = link_lists.lower(ranked, corpus.link_targets, LISTS_REACH * limit)

        unknown = names.undefined(analysed.unknown)
        unknown_words = coverage.unknown_words(analysed, unknown)
        mention = "" if unknown_words or names.is_one_name else coverage.passing_mention(analysed, alone, matcher)
        asked = [analysed, *(guess.analysed for guess in guesses)]
        terms: tuple[str, ...] = ()
        is_weak = suggestions.is_weak(asked, ranked) and suggestions.is_weak([analysed], alone)
        if unknown_words or mention or is_weak:
            terms = suggestions.nearest_terms(analysed, unknown, ranked, matcher, among)
        found = hits.hits(ranked, asked, corpus, versions=versions, limit=limit, max_tokens=max_tokens)
        notes += filter(None, [mention])
        displaced = wordings.displaced(alone, found)
        return Results(found, own.mode, unknown_words, corrections, tuple(notes), terms, displaced)

    def warm(self, snapshot: Snapshot, versions: Sequence[VersionRow]) -> None:
        """Load the model and the vectors. If that fails, the first search says why."""
        synonyms.entries()
        if models.enabled(self._settings):
            with contextlib.suppress(EmbeddingError):
                self._semantic.warm(snapshot, versions)

    def cache_stats(self) -> dict[str, CacheStats]:
        return {
            "sections": self._caches.sections.stats(),
            "terms": self._caches.frequencies.stats(),
            "query_vectors": self._semantic.queries.stats(),
        }

    def _why_by_keyword(self, failure: str | None, vectors_required: bool) -> list[str]:
        """The note for a search that ran without vectors. Each is given only once, unless the caller needs them."""
        if failure is None:
            return ["Searched by keyword only, since embeddings are off."] if vectors_required else []
        with self._reported_lock:
            is_new = failure not in self._reported
            self._reported.add(failure)
        return [f"Searched by keyword only. {failure}"] if is_new or vectors_required else []


def _check(limit: int, mode: str, min_similarity: float | None, max_tokens: int | None) -> None:
    if mode not in get_args(Mode):
        raise ConfigError(f"Unknown mode {mode!r}. Use hybrid, keyword or semantic.")
    if min_similarity is not None and not -1 <= min_similarity <= 1:
        raise ConfigError(f"min_similarity is a cosine, between -1 and 1, and cannot be {min_similarity}.")
    for name, value in (("limit", limit), ("max_tokens", max_tokens)):
        if value is not None and value < 1:
            raise ConfigError(f"{name} must be 1 or more, not {value}.")


def _within_limits(query: str, also: Sequence[str]) -> tuple[str, list[str], list[str]]:
    """The cleaned query and its other wordings, and notes on what was cut from them."""
    text, notes = queries.clean(query), []
    if len(others := wordings.cleaned(also, text)) > wordings.MOST:
        notes.append(f"Only the first {wordings.MOST} other wordings were searched for.")
    if len(text) > queries.LONGEST or len(query) > queries.LONGEST_PASTED:
        notes.append(f"Only the first {queries.LONGEST:,} characters of the query were searched for.")
    return text[: queries.LONGEST], others[: wordings.MOST], notes


def _corrections(analysed: AnalysedQuery, unknown: Sequence[Term], corpus: Corpus) -> dict[str, str]:
    context = [phrase for weighted in analysed.terms for phrase in weighted.term.spellings]
    suspects = [term.text for term in unknown if spelling.may_be_misspelt(term.text)][:MOST_CORRECTIONS]
    found = ((word, spelling.correct(word, corpus.matcher, context)) for word in suspects)
    return {word: right for word, right in found if right and synonyms.allows_correction(word, right, corpus.stemmer)}


def _ranked(
    corpus: Corpus,
    own: Wording,
    guesses: Sequence[Wording],
    names: QueryNames,
    *,
    limit: int,
    min_similarity: float | None,
    rerank: bool,
) -> tuple[list[Candidate], set[int]]:
    """What the wordings propose, ranked by the query alone. Also returns the ids of the query's own candidates."""
    own_ids, guessed = set(own.proposed), _proposed_by(guesses)
    pool = own.view(list(map(Candidate, corpus.matcher.sections(sorted(own_ids | guessed)))))
    if own.vector_search and min_similarity is not None:
        pool = [it for it in pool if it.similarity is not None and it.similarity >= min_similarity]

    def rank(section_ids: set[int]) -> list[Candidate]:
        corpus.stem(chosen := [it for it in pool if it.row.id in section_ids])
        return (ranking.rerank if rerank else ranking.fuse)(chosen, own.analysed, own.mode)

    if not (own.vector_search and rerank):
        return rank(own_ids | guessed), own_ids
    # Stemming is slow, so it is spent on the promising candidates, and those that later steps may raise or read.
    proposed = [it for it in pool if it.row.id in own_ids]
    kept = ranking.promising(proposed, own.analysed, own.mode, candidates.how_many_stemmed(limit))
    kept |= own_ids & (names.defining(corpus.matcher) | coverage.with_rare_terms(own.analysed))
    ranked = rank(kept | guessed)
    if linked := link_lists.linked_from(ranked[: LISTS_REACH * limit], proposed, corpus.link_targets) - kept:
        ranked = rank(kept | linked | guessed)
    return ranked, kept | linked


def _with_votes(
    own: Wording,
    guesses: Sequence[Wording],
    ranked: Sequence[Candidate],
    alone: Sequence[Candidate],
    *,
    limit: int,
    rerank: bool,
) -> list[Candidate]:
    """Rank again with the points of the other wordings. `alone` is the ranking of the query's own candidates."""
    contenders = {it.row.id for it in alone[: max(CONTENDERS, 2 * limit)]} | _proposed_by(guesses)
    ranked = [it for it in ranked if it.row.id in contenders]
    scores = [ranking.scores(it.view(ranked), it.analysed, it.mode, it.defining, rerank=rerank) for it in guesses]
    return wordings.vote(own, guesses, ranked, scores, alone)


def _proposed_by(guesses: Sequence[Wording]) -> set[int]:
    return {section_id for guess in guesses for section_id in (*guess.proposed, *guess.defining)}
