"""The look at a start page that comes before a walk: what kind of site it is, and how far the doc set reaches."""

import asyncio
import contextlib
import dataclasses
import hashlib
import time

from docspider import urls
from docspider.crawling.assembler import Assembled
from docspider.crawling.downloads import refusal
from docspider.crawling.frontier import LOOP, MAX_REDIRECTS
from docspider.crawling.session import Session
from docspider.crawling.survey import Survey, recipe
from docspider.crawling.visitor import Visitor, judge
from docspider.errors import ConversionError, FetchError
from docspider.navigation import Profile
from docspider.records import Fetched
from docspider.store import visits
from docspider.store.rows import PageRow


class Surveyor:
    def __init__(self, session: Session, visitor: Visitor, stored: dict[str, PageRow]) -> None:
        self._session = session
        self._visitor = visitor
        self._downloads = visitor.downloads
        self._source = visitor.downloads.source
        self._stored = stored

    async def survey(self, before: Survey | None) -> Survey:
        """Raises FetchError or ConversionError if the start page is of no use. `before` is reused if it still holds."""
        with self._downloads.holding():
            start = await self._open(self._source.url, revalidate=before is not None)
            survey = await self._profile(start) if start else before or Survey()
        self._visitor.assembler.profile = profile = survey.profile
        listings: list[str] = []
        if self._source.navigation == "auto":
            listings = [*await self._session.client.sitemaps(survey.start, self._source), *profile.sitemaps]
        if self._source.versions:
            profile = dataclasses.replace(profile, other_versions=await self._versions(survey))
        return dataclasses.replace(
            survey,
            profile=profile,
            listings=tuple(dict.fromkeys(listings)),
            fallback=await self._fallback(survey),
            surveyed_at=time.time(),
            surveyed_with=recipe(self._source, self._session.settings),
        )

    async def _open(self, url: str, *, revalidate: bool = False) -> Assembled | None:
        """The page that an address leads to; None if it is as it is stored."""
        before = ""
        for _ in range(MAX_REDIRECTS):
            stored = self._stored.get(urls.page_key(url)) if revalidate else None
            download, _ = await self._visitor.download(url, stored, before)
            if stored and download.status == 304:
                return None
            if download.challenged or not (download.location or download.status in (200, 203)):
                raise refusal(download)
            if download.location:
                if refusal(download).cause == "login" and not urls.same_host(url, download.location):
                    raise refusal(download)
                before, url = url, download.location
                continue
            page = await self._visitor.assembler.assemble(url, download, convert=False)
            visit = judge(page).visit
            if visit.outcome == "hub":
                return page
            if visit.outcome != "redirect":
                raise FetchError(visit.detail, "status")
            before, url = url, visit.detail
        raise FetchError(LOOP, "status")

    async def _profile(self, start: Assembled) -> Survey:
        converter, assembler = self._session.converter, self._visitor.assembler
        profile: Profile = await converter.call("survey", start.fetched, self._source)
        assembler.profile = profile
        analysis = (await assembler.analyse(start.fetched, convert=False)).analysis
        menu = visits.unpack_menu(converter.menus.get(analysis.reading.menu.digest, b""))
        sequence, links = visits.Visit("", "hub", links=analysis.links).unpack_links()
        linked = {urls.page_key(url): url for url in [*(entry.url for entry in menu if entry.url), *sequence, *links]}
        linked.pop(urls.page_key(start.fetched.url), None)
        found = [url for url in linked.values() if not profile.scope.rejects(url)]
        if profile.wants_samples:
            samples = await asyncio.gather(*map(self._sample, found[: profile.wants_samples]))
            profile = await converter.call("learn", profile, [start.fetched, *filter(None, samples)], self._source)
        return Survey(profile=profile, start=start.fetched.url, leads_on=bool(found))

    async def _sample(self, url: str) -> Fetched | None:
        if stored := self._stored.get(urls.page_key(url)):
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
                return ""
            page = await self._visitor.assembler.analyse(Fetched(url, download.body, download.content_type))
        except (FetchError, ConversionError):
            return survey.fallback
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
