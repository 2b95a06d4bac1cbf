"""Serves a page from the index while it is fresh enough, and otherwise after downloading it."""

import contextlib
import time
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field

from docspider import urls, versions
from docspider.config import values
from docspider.config.model import SITEMAP_KINDS, TREE_KINDS
from docspider.config.tables import checked_value
from docspider.errors import ConfigError, DocspiderError, FetchError, NoIndexError, NotStoredError
from docspider.knowledge.fetcher import REMEMBERED_SECONDS, FetchRequest, FetchResult, OnDemandFetcher
from docspider.knowledge.lookup import Location, PageLookup, is_address
from docspider.knowledge.page import Page
from docspider.knowledge.sources import SourceCatalog, split_version
from docspider.knowledge.stats import ReadLog
from docspider.store import visits
from docspider.store.reader import Index, Snapshot
from docspider.store.rows import VersionRow
from docspider.terminal import span
from docspider.versions import sort_key

_BACKGROUND = -(2**31)  # a priority below any that a caller would give


@dataclass
class ReadRequest:
    """One call for a page, with its state between `FreshReader.begin` and `finish`."""

    target: str
    source: str | None = None
    version: str | None = None
    max_staleness: float | None = None
    priority: int = 0
    may_fetch: bool = True
    began: float = field(default_factory=time.monotonic)
    download: Future[FetchResult] | None = None  # what the answer waits for
    why_not_fetched: str = ""  # set when the stored copy is too old but cannot be fetched
    failure: DocspiderError | None = None
    page: Page | None = None  # the answer, if it needs no download

    def __post_init__(self) -> None:
        self.target = self.target.strip()
        if self.max_staleness is not None and not (
            isinstance(self.max_staleness, int | float) and self.max_staleness >= 0
        ):
            raise ConfigError(f"max_staleness = {self.max_staleness!r} is wrong: expected seconds, 0 or more.")
        if not isinstance(self.priority, int):
            raise ConfigError(f"priority = {self.priority!r} is wrong: expected a whole number; higher goes first.")


class FreshReader:
    """Answers reads from the index, downloading the pages that are missing or too old."""

    def __init__(
        self, index: Index, catalog: SourceCatalog, lookup: PageLookup, log: ReadLog, fetcher: OnDemandFetcher
    ) -> None:
        self._index = index
        self._catalog = catalog
        self._lookup = lookup
        self._log = log
        self._fetcher = fetcher

    def begin(self, reads: Sequence[ReadRequest], *, serve: bool = True) -> None:
        """Start the downloads that the reads need, as one batch. With `serve`, answer those that need none."""
        needs: list[tuple[ReadRequest | None, FetchRequest]] = []
        for read in reads:
            try:
                if request := self._plan(read, serve=serve):
                    needs.append((None if request.priority == _BACKGROUND else read, request))
            except DocspiderError as error:
                read.failure = error
        if needs:
            for (waiter, _), download in zip(
                needs, self._fetcher.request(request for _, request in needs), strict=True
            ):
                if waiter:
                    waiter.download = download

    def finish(self, read: ReadRequest, *, fallback_to_cache: bool = True) -> Page:
        """Wait for a read's download, if it has one, and return its page."""
        try:
            if read.failure:
                raise read.failure
            page = read.page or self._after_download(read)
        except DocspiderError:
            self._log.reads.append(False)
            raise
        self._log.reads.append(page.fresh and page.origin == "cache")
        if page.stale and not fallback_to_cache:
            raise FetchError(f"The stored copy of {page.url} is {span(page.age)} old. {page.error}")
        return page

    def failures(self, reads: Sequence[ReadRequest]) -> Future[dict[str, str]]:
        """A future that maps each target without a fresh page to the reason, once all downloads have ended."""
        done: Future[dict[str, str]] = Future()
        done.set_running_or_notify_cancel()

        def settle(_: object = None) -> None:
            if waiting := next((read.download for read in reads if read.download and not read.download.done()), None):
                waiting.add_done_callback(settle)
                return
            errors = (
                (read, read.download.result().error if read.download else read.failure or read.why_not_fetched)
                for read in reads
            )
            done.set_result({read.target: str(error) for read, error in errors if error})

        settle()
        return done

    def _plan(self, read: ReadRequest, *, serve: bool) -> FetchRequest | None:
        ignored = [NoIndexError] if read.may_fetch and is_address(read.target) else []
        with contextlib.suppress(*ignored), self._index.snapshot() as snapshot:
            if location := self._lookup.locate(snapshot, read.target, read.source, read.version):
                request = self._plan_stored(snapshot, read, location)
                if serve and (request is None or request.priority == _BACKGROUND):
                    read.page = self._page(snapshot, read, location, confirmed=False, error=read.why_not_fetched)
                return request
        address = urls.split_anchor(read.target)[0]
        if not read.may_fetch:
            raise NotStoredError(f"{address} is not stored. Search for its subject, or run `docspider fetch` on it.")
        url = checked_value(address, values.page_url, "The address")
        source, version = split_version(read.source or "")
        version = read.version or version
        if source:
            with contextlib.suppress(DocspiderError):  # a new source or version takes the name that was given
                source = self._catalog.of_source(rows := self._index.versions(), source)[0].source
                version = version and versions.select(rows, source, version)[0].name
            source = checked_value(source, values.name, "source")
        return FetchRequest(url, read.began, read.priority, source, version)

    def _plan_stored(self, snapshot: Snapshot, read: ReadRequest, location: Location) -> FetchRequest | None:
        row, age = location.row, time.time() - location.row.fetched_at
        limit = row.ttl if read.max_staleness is None else read.max_staleness
        too_old = time.time() - _confirmed_at(snapshot, read, location) >= limit
        if not too_old and age <= row.ttl / 2:
            return None
        sharing = {page.version_id for page in snapshot.find_pages(row.url)} - {row.version_id}
        others = [other for other in snapshot.versions() if other.id in sharing]
        if why_not_fetched := _why_not_fetchable(read, location, others):
            read.why_not_fetched = why_not_fetched if too_old else ""
            return None
        # Only requests with the same source share a batch, so name the source only if the address is ambiguous.
        target_version = (location.version.source, location.version.name) if others else ("", "")
        if too_old:
            return FetchRequest(row.url, read.began, read.priority, *target_version)
        # Reusing a recent result keeps a site that is down from being asked on every read.
        return FetchRequest(row.url, read.began - REMEMBERED_SECONDS, _BACKGROUND, *target_version)

    def _after_download(self, read: ReadRequest) -> Page:
        assert read.download
        outcome = read.download.result()
        if outcome.source:
            self._catalog.include(outcome.source)
        location = None
        with contextlib.suppress(NoIndexError), self._index.snapshot() as snapshot:
            location = self._lookup.locate(snapshot, read.target, read.source, read.version)
            if not outcome.error and (
                location is None or urls.page_key(outcome.url) != location.row.key
            ):  # it has moved
                anchor = location.anchor if location else urls.split_anchor(read.target)[1]
                location = self._lookup.locate(
                    snapshot, urls.cite(outcome.url, anchor), outcome.source, outcome.version
                )
            if location:
                return self._page(snapshot, read, location, confirmed=not outcome.error, error=outcome.error)
        error = outcome.error or "It was removed at once."
        raise FetchError(
            error if urls.split_anchor(read.target)[0] in error else f"Cannot fetch {read.target}: {error}"
        )

    def _page(self, snapshot: Snapshot, read: ReadRequest, location: Location, *, confirmed: bool, error: str) -> Page:
        row, parsed = location.row, self._lookup.parsed(snapshot, location.row)
        number = location.section
        if number is None and location.anchor:
            number = parsed.find(row.url, location.anchor)
        text, sections = parsed.markdown, parsed.sections
        if number is not None:
            text, sections = parsed.cut(number, location.term, is_guess=location.is_guess)
        # A name may have an anchor of its own within its section.
        anchor = sections[0].anchor if location.anchor and location.section is None else location.anchor
        if location.section is None and (pdf_page := parsed.on_pdf_page(location.anchor)):
            (text, sections), anchor = pdf_page, location.anchor
        return Page(
            text=text,
            url=urls.cite(row.url, anchor or location.anchor),
            source=location.version.source,
            version=location.version.name,
            title=row.title,
            headings=() if number is None else sections[0].headings,
            sections=sections,
            fetched_at=(confirmed_at := _confirmed_at(snapshot, read, location)),
            etag=row.etag,
            last_modified=row.last_modified,
            content_hash=row.content_hash,
            origin="fetch" if confirmed else "cache",
            age=max(time.time() - confirmed_at, 0.0),
            fresh=not error,
            error=error,
            also_at=location.also_at,
            is_guess=location.is_guess,
            deprecation=self._lookup.deprecation(snapshot, row, number) if number is not None else "",
        )


def _confirmed_at(snapshot: Snapshot, read: ReadRequest, location: Location) -> float:
    """For a caller who gives a `max_staleness`, only the site's own answer counts, and not its sitemap's."""
    if read.max_staleness is not None and location.version.config.kind in SITEMAP_KINDS:
        return visits.asked_at(snapshot.connection, location.row)
    return location.row.fetched_at


def _why_not_fetchable(read: ReadRequest, location: Location, others: Sequence[VersionRow]) -> str:
    """Why a stored page cannot be fetched again, or empty if it can. `others` are other versions with its address."""
    own = location.version
    if not read.may_fetch:
        return "Fetching is off."
    is_local = not urls.is_web(location.row.url)
    if own.config.kind in TREE_KINDS and own.config.kind != "files" and (is_local or location.row.via == "crawl"):
        return f"It is a file of {own.source}: run `docspider crawl` on that source."
    if is_local:
        return "It is a local file: run `docspider load-dir` again."
    later = [other for other in others if other.source == own.source and sort_key(other.name) > sort_key(own.name)]
    return f"Its address no longer serves version {own.name}." if later else ""
