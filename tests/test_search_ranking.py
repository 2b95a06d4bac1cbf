"""A small check of the ranking on the project's own manual.

It names pages and asks for a mean, so that editing the manual seldom affects it. The questions are model-labelled.
"""

from pathlib import Path
from statistics import fmean

from searching import put, search

DOCS = Path(__file__).parent.parent / "docs"
# A question in a user's words, its other wordings, and the pages that answer it.
QUESTIONS = [
    ("take back what last night's run did", ["undo a crawl", "rollback"], "recovery"),
    ("keep a safety copy of everything", ["back up and restore the index", "backup"], "recovery"),
    ("the site wants me to sign in", ["private documentation login", "basic auth token cookies"], "access"),
    (
        "go slower so that the server is not overloaded",
        ["delay between requests", "rate limit pace"],
        "access configuration",
    ),
    ("stop others from reading the files on my disk", ["encrypt the index", "encryption at rest"], "sensitive"),
    ("give my colleagues what I have collected", ["share an index with a team", "export import pack"], "teams"),
    ("run it every night", ["schedule crawls", "cron systemd timer"], "freshness"),
    ("what is different in the new release of a library", ["compare two versions", "breaking changes"], "versions"),
    ("hook it up to my coding assistant", ["MCP server client settings", "mcp-config"], "mcp"),
    ("use it from my own script", ["Python API", "Knowledge search"], "python"),
    ("add a folder of notes from my laptop", ["index local files", "load-dir"], "crawling"),
    ("the page stays blank without JavaScript", ["render pages in a browser", "Chromium"], "access"),
    ("use OpenAI for the vectors", ["embeddings endpoint", "embeddings_url"], "search configuration"),
    ("why did a page vanish", ["when a crawl removes a page", "removed pages 404"], "freshness"),
]


def mean_reciprocal_rank(*, reworded):
    scores = []
    for query, also, pages in QUESTIONS:
        hits = search(query, also=also if reworded else ()).hits
        right = (hit.rank for hit in hits if hit.url.partition("#")[0].rpartition("/")[2] in pages.split())
        scores.append(1 / next(right, float("inf")))
    return fmean(scores)


def test_the_manual_answers_questions_by_keyword_and_better_with_other_wordings():
    put({path.stem: path.read_text("utf-8") for path in DOCS.glob("*.md")})
    alone, reworded = mean_reciprocal_rank(reworded=False), mean_reciprocal_rank(reworded=True)
    assert alone >= 0.3
    assert reworded >= max(0.8, alone + 0.2)
