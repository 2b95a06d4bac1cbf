"""Crawling a doc site by its navigation, and the sources that a sitemap or a list of pages defines."""

import dataclasses
import time

from docspider import urls, versions
from docspider.config.model import UNVERSIONED
from docspider.crawling import conclusion, evidence
from docspider.crawling.assembler import Assembler
from docspider.crawling.downloads import Downloads
from docspider.crawling.frontier import Tier
from docspider.crawling.jobs import Job
from docspider.crawling.listings import Listings, spellings
from docspider.crawling.ownership import refuse_merger
from docspider.crawling.report import Report
from docspider.crawling.session import Session
from docspider.crawling.survey import Survey, recipe
from docspider.crawling.surveyor import Surveyor
from docspider.crawling.visitor import Visitor
from docspider.crawling.walk import Walk
from docspider.errors import ConversionError, FetchError
from docspider.navigation import Profile, Scope
from docspider.store import visits
from docspider.store.rows import VersionRow, due

UNFINISHED = "its first crawl has not finished"


class SiteCrawl:
    """One version of a source."""

    def __init__(self, session: Session, job: Job, report: Report) -> None:
        self.other_versions: list[Job] = []  # what the source's `versions` selects besides this one
        self._session, self._job, self._report, self._source = session, job, report, job.source
        self._visitor = visitor_for(session, job, report)
        self._earlier = _last_crawled(session, job)
        self._before = Survey.from_json(session.writer.profile(self._earlier.id) if self._earlier else "")
        self._asking = (
            job.refresh
            or job.force
            or self._before.surveyed_with != recipe(job.source, session.settings)
            or due(self._before.surveyed_at, job.source.ttl_of(job.source.url), time.time())
        )

    async def run(self) -> None:
        try:
            survey = await self._survey()
        except (FetchError, ConversionError) as error:
            self._fail(f"The start page {self._source.url} failed: {error}.")
            return
        name = self._version_name(survey)
        if self._source.versions and not self._choose_versions(name, survey):
            self._session.reports.remove(self._report)
            return
        refuse_merger(self._session, self._job, name, survey.start)
        listings, listed = await self._listings(survey)
        if self._source.kind == "sitemap" and (not listings.visits or self._source.url in listings.problems):
            cause = (listings.problems | listings.absent).get(self._source.url, "it lists no page")
            self._fail(f"The sitemap {self._source.url} failed: {cause}.")
            return
        walk = self._begin(name, survey, listings)
        for url, problem in listings.problems.items():
            self._report.warn(f"{url} could not be read: {problem}. Until it can, unlinked pages are kept.")
        await self._walk(walk, listed, listings_whole=not listings.problems)

    async def _survey(self) -> Survey:
        source, before, settings = self._source, self._before, self._session.settings
        if not self._asking:
            return before
        if source.kind != "site":
            return dataclasses.replace(
                before,
                profile=Profile(scope=Scope.for_source(source)),
                start=source.url,
                listings=(source.url,) if source.kind == "sitemap" else (),
                surveyed_at=time.time(),
                surveyed_with=recipe(source, settings),
            )
        return await Surveyor(self._session, self._job, self._visitor, self._earlier, before).survey()

    def _version_name(self, survey: Survey) -> str:
        """Docs that were stored as `latest` stay there, or that copy would go stale and still answer by default."""
        earlier = self._earlier
        stays = earlier and (earlier.name, earlier.config.kind) == (UNVERSIONED, "site") and not self._source.versions
        return self._source.version or ("" if stays else survey.profile.version) or UNVERSIONED

    def _choose_versions(self, own: str, survey: Survey) -> bool:
        """Whether this version is among those that the source asks for."""
        offered = {name: url for name, url in survey.profile.other_versions.items() if name != own}
        names = [*offered] if own == UNVERSIONED and offered else [own, *offered]
        chosen = versions.pick(names, self._source.versions)[: self._source.max_versions or None]
        if not chosen:
            have = ", ".join(versions.newest_first(names))
            self._report.warn(f"The site has no version that `versions` names, so {own} was taken. It has: {have}.")
            return True
        for name in filter(offered.__contains__, chosen):
            source = dataclasses.replace(self._source, url=offered[name], version=name, versions=0, scope=())
            if not urls.same_host(source.url, self._source.url):
                source = dataclasses.replace(source, headers_env={}, cookies_env="", basic_auth_env="")
            self.other_versions.append(dataclasses.replace(self._job, source=source, remembered=False))
        if own not in chosen and self._job.remembered:  # another version must carry the choice into later runs
            heir = dataclasses.replace(self.other_versions[0].source, versions=self._source.versions)
            self.other_versions = [dataclasses.replace(self._job, source=heir)]
        return own in chosen

    async def _listings(self, survey: Survey) -> tuple[Listings, list[str]]:
        known = visits.load(self._session.writer.connection, self._earlier.id, "listing") if self._earlier else {}
        downloads, allowed = self._visitor.downloads, self._job.allow_removals
        listings = Listings(self._session, downloads, self._report, known, allow_removals=allowed)
        return listings, await listings.pages(survey.listings, site=survey.start, ask=self._asking)

    def _begin(self, name: str, survey: Survey, listings: Listings) -> Walk:
        writer, report, profile = self._session.writer, self._report, survey.profile
        with writer.transaction():
            version = writer.put_version(self._source, name, remembered=self._job.remembered, title=profile.title)
            if not version.pages:
                writer.set_incomplete(version.id, UNFINISHED)
            writer.set_profile(version.id, survey.to_json())
            for visit in listings.visits if self._asking else ():
                visits.put(writer.connection, version.id, visit)
            if listings.absent:
                visits.forget(writer.connection, version.id, listings.absent)
        report.version = version.name
        if self._source.kind == "site":
            report.generator, report.scope = profile.generator, profile.scope.prefixes
        report.warnings += profile.warnings
        self._session.display.announce(report)
        self._visitor.assembler.profile = profile
        self._visitor.assembler.has_markdown = survey.has_markdown
        return Walk(self._session, self._job, report, self._visitor, version, survey)

    async def _walk(self, walk: Walk, listed: list[str], *, listings_whole: bool) -> None:
        frontier, source = walk.frontier, self._source
        if source.kind == "site":
            frontier.add(walk.survey.start, 0, Tier.MENU)
            await walk.run()
        for url in listed:  # after the menus, whose spelling of an address is the one to cite
            if not (url.endswith(".md") and frontier.page_at(url)):
                for spelling in spellings(url):
                    frontier.offer(spelling, 0, Tier.LISTING)
        await walk.run()

        sound = listings_whole and conclusion.is_sound(walk)
        now, rejects = time.time(), walk.survey.profile.scope.rejects
        # A page that is not due yet may have moved to a menu that is not due either.
        unreached = [
            page
            for page in evidence.weigh(walk.stored, frontier).unreached
            if self._job.refresh or self._job.force or due(page.fetched_at, page.ttl, now) or rejects(page.url)
        ]
        walk.follows_links = False
        for page in walk.stored.values():  # keep fresh what stays without being linked
            stays = page.via == "fetch" or (not sound and page.via == "crawl" and not rejects(page.url))
            if stays and page.key not in frontier.entries:
                frontier.add(page.url, 0, Tier.LISTING, via=page.via)
        await walk.run()
        await conclusion.conclude(walk, sound=sound, unreached=unreached)

    def _fail(self, error: str) -> None:
        self._report.error = error
        self._report.traffic.failures += 1
        self._report.traffic.requests = max(self._report.traffic.requests, 1)
        if self._earlier:
            self._report.version = self._earlier.name
            with self._session.writer.transaction():
                crawl_id = self._session.writer.begin_crawl(self._earlier.id)
                conclusion.record(self._session, self._report, self._earlier.id, crawl_id)


def visitor_for(session: Session, job: Job, report: Report) -> Visitor:
    downloads = Downloads(session, job.source, report.traffic)
    return Visitor(session, downloads, Assembler(session, downloads, report))


def _last_crawled(session: Session, job: Job) -> VersionRow | None:
    """The version that the source's address led to last time."""
    source = job.source
    rows = [row for row in session.writer.versions() if row.source.lower() == source.name.lower()]
    if source.version:
        rows = [row for row in rows if row.name.lower() == source.version.lower()]
    return max((row for row in rows if row.config.url == source.url), key=lambda row: row.started_at, default=None)
