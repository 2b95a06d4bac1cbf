"""The parts of a section that answer a query, within a number of characters."""

import itertools
from collections.abc import Sequence

from docspider.search.blocks import Piece, pieces
from docspider.search.keyword import Weighted
from docspider.store.tokens import Stemmer

GAP = "\n\n…\n\n"
READ = 100_000  # characters; only one huge code block or table row makes a section longer


def excerpt(
    text: str, room: int, terms: Sequence[Weighted], literals: Sequence[str], heading: str, stemmer: Stemmer
) -> str:
    """The best piece, the opening, and then whatever adds other terms or reads on from those.

    `heading` is a `Stemmer.line`. A term in it is what the whole section is about, and so favours no piece.
    """
    if len(text) <= room:
        return text
    parts = pieces(text[:READ], max(1, room - len(GAP)))
    weights = [weighted.weight * (0.3 if weighted.term.count(heading) else 1) for weighted in terms]
    weights += [max(weights, default=1.0)] * len(literals)
    texts = [text[part.start : part.end] for part in parts]
    lines = stemmer.lines(texts)
    table = [w.term.counts(lines) for w in terms] + [[own.count(literal) for own in texts] for literal in literals]
    holds = [[n for n, found in enumerate(row) if found] for row in zip(*table, strict=True)] or [[] for _ in parts]

    chosen: list[int] = []
    unit = sum(weights) or 1.0
    pull = [0.25 * unit if n == 0 else 0.0 for n in range(len(parts))]
    open_ = {n for n in range(len(parts)) if holds[n] or n == 0} if parts else set()
    while open_:
        best = max(open_, key=lambda n: (pull[n] + sum(weights[term] for term in holds[n]), -n))
        open_.remove(best)
        if len(_joined(text, parts, sorted([*chosen, best]))) > room:
            if len(open_) > 50:  # thousands of lines may match, and none of them fit
                open_ = {n for n in open_ if pull[n]}
            continue
        chosen.append(best)
        for term in holds[best]:
            weights[term] *= 0.3
        introduces = text[parts[best].end - 1] == ":"
        for neighbour, share in ((best + 1, 0.5 if introduces else 0.12), (best - 1, 0.04)):
            if 0 <= neighbour < len(parts) and neighbour not in chosen:
                pull[neighbour] += share * unit
                open_.add(neighbour)
    return _joined(text, parts, sorted(chosen))


def _joined(text: str, parts: Sequence[Piece], chosen: Sequence[int]) -> str:
    """Neighbours are copied with what lies between them, so the Markdown stays as it was written."""
    runs = []
    for _, group in itertools.groupby(enumerate(chosen), key=lambda pair: pair[1] - pair[0]):
        run = [parts[n] for _, n in group]
        runs.append(run[0].before + text[run[0].start : run[-1].end] + run[-1].after)
    return GAP.join(runs)
