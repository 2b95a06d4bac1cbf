"""Fit the reranker's weights, and score them on sites that the fit has not seen.

    python benchmarks/weights.py SITES_FOLDER HOME

HOME is the data folder that `answers.py --home` filled.
"""

import os
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from answers import load_sites, question_sets

from docspider import Knowledge
from docspider.search import ranking, signals

# The vendors' questions avoid their manuals' words on purpose, so they would teach a keyword search to shun titles.
NOT_FOR_KEYWORDS = "vendors"
PULL_TO_ZERO = 0.02
RIGHT_PAGE = 0.3  # the worth of a section that does not answer, on a page that does


@dataclass
class Example:
    group: str
    site: str
    signals: np.ndarray  # a row for each candidate
    worth: np.ndarray
    pages: list[int]


def example(knowledge: Knowledge, group: str, question: dict, mode: str, judge) -> Example | None:
    from sites import page_key

    rank_all = mock.patch("docspider.search.candidates.STEMMED", 1000)
    with rank_all, mock.patch.object(ranking, "rerank", wraps=ranking.rerank) as rerank:
        knowledge.search(question["query"], source=question["site"], mode=mode)
    candidates, analysed, _ = rerank.call_args.args
    if not candidates:
        return None
    measured, right = signals.measure(candidates, analysed), set(map(page_key, question["answers"]))

    def worth(row) -> float:
        if page_key(row.url) not in right:
            return 0.0
        result = {"url": row.url, "text": row.text}
        return 1.0 if any(judge.answers(result, label) for label in question["answers"]) else RIGHT_PAGE

    table = np.array([measured[name] for name in ranking.WEIGHTS[mode]]).T
    rows = [candidate.row for candidate in candidates]
    return Example(group, question["site"], table, np.array(list(map(worth, rows))), [row.page_id for row in rows])


def fit(examples: list[Example]) -> np.ndarray:
    """Newton's method on the softmax likelihood of the right sections."""
    examples = [example for example in examples if example.worth.any()]
    scale = np.concatenate([example.signals for example in examples]).std(axis=0) + 1e-9
    weights = np.zeros(len(scale))
    for _ in range(20):
        slope, curve = PULL_TO_ZERO * weights, PULL_TO_ZERO * np.eye(len(scale))
        for example in examples:
            table = example.signals / scale
            odds = np.exp(table @ weights - (table @ weights).max())
            chosen, deserved = odds / odds.sum(), odds * example.worth / (odds @ example.worth)
            centred = table - chosen @ table
            slope += (chosen - deserved) @ table / len(examples)
            curve += (centred.T * chosen) @ centred / len(examples)
        weights -= np.linalg.solve(curve, slope)
    return weights / scale


def first_right_rank(example: Example, weights: np.ndarray) -> float:
    scores, better = example.signals @ weights, Counter()
    for n in np.argsort(-scores):
        scores[n] += ranking.SAME_PAGE * better[example.pages[n]]
        better[example.pages[n]] += 1
    return next((rank for rank, n in enumerate(np.argsort(-scores)[:10], 1) if example.worth[n]), np.inf)


def main(sites_folder: Path, home: Path) -> None:
    all_sets = {name: it for name, it in question_sets(sites_folder).items() if name != "held-out"}
    import relevance

    names = (question["site"] for questions in all_sets.values() for question in questions)
    judges = {site.name: relevance.Judge(site) for site in load_sites(names)}
    for mode in ranking.WEIGHTS:
        sets = {name: it for name, it in all_sets.items() if mode != "keyword" or name != NOT_FOR_KEYWORDS}
        examples = []
        for group, questions in sets.items():
            os.environ["DOCSPIDER_HOME"] = str(home / group)
            knowledge = Knowledge(offline=True)
            made = (example(knowledge, group, q, mode, judges[q["site"]]) for q in questions if q["answers"])
            examples += filter(None, made)
        print(mode, dict(zip(ranking.WEIGHTS[mode], fit(examples).round(1).tolist(), strict=True)))
        unseen = {site: fit([e for e in examples if e.site != site]) for site in {e.site for e in examples}}
        for group, questions in sets.items():
            ranks = np.array([first_right_rank(e, unseen[e.site]) for e in examples if e.group == group])
            count = sum(bool(question["answers"]) for question in questions)
            print(
                f"  {group}, site left out: MRR@10 {sum(1 / ranks) / count:.3f}  page@5 {sum(ranks <= 5) / count:.3f}"
            )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        raise SystemExit(__doc__)
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
