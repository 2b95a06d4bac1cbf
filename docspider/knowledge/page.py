"""The `Page` that `Knowledge` returns, and the cutting of sections out of a stored page."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from docspider import urls
from docspider.errors import NotStoredError
from docspider.names import lines
from docspider.records import MenuEntry, Section

_PDF_PAGE = re.compile(r"page=\d+")


@dataclass(frozen=True, kw_only=True)
class Page:
    """A page, or one of its sections with all that lies under it. Times are seconds since 1970."""

    text: str = field(repr=False)  # Markdown
    url: str  # with the section's anchor
    source: str
    version: str
    title: str  # the page's
    headings: tuple[str, ...]  # the section's heading path; empty for a whole page
    sections: Sequence[Section] = field(repr=False)  # those that the text spans, in order
    fetched_at: float  # last downloaded or confirmed
    etag: str
    last_modified: str
    content_hash: str  # of the whole page
    origin: Literal["cache", "fetch"]  # "fetch" if the site sent or confirmed it during this call
    age: float  # seconds
    fresh: bool  # within `max_staleness`, or confirmed during this call
    error: str = ""  # why a stale copy could not be refreshed
    also_at: tuple[str, ...] = ()  # the addresses of other definitions of the name that was asked for
    is_guess: bool = False  # nothing marks a definition of that name, and this is only the likeliest place
    deprecation: str = ""  # for a section, the notice of its class or page, if its own text does not show it

    @property
    def stale(self) -> bool:
        return not self.fresh

    @property
    def outline(self) -> list[MenuEntry]:
        """The sections within the text that have an anchor, each with its address and its heading or name."""
        address, entries = urls.split_anchor(self.url)[0], {}
        own = _identity(self.sections[0]) if self.sections else ""
        for section in self.sections[1:]:
            if section.headings and section.anchor and (key := _identity(section)) not in entries and key != own:
                name = section.symbols[0] if section.symbols and section.kind != "text" else section.headings[-1]
                # An entry counts as deeper than a heading beside it, so that a trimmed outline keeps the headings.
                level = len(section.headings) + (section.kind != "text")
                entries[key] = MenuEntry(urls.cite(address, section.anchor), name, level)
        top = min((entry.level for entry in entries.values()), default=0)
        return [replace(entry, level=entry.level - top) for entry in entries.values()]


def _identity(section: Section) -> object:
    """What the pieces of one long section share. In a PDF, their anchors only say which page they are on."""
    return section.headings if _PDF_PAGE.fullmatch(section.anchor) else section.anchor


@dataclass(frozen=True, slots=True)
class Name:
    """A name that the docs define, and where."""

    name: str
    url: str  # with the definition's anchor
    title: str  # the page's
    source: str
    version: str


class ParsedPage:
    """A stored page's Markdown and sections, from which single sections can be cut."""

    def __init__(self, markdown: str, sections: Sequence[Section]) -> None:
        self.markdown = markdown
        self.sections = sections
        self._anchors: dict[str, int] = {}
        for number, section in enumerate(sections):
            self._anchors.setdefault(section.anchor, number)
        for number, section in enumerate(sections):
            for anchor in section.other_anchors:
                self._anchors.setdefault(anchor, number)

    def find(self, url: str, anchor: str) -> int:
        """The number of the section that holds an anchor."""
        if (number := self._anchors.get(anchor)) is not None:
            return number
        spelt = urls.slug(anchor)
        for number, section in enumerate(self.sections):
            if spelt and spelt in map(urls.slug, (section.anchor, *section.headings[-1:])):
                return number
        import difflib

        near = difflib.get_close_matches(anchor[:200], self._anchors, n=3)
        advice = f"Did you mean {' or '.join(f'#{name}' for name in near)}?" if near else "Read it without the anchor."
        raise NotStoredError(f"{url} has no section #{anchor[:200]}. {advice}")

    def on_pdf_page(self, anchor: str) -> tuple[str, Sequence[Section]] | None:
        """All the sections that stand on the page which `page=N` names, with their Markdown. None for other anchors."""
        found = [it for it in self.sections if anchor == it.anchor or anchor in it.other_anchors]
        return (self.markdown[found[0].start : found[-1].end], found) if found and _PDF_PAGE.fullmatch(anchor) else None

    def cut(self, number: int, term: str = "", *, is_guess: bool = False) -> tuple[str, Sequence[Section]]:
        """A section with its subsections: their Markdown, and the sections themselves.

        With `term`, only the row or item that defines this name, if the section has one.
        """
        first = self.sections[number]
        if first.kind == "row":
            return first.text, [first]  # a row's text includes the table's header
        end, depth = number + 1, len(first.headings)
        while end < len(self.sections) and (later := self.sections[end]).headings[:depth] == first.headings:
            if len(later.headings) == depth and _identity(later) != _identity(first):
                break
            end += 1
        if first.kind == "entry" and not any(section.text for section in self.sections[number:end]):
            # An entry without text shares the explanation of the entry after it.
            end = next((n + 1 for n in range(end, len(self.sections)) if self.sections[n].text), end)
        text = self.markdown[first.start : self.sections[end - 1].end]
        if passage := term and lines.passage(text, term, first.end - first.start, is_guess=is_guess):
            return passage, [first]
        return text, self.sections[number:end]
