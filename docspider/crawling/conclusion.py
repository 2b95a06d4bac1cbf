"""What follows a walk: removals, the table of contents, and the record of the crawl."""

import dataclasses
import time

from docspider import urls
from docspider.crawling import evidence, toc
from docspider.crawling.frontier import LOOP, MAX_QUERY_VARIANTS
from docspider.crawling.report import Report
from docspider.crawling.session import Session
from docspider.crawling.survey import recipe
from docspider.crawling.walk import Walk
from docspider.records import MenuEntry
from docspider.store import files, visits
from docspider.store.rows import PageRow, due
from docspider.terminal import count


def describe(walk: Walk) -> None:
    """Put what became of each address into the report."""
    report, frontier, source = walk.report, walk.frontier, walk.source
    for entry in frontier.entries.values():
        match entry.visit:
            case None:
                continue
            case visit if visit.outcome == "page":
                report.cached += walk.answers.get(entry.key) == "cached"
                report.unchanged += walk.answers.get(entry.key) == "unchanged"
            case visit if visit.outcome in ("failed", "refused"):
                report.failed[visit.url] = visit.detail
            case visit if visit.outcome == "redirect" and frontier.in_loop(entry):
                report.failed[visit.url] = LOOP
            case visit if visit.outcome in ("dead", "missing"):
                report.dead[visit.url] = visit.detail
            case visit if visit.outcome in ("skipped", "duplicate"):
                report.skipped[visit.detail if visit.outcome == "skipped" else "duplicate"].append(visit.url)
    for url, reason in frontier.rejected.items():
        report.skipped[reason].append(url)
    if walk.over_limit:
        left = count(len(walk.over_limit), "known link")
        report.limits.append(f"max_pages = {source.max_pages} left {left} unvisited. Raise it, or pass --max-pages.")
    if deep := frontier.too_deep():
        left = f"{count(len(deep), 'link')} unvisited, such as {min(deep)}"
        report.limits.append(f"max_depth = {source.max_depth} left {left}. Raise it, or pass --max-depth.")
    if capped := frontier.capped():
        left = f"{count(len(capped), 'link')} unvisited, such as {min(capped)}"
        report.limits.append(f"The cap of {MAX_QUERY_VARIANTS} unlisted query variants of a path left {left}.")


def is_sound(walk: Walk) -> bool:
    """Whether the walk saw all of the doc set, so that a page which it did not reach is no longer in it."""
    frontier, report = walk.frontier, walk.report
    found = evidence.weigh(walk.stored, frontier, allow_removals=walk.job.allow_removals)
    passing = any(entry.visit and entry.visit.outcome == "failed" for entry in frontier.entries.values())
    if found.unreached and not found.reached and not walk.job.allow_removals:
        report.warn("None of the stored pages was reached, so all were kept for now. --allow-removals drops them.")
        return False
    return report.ok and not (found.unconfirmed or passing or walk.over_limit or frontier.too_deep())


async def conclude(walk: Walk, *, sound: bool, unreached: list[PageRow]) -> None:
    """`unreached` pages go only if the walk was `sound`."""
    session, report, version = walk.session, walk.report, walk.version
    writer = session.writer
    await session.checkpoint()
    describe(walk)
    with writer.transaction():
        pages = {page.key: page for page in writer.pages(version.id)}
        found = evidence.weigh(pages, walk.frontier, allow_removals=walk.job.allow_removals)
        report.failed |= found.unconfirmed
        report.kept = len(found.unconfirmed)
        for url in found.unconfirmed:
            report.dead.pop(url, None)
        doomed = {page.key: page for page in [*found.gone, *(unreached if sound else ())] if page.key in pages}
        removals = sum(key in walk.stored for key in doomed)
        if evidence.too_many(removals, len(walk.stored)) and not walk.job.allow_removals:
            report.error = evidence.refusal(removals, len(walk.stored))
            doomed = {key: page for key, page in doomed.items() if key not in walk.stored}
        for key in doomed:
            writer.remove_page(pages.pop(key), crawl_id=walk.crawl_id)
            if (entry := walk.frontier.entries.get(key)) and entry.visit and entry.visit.outcome != "page":
                visits.put(writer.connection, version.id, entry.visit)
        files.note_missing(writer, pages.values())
        _update_version(walk, pages, sound=sound)
        record(session, report, version.id, walk.crawl_id)
    files.write_pending(writer, session.unwritten)


def _update_version(walk: Walk, pages: dict[str, PageRow], *, sound: bool) -> None:
    writer, report, version, entries = walk.session.writer, walk.report, walk.version, walk.frontier.entries
    ttls = {page: walk.ttl_of(page.url, page.via) for page in pages.values() if page.via != "text"}
    writer.set_ttls({page.id: ttl for page, ttl in ttls.items() if ttl != page.ttl})
    if walk.source.kind == "site" and not report.error:  # the links of pages that were held back are unknown
        writer.set_inbound(version.id, {page.id: entries[key].inbound for key, page in pages.items() if key in entries})
        settled = not version.incomplete and _ended_well(walk.session, version.id, walk.crawl_id)
        if not settled or writer.count_changes(walk.crawl_id) or _menus_changed(walk):
            writer.set_toc(version.id, _contents(walk, pages))
    if sound and not report.error:
        used = {*walk.frontier.addresses(), *(page.url for page in pages.values())}
        now = time.time()
        visits.forget(
            writer.connection,
            version.id,
            [
                url
                for url, old in walk.known.items()
                if url not in used and due(old.visited_at, 2 * walk.source.ttl, now)
            ],
        )
    learnt = dataclasses.replace(
        walk.survey,
        has_markdown=walk.visitor.assembler.has_markdown,
        converted_with=recipe(walk.source, walk.session.settings),
    )
    writer.set_profile(version.id, learnt.to_json())
    never_stored = [url for url in report.failed if urls.page_key(url) not in pages]
    reasons = [limit.partition(". Raise")[0].removesuffix(".") for limit in report.limits]
    reasons += [f"{count(len(never_stored), 'page')} could not be fetched"] if never_stored else []
    writer.set_incomplete(version.id, "; ".join(reasons))
    if report.ok:
        writer.set_crawled(version.id, time.time())


def _ended_well(session: Session, version_id: int, crawl_id: int) -> bool:
    """Whether the crawl before this one got as far as its conclusion."""
    before = next((crawl for crawl in session.writer.crawls(version_id) if crawl.id != crawl_id), None)
    return bool(before and before.finished_at and before.report["ok"])


def _menus_changed(walk: Walk) -> bool:
    visited = (entry.visit for entry in walk.frontier.entries.values() if entry.visit)
    return any(visit.menu != (walk.known[visit.url].menu if visit.url in walk.known else "") for visit in visited)


def _contents(walk: Walk, pages: dict[str, PageRow]) -> list[MenuEntry]:
    frontier, merged = walk.frontier, {""}

    def menu_of(key: str) -> list[MenuEntry]:
        entry = frontier.entries.get(key)
        if not (entry and entry.visit) or entry.visit.menu in merged:
            return []
        merged.add(entry.visit.menu)
        return walk.menu(entry.visit.menu)

    def alias(key: str) -> str:
        if key not in frontier.entries:
            return key
        end = frontier.end_of(frontier.entries[key])
        return urls.page_key(end.visit.detail) if end.visit and end.visit.outcome == "duplicate" else end.key

    titled = {key: MenuEntry(page.url, page.title, 0) for key, page in pages.items()}
    if walk.job.preview:
        titled |= {key: MenuEntry(entry.url, "", 0) for key, entry in walk.over_limit.items()}
    return toc.merge(alias(urls.page_key(walk.survey.start)), menu_of, titled, alias)


def record(session: Session, report: Report, version_id: int, crawl_id: int) -> None:
    """End a crawl's entry in the history, within the caller's transaction."""
    writer = session.writer
    changes = writer.count_changes(crawl_id)
    report.added, report.changed, report.removed = (changes.get(kind, 0) for kind in ("added", "changed", "removed"))
    report.pages, report.size_bytes = writer.measure(version_id)
    report.seconds = time.monotonic() - report.began
    if changes or not _ended_well(session, version_id, crawl_id):
        writer.tidy()
    writer.end_crawl(crawl_id, report.as_json())
