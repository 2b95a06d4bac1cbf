"""The order of the candidates: a plain fusion, and the reranking that normally replaces it."""

from collections import Counter
from collections.abc import Mapping, Sequence

from docspider.search import signals
from docspider.search.results import Mode
from docspider.search.signals import Candidate, Wanted

FUSION: Mapping[Mode, Mapping[str, float]] = {
    "keyword": {"bm25": 1.0},
    "hybrid": {"bm25": 0.2, "similarity": 0.8},
    "semantic": {"similarity": 1.0},
}

_K = {
    "words": 6,
    "defines": 3.3,
    "changelog": -2,
    "length": 3.6,
    "page words": 3,
    "links": 3,
    "word order": 3.3,
    "literal": 2.7,
    "title": 2.5,
    "opening": 2.5,
    "entry": -0.85,
    "bm25": 2.8,
}
WEIGHTS: Mapping[Mode, Mapping[str, float]] = {
    "keyword": _K,
    "hybrid": {**_K, "similarity": 20.0},
    "semantic": {"similarity": 20.0},
}
SAME_PAGE = -1.0  # for each better section of the same page


def fuse(candidates: Sequence[Candidate], wanted: Wanted, mode: Mode) -> list[Candidate]:
    return _scored(candidates, _retrieval(candidates), FUSION[mode])


def rerank(candidates: Sequence[Candidate], wanted: Wanted, mode: Mode) -> list[Candidate]:
    if not candidates:
        return []
    ranked = _scored(candidates, _retrieval(candidates) | signals.measure(candidates, wanted), WEIGHTS[mode])
    better: Counter[int] = Counter()
    for candidate in ranked:
        candidate.parts["same page"] = SAME_PAGE * better[candidate.row.page_id]
        better[candidate.row.page_id] += 1
    return _in_order(ranked)


def _retrieval(candidates: Sequence[Candidate]) -> dict[str, list[float]]:
    """A section that still waits for its vector is taken to be as like the query as the tenth best."""
    known = sorted((c.similarity for c in candidates if c.similarity is not None), reverse=True)
    guess = known[:10][-1] if known else 0.0
    return {
        "bm25": [c.bm25 for c in candidates],
        "similarity": [guess if c.similarity is None else c.similarity for c in candidates],
        "page similarity": [guess if c.page_similarity is None else c.page_similarity for c in candidates],
    }


def _scored(
    candidates: Sequence[Candidate], measured: Mapping[str, Sequence[float]], weights: Mapping[str, float]
) -> list[Candidate]:
    for n, candidate in enumerate(candidates):
        candidate.parts = {name: weight * measured[name][n] for name, weight in weights.items()}
    return _in_order(candidates)


def _in_order(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Ties go by address, since ids depend on the order in which pages arrived."""
    return sorted(candidates, key=lambda c: (-c.score, c.row.url, c.row.id))
