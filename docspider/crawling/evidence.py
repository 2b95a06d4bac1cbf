"""Only evidence deletes: which stored pages a finished walk shows to be gone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from docspider.crawling.frontier import Frontier
from docspider.crawling.visitor import DISALLOWED
from docspider.store.rows import PageRow

FEW_PAGES = 10
LARGE_SHARE = 1 / 3


@dataclass
class Evidence:
    gone: list[PageRow] = field(default_factory=list)  # 404 or 410, moved, or now the copy of another page
    unreached: list[PageRow] = field(default_factory=list)  # gone only if the walk was complete and healthy
    unconfirmed: dict[str, str] = field(default_factory=dict)  # address → why it could not be refreshed
    reached: int = 0


def weigh(stored: Mapping[str, PageRow], frontier: Frontier) -> Evidence:
    evidence = Evidence()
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
            case visit if visit.outcome in ("dead", "page", "duplicate"):
                evidence.gone.append(page)
            case visit if visit.outcome == "skipped" and visit.detail == DISALLOWED:
                evidence.unreached.append(page)
            case visit if visit.outcome in ("hub", "skipped"):
                evidence.unconfirmed[page.url] = "it has no content now"
            case visit:
                evidence.unconfirmed[page.url] = "it redirects away" if visit.outcome == "redirect" else visit.detail
    return evidence


def too_many(removals: int, stored: int) -> bool:
    """Whether so many removals are likelier an accident on the site than its owner's wish."""
    return removals > FEW_PAGES and removals > LARGE_SHARE * stored


def refusal(removals: int, stored: int) -> str:
    return (
        f"{removals:,} of {stored:,} pages seem to be gone, which looks like an accident, so all were kept. "
        "If they really are gone, run again with --allow-removals."
    )
