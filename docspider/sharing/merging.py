"""Merging packs into the index."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from docspider import urls
from docspider.config import Config, Settings, Source
from docspider.crawling import removal
from docspider.crawling.report import Report
from docspider.embeddings import files as model_files
from docspider.embeddings import models
from docspider.navigation import template
from docspider.records import Document
from docspider.sharing import records, sources
from docspider.sharing.container import PackError
from docspider.sharing.pack import Pack, PackedPage, PackedVectors, explain_refusal
from docspider.store import imports, locks, vectors, visits
from docspider.store.content import Content
from docspider.store.rows import PageRow, VersionRow
from docspider.store.writer import Writer


@dataclass
class Merged:
    """What an import did to one version."""

    source: str
    version: str
    pages: int = 0
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: str = ""  # why the version was left as it is
    vectors_left: str = ""  # the name of the pack's model, if its vectors were left out for being another model's

    def vectors_warning(self) -> str:
        return self.vectors_left and f"the pack's vectors were left out, as they are from {self.vectors_left}."


@dataclass(frozen=True)
class Terms:
    """How packs are merged on this machine."""

    config: Config
    in_pack: sources.InPack
    force: bool = False  # a pack may replace a newer crawl or a different site
    subscriber: Source | None = None  # gives the source its name here, and may choose one version


def merge(packs: Mapping[str, Pack], writer: Writer, terms: Terms) -> list[Merged]:
    """Merge all of the packs or none. `packs` is by file or address."""
    done: list[Merged] = []
    with contextlib.ExitStack() as stack:
        for source in {pack.header.source.lower(): pack.header.source for pack in packs.values()}.values():
            stack.enter_context(locks.crawling(writer.settings, source))
        stack.enter_context(writer.transaction())
        for place, pack in packs.items():
            with explain_refusal(place):
                done += merge_one(pack, writer, terms)
    return done


def merge_one(pack: Pack, writer: Writer, terms: Terms) -> list[Merged]:
    """Call it with the source's lock, within a transaction and `explain_refusal`."""
    header, wanted = pack.header, ""
    if table := terms.subscriber:
        header, wanted = (
            dataclasses.replace(header, source=table.name, title=table.title or header.title),
            table.version,
        )
    done: list[Merged] = []
    offered: list[str] = []
    current: _VersionMerge | None = None
    for part in pack.parts():
        if isinstance(part, records.VersionRecord):
            done += [current.finish()] if current else []
            offered.append(part.name)
            current = _VersionMerge(writer, terms, header, part) if wanted.lower() in ("", part.name.lower()) else None
        elif current and not current.merged.skipped:
            current.take(part)
    done += [current.finish()] if current else []
    if not done:
        raise PackError(f"it has no version {wanted!r}, only {', '.join(offered)}. Correct version in seeds.toml")
    return done


class _VersionMerge:
    """Merges one version of a pack into the index, part by part."""

    def __init__(
        self, writer: Writer, terms: Terms, header: records.HeaderRecord, packed: records.VersionRecord
    ) -> None:
        self._writer, self._header, self._packed, self._force = writer, header, packed, terms.force
        self.merged = Merged(header.source, packed.name)
        old = self._row()
        start = terms.in_pack(old.config)["url"] if old else packed.url
        same_site = urls.same_host(start, packed.url) and (start == packed.url or not start.startswith("file:"))
        self._moved = "" if urls.page_key(start) == urls.page_key(packed.url) else start
        if old and not terms.force:
            if not same_site:
                raise PackError(
                    f"{old.source} {old.name} is from {start} here, and from {packed.url} in the pack. "
                    "To replace it, use --force"
                )
            if old.crawled_at > packed.crawled_at:
                self.merged.skipped = "the index has a later crawl; --force replaces it"
        own = bool(old and old.remembered and same_site and not terms.subscriber)
        source = sources.local_source(header.source, packed, old.config if old else None, terms.config.defaults)
        if not self.merged.skipped:
            version_id = imports.put_version(writer, source, packed.name, header.title, keep_config=own)
            imports.set_crawl_times(writer.connection, version_id, packed.started_at, packed.crawled_at)
            writer.set_profile(version_id, sources.local_facts(packed.survey).to_json())
            writer.set_toc(version_id, packed.toc)
            writer.set_incomplete(version_id, packed.incomplete)
        row = self._row()
        assert row
        self._version = row
        self._unseen = {page.key: page for page in writer.pages(row.id)}
        self._unvisited = visits.load(writer.connection, row.id)
        self._dead: set[str] = set()
        self._inbound: dict[int, int] = {}

    def take(self, part: records.VisitsRecord | PackedPage | PackedVectors) -> None:
        if isinstance(part, records.VisitsRecord):
            self._take_visits(part)
        elif isinstance(part, PackedPage):
            self._take_page(part)
        elif not (
            _is_our_model(self._writer.settings, part.model)
            and vectors.adopt(self._writer.connection, part.model, part.dimension, part.rows)
        ):
            self.merged.vectors_left = part.model

    def finish(self) -> Merged:
        writer, merged, version = self._writer, self.merged, self._version
        if not merged.skipped:
            self._drop_what_is_gone()
            writer.set_inbound(version.id, self._inbound)
        merged.pages, size = writer.measure(version.id)
        if merged.added or merged.changed or merged.removed:
            writer.tidy()
            figures = {name: getattr(merged, name) for name in ("pages", "added", "changed", "unchanged", "removed")}
            report = Report(version.source, version.config.url, "import", version.name, size_bytes=size, **figures)
            writer.end_crawl(self._crawl_id, report.as_json())
        writer.history.close(version.id)
        return merged

    @functools.cached_property
    def _crawl_id(self) -> int:
        """Start the history entry on first use, so that an import that changes nothing leaves none."""
        return self._writer.begin_crawl(self._version.id)

    def _row(self) -> VersionRow | None:
        return imports.version_named(self._writer, self._header.source, self._packed.name)

    def _take_visits(self, batch: records.VisitsRecord) -> None:
        for packed in batch.visits:
            links = visits.pack_links(*packed.links, packed.names) if packed.links else b""
            visit = visits.Visit(packed.url, packed.outcome, packed.detail, packed.visited_at, packed.menu, links)
            old = self._unvisited.pop(visit.url, None)
            if self._force or not old or (old.visited_at <= visit.visited_at and old != visit):
                visits.put(self._writer.connection, self._version.id, visit)
            if visit.outcome == "dead":
                self._dead.add(urls.page_key(visit.url))
        for digest, entries in batch.menus.items():
            imports.put_menu(self._writer.connection, self._version.id, digest, visits.pack_menu(entries))

    def _take_page(self, packed: PackedPage) -> None:
        writer, page = self._writer, packed.page
        old = self._unseen.pop(urls.page_key(page.url), None)
        if old and not self._force and (old.fetched_at > page.fetched_at or self._is_stored(old, page)):
            self._inbound[old.id] = page.inbound
            self.merged.unchanged += 1
            return
        content = Content.of(packed.fetched, Document(page.title, page.markdown, page.sections, template.UNKNOWN))
        is_file = page.url.startswith("file:")
        via = "text" if is_file else page.via  # crawls never refresh "text" pages, and the file is not on this machine
        change = writer.put_page(
            self._version,
            page.url,
            content,
            fetched_at=page.fetched_at,
            ttl=math.inf if via == "text" else self._version.config.ttl_of(page.url, fetched=via == "fetch"),
            via=via,
            etag=page.etag,
            last_modified=page.last_modified,
            base=self._packed.url if is_file else self._packed.survey.base,
            crawl_id=None if old and old.content_hash == content.content_hash else self._crawl_id,
        )
        page_id = imports.set_changed(writer.connection, self._version.id, page.url, page.changed_at)
        self._inbound[page_id] = page.inbound
        setattr(self.merged, change, getattr(self.merged, change) + 1)

    def _is_stored(self, old: PageRow, page: records.PageRecord) -> bool:
        """Whether the page is already stored. The text is compared too, as a reindex changes it without a fetch."""
        return (old.fetched_at, old.title) == (page.fetched_at, page.title) and (
            (self._writer.markdown(old.id), self._writer.sections(old.id)) == (page.markdown, list(page.sections))
        )

    def _drop_what_is_gone(self) -> None:
        """Remove the pages that the pack lacks, except those fetched or pasted here or stored since it was made."""
        made = math.inf if self._force else self._header.created_at
        gone = [
            page
            for page in self._unseen.values()
            if page.fetched_at <= made
            and (
                page.via == "crawl" or page.url.startswith("file:") or (page.via == "fetch" and page.key in self._dead)
            )
        ]
        if gone and not self._force and (doubt := self._why_removals_are_suspect(len(gone))):
            raise PackError(
                f"{doubt}, and it lacks {len(gone):,} of the {self._version.pages:,} pages that are stored. "
                "To drop those, use --force"
            )
        for page in gone:
            self._writer.remove_page(page, crawl_id=self._crawl_id)
        self.merged.removed = len(gone)
        kept = self._unseen.keys() - {page.key for page in gone}
        stale = [url for url in self._unvisited if urls.page_key(url) not in kept]
        visits.forget(self._writer.connection, self._version.id, stale)

    def _why_removals_are_suspect(self, removals: int) -> str:
        """Why the pack may lack these pages although the site still has them; empty if there is no such reason."""
        many = removal.why_too_many(removals, self._version.pages)
        if self._moved and (many or 2 * removals >= self._version.pages):
            return f"it starts at {self._packed.url}, not at {self._moved}"
        return f"its crawl is incomplete ({self._packed.incomplete[:200]})" if many and self._packed.incomplete else ""


def _is_our_model(settings: Settings, name: str) -> bool:
    """Whether queries here would be embedded by that model, as far as can be told before it is downloaded."""
    if not models.enabled(settings):
        return True
    if settings.embeddings_url:
        return name == settings.embeddings
    found = model_files.find(settings)
    return name == found.name() if found else name.rpartition("@")[0] == Path(settings.embeddings).name
