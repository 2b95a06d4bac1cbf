"""Finds candidates in the full-text index, and weights each term by its rarity in the searched versions."""

import array
import bisect
import functools
import itertools
import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from docspider.search.query import Query, Term
from docspider.store import ids, matching, tokens
from docspider.store.matching import Matcher, Size

# A very common term says little about a page, so its sections are not listed. A term is very common if it is in
# LISTED_SHARE of the sections and in at least LEAST_COUNTED, or else in COUNTED of them.
LISTED_SHARE, LEAST_COUNTED, COUNTED = 0.05, 1000, 8000
READING_EFFORT = 15  # times the effort: a match that is passed over costs that much less than one that is scored
RAREST_SHARE = 0.15  # of the effort: every match of the terms that fit into this is scored
LEAST_SCORED = 2  # times the limit: if fewer matches seem worth scoring, all are scored
PHRASE_WORDS = range(3, 13)  # a longer query has enough rare words to find a text that it quotes
FEW_HEADINGS = 100  # too few matches to leave out the sections' text


@dataclass(frozen=True, slots=True)
class TermFrequency:
    """How many sections of the searched versions contain a term, in all and by page.

    FTS5's own statistics cover the whole database, in which `git` is rare although Git's manual is full of it.
    """

    sections: int
    pages: int  # 0 for a very common term
    section_ids: Sequence[int]  # in order, and none for a very common term; an array takes far less memory than a set

    @classmethod
    def of(cls, term: Term, matcher: Matcher, size: Size) -> "TermFrequency":
        query = matching.any_of(term.spellings)
        sections = matcher.count(query)
        most = min(max(LISTED_SHARE * size.sections, LEAST_COUNTED), COUNTED)
        found = matcher.matching_in_order(query) if 0 < sections < most else []
        return cls(sections, len({id_ >> ids.SECTION_BITS for id_ in found}), array.array("q", found))

    def within(self, firsts: Sequence[int], ends: Sequence[int]) -> list[int]:
        """How many of the sections lie in each of some ranges of ids. A range excludes its end."""
        place = functools.partial(bisect.bisect_left, self.section_ids)
        return list(map(operator.sub, map(place, ends), map(place, firsts)))


@dataclass(frozen=True, slots=True)
class WeightedTerm:
    """A query term that occurs in the docs, with its weights for scoring sections and pages."""

    term: Term
    frequency: TermFrequency
    weight: float  # in a section
    page_weight: float

    @classmethod
    def of(cls, term: Term, frequency: TermFrequency, size: Size) -> "WeightedTerm":
        page_weight = _rarity(frequency.pages, size.pages) if frequency.pages else 0.0
        return cls(term, frequency, term.weight * _rarity(frequency.sections, size.sections), term.weight * page_weight)


@dataclass(frozen=True, slots=True)
class Synonyms:
    """A word or phrase of the query and the terms that the docs use for it, each with its weight in a section."""

    typed: Term
    weight: float
    others: Mapping[Term, float]  # none weighs more than what was typed

    @classmethod
    def of(cls, typed: Term, others: Sequence[Term], count: Callable[[Term], int], size: Size) -> "Synonyms":
        """`count` gives the number of sections that have a term."""
        weight = _rarity(count(typed), size.sections)
        used = ((term, sections) for term in others if (sections := count(term)))
        return cls(typed, weight, {term: min(_rarity(sections, size.sections), weight) for term, sections in used})


def _rarity(count: int, total: int) -> float:
    return math.log(1 + (max(total - count, 0) + 0.5) / (count + 0.5))


def candidates(
    matcher: Matcher,
    query: Query,
    terms: Sequence[WeightedTerm],
    limit: int,
    among: Collection[int] | None,
    *,
    effort: int,
    is_alone: bool,
) -> dict[int, float]:
    """Map candidate section ids to their BM25, as a share of the best.

    Sections that define a name in the query, or have all of it word for word, are included. FTS5 takes a microsecond or
    two to score a match, so it is given only the terms that stay within `effort` matches; the reranker scores the rest.
    Unless this search `is_alone`, vectors propose sections too, and fewer of the matches need scoring.
    """
    found = []
    if terms and among is not None:
        found = matcher.best(_any(terms), limit, among)
    elif rare := _rarest(terms, effort):
        found = matcher.best(_any(rare), limit, None if is_alone else _worth_scoring(rare, terms, limit, effort))
    elif terms:
        found = _best_of_common(matcher, terms, limit, effort)
    scores = {id_: score / found[0][1] for id_, score in found}
    words = tokens.words(query.text)
    if len(words) in PHRASE_WORDS and any(it.frequency.sections < COUNTED for it in terms):
        scores = dict.fromkeys(matcher.some(matching.any_of([" ".join(words)]), limit // 6, among), 0.0) | scores
    if marks := [mark for name in query.names for mark in tokens.name_marks(name)]:
        defining = matching.all_of([matching.any_of(marks), _any(terms)]) if terms else matching.any_of(marks)
        scores = {id_: 0.0 for id_, _ in matcher.best(defining, limit // 3, among)} | scores
    for literal in query.literals:  # the index ignores the punctuation that tells `@{upstream}` from the word
        rare = [it for it in terms if it.term.text == literal and it.frequency.sections <= effort // 4]
        if rare and not literal[0].isalnum():
            scores = dict.fromkeys(matcher.some(_any(rare), limit // 3, among, showing=literal), 0.0) | scores
    return scores


def by_synonyms(
    matcher: Matcher, synonyms: Sequence[Synonyms], limit: int, among: Collection[int] | None
) -> dict[int, float]:
    """The sections that are best headed by the synonyms, each with a BM25 of 0."""
    spellings = [term.text for it in synonyms for term in it.others]
    found = matcher.best(matching.in_headings(matching.any_of(spellings)), limit, among) if spellings else []
    return {id_: 0.0 for id_, _ in found}


def _any(terms: Sequence[WeightedTerm]) -> str:
    return matching.any_of(spelling for weighted in terms for spelling in weighted.term.spellings)


def _best_of_common(
    matcher: Matcher, terms: Sequence[WeightedTerm], limit: int, effort: int
) -> list[tuple[int, float]]:
    """The best matches of terms that are all common. Only some of their matches are scored."""
    most = READING_EFFORT * effort
    if len(terms) == 1 or _matches(terms) <= most:
        return _best_headed(matcher, terms, limit)
    kept = _rarest(terms, most, least=2)
    pairs = matching.all_of([_any(kept[::2]), _any(kept[1::2])])
    found = dict(matcher.best(pairs if _matches(kept) <= most else matching.in_headings(pairs), limit))
    if len(found) < limit:
        found = dict(_best_headed(matcher, kept, limit - len(found))) | found
    return sorted(found.items(), key=lambda pair: -pair[1])


def _worth_scoring(
    rare: Sequence[WeightedTerm], terms: Sequence[WeightedTerm], limit: int, effort: int
) -> set[int] | None:
    """The sections that have one of the `rare` terms and a second term, or one of the very rarest. None means all.

    `rare` are the rarest of `terms`. A very common term is no second one, since its sections are not listed.
    """
    if _matches(rare) <= RAREST_SHARE * effort or not all(it.frequency.section_ids for it in rare):
        return None
    worth = {id_ for it in _rarest(rare, int(RAREST_SHARE * effort)) for id_ in it.frequency.section_ids}
    seen: set[int] = set()
    for n, it in enumerate(sorted(terms, key=lambda it: it.frequency.sections)):
        worth.update(seen.intersection(it.frequency.section_ids))
        if n < len(rare):
            seen.update(it.frequency.section_ids)
    return worth if len(worth) >= LEAST_SCORED * limit else None


def _best_headed(matcher: Matcher, terms: Sequence[WeightedTerm], limit: int) -> list[tuple[int, float]]:
    """The best matches in titles and headings, or anywhere if those are few."""
    found = matcher.best(matching.in_headings(_any(terms)), max(limit, FEW_HEADINGS + 1))
    return found[:limit] if len(found) > FEW_HEADINGS else matcher.best(_any(terms), limit)


def _matches(terms: Sequence[WeightedTerm]) -> int:
    return sum(weighted.frequency.sections for weighted in terms)


def _rarest(terms: Sequence[WeightedTerm], matches: int, least: int = 0) -> list[WeightedTerm]:
    """As many of the rarest terms as have at most so many matches together, and at least `least`."""
    ordered = sorted(terms, key=lambda weighted: weighted.frequency.sections)
    totals = itertools.accumulate(weighted.frequency.sections for weighted in ordered)
    return ordered[: max(least, sum(total <= matches for total in totals))]
