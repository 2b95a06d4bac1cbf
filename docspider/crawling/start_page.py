"""What the start page says of a doc set: what kind of site it is, and how far the doc set reaches."""

import asyncio
import contextlib
import dataclasses
import hashlib
import json
import os
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Self

from docspider import urls
from docspider._version import __version__
from docspider.config import Settings, Source
from docspider.crawling.assembler import Assembled
from docspider.crawling.decision import IF_RIGHT
from docspider.crawling.downloads import GONE, MOVED, refusal
from docspider.crawling.fetch import Fetcher, answer_of, impossible_path
from docspider.crawling.frontier import LOOP
from docspider.errors import ConversionError, FetchError
from docspider.middlewares.client import Download, Trail, follow
from docspider.navigation import Profile
from docspider.navigation.scope import is_document
from docspider.records import Fetched
from docspider.store import visits
from docspider.store.rows import PageRow, VersionRow

_READING_KEYS = "navigation generator selectors scope include exclude render obey_robots versions"


@dataclass(frozen=True, kw_only=True)
class SiteFacts:
    """What is known of a site before its pages are walked. It is stored, so that a crawl may need no request."""

    profile: Profile = dataclasses.field(default_factory=Profile)
    start: str = ""  # where the source's address leads
    validators: str = ""  # the start page's ETag and date, when these facts were learnt
    leads_on: bool = False  # the start page links to other pages of the doc set
    listings: tuple[str, ...] = ()
    added: tuple[str, ...] = ()  # the folders by which the audit has widened the scope
    former_bases: tuple[str, ...] = ()  # the folders that the doc set has moved from
    kinships: dict[str, str] = dataclasses.field(default_factory=dict)  # what the audit's samples showed, by folder
    fallback: str = ""  # the text hash of the page that the site shows for any unknown path
    says_404: bool = False  # it has answered an unknown path with 404 or 410, and no removal has been allowed since
    has_markdown: bool | None = None
    # A survey is one reading of the start page. Indexes and packs hold these names, so they cannot change.
    surveyed_at: float = 0.0
    surveyed_with: str = ""  # the `reading_rules` of that survey
    converted_with: str = ""  # those of the pages; set when a crawl ends, so that a killed one leaves none behind

    def to_json(self) -> str:
        return json.dumps(vars(self) | {"profile": json.loads(self.profile.to_json())})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = {key: value for key, value in json.loads(text or "{}").items() if key in cls.__dataclass_fields__}
        profile = Profile.from_json(json.dumps(stored.pop("profile", {})))
        stored |= {key: tuple(value) for key, value in stored.items() if isinstance(value, list)}
        return cls(**stored, profile=profile)

    def widened(self, folders: Sequence[str]) -> Self:
        """These facts with further folders in the scope."""
        scope = self.profile.scope
        more = tuple(folder for folder in folders if folder not in scope.prefixes)
        profile = dataclasses.replace(self.profile, scope=dataclasses.replace(scope, prefixes=(*scope.prefixes, *more)))
        return dataclasses.replace(self, profile=profile, added=(*self.added, *more))

    @property
    def base(self) -> str:
        """The folder that the doc set lies in. Widening leaves it, so that files keep their names."""
        return os.path.commonprefix([folder for folder in self.profile.scope.prefixes if folder not in self.added])  # noqa: RUF071 (addresses, not paths)

    def address_now(self, url: str) -> str:
        """The same place below `base`, or on its host, for an address that the site has moved from; else itself."""
        if not (self.former_bases and self.profile.scope.rejects(url)):
            return url
        places = {f"{urls.origin(old)}/": f"{urls.origin(self.base)}/" for old in self.former_bases}
        places |= dict.fromkeys((*self.former_bases, self.base), self.base)
        old = max(filter(url.startswith, places), key=len, default="")
        return places.get(old, "") + url.removeprefix(old)

    def key_now(self, page: PageRow) -> str:
        url = self.address_now(page.url)
        return urls.page_key(url) if url != page.url and page.via == "crawl" else page.key

    def with_moved(self, known: Mapping[str, visits.Visit]) -> dict[str, visits.Visit]:
        """The visits by address. A new address that has none takes its old one's, as due and with the old links."""
        return {
            url: dataclasses.replace(visit, url=url, detail=self.address_now(visit.detail), visited_at=0)
            for visit in sorted(known.values(), key=lambda it: it.visited_at)
            if (url := self.address_now(visit.url)) not in known
        } | dict(known)


def reading_rules(source: Source, settings: Settings) -> str:
    """A digest that differs when stored bodies would now be read differently."""
    parts = [__version__, settings.section_words, *(getattr(source, key) for key in _READING_KEYS.split())]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class StartPage:
    """Reads a source's start page, and the few other addresses that the facts about its site rest on."""

    def __init__(self, fetcher: Fetcher, earlier: VersionRow | None, before: SiteFacts) -> None:
        """`earlier` is the version that the source's address led to last time, and `before` what was known of it."""
        self._fetcher, self._earlier, self._before = fetcher, earlier, before
        self._run, self._job, self._downloads = fetcher.run, fetcher.job, fetcher.downloads
        self._source = fetcher.job.source
        self._stored = {page.key: page for page in self._run.writer.pages(earlier.id)} if earlier else {}
        self._reusable = not self._job.force and before.surveyed_with == reading_rules(self._source, self._run.settings)
        self._says_404 = before.says_404 and not self._job.allow_removals
        self._detoured = False  # by a temporary redirect
        self._page: Assembled | None = None

    async def read(self) -> SiteFacts:
        """Raises FetchError or ConversionError if the start page is of no use."""
        from docspider.middlewares.robots import RobotsMiddleware  # here, so that importing SiteFacts loads no Scrapy

        before, self._downloads.keeps_pages = self._before, True
        if (download := await follow(self._source.url, self._open)).location:
            raise FetchError(LOOP, "status")
        facts = await self._profile(self._page, _validators(download)) if self._page else before
        self._downloads.keeps_pages = False
        self._fetcher.assembler.profile = profile = facts.profile
        listings: list[str] = []
        if self._source.navigation == "auto":
            robots = self._run.crawler.get_downloader_middleware(RobotsMiddleware)
            listings = [
                *(await robots.sitemaps(facts.start, self._downloads.source) if robots else ()),
                *profile.sitemaps,
            ]
            if facts.start == before.start:  # a robots.txt that cannot be read just now names none
                listings += before.listings
        if self._source.versions:
            profile = dataclasses.replace(profile, other_versions=await self._versions(facts))
        return dataclasses.replace(
            facts,
            profile=profile,
            listings=tuple(dict.fromkeys(map(self._downloads.stable, listings))),
            fallback=await self.fallback(facts),
            says_404=self._says_404,
            has_markdown=None if self._job.force else before.has_markdown,
            converted_with=before.converted_with,
        )

    async def _open(self, url: str, trail: Trail) -> Download:
        """One step on the way to the start page, which is left in `_page` unless it is as it was last read."""
        stored = self._as_last_read(url)
        download, _ = await self._downloads.page(url, stored, trail)
        if stored and download.status == 304:
            return download
        if download.challenged or not (download.location or download.status in (200, 203)):
            raise refusal(download)
        if download.location:
            if refusal(download).cause == "login" and not urls.same_host(url, download.location):
                raise refusal(download)
            self._detoured |= download.status not in MOVED
            return download
        page = await self._fetcher.assembler.assemble(url, download, convert=False)
        if (visit := answer_of(page).visit).outcome == "redirect":  # by a script or a <meta> element
            return dataclasses.replace(download, location=visit.detail)
        if visit.outcome != "hub":
            raise FetchError(visit.detail, "status")
        self._page = page
        return download

    def _as_last_read(self, url: str) -> PageRow | None:
        """The stored start page, unless a fetch has replaced it since it was read."""
        page = self._stored.get(urls.page_key(url)) if self._reusable and url == self._before.start else None
        return page if page and _validators(page) == self._before.validators else None

    async def _profile(self, start: Assembled, validators: str) -> SiteFacts:
        worker, assembler = self._run.worker, self._fetcher.assembler
        profile: Profile = await worker.call("profile_site", start.fetched, self._source)
        if not profile.version and start.fetched.url == self._before.start:
            profile = dataclasses.replace(profile, version=self._before.profile.version)
        assembler.profile = profile
        analysis = (await assembler.analyse(start.fetched, convert=False)).analysis
        menu = visits.unpack_menu(worker.menus.get(analysis.reading.menu.digest, b""))
        sequence, links = visits.Visit("", "hub", links=analysis.links).unpack_links()
        linked = {urls.page_key(url): url for url in [*(entry.url for entry in menu if entry.url), *sequence, *links]}
        linked.pop(urls.page_key(start.fetched.url), None)
        if self._is_stand_in(start.fetched.url, profile, linked.keys()):
            subject = "it" if start.fetched.url == self._before.start else f"it leads to {start.fetched.url}, which"
            raise FetchError(f"{subject} no longer links to any known page; {IF_RIGHT}")
        found = [url for url in linked.values() if not (profile.scope.rejects(url) or is_document(url))]
        if profile.wants_samples:
            samples = await asyncio.gather(*map(self._sample, found[: profile.wants_samples]))
            profile = await worker.call("learn", profile, [start.fetched, *filter(None, samples)], self._source)
        if self._stored:  # which were converted with the template that the whole site showed
            profile = dataclasses.replace(profile, template=self._before.profile.template)
        facts = SiteFacts(profile=profile, start=start.fetched.url, validators=validators, leads_on=bool(found))
        is_same = profile.scope.inferred and profile.scope.prefixes[:1] == self._before.profile.scope.prefixes[:1]
        return facts.widened(self._before.added) if is_same else facts

    def _is_stand_in(self, start: str, profile: Profile, linked: Set[str]) -> bool:
        """A maintenance page answers 200 too. It must not take the place of the start page, or redefine the scope."""
        before = self._before
        if not (self._earlier and before.leads_on and len(self._stored) > 1) or self._job.allow_removals:
            return False
        moved = start != before.start and not self._detoured
        # After a move whose pages all failed, no known page lies in the scope for it to link to.
        moved |= sum(not before.profile.scope.rejects(page.url) for page in self._stored.values()) <= 1
        if linked and (moved or profile.version not in ("", before.profile.version)):
            return False
        known = set(map(urls.page_key, before.with_moved(visits.load(self._run.writer.connection, self._earlier.id))))
        known -= set(map(urls.page_key, (self._source.url, before.start)))
        # A new build may put a new stamp into the query of every link.
        return {key.partition("?")[0] for key in linked}.isdisjoint(key.partition("?")[0] for key in known)

    async def _sample(self, url: str) -> Fetched | None:
        async def get(url: str, trail: Trail) -> Download:
            return (await self._downloads.page(url, None, trail))[0]

        if not self._job.force and (stored := next(filter(None, map(self._stored.get, urls.near_keys(url))), None)):
            return self._run.writer.fetched(stored)
        with contextlib.suppress(FetchError, ConversionError):
            if (download := await follow(url, get, only_if=_adds_slash)).status == 200:
                page = await self._fetcher.assembler.assemble(download.url, download, convert=False)
                return page.fetched if page.analysis.reading.kind == "page" else None
        return None

    async def fallback(self, facts: SiteFacts) -> str:
        """Ask for a page that cannot exist, to recognise a site that answers 200 to everything."""
        folder = facts.base if facts.base.endswith("/") else urls.resolve(facts.start, "./")
        if "#" in facts.start or not folder or not urls.same_host(folder, facts.start):
            return ""
        url = impossible_path(folder)
        try:
            download = await self._downloads.get(url, probe=True)
            self._says_404 |= download.status in GONE
            if download.status != 200:
                return self._before.fallback if download.status >= 500 else ""
            page = await self._fetcher.assembler.analyse(Fetched(url, download.body, download.content_type))
        except (FetchError, ConversionError):
            return self._before.fallback
        return page.analysis.content.text_hash if page.analysis.content and page.analysis.reading.kind == "page" else ""

    async def _versions(self, facts: SiteFacts) -> dict[str, str]:
        profile = facts.profile
        versions = dict(profile.other_versions)
        above, folder, _ = facts.start.rpartition(f"/{profile.version or self._source.version or 'latest'}/")
        for url in profile.version_lists or ([f"{above}/versions.json"] if folder else []):
            with contextlib.suppress(FetchError, ConversionError):
                download = await self._downloads.file(url)
                if download.status == 200:
                    versions |= await self._run.worker.call("read_version_list", download.body, download.url)
        return versions


def _adds_slash(url: str, target: str) -> bool:
    return target.endswith("/") and urls.page_key(target) == urls.near_keys(url)[1]


def _validators(page: Download | PageRow) -> str:
    return f"{page.etag} {page.last_modified}"
