"""Narrowing a comparison to a topic."""

import math
from dataclasses import replace

from docspider.comparison.changes import Comparison
from docspider.search.query import STOP_WORDS
from docspider.store import tokens

_LONGEST_QUERY = 1000
_HEADING_WEIGHT = 3
_NEAR_BEST = 0.4  # of the best score
# Words with which people ask about changes, and which say nothing of the topic.
_ASKING = "break breaking change changed changes difference differences migrate migration new upgrade version versions"


def narrow(whole: Comparison, query: str) -> Comparison:
    """The changes whose headings or changed lines use the query's words, the most relevant first."""
    stemmer, words = tokens.Stemmer(), tokens.words(query[:_LONGEST_QUERY])
    idle = {*STOP_WORDS, *_ASKING.split(), *tokens.words(f"{whole.old} {whole.new}")}
    stems = [
        f" {stem} " for stem in {*stemmer.line(" ".join([w for w in words if w.lower() not in idle] or words)).split()}
    ]
    needles = stems or [query.strip()]  # an operator has no words
    spelt = stemmer.line if stems else str
    texts = [(spelt(" ".join((change.title, *change.headings))), spelt(change.text)) for change in whole.changes]
    scores = [0.0] * len(texts)
    for needle in needles:
        counts = [_HEADING_WEIGHT * (needle in headings) + text.count(needle) for headings, text in texts]
        rarity = math.log(1 + len(counts) / (1 + sum(map(bool, counts))))
        scores = [score + rarity * count / (count + 1) for score, count in zip(scores, counts, strict=True)]
    least = _NEAR_BEST * max(scores, default=0)
    ranked = sorted(zip(scores, whole.changes, strict=True), key=lambda pair: -pair[0])
    return replace(whole, changes=tuple(change for score, change in ranked if score and score >= least))
