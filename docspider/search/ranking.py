"""Orders the candidates: by reranking, or with `--no-rerank` by a plain mix of BM25 and similarity."""

import operator
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from docspider.search import signals
from docspider.search.results import Mode
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store import ids
from docspider.store.matching import SectionRow

FUSION: Mapping[Mode, Mapping[str, float]] = {
    "keyword": {"bm25": 1.0},
    "hybrid": {"bm25": 0.2, "similarity": 0.8},
    "semantic": {"similarity": 1.0},
}

# Fitted by benchmarks/weights.py; the hybrid weights and those of synonyms were then adjusted on the same questions.
# A point is a factor of e in the odds that a section is the answer.
_MODES: tuple[Mode, ...] = ("hybrid", "keyword", "semantic")
_WEIGHTS = {
    "similarity": (15.4, 0, 20.7),
    "neighbours": (2.7, 0, 3.2),
    "page similarity": (4.7, 0, 1.1),
    "words": (4.3, 9.9, 0),
    "synonyms": (10.0, 13.0, 0),
    "page words": (2.0, 2.8, 0),
    "title": (0, 2.9, 0),
    "opening": (0, 2.2, 0),
    "word order": (8.0, 5.6, 0),
    "defines": (2.8, 4.0, 0),
    "literal": (3.1, 2.7, 0),  # twice the fitted weight in keyword mode, so that `--no-cache` beats "no cache"
    "length": (3.2, 2.3, 3.4),
    "stub": (-4.2, -4.2, -4.1),
    "entry": (-1.1, -0.6, -0.9),
    "links": (2.3, 2.4, 1.4),
    "changelog": (-2.3, -2.9, -3.4),
}
WEIGHTS = {mode: {name: row[n] for name, row in _WEIGHTS.items() if row[n]} for n, mode in enumerate(_MODES)}
STANDING = ("length", "stub", "entry", "links", "changelog")  # signals about a section itself, not the query
SAME_PAGE = -1.0  # for each better section of the same page
SOURCE_NAMED = 3.0
NAME_GUESSED = 3.0  # for the definition of a name that is given as another wording
FUSION_POINTS = 15.0  # what a fused score of 1 is worth in points


def fuse(candidates: Sequence[Candidate], analysed: AnalysedQuery, mode: Mode) -> list[Candidate]:
    similarity = [cosines.section for cosines in signals.cosines(candidates)]
    return _scored(candidates, {"bm25": [c.bm25 for c in candidates], "similarity": similarity}, FUSION[mode])


def promising(candidates: Sequence[Candidate], analysed: AnalysedQuery, mode: Mode, most: int) -> set[int]:
    """The ids of the `most` candidates that are likeliest to rank high, judged before their text is stemmed.

    Copies of a passage count once, since only one of them will be shown. A bare heading may not be, and does not count.
    """
    if len(candidates) <= most:
        return {it.row.id for it in candidates}
    rows = [it.row for it in candidates]
    points = _points(signals.estimate(candidates, analysed), WEIGHTS[mode])
    better: Counter[int] = Counter()
    scored = []
    for score, row in sorted(zip(points, rows, strict=True), key=_best_first):
        scored.append((score + _for_source(row, analysed) + SAME_PAGE * better[row.page_id], row))
        better[row.page_id] += 1
    kept: set[tuple[str | None, str]] = set()
    for _, row in sorted(scored, key=_best_first):
        if most and (row.heading, row.text) not in kept:
            kept.add((row.heading, row.text))
            most -= bool(row.text.strip())
    return {row.id for row in rows if (row.heading, row.text) in kept}


def rerank(candidates: Sequence[Candidate], analysed: AnalysedQuery, mode: Mode) -> list[Candidate]:
    if not candidates:
        return []
    ranked = _scored(candidates, signals.measure(candidates, analysed), WEIGHTS[mode])
    for candidate in ranked:
        candidate.parts["source named"] = _for_source(candidate.row, analysed)
    return spread(ranked)


def spread(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Sort by score, lowering each section for the better ones on its page."""
    for candidate in candidates:
        candidate.parts["same page"] = 0.0
    better: Counter[int] = Counter()
    for candidate in _in_order(candidates):
        if "definition" not in candidate.parts:  # one overload does not make another a worse answer
            candidate.parts["same page"] = SAME_PAGE * better[candidate.row.page_id]
        better[candidate.row.page_id] += 1
    return _in_order(candidates)


def scores(
    candidates: Sequence[Candidate], analysed: AnalysedQuery, mode: Mode, defined: Collection[int], *, rerank: bool
) -> list[float]:
    """Each candidate's points for another wording. `defined` has the sections that define it, if it is a name."""
    if not candidates:
        return []
    if not rerank:
        fuse(candidates, analysed, mode)
        return [FUSION_POINTS * candidate.score for candidate in candidates]
    points = _points(signals.measure(candidates, analysed), WEIGHTS[mode])
    return [own + NAME_GUESSED * (it.row.id in defined) for own, it in zip(points, candidates, strict=True)]


def _for_source(row: SectionRow, analysed: AnalysedQuery) -> float:
    return SOURCE_NAMED * (ids.version_of(row.page_id) in analysed.named)


def _points(measured: Mapping[str, Sequence[float]], weights: Mapping[str, float]) -> list[float]:
    by_candidate = zip(*(measured[name] for name in weights), strict=True)
    return [sum(map(operator.mul, values, weights.values())) for values in by_candidate]


def _scored(
    candidates: Sequence[Candidate], measured: Mapping[str, Sequence[float]], weights: Mapping[str, float]
) -> list[Candidate]:
    for n, candidate in enumerate(candidates):
        candidate.parts = {name: weight * measured[name][n] for name, weight in weights.items()}
    return _in_order(candidates)


def _in_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda c: _best_first((c.score, c.row)))


def _best_first(scored: tuple[float, SectionRow]) -> tuple[float, str, int]:
    """Ties go by address, since ids depend on the order in which pages arrived."""
    score, row = scored
    return -score, row.url, row.id
