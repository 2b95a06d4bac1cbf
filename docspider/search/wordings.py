"""Lets other wordings of a query vote for sections, without letting a wrong guess push out the query's own hits."""

import math
from collections.abc import Sequence

from docspider.errors import ConfigError
from docspider.search import query as queries
from docspider.search import ranking
from docspider.search.signals import Candidate

MOST = 3
LONGEST = 300  # characters
MOST_SUPPORT = 7.0  # points that one wording adds to a section that it is sure of
# A wording counts in full if its odds overlap this much with the query's (the logarithm of their Bhattacharyya
# coefficient). Below that it loses trust, since the wordings of unrelated questions mostly lie below -2.
FULL_OVERLAP = -1.5
TRUST_PER_POINT = 0.5
# The least trust is lower if the query's own best hit has most of its words, and so needs no help.
LEAST_TRUST, LEAST_TRUST_IF_FOUND, FOUND_SHARE = 0.7, 0.2, 0.75
PLACES = (3, 4, 5)  # the lowest ranks to which the query's own first, second and third hit can fall
PARTS = ("other wordings", "keeps its place")  # what voting adds to a hit's explanation


def cleaned(also: Sequence[str], text: str) -> list[str]:
    """The wordings that differ from the query and from each other. Raises ConfigError unless they are strings."""
    given = [also] if isinstance(also, str) else list(also or ())
    if not all(isinstance(wording, str) for wording in given):
        raise ConfigError("`also` must be a list of strings, each another wording of the query.")
    texts = dict.fromkeys(queries.clean(wording)[:LONGEST] for wording in given)
    return [wording for wording in texts if wording and wording != text]


def vote(
    query: queries.Query, ranked: Sequence[Candidate], scores: Sequence[Sequence[float]], own: Sequence[Candidate]
) -> list[Candidate]:
    """Rank again, given each wording's score for each candidate. `own` is the ranking by the query alone."""
    if not ranked:
        return []
    by_query = _log_odds([candidate.score - candidate.parts.get("same page", 0) for candidate in ranked])
    least = LEAST_TRUST_IF_FOUND if own and own[0].share_of(query) > FOUND_SHARE else LEAST_TRUST
    for by_wording in map(_log_odds, scores):
        overlap = _log_sum([(ours + theirs) / 2 for ours, theirs in zip(by_query, by_wording, strict=True)])
        trust = min(max(1 + TRUST_PER_POINT * (overlap - FULL_OVERLAP), least), 1) if own else 1
        for candidate, odds in zip(ranked, by_wording, strict=True):
            support = trust * math.log1p(math.exp(odds + MOST_SUPPORT))
            candidate.parts["other wordings"] = candidate.parts.get("other wordings", 0) + support
    return _keeping_places(ranking.spread(ranked), own)


def _keeping_places(ranked: list[Candidate], own: Sequence[Candidate]) -> list[Candidate]:
    """Raise each of the query's best hits just above the hit that holds its lowest place."""
    for candidate, place in zip(own, PLACES, strict=False):
        if all(candidate is not it for it in ranked[:place]):
            above, holder = ranked[place - 2 : place]
            candidate.parts["keeps its place"] = (above.score + holder.score) / 2 - candidate.score
            ranked = [*ranked[: place - 1], candidate, *(it for it in ranked[place - 1 :] if it is not candidate)]
    return ranked


def _log_odds(scores: Sequence[float]) -> list[float]:
    total = _log_sum(scores)
    return [score - total for score in scores]


def _log_sum(logarithms: Sequence[float]) -> float:
    most = max(logarithms)
    return most + math.log(sum(math.exp(value - most) for value in logarithms))
