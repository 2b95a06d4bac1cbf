"""From what a user typed to the sources that are meant, each with a name of its own."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from docspider import urls, versions
from docspider.config import Config, Source, values
from docspider.config.model import SourceKind
from docspider.config.tables import checked_value
from docspider.crawling import naming
from docspider.crawling.jobs import Job
from docspider.crawling.survey import Survey
from docspider.errors import ConfigError, NoIndexError, UnknownSourceError, did_you_mean
from docspider.store.reader import Index
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer


class Planner:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._index = Index(config.settings.database)
        if config.settings.database.exists():
            Writer(config.settings).close()  # which upgrades an older format
        self._rows = self._index.versions()
        self._sources = [row.config for row in self._rows] + [source for source in config.sources if source.name]
        self._listed = [source if source.name else self._named(source) for source in config.sources]

    def close(self) -> None:
        self._index.close()

    def crawl(self, targets: Sequence[str], flags: Mapping[str, Any]) -> list[Job]:
        """Names and addresses; with none, every source. `flags` are fields of Source."""
        addresses = [target for target in targets if _is_address(target)]
        if "name" in flags and (len(addresses) != 1 or len(targets) != 1):
            raise ConfigError("--name goes with exactly one address.")
        if "version" in flags and not targets:
            raise ConfigError("--version goes with a source's name or an address.")
        jobs = [] if targets else self._all()
        for target in dict.fromkeys(targets):
            jobs += [self.new(target, "site", flags)] if target in addresses else self._by_name(target, flags)
        if not jobs:
            raise ConfigError(
                "There is no source to crawl. Run `docspider crawl URL`, or `docspider init` to write a seeds.toml."
            )
        flags = {key: value for key, value in flags.items() if key not in ("name", "version")}
        return [dataclasses.replace(job, source=dataclasses.replace(job.source, **flags)) for job in jobs]

    def _all(self) -> list[Job]:
        jobs = [Job(source=source) for source in self._listed]
        remembered = (row for row in self._rows if row.remembered and not self._is_listed(row.config))
        return jobs + [Job(source=row.config, remembered=True) for row in remembered]

    def _is_listed(self, source: Source) -> bool:
        return any(
            listed.name.lower() == source.name.lower()
            and (listed.url == source.url or listed.version.lower() == source.version.lower())
            for listed in self._listed
        )

    def _by_name(self, target: str, flags: Mapping[str, Any]) -> list[Job]:
        name, _, version = target.partition("@")
        version = version or flags.get("version", "")
        jobs = [job for job in self._all() if name.lower() in (job.source.name.lower(), job.source.title.lower())]
        if version:
            jobs = [job for job in jobs if job.source.version.lower() == version.lower()]
        if jobs:
            return jobs
        try:  # indexed from a file that is not in use here, or its version was detected
            rows = versions.select(self._rows, name, version) if version else versions.of_source(self._rows, name)
        except (NoIndexError, UnknownSourceError):
            known = sorted({source.name for source in self._sources})
            if name in known:
                raise UnknownSourceError(
                    f"{name} has no version {version!r}. See `docspider versions {name}`."
                ) from None
            advice = did_you_mean(name, known) or " To add a site, give its address, starting with https://."
            listed = f" The sources are {', '.join(known)}." if known else ""
            raise UnknownSourceError(f"Unknown source {name!r}.{advice}{listed}") from None
        newest = {row.config.url: row for row in sorted(rows, key=lambda row: row.started_at)}
        return [Job(source=row.config, remembered=row.remembered) for row in newest.values()]

    def new(self, address: str, kind: SourceKind, flags: Mapping[str, Any]) -> Job:
        """The source at an address or a pattern of files, which starts from its earlier settings if it has any."""
        url = address if kind == "files" else checked_value(address, values.page_url, "The address")
        name, version = flags.get("name", "").lower(), flags.get("version", "").lower()

        def fits(source: Source) -> bool:
            return name in ("", source.name.lower()) and version in ("", source.version.lower()) and source.kind == kind

        def same(source: Source) -> bool:
            return fits(source) and (source.url == url or urls.page_key(source.url) in urls.near_keys(url))

        if listed := next(filter(same, self._listed), None):
            return Job(source=dataclasses.replace(listed, **flags))
        rows = sorted(self._rows, key=lambda row: -row.started_at)
        known = [(row, dataclasses.replace(row.config, version=row.name)) for row in rows]
        holders = (row for row, source in known if kind == "site" and fits(source) and self._holds(row, url))
        if row := next((row for row, source in known if same(source)), None) or next(holders, None):
            listed = self._table_of(row)
            moved: dict[str, Any] = {"url": url} if flags.keys() & {"name", "scope"} and not listed else {}
            return Job(source=dataclasses.replace(listed or row.config, **flags, **moved), remembered=not listed)
        source = Source(**{**self._config.defaults, "name": "", "url": url, "kind": kind, **flags})
        return Job(source=source if source.name else self._named(source), remembered=True)

    def fetch(self, addresses: Iterable[str], flags: Mapping[str, Any]) -> list[Job]:
        """A page joins the source that has it or whose scope it lies in, else one named after its site."""
        groups: dict[tuple[str, str], tuple[Source, list[str]]] = {}
        for address in addresses:
            url = checked_value(address, values.page_url, "The address")
            source = self._home_of(url, flags.get("name", ""), flags.get("version", ""))
            rest = {key: value for key, value in flags.items() if key not in ("name", "version")}
            group = source.name.lower(), source.version.lower()
            groups.setdefault(group, (dataclasses.replace(source, **rest), []))[1].append(url)
        return [Job(source=source, pages=tuple(dict.fromkeys(pages))) for source, pages in groups.values()]

    def _home_of(self, url: str, name: str, version: str) -> Source:
        rows = [row for row in self._rows if name.lower() in ("", row.source.lower(), row.title.lower())]
        rows = [row for row in rows if version.lower() in ("", row.name.lower())]
        if rows:
            with self._index.snapshot() as snapshot:
                holders = {page.version_id for page in snapshot.find_pages(url)}
            fitting = [row for row in rows if row.id in holders] or [row for row in rows if self._holds(row, url)]
            if fitting or name:
                choices = fitting or rows
                [row] = versions.select(choices, choices[0].source, None)
                source = dataclasses.replace(self._table_of(row) or row.config, version=row.name)
                loose = dataclasses.replace(source, kind="pages", url=urls.origin(url) + "/")
                return loose if source.kind == "files" else source  # a pattern says nothing about how to fetch
        for table in self._listed:  # not crawled yet, but its credentials and its pace hold already
            if table.name.lower() == name.lower() and version.lower() in ("", table.version.lower()):
                return dataclasses.replace(table, kind="pages")
        fields = {"name": name or urls.site_name(url), "url": urls.origin(url) + "/", "kind": "pages"}
        source = Source(**{**self._config.defaults, **fields, "version": version})
        if name:
            return source
        for row in rows:
            if row.source.lower() == source.name and row.config.kind != "site" and urls.same_host(row.config.url, url):
                return dataclasses.replace(row.config, version=row.name)
        return self._named(source)

    def _table_of(self, row: VersionRow) -> Source | None:
        """What the configuration says of a version now, if it lists it."""
        tables = (source for source in self._listed if source.version.lower() in ("", row.name.lower()))
        return next((s for s in tables if (s.name.lower(), s.url) == (row.source.lower(), row.config.url)), None)

    def _holds(self, row: VersionRow, url: str) -> bool:
        if row.config.kind != "site":
            return False
        with self._index.snapshot() as snapshot:
            scope = Survey.from_json(snapshot.profile(row.id)).profile.scope
        return bool(scope.prefixes) and not scope.rejects(url)

    def _named(self, source: Source) -> Source:
        """A name from the address that no other doc set has. Another version of a known manual takes its name."""

        def shares(other: Source) -> bool:
            if "pages" in (source.kind, other.kind) and "site" not in (source.kind, other.kind):
                return urls.same_host(source.url, other.url)
            return other.kind == source.kind and urls.page_key(other.url) == urls.page_key(source.url)

        if known := next(filter(shares, self._sources), None):
            version = source.version or (known.version if source.kind == "site" else "")
            return dataclasses.replace(source, name=known.name, version=version)
        for row in self._rows if source.kind == "site" else ():
            version = naming.version_beside(row, source.url)
            if version and self._holds(row, source.url.replace(f"{version}/", f"{row.name}/")):
                return dataclasses.replace(source, name=row.source, version=source.version or version)
        for other in self._sources if source.kind == "site" else ():  # one that this run is about to crawl
            if other.kind == "site" and (version := naming.only_difference(other.url, source.url)):
                return dataclasses.replace(source, name=other.name, version=source.version or version)
        taken = {other.name.lower() for other in self._sources}
        name = next(candidate for candidate in naming.candidates(source) if candidate not in taken)
        self._sources.append(source := dataclasses.replace(source, name=name))
        return source


def _is_address(target: str) -> bool:
    return "/" in target or ":" in target
