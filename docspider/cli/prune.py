"""`prune`."""

import contextlib
import time

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config import Config
from docspider.errors import NoIndexError
from docspider.sources import KINDS
from docspider.store import files, locks, retention
from docspider.store.reader import Index, Queries
from docspider.store.rows import PageRow, VersionRow
from docspider.store.writer import HISTORY, Writer
from docspider.terminal import count, iso_time

EXPIRED = "pages were pruned after going unconfirmed for longer than its retention"

Expired = dict[VersionRow, list[PageRow]]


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
    with writer.transaction():
        crawls = writer.forget_history(now - HISTORY)
    problems += [f"{path} could not be deleted: {cause}." for path, cause in files.write_pending(writer).items()]
    if not retention.purge_deleted_text(writer):
        problems.append("A reader kept the database in use, so old text may still be in its file. Prune again.")
    return expired, crawls, problems


def _expired(queries: Queries, version: VersionRow, config: Config, now: float) -> list[PageRow]:
    limit = _retention(version, config)
    confirmed_at = KINDS[version.config.kind].confirmed_at
    return [page for page in queries.pages(version.id) if now - confirmed_at(page, version) > limit] if limit else []


def _retention(version: VersionRow, config: Config) -> float:
    """How long a version's pages are kept. The current configuration overrides the one from its last crawl."""
    listed = [source for source in config.sources if source.name.lower() == version.source.lower()]
    for source in listed:
        if source.version.lower() == version.name.lower() or (not source.version and source.url == version.config.url):
            return source.retention
    shared = listed[0].retention if len({source.retention for source in listed}) == 1 else 0.0
    return shared or version.config.retention or float(config.defaults.get("retention", 0))
