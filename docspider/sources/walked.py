"""The course of a crawl over HTTP: learn about the site, read its listings, walk, remove what is gone."""

import dataclasses
import functools
import time
from collections.abc import Mapping, Sequence

from docspider import urls
from docspider.config.model import UNVERSIONED
from docspider.crawling import expiry, removal
from docspider.crawling.decision import IF_RIGHT
from docspider.crawling.frontier import Tier
from docspider.crawling.listings import Listings, spellings
from docspider.crawling.relearning import relearn
from docspider.crawling.report import Report
from docspider.crawling.run import Job, Run
from docspider.crawling.start_page import SiteFacts, reading_rules
from docspider.crawling.update import UNFINISHED, VersionUpdate
from docspider.crawling.walk import Walk
from docspider.errors import ConversionError, FetchError
from docspider.middlewares.credentials import credential_names, renewal
from docspider.navigation import Profile, Scope
from docspider.navigation.scope import JUNK
from docspider.sources.base import SourceKind
from docspider.store import files, lastmods, visits
from docspider.store.rows import PageRow, VersionRow, due
from docspider.store.visits import Visit
from docspider.terminal import count

NOTHING_STORED = (
    "No page with any text was found. Start at one of the manual's topics, check --scope, --include and --exclude, "
    "or try --render always."
)
FIRST_PAGES = 20  # of a new version, which agents can search while its sitemaps are read
_REFUSALS = ("HTTP 403", "login required")


class WalkedKind(SourceKind):
    """The base of the kinds whose pages a `Walk` fetches. A subclass says where the addresses come from."""

    def __init__(self, run: Run, job: Job, report: Report) -> None:
        super().__init__(run, job, report)
        source = job.source
        rows = [row for row in self.writer.versions() if row.source.lower() == source.name.lower()]
        rows = [
            row for row in rows if row.config.url == source.url and source.version.lower() in ("", row.name.lower())
        ]
        self.earlier = max(rows, key=lambda row: row.started_at, default=None)  # where the address led last time
        self.before = SiteFacts.from_json(self.writer.profile(self.earlier.id) if self.earlier else "")
        self.rules = reading_rules(source, run.settings)
        is_due = due(self.before.surveyed_at, source.ttl_of(source.url), time.time())
        is_due |= bool(self.earlier and self.earlier.incomplete.startswith(expiry.STALE))
        self._is_signed_out = False
        self._first_walk: Walk | None = None  # of a new version, begun before all its listings are read
        self._asks = job.refresh or job.force or is_due or self.before.surveyed_with != self.rules

    async def learn(self) -> SiteFacts:
        """What holds for the whole doc set. Raises FetchError or ConversionError if the start page is of no use."""
        profile = Profile(scope=Scope.for_source(self.source), template=self.before.profile.template)
        return dataclasses.replace(self.before, profile=profile, start=self.source.url, listings=())

    def version_name(self, facts: SiteFacts) -> str:
        """The version to store the pages in; empty if the source asks only for others."""
        return self.source.version or UNVERSIONED

    def why_unlisted(self, listings: Listings) -> str:
        """The error, if the crawl cannot go on with the listings that could be read."""
        return ""

    def begin_walk(self, walk: Walk) -> None:
        """Give the walk what it must visit before the listed addresses."""

    async def audit(self, walk: Walk, listings: Listings) -> None:
        """Compare the walk with what the site says about itself. This may widen the scope and walk on."""

    def update_structure(self, walk: Walk, pages: dict[str, PageRow]) -> None:
        """Store what the walk showed of how the pages belong together, within the final transaction."""

    async def crawl(self) -> None:
        facts, writer, report = self.before, self.writer, self.report
        list_it = f'List the source in seeds.toml, with name = "{self.source.name}" and the whole address as its url.'
        try:
            if self._asks:
                facts = dataclasses.replace(await self.learn(), surveyed_at=time.time(), surveyed_with=self.rules)
        except (FetchError, ConversionError) as error:
            why = self.fetcher.naming_credentials(str(error))
            is_anonymous = not credential_names(self.source)
            if self.earlier and self.job.remembered and str(error).startswith(_REFUSALS) and is_anonymous:
                report.warn(f"If the address had a token when the source was added, that is not stored. {list_it}")
            return await self._fail(f"The start page {self.source.url} failed: {why}.")
        is_led_elsewhere = facts.start not in (self.source.url, self.before.start)
        if is_led_elsewhere and await expiry.is_signed_out(self.fetcher, self.source.url):
            return await self._fail(f"The start page {self.source.url} leads to {facts.start.partition('?')[0]}.")
        if not (name := self.version_name(facts)):
            return self.run.reports.remove(report)
        self.claim(name, facts.start)
        facts = self._with_former_bases(facts, name)
        is_new = not writer.version_named(self.source.name, name)
        if is_new and self.has_scope:
            await self._take_first_pages(name, facts)
        known = visits.load(writer.connection, self.earlier.id, "listing") if self.earlier else {}
        listings = Listings(self.fetcher, facts, known)
        # A site's listed pages wait for all its listings, since their links could claim what a later one names.
        takes_listed_early = is_new and not self.has_scope
        take_first_pages = functools.partial(self._take_first_pages, name, facts, listings.visits)
        listed = await listings.pages(
            facts.listings,
            site=facts.start,
            ask=self._asks,
            ask_for_dates=self._wants_dates(known),
            meanwhile=take_first_pages if takes_listed_early else None,
        )
        if why := self.why_unlisted(listings):
            return await self._fail(why)
        walk = self._first_walk
        with writer.transaction():
            version = walk.update.version if walk else self._put_version(name, facts)
            writer.set_profile(version.id, facts.to_json())
            for visit in listings.visits:
                if self._asks or visit is not known.get(visit.url):
                    visits.put(writer.connection, version.id, visit)
            if listings.absent:
                visits.forget(writer.connection, version.id, listings.absent)
        report.warnings += facts.profile.warnings
        if self.source.secret_query and self.job.remembered:
            report.warn(f"The token in the address is not stored, so the next crawl will not have it. {list_it}")
        for url, problem in listings.problems.items():
            report.warn(f"{url} could not be read: {problem}. Until it can, unlinked pages are kept.")
        dates = listings.dates() if self.source.trust_sitemap else {}
        if walk:
            await walk.update.wait_until_stored()
            walk.dates.add_late(dates, walk.results)
            report.marks.clear()  # the wait for the listings says nothing of the pace
        return await self._walk(walk or self._new_walk(version, facts, dates), listed, listings)

    async def _take_first_pages(
        self, name: str, facts: SiteFacts, read: Sequence[Visit] = (), listed: Sequence[str] = ()
    ) -> None:
        """Begin a new version with the top of its menu or the first `listed`, as all the listings may take minutes.

        The listings that have been `read` are stored first. After a kill, they keep their pages if they then fail.
        """
        if self.report.done >= FIRST_PAGES:
            return
        if self._first_walk is None:
            with self.writer.transaction():
                version = self._put_version(name, facts)
                # The survey counts only once the listings are stored, so that the crawl after a kill reads them.
                self.writer.set_profile(version.id, dataclasses.replace(facts, surveyed_at=0).to_json())
            self._first_walk = self._new_walk(version, facts, {})
        walk = self._first_walk
        with self.writer.transaction():
            for visit in read:
                visits.put(self.writer.connection, walk.update.version.id, visit)
        for url in listed:
            if not url.endswith(".md"):  # which may be the twin of a page in a later listing
                walk.frontier.offer(url, 0, Tier.LISTING)
        await walk.run(more_to_come=True, most=FIRST_PAGES)
        self.report.marks.clear()  # no time left can be told until the listings are read
        walk.update.store_progress()

    def _put_version(self, name: str, facts: SiteFacts) -> VersionRow:
        version = self.writer.put_version(self.source, name, remembered=self.job.remembered, title=facts.profile.title)
        if not version.pages:
            self.writer.set_incomplete(version.id, UNFINISHED)
        return version

    def _new_walk(self, version: VersionRow, facts: SiteFacts, dates: Mapping[str, float]) -> Walk:
        self.begin_walk(walk := Walk(self.fetcher, version, facts, follows_links=self.has_scope, lastmods=dates))
        return walk

    def _wants_dates(self, known: Mapping[str, Visit]) -> bool:
        """Whether reading the sitemaps before they are due would save requests, now or after a crawl that broke off."""
        dated = sum(visit.detail == lastmods.DATED for visit in known.values())
        if self._asks or not (dated and self.earlier and self.source.trust_sitemap):
            return False
        now, pages = time.time(), self.writer.pages(self.earlier.id)
        return (
            self.earlier.incomplete.startswith(UNFINISHED)
            or sum(due(it.fetched_at, it.ttl, now) for it in pages) > dated
        )

    def _with_former_bases(self, facts: SiteFacts, name: str) -> SiteFacts:
        """A site has moved if its start page has changed, and the one before is no longer in the scope."""
        row = self.writer.version_named(self.source.name, name)
        last = SiteFacts.from_json(self.writer.profile(row.id) if row else "")
        has_moved = last.base and facts.base and last.start != facts.start and facts.profile.scope.rejects(last.start)
        if has_moved and row == self.earlier:
            self.report.warn(f"The site has moved to {facts.start}. Give the source that address; the old one may go.")
        return dataclasses.replace(facts, former_bases=(*last.former_bases, *([last.base] if has_moved else [])))

    async def _walk(self, walk: Walk, listed: list[str], listings: Listings) -> None:
        frontier, rejects = walk.frontier, walk.facts.profile.scope.rejects
        if not self.earlier or not self.earlier.crawled_at:  # one page may be listed as HTML and as Markdown
            walk.expected = sum(not (url.endswith(".md") or rejects(url)) for url in set(listed))
        await walk.run(more_to_come=True)
        for url in listed:  # after the menus, whose spelling of an address is the one to cite
            if not (url.endswith(".md") and frontier.page_at(url)):
                for spelling in spellings(url):
                    frontier.offer(spelling, 0, Tier.LISTING)
        await walk.run()
        await self.audit(walk, listings)
        await self._conclude(walk, listings)

    async def _conclude(self, walk: Walk, listings: Listings) -> None:
        """Remove the pages that the walk shows to be gone, and refresh those that stay although it missed them."""
        frontier, job, report = walk.frontier, self.job, self.report
        facts, rejects, evidence = walk.facts, walk.facts.profile.scope.rejects, removal.weigh(walk.stored, walk)
        left = [*evidence.gone, *evidence.unreached]
        is_same_site = evidence.reached or job.allow_removals or 2 * len(removal.lost(left, walk)) < len(left)
        answers = [(entry, entry.visit) for entry in frontier.entries.values() if entry.visit]
        is_short = walk.over_limit or frontier.too_deep() or any(visit.outcome == "failed" for _, visit in answers)
        is_healthy = report.ok and (is_same_site or not evidence.unreached)
        saw_all = is_healthy and not (is_short or listings.problems or evidence.unconfirmed)
        # A page that is not due yet may have moved to a menu that is not due either.
        now, asked = time.time(), job.refresh or job.force
        unreached = [it for it in evidence.unreached if asked or due(it.fetched_at, it.ttl, now) or rejects(it.url)]
        unreached = unreached if saw_all else []
        silent = [it.url for it, visit in answers if unreached and removal.withholds_links(it, visit, walk)]
        spared = {it for it in removal.lost(unreached, walk) if silent and not self._is_unwanted(it, facts)}
        if spared:
            kept = f"{count(len(spared), 'page')} that no link led to stayed"
            report.warn(f"{kept}, because {silent[0]} may link there. --allow-removals drops them.")
            unreached, saw_all = [page for page in unreached if page not in spared], False
        # A page that the sitemap confirmed may have gained a link to one of them in its menu.
        if unsure := [it for it in unreached if self.has_scope and walk.dates.spares_pages and not rejects(it.url)]:
            unreached, saw_all = [page for page in unreached if rejects(page.url)], False
        walk.follows_links = False
        for page in walk.stored.values():  # keep fresh what stays without being linked
            url = facts.address_now(page.url) if page.via == "crawl" else page.url
            stays = page.via == "fetch" or (not saw_all and page.via == "crawl" and not rejects(url))
            if stays and facts.key_now(page) not in frontier.entries:
                frontier.add(url, 0, Tier.LISTING, via=page.via)
        await walk.run()
        if walk.dates.has_doubts:
            walk.dates.judge_doubts(await listings.dates_again())
        await walk.finish()
        if report.traffic.requests and await expiry.is_signed_out(self.fetcher, facts.start):
            self._is_signed_out, report.error, saw_all = True, expiry.explained(self.source, report.error), False
            silent = [it.url for it in frontier.entries.values() if it.visit and it.visit.outcome != "page"]
        await relearn(walk, unreached if saw_all else [])
        with self.writer.transaction():
            pages = self._remove_what_is_gone(walk, unreached, unsure)
            if unlinked := sum(page.key in pages for page in unsure):
                lastmods.forget(self.writer.connection, walk.update.version.id)
                kept = f"{count(unlinked, 'page')} that no link led to stayed"
                report.notes.append(f"{kept}. The next due crawl asks about every page, in case one links there.")
            if spared or self._is_signed_out:
                # The silent answers are not remembered, so that they keep those pages in the next crawl too.
                for url in walk.known.keys() & silent:
                    visits.put(self.writer.connection, walk.update.version.id, walk.known[url])
                visits.forget(self.writer.connection, walk.update.version.id, set(silent) - walk.known.keys())
            elif saw_all and not report.error:
                self._forget_unused_visits(walk, pages)
            if not is_same_site and evidence.unreached and all(page.key in pages for page in evidence.unreached):
                report.warn("None of the stored pages was reached, so they were kept. --allow-removals drops them.")
            self._update_version(walk, pages, listings)
            walk.update.end()
        self.run.write_files()

    def _remove_what_is_gone(self, walk: Walk, unreached: list[PageRow], unsure: list[PageRow]) -> dict[str, PageRow]:
        """Returns the pages that remain, by key. No link led to the `unsure`, which go only if the site says so."""
        writer, report, version = self.writer, self.report, walk.update.version
        pages = {page.key: page for page in writer.pages(version.id)}
        evidence = removal.weigh(pages, walk, unsure)
        report.failed |= evidence.unconfirmed
        if self._is_signed_out:  # the next step is to sign in, not to confirm removals
            report.failed = {url: why.removesuffix(f"; {IF_RIGHT}") for url, why in report.failed.items()}
        report.kept = len(evidence.unconfirmed)
        report.dead = {url: why for url, why in report.dead.items() if url not in evidence.unconfirmed}
        gone = {page.key for page in (*evidence.gone, *unreached) if page.key in pages and not self._is_signed_out}
        lost = removal.lost([walk.stored[key] for key in gone & walk.stored.keys()], walk)
        if not self.job.allow_removals and (refusal := removal.why_too_many(len(lost), len(walk.stored))):
            report.error, gone = refusal, gone - walk.stored.keys()
        for key in sorted(gone):
            writer.remove_page(pages.pop(key), crawl_id=walk.update.crawl_id)
            if (entry := walk.frontier.entries.get(key)) and entry.visit and entry.visit.outcome != "page":
                visits.put(writer.connection, version.id, entry.visit)
        for key in sorted(pages.keys() - walk.stored.keys()) if gone else ():
            writer.rename_if_free(version, pages[key], walk.facts.base)
        return {page.key: page for page in writer.pages(version.id)} if gone else pages

    def _is_unwanted(self, page: PageRow, facts: SiteFacts) -> bool:
        """Whether the user wants a page out, or it is junk. A scope that was inferred may only have shifted."""
        why = facts.profile.scope.rejects(facts.address_now(page.url))
        return self.job.allow_removals or why in ("excluded", "not included", *JUNK) or bool(why and self.source.scope)

    def _forget_unused_visits(self, walk: Walk, pages: dict[str, PageRow]) -> None:
        used, now = {*walk.frontier.addresses(), *(page.url for page in pages.values())}, time.time()
        old = [url for url, visit in walk.known.items() if due(visit.visited_at, 2 * self.source.ttl, now)]
        visits.forget(self.writer.connection, walk.update.version.id, [url for url in old if url not in used])

    def _update_version(self, walk: Walk, pages: dict[str, PageRow], listings: Listings) -> None:
        writer, report, version = self.writer, self.report, walk.update.version
        files.note_missing(writer, pages.values())
        ttls = {it: self.source.ttl_of(it.url, fetched=it.via == "fetch") for it in pages.values() if it.via != "text"}
        writer.set_ttls({page.id: ttl for page, ttl in ttls.items() if ttl != page.ttl})
        if not (pages or report.error or report.failed or self.job.pages):
            report.error = NOTHING_STORED
        if not report.error:  # the links of pages that were held back are unknown
            self.update_structure(walk, pages)
        has_markdown = self.fetcher.assembler.has_markdown
        facts = dataclasses.replace(walk.facts, has_markdown=has_markdown, converted_with=self.rules)
        writer.set_profile(version.id, facts.to_json())
        never_stored = [
            url for url in report.failed if urls.page_key(url) not in pages and not _is_closed_door(walk, url)
        ]
        reasons = [limit.partition(". Raise")[0].removesuffix(".") for limit in report.limits]
        reasons += [f"{count(len(never_stored), 'page')} could not be fetched"] if never_stored else []
        reasons += [f"{count(len(listings.problems), 'sitemap')} could not be read"] if listings.problems else []
        reasons += ["no page was stored"] if report.error == NOTHING_STORED else report.doubts
        step = renewal(self.source)
        if self._is_signed_out or (step and any(step in report.failed.get(page.url, "") for page in pages.values())):
            reasons.insert(0, expiry.stale_note(self.source))
        writer.set_incomplete(version.id, "; ".join(reasons))
        if report.ok:
            writer.set_crawled(version.id, time.time())

    async def _fail(self, error: str) -> None:
        report, step = self.report, renewal(self.source)
        is_signed_out = step and (step in error or await expiry.is_signed_out(self.fetcher, self.source.url))
        error = expiry.explained(self.source, error) if is_signed_out else error
        report.error, report.traffic.requests = error, max(report.traffic.requests, 1)
        report.traffic.failures += 1
        if self.earlier:
            with self.writer.transaction():
                if is_signed_out:
                    expiry.mark_stale(self.writer, self.earlier, self.source)
                VersionUpdate(self.fetcher, self.earlier).end()


def _is_closed_door(walk: Walk, url: str) -> bool:
    """Whether the site refuses an address that only some page's text links to, such as its own admin page."""
    entry = walk.frontier.entries.get(urls.page_key(url))
    is_refused = entry and entry.visit and entry.visit.detail.startswith(_REFUSALS)
    return bool(is_refused and entry and entry.tier == Tier.LINK and url not in walk.known)
