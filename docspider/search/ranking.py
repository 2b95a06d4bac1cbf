"""Orders the candidates: by reranking, or with `--no-rerank` by a plain mix of BM25 and similarity."""

from collections import Counter
from collections.abc import Mapping, Sequence

from docspider.search import signals
from docspider.search.results import Mode
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store import ids

FUSION: Mapping[Mode, Mapping[str, float]] = {
    "keyword": {"bm25": 1.0},
    "hybrid": {"bm25": 0.2, "similarity": 0.8},
    "semantic": {"similarity": 1.0},
}

# Fitted by benchmarks/weights.py. A point is a factor of e in the odds that a section is the answer.
_MODES: tuple[Mode, ...] = ("hybrid", "keyword", "semantic")
_WEIGHTS = {
    "similarity": (11.3, 0, 20.7),
    "neighbours": (3.7, 0, 3.2),
    "page similarity": (2.2, 0, 1.1),
    "words": (4.7, 9.9, 0),
    "page words": (2.2, 2.8, 0),
    "title": (0, 2.9, 0),
    "opening": (0, 2.2, 0),
    "word order": (6.4, 5.6, 0),
    "defines": (2.4, 4.0, 0),
    "literal": (2.7, 2.7, 0),  # twice the fitted weight in keyword mode, so that `--no-cache` beats "no cache"
    "length": (2.8, 2.3, 3.4),
    "stub": (-3.9, -4.2, -4.1),
    "entry": (-1.3, -0.6, -0.9),
    "links": (2.1, 2.4, 1.4),
    "changelog": (-2.3, -2.9, -3.4),
}
WEIGHTS = {mode: {name: row[n] for name, row in _WEIGHTS.items() if row[n]} for n, mode in enumerate(_MODES)}
SAME_PAGE = -1.0  # for each better section of the same page
SOURCE_NAMED = 3.0


def fuse(candidates: Sequence[Candidate], analysed: AnalysedQuery, mode: Mode) -> list[Candidate]:
    similarity = [cosines.section for cosines in signals.cosines(candidates)]
    return _scored(candidates, {"bm25": [c.bm25 for c in candidates], "similarity": similarity}, FUSION[mode])


def rerank(candidates: Sequence[Candidate], analysed: AnalysedQuery, mode: Mode) -> list[Candidate]:
    if not candidates:
        return []
    ranked = _scored(candidates, signals.measure(candidates, analysed), WEIGHTS[mode])
    better: Counter[int] = Counter()
    for candidate in ranked:
        candidate.parts["same page"] = SAME_PAGE * better[candidate.row.page_id]
        candidate.parts["source named"] = SOURCE_NAMED * (ids.version_of(candidate.row.page_id) in analysed.named)
        better[candidate.row.page_id] += 1
    return _in_order(ranked)


def _scored(
    candidates: Sequence[Candidate], measured: Mapping[str, Sequence[float]], weights: Mapping[str, float]
) -> list[Candidate]:
    for n, candidate in enumerate(candidates):
        candidate.parts = {name: weight * measured[name][n] for name, weight in weights.items()}
    return _in_order(candidates)


def _in_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Sort by score. Ties go by address, since ids depend on the order in which pages arrived."""
    return sorted(candidates, key=lambda c: (-c.score, c.row.url, c.row.id))
