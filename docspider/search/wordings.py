"""Lets other wordings of a query vote for sections, without letting a wrong guess push out the query's own hits."""

import math
import operator
from collections.abc import Sequence

from docspider import urls
from docspider.errors import ConfigError
from docspider.search import query as queries
from docspider.search import ranking
from docspider.search.candidates import Wording
from docspider.search.results import Hit
from docspider.search.signals import Candidate

MOST = 3
LONGEST = 300  # characters
MOST_SUPPORT = 7.0  # points that one wording adds to a section that it is sure of
# A wording counts in full if its odds overlap this much with the query's (the logarithm of their Bhattacharyya
# coefficient). Below that it loses trust, since the wordings of unrelated questions mostly lie below -2.
FULL_OVERLAP = -1.5
TRUST_PER_POINT = 0.5
# The least trust is lower for an unrelated wording, or if the query's own best hit has most of its words.
LEAST_TRUST, LEAST_TRUST_IF_DOUBTED, FOUND_SHARE = 0.7, 0.2, 0.75
PLACES = (2, 4, 5)  # the lowest ranks to which the query's own first, second and third hit can fall
# Bounds on `_relatedness`. The query's first hit stays first unless some wording is related.
RELATED, UNRELATED = 0.05, -0.1
COSINE_PER_POINT = 1 / 15
PARTS = ("other wordings", "keeps its place")  # what voting adds to a hit's explanation


def cleaned(also: Sequence[str], text: str) -> list[str]:
    """The wordings that differ from the query and from each other. Raises ConfigError unless they are strings."""
    given = [also] if isinstance(also, str) else list(also or ())
    if not all(isinstance(wording, str) for wording in given):
        raise ConfigError("`also` must be a list of strings, each another wording of the query.")
    texts = dict.fromkeys(queries.clean(wording)[:LONGEST] for wording in given)
    return [wording for wording in texts if wording and wording != text]


def vote(
    query: Wording,
    guesses: Sequence[Wording],
    ranked: Sequence[Candidate],
    scores: Sequence[Sequence[float]],
    own: Sequence[Candidate],
) -> list[Candidate]:
    """Rank again, given each guess's score for each candidate. `own` is the ranking by the query alone.

    A guess adds points in two ways. It supports its own favourites, so that one right guess is enough. And the mean of
    how well a section fits the guesses counts as much as how well it fits the query.
    """
    if not ranked:
        return []
    by_query = _log_odds([candidate.score - candidate.parts.get("same page", 0) for candidate in ranked])
    standing = [sum(candidate.parts.get(signal, 0) for signal in ranking.STANDING) for candidate in ranked]
    is_found = bool(own) and own[0].share_of(query.analysed.query) > FOUND_SHARE
    any_related = False
    for guess, points in zip(guesses, scores, strict=True):
        by_guess = _log_odds(points)
        overlap = _log_sum([(ours + theirs) / 2 for ours, theirs in zip(by_query, by_guess, strict=True)])
        relatedness = _relatedness(query, guess, overlap, is_found=is_found)
        any_related |= relatedness >= RELATED
        least = LEAST_TRUST_IF_DOUBTED if is_found or relatedness < UNRELATED else LEAST_TRUST
        trust = min(max(1 + TRUST_PER_POINT * (overlap - FULL_OVERLAP), least), 1) if own else 1
        fits = list(map(operator.sub, points, standing))
        worst = min(fits)
        for candidate, odds, fit in zip(ranked, by_guess, fits, strict=True):
            support = math.log1p(math.exp(odds + MOST_SUPPORT)) + (fit - worst) / len(guesses)
            candidate.parts["other wordings"] = candidate.parts.get("other wordings", 0) + trust * support
    return _keeping_places(ranking.spread(ranked), own, PLACES if any_related else (1, *PLACES[1:]))


def displaced(own: Sequence[Candidate], found: Sequence[Hit]) -> str:
    """The address of the query's own best hit, if the guesses took the only place in the answer."""
    if not own or len(found) != 1 or PARTS[0] not in found[0].explanation:
        return ""
    url = urls.cite(own[0].row.url, own[0].row.anchor)
    return "" if url == found[0].url else url


def _relatedness(query: Wording, guess: Wording, overlap: float, *, is_found: bool) -> float:
    """The cosine of a guess with the query, less a share of the lacking overlap of their hits.

    Words alone cannot tell a synonym from a wrong guess. Without vectors, only a query that was found doubts one.
    """
    if query.vector_search and guess.vector_search:
        return query.vector_search.cosine(guess.vector_search) + COSINE_PER_POINT * overlap
    ours, theirs = ({stem for term in it.analysed.query.terms for stem in term.stems} for it in (query, guess))
    return -1.0 if is_found and ours.isdisjoint(theirs) else 1.0


def _keeping_places(ranked: list[Candidate], own: Sequence[Candidate], places: Sequence[int]) -> list[Candidate]:
    """Raise each of the query's best hits just above the hit that holds its lowest place."""
    for candidate, place in zip(own, places, strict=False):
        if all(candidate is not it for it in ranked[:place]):
            held = ranked[place - 1].score
            above = ranked[place - 2].score if place > 1 else held + 1
            candidate.parts["keeps its place"] = (above + held) / 2 - candidate.score
            ranked = [*ranked[: place - 1], candidate, *(it for it in ranked[place - 1 :] if it is not candidate)]
    return ranked


def _log_odds(scores: Sequence[float]) -> list[float]:
    total = _log_sum(scores)
    return [score - total for score in scores]


def _log_sum(logarithms: Sequence[float]) -> float:
    most = max(logarithms)
    return most + math.log(sum(math.exp(value - most) for value in logarithms))
