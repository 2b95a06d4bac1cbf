"""Tells a sign-in that has expired from pages that are gone. Some sites answer a stranger with 404."""

import contextlib
import re

from docspider import urls
from docspider.config import Source
from docspider.crawling.downloads import GONE, MOVED, leads_to_login
from docspider.crawling.fetch import Fetcher
from docspider.errors import ConversionError, FetchError
from docspider.middlewares.client import Download
from docspider.middlewares.credentials import renewal
from docspider.records import Fetched
from docspider.store import visits
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer

STALE = "its pages are stale, because its sign-in has expired"
_SIGN_IN = re.compile(r"\b(log ?[io]n|sign[ -]?[io]n|sso)\b", re.IGNORECASE)
_LONGEST_FORM = 1000  # bytes of Markdown


async def is_signed_out(fetcher: Fetcher, start: str) -> bool:
    """Whether a source has a sign-in that can expire, and the site now withholds its start page."""
    source = fetcher.job.source
    if not renewal(source) or source.is_loose or not urls.same_host(start, source.url):
        return False
    with contextlib.suppress(FetchError, ConversionError):
        answer = await fetcher.downloads.file(start.partition("#")[0])
        if answer.challenged or (answer.status == 200 and "html" not in (answer.content_type or "html")):
            return False
        if answer.status == 200:
            return await _asks_to_sign_in(fetcher, answer)
        is_sent_away = answer.location and (answer.status not in MOVED or leads_to_login(answer))
        return bool(is_sent_away) or answer.status in (401, 403, *GONE)
    return False


async def _asks_to_sign_in(fetcher: Fetcher, answer: Download) -> bool:
    """Whether a page is a login form, a script that leaves the site, or a new short page without a menu.

    Such a short page must speak of signing in or, since it may do so in any language, replace a page with a menu.
    """
    fetched = Fetched(answer.url, answer.body, answer.content_type)
    page = (await fetcher.assembler.analyse(fetched, offline=True)).analysis
    if page.reading.kind == "redirect":
        return not urls.same_host(answer.url, page.reading.redirect)
    if not page.content or page.reading.menu.digest or page.content.size > _LONGEST_FORM:
        return page.reading.kind == "login"
    copies = fetcher.run.writer.find_pages(answer.url)
    if any(copy.text_hash == page.content.text_hash for copy in copies):
        return False
    if _SIGN_IN.search(f"{page.content.title} {answer.body.decode(errors='replace') if copies else ''}"):
        return True
    earlier = (visits.load(fetcher.run.writer.connection, copy.version_id).get(copy.url) for copy in copies)
    return not fetcher.job.allow_removals and any(visit and visit.menu for visit in earlier)


def explained(source: Source, error: str = "") -> str:
    """An error of a crawl that is signed out, with the next step."""
    step = f"The sign-in seems to have expired, so every page was kept; {renewal(source)}."
    return error if renewal(source) in error else f"{step} {error[:1].upper()}{error[1:]}".strip()


def mark_stale(writer: Writer, version: VersionRow, source: Source) -> None:
    """Put the note before the version's other reasons. The next whole crawl that gets in takes it away."""
    if not version.incomplete.startswith(STALE):
        writer.set_incomplete(version.id, "; ".join(filter(None, (stale_note(source), version.incomplete))))


def stale_note(source: Source) -> str:
    """What agents are told, among the reasons why a version is incomplete."""
    return f"{STALE} (the user must {renewal(source)})"
