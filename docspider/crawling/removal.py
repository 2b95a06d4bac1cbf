"""Only evidence deletes: which stored pages a finished walk shows to be gone."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field

from docspider.crawling.decision import DENIED, DISALLOWED, IF_RIGHT, LEFT_OUT
from docspider.crawling.frontier import Entry, Frontier
from docspider.navigation.scope import JUNK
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


def weigh(stored: Mapping[str, PageRow], frontier: Frontier, *, allow_removals: bool = False) -> Evidence:
    """With `allow_removals`, a page is also gone if the site shows something else for it, or nothing."""
    evidence = Evidence()
    denied: list[PageRow] = []
    for key, page in stored.items():
        entry = frontier.entries.get(key)
        end = frontier.end_of(entry) if entry else None
        match end.visit if end else None:
            case None:
                if entry is None and page.via == "crawl":
                    evidence.unreached.append(page)
            case visit if page.via == "text":
                continue  # it was pasted because the site would not give it
            case visit if visit.outcome == "page" and end is entry:
                evidence.reached += 1
            case visit if visit.outcome in ("failed", "refused"):
                evidence.unconfirmed[page.url] = visit.detail
            case visit if visit.outcome == "skipped" and visit.detail == DISALLOWED:
                evidence.unreached.append(page)
            case visit if entry and not allow_removals and (doubt := _doubt(page, frontier.chain(entry), visit)):
                evidence.unconfirmed[page.url] = f"{doubt}; {IF_RIGHT}"
            case visit:
                (denied if visit.detail == DENIED else evidence.gone).append(page)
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
        said = visit.detail if visit.outcome == "missing" or "middleware" in visit.detail else "it has no content now"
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


def not_moved(pages: Iterable[PageRow], frontier: Frontier, earlier: Set[str]) -> list[PageRow]:
    """The pages that did not just move: no page beyond the `earlier` keys has their title or their redirect."""
    heirs = {key: it for key, it in frontier.entries.items() if it.title and key not in earlier}
    titles, moved = Counter(heir.title for heir in heirs.values()), set()
    named = [(page, (page.title, page.key.rpartition("/")[2])) for page in pages]  # copies from two moves count once
    for page, name in named:
        entry = frontier.entries.get(page.key)
        heir = heirs.pop(frontier.end_of(entry).key, None) if entry else None
        if name not in moved and titles[title := heir.title if heir else page.title] > 0:
            titles[title] -= 1
            moved.add(name)
    return [page for page, name in named if name not in moved]
