"""Turns ranked sections into hits with excerpts, dropping duplicates and keeping to the token budget."""

import time
from collections.abc import Iterable, Sequence

from docspider import urls
from docspider.search.excerpts import excerpt
from docspider.search.results import Hit
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store import ids
from docspider.store.matching import Matcher, SectionRow
from docspider.store.rows import VersionRow
from docspider.store.tokens import Stemmer

# In characters, four to a token.
ROOM = 1000
LEAST_ROOM = 240  # under a tight budget there are fewer hits, since a shorter excerpt is useless
SHORT = 300  # a section this short only introduces those under it

MOST_JOINED = 4
DISTINCTIVE_WORDS = 12


def hits(
    ranked: Iterable[Candidate],
    analysed: AnalysedQuery,
    matcher: Matcher,
    stemmer: Stemmer,
    *,
    versions: Sequence[VersionRow],
    limit: int,
    max_tokens: int | None,
) -> tuple[Hit, ...]:
    room = ROOM
    if max_tokens is not None:
        limit = min(limit, max(1, max_tokens * 4 // LEAST_ROOM))
        room = max_tokens * 4 // limit
    by_id, now = {version.id: version for version in versions}, time.time()
    found: list[Hit] = []
    seen: set[object] = set()  # ids of sections, and passages
    for candidate in ranked:
        row, stemmed = candidate.row, candidate.stemmed
        passage = stemmed.heading, stemmed.text, row.key if len(stemmed.text) < DISTINCTIVE_WORDS else None
        if row.id in seen or passage in seen:
            continue
        following = _following(row, matcher, seen)
        whole = "\n\n".join(filter(None, (row.text, *(f"#### {s.heading}\n\n{s.text}".strip() for s in following))))
        text = excerpt(whole, room, analysed.terms, analysed.query.literals, stemmed.heading, stemmer)
        seen.update((row.id, passage), (joined.id for joined in following if joined.text in text))
        version = by_id[ids.version_of(row.page_id)]
        hit = Hit(
            url=urls.cite(row.url, row.anchor),
            source=version.source,
            version=version.name,
            title=row.title,
            headings=row.headings,
            text=text,
            score=round(candidate.score, 4),
            rank=len(found) + 1,
            similarity=None if candidate.similarity is None else round(candidate.similarity, 4),
            fetched_at=row.fetched_at,
            stale=now - row.fetched_at > row.ttl,
            truncated=text != whole,
            explanation={name: round(part, 4) for name, part in candidate.parts.items() if part},
        )
        found.append(hit)
        if len(found) == limit:
            break
    return tuple(found)


def _following(row: SectionRow, matcher: Matcher, seen: set[object]) -> list[SectionRow]:
    """The sections to show with a short one: its subsections, or after a bare heading the next one with text."""
    following: list[SectionRow] = []
    length, depth = len(row.text), len(row.headings)
    if length < SHORT:
        for section in matcher.sections(range(row.id + 1, row.id + 1 + MOST_JOINED)):
            under = 0 < depth < len(section.headings) and section.headings[:depth] == row.headings
            shares_text = not length and len(section.headings) >= depth
            if section.id in seen or length >= ROOM or not (under or shares_text):
                break
            following.append(section)
            length += len(section.text)
    return following
