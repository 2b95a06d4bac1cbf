"""Turns ranked sections into hits with excerpts, dropping duplicates and keeping to the token budget."""

import functools
import time
from collections.abc import Iterable, Sequence

from docspider import urls
from docspider.search import deprecation, tables
from docspider.search.corpus import Corpus
from docspider.search.excerpts import GAP, excerpt
from docspider.search.results import Hit
from docspider.search.signals import AnalysedQuery, Candidate
from docspider.store import ids
from docspider.store.matching import Matcher, SectionRow
from docspider.store.rows import VersionRow

# In characters, four to a token.
ROOM = 1000
LEAST_ROOM = 240  # under a tight budget there are fewer hits, since a shorter excerpt is useless
SHORT = 300  # a section this short only introduces those under it

MOST_JOINED = 4
MOST_SKIPPED = 30  # sections that are searched for the text of a bare heading, or the start of a table
DISTINCTIVE_WORDS = 12


def hits(
    ranked: Iterable[Candidate],
    asked: Sequence[AnalysedQuery],
    corpus: Corpus,
    *,
    versions: Sequence[VersionRow],
    limit: int,
    max_tokens: int | None,
) -> tuple[Hit, ...]:
    """`asked` is the query and then its other wordings, whose words also guide the excerpts."""
    terms = list({it.term.spellings: it for wording in reversed(asked) for it in wording.terms}.values())
    literals = list(dict.fromkeys(literal for wording in asked for literal in wording.query.literals))
    matcher, stemmer = corpus.matcher, corpus.stemmer
    maybe_deprecated = corpus.cached_matches(deprecation.WORDS)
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
        if not (whole := _body(row, following, "definition" in candidate.parts)):
            continue
        whole = tables.readable(whole, room - len(GAP), _earlier_labels(row, matcher))
        shorten = functools.partial(
            excerpt, whole, terms=terms, literals=literals, heading=stemmed.heading, stemmer=stemmer
        )
        text = shown = shorten(room)
        notice, subject = deprecation.notice(row, matcher, maybe_deprecated)
        if notice and notice.removesuffix(" …") not in " ".join(text.split()):
            lead = f"> **{subject}:** {notice}"[: room // 2] + "\n\n"
            text = lead + (shown := shorten(max(room - len(lead), 1)))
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
            truncated=shown != whole,
            explanation={name: round(part, 4) for name, part in candidate.parts.items() if part},
            deprecation=notice,
        )
        found.append(hit)
        if len(found) == limit:
            break
    return tuple(found)


def _body(row: SectionRow, following: Sequence[SectionRow], is_definition: bool) -> str:
    """The text to show for a section. An undocumented name shows its signature, and a bare heading nothing."""
    if any(it.text.strip() for it in (row, *following)):
        parts = row.text, *(f"#### {it.heading}\n\n{it.text}".strip() for it in following)
        return "\n\n".join(filter(None, parts))
    return f"`{row.heading or row.title}`" if row.kind != "text" or is_definition else ""


def _earlier_labels(row: SectionRow, matcher: Matcher) -> str:
    """The names of the columns of a table that this section continues, if the site did not mark them as a header."""
    if not tables.opens_without_header(row.text):
        return ""
    path, start = row.headings[: -1 if row.kind == "row" else None], ""
    for earlier in matcher.sections(range(row.id - 1, row.id - 1 - MOST_SKIPPED, -1)):
        continues = earlier.page_id == row.page_id and earlier.headings[: len(path)] == path
        if not continues or not earlier.text.endswith("|"):
            break
        start = earlier.text
        if not tables.is_only_a_table(start):
            break
    return tables.last_labels(start)


def _following(row: SectionRow, matcher: Matcher, seen: set[object]) -> list[SectionRow]:
    """The sections to show with a short one: its subsections, or after a bare heading the next one with text."""
    following: list[SectionRow] = []
    length, depth = len(row.text), len(row.headings)
    if length < SHORT:
        for section in matcher.sections(range(row.id + 1, row.id + 1 + (MOST_JOINED if length else MOST_SKIPPED))):
            under = 0 < depth < len(section.headings) and section.headings[:depth] == row.headings
            shares_text = not length and len(section.headings) >= depth
            if (
                section.id in seen
                or length >= ROOM
                or (length and len(following) >= MOST_JOINED)
                or not (under or shares_text)
            ):
                break
            following.append(section)
            length += len(section.text)
    return following[-MOST_JOINED:]
