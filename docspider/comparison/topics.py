"""Narrowing a comparison to a topic."""

import math
from dataclasses import replace

from docspider.comparison.changes import Comparison
from docspider.search.query import STOP_WORDS
from docspider.store import tokens

_LONGEST_QUERY = 1000
# A shared stem alone is weak evidence in text full of code: "logging" would match each `console.log`.
_IN_HEADING, _AS_SPELT, _BY_STEM = 1.0, 0.7, 0.2
_NEAR_BEST = 0.4  # of the best score
# Words with which people ask about changes, and which say nothing of the topic.
_CHANGE_WORDS = (
    "break breaking change changed changes difference differences migrate migration new upgrade version versions"
)


def narrow(whole: Comparison, query: str) -> Comparison:
    """The changes whose headings or changed lines use the query's words, the most relevant first."""
    stemmer, query = tokens.Stemmer(), query[:_LONGEST_QUERY].strip()
    ignored = {*STOP_WORDS, *_CHANGE_WORDS.split(), *tokens.words(f"{whole.old} {whole.new}")}
    words = [word for word in tokens.words(query) if word.lower() not in ignored] or tokens.words(query)
    headings = [" ".join((change.title, *change.headings)) for change in whole.changes]
    texts = [change.text for change in whole.changes]
    lowered = [text.casefold() for text in texts]
    heading_stems, text_stems = ([*map(stemmer.line, side)] for side in (headings, texts))
    scores = [0.0] * len(texts)
    for word in dict.fromkeys(words or [query]):  # an operator has no words
        stems, spelt = stemmer.line(word), word.casefold()
        fits = [
            _IN_HEADING * (stems in heading_stems[n] if stems else word in headings[n])
            + (stems in text_stems[n]) * (_AS_SPELT if spelt in lowered[n] else _BY_STEM * bool(stems))
            for n in range(len(texts))
        ]
        rarity = math.log(1 + len(fits) / (1 + sum(map(bool, fits))))
        scores = [score + rarity * fit for score, fit in zip(scores, fits, strict=True)]
    least = _NEAR_BEST * max(scores, default=0)
    ranked = sorted(zip(scores, whole.changes, strict=True), key=lambda pair: (-pair[0], not pair[1].breaking))
    return replace(whole, changes=tuple(change for score, change in ranked if score and score >= least))
