"""The walk through one version's link graph, asking the site only about what is due or unknown."""

import asyncio
import dataclasses
import math
import time
from collections.abc import Mapping

from docspider import urls
from docspider.crawling import decision
from docspider.crawling.dates import SitemapDates
from docspider.crawling.decision import AddressState, Answer, Step, Write
from docspider.crawling.fetch import Fetcher
from docspider.crawling.frontier import LOOP, MAX_QUERY_VARIANTS, Entry, Frontier, Tier
from docspider.crawling.start_page import SiteFacts, reading_rules
from docspider.crawling.suspects import NOTICE, Suspects
from docspider.crawling.update import VersionUpdate
from docspider.middlewares.credentials import credential_names
from docspider.navigation.scope import JUNK, NO_CONTENT
from docspider.records import MenuEntry
from docspider.store import visits
from docspider.store.content import Content
from docspider.store.rows import PageRow, VersionRow
from docspider.store.visits import Visit
from docspider.terminal import count

IN_FLIGHT = 8  # pages that are being downloaded or converted
ADDRESSES_PER_PAGE = 5  # bounds a maze of addresses that are no pages


class Walk:
    """Takes each address from the frontier, does what `decision.py` says, and adds the addresses that it leads to."""

    def __init__(
        self,
        fetcher: Fetcher,
        version: VersionRow,
        facts: SiteFacts,
        *,
        follows_links: bool = False,
        lastmods: Mapping[str, float] | None = None,
    ) -> None:
        run, job, source, rejects = fetcher.run, fetcher.job, fetcher.job.source, facts.profile.scope.rejects
        self.fetcher, self.job, self.report, self.facts = fetcher, job, fetcher.report, facts
        fetcher.assembler.profile, fetcher.assembler.has_markdown = facts.profile, facts.has_markdown
        self.follows_links, fetcher.says_404 = follows_links, facts.says_404
        self.update = VersionUpdate(fetcher, version, facts.base)
        self.stored = {page.key: page for page in run.writer.pages(version.id)}
        self.known = facts.with_moved(visits.load(run.writer.connection, version.id))
        self.frontier = Frontier(facts.profile.scope, self.stored, start=facts.start, max_depth=source.max_depth)
        self.over_limit: dict[str, Entry] = {}  # by key
        self.results: dict[str, str] = {}  # key → stored, unchanged or cached
        self._rules_changed = not job.pages and facts.converted_with not in ("", reading_rules(source, run.settings))
        start = urls.page_key(facts.start)
        self.dates = SitemapDates(
            fetcher, version.id, lastmods or {}, self.stored, self.known, start, rules_changed=self._rules_changed
        )
        self.expected = len(self.stored)  # how many addresses there will be, before the frontier has them all

        self._homes = {urls.page_key(url) for url in (facts.start, facts.base, urls.origin(facts.start or source.url))}
        is_unwanted = follows_links and rejects(facts.start) in ("excluded", "not included")
        self._left_out = start if is_unwanted else None
        self._running: dict[asyncio.Task[None], bool] = {}  # → whether its page would be a new one
        # Pages that have left the scope, as when the site has moved, make room for those that take their place.
        moved = [page for page in self.stored.values() if page.via == "crawl" and rejects(page.url)]
        self._pages_left = source.max_pages - sum(page.via == "crawl" for page in self.stored.values()) + len(moved)
        # An answer is compared with the page at its address, or else with the one that has moved there, which is due.
        self._copies = {facts.key_now(page): dataclasses.replace(page, fetched_at=0) for page in moved} | self.stored
        self._visits_left = ADDRESSES_PER_PAGE * max(source.max_pages, len(self.stored)) + 1000
        self._redirect_targets: set[str] = set()  # the keys that stored pages moved to, which need no room of their own
        self._held: list[tuple[Entry, AddressState]] = []  # until the sample has shown whether the sitemap is true
        self._menu_depths: dict[str, int] = {}
        self._suspects = Suspects(self.frontier, self._copies, self._homes, self._targets, run.writer.markdown)

    async def run(self, *, more_to_come: bool = False, most: float = math.inf) -> None:
        """Until the frontier is empty, or `most` addresses are done.

        With `more_to_come`, held pages and suspect answers wait for the next run.
        """
        try:
            while True:
                while self.frontier.shallower:
                    self._expand(self.frontier.shallower.pop(), again=True)
                has_room = len(self._running) < min(IN_FLIGHT, most - self.report.done)
                entry = self.frontier.pop(idle=not self._running) if has_room else None
                if entry and self._start(entry):
                    continue
                if self._running:
                    for task in (await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED))[0]:
                        del self._running[task]
                        task.result()
                    self.update.note_progress()
                elif self._held and not more_to_come:
                    self._release_held()
                elif not await self._judge_suspects(at_end=not more_to_come):
                    return
        finally:
            for task in self._running:
                if not task.done():  # cancelling one that has failed would keep its error out of the log
                    task.cancel()

    def _start(self, entry: Entry) -> bool:
        """False if the entry must wait to learn whether there is room for it."""
        page = self._copies.get(entry.key)
        address = AddressState(
            job=self.job,
            url=entry.url,
            now=time.time(),
            page=dataclasses.replace(page, fetched_at=0) if page and self.dates.is_overdue(entry.key) else page,
            last_visit=self.known.get(entry.url),
            is_refresh=bool(self.update.version.crawled_at) and not self.job.pages,
            rules_changed=self._rules_changed,
            fallback="" if entry.key in self._homes else self.facts.fallback,
            left_out=entry.key == self._left_out,
        )
        if self.dates.can_wait(address, entry.key):
            self._held.append((entry, address))
            self.report.done += 1
            entry.visit = address.known  # for now, so that the walk goes on behind it
            self._expand(entry, again=True)
            return True
        if isinstance(step := decision.first_step(address), Visit):
            self._settle(entry, step, address.page, "cached")
            return True
        is_new = entry.key not in self.stored and not self.job.pages and entry.key not in self._redirect_targets
        if is_new and (self._pages_left <= sum(self._running.values()) or self._visits_left <= 0):
            if any(self._running.values()):
                self.frontier.push(entry)
                return False
            self.over_limit[entry.key] = entry
            return True
        self._visits_left -= 1
        self._running[asyncio.create_task(self._visit(entry, address, step))] = is_new
        return True

    def _release_held(self) -> None:
        """Let the sitemap confirm the held pages, or else have the site asked about them."""
        self.dates.end_sample()
        held, self._held = self._held, []
        self.report.done -= len(held)
        for entry, address in held:
            if self.dates.asks_all or not (known := address.known):
                entry.visit = None
                self.frontier.push(entry)
                continue
            outcome = self._settle(entry, known, address.page, "cached").outcome
            if outcome == "redirect":
                self.update.note(dataclasses.replace(known, visited_at=address.now))
            elif outcome == "page" and address.page and (at := self.dates.confirmed_at(entry.key)):
                self.report.confirmed += 1
                self.update.confirm_by_sitemap(address.page, at=at, ttl=self.job.source.ttl_of(address.url))

    async def _visit(self, entry: Entry, address: AddressState, step: Step | Visit) -> None:
        asked, is_listed = step is Step.ASK, entry.tier != Tier.LINK and len(entry.redirects) < 2
        while step in (Step.ASK, Step.RECONVERT):
            if step is Step.ASK:
                answer = await self.fetcher.ask(address, entry.redirects, is_listed=is_listed)
            else:
                answer = await self.fetcher.reconvert(address)
            step = decision.decide(address, answer)
        if isinstance(step, Visit):
            await self._record(entry, address, answer, step, asked=asked)
            return
        self._suspects.add(entry, address, answer)
        self.dates.note_suspect(entry.key)
        self._pages_left -= entry.key not in self.stored
        if not (answer.content and answer.content.text_hash == address.fallback):
            entry.visit = answer.visit  # for now, so that the pages behind it are seen before it is judged
            self._expand(entry, again=True)

    async def _judge_suspects(self, *, at_end: bool) -> bool:
        """False if there was nothing more to do."""
        ready = self._suspects.judge(at_end=at_end, follows_links=self.follows_links)
        for suspect in ready or ():
            self._pages_left += suspect.entry.key not in self.stored
            if suspect.doubt.startswith(NOTICE) and (names := " and ".join(credential_names(self.job.source))):
                self.report.warn(f"The site may have refused {names}, and shown its notice for that. Renew it first.")
            visit = decision.decide(suspect.address, suspect.answer, doubt=suspect.doubt)
            assert isinstance(visit, Visit)
            await self._record(suspect.entry, suspect.address, suspect.answer, visit, asked=True)
        return ready is not None

    async def _record(self, entry: Entry, address: AddressState, answer: Answer, visit: Visit, *, asked: bool) -> None:
        page, content = self.stored.get(entry.key), answer.content
        self.report.traffic.failures += visit.outcome in ("failed", "refused")
        is_same = page and (not content or content.content_hash == page.content_hash)
        result = "cached" if not asked else "unchanged" if is_same else "stored"
        if asked:
            self.dates.check(entry.key, address, answer, visit)
        else:  # converting a stored body again is no answer from the site
            visit = dataclasses.replace(visit, visited_at=address.known.visited_at if address.known else 0)
        lastmod = self.dates.to_record(entry.key, answer) if asked else None
        answer = dataclasses.replace(answer, visit=self._settle(entry, visit, content or page, result), lastmod=lastmod)
        via = page.via if page and page.via != "text" else entry.via
        at = page.fetched_at if page and not asked else time.time()
        ttl = self.job.source.ttl_of(address.url, fetched=via == "fetch")
        match decision.what_to_write(address, answer.visit, answer):
            case Write.PAGE:
                self._pages_left -= page is None
                await self.update.send(answer, at=at, ttl=ttl, via=via)
            case Write.CONFIRMATION if page:
                self.update.confirm(page, answer, at=at, ttl=ttl)
            case Write.VISIT:
                self.update.note(answer.visit)

    def _settle(self, entry: Entry, visit: Visit, shown: Content | PageRow | None, result: str) -> Visit:
        """Give an entry its visit, which is returned as a duplicate's if another page has the same text."""
        if shown and visit.outcome == "page":
            entry.title = shown.title
            if not self.job.pages and entry.via == "crawl" and (pair := self.frontier.copies(entry, shown.text_hash)):
                kept, copy = pair
                if copy is entry:
                    visit = dataclasses.replace(visit, outcome="duplicate", detail=kept.url)
                elif copy.visit:
                    copy.visit = dataclasses.replace(copy.visit, outcome="duplicate", detail=kept.url)
                    self._pages_left += 1
        if self.frontier.settle(entry, visit):
            self.report.done += 1
            self.results[entry.key] = result
            self._expand(entry)
        room = self.report.done + max(self._pages_left, 0) + len(self.stored)
        self.report.total = min(max(len(self.frontier.entries), self.expected), room)
        self.report.at_least = not self.update.version.crawled_at and self.expected < self.report.total < room
        return visit

    def _expand(self, entry: Entry, *, again: bool = False) -> None:
        """Offer the frontier all that an entry's visit leads to."""
        if (visit := entry.visit) is None:
            return
        frontier = self.frontier
        if visit.outcome == "redirect":
            is_outside = entry.via == "fetch" and self.facts.profile.scope.rejects(entry.url)  # so no scope holds
            follow = frontier.add if is_outside else frontier.offer
            trail = (*entry.redirects, entry.url)
            follow(visit.detail, entry.depth, entry.tier, entry.level, redirects=trail, via=entry.via)
            if entry.key in self.stored or entry.key in self._redirect_targets:
                self._redirect_targets.add(target := urls.page_key(visit.detail))
                if waiting := self.over_limit.pop(target, None):
                    frontier.push(waiting)
        if not self.follows_links:
            return
        if with_menu := entry.depth < self._menu_depths.get(visit.menu, entry.depth + 1):
            self._menu_depths[visit.menu] = entry.depth
        is_inherited = visit.outcome not in ("page", "hub", "duplicate")  # so its links are those of an earlier visit
        below = entry.level + 1  # a page's own menu may count its levels from that page
        for link, tier, level in self._links(visit, with_menu=with_menu):
            url = self.facts.address_now(link) if is_inherited else link
            frontier.offer(url, entry.depth + (tier == Tier.LINK), tier, level if level > below else below)
            if tier == Tier.LINK and not again:
                frontier.count_link(url, entry)

    def _links(self, visit: Visit, *, with_menu: bool = True) -> list[tuple[str, Tier, int]]:
        """Each address with its tier, and with its level if it is in the menu."""
        menu = self.menu(visit.menu) if with_menu and visit.menu else []
        tiers = zip(visit.unpack_links(), (Tier.SEQUENCE, Tier.LINK), strict=True)
        listed = [(it.url, Tier.MENU, it.level + 1) for it in menu if it.url]
        return listed + [(url, tier, 0) for found, tier in tiers for url in found]

    def _targets(self, visit: Visit) -> dict[str, str]:
        found = [url for url, *_ in self._links(visit)] + [visit.detail] * (visit.outcome == "redirect")
        return {urls.page_key(url): url for url in map(self.facts.address_now, found)}

    def menu(self, digest: str) -> list[MenuEntry]:
        run = self.fetcher.run
        packed = run.worker.menus.get(digest) or visits.menu(run.writer.connection, self.update.version.id, digest)
        return visits.unpack_menu(packed)

    async def finish(self) -> None:
        """Wait until the pages are stored, then put what became of each address into the report."""
        self.dates.end()
        await self.update.wait_until_stored()
        report, frontier, source = self.report, self.frontier, self.job.source
        report.total, report.at_least = report.done, False
        for entry in frontier.entries.values():
            match entry.visit:
                case Visit(outcome="page"):
                    report.cached += self.results.get(entry.key) == "cached"
                    report.unchanged += self.results.get(entry.key) == "unchanged"
                case Visit(url=url, outcome="failed" | "refused", detail=why):
                    report.failed[url] = why
                case Visit(url=url, outcome="redirect") if frontier.in_loop(entry):
                    report.failed[url] = LOOP
                case Visit(url=url, outcome="dead" | "missing", detail=why):
                    report.dead[url] = why
                case Visit(url=url, outcome="skipped" | "duplicate" as outcome, detail=why):
                    report.skipped[why if outcome == "skipped" else outcome].append(url)
                case Visit(url=url, outcome="hub", detail=why) if why in JUNK or why == NO_CONTENT:
                    report.skipped[why].append(url)
        for url, reason in frontier.rejected.items():
            report.skipped[reason].append(url)
        if self.over_limit:
            left = count(len(self.over_limit), "known link")
            report.limits.append(
                f"max_pages = {source.max_pages} left {left} unvisited. Raise it, or pass --max-pages."
            )
        if deep := frontier.too_deep():
            left = f"{count(len(deep), 'link')} unvisited, such as {min(deep)}"
            report.limits.append(f"max_depth = {source.max_depth} left {left}. Raise it, or pass --max-depth.")
        if capped := frontier.capped():
            left = f"{count(len(capped), 'link')} unvisited, such as {min(capped)}"
            report.limits.append(f"The cap of {MAX_QUERY_VARIANTS} unlisted query variants of a path left {left}.")
