"""The manual's own terms that lie nearest to a query which it answers badly."""

import re
from collections.abc import Sequence

from docspider.markup import unnumbered
from docspider.search.query import Term
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store import matching, tokens
from docspider.store.matching import Matcher, SectionRow

MOST = 6
NEAREST = 20  # candidates whose headings are considered
MOST_WORDS = 5  # in a term
SHARED_START = 4  # letters that a heading's word must share with an unknown word
WEAK_SHARE = 0.5  # of the query's words, in the best section

_ARGUMENTS = re.compile(r" ?[(=].*| [—–] .*")


def is_weak(wordings: Sequence[AnalysedQuery], ranked: Sequence[Candidate]) -> bool:
    """Whether the best section has less than half of the words of each wording."""
    if not ranked:
        return True
    return "definition" not in ranked[0].parts and all(ranked[0].share_of(it.query) < WEAK_SHARE for it in wordings)


def nearest_terms(
    analysed: AnalysedQuery,
    unknown: Sequence[Term],
    ranked: Sequence[Candidate],
    matcher: Matcher,
    among: set[int] | None,
) -> tuple[str, ...]:
    """Headings and names that start like an unknown word, then those of the sections nearest in meaning."""
    starts = [term.text[: max(SHARED_START, len(term.text) * 3 // 5)] for term in unknown if term.text.isalpha()]
    starts = [start for start in starts if len(start) >= SHARED_START]
    alike = matcher.best(matching.in_headings(matching.any_start(starts)), MOST // 2, among) if starts else []
    nearest = sorted(ranked, key=lambda candidate: -(candidate.similarity or 0))[:NEAREST]
    asked = set(tokens.words(analysed.query.text.lower()))
    terms: dict[str, str] = {}
    for row in (*matcher.sections(id_ for id_, _ in alike), *(candidate.row for candidate in nearest)):
        words = tokens.words((term := _term(row)).lower())
        if len(words) <= MOST_WORDS and not asked.issuperset(words):
            terms.setdefault(term.lower(), term)
    return tuple(terms.values())[:MOST]


def _term(row: SectionRow) -> str:
    """A section's heading, or its page's title if the heading is one plain word such as "Example"."""
    heading = unnumbered(row.heading or row.title)
    return _ARGUMENTS.sub("", unnumbered(row.title) if row.kind == "text" and heading.isalpha() else heading).strip()
