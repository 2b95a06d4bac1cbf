"""Decides which sources and versions a `Knowledge` can see."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from docspider import versions
from docspider.config import Source
from docspider.errors import NoIndexError, UnknownSourceError
from docspider.store.rows import VersionRow

if TYPE_CHECKING:
    from docspider.projects import Dependency

_BETWEEN_SOURCES = re.compile(r",(?!\s*[<>=!~^])")  # the comma in `lamp@>=1,<2` belongs to the range


@dataclass(frozen=True)
class Choice:
    """The version of one source that answers, and the project's dependency if that decided it."""

    fit: versions.Fit
    dependency: "Dependency | None" = None
    is_pinned: bool = False  # the chosen sources name its version


class SourceCatalog:
    """The sources that a `Knowledge` sees, all or the chosen ones, and the version of each that answers.

    A chosen source need not be indexed yet. With `closest`, a version that is not indexed gets the nearest one and
    no error. A project's versions always do.
    """

    def __init__(
        self,
        chosen: Iterable[str],
        *,
        closest: bool = False,
        project: str | os.PathLike[str] | None = None,
        configured: Sequence[Source] = (),
    ) -> None:
        self._chosen = tuple(map(split_version, chosen))
        self._closest = closest
        self._configured = configured
        self.project = None
        if project is not None:
            from docspider.projects import Project

            self.project = Project(project)

    @property
    def is_confined(self) -> bool:
        return bool(self._chosen)

    @property
    def has_pins(self) -> bool:
        return any(version for _, version in self._chosen)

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
        """One version of the source, or of each source. `source` may be `NAME@VERSION`."""
        return [choice.fit.row for choice in self.choices(rows, source, version)]

    def choices(self, rows: Sequence[VersionRow], source: str | None, version: str | None) -> list[Choice]:
        """`select`, with how well each version fits. `version` decides, else a pin, the project, or the default."""
        rows = self._required(rows)
        if source and not any(row.title == source for row in rows):
            source, suffix = split_version(source)
            version = version or suffix
        if version and version.strip():
            return [Choice(fit) for fit in self._fits(rows, source, version)]
        if not self._chosen and not self.project:
            return [Choice(fit) for fit in self._fits(rows, source, None)]
        pins, choices = self._pins(rows), []
        dependencies = self.dependencies(rows)
        for name in [source] if source else pins or [row.source for row in versions.select(rows, None, None)]:
            own = versions.of_source(rows, name)
            pin, dependency = pins.get(own[0].source), dependencies.get(own[0].source)
            if not pin and dependency and dependency.version and (fit := versions.closest(own, dependency.version)):
                choices.append(Choice(fit, dependency))
            else:
                choices.append(Choice(self._fits(own, name, pin)[0], is_pinned=bool(pin)))
        return choices

    def dependencies(self, rows: Sequence[VersionRow]) -> "dict[str, Dependency]":
        """The project's dependency for each source that has one, by the source's `package` key or else its name."""
        if not self.project:
            return {}
        used, found = self.project.dependencies(), {}
        # The configuration file comes before the settings of the last crawl, so that a new key needs no crawl.
        stored = [row.config for row in sorted(rows, key=lambda row: -row.started_at)]
        stated = [each for each in (*self._configured, *stored) if each.states("package")]
        packages = {each.name.casefold(): each.package for each in reversed(stated)}
        for name in dict.fromkeys(row.source for row in rows):
            if dependency := used.find(packages.get(name.casefold(), [name])):
                found[name] = dependency
        return found

    def select_several(
        self, rows: Sequence[VersionRow], sources: str | Sequence[str] | None, version: str | None
    ) -> list[VersionRow]:
        """`select` for each of the sources that `split` finds."""
        names = self.split(rows, sources) or [""]
        return list({row.id: row for name in names for row in self.select(rows, name, version)}.values())

    def split(self, rows: Sequence[VersionRow], sources: str | Sequence[str] | None) -> list[str]:
        """The sources in a list, or in a string with commas that is not itself a source's title."""
        names: list[str] = []
        for given in [sources] if isinstance(sources, str) else sources or ():
            name, version = split_version(given)
            is_title = "," in name and not _BETWEEN_SOURCES.search(version) and self._stored_name(rows, name)
            names += [given] if is_title else filter(None, map(str.strip, _BETWEEN_SOURCES.split(given)))
        return names

    def names(self, rows: Sequence[VersionRow]) -> list[str]:
        """The names of the chosen sources; empty if all sources are visible."""
        return [self._stored_name(rows, source) or source for source, _ in self._chosen]

    def missing(self, rows: Sequence[VersionRow], *, names_hidden: bool = False) -> list[str]:
        """An error message for each chosen source or version that is not in the index.

        With `names_hidden` it lists the other sources, which only the one who chose may learn.
        """
        problems = []
        for source, version in self._chosen if rows else ():
            try:
                self._fits(rows, source, version)
            except UnknownSourceError as error:
                if names_hidden or self._stored_name(rows, source):
                    problems.append(str(error))
                else:
                    problems.append(f"Unknown source {source!r}. Crawl it, or see the names in `docspider status`.")
        return problems

    def _fits(self, rows: Sequence[VersionRow], source: str | None, version: str | None) -> list[versions.Fit]:
        if self._closest and version:
            return versions.select_closest(rows, source, version)
        return [versions.Fit(row) for row in versions.select(rows, source, version)]

    def _required(self, rows: Sequence[VersionRow]) -> Sequence[VersionRow]:
        if not (visible := self.visible(rows)) and rows:
            error = UnknownSourceError(f"None of the chosen sources is indexed. {self.missing(rows)[0]}")
            error.add_note(self.missing(rows, names_hidden=True)[0])  # for a traceback
            raise error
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
