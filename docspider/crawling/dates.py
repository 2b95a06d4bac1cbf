"""One crawl's use of the dates in a sitemap: which pages it need not ask about, and whether the dates hold."""

import functools
import time
from collections.abc import Iterable, Mapping

from docspider import urls
from docspider.crawling import trust
from docspider.crawling.decision import AddressState, Answer
from docspider.crawling.fetch import EDITED, Fetcher
from docspider.crawling.trust import DatedPage
from docspider.errors import NotStoredError, StoreError
from docspider.store import lastmods
from docspider.store.lastmods import Doubt, Lie
from docspider.store.rows import PageRow
from docspider.store.visits import Visit


class SitemapDates:
    """Applies `trust.py` to the pages of one version, and records what their answers show of the sitemap."""

    def __init__(
        self,
        fetcher: Fetcher,
        version_id: int,
        listed: Mapping[str, float],
        stored: Mapping[str, PageRow],
        known: Mapping[str, Visit],
        start: str,
        *,
        rules_changed: bool,
    ) -> None:
        """`listed` has this crawl's dates, and `stored` the pages, by key. No date confirms the `start` page."""
        self._run, self._report, self._version_id, self._listed = fetcher.run, fetcher.report, version_id, listed
        job, connection = fetcher.job, fetcher.run.writer.connection
        self._pages = {
            key: DatedPage(
                key,
                ttl=job.source.ttl_of(page.url),
                asked_at=min(page.fetched_at, known[page.url].visited_at if page.url in known else 0),
                confirmed_at=page.fetched_at,
                recorded=recorded,
                listed=listed.get(key),
            )
            for key, recorded in lastmods.load(connection, version_id).items()
            if (page := stored.get(key)) and page.via == "crawl"
        }
        self._now, self._lie = time.time(), lastmods.last_lie(connection, version_id)
        self._is_fetch = bool(job.pages)  # of single pages, which reads no sitemap
        self._plan = trust.plan((it for key, it in self._pages.items() if key != start and not job.pages), self._now)
        self._is_checked = not self._plan.confirm  # or the site has served a page of the sample as it is stored
        self._true_changes = 0
        self._doubts: dict[str, Doubt] = {}  # by key
        earlier = lastmods.doubts(connection, version_id)  # from a fetch, or from a crawl that broke off
        # A fetch under the new rules may have taken their effect for a change of the site's.
        self._judge({key: doubt for key, doubt in earlier.items() if key in listed}, {} if rules_changed else listed)
        is_told_to_ask = job.refresh or job.force or job.allow_removals or not job.source.trust_sitemap
        self.asks_all = bool(self._lie or is_told_to_ask)
        if self._lie and job.force and not job.pages:
            self._forgive()

    def add_late(self, listed: Mapping[str, float], stored: Iterable[str]) -> None:
        """Take the dates after a new version's first pages were `stored`. The next crawl's sample begins with those."""
        self._listed, connection = listed, self._run.writer.connection
        for key in listed.keys() & stored:
            self._run.write(functools.partial(lastmods.put, connection, self._version_id, key, listed[key]))

    def to_record(self, key: str, answer: Answer) -> float | None:
        """The date to store with what the site has just answered for a page, unless it is stored already."""
        dated = self._pages.get(key)
        is_stored = dated and dated.listed == dated.recorded and not answer.content
        return None if is_stored or key in self._doubts else self._listed.get(key)

    @property
    def spares_pages(self) -> bool:
        """Whether some due pages go unasked, so that their menus may have changed unseen."""
        return not self.asks_all and bool(self._plan.confirm or self._plan.leave)

    def is_overdue(self, key: str) -> bool:
        """Whether the site must be asked about a page, however lately the sitemap has confirmed it."""
        return key in self._plan.ask or (self.asks_all and (key in self._plan.confirm or key in self._plan.leave))

    def can_wait(self, address: AddressState, key: str) -> bool:
        """Whether an address needs no request unless the sitemap proves wrong.

        A redirect that only adds or drops a final slash shares its page's turn.
        """
        if not self.spares_pages or address.rules_changed or not (known := address.known):
            return False
        if known.outcome == "redirect":
            return (target := urls.page_key(known.detail)) in self._plan.confirm and target == urls.near_keys(
                known.url
            )[1]
        return key in self._plan.confirm or key in self._plan.leave

    def confirmed_at(self, key: str) -> float | None:
        """When the sitemap confirms a page that has waited; None if that is not due."""
        return self._pages[key].confirmable_at(self._now) if key in self._plan.confirm else None

    def note_suspect(self, key: str) -> None:
        """An answer has to wait for its verdict. If its date did not announce it, the other pages must be seen too."""
        self.asks_all |= key in self._pages and self._pages[key].is_unmoved

    def end_sample(self) -> None:
        """Dates confirm nothing unless the site has backed at least one of them in this crawl."""
        self.asks_all |= not self._is_checked

    def check(self, key: str, address: AddressState, answer: Answer, visit: Visit) -> None:
        """Compare what the site answered for a stored page with what the sitemap said of it."""
        dated, page, content = self._pages.get(key), address.page, answer.content
        if not (dated and page):
            return
        differs = bool(content and content.body_hash != page.body_hash and content.content_hash != page.content_hash)
        if differs and (address.rules_changed or self._is_edited(page)):
            return  # the new rules, or the pipeline that edited the stored copy, may be the cause
        found = trust.finding(visit, differs=differs)
        if visit.outcome == "redirect" and urls.page_key(visit.detail) == key:
            return  # only the spelling of its address has changed
        if not (dated.is_unmoved or (self._is_fetch and dated.has_ended)):
            self._true_changes += found == "changed" and dated.listed not in (None, dated.recorded)
        elif found == "same":
            self._is_checked |= key in self._plan.sample
        elif visit.temporary:  # as during maintenance, which no sitemap announces
            self.asks_all = True
        elif found:
            self._doubts[key], self.asks_all = Doubt(page.id, page.url, dated.recorded, found), True
            self._run.write(functools.partial(lastmods.put_doubt, self._run.writer.connection, self._doubts[key]))

    def _is_edited(self, page: PageRow) -> bool:
        try:
            return self._run.writer.fetched(page).content_type == EDITED
        except (NotStoredError, StoreError):  # a damaged copy is not what the site sent either
            return True

    @property
    def has_doubts(self) -> bool:
        """Whether a page has contradicted its date. The site may only have been updated since the sitemap was read."""
        return bool(self._doubts)

    def judge_doubts(self, listed_now: Mapping[str, float] | None) -> None:
        """`listed_now` has the dates from reading the sitemaps again; None if that failed: the next crawl judges."""
        if listed_now is not None:
            self._judge(self._doubts, listed_now)

    def end(self) -> None:
        if self._lie and trust.is_forgiven(self._lie.at, self._now, true_changes=self._true_changes):
            self._forgive()
            self._report.notes.append("The sitemap's dates have been true for 30 days, so they are trusted again.")

    def _judge(self, doubts: Mapping[str, Doubt], listed: Mapping[str, float]) -> None:
        connection = self._run.writer.connection
        if proof := next((doubt for key, doubt in doubts.items() if listed.get(key) == doubt.lastmod), None):
            lie = Lie(time.time(), proof.url, proof.what)
            if not self._lie:
                self._report.warn(f"{lie}, so crawls now ask about every page.")
            self._lie = lie
            self._run.write(functools.partial(lastmods.put_lie, connection, self._version_id, lie))
        for doubt in doubts.values():
            self._run.write(functools.partial(lastmods.drop_doubt, connection, doubt))

    def _forgive(self) -> None:
        self._lie = None
        self._run.write(functools.partial(lastmods.forgive, self._run.writer.connection, self._version_id))
