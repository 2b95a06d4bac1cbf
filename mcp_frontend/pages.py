"""The answer of `read_page`."""

import re

from docspider import urls
from docspider.errors import ConfigError
from docspider.knowledge import Knowledge, Page
from docspider.markup import rewrite_links
from docspider.search import Cache
from mcp_frontend import quoting, wording
from mcp_frontend.chunks import Chunker
from mcp_frontend.wording import CHARACTERS_PER_TOKEN

_FRAME = 200  # characters for the tags and the way to continue
_TEXTS_KEPT = 16


class PageReader:
    """Answers `read_page`, caching each page's text for the calls that continue it."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._texts: Cache[tuple[object, ...], Chunker] = Cache(_TEXTS_KEPT, knowledge.settings.cache_ttl)

    def read_page(self, *, url: str, cursor: str, version: str, max_tokens: int) -> str:
        return self.answer(self._knowledge.read(url, version=version), cursor=cursor, max_tokens=max_tokens)

    def answer(self, page: Page, *, cursor: str, max_tokens: int, why_stale: str = "") -> str:
        key = page.url, page.content_hash, page.headings, len(page.text)
        chunker = self._texts.get(key, lambda: Chunker(_with_useful_links(page)))
        length, stamp = len(chunker.text), page.content_hash[-4:]
        start = _offset(cursor, stamp, length)
        about = wording.provenance(page.source, page.version, page.fetched_at, stale=page.stale)
        head = f"{quoting.address(page.url)} ({about})"
        head += (
            f"\nIt could not be refreshed: {quoting.quoted_inline(wording.short(why_stale, 200))}" if why_stale else ""
        )
        above = f"**{wording.heading_path(page.title, page.headings)}**\n" if len(page.headings) > 1 else ""
        room = max(max_tokens * CHARACTERS_PER_TOKEN - len(head) - len(above) - _FRAME, 80)
        outline = _outline(page, room // 4) if not start and length > room else ""
        text, end = chunker.take(start, room - len(outline))
        parts = [f"{head}\n{quoting.quoted(above + text)}", outline]
        if end < length:
            left = (length - end) // CHARACTERS_PER_TOKEN
            parts.append(f'Cut: about {left:,} tokens remain. To continue, call read_page with cursor="{end}-{stamp}".')
        return "\n\n".join(filter(None, parts))


def _offset(cursor: str, stamp: str, length: int) -> int:
    if cursor.strip() in ("", "0"):
        return 0
    if not (found := re.fullmatch(r"(\d{1,12})-(\w{4})", cursor.strip())):
        raise ConfigError("That cursor did not come from read_page. Call it without a cursor to start at the top.")
    if found[2] != stamp or int(found[1]) >= length:
        raise ConfigError("That cursor is for another URL, or the page has changed. Call read_page without a cursor.")
    return int(found[1])


def _with_useful_links(page: Page) -> str:
    """Drop most link addresses, which can take more room than the text.

    The first link to each other page stays, unless it is a code name with an anchor, which `read_page` finds by name.
    """
    seen = {urls.page_key(page.url)}

    def rewrite(label: str, target: str) -> str:
        if (key := urls.page_key(target)) in seen or (label.startswith("`") and "#" in target):
            return label
        seen.add(key)
        return f"[{label}]({target})"

    return rewrite_links(page.text, rewrite)


def _outline(page: Page, room: int) -> str:
    lines: dict[str, tuple[int, str]] = {}
    for section in page.sections[1:]:
        if section.anchor not in ("", page.sections[0].anchor) and section.headings:
            name = section.symbols[0] if section.symbols and section.kind != "text" else section.headings[-1]
            link = urls.cite(page.url, section.anchor).removeprefix(urls.split_anchor(page.url)[0])
            line = link if name == section.anchor else f"{wording.short(name, 60)} {link}"
            # An entry counts as deeper than a heading beside it, so that headings are the last to be left out.
            lines.setdefault(section.anchor, (len(section.headings) + (section.kind != "text"), f"- {line}"))
    if not (kept := wording.trimmed_outline([*lines.values()], room - 140)):
        return ""
    extent = f" ({len(kept)} of {len(lines)} sections)" if len(kept) < len(lines) else ""
    return f"Outline{extent}; add an anchor to the page's URL to read that section:\n" + quoting.quoted("\n".join(kept))
