"""Finds the stored page or section that an address or a name refers to."""

import enum
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from docspider import urls, versions
from docspider.config import Settings
from docspider.errors import ConfigError, NotStoredError
from docspider.knowledge.page import ParsedPage
from docspider.knowledge.sources import SourceCatalog
from docspider.knowledge.stats import ReadLog
from docspider.markup import unnumbered
from docspider.records import Section
from docspider.search.cache import Cache
from docspider.store import matching
from docspider.store.reader import Snapshot
from docspider.store.rows import PageRow, VersionRow

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_LONGEST_TARGET = 4000


class NameMatch(enum.IntEnum):
    """Rules that match a name to a section, strictest first."""

    ENTRY = enum.auto()  # an API entry with exactly this name
    TITLE = enum.auto()  # the page's title, with or without its subtitle
    HEADING = enum.auto()
    MEMBER = enum.auto()  # `close` for `Pool.close`


@dataclass(frozen=True)
class Location:
    """Where a page or section is stored."""

    version: VersionRow
    row: PageRow
    anchor: str = ""
    section: int | None = None  # its number on the page, if it was found by name


def is_address(target: str) -> bool:
    return bool(_ADDRESS.match(target))


class PageLookup:
    """Resolves addresses and names to stored pages, and caches the results and the parsed pages."""

    def __init__(self, settings: Settings, catalog: SourceCatalog, log: ReadLog) -> None:
        self._settings = settings
        self._catalog = catalog
        self._log = log
        self.clear()

    def clear(self) -> None:
        settings = self._settings
        self.pages: Cache[Hashable, ParsedPage] = Cache(settings.cache_pages, settings.cache_ttl)
        self.names: Cache[Hashable, Location] = Cache(settings.cache_queries, settings.cache_ttl)

    def locate(self, snapshot: Snapshot, target: str, source: str | None, version: str | None) -> Location | None:
        """Find a target. Returns None for an address that is not stored, and so could be fetched.

        Raises NotStoredError where fetching would not help, as for an unknown name.
        """
        if not target or len(target) > _LONGEST_TARGET or re.search("[\x00\ud800-\udfff]", target):
            raise ConfigError("Give the address of a page, or the name of a section.")
        if is_address(target):
            return self._by_address(snapshot, target, source, version)
        if "/" in target and (location := self._by_address(snapshot, f"https://{target}", source, version)):
            return location
        chosen = self._catalog.select(snapshot.versions(), source, version)
        key = target, *((row.id, row.revision) for row in chosen)
        location = self.names.get(key, lambda: _by_name(snapshot, target, chosen))
        # the cached row may have an old `fetched_at`
        return replace(location, row=snapshot.page(location.row.id) or location.row)

    def parsed(self, snapshot: Snapshot, row: PageRow) -> ParsedPage:
        key, in_memory = (row.id, row.content_hash, row.text_hash), True

        def load() -> ParsedPage:
            nonlocal in_memory
            in_memory = False
            return ParsedPage(snapshot.markdown(row.id), snapshot.sections(row.id))

        page = self.pages.get(key, load)
        self._log.note_lookup(key, in_memory=in_memory)
        return page

    def _by_address(self, snapshot: Snapshot, url: str, source: str | None, version: str | None) -> Location | None:
        rows, anchor = snapshot.versions(), urls.split_anchor(url)[1]
        by_id = {row.id: row for row in self._catalog.visible(rows)}
        copies = {by_id[page.version_id]: page for page in snapshot.find_pages(url) if page.version_id in by_id}
        if copies and source:
            named = self._catalog.select(rows, source, version)[0].source
            copies = {row: page for row, page in copies.items() if row.source == named}
        if not copies:
            return None
        holder = max(copies, key=lambda row: (copies[row].fetched_at, versions.sort_key(row.name)))
        [wanted] = self._catalog.select(rows, source or holder.source, version)
        if wanted in copies:
            holder = wanted
        elif version and holder.name not in versions.matching([row.name for row in copies], version):
            return Location(wanted, _same_page_in(snapshot, copies[holder], holder, wanted), anchor)
        return Location(holder, copies[holder], anchor)


def _by_name(snapshot: Snapshot, name: str, chosen: Sequence[VersionRow]) -> Location:
    *parents, own = [_normalised(part) for part in re.split(r" [>›] ", name)]
    found: dict[NameMatch, list[tuple[Location, Section]]] = {}
    for version in chosen:
        for row in filter(
            None, map(snapshot.page, matching.pages_with_name(snapshot.connection, version.id, own, parents))
        ):
            sections = snapshot.sections(row.id)
            for rule, number in _matches(sections, row.title, parents, own, name):
                section = sections[number]
                location = (
                    Location(version, row)
                    if rule == NameMatch.TITLE
                    else Location(version, row, section.anchor, number)
                )
                found.setdefault(rule, []).append((location, section))
    if not found:
        raise NotStoredError(f"No page or section is named {name[:200]!r}. Search for it, and use its address.")
    distinct: dict[Hashable, tuple[Location, Section]] = {}
    for location, section in found[min(found)]:  # copies and overloads of a section are not ambiguous
        copy = (section.headings[-1:], section.text) if section.text else location
        overload = (location.row.id, section.symbols) if section.symbols else location
        distinct[copy] = distinct[overload] = distinct.get(copy) or distinct.get(overload) or (location, section)
    if len(ambiguous := dict(distinct.values())) > 1:
        lines = [f"- {' > '.join(s.headings[-3:])}: {urls.cite(p.row.url, p.anchor)}" for p, s in ambiguous.items()]
        raise NotStoredError("\n".join([f"{len(ambiguous)} sections are named {name!r}. Use an address:", *lines[:8]]))
    return next(iter(ambiguous))


def _matches(
    sections: Sequence[Section], title: str, parents: list[str], own: str, name: str
) -> Iterator[tuple[NameMatch, int]]:
    """Yield the matching rule and the number of each section that has the name."""
    seen = set()
    for number, section in enumerate(sections):
        if (section.headings, section.anchor) in seen:
            continue  # skip the later pieces of a split section
        seen.add((section.headings, section.anchor))
        symbols = [symbol.casefold() for symbol in section.symbols]
        member = any(symbol.endswith((f".{own}", f"::{own}")) for symbol in symbols)
        defines = ("." in own or "::" in own) if member else name.removesuffix("()") in section.symbols
        if defines and section.kind != "text":
            rule = NameMatch.ENTRY
        elif not number and own in map(_normalised, (title, re.split(" [—–-] ", title)[0])):
            rule = NameMatch.TITLE
        elif member and not defines:
            rule = NameMatch.MEMBER
        elif defines or own in symbols or (section.headings and _normalised(section.headings[-1]) == own):
            rule = NameMatch.HEADING
        else:
            continue
        path = map(_normalised, (title, *section.headings[:-1]))
        if all(parent in path for parent in parents):  # in order, since each test consumes the iterator
            yield rule, number


def _normalised(heading: str) -> str:
    return unnumbered(" ".join(heading.split())).strip("`").removesuffix("()").casefold()


def _same_page_in(snapshot: Snapshot, page: PageRow, its: VersionRow, wanted: VersionRow) -> PageRow:
    """Find the same page in another version: by address, else by file path, else by title."""
    others = snapshot.pages(wanted.id)
    key, path = page.key.replace(its.name, "\0"), page.path.split("/", 2)[-1]
    for fitting in (
        [other for other in others if other.key.replace(wanted.name, "\0") == key],
        [other for other in others if other.path.split("/", 2)[-1] == path],
        [other for other in others if unnumbered(other.title) == unnumbered(page.title)],
    ):
        if len(fitting) == 1:
            return fitting[0]
    raise NotStoredError(f"{page.url} belongs to {its.source} {its.name}, and {wanted.name} has no such page.")
