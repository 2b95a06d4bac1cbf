"""Decides which sources and versions a `Knowledge` can see."""

from collections.abc import Iterable, Sequence

from docspider import versions
from docspider.errors import NoIndexError, UnknownSourceError
from docspider.store.rows import VersionRow


class SourceCatalog:
    """The sources that a `Knowledge` sees: all, or the chosen ones with their pinned versions.

    A chosen source need not be indexed yet.
    """

    def __init__(self, chosen: Iterable[str]) -> None:
        self._chosen = tuple(map(split_version, chosen))

    def include(self, source: str) -> None:
        """Make a source visible that was just fetched for this reader."""
        if self._chosen and (source, "") not in self._chosen:
            self._chosen += ((source, ""),)

    def visible(self, rows: Sequence[VersionRow]) -> Sequence[VersionRow]:
        if not self._chosen:
            return rows
        pins = self._pins(rows)
        return [row for row in rows if row.source in pins]

    def of_source(self, rows: Sequence[VersionRow], source: str) -> list[VersionRow]:
        return versions.of_source(self._required(rows), source)

    def select(self, rows: Sequence[VersionRow], source: str | None, version: str | None) -> list[VersionRow]:
        """As `versions.select`, with a pin in place of the default version. `source` may be `NAME@VERSION`."""
        rows = self._required(rows)
        if source and not any(row.title == source for row in rows):
            source, suffix = split_version(source)
            version = version or suffix
        if version or not self._chosen:
            return versions.select(rows, source, version)
        pins = self._pins(rows)
        names = [versions.of_source(rows, source)[0].source] if source else pins
        return [versions.select(rows, name, pins[name])[0] for name in names]

    def select_several(
        self, rows: Sequence[VersionRow], sources: str | Sequence[str] | None, version: str | None
    ) -> list[VersionRow]:
        """`select` for each source in a list, or in a string with commas that is not itself a source's title."""
        names: list[str] = []
        for given in [sources] if isinstance(sources, str) else sources or ():
            is_title = "," in given and self._stored_name(rows, split_version(given)[0])
            names += [given] if is_title else filter(None, map(str.strip, given.split(",")))
        return list({row.id: row for name in names or [""] for row in self.select(rows, name, version)}.values())

    def names(self, rows: Sequence[VersionRow]) -> list[str]:
        """The names of the chosen sources; empty if all sources are visible."""
        return [self._stored_name(rows, source) or source for source, _ in self._chosen]

    def missing(self, rows: Sequence[VersionRow]) -> list[str]:
        """An error message for each chosen source or version that is not in the index."""
        problems = []
        for source, version in self._chosen if rows else ():
            try:
                versions.select(rows, source, version)
            except UnknownSourceError as error:
                problems.append(str(error))
        return problems

    def _required(self, rows: Sequence[VersionRow]) -> Sequence[VersionRow]:
        if not (visible := self.visible(rows)) and rows:
            raise UnknownSourceError(f"None of the chosen sources is indexed. {self.missing(rows)[0]}")
        return visible

    def _pins(self, rows: Sequence[VersionRow]) -> dict[str, str]:
        pins: dict[str, str] = {}
        for source, version in self._chosen:
            if name := self._stored_name(rows, source):
                pins.setdefault(name, version)
        return pins

    @staticmethod
    def _stored_name(rows: Sequence[VersionRow], source: str) -> str:
        try:
            return versions.of_source(rows, source)[0].source
        except (NoIndexError, UnknownSourceError):
            return ""


def split_version(source: str) -> tuple[str, str]:
    """`NAME@VERSION` as its parts; the version may be empty."""
    name, _, version = source.rpartition("@")
    return (name.strip(), version.strip()) if name else (source.strip(), "")
