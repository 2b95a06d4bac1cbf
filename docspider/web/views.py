"""What each view shows. A view takes the parameters of its address, and returns the values for its template."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from docspider import urls
from docspider.comparison.groups import by_importance, grouped
from docspider.errors import NoIndexError, NotStoredError, UnknownSourceError
from docspider.knowledge import Knowledge
from docspider.maintenance.health import Health, unstored
from docspider.search import Cache
from docspider.shells import command_line
from docspider.store import undo
from docspider.store.reader import Queries
from docspider.store.rows import VersionRow
from docspider.web import coverage, diffs, links, markdown

Parameters = Mapping[str, str]
Values = dict[str, Any]
AgentAnswer = Callable[[str, str, str], tuple[str, int]]  # query, source and version → the text and its tokens

_ROWS = 200  # on one page of a list
_DIFFS = 40
_HITS = 10
_MOST_HITS = 50
_COVERAGES_KEPT = 16


@dataclass(frozen=True)
class Slice:
    """One page of a long list."""

    items: Sequence[Any]
    number: int
    last: int
    total: int

    @classmethod
    def of(cls, items: Sequence[Any], given: Parameters, size: int = _ROWS) -> "Slice":
        last = max(1, -(-len(items) // size))
        number = min(max(_number(given, "page"), 1), last)
        return cls(items[(number - 1) * size : number * size], number, last, len(items))


class Views:
    """The views of one index. None of them fetches or writes."""

    def __init__(self, knowledge: Knowledge, agent_answer: AgentAnswer) -> None:
        self._knowledge = knowledge
        self._agent_answer = agent_answer
        self._addresses: Cache[Hashable, list[coverage.Address]] = Cache(_COVERAGES_KEPT, knowledge.settings.cache_ttl)

    def sources(self, _: Parameters) -> Values:
        knowledge, cards = self._knowledge, []
        with contextlib.suppress(NoIndexError), knowledge.index.snapshot() as snapshot:
            cards = [self._card(snapshot, row) for row in knowledge.versions()]
        cards.sort(key=lambda card: (not card["alerts"], not card["health"].running, not card["left_out"]))
        waiting = [] if knowledge.catalog.is_confined else unstored(knowledge.config, knowledge.versions())
        return {"cards": cards, "waiting": waiting}

    def _card(self, queries: Queries, row: VersionRow) -> Values:
        health = Health.of(queries, row, self._knowledge.config)
        report = coverage.last_report(queries, row)
        skipped = report.get("skipped", {})
        left_out = sum(skipped[reason]["count"] for reason in coverage.SCOPE_REASONS if reason in skipped)
        has_own_scope = any(getattr(row.config, setting) for setting in coverage.SCOPE_REASONS.values())
        if has_own_scope and not left_out and not health.running:  # a pack brings the link graph, but no report
            left_out = sum(address.state == coverage.OUT_OF_SCOPE for address in self._addresses_of(queries, row))
        return {
            "row": row,
            "health": health,
            "alerts": [] if health.running else health.alerts(),
            "doubts": [] if health.running else coverage.doubts(row, report),
            "left_out": left_out,
            "is_narrowed": has_own_scope and left_out > 0,
            "failed": report.get("failed_count", 0) + report.get("dead_count", 0),
            "command": command_line(["docspider", "crawl", row.source]),
        }

    def _addresses_of(self, queries: Queries, row: VersionRow) -> list[coverage.Address]:
        latest = next(((crawl.id, crawl.finished_at) for crawl in queries.crawls(row.id)), None)
        return self._addresses.get((row, latest), lambda: coverage.addresses_of(queries, row))

    def coverage(self, given: Parameters) -> Values:
        row = self._version(given)
        with self._knowledge.index.snapshot() as snapshot:
            everything = self._addresses_of(snapshot, row)
            report = coverage.last_report(snapshot, row)
        state, reason, folder = (given.get(name, "") for name in ("state", "reason", "folder"))
        text = given.get("filter", "").strip().lower()
        chosen = [
            address
            for address in everything
            if (address.state == state if state else address.state != coverage.OTHER_SITE)
            and reason in ("", address.reason)
            and address.url.startswith(folder)
            and (not text or text in f"{address.url} {address.title} {address.reason}".lower())
        ]
        top, folders = coverage.subfolders(chosen)
        missing = Counter((it.state, it.reason) for it in everything if it.reason and it.state != coverage.OTHER_SITE)
        return {
            "row": row,
            "report": report,
            "doubts": coverage.doubts(row, report),
            "states": coverage.STATES,
            "counts": Counter(address.state for address in everything),
            "reasons": missing.most_common(12),
            "settings": coverage.SCOPE_REASONS,
            "top": top,
            "folders": list(folders.items())[:_ROWS],
            "more_folders": max(len(folders) - _ROWS, 0),
            "listed": Slice.of(chosen, given),
        }

    def contents(self, given: Parameters) -> Values:
        row = self._version(given)
        return {"row": row, "listed": Slice.of(self._knowledge.contents(row.source, row.name), given, 10 * _ROWS)}

    def read(self, given: Parameters) -> Values:
        row, url = self._version(given), urls.split_anchor(given.get("url", ""))[0]
        page = self._knowledge.read(url, source=row.source, version=row.name)
        order = [entry for entry in self._knowledge.contents(page.source, page.version) if entry.url]
        place = next((number for number, entry in enumerate(order) if entry.url == page.url), len(order) + 1)
        with self._knowledge.index.snapshot() as snapshot:

            @functools.cache
            def stored_at(address: str) -> str:
                return next((it.url for it in snapshot.find_pages(address) if it.version_id == row.id), "")

            def target_of(href: str) -> str:
                address, anchor = urls.split_anchor(href)
                stored = stored_at(urls.resolve(page.url, address) or address or page.url)
                return links.reading(row.source, row.name, urls.cite(stored, anchor)) if stored else links.outside(href)

            html = markdown.page_html(page.text, page.sections, target_of)
        return {
            "row": row,
            "page": page,
            "html": html,
            "outline": [entry for entry in page.outline if entry.level < 2][:_ROWS],
            "before": order[max(place - 1, 0) : place],
            "after": order[place + 1 : place + 2],
        }

    def search(self, given: Parameters) -> Values:
        knowledge, query = self._knowledge, given.get("q", "").strip()
        source, version = given.get("source", ""), given.get("version", "")
        rows = knowledge.versions()
        values: Values = {"query": query, "rows": rows}
        if not (query and rows):
            return values
        try:
            knowledge.resolve(source, version)
        except UnknownSourceError as error:  # the form offers every source's versions, so it stays for another choice
            return values | {"mistake": str(error)}
        if given.get("agent"):
            values["answer"], values["tokens"] = self._agent_answer(query, source, version)
        else:
            limit = min(max(_number(given, "limit"), _HITS), _MOST_HITS)
            results = knowledge.query(query, source=source, version=version, limit=limit, max_tokens=110 * limit)
            more = limit + _HITS if len(results.hits) == limit < _MOST_HITS else 0
            values |= {"results": results, "more": more, "words": " ".join([query, *results.corrections.values()])}
        return values

    def changes(self, given: Parameters) -> Values:
        rows = [self._version(given)] if given.get("source") else self._knowledge.versions()
        crawls = []
        with contextlib.suppress(NoIndexError), self._knowledge.index.snapshot() as snapshot:
            crawls = [(row, crawl) for row in rows for crawl in snapshot.crawls(row.id)]
        crawls.sort(key=lambda pair: -pair[1].id)
        return {"row": rows[0] if given.get("source") else None, "listed": Slice.of(crawls, given)}

    def crawl(self, given: Parameters) -> Values:
        row, number = self._version(given), _number(given, "id")
        with self._knowledge.index.snapshot() as snapshot:
            if not (crawl := next((it for it in snapshot.crawls(row.id) if it.id == number), None)):
                raise NotStoredError("This crawl is not in the history, which is kept for 30 days.")
            changes = [change for change in snapshot.changes(crawl.started_at) if change.crawl_id == number]
            changes.sort(key=lambda change: change.change == "added")
            opened = next((change for change in changes if change.url == given.get("url")), None)
            texts = opened and undo.texts_around(snapshot, opened)
        values = {"row": row, "crawl": crawl, "listed": Slice.of(changes, given), "opened": opened}
        return values | {"diff": diffs.of_texts(*texts) if texts else None}

    def compare(self, given: Parameters) -> Values:
        row = self._version(given)
        names = [version.name for version in self._knowledge.versions(row.source)]
        if len(names) < 2:
            return {"row": row, "names": names}
        old, new, topic = given.get("old") or names[1], given.get("new") or names[0], given.get("topic", "").strip()
        found = self._knowledge.compare(row.source, old, new, query=topic)
        groups = grouped(found.changes)
        listed = Slice.of(groups if topic else by_importance(groups), given, _DIFFS)
        return {"row": row, "names": names, "found": found, "listed": listed}

    def _version(self, given: Parameters) -> VersionRow:
        return self._knowledge.resolve(given.get("source"), given.get("version"))[0]


def _number(given: Parameters, name: str) -> int:
    text = given.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 12 else 0
