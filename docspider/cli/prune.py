"""`remove` and `prune`, which erase for good."""

import contextlib
import sys
import time

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.cli.targets import resolve_target
from docspider.config import Config, Source
from docspider.errors import NoIndexError, StoreError
from docspider.signin import sessions
from docspider.sources import KINDS
from docspider.sources.plan import Planner
from docspider.store import files, locks, retention
from docspider.store.reader import Index, Queries
from docspider.store.rows import PageRow, VersionRow
from docspider.store.writer import HISTORY, Writer
from docspider.terminal import count, iso_time

EXPIRED = "pages were pruned after going unconfirmed for longer than its retention"

Expired = dict[VersionRow, list[PageRow]]


@click.command("remove")
@click.argument("target", metavar="NAME[@VERSION]")
@click.option("--yes", is_flag=True, help="Do not ask, even in a terminal.")
@json_option
def remove_command(target: str, yes: bool, as_json: bool) -> None:
    """Erase a source, or one of its versions, with its pages, files and old copies. This cannot be undone.

    The session that `login` kept goes with the last version.
    """
    config = current_config()
    if not config.settings.database.exists():
        raise NoIndexError.in_folder(config.settings.home)
    with Writer(config.settings) as writer:
        source, names = resolve_target(writer, target)
        rows = [row for row in writer.versions() if row.source == source and row.name in names]
        pages = sum(row.pages for row in rows)
        what = f"{source} {', '.join(names)} ({count(pages, 'page')})"
        if not yes and sys.stdin.isatty():
            click.confirm(f"Remove {what}?", abort=True, err=True)
        with locks.crawling(config.settings, source), writer.transaction():
            for name in names:
                if row := writer.version_named(source, name):
                    writer.remove_version(row.id, erase=True)
                writer.history.erase(source, name)
        if not any(row.source == source for row in writer.versions()):
            sessions.forget(config.settings.home, source)
        stuck = files.write_pending(writer)
        try:
            hindrance = "" if retention.purge_deleted_text(writer) else "A reader kept the database in use."
        except StoreError as error:
            hindrance = str(error)
    if as_json:
        say_json({"source": source, "versions": names, "pages": pages})
    else:
        say(f"Removed {what}.")
    with contextlib.closing(Planner(config)) as planner:
        if rows and (why := planner.brings_back(rows)):
            say(f"{why}, so the next crawl may bring it back.", err=True)
    for path, cause in stuck.items():
        say(f"{path} could not be deleted: {cause}. The next crawl tries again.", err=True)
    if hindrance:
        say(f"{hindrance} Removed text may stay in the database's file until `docspider prune` has run.", err=True)


@click.command("prune")
@click.option("--dry-run", is_flag=True, help="List what would go, and change nothing.")
@json_option
def prune_command(dry_run: bool, as_json: bool) -> None:
    """Drop pages that have gone unconfirmed for their source's `retention`, and history older than 30 days.

    It then rewrites the database, so that no trace of them, or of anything removed earlier, stays in the file.
    """
    config, now = current_config(), time.time()
    expired: Expired = {}
    crawls, problems = 0, list[str]()
    if dry_run:
        with contextlib.suppress(NoIndexError), Index(config.settings.database).snapshot() as snapshot:
            expired = {version: _expired(snapshot, version, config, now) for version in snapshot.versions()}
            crawls = retention.old_crawls(snapshot.connection, now - HISTORY)
    elif config.settings.database.exists():
        with Writer(config.settings) as writer:
            expired, crawls, problems = _prune(writer, config, now)
    pages = [
        {
            "source": version.source,
            "version": version.name,
            "url": page.url,
            "confirmed_at": iso_time(KINDS[version.config.kind].confirmed_at(page, version)),
        }
        for version, pages in expired.items()
        for page in pages
    ]
    if as_json:
        say_json({"dry_run": dry_run, "pages": pages, "crawls": crawls, "problems": problems})
    else:
        for page in pages:
            say("{source} {version}: {url} (last confirmed {confirmed_at})".format_map(page))
        what = f"{count(len(pages), 'expired page')} and the history of {count(crawls, 'crawl')}"
        say(f"{'Would drop' if dry_run else 'Dropped'} {what}.")
        for problem in problems:
            say(problem, err=True)
    click.get_current_context().exit(bool(problems))


def _prune(writer: Writer, config: Config, now: float) -> tuple[Expired, int, list[str]]:
    expired, problems = {}, []
    for version in filter(lambda version: _expired(writer, version, config, now), writer.versions()):
        try:
            with locks.crawling(config.settings, version.source), writer.transaction():
                if pages := _expired(writer, version, config, now):  # a crawl may just have confirmed them
                    retention.expire(writer, version.id, pages)
                    writer.set_incomplete(version.id, "" if version.config.is_loose else EXPIRED)
                    expired[version] = pages
        except locks.BusyError as error:
            problems.append(f"{error} Prune again when that has finished.")
    for copies in retention.versions_with_copies(writer.connection):
        if 0 < (limit := _retention(copies.source, copies.version, copies.config, config)) < now - copies.oldest:
            try:
                with locks.crawling(config.settings, copies.source), writer.transaction():
                    retention.expire_copies(writer, copies.source, copies.version, now - limit)
            except locks.BusyError as error:
                problems.append(f"{error} Prune again when that has finished.")
    with writer.transaction():
        crawls = writer.forget_history(now - HISTORY)
    problems += [f"{path} could not be deleted: {cause}." for path, cause in files.write_pending(writer).items()]
    if not retention.purge_deleted_text(writer):
        problems.append("A reader kept the database in use, so old text may still be in its file. Prune again.")
    return expired, crawls, list(dict.fromkeys(problems))


def _expired(queries: Queries, version: VersionRow, config: Config, now: float) -> list[PageRow]:
    limit = _retention(version.source, version.name, version.config, config)
    confirmed_at = KINDS[version.config.kind].confirmed_at
    return [page for page in queries.pages(version.id) if now - confirmed_at(page, version) > limit] if limit else []


def _retention(name: str, version: str, last_crawled: Source, config: Config) -> float:
    """How long a version's pages are kept. The current configuration overrides the one from its last crawl."""
    listed = [source for source in config.sources if source.name.lower() == name.lower()]
    for source in listed:
        if source.version.lower() == version.lower() or (not source.version and source.url == last_crawled.url):
            return source.retention
    shared = listed[0].retention if len({source.retention for source in listed}) == 1 else 0.0
    return shared or last_crawled.retention or float(config.defaults.get("retention", 0))
