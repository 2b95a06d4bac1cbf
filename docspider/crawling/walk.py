"""The walk through one version's link graph, asking the site only about what is due or unknown."""

import asyncio
import dataclasses
import time

from docspider import urls
from docspider.config.model import DUE_AT
from docspider.crawling.copies import Copies
from docspider.crawling.evidence import IF_RIGHT, LEFT_OUT
from docspider.crawling.frontier import Entry, Frontier, Tier
from docspider.crawling.jobs import Job
from docspider.crawling.notices import Notices
from docspider.crawling.report import Report
from docspider.crawling.session import Session
from docspider.crawling.survey import Survey, recipe
from docspider.crawling.visitor import Answer, Visitor
from docspider.items import PageItem, UnchangedItem, VisitItem
from docspider.records import MenuEntry
from docspider.store import visits
from docspider.store.content import Content
from docspider.store.rows import PageRow, VersionRow, due
from docspider.store.visits import Visit

IN_FLIGHT = 8  # pages that are being downloaded or converted
ADDRESSES_PER_PAGE = 5  # bounds a maze of addresses that are no pages


class Walk:
    def __init__(
        self, session: Session, job: Job, report: Report, visitor: Visitor, version: VersionRow, survey: Survey
    ) -> None:
        self.session, self.job, self.report, self.version, self.survey = session, job, report, version, survey
        self.visitor = visitor
        self.source = job.source
        self.stored = {page.key: page for page in session.writer.pages(version.id)}
        self.known = visits.load(session.writer.connection, version.id)
        self.frontier = Frontier(survey.profile.scope.rejects, self.stored, max_depth=self.source.max_depth)
        self.follows_links = self.source.kind == "site" and not job.pages
        self.over_limit: dict[str, Entry] = {}  # by key
        self.answers: dict[str, str] = {}  # key → stored, unchanged or cached
        with session.writer.transaction():
            self.crawl_id = session.writer.begin_crawl(version.id)

        self._reread = not job.pages and survey.converted_with not in ("", recipe(self.source, session.settings))
        self._running: dict[asyncio.Task[None], bool] = {}  # → whether its page would be a new one
        self._room = self.source.max_pages - sum(page.via == "crawl" for page in self.stored.values())
        self._visits_left = ADDRESSES_PER_PAGE * max(self.source.max_pages, len(self.stored)) + 1000
        self._copies = Copies(survey.start)
        self._heirs: set[str] = set()  # the keys that stored pages have moved to, which need no room of their own
        self._menu_depths: dict[str, int] = {}
        unwanted = self.follows_links and survey.profile.scope.rejects(survey.start) in ("excluded", "not included")
        self._left_out = urls.page_key(survey.start) if unwanted else None  # a start page that only leads the way
        self._notices = Notices()
        self._suspects: list[tuple[Entry, PageRow, Visit | None, Answer]] = []
        self._trusting = job.allow_removals or bool(job.pages and job.force)
        self._if_right = "if that is right, run `docspider fetch --force` on it" if job.pages else IF_RIGHT

    async def run(self) -> None:
        """Until the frontier is empty."""
        try:
            while True:
                while self.frontier.shallower:
                    self._expand(self.frontier.shallower.pop(), again=True)
                entry = self.frontier.pop(idle=not self._running) if len(self._running) < IN_FLIGHT else None
                if entry and self._start(entry):
                    continue
                if not self._running:
                    if not self._suspects:
                        return
                    await self._judge_suspects()
                    continue
                done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    del self._running[task]
                    task.result()
        finally:
            for task in self._running:
                task.cancel()

    def ttl_of(self, url: str, via: str) -> float:
        return self.source.ttl_of(url, fetched=via == "fetch")

    def _start(self, entry: Entry) -> bool:
        """False if the entry must wait to learn whether there is room for it."""
        page, known = self.stored.get(entry.key), self.known.get(entry.url)
        known = known if known and (known.outcome == "page") == bool(page) and known.outcome != "listing" else None
        if page and page.via == "text" and not self.job.pages:
            pass  # pasted text is never asked about
        elif page and self._due(page.fetched_at, entry.url, page.via):
            return self._launch(entry, page, known)
        elif page and (self._reread or not known) and not self.job.pages:
            return self._launch(entry, page, None, ask=False)
        elif not page and (not known or self._reread or self.job.pages or self._due(known.visited_at, entry.url)):
            return self._launch(entry, None, None)
        self._settle(entry, known or Visit(entry.url, "page"), page, "cached")
        return True

    def _due(self, confirmed_at: float, url: str, via: str = "crawl") -> bool:
        ttl = self.ttl_of(url, via) / (DUE_AT if self.job.pages else 1)  # a fetch has no timer to stay ahead of
        return self.job.refresh or self.job.force or due(confirmed_at, ttl, time.time())

    def _launch(self, entry: Entry, page: PageRow | None, known: Visit | None, *, ask: bool = True) -> bool:
        new = page is None and not self.job.pages and entry.key not in self._heirs
        if new and (self._room <= sum(self._running.values()) or self._visits_left <= 0):
            if any(self._running.values()):
                self.frontier.push(entry)
                return False
            self.over_limit[entry.key] = entry
            return True
        self._visits_left -= 1
        self._running[asyncio.create_task(self._visit(entry, page, known, ask=ask))] = new
        return True

    async def _visit(self, entry: Entry, page: PageRow | None, known: Visit | None, *, ask: bool) -> None:
        comparable = page if page and page.url == entry.url and page.via != "text" and not self.job.force else None
        answer = await self.visitor.visit(entry, comparable) if ask else Answer(Visit(entry.url, "page"))
        if page and answer.visit.outcome == "page" and not answer.content:
            if known and not self._reread:
                answer = dataclasses.replace(answer, visit=dataclasses.replace(known, visited_at=time.time()))
            else:
                answer = await self.visitor.reread(page)
        elif page and answer.content and not self._trusting and (withheld := self.visitor.withheld_part(page)):
            answer = Answer(Visit(entry.url, "failed", f"{withheld}; {self._if_right}"))
        if page and answer.content and not self._trusting and self._notices.suspect(page, answer.content):
            self._suspects.append((entry, page, known, answer))
            if not self._is_fallback(entry, answer):
                entry.visit = answer.visit  # for now, so that the pages behind it are seen before the verdict
                self._expand(entry, again=True)
        else:
            await self._accept(entry, page, known, answer, asked=ask)

    async def _judge_suspects(self) -> None:
        suspects, self._suspects = self._suspects, []
        for entry, page, known, answer in suspects:
            if answer.content and self._notices.is_notice(page, answer.content):
                said = f"it shows only a notice, {answer.content.title[:80]!r}; {self._if_right}"
                await self._accept(entry, page, known, Answer(Visit(entry.url, "failed", said)), asked=True)
            else:
                await self._accept(entry, page, known, answer, asked=True)

    async def _accept(
        self, entry: Entry, page: PageRow | None, known: Visit | None, answer: Answer, *, asked: bool
    ) -> None:
        visit, content = answer.visit, answer.content
        if self._is_fallback(entry, answer):
            visit = Visit(entry.url, "missing", "the site shows its page for unknown paths", visit.visited_at)
        elif visit.outcome == "page" and entry.key == self._left_out and (not page or page.via == "crawl"):
            visit = dataclasses.replace(visit, outcome="hub", detail=LEFT_OUT)
        if visit.outcome in ("failed", "refused"):
            self.report.traffic.failures += 1
        if page and known and (visit.outcome in ("failed", "refused", "missing") or visit.temporary):
            visit = dataclasses.replace(visit, menu=known.menu, links=known.links)  # its links are still good
        same = page and (not content or content.content_hash == page.content_hash)
        said = "cached" if not asked else "unchanged" if same else "stored"
        visit = self._settle(entry, visit, content or page, said)

        menu = self.session.converter.menus.get(visit.menu, b"")
        if visit.outcome == "page":
            self._room -= page is None
            await self.session.items.put(self._item(entry, answer, visit, menu, page, asked=asked))
        elif not page and visit.outcome not in ("failed", "refused"):  # a stored page's fate is decided at the end
            await self.session.items.put(VisitItem(version=self.version, visit=visit, menu=menu))

    def _item(
        self, entry: Entry, answer: Answer, visit: Visit, menu: bytes, page: PageRow | None, *, asked: bool
    ) -> VisitItem:
        via = page.via if page and page.via != "text" else entry.via
        at, ttl = page.fetched_at if page and not asked else time.time(), self.ttl_of(entry.url, via)
        if answer.content is None and page:
            return UnchangedItem(
                version=self.version,
                visit=visit,
                page=page,
                at=at,
                ttl=ttl,
                etag=answer.etag,
                last_modified=answer.last_modified,
            )
        assert answer.content
        return PageItem(
            version=self.version,
            visit=visit,
            menu=menu,
            url=entry.url,
            content=answer.content,
            fetched_at=at,
            ttl=ttl,
            via=via,
            etag=answer.etag,
            last_modified=answer.last_modified,
            base=self.survey.base,
            crawl_id=self.crawl_id,
        )

    def _is_fallback(self, entry: Entry, answer: Answer) -> bool:
        """Whether the site showed its page for unknown paths, which is a real one only as the home page."""
        if not (answer.content and answer.content.text_hash == self.survey.fallback):
            return False
        homes = (self.survey.start, self.survey.base, urls.origin(entry.url))
        return entry.key not in map(urls.page_key, homes)

    def _settle(self, entry: Entry, visit: Visit, shown: Content | PageRow | None, answer: str) -> Visit:
        if shown and visit.outcome == "page":
            entry.title = shown.title
            if not self.job.pages and entry.via == "crawl":
                visit = self._unless_duplicate(entry, visit, shown.text_hash)
        if self.frontier.settle(entry, visit):
            self.report.done += 1
            self.answers[entry.key] = answer
            self._expand(entry)
        self.report.total = len(self.frontier.entries)
        return visit

    def _unless_duplicate(self, entry: Entry, visit: Visit, text_hash: str) -> Visit:
        if not (rivals := self._copies.rivals(entry, text_hash)):
            return visit
        kept, copy = rivals
        if copy is entry:
            return dataclasses.replace(visit, outcome="duplicate", detail=kept.url)
        assert copy.visit
        copy.visit = dataclasses.replace(copy.visit, outcome="duplicate", detail=kept.url)
        self._room += 1
        return visit

    def _expand(self, entry: Entry, *, again: bool = False) -> None:
        if (visit := entry.visit) is None:
            return
        frontier = self.frontier
        if visit.outcome == "redirect":
            trail = (*entry.redirects, entry.url)
            loose = entry.via == "fetch" and self.survey.profile.scope.rejects(entry.url)  # so the scope has no say
            follow = frontier.add if loose else frontier.offer
            follow(visit.detail, entry.depth, entry.tier, redirects=trail, via=entry.via)
            if entry.key in self.stored or entry.key in self._heirs:
                self._heirs.add(heir := urls.page_key(visit.detail))
                if waiting := self.over_limit.pop(heir, None):
                    frontier.push(waiting)
        if not self.follows_links:
            return
        if visit.menu and entry.depth < self._menu_depths.get(visit.menu, entry.depth + 1):
            self._menu_depths[visit.menu] = entry.depth
            for listed in self.menu(visit.menu):
                if listed.url:
                    frontier.offer(listed.url, entry.depth, Tier.MENU)
        sequence, links = visit.unpack_links()
        for url in sequence:
            frontier.offer(url, entry.depth, Tier.SEQUENCE)
        for url in links:
            frontier.offer(url, entry.depth + 1, Tier.LINK)
            if not again:
                frontier.count_link(url, entry)

    def menu(self, digest: str) -> list[MenuEntry]:
        packed = self.session.converter.menus.get(digest)
        return visits.unpack_menu(packed or visits.menu(self.session.writer.connection, self.version.id, digest))
