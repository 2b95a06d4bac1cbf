"""Pages that are given one by one: by address, as pasted text, or as the items of another spider."""

import dataclasses
import math
import time

from docspider import urls
from docspider.config.model import UNVERSIONED
from docspider.crawling import expiry
from docspider.crawling.decision import Answer
from docspider.crawling.fetch import Fetcher
from docspider.crawling.frontier import Tier
from docspider.crawling.report import Receipt, Report
from docspider.crawling.run import Job, Run
from docspider.crawling.start_page import SiteFacts
from docspider.crawling.update import DROPPED
from docspider.crawling.walk import Walk
from docspider.crawling.worker_client import LONGEST_CONVERSION
from docspider.errors import ConversionError
from docspider.records import Fetched
from docspider.sources.walked import WalkedKind


class PagesKind(WalkedKind):
    """Keeps fresh the pages that `fetch` stored in a source of their own. It has no other addresses."""

    async def crawl(self) -> None:
        """Files that were imported from a repository are left alone: their host would answer with other pages."""
        own = self.source.name.lower(), self.source.url
        row = next((row for row in self.writer.versions() if (row.source.lower(), row.config.url) == own), None)
        if row and SiteFacts.from_json(self.writer.profile(row.id)).profile.scope.link.startswith("http"):
            self.report.count(self.writer, row.id)
            self.report.warn("Its files came in a pack. To update them, import a newer one.")
        else:
            await super().crawl()


class SinglePages:
    """Adds pages to a source of any kind. It removes nothing: that is for a whole crawl to decide."""

    def __init__(self, run: Run, job: Job, report: Report) -> None:
        self._job, self._report, self._writer, name = job, report, run.writer, job.source.version or UNVERSIONED
        # The version and its crawl begin in one transaction, or another fetch could remove the version as unused.
        with run.writer.transaction():
            version = run.writer.version_named(job.source.name, name)
            version = version or run.writer.put_version(job.source, name, remembered=job.remembered)
            self._walk = Walk(Fetcher(run, job, report), version, SiteFacts.from_json(run.writer.profile(version.id)))
        self.update, report.full = self._walk.update, False

    async def fetch(self) -> None:
        """Make one attempt at each of the job's pages, or store the job's text."""
        job, walk, receipts = self._job, self._walk, self._report.receipts
        for url in job.pages:
            if walk.facts.profile.scope.mount.path_of(self._known_as(url)):  # its host would answer with another page
                error = f"it is a file of {job.source.name}, which only a crawl or an import of that source updates"
                receipts.append(Receipt(url, "failed", error=error))
                continue
            if not job.text:
                walk.frontier.add(self._known_as(url), 0, Tier.MENU, via="fetch")
                continue
            is_html = job.text.lstrip()[:15].lower().startswith((b"<!doctype html", b"<html"))
            try:
                answer = await self.convert(Fetched(url, job.text, "text/html" if is_html else "text/markdown"))
            except ConversionError as error:
                receipts.append(Receipt(url, "failed", error=str(error)))
            else:
                await self.update.send(answer, at=time.time(), ttl=math.inf, via="text")
        await walk.run()
        await walk.finish()
        refused = {receipt.url for receipt in receipts}
        receipts += [self._receipt(url) for url in job.pages if url not in refused]
        if self._report.traffic.requests and any(receipt.error for receipt in receipts):
            await self._explain_expiry()
        self.end()

    async def _explain_expiry(self) -> None:
        """If the pages failed because the source's sign-in has expired, tell the user and the agents."""
        source, receipts = self._job.source, self._report.receipts
        if await expiry.is_signed_out(self._walk.fetcher, source.url):
            receipts[:] = [
                dataclasses.replace(it, error=it.error and expiry.explained(source, it.error)) for it in receipts
            ]
            with self._writer.transaction():
                expiry.mark_stale(self._writer, self.update.version, source)

    async def convert(self, fetched: Fetched) -> Answer:
        """A page from text that was handed in. Raises ConversionError if the text holds none."""
        answer = await self._walk.fetcher.convert(fetched)
        if answer.content is None:
            why = "it is binary, not text" if b"\0" in fetched.body else answer.visit.detail or "it has no text"
            raise ConversionError(why)
        known = self._walk.known.get(fetched.url)  # the site's own links still lead to the pages behind this one
        visit = dataclasses.replace(answer.visit, menu=known.menu if known else "", links=known.links if known else b"")
        return dataclasses.replace(answer, visit=visit)

    def end(self) -> None:
        version, since = self.update.version, time.time() - LONGEST_CONVERSION
        with self._writer.transaction():
            self.update.end()
            # Another fetch may yet store a page here. One that was killed counts only for a while.
            in_use = any(not it.finished_at and it.started_at > since for it in self._writer.crawls(version.id))
            if version.config.is_loose and not self._report.pages and not in_use:
                self._writer.remove_version(version.id)
        self._walk.fetcher.run.write_files()
        self._report.finished = True

    def _known_as(self, url: str) -> str:
        """The address of the stored page that this one is known to lead to, else itself."""
        return next((it.url for it in self._writer.find_pages(url) if it.version_id == self.update.version.id), url)

    def _receipt(self, url: str) -> Receipt:
        frontier, key = self._walk.frontier, urls.page_key(url)
        entry = frontier.entries.get(key) or frontier.entries.get(urls.page_key(self._known_as(url)))
        end = frontier.end_of(entry) if entry else None  # pasted text has no entry
        page, visit = self._writer.page_by_key(self.update.version.id, end.key if end else key), end and end.visit
        if not visit or visit.outcome == "page":
            if page is None or page.url in self._report.skipped.get(DROPPED, ()):
                return Receipt(url, "failed", error="a pipeline dropped it")
            return Receipt(url, self._walk.results[end.key] if end else "stored", page.url, page.title, page.size)
        error = visit.detail.removesuffix(", or raise timeout") or "it has no text of its own"  # see FETCH_TIMEOUT
        if visit.outcome == "redirect":
            error = f"it redirects to {error}, which is not part of {self._job.source.name}"
        return Receipt(url, "failed", error=error)
