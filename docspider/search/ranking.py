"""Orders the candidates: by reranking, or with `--no-rerank` by a plain mix of BM25 and similarity."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from docspider.search import signals
from docspider.search.results import Mode
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store import ids

FUSION: Mapping[Mode, Mapping[str, float]] = {
    "keyword": {"bm25": 1.0},
    "hybrid": {"bm25": 0.2, "similarity": 0.8},
    "semantic": {"similarity": 1.0},
}

# Fitted by benchmarks/weights.py; the hybrid weights were then adjusted on the same questions.
# A point is a factor of e in the odds that a section is the answer.
_MODES: tuple[Mode, ...] = ("hybrid", "keyword", "semantic")
_WEIGHTS = {
    "similarity": (15.4, 0, 20.7),
    "neighbours": (2.7, 0, 3.2),
    "page similarity": (4.7, 0, 1.1),
    "words": (4.3, 9.9, 0),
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
SAME_PAGE = -1.0  # for each better section of the same page
SOURCE_NAMED = 3.0
NAME_GUESSED = 3.0  # for the definition of a name that is given as another wording
FUSION_POINTS = 15.0  # what a fused score of 1 is worth in points


def fuse(candidates: Sequence[Candidate], analysed: AnalysedQuery, mode: Mode) -> list[Candidate]:
    similarity = [cosines.section for cosines in signals.cosines(candidates)]
    return _scored(candidates, {"bm25": [c.bm25 for c in candidates], "similarity": similarity}, FUSION[mode])


def rerank(candidates: Sequence[Candidate], analysed: AnalysedQuery, mode: Mode) -> list[Candidate]:
    if not candidates:
        return []
    ranked = _scored(candidates, signals.measure(candidates, analysed), WEIGHTS[mode])
    for candidate in ranked:
        candidate.parts["source named"] = SOURCE_NAMED * (ids.version_of(candidate.row.page_id) in analysed.named)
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
    measured = signals.measure(candidates, analysed)
    columns = ([weight * value for value in measured[name]] for name, weight in WEIGHTS[mode].items())
    return list(map(sum, zip((NAME_GUESSED * (it.row.id in defined) for it in candidates), *columns, strict=True)))


def _scored(
    candidates: Sequence[Candidate], measured: Mapping[str, Sequence[float]], weights: Mapping[str, float]
) -> list[Candidate]:
    for n, candidate in enumerate(candidates):
        candidate.parts = {name: weight * measured[name][n] for name, weight in weights.items()}
    return _in_order(candidates)


def _in_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Sort by score. Ties go by address, since ids depend on the order in which pages arrived."""
    return sorted(candidates, key=lambda c: (-c.score, c.row.url, c.row.id))
