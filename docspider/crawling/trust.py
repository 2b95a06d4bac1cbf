"""When a sitemap's `lastmod` may confirm a page without a request, and when a sitemap has proved to be wrong.

These functions read no clock, database or network. `tests/test_crawl_trust.py` has a table of their cases.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from docspider.config.model import DAY
from docspider.store.rows import due
from docspider.store.visits import Visit

ROUNDS = 7  # the due crawls, and the TTLs, within which the site is asked about every page
PROBATION = 30 * DAY  # without a lie, before a sitemap can be trusted again


@dataclass(frozen=True, slots=True)
class DatedPage:
    """A stored page that had a date in the sitemap when the site was last asked about it.

    A date is the end of the time that a `lastmod` covers, which may be a whole day.
    """

    key: str
    ttl: float
    asked_at: float  # when the site itself last answered for it
    confirmed_at: float  # that, or later if the sitemap has confirmed it since
    recorded: float  # its date then
    listed: float | None  # its date now, if this crawl has read one

    @property
    def has_ended(self) -> bool:
        """A page that was fetched before its date ended may have changed since, under the same date."""
        return self.recorded <= self.asked_at

    @property
    def is_unmoved(self) -> bool:
        return self.listed == self.recorded and self.has_ended

    def confirmable_at(self, now: float) -> float:
        """The time that a confirmation by the sitemap counts as, so that it cannot outlast the seventh TTL."""
        return min(now, self.asked_at + (ROUNDS - 1) * self.ttl)


@dataclass(frozen=True)
class Plan:
    """What a crawl that trusts the sitemap does with each page whose last answer from the site is due, by key."""

    ask: set[str]
    sample: set[str]  # those of `ask` that are asked about only to check the sitemap
    confirm: set[str]
    leave: set[str]  # the sitemap's last confirmation is not due yet


def plan(pages: Iterable[DatedPage], now: float) -> Plan:
    ask, leave, unmoved = set[str](), set[str](), list[DatedPage]()
    for page in pages:
        if not due(page.asked_at, page.ttl, now):
            continue
        if not due(page.confirmed_at, page.ttl, now) and page.listed in (None, page.recorded):
            leave.add(page.key)
        elif page.is_unmoved and page.asked_at < now:
            unmoved.append(page)
        else:
            ask.add(page.key)
    unmoved.sort(key=lambda page: (page.asked_at, page.key))
    sample = {page.key for page in unmoved[: math.ceil(len(unmoved) / ROUNDS)]}
    sample |= {page.key for page in unmoved if due(page.confirmable_at(now), page.ttl, now)}
    return Plan(ask=ask | sample, sample=sample, confirm={page.key for page in unmoved} - sample, leave=leave)


def finding(visit: Visit, *, differs: bool) -> str:
    """What an answer shows of a stored page: that it is the same, changed or vanished. Empty if it shows nothing.

    `differs` says whether the site sent another body, and that gave other Markdown.
    """
    if visit.outcome in ("page", "duplicate"):
        return "changed" if differs else "same"
    return "vanished" if visit.outcome in ("dead", "missing", "redirect") else ""


def is_forgiven(lied_at: float, now: float, *, true_changes: int) -> bool:
    """A quiet site proves nothing, so the sitemap must also have announced a change that really happened."""
    return true_changes > 0 and now - lied_at >= PROBATION
