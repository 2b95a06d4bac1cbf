"""The answer of `read_page`: a page or section, its outline, or the names that fit a pattern."""

import itertools
from collections.abc import Sequence

from docspider import urls
from docspider.knowledge import Knowledge, Name, Page
from docspider.knowledge.contents import common_folder
from docspider.knowledge.lookup import CandidatesError, PatternError
from docspider.markup import rewrite_links
from docspider.search import Cache
from docspider.terminal import count
from mcp_frontend import cursors, quoting, wording
from mcp_frontend.chunks import Chunker
from mcp_frontend.wording import CHARACTERS_PER_TOKEN

_FRAME = 200  # characters for the tags and the way to continue
_TEXTS_KEPT = 16
_MOST_NAMESAKES = 3


class PageReader:
    """Answers `read_page`, caching each page's text for the calls that continue it."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._texts: Cache[tuple[object, ...], Chunker] = Cache(_TEXTS_KEPT, knowledge.settings.cache_ttl)

    def read_page(self, *, url: str, source: str, version: str, outline: bool, cursor: str, max_tokens: int) -> str:
        try:
            page = self._knowledge.read(url, source=source, version=version)
        except PatternError:
            return _names(self._knowledge.names(url, source=source, version=version), cursor, max_tokens)
        except CandidatesError as error:
            if not error.is_cut:
                raise
            head, lines = quoting.harmless(error.advice), Chunker(quoting.harmless("\n".join(error.candidates)))
            return f"{head}\n{_part(lines, cursor, max_tokens * CHARACTERS_PER_TOKEN - len(head) - _FRAME)}"
        return self.answer(page, outline=outline, cursor=cursor, max_tokens=max_tokens)

    def answer(self, page: Page, *, outline: bool, cursor: str, max_tokens: int, why_stale: str = "") -> str:
        about = wording.provenance(page.source, page.version, page.fetched_at, stale=page.stale)
        head = f"{quoting.address(page.url)} ({about})"
        head += (
            f"\nIt could not be refreshed: {quoting.quoted_inline(wording.short(why_stale, 200))}" if why_stale else ""
        )
        head += "\nNo definition was found. This is the likeliest place that has the name." if page.is_guess else ""
        room = max_tokens * CHARACTERS_PER_TOKEN - len(head) - _FRAME
        if outline:
            lines = "\n".join("  " * level + line for level, line in _outline_lines(page))
            head += "\nOutline; add an anchor to the page's URL to read that section:" if lines else ""
            return (
                f"{head}\n{_part(Chunker(lines), cursor, room - 70) if lines else 'It has no sections with anchors.'}"
            )
        key = page.url, page.content_hash, page.headings, len(page.text)
        chunker = self._texts.get(key, lambda: Chunker(quoting.harmless(_with_useful_links(page))))
        above = f"**{wording.heading_path(page.title, page.headings)}**\n" if len(page.headings) > 1 else ""
        above += f"> {quoting.harmless(page.deprecation)}\n\n" if page.deprecation else ""
        notes = ""
        if cursors.is_first(cursor):
            notes = _short_outline(page, room // 4) if len(chunker.text) > room - len(above) else ""
            notes += _namesakes(page.also_at, room // 4)
        return f"{head}\n{_part(chunker, cursor, room, above=above, notes=notes)}"


def _part(chunker: Chunker, cursor: str, room: int, *, above: str = "", notes: str = "") -> str:
    """The part of a text that a cursor names, as a quotation, with the cursor for the next."""
    length, stamp = len(chunker.text), cursors.stamp_of(chunker.text)
    start = cursors.place("read_page", cursor, stamp, length)
    text, end = chunker.take(start, max(room - len(above) - len(notes), 80))
    answer = quoting.quoted(above + text) + notes
    if end < length:
        left = (length - end) // CHARACTERS_PER_TOKEN
        answer += f"\n\nCut: about {left:,} tokens remain. To continue, {cursors.advice('read_page', end, stamp)}"
    return answer


def _names(names: Sequence[Name], cursor: str, max_tokens: int) -> str:
    if not names:
        return "No name fits that pattern. `*` stands for any characters, as in *Timeout*. Or search for the subject."
    folder = common_folder(urls.split_anchor(name.url)[0] for name in names)
    pages = itertools.groupby(names, lambda name: (urls.split_anchor(name.url)[0], name.source, name.version))
    versions = dict.fromkeys(f"{name.source} {wording.version_name(name.version)}" for name in names)
    lines = (
        f"{url.removeprefix(folder) or './'}: " + ", ".join(wording.short(name.name, 200) for name in group)
        for (url, *_), group in pages
    )
    head = f"{count(len(names), 'name')} in {wording.short(', '.join(versions), 200)}, by page"
    head += f" under {quoting.address(folder)}" if folder else ""
    head += ". read_page(name) gives a definition."
    chunker = Chunker(quoting.harmless("\n".join(lines)))
    return f"{head}\n{_part(chunker, cursor, max_tokens * CHARACTERS_PER_TOKEN - len(head) - _FRAME)}"


def _namesakes(addresses: Sequence[str], room: int) -> str:
    if not (shown := wording.lines_that_fit(map(quoting.address, addresses[:_MOST_NAMESAKES]), room - 50)):
        return ""
    rest = f" and in {len(addresses) - len(shown)} more places" if len(shown) < len(addresses) else ""
    return f"\n\nAlso defined at {' '.join(shown)}{rest}"


def _with_useful_links(page: Page) -> str:
    """Drop most link addresses, which can take more room than the text.

    The first link to each place on this page stays, as its anchor. So does the first link to each other page, unless
    it is a code name with an anchor, which `read_page` finds by name.
    """
    own, seen = urls.page_key(page.url), {urls.split_anchor(page.url)[1], ""}

    def rewrite(label: str, target: str) -> str:
        if (key := urls.page_key(target)) == own:
            key, target = urls.split_anchor(target)[1], _anchor(target)
        elif label.startswith("`") and "#" in target:
            return label
        if key in seen:
            return label
        seen.add(key)
        return f"[{label}]({target})"

    return rewrite_links(page.text, rewrite)


def _anchor(url: str) -> str:
    """What has to be added to a page's address to name a place on it."""
    address, anchor = urls.split_anchor(url)
    return urls.cite(address, anchor).removeprefix(address)


def _outline_lines(page: Page) -> list[tuple[int, str]]:
    return [
        (entry.level, f"- {link}" if link == f"#{entry.title}" else f"- {wording.short(entry.title, 60)} {link}")
        for entry in page.outline
        for link in [_anchor(entry.url)]
    ]


def _short_outline(page: Page, room: int) -> str:
    lines = _outline_lines(page)
    if not (kept := wording.trimmed_outline(lines, room - 170)):
        return ""
    extent = f" ({len(kept)} of {len(lines)} sections; outline=true gives all)" if len(kept) < len(lines) else ""
    quotation = quoting.quoted("\n".join(kept))
    return f"\n\nOutline{extent}; add an anchor to the page's URL to read that section:\n{quotation}"
