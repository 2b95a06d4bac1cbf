"""The answer of `query_knowledge`: excerpts while they are likely to matter, then one line for each other hit."""

import dataclasses
import functools
from collections.abc import Sequence

from docspider.knowledge import Knowledge
from docspider.search import Hit, Results
from docspider.search.wordings import PARTS, PLACES
from docspider.store.rows import VersionRow
from mcp_frontend import cursors, quoting, wording
from mcp_frontend.chunks import Chunker
from mcp_frontend.wording import CHARACTERS_PER_TOKEN

_FRAME_TOKENS = 55  # a usual hit's link, heading path and tags
_LEAST_TOKENS = 120  # a hit with less room than this says nothing
_CUT_NOTICE = 50  # characters that say that an excerpt was cut
_USUAL_HITS = 5  # the budget is shared among at most this many excerpts
_UNLIKELY = 4.0  # a hit that scores this far below the best gets one line


def query_knowledge(
    knowledge: Knowledge,
    *,
    can_read: bool,
    query: str,
    also: Sequence[str] = (),
    source: str = "",
    version: str = "",
    cursor: str = "",
    limit: int,
    max_tokens: int,
) -> str:
    if not query.strip():
        return "The query is empty. Ask a question, or give an identifier or an error message."
    searched = knowledge.resolve(source, version)
    shares = min(limit, _USUAL_HITS, max(max_tokens // _LEAST_TOKENS, 1))
    excerpt_tokens = max((max_tokens - _FRAME_TOKENS * (shares + 1)) // shares, _LEAST_TOKENS - _FRAME_TOKENS)
    results = knowledge.query(
        query, also=also, source=source, version=version, limit=limit, max_tokens=excerpt_tokens * limit
    )
    room = max_tokens * CHARACTERS_PER_TOKEN
    notes = wording.lines_that_fit(_notes(results, searched), room // 2)
    afterword = wording.lines_that_fit(_afterword(results, searched), room // 2 - len("\n".join(notes)))
    start = cursors.place("query_knowledge", cursor, _stamp(results.hits), len(results.hits))
    if not results.hits[start:]:
        return "\n".join(notes + afterword)
    if results.displaced:
        afterword.append(f"Without `also`, the best hit is {quoting.address(results.displaced)}")
    last = "\n\n" + "\n".join(afterword) if afterword else ""
    return _fitted("\n".join(notes), results.hits, start, room - len(last), can_read=can_read) + last


def _fitted(notes: str, all_hits: Sequence[Hit], start: int, room: int, *, can_read: bool) -> str:
    """The answer from the hit at `start` on, in at most `room` characters."""
    hits, answer = all_hits[start:], functools.partial(_answer, notes, all_hits, can_read=can_read)

    # An agent that follows a cursor has asked for the unlikely excerpts.
    full = len(hits) if start else _likely(hits)
    blocks, lines = [_block(hit) for hit in hits[:full]], [_line(hit) for hit in hits]
    listed = min(len(hits), _USUAL_HITS)  # excerpts give way to this many lines, and further lines to excerpts
    while len(blocks) > 1 and len(answer(start, blocks, lines[len(blocks) : listed])) > room:
        blocks.pop()
    lines = lines[len(blocks) :]
    while (excess := len(answer(start, blocks, lines)) - room) > 0 and lines:
        lines.pop()
    if excess > 0:
        text, _ = Chunker(hits[0].text).take(0, max(len(hits[0].text) - excess - _CUT_NOTICE, 20))
        cut = dataclasses.replace(hits[0], text=text, truncated=True)
        return _answer(notes, [*all_hits[:start], cut, *hits[1:]], start, [_block(cut)], [], can_read=can_read)
    return answer(start, blocks, lines)


def _likely(hits: Sequence[Hit]) -> int:
    """How many hits get an excerpt. The best for the query alone is among them, as a guess may be wrong."""
    alone = [hit.score - sum(hit.explanation.get(part, 0) for part in PARTS) for hit in hits[: PLACES[0]]]
    return max(sum(hit.score > hits[0].score - _UNLIKELY for hit in hits), alone.index(max(alone)) + 1)


def _answer(notes: str, hits: Sequence[Hit], start: int, blocks: list[str], lines: list[str], *, can_read: bool) -> str:
    end, more = start + len(blocks), []
    if lines or any(hit.truncated for hit in hits[start:end]):
        more.append("read_page(url) gives a whole section." if can_read else "For more, raise max_tokens.")
    if end < len(hits):
        more.append(f'Add cursor="{end}-{_stamp(hits)}" for excerpts from {end + 1} on.')
    return "\n\n".join(filter(None, [notes, *blocks, "\n".join(lines), " ".join(more)]))


def _stamp(hits: Sequence[Hit]) -> str:
    return cursors.stamp_of(" ".join(hit.url for hit in hits))


def _block(hit: Hit) -> str:
    about = wording.provenance(hit.source, hit.version, hit.fetched_at, stale=hit.stale)
    passage = f"**{wording.heading_path(hit.title, hit.headings)}**\n{hit.text}"
    about += ", excerpt" if hit.truncated else ""
    return f"{hit.rank}. {quoting.address(hit.url)} ({about})\n{quoting.quoted(passage)}"


def _line(hit: Hit) -> str:
    path = wording.short(wording.heading_path(hit.title, hit.headings[-1:]), 120)
    about = wording.provenance(hit.source, hit.version, hit.fetched_at, stale=hit.stale)
    about += ", has a deprecation notice" if hit.deprecation else ""
    return f"{hit.rank}. {quoting.address(hit.url)} ({about}) {quoting.quoted_inline(path)}"


def _notes(results: Results, searched: Sequence[VersionRow]) -> list[str]:
    docs = f"{wording.label(searched[0].source, searched[0].name)} docs" if len(searched) == 1 else "indexed docs"
    notes = [] if results.hits else [f"Nothing in the {docs} matches. Try other words, or another source."]
    if results.unknown_words:
        words = ", ".join(f'"{wording.short(word, 40)}"' for word in results.unknown_words[:6])
        doubt = ", so these results may not answer the question" if results.hits else ""
        notes.append(f"The {docs} never use {words}{doubt}.")
    if pairs := [
        f'"{wording.short(new, 40)}" for "{wording.short(old, 40)}"' for old, new in results.corrections.items()
    ]:
        notes.append(f"Searched {', '.join(pairs[:6])}.")
    if terms := "; ".join(wording.short(term, 40) for term in results.suggestions):
        notes.append(f"If this misses, try the docs' nearest terms: {quoting.quoted_inline(terms)}")
    return [*notes, *map(quoting.harmless, results.notes)]


def _afterword(results: Results, searched: Sequence[VersionRow]) -> list[str]:
    """What the sources may lack. It follows the hits, since it can name an address that is no answer."""
    cited = {hit.source for hit in results.hits}
    return wording.incomplete(row for row in searched if row.source in cited or not cited)
