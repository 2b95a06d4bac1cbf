"""What became of each address that a version's crawls came across."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from docspider import urls
from docspider.knowledge.contents import common_folder
from docspider.navigation.model import Profile
from docspider.navigation.scope import OUTSIDE
from docspider.store import bodies, visits
from docspider.store.reader import Queries
from docspider.store.rows import VersionRow

FAILED, OUT_OF_SCOPE, SKIPPED, STORED, OTHER_SITE = STATES = "failed", "out of scope", "skipped", "stored", "other site"
UNVISITED = "linked, but not visited"
# The reasons that the scope gives, each with the setting behind it.
SCOPE_REASONS = {OUTSIDE: "scope", "not included": "include", "excluded": "exclude"}


@dataclass(frozen=True, slots=True)
class Address:
    """One address, with its state and the reason for it."""

    url: str
    state: str
    reason: str = ""
    title: str = ""
    detail: str = ""  # the address that it repeats or redirects to


def last_report(queries: Queries, version: VersionRow) -> dict[str, Any]:
    """The report of the latest full crawl that came to its end, else of the latest that failed, else nothing."""
    reports = [crawl.report for crawl in queries.crawls(version.id) if crawl.report.get("full")]
    return next((report for report in reports if not report.get("error")), reports[0] if reports else {})


def doubts(version: VersionRow, report: dict[str, Any]) -> list[str]:
    """Why pages may be missing. The report adds what would get them, while the history still has it."""
    if not version.incomplete:
        return []
    return [*report.get("limits", ()), *report.get("doubts", ())] or [version.incomplete]


def addresses_of(queries: Queries, version: VersionRow) -> list[Address]:
    """Every known address once, in the order of `STATES`."""
    pages, graph = queries.pages(version.id), visits.load(queries.connection, version.id)
    report = last_report(queries, version)
    found = {page.key: Address(page.url, STORED, title=page.title) for page in pages}
    for row in report.get("failed", ()):
        kept = found.get(key := urls.page_key(row["url"]))
        found[key] = Address(row["url"], FAILED, row["reason"] + ("; the old copy is kept" if kept else ""))
    for visit in graph.values():
        if visit.outcome not in ("page", "listing"):
            found.setdefault(urls.page_key(visit.url), _visited(visit))
    for reason, listed in report.get("skipped", {}).items():
        for url in listed["urls"]:
            found.setdefault(urls.page_key(url), _left_out(url, reason))
    # A report keeps only the first addresses of each kind. The link graph has them all.
    scope = Profile.from_json(json.dumps(json.loads(queries.profile(version.id) or "{}").get("profile", {}))).scope
    for url in set(_linked(queries, version, list(graph.values()))) - graph.keys():
        if (key := urls.page_key(url)) not in found:
            found[key] = _left_out(url, scope.rejects(url) or UNVISITED)
    return sorted(found.values(), key=lambda address: (STATES.index(address.state), address.url))


def subfolders(addresses: Sequence[Address]) -> tuple[str, dict[str, Counter[str]]]:
    """The folder that holds all the addresses, and the states in each folder right below it that holds several."""
    ordered = [address.url for address in addresses]
    top = common_folder([min(ordered), max(ordered)]) if ordered else ""
    below: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for address in addresses:
        path = address.url.partition("?")[0]
        if (end := path.find("/", len(top) or path.find("//") + 2)) > 0:
            below[path[: end + 1]][address.state] += 1
    return top, {folder: states for folder, states in sorted(below.items()) if states.total() > 1}


def _linked(queries: Queries, version: VersionRow, graph: Sequence[visits.Visit]) -> Iterator[str]:
    for visit in graph:
        first, second = visit.unpack_links()
        yield from second if visit.outcome == "listing" else (*first, *second)
    for digest in {visit.menu for visit in graph}:
        if packed := visits.menu(queries.connection, version.id, digest):
            yield from (entry[0] for entry in bodies.unpack_json(packed) if entry[0])


def _visited(visit: visits.Visit) -> Address:
    if visit.outcome in ("dead", "missing"):
        return Address(visit.url, FAILED, f"dead link: {visit.detail}")
    if visit.outcome in ("redirect", "duplicate"):
        return Address(visit.url, SKIPPED, visit.outcome, detail=visit.detail)
    return _left_out(visit.url, visit.detail or "only leads to other pages")


def _left_out(url: str, reason: str) -> Address:
    state = OUT_OF_SCOPE if reason in SCOPE_REASONS else OTHER_SITE if reason == OTHER_SITE else SKIPPED
    return Address(url, state, reason)
