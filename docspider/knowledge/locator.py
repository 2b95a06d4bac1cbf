"""Finding the stored page that an address or a section's name means."""

import enum
import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from docspider import urls, versions
from docspider.config import Settings
from docspider.errors import ConfigError, NotStoredError
from docspider.knowledge.catalog import Catalog
from docspider.knowledge.markup import unnumbered
from docspider.knowledge.page import ParsedPage
from docspider.knowledge.stats import ReadLog
from docspider.records import Section
from docspider.search.cache import Cache
from docspider.store import lookup
from docspider.store.reader import Snapshot
from docspider.store.rows import PageRow, VersionRow

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_LONGEST_TARGET = 4000


class Fit(enum.IntEnum):
    """The ways to bear a name, best first."""

    ENTRY = enum.auto()  # an API entry for it, as it is spelt
    TITLE = enum.auto()  # the page's, with or without its subtitle
    HEADING = enum.auto()
    MEMBER = enum.auto()  # `close` for `Pool.close`


@dataclass(frozen=True)
class Place:
    version: VersionRow
    row: PageRow
    anchor: str = ""
    section: int | None = None  # its number on the page, if it was found by name


def is_address(target: str) -> bool:
    return bool(_ADDRESS.match(target))


class Locator:
    def __init__(self, settings: Settings, catalog: Catalog, log: ReadLog) -> None:
        self._settings = settings
        self._catalog = catalog
        self._log = log
        self.clear()

    def clear(self) -> None:
        settings = self._settings
        self.pages: Cache[Hashable, ParsedPage] = Cache(settings.cache_pages, settings.cache_ttl)
        self.names: Cache[Hashable, Place] = Cache(settings.cache_queries, settings.cache_ttl)

    def locate(self, snapshot: Snapshot, target: str, source: str | None, version: str | None) -> Place | None:
        """None for an address that is not stored. Raises NotStoredError for what a download would not mend."""
        if not target or len(target) > _LONGEST_TARGET or re.search("[\x00\ud800-\udfff]", target):
            raise ConfigError("Give the address of a page, or the name of a section.")
        if is_address(target):
            return self._by_address(snapshot, target, source, version)
        if "/" in target and (place := self._by_address(snapshot, f"https://{target}", source, version)):
            return place
        chosen = self._catalog.select(snapshot.versions(), source, version)
        key = target, *((row.id, row.revision) for row in chosen)
        place = self.names.get(key, lambda: _by_name(snapshot, target, chosen))
        return replace(place, row=snapshot.page(place.row.id) or place.row)  # it may have been confirmed since

    def parsed(self, snapshot: Snapshot, row: PageRow) -> ParsedPage:
        key, in_memory = (row.id, row.content_hash, row.text_hash), True

        def load() -> ParsedPage:
            nonlocal in_memory
            in_memory = False
            return ParsedPage(snapshot.markdown(row.id), snapshot.sections(row.id))

        page = self.pages.get(key, load)
        self._log.note_lookup(key, in_memory=in_memory)
        return page

    def _by_address(self, snapshot: Snapshot, url: str, source: str | None, version: str | None) -> Place | None:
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
            return Place(wanted, _counterpart(snapshot, copies[holder], holder, wanted), anchor)
        return Place(holder, copies[holder], anchor)


def _by_name(snapshot: Snapshot, name: str, chosen: Sequence[VersionRow]) -> Place:
    *parents, own = [_spelling(part) for part in re.split(r" [>›] ", name)]
    found: dict[Fit, list[tuple[Place, Section]]] = {}
    for version in chosen:
        for row in filter(None, map(snapshot.page, lookup.pages_naming(snapshot.connection, version.id, own, parents))):
            sections = snapshot.sections(row.id)
            for fit, number in _fits(sections, row.title, parents, own, name):
                section = sections[number]
                place = Place(version, row) if fit == Fit.TITLE else Place(version, row, section.anchor, number)
                found.setdefault(fit, []).append((place, section))
    if not found:
        raise NotStoredError(f"No page or section is named {name[:200]!r}. Search for it, and use its address.")
    distinct: dict[Hashable, tuple[Place, Section]] = {}
    for place, section in found[min(found)]:  # a copy on another page, or an overload beside it, is no rival
        copy = (section.headings[-1:], section.text) if section.text else place
        overload = (place.row.id, section.symbols) if section.symbols else place
        distinct[copy] = distinct[overload] = distinct.get(copy) or distinct.get(overload) or (place, section)
    if len(rivals := dict(distinct.values())) > 1:
        lines = [f"- {' > '.join(s.headings[-3:])}: {urls.cite(p.row.url, p.anchor)}" for p, s in rivals.items()]
        raise NotStoredError("\n".join([f"{len(rivals)} sections are named {name!r}. Use an address:", *lines[:8]]))
    return next(iter(rivals))


def _fits(
    sections: Sequence[Section], title: str, parents: list[str], own: str, name: str
) -> Iterator[tuple[Fit, int]]:
    """How each section that bears the name does so, and its number."""
    seen = set()
    for number, section in enumerate(sections):
        if (section.headings, section.anchor) in seen:
            continue  # a long section's later parts
        seen.add((section.headings, section.anchor))
        symbols = [symbol.casefold() for symbol in section.symbols]
        member = any(symbol.endswith((f".{own}", f"::{own}")) for symbol in symbols)
        defines = ("." in own or "::" in own) if member else name.removesuffix("()") in section.symbols
        if defines and section.kind != "text":
            fit = Fit.ENTRY
        elif not number and own in map(_spelling, (title, re.split(" [—–-] ", title)[0])):
            fit = Fit.TITLE
        elif member and not defines:
            fit = Fit.MEMBER
        elif defines or own in symbols or (section.headings and _spelling(section.headings[-1]) == own):
            fit = Fit.HEADING
        else:
            continue
        path = map(_spelling, (title, *section.headings[:-1]))
        if all(parent in path for parent in parents):  # in order, since each test consumes the iterator
            yield fit, number


def _spelling(heading: str) -> str:
    return unnumbered(" ".join(heading.split())).strip("`").removesuffix("()").casefold()


def _counterpart(snapshot: Snapshot, page: PageRow, its: VersionRow, wanted: VersionRow) -> PageRow:
    """The same page in another version: by its address, else its place in the manual, else its title."""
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
