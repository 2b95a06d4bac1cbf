"""Builds an excerpt: the parts of a section that answer a query, within a number of characters."""

import itertools
from collections.abc import Sequence

from docspider.search.blocks import Piece, pieces
from docspider.search.keyword import WeightedTerm
from docspider.store.tokens import Stemmer

GAP = "\n\n…\n\n"
MOST_CHARACTERS = 100_000  # characters; only one huge code block or table row makes a section longer
MOST_OVERSIZED = 8  # stop after this many pieces that do not fit, since thousands of lines may match

# Bonuses for a piece's position, as shares of the score for containing every term.
OPENING, INTRODUCED, AFTER, BEFORE = 0.3, 0.5, 0.1, 0.04
# Discounts on a term: one in the heading applies to every piece, and code repeats names without explaining them.
IN_HEADING, IN_CODE, ALREADY_SHOWN = 0.3, 0.6, 0.6


def excerpt(
    text: str, room: int, terms: Sequence[WeightedTerm], literals: Sequence[str], heading: str, stemmer: Stemmer
) -> str:
    """Pick pieces greedily until `room` is used: those with the query's terms, the opening, and their neighbours.

    `heading` is a `Stemmer.line`.
    """
    if len(text) <= room:
        return text
    parts = pieces(text[:MOST_CHARACTERS], max(1, room - len(GAP)))
    texts = [text[part.start : part.end] for part in parts]
    lines = stemmer.lines(texts)
    weights = [weighted.weight * (IN_HEADING if weighted.term.count(heading) else 1) for weighted in terms]
    weights += [max(weights, default=1.0)] * len(literals)
    table = [w.term.counts(lines) for w in terms] + [[own.count(literal) for own in texts] for literal in literals]
    holds = [[term for term, counts in enumerate(table) if counts[n]] for n in range(len(parts))]
    whole = sum(weights) or 1.0
    bonus = {n: OPENING * whole * (n == 0) for n in range(len(parts)) if holds[n] or n == 0}

    def gain(n: int) -> tuple[float, int]:
        return bonus[n] + sum(map(weights.__getitem__, holds[n])) * (IN_CODE if parts[n].is_code else 1), -n

    def fits(choice: set[int]) -> bool:
        is_possible = sum(len(texts[n]) for n in choice) <= room  # far quicker than joining them
        return is_possible and len(_joined(text, parts, sorted(choice))) <= room

    chosen: set[int] = set()
    oversized = 0
    while bonus and oversized < MOST_OVERSIZED:
        del bonus[best := max(bonus, key=gain)]
        # The start of a list item comes along, since it says which row or term the piece is about.
        item = parts[best].item
        choices = [{*chosen, best}] if item is None else [{*chosen, best, item}, *[{best}] * (not chosen)]
        if not (fitting := next(filter(fits, choices), None)):
            oversized += 1
            continue
        chosen = fitting
        for term in holds[best]:
            weights[term] *= ALREADY_SHOWN
        for neighbour, share in ((best + 1, AFTER), (best - 1, BEFORE)):
            if 0 <= neighbour < len(parts) and neighbour not in chosen:
                bound = _introduces(texts[min(best, neighbour)])
                bonus[neighbour] = bonus.get(neighbour, 0.0) + whole * (INTRODUCED if bound else share)
    complete = [n for n in sorted(chosen) if n + 1 in chosen or holds[n] or not _introduces(texts[n])]
    shortened = _joined(text, parts, complete)
    return shortened if 0 < len(shortened) <= room else _joined(text, parts, sorted(chosen))


def _introduces(piece: str) -> bool:
    """Whether a piece only introduces the next: "For example:", a heading, or a label such as **Note**."""
    bare = piece.lstrip("> -")
    return piece.endswith((":", "：")) or bare.startswith("#### ") or (bare.startswith("**") and bare.endswith("**"))


def _joined(text: str, parts: Sequence[Piece], chosen: Sequence[int]) -> str:
    """Join the chosen pieces. Adjacent ones are copied as one range, so that their Markdown stays as written."""
    runs = []
    for _, group in itertools.groupby(enumerate(chosen), key=lambda pair: pair[1] - pair[0]):
        run = [parts[n] for _, n in group]
        runs.append(run[0].before + text[run[0].start : run[-1].end] + run[-1].after)
    return GAP.join(runs)
