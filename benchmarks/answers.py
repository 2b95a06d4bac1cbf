"""Score search on labelled questions about real sites.

    python benchmarks/answers.py SITES_FOLDER [--set NAME] [--home FOLDER] [--keyword-only] [--misses]

SITES_FOLDER holds the sites, the questions on the four manuals, and the judge, in sites/, questions/ and acceptance/.
More manifests are in benchmarks/sites/. One that names a repository needs a clone of it:

    git clone --bare https://github.com/OWNER/NAME $DOC_SITES_REPOS/OWNER+NAME/repo
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from docspider import Knowledge

OWN_SITES = Path(__file__).with_name("sites")
OWN_QUESTIONS = {
    "sites": "questions.jsonl",
    "vendors": "vendor_questions.jsonl",
    "held-out": "held_out_questions.jsonl",
}


def read(*paths: Path) -> list[dict]:
    return [json.loads(line) for path in paths for line in path.read_text("utf-8").splitlines()]


def question_sets(sites_folder: Path) -> dict[str, list[dict]]:
    """It also makes the judge importable."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(sites_folder.resolve() / "acceptance"))
    own = {name: read(Path(__file__).with_name(file)) for name, file in OWN_QUESTIONS.items()}
    return {"manuals": read(*sorted((sites_folder / "questions").glob("*answerable.jsonl"))), **own}


def load_sites(names: Iterable[str]) -> list:
    """Each site by its manifest, which is ours or in the sites folder."""
    import sites

    return [
        site
        for name in sorted(set(names))
        for site in sites.load([name], OWN_SITES if (OWN_SITES / f"{name}.json").exists() else sites.MANIFESTS)
    ]


def crawl(home: Path, names: Iterable[str], *, embeddings: bool) -> None:
    """Sites that the data folder already has are left as they are."""
    import product
    import sites

    docspider = product.Product(home, embeddings=embeddings)
    for site in load_sites(names):
        if not (home / "docs" / site.name).exists():
            with sites.serve(site) as server:
                run = docspider.crawl(f"{server.origin}/{site.start.lstrip('/')}", site.name)
            print(f"{site.name}: {run.cpu:.0f} CPU s, exit {run.code}", file=sys.stderr)


def score(
    knowledge: Knowledge, questions: list[dict], *, named: bool, misses: bool, also: bool = False, **options: object
) -> str:
    """Unless the source is `named`, all are searched, and a hit in another one counts as wrong."""
    import relevance

    judges = {site.name: relevance.Judge(site) for site in load_sites(q["site"] for q in questions)}
    rows = []
    for question in questions:
        site = question["site"]
        hits = knowledge.search(
            question["query"], also=question.get("also", ()) if also else (), source=site if named else None, **options
        )
        results = [{"url": hit.url if hit.source == site else "/elsewhere", "text": hit.text} for hit in hits]
        row = judges[site].score(question["answers"], results)
        row["links work"] = all(judges[site].target(hit.url) is not None for hit in hits[:5] if hit.source == site)
        rows.append(row | {"tokens@5": sum(len(hit.text) for hit in hits[:5]) / 4})
        if misses and not row["passage@5"]:
            print("miss:", question["query"], question["answers"], [hit.url for hit in hits[:3]], file=sys.stderr)
    return "  ".join(f"{name} {statistics.fmean(row[name] for row in rows):.3g}" for name in rows[0])


def warned(knowledge: Knowledge, questions: list[dict]) -> str:
    answers = [knowledge.query(question["query"], source=question["site"], mode="keyword") for question in questions]
    never = sum(bool(answer.unknown_words) for answer in answers)
    barely = sum(any("in passing" in note for note in answer.notes) for answer in answers)
    return f"{never + barely} of {len(answers)} ({barely} for a passing mention)"


def report(name: str, questions: list[dict], modes: list[str], *, misses: bool) -> None:
    knowledge = Knowledge(offline=True)
    answerable = [question for question in questions if question["answers"]]
    print(f"{name}: {len(answerable)} questions")
    for mode in modes:
        print(f"  {mode:24}", score(knowledge, answerable, named=True, misses=misses and mode == modes[0], mode=mode))
        if any("also" in question for question in answerable):
            print(
                f"  {f'{mode}, other wordings':24}",
                score(knowledge, answerable, named=True, misses=False, also=True, mode=mode),
            )
    if calls := [question | {"query": question["rewritten"]} for question in answerable if "rewritten" in question]:
        label = f"{modes[0]}, the whole call"
        print(f"  {label:24}", score(knowledge, calls, named=True, misses=False, also=True, mode=modes[0]))
    for label, options in (("no rerank", {"named": True, "rerank": False}), ("all sources", {"named": False})):
        print(f"  {f'{modes[0]}, {label}':24}", score(knowledge, answerable, misses=False, mode=modes[0], **options))
    print("  warned, unanswerable    ", warned(knowledge, [q for q in questions if not q["answers"]]))
    print("  warned, answerable      ", warned(knowledge, answerable))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sites_folder", type=Path)
    parser.add_argument("--set", choices=["manuals", *OWN_QUESTIONS], help="only these questions")
    parser.add_argument("--home", type=Path, help="a data folder to keep between runs")
    parser.add_argument("--keyword-only", action="store_true")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    sets = question_sets(options.sites_folder)
    modes = ["keyword"] if options.keyword_only else ["hybrid", "keyword", "semantic"]
    with tempfile.TemporaryDirectory() as scratch:
        for name, questions in sets.items():
            if options.set not in (None, name):
                continue
            home = (options.home or Path(scratch)).resolve() / name
            home.mkdir(parents=True, exist_ok=True)
            os.environ["DOCSPIDER_HOME"] = str(home)
            crawl(home, {question["site"] for question in questions}, embeddings=not options.keyword_only)
            report(name, questions, modes, misses=options.misses)


if __name__ == "__main__":
    main()
