"""From what a user typed to the sources that are meant, each with a name of its own."""

import dataclasses
import hashlib
import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from docspider import urls, versions
from docspider.config import Config, Source, places
from docspider.config.model import UNVERSIONED, KindName
from docspider.config.tables import check_fit, checked_value
from docspider.crawling.run import Job
from docspider.crawling.start_page import SiteFacts
from docspider.errors import ConfigError, NoIndexError, UnknownSourceError, did_you_mean
from docspider.sources import KINDS
from docspider.store.reader import Index
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer


class Planner:
    """Makes jobs of names and addresses, from the configuration and from what the index remembers."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._index = Index(config.settings.database)
        if config.settings.database.exists():
            Writer(config.settings).close()  # which upgrades an older format
        self._rows = self._index.versions()
        self._sources = [row.config for row in self._rows] + [source for source in config.sources if source.name]
        self._listed = [source if source.name else self._named(source) for source in config.sources]
        self._listed_in = "SEED_URLS" if os.environ.get("SEED_URLS") else self._config.path or "SEED_URLS"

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
            jobs += [self.new(target, _kind_of(target), flags)] if target in addresses else self._by_name(target, flags)
        if not jobs and self._rows:
            names = ", ".join(sorted({row.source for row in self._rows}))
            raise ConfigError(
                f"There is no source to crawl: the index has {names}, which no seeds.toml here lists. To update one, "
                "run `docspider import` on a newer pack, or crawl it by name. A [[source]] whose url is a pack "
                "follows that pack."
            )
        if not jobs:
            raise ConfigError(
                "There is no source to crawl. Run `docspider crawl URL`, or `docspider init` to write a seeds.toml."
            )
        flags = {key: value for key, value in flags.items() if key not in ("name", "version")}
        for job in jobs:
            check_fit(flags, job.source.kind, job.source.name)
        return [dataclasses.replace(job, source=job.source.with_keys(**flags)) for job in jobs]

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
        return [self._job_for(row) for row in newest.values()]

    def _job_for(self, row: VersionRow) -> Job:
        """A version that follows a pack is refreshed from that pack, and any other by its stored settings."""
        for table in self._listed:
            if table.url == row.config.pack and table.name.lower() == row.source.lower():
                return Job(source=dataclasses.replace(table, version=row.name))
        return Job(source=row.config, remembered=row.remembered)

    def new(self, address: str, kind: KindName, flags: Mapping[str, Any]) -> Job:
        """The source at an address or a pattern of files, which starts from its earlier settings if it has any."""
        typed = Source(name="", url=KINDS[kind].address(address)).with_keys(
            ref=flags.get("ref") if kind == "git" else ""
        )
        url, flags = typed.url, {**flags, **({"secret_query": typed.secret_query} if typed.secret_query else {})}
        name, version = flags.get("name", "").lower(), flags.get("version", "").lower()

        def fits(source: Source) -> bool:
            return name in ("", source.name.lower()) and version in ("", source.version.lower()) and source.kind == kind

        def same(source: Source) -> bool:
            return fits(source) and (source.url == url or urls.page_key(source.url) in urls.near_keys(url))

        if listed := next(filter(same, self._listed), None):
            return Job(source=listed.with_keys(**flags))
        rows = sorted(self._rows, key=lambda row: -row.started_at)
        known = [(row, dataclasses.replace(row.config, version=row.name)) for row in rows]
        holders = (row for row, source in known if fits(source) and self._holds(row, url))
        if row := next((row for row, source in known if same(source)), None) or next(holders, None):
            listed = self._table_of(row)
            moved: dict[str, Any] = {"url": url} if flags.keys() & {"name", "scope"} and not listed else {}
            return Job(source=(listed or row.config).with_keys(**flags, **moved), remembered=not listed)
        source = Source(name="", url=url, kind=kind).with_keys(**{**self._config.defaults, **flags})
        return Job(source=source if source.name else self._named(source), remembered=True)

    def fetch(self, addresses: Iterable[str], flags: Mapping[str, Any]) -> list[Job]:
        """A page joins the source that has it or whose scope it lies in, else one named after its site."""
        groups: dict[tuple[str, str, str], tuple[Source, list[str]]] = {}
        for address in addresses:
            typed = Source(name="", url=KINDS["pages"].address(address))
            url = typed.url
            source = self._home_of(url, flags.get("name", ""), flags.get("version", ""))
            rest = {key: value for key, value in flags.items() if key not in ("name", "version")}
            rest |= {"secret_query": typed.secret_query} if typed.secret_query else {}
            group = source.name.lower(), source.version.lower(), typed.secret_query
            groups.setdefault(group, (source.with_keys(**rest), []))[1].append(url)
        return [
            Job(source=source, pages=tuple(dict.fromkeys(pages)), remembered=True) for source, pages in groups.values()
        ]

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
                return source if KINDS[source.kind].is_remote else _loose(source, url)
        for table in self._listed:  # not crawled yet, but its credentials and its pace hold already
            if table.name.lower() == name.lower() and version.lower() in ("", table.version.lower()):
                return dataclasses.replace(table, kind="pages") if KINDS[table.kind].is_remote else _loose(table, url)
        source = Source(name=name or urls.site_name(url), url=urls.origin(url) + "/", kind="pages", version=version)
        source = source.with_keys(**self._config.defaults)
        if name:
            return source
        for row in rows:
            if row.source.lower() == source.name and not _has_scope(row.config) and urls.same_host(row.config.url, url):
                return dataclasses.replace(row.config, version=row.name)
        return self._named(source)

    def warn_of_undoing(self, job: Job, flags: Mapping[str, Any]) -> str:
        """A warning that names the flags which the next crawl will not keep; empty if it keeps them all."""
        later, name = self._next_settings(job), job.source.name
        keys = (key for key in flags if key not in ("name", "version"))
        if not (undone := [key for key in keys if getattr(later, key) != getattr(job.source, key)]):
            return ""
        warning = f"{name}: only this run uses {', '.join('--' + key.replace('_', '-') for key in undone)}"
        if later in self._listed:
            step = f"To keep it, set {', '.join(undone)} in seeds.toml."
            return f"{warning}; the next crawl follows {self._listed_in} again. {step}"
        return f"{warning}; the next crawl follows the source's settings again. To keep it, crawl {name} with it."

    def _next_settings(self, job: Job) -> Source:
        """The settings with which the next crawl will refresh what a job stores."""
        name, version = job.source.name.lower(), job.source.version.lower()
        if job.pages:
            rows = (row for row in self._rows if row.source.lower() == name)
            row = next((row for row in rows if row.name.lower() == (version or UNVERSIONED)), None)
            return (self._table_of(row) or row.config) if row else job.source
        tables = [] if job.remembered else [table for table in self._listed if table.name.lower() == name]
        own = (table for table in tables if table.url == job.source.url and table.version.lower() in ("", version))
        return next(own, None) or next((table for table in tables if table.versions), job.source)

    def brings_back(self, removed: Sequence[VersionRow]) -> str:
        """Why the next crawl may store versions again that were just removed; empty if it will not."""
        for job, row in itertools.product(self._all(), removed):
            source = job.source
            same_name = source.name.lower() == row.source.lower()
            if job.remembered and same_name and (source.versions or source.url == row.config.url):
                return f"{source.name} is still crawled from {source.url}"
            wanted = source.versions or source.version.lower() in ("", row.name.lower())
            if not job.remembered and wanted and (same_name or source.url == row.config.url):
                return f"{self._listed_in} still lists {source.name}"
        return ""

    def _table_of(self, row: VersionRow) -> Source | None:
        """What the configuration says of a version now, if it lists it."""
        tables = (source for source in self._listed if source.version.lower() in ("", row.name.lower()))
        return next((s for s in tables if (s.name.lower(), s.url) == (row.source.lower(), row.config.url)), None)

    def _holds(self, row: VersionRow, url: str) -> bool:
        if not _has_scope(row.config):
            return False
        with self._index.snapshot() as snapshot:
            scope = SiteFacts.from_json(snapshot.profile(row.id)).profile.scope
        return bool(scope.prefixes) and not scope.rejects(url)

    def _named(self, source: Source) -> Source:
        """A name from the address that no other doc set has. Another version of a known manual takes its name."""

        def shares(other: Source) -> bool:
            if other.pack == source.url:
                return True
            if (source.is_loose or other.is_loose) and not (_has_scope(source) or _has_scope(other)):
                return urls.same_host(source.url, other.url)
            return other.kind == source.kind and KINDS[other.kind].doc_set(other) == KINDS[source.kind].doc_set(source)

        if known := next(filter(shares, self._sources), None):
            version = source.version or (known.version if _has_scope(source) else "")
            return dataclasses.replace(source, name=known.name, version=version)
        if sibling := self._as_another_version(source):
            return sibling
        first, *more = KINDS[source.kind].name_parts(source)
        names = ["-".join([first, *more[:length]])[:60] for length in range(4)]
        names.append(f"{first[:50]}-{hashlib.sha256(source.url.encode()).hexdigest()[:6]}")  # sure to be free
        taken = {other.name.lower() for other in self._sources}
        name = next(name for name in names if name not in taken)
        self._sources.append(source := dataclasses.replace(source, name=name))
        return source

    def _as_another_version(self, source: Source) -> Source | None:
        """The source under a known manual's name, if their addresses differ in the version alone."""
        if not _has_scope(source):
            return None
        for row in self._rows:
            version = _version_beside(row, source.url)
            if version and self._holds(row, source.url.replace(f"{version}/", f"{row.name}/")):
                return dataclasses.replace(source, name=row.source, version=source.version or version)
        for other in filter(_has_scope, self._sources):  # also those that this run is about to crawl
            if version := _only_difference(other.url, source.url):
                return dataclasses.replace(source, name=other.name, version=source.version or version)
        return None


def _has_scope(source: Source) -> bool:
    return KINDS[source.kind].has_scope


def _version_beside(row: VersionRow, url: str) -> str:
    """The `2.0` of `/docs/2.0/…`, if a stored version called `1.0` lies at `/docs/1.0/…`."""
    host, slash, path = urls.page_key(row.config.url).partition("/")
    before, name, _ = path.partition(f"{row.name}/")
    found = re.match(re.escape(host + slash + before) + r"(v?\d[\w.-]*)/", urls.page_key(url)) if name else None
    return found[1] if found and found[1] != row.name else ""


def _only_difference(known: str, url: str) -> str:
    """The folder of `url`, if two addresses differ in just one and it is a dotted number in both."""
    pairs = itertools.zip_longest(urls.page_key(known).split("/"), urls.page_key(url).split("/"), fillvalue="")
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    numbered = len(differing) == 1 and all(re.fullmatch(r"v?\d+(\.\d+)+", name) for name in differing[0])
    return differing[0][1] if numbered and urls.same_host(known, url) else ""


def _is_address(target: str) -> bool:
    is_zip_file = target.lower().endswith(".zip") and Path(target).is_file()
    return bool(re.search(r"[/:\\]|^\.\.?$", target)) or is_zip_file


def _kind_of(target: str) -> KindName:
    return places.kind_of(checked_value(target, places.place(Path.cwd()), "The address"))


def _loose(source: Source, url: str) -> Source:
    """The settings for a page that joins a folder or a repository, whose credentials are not for the page's site."""
    return dataclasses.replace(source.without_credentials(), kind="pages", url=urls.origin(url) + "/")
