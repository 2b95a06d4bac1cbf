"""The look at a start page that comes before a walk: what kind of site it is, and how far the doc set reaches."""

import asyncio
import contextlib
import dataclasses
import hashlib
import time
from collections.abc import Set

from docspider import urls
from docspider.crawling.assembler import Assembled
from docspider.crawling.downloads import MOVED, refusal
from docspider.crawling.evidence import IF_RIGHT
from docspider.crawling.frontier import LOOP, MAX_REDIRECTS
from docspider.crawling.jobs import Job
from docspider.crawling.session import Session
from docspider.crawling.survey import Survey, recipe
from docspider.crawling.visitor import Visitor, judge
from docspider.errors import ConversionError, FetchError
from docspider.middlewares.client import Download
from docspider.navigation import Profile
from docspider.records import Fetched
from docspider.store import visits
from docspider.store.rows import PageRow, VersionRow


class Surveyor:
    def __init__(
        self, session: Session, job: Job, visitor: Visitor, earlier: VersionRow | None, before: Survey
    ) -> None:
        """`earlier` is the version that the source's address led to last time, and `before` its survey."""
        self._session, self._job, self._earlier, self._before = session, job, earlier, before
        self._visitor = visitor
        self._downloads = visitor.downloads
        self._source = job.source
        self._stored = {page.key: page for page in session.writer.pages(earlier.id)} if earlier else {}
        self._reusable = not job.force and before.surveyed_with == recipe(job.source, session.settings)
        self._detoured = False  # by a temporary redirect

    async def survey(self) -> Survey:
        """Raises FetchError or ConversionError if the start page is of no use."""
        before = self._before
        with self._downloads.holding():
            opened = await self._open(self._source.url)
            survey = await self._profile(*opened) if opened else before
        self._visitor.assembler.profile = profile = survey.profile
        listings: list[str] = []
        if self._source.navigation == "auto":
            listings = [*await self._session.client.sitemaps(survey.start, self._source), *profile.sitemaps]
            if survey.start == before.start:  # a robots.txt that cannot be read just now names none
                listings += before.listings
        if self._source.versions:
            profile = dataclasses.replace(profile, other_versions=await self._versions(survey))
        return dataclasses.replace(
            survey,
            profile=profile,
            listings=tuple(dict.fromkeys(listings)),
            fallback=await self._fallback(survey),
            has_markdown=None if self._job.force else before.has_markdown,
            converted_with=before.converted_with,
            surveyed_at=time.time(),
            surveyed_with=recipe(self._source, self._session.settings),
        )

    async def _open(self, url: str) -> tuple[Assembled, str] | None:
        """The page that an address leads to, and its validators; None if it is as it was last surveyed."""
        before = ""
        for _ in range(MAX_REDIRECTS):
            stored = self._as_surveyed(url)
            download, _ = await self._visitor.download(url, stored, before)
            if stored and download.status == 304:
                return None
            if download.challenged or not (download.location or download.status in (200, 203)):
                raise refusal(download)
            if download.location:
                if refusal(download).cause == "login" and not urls.same_host(url, download.location):
                    raise refusal(download)
                self._detoured |= download.status not in MOVED
                before, url = url, download.location
                continue
            page = await self._visitor.assembler.assemble(url, download, convert=False)
            visit = judge(page).visit
            if visit.outcome == "hub":
                return page, _validators(download)
            if visit.outcome != "redirect":
                raise FetchError(visit.detail, "status")
            before, url = url, visit.detail
        raise FetchError(LOOP, "status")

    def _as_surveyed(self, url: str) -> PageRow | None:
        """The stored start page, unless a fetch has replaced it since its survey."""
        page = self._stored.get(urls.page_key(url)) if self._reusable and url == self._before.start else None
        return page if page and _validators(page) == self._before.validators else None

    async def _profile(self, start: Assembled, validators: str) -> Survey:
        converter, assembler = self._session.converter, self._visitor.assembler
        profile: Profile = await converter.call("survey", start.fetched, self._source)
        if not profile.version and start.fetched.url == self._before.start:
            profile = dataclasses.replace(profile, version=self._before.profile.version)
        assembler.profile = profile
        analysis = (await assembler.analyse(start.fetched, convert=False)).analysis
        menu = visits.unpack_menu(converter.menus.get(analysis.reading.menu.digest, b""))
        sequence, links = visits.Visit("", "hub", links=analysis.links).unpack_links()
        linked = {urls.page_key(url): url for url in [*(entry.url for entry in menu if entry.url), *sequence, *links]}
        linked.pop(urls.page_key(start.fetched.url), None)
        if self._is_impostor(start.fetched.url, profile, linked.keys()):
            subject = "it" if start.fetched.url == self._before.start else f"it leads to {start.fetched.url}, which"
            raise FetchError(f"{subject} no longer links to any known page; {IF_RIGHT}")
        found = [url for url in linked.values() if not profile.scope.rejects(url)]
        if profile.wants_samples:
            samples = await asyncio.gather(*map(self._sample, found[: profile.wants_samples]))
            profile = await converter.call("learn", profile, [start.fetched, *filter(None, samples)], self._source)
        return Survey(profile=profile, start=start.fetched.url, validators=validators, leads_on=bool(found))

    def _is_impostor(self, start: str, profile: Profile, linked: Set[str]) -> bool:
        """A maintenance page answers 200 too. It must not take the place of the start page, or redefine the scope."""
        before = self._before
        if not (self._earlier and before.leads_on and len(self._stored) > 1) or self._job.allow_removals:
            return False
        moved = start != before.start and not self._detoured
        if linked and (moved or profile.version not in ("", before.profile.version)):
            return False
        known = set(map(urls.page_key, visits.load(self._session.writer.connection, self._earlier.id)))
        return linked.isdisjoint(known - set(map(urls.page_key, (self._source.url, before.start))))

    async def _sample(self, url: str) -> Fetched | None:
        if not self._job.force and (stored := self._stored.get(urls.page_key(url))):
            return self._session.writer.fetched(stored)
        with contextlib.suppress(FetchError, ConversionError):
            download, _ = await self._visitor.download(url, None)
            if download.location and urls.near_keys(url)[1] == urls.page_key(download.location):
                return await self._sample(download.location) if download.location.endswith("/") else None
            if download.status == 200:
                page = await self._visitor.assembler.assemble(url, download, convert=False)
                return page.fetched if page.analysis.reading.kind == "page" else None
        return None

    async def _fallback(self, survey: Survey) -> str:
        """Ask for a page that cannot exist, to recognise a site that answers 200 to everything."""
        folder = survey.base if survey.base.endswith("/") else urls.resolve(survey.start, "./")
        if "#" in survey.start or not folder or not urls.same_host(folder, survey.start):
            return ""
        url = f"{folder}no-such-page-{hashlib.sha256(folder.encode()).hexdigest()[:12]}"
        try:
            download = await self._session.client.get(url, self._source, probe=True)
            if download.status != 200:
                return self._before.fallback if download.status >= 500 else ""
            page = await self._visitor.assembler.analyse(Fetched(url, download.body, download.content_type))
        except (FetchError, ConversionError):
            return self._before.fallback
        return page.analysis.content.text_hash if page.analysis.content and page.analysis.reading.kind == "page" else ""

    async def _versions(self, survey: Survey) -> dict[str, str]:
        profile = survey.profile
        versions = dict(profile.other_versions)
        above, folder, _ = survey.start.rpartition(f"/{profile.version or self._source.version or 'latest'}/")
        for url in profile.version_lists or ([f"{above}/versions.json"] if folder else []):
            with contextlib.suppress(FetchError, ConversionError):
                download = await self._downloads.follow(url)
                if download.status == 200:
                    versions |= await self._session.converter.call("read_version_list", download.body, download.url)
        return versions


def _validators(page: Download | PageRow) -> str:
    return f"{page.etag} {page.last_modified}"
