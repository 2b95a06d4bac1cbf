"""Storing pages that were asked for by address, and pasted text."""

import dataclasses
import math
import time

from docspider import urls
from docspider.config.model import UNVERSIONED
from docspider.crawling import conclusion
from docspider.crawling.converter import LONGEST_CONVERSION
from docspider.crawling.frontier import Tier
from docspider.crawling.jobs import Job
from docspider.crawling.report import Receipt, Report
from docspider.crawling.session import Session
from docspider.crawling.survey import Survey
from docspider.crawling.visitor import judge
from docspider.crawling.walk import Walk
from docspider.errors import ConversionError
from docspider.items import PageItem
from docspider.records import Fetched
from docspider.spiders.site import visitor_for
from docspider.store.rows import VersionRow
from docspider.store.visits import Visit

PATIENCE = 3.5  # seconds, so that a page which cannot be had fails within five of the command's start


async def fetch_pages(session: Session, job: Job, report: Report) -> None:
    """One attempt at each of `job.pages`. Nothing is removed: that is for a full crawl to decide."""
    writer = session.writer
    hasty = dataclasses.replace(job.source, retries=0, timeout=min(job.source.timeout, PATIENCE))
    visitor = visitor_for(session, dataclasses.replace(job, source=hasty), report)
    visitor.downloads.render_timeout = job.source.timeout
    name = job.source.version or UNVERSIONED
    with writer.transaction():  # one, so that another fetch never sees a new version that nobody seems to use
        version = writer.version_named(job.source.name, name) or writer.put_version(job.source, name, remembered=True)
        survey = Survey.from_json(writer.profile(version.id))
        walk = Walk(session, job, report, visitor, version, survey)
    report.version, report.full = version.name, False
    visitor.assembler.profile, visitor.assembler.has_markdown = survey.profile, survey.has_markdown
    if job.text:
        await _store_text(walk)
    else:
        for url in job.pages:
            walk.frontier.add(_known_as(session, version, url), 0, Tier.MENU, via="fetch")
        await walk.run()
    await session.checkpoint()
    conclusion.describe(walk)
    report.receipts += [_receipt(walk, url) for url in job.pages if not report.receipts]
    with writer.transaction():
        conclusion.record(session, report, version.id, walk.crawl_id)
        if not report.pages and version.config.kind == "pages" and not _in_use(session, version):
            writer.remove_version(version.id)


def _in_use(session: Session, version: VersionRow) -> bool:
    """Whether another fetch may yet store a page in it. One that was killed counts only for a while."""
    since = time.time() - LONGEST_CONVERSION
    return any(not crawl.finished_at and crawl.started_at > since for crawl in session.writer.crawls(version.id))


def _known_as(session: Session, version: VersionRow, url: str) -> str:
    """The address of the stored page that this one is known to lead to, else itself."""
    return next((page.url for page in session.writer.find_pages(url) if page.version_id == version.id), url)


async def _store_text(walk: Walk) -> None:
    [url] = walk.job.pages
    text = walk.job.text
    is_html = text.lstrip()[:15].lower().startswith((b"<!doctype html", b"<html"))
    try:
        answer = judge(
            await walk.visitor.assembler.analyse(Fetched(url, text, "text/html" if is_html else "text/markdown"))
        )
        if answer.content is None:
            raise ConversionError(
                "it is binary, not text" if b"\0" in text else answer.visit.detail or "it has no text"
            )
    except ConversionError as error:
        walk.report.receipts.append(Receipt(url, "failed", error=str(error)))
        return
    known = walk.known.get(url)  # the site's own links still lead to the pages behind this one
    item = PageItem(
        version=walk.version,
        visit=dataclasses.replace(known, outcome="page", detail="") if known else Visit(url, "page"),
        url=url,
        content=answer.content,
        fetched_at=time.time(),
        ttl=math.inf,
        via="text",
        base=walk.survey.base,
        crawl_id=walk.crawl_id,
    )
    await walk.session.items.put(item)
    walk.report.receipts.append(Receipt(url, "stored", url, answer.content.title, answer.content.size))


def _receipt(walk: Walk, url: str) -> Receipt:
    frontier = walk.frontier
    entry = frontier.entries.get(urls.page_key(url))
    end = frontier.end_of(entry or frontier.entries[urls.page_key(_known_as(walk.session, walk.version, url))])
    page = walk.session.writer.page_by_key(walk.version.id, end.key)
    if page and end.visit and end.visit.outcome == "page":
        return Receipt(url, walk.answers[end.key], page.url, page.title, page.size)
    error = (end.visit and end.visit.detail) or "it has no text of its own"
    error = error.removesuffix(", or raise timeout")  # which PATIENCE overrules
    if end.visit and end.visit.outcome == "redirect":
        error = f"it redirects to {error}, which is not part of {walk.source.name}"
    return Receipt(url, "failed", error=error)
