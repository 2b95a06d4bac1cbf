"""What happens to one address, given what is stored and what the site answered.

These functions read no clock, database or network. `tests/test_crawl_decision.py` has a table of their cases.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from docspider.config.model import DUE_AT
from docspider.crawling.run import Job
from docspider.store.content import Content
from docspider.store.rows import PageRow, due
from docspider.store.visits import Visit

LONGEST_NOTICE = 2500  # bytes of Markdown; eight times as many under a new title
IF_RIGHT = "if that is right, run again with --allow-removals"
LEFT_OUT = "left out by include or exclude"
DENIED = "HTTP 403, as the site answers for any missing page"
DISALLOWED = "disallowed by robots.txt"


@dataclass(frozen=True, kw_only=True)
class AddressState:
    """All that is known of an address before the site is asked."""

    job: Job
    url: str
    now: float
    page: PageRow | None = None  # the stored copy
    last_visit: Visit | None = None  # what the address answered in an earlier crawl
    is_refresh: bool = False  # an earlier crawl of the version has succeeded
    rules_changed: bool = False  # stored bodies would now be read differently
    fallback: str = ""  # the text hash of the site's page for unknown paths; empty for its home page
    left_out: bool = False  # a start page that include or exclude rules out, and that only leads the way

    @property
    def known(self) -> Visit | None:
        """The last visit, unless the store contradicts it."""
        visit = self.last_visit
        return visit if visit and visit.outcome != "listing" and (visit.outcome == "page") == bool(self.page) else None

    @property
    def comparable(self) -> PageRow | None:
        """The stored copy, if the site can be asked whether it has changed since."""
        page = self.page
        return page if page and page.url == self.url and page.via != "text" and not self.job.force else None


@dataclass(frozen=True)
class Answer:
    """What the site said. A page without `content` is as it is stored."""

    visit: Visit
    content: Content | None = None
    markdown: str = ""
    etag: str = ""
    last_modified: str = ""
    lastmod: float | None = None  # the page's date in the sitemap, which was read before the site was asked
    withheld: str = ""  # why a file that the stored copy was made from cannot be had now


class Step(Enum):
    """What must be done before an address is settled."""

    ASK = auto()  # the site
    RECONVERT = auto()  # the stored body
    WAIT = auto()  # for the other pages, which show whether this answer can be believed


class Write(Enum):
    """What a settled address changes in the store."""

    PAGE = auto()
    CONFIRMATION = auto()
    VISIT = auto()
    NOTHING = auto()


def first_step(address: AddressState) -> Step | Visit:
    """What to do first, or the visit that still stands if there is nothing to do."""
    job, page, known = address.job, address.page, address.known
    if page is None:
        return (
            Step.ASK if not known or address.rules_changed or job.pages or _is_due(address, known.visited_at) else known
        )
    if page.via != "text" or job.pages:  # a crawl never asks about pasted text
        if _is_due(address, page.fetched_at):
            return Step.ASK
        if (address.rules_changed or not known) and not job.pages:
            return Step.RECONVERT
    return known or Visit(address.url, "page")


def decide(address: AddressState, answer: Answer, *, doubt: str | None = None) -> Step | Visit:
    """The visit to record for an answer, or a further step.

    After Step.WAIT, call it again with the reason to doubt the answer, which is empty if there is none.
    """
    job, page, known, visit, content = address.job, address.page, address.known, answer.visit, answer.content
    if page and not content and visit.outcome == "page":
        if address.rules_changed or not known:
            return Step.RECONVERT
        visit = replace(known, visited_at=address.now)
    elif not (job.allow_removals or (job.pages and job.force)):
        if_right = "if that is right, run `docspider fetch --force` on it" if job.pages else IF_RIGHT
        if why := answer.withheld or doubt:
            visit = Visit(address.url, "failed", f"{why}; {if_right}")
        elif doubt is None and _is_suspect(address, answer):
            return Step.WAIT
    if visit.outcome == "page" and content and content.text_hash == address.fallback:
        visit = Visit(address.url, "missing", "the site shows its page for unknown paths", visit.visited_at)
    elif visit.outcome == "page" and address.left_out and (not page or page.via == "crawl"):
        visit = replace(visit, outcome="hub", detail=LEFT_OUT)
    if known and (visit.outcome in ("failed", "refused") or (page and (visit.outcome == "missing" or visit.temporary))):
        visit = replace(visit, menu=known.menu, links=known.links)  # the pages behind it must still be reached
    return visit


def what_to_write(address: AddressState, visit: Visit, answer: Answer) -> Write:
    """A stored page is never removed here: `removal.py` decides that when the walk has ended."""
    if visit.outcome == "page":
        return Write.PAGE if answer.content else Write.CONFIRMATION
    return Write.NOTHING if address.page or visit.outcome in ("failed", "refused") else Write.VISIT


def _is_due(address: AddressState, confirmed_at: float) -> bool:
    job = address.job
    ttl = job.source.ttl_of(address.url, fetched=bool(address.page and address.page.via == "fetch"))
    ttl /= DUE_AT if job.pages else 1  # only a crawl asks early, so that a daily timer skips no day
    return job.refresh or job.force or due(confirmed_at, ttl, address.now)


def _is_suspect(address: AddressState, answer: Answer) -> bool:
    """Whether the answer could be a notice in a page's place, or could cut off the pages behind a hub."""
    page, known, visit, content = address.page, address.known, answer.visit, answer.content
    if content and page:
        is_same = content.text_hash == page.text_hash or content.body_hash == page.body_hash
        return content.size <= LONGEST_NOTICE * (1 if content.title == page.title else 8) and not is_same
    if content:
        return content.size <= LONGEST_NOTICE and address.is_refresh
    if page or not known or known.outcome not in ("hub", "redirect", "duplicate"):
        return False
    is_unclear = visit.outcome in ("hub", "skipped", "missing") or visit.temporary
    return is_unclear and (visit.menu, visit.links, visit.detail) != (known.menu, known.links, known.detail)
