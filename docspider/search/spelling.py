"""Corrections for words that the searched versions never use."""

import string
from collections.abc import Iterator, Sequence

from docspider.store import matching
from docspider.store.matching import Matcher

SHORTEST, LONGEST = 5, 24  # a shorter word is one typo away from too many others
SHORTEST_WITH_WRONG_LETTER = 7


def may_be_misspelt(word: str) -> bool:
    return word.isascii() and word.isalpha() and SHORTEST <= len(word) <= LONGEST


def correct(word: str, matcher: Matcher, context: Sequence[str]) -> str | None:
    """Find a word of the docs that is one typo away, preferring one that occurs together with `context`."""
    for guesses in _typo_fixes(word.lower()):
        counts = {guess: matcher.count(_beside(guess, context)) for guess in matcher.words_in_use(guesses)}
        for guess in sorted(counts, key=lambda guess: -counts[guess]):
            if counts[guess] and matcher.has_exact_word(guess):
                return guess
    return None


def _beside(word: str, context: Sequence[str]) -> str:
    return matching.all_of(matching.any_of(phrases) for phrases in ([word], context) if phrases)


def _typo_fixes(word: str) -> Iterator[list[str]]:
    """Yield lists of words that may have been meant, the likeliest kinds of typo first. The first letter is kept."""
    cuts = [(word[:n], word[n:]) for n in range(1, len(word))]
    swapped = [start + end[1] + end[0] + end[2:] for start, end in cuts[:-1]]
    doubled = [start + start[-1] + end for start, end in (*cuts, (word, ""))]
    yield swapped + doubled + [start + end[1:] for start, end in cuts if start[-1] == end[0]]
    yield [start + letter + end for start, end in (*cuts, (word, "")) for letter in string.ascii_lowercase]
    if len(word) >= SHORTEST_WITH_WRONG_LETTER:
        yield [start + letter + end[1:] for start, end in cuts for letter in ("", *string.ascii_lowercase)]
