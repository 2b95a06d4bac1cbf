"""Only evidence deletes: which stored pages a finished walk shows to be gone."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from docspider import urls
from docspider.crawling.decision import DENIED, DISALLOWED, IF_RIGHT, LEFT_OUT
from docspider.crawling.frontier import Entry
from docspider.crawling.walk import Walk
from docspider.navigation.scope import JUNK, NO_CONTENT, is_document
from docspider.store.rows import PageRow
from docspider.store.visits import Visit

FEW_PAGES = 10
LARGE_SHARE = 1 / 3


@dataclass
class Evidence:
    """The stored pages, sorted by what a walk found at their addresses."""

    gone: list[PageRow] = field(default_factory=list)  # 404 or 410, moved, or now the copy of another page
    unreached: list[PageRow] = field(default_factory=list)  # gone only if the walk was complete and healthy
    unconfirmed: dict[str, str] = field(default_factory=dict)  # address → why it could not be refreshed
    reached: int = 0


def weigh(stored: Mapping[str, PageRow], walk: Walk, unlinked: Collection[PageRow] = ()) -> Evidence:
    """With --allow-removals, a page is also gone if the site shows something else for it, or nothing.

    `unlinked` are the pages that a healthy walk found no link to. They do not count towards the guard against many
    403s, since such a walk would have removed them without asking if the sitemap had not spared requests.
    """
    evidence, frontier, allow_removals = Evidence(), walk.frontier, walk.job.allow_removals
    denied: list[PageRow] = []
    expected = {page.key for page in unlinked}
    for key, page in stored.items():
        entry = frontier.entries.get(walk.facts.key_now(page))
        end = frontier.end_of(entry) if entry else None
        url = entry.url if entry and entry.key != key else page.url
        match end.visit if end else None:
            case None:
                if entry is None and page.via == "crawl":
                    evidence.unreached.append(page)
            case visit if page.via == "text":
                continue  # it was pasted because the site would not give it
            case visit if visit.outcome == "page" and end and end.key == key:
                evidence.reached += 1
            case visit if visit.outcome in ("failed", "refused"):
                evidence.unconfirmed[url] = visit.detail
            case visit if visit.outcome == "skipped" and visit.detail == DISALLOWED:
                evidence.unreached.append(page)
            case visit if entry and not allow_removals and (doubt := _doubt(page, frontier.chain(entry), visit)):
                evidence.unconfirmed[url] = f"{doubt}; {IF_RIGHT}"
            case _ if entry and end and entry.key != key and end.title != page.title:
                evidence.unreached.append(page)  # the site may have given it another place than the one it had
            case visit:
                (denied if visit.detail == DENIED and key not in expected else evidence.gone).append(page)
    if len(denied) > max(2, len(stored) / 5) and not allow_removals:
        why = f"HTTP 403 for {len(denied):,} pages at once, which may be missing or may have become private; {IF_RIGHT}"
        evidence.unconfirmed |= {page.url: why for page in denied}
    else:
        evidence.gone += denied
    return evidence


def _doubt(page: PageRow, chain: list[Entry], visit: Visit) -> str:
    """Why what a page's address now ends in does not show that the page is gone; empty if it does."""
    if visit.outcome == "dead" or visit.detail == LEFT_OUT or visit.detail in JUNK:
        return ""
    if visit.outcome not in ("page", "duplicate"):
        has_cause = visit.outcome == "missing" or "middleware" in visit.detail or is_document(page.url)
        said = (has_cause and visit.detail) or "it has no content now"
        return "it redirects away" if visit.outcome == "redirect" else said
    if any(step.visit and step.visit.temporary for step in chain) and (end := chain[-1]).title != page.title:
        return f"it redirects to {end.url} for the time being"
    return ""


def why_too_many(removals: int, stored: int) -> str:
    """The error, if so many removals are likelier an accident on the site than its owner's wish."""
    if removals <= max(FEW_PAGES, LARGE_SHARE * stored):
        return ""
    return (
        f"{removals:,} of {stored:,} pages seem to be gone, which looks like an accident, so all were kept. "
        "If they really are gone, run again with --allow-removals."
    )


def lost(pages: Iterable[PageRow], walk: Walk) -> list[PageRow]:
    """Those whose place no page has taken since the last good crawl: none is where they lead, or has their title."""
    frontier, since = walk.frontier, walk.update.version.crawled_at or time.time()
    earlier = {key for key, page in walk.stored.items() if page.changed_at <= since}
    new = {key: entry.title for key, entry in frontier.entries.items() if entry.title and key not in earlier}
    titles, left = Counter(new.values()), []
    for page in pages:
        entry = frontier.entries.get(walk.facts.key_now(page))
        titles[title := new.pop(frontier.end_of(entry).key, page.title) if entry else page.title] -= 1
        left += [page] * (titles[title] < 0)
    return left


def withholds_links(entry: Entry, visit: Visit, walk: Walk) -> bool:
    """Whether an address may link to more than it shows: it is refused, or newly empty, away or "not found"."""
    known = walk.known.get(entry.url)
    is_news = not known or (known.outcome, known.detail) != (visit.outcome, visit.detail)
    is_empty = visit.detail == NO_CONTENT and not (visit.menu or any(visit.unpack_links()))
    is_away = visit.temporary and entry.key not in walk.stored and entry.key not in urls.near_keys(visit.detail)
    is_denied = visit.detail == DENIED and known and (known.outcome == "hub" or any(known.unpack_links()))
    is_silent = is_empty or is_away or is_denied or visit.outcome == "missing"
    return visit.outcome == "refused" or (is_news and is_silent)
