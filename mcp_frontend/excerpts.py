"""The answer of `query_knowledge`."""

from collections.abc import Sequence

from docspider.knowledge import Knowledge
from docspider.search import Hit, Results
from docspider.store.rows import VersionRow
from mcp_frontend import quoting, wording
from mcp_frontend.chunks import Chunker
from mcp_frontend.wording import CHARACTERS_PER_TOKEN

_FRAME_TOKENS = 55  # a usual hit's link, heading path and tags
_LEAST_TOKENS = 120  # a hit with less room than this says nothing


def query_knowledge(
    knowledge: Knowledge, *, can_read: bool, query: str, source: str, version: str, limit: int, max_tokens: int
) -> str:
    if not query.strip():
        return "The query is empty. Ask a question, or give an identifier or an error message."
    searched = knowledge.resolve(source, version)
    limit = min(limit, max(max_tokens // _LEAST_TOKENS, 1))
    room, excerpt_tokens = max_tokens * CHARACTERS_PER_TOKEN, max_tokens - _FRAME_TOKENS * (limit + 1)
    notes: list[str] = []
    for _ in range(2):  # a second round is needed only if long links or warnings took extra room
        results = knowledge.query(
            query, source=source, version=version, limit=limit, max_tokens=max(excerpt_tokens, 30)
        )
        # the search gives some notes only once
        notes = notes or wording.lines_that_fit(_notes(results, searched), room // 2)
        blocks = [_block(hit, hit.text) for hit in results.hits]
        if (excess := len(answer := _answer(notes, blocks, results.hits, can_read=can_read)) - room) <= 0:
            return answer
        excerpt_tokens = sum(len(hit.text) for hit in results.hits) // CHARACTERS_PER_TOKEN - excess // 3 - limit
    while len(blocks) > 1 and excess > 0:
        excess -= len(blocks.pop())
    if excess > 0 and blocks:
        text = results.hits[0].text
        blocks = [_block(results.hits[0], Chunker(text).take(0, max(len(text) - excess, 20))[0])]
    return _answer(notes, blocks, results.hits, can_read=can_read)


def _answer(notes: list[str], blocks: list[str], hits: Sequence[Hit], *, can_read: bool) -> str:
    more = "read_page(url) gives a whole section." if can_read else "For more, raise max_tokens."
    cut = [more] if any(hit.truncated for hit in hits) or len(blocks) < len(hits) else []
    return "\n\n".join([*(["\n".join(notes)] if notes else []), *blocks, *cut])


def _block(hit: Hit, text: str) -> str:
    about = wording.provenance(hit.source, hit.version, hit.fetched_at, stale=hit.stale)
    passage = f"**{wording.heading_path(hit.title, hit.headings)}**\n{text}"
    about += ", excerpt" if hit.truncated else ""
    return f"{hit.rank}. {quoting.address(hit.url)} ({about})\n{quoting.quoted(passage)}"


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
    cited = {hit.source for hit in results.hits}
    return (
        notes
        + wording.incomplete(row for row in searched if row.source in cited or not cited)
        + [*map(quoting.harmless, results.notes)]
    )
