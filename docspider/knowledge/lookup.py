"""Finds the stored page or section that an address, a path or a name refers to."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from docspider import urls, versions
from docspider.config import Settings
from docspider.errors import ConfigError, NotStoredError
from docspider.knowledge.contents import common_folder
from docspider.knowledge.page import Name, ParsedPage
from docspider.knowledge.sources import SourceCatalog, split_version
from docspider.knowledge.stats import ReadLog
from docspider.markup import unnumbered
from docspider.names import Definition, NameIndex
from docspider.names.spelling import is_written_as_code, steps
from docspider.search import deprecation
from docspider.search.cache import Cache
from docspider.store import ids
from docspider.store.matching import Matcher
from docspider.store.reader import Snapshot
from docspider.store.rows import PageRow, VersionRow

_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_PATH = re.compile(r"/|\.(?:x?html?|md|php|aspx?|pdf)(?:$|[#?])")
_LONGEST_TARGET = 4000
_MOST_LISTED = 12
_LISTS_KEPT = 4  # of names, for the calls that continue one


class PatternError(NotStoredError):
    """A target with `*` names no one section, and so is meant as a pattern."""


class CandidatesError(NotStoredError):
    """A name leads to no one section, but there are some to choose from. The message lists the first of them."""

    def __init__(self, advice: str, candidates: Sequence[str] = ()) -> None:
        rest = len(candidates) - _MOST_LISTED
        super().__init__("\n".join([advice, *candidates[:_MOST_LISTED], *[f"and {rest} more"] * (rest > 0)]))
        self.advice, self.candidates, self.is_cut = advice, candidates, rest > 0


@dataclass(frozen=True)
class Location:
    """Where a page or section is stored."""

    version: VersionRow
    row: PageRow
    anchor: str = ""
    section: int | None = None  # its number on the page, if it was found by name
    term: str = ""  # the name, if it has no heading but stands in that section's text
    also_at: tuple[str, ...] = ()  # the addresses of other definitions of that name
    is_guess: bool = False  # nothing marks a definition of that name, and this is the likeliest place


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
        self._lists: Cache[Hashable, list[Name]] = Cache(_LISTS_KEPT, settings.cache_ttl)

    def locate(self, snapshot: Snapshot, target: str, source: str | None, version: str | None) -> Location | None:
        """Find a target. Returns None for an address that is not stored, and so could be fetched.

        Raises NotStoredError where fetching would not help, as for an unknown name.
        """
        _check(target)
        if is_address(target):
            return self._by_address(snapshot, target, source, version)
        if "/" in target and (location := self._by_address(snapshot, f"https://{target}", source, version)):
            return location
        chosen = self._catalog.select_several(snapshot.versions(), source, version)
        # Within one named source, a listed path such as `install` comes before the headings of that name.
        path_first = bool(_PATH.search(target) or (source and len(chosen) == 1))
        key = target, path_first, *((row.id, row.revision) for row in chosen)
        location = self.names.get(key, lambda: _by_path_or_name(snapshot, target, chosen, path_first=path_first))
        # the cached row may have an old `fetched_at`
        return replace(location, row=snapshot.page(location.row.id) or location.row)

    def fitting(self, snapshot: Snapshot, pattern: str, source: str | None, version: str | None) -> list[Name]:
        """The names that fit a pattern."""
        _check(pattern)
        chosen = {row.id: row for row in self._catalog.select_several(snapshot.versions(), source, version)}

        def load() -> list[Name]:
            return [
                Name(name, found.url, found.section.title, row.source, row.name)
                for name, found in NameIndex(snapshot, [*chosen.values()]).fitting(pattern)
                for row in [chosen[found.section.version_id]]
            ]

        key = pattern, snapshot.file_id, *((row.id, row.revision) for row in chosen.values())
        return list(self._lists.get(key, load))

    def parsed(self, snapshot: Snapshot, row: PageRow) -> ParsedPage:
        key, in_memory = (row.id, row.content_hash, row.text_hash), True

        def load() -> ParsedPage:
            nonlocal in_memory
            in_memory = False
            return ParsedPage(snapshot.markdown(row.id), snapshot.sections(row.id))

        page = self.pages.get(key, load)
        self._log.note_lookup(key, in_memory=in_memory)
        return page

    def deprecation(self, snapshot: Snapshot, row: PageRow, number: int) -> str:
        """The notice that the class or page around a section is deprecated."""
        matcher = Matcher(snapshot.connection, {row.version_id})
        for section in matcher.sections([ids.section_range(row.id, row.id)[0] + number]):
            notice, subject = deprecation.notice(section, matcher, matcher.on_page(deprecation.WORDS, row.id))
            if notice and notice.removesuffix(" …") not in " ".join(section.text.split()):
                return f"{subject}: {notice}"
        return ""

    def _by_address(self, snapshot: Snapshot, url: str, source: str | None, version: str | None) -> Location | None:
        rows, anchor = snapshot.versions(), urls.split_anchor(url)[1]
        by_id = {row.id: row for row in self._catalog.visible(rows)}
        copies = {by_id[page.version_id]: page for page in snapshot.find_pages(url) if page.version_id in by_id}
        if copies and source:
            named = {row.source: row for row in self._catalog.select_several(rows, source, version)}
            copies = {row: page for row, page in copies.items() if row.source in named}
        if not copies:
            return None
        holder = max(copies, key=lambda row: (copies[row].fetched_at, versions.sort_key(row.name)))
        wanted = named[holder.source] if source else self._catalog.select(rows, holder.source, version)[0]
        for name in () if version else self._catalog.split(rows, source):
            if (suffix := split_version(name)[1]) and wanted in self._catalog.select(rows, name, None):
                version = suffix
        if wanted in copies:
            holder = wanted
        elif version and holder.name not in versions.matching([row.name for row in copies], version):
            return Location(wanted, _same_page_in(snapshot, copies[holder], holder, wanted), anchor)
        return Location(holder, copies[holder], anchor)


def _check(target: str) -> None:
    if not target or len(target) > _LONGEST_TARGET or re.search("[\x00\ud800-\udfff]", target):
        raise ConfigError("Give the address of a page, or the name of a section.")


def _by_path(snapshot: Snapshot, path: str, chosen: Sequence[VersionRow], *, as_listed: bool) -> Location | None:
    """The page at a path below its version's common folder, or below the site's root if it starts with a slash."""
    found = []
    for version in chosen:
        folder = common_folder(snapshot.address_range(version.id))
        start = "/".join(folder.split("/")[:3]) if path.startswith("/") else folder
        url, anchor = urls.split_anchor(start + path.removeprefix("./"))
        pages = [page for page in snapshot.find_pages(url) if page.version_id == version.id] if folder else []
        found += [Location(version, page, anchor) for page in pages if page.url == url or not as_listed]
    if len(found) > 1:
        sources = ", ".join(location.version.source for location in found)
        raise NotStoredError(f"Several sources have the path {path[:200]!r}: {sources}. Give one of them as `source`.")
    return found[0] if found else None


def _by_name(snapshot: Snapshot, name: str, chosen: Sequence[VersionRow]) -> Location | None:
    *parents, own = re.split(r" [>›] ", name)
    index = NameIndex(snapshot, chosen)
    matches = index.find(own, parents)
    only_announced = matches.best and not (matches.is_defined or parents) and is_written_as_code(own)
    if only_announced and not _PATH.search(own) and (guess := index.guess(own)):
        return _location(snapshot, chosen, guess)
    if matches.ambiguous:
        advice = f"{len(matches.best)} sections are named {name[:200]!r}. Qualify the name, or use an address:"
        raise CandidatesError(advice, list(map(_listed, matches.best)))
    return _location(snapshot, chosen, *matches.best) if matches.best else None


def _location(
    snapshot: Snapshot, chosen: Sequence[VersionRow], first: Definition, *others: Definition
) -> Location | None:
    if not (row := snapshot.page(first.section.page_id)):
        return None
    version = next(version for version in chosen if version.id == row.version_id)
    number = None if first.is_page else first.section.id - ids.section_range(row.id, row.id)[0]
    term = first.name if first.in_text else ""
    return Location(version, row, first.anchor, number, term, tuple(other.url for other in others), first.is_guess)


def _by_path_or_name(snapshot: Snapshot, target: str, chosen: Sequence[VersionRow], *, path_first: bool) -> Location:
    if location := (
        (path_first and _by_path(snapshot, target, chosen, as_listed=True))
        or _by_name(snapshot, target, chosen)
        or _by_path(snapshot, target, chosen, as_listed=False)
    ):
        return location
    if "*" in target:
        raise PatternError(f"No page or section is named {target[:200]!r}. `Knowledge.names` lists the names that fit.")
    message = f"No page or section is named {target[:200]!r}. Search for it, and use its address."
    *qualifiers, own = steps(target)
    if qualifiers and not _PATH.search(target) and (namesakes := NameIndex(snapshot, chosen).find(own).best):
        raise CandidatesError(f"{message} These are named {own[:200]!r}:", list(map(_listed, namesakes)))
    guess = None if _PATH.search(re.sub(r"/\d$", "", target)) else NameIndex(snapshot, chosen).guess(target)
    if guess and (location := _location(snapshot, chosen, guess)):
        return location
    raise NotStoredError(message)


def _listed(definition: Definition) -> str:
    section = definition.section
    path = dict.fromkeys((section.title, *(() if definition.is_page else section.headings[-2:])))
    return f"- {' > '.join(path)}: {definition.url}"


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
