"""`pages` and `changes`."""

import difflib
import time
from datetime import UTC, datetime

import click

from docspider import urls, versions
from docspider.cli.output import current_config, json_option, say, say_json, say_table
from docspider.config import values
from docspider.errors import ConfigError
from docspider.store import undo
from docspider.store.connection import encrypted
from docspider.store.reader import Index, Queries
from docspider.store.rows import ChangeRow
from docspider.terminal import iso_time

_source_option = click.option("--source", help="Only this source.")


@click.command("pages")
@_source_option
@click.option("--version", help="Only this version or range.")
@json_option
def pages_command(source: str | None, version: str | None, as_json: bool) -> None:
    """List the stored pages and their Markdown files."""
    settings = current_config().settings
    with Index(settings.database).snapshot() as snapshot:
        rows = versions.of_source(snapshot.versions(), source) if source else snapshot.versions()
        pages = [
            {
                "url": page.url,
                "source": row.source,
                "version": row.name,
                "title": page.title,
                "path": None if encrypted() else str(settings.docs_dir / page.path),
            }
            for row in (versions.select(rows, source, version) if version else rows)
            for page in snapshot.pages(row.id)
        ]
    if as_json:
        say_json(pages)
    else:
        columns = ("source", "version", "url", "title")
        say_table([column.title() for column in columns], ([page[column] for column in columns] for page in pages))


@click.command("changes")
@click.option("--since", default="7d", show_default=True, help="A duration such as 24h, or a date such as 2025-06-18.")
@_source_option
@click.option("--url", help="Only the page at this address.")
@click.option("--diff", is_flag=True, help="Show the lines that changed in each changed or removed page.")
@json_option
def changes_command(since: str, source: str | None, url: str | None, diff: bool, as_json: bool) -> None:
    """Show the pages that crawls added, changed and removed. History is kept for 30 days."""
    start = _moment(since)
    with Index(current_config().settings.database).snapshot() as snapshot:
        rows = versions.of_source(snapshot.versions(), source) if source else snapshot.versions()
        named = {row.id: {"source": row.source, "version": row.name} for row in rows}
        keys = urls.near_keys(url) if url else ()
        chosen = [
            row
            for row in snapshot.changes(start)
            if row.version_id in named and (not url or urls.page_key(row.url) in keys)
        ]
        changes: list[dict[str, str | None]] = [
            {"at": iso_time(row.at), **named[row.version_id], "change": row.change, "url": row.url, "title": row.title}
            | ({"diff": _diff(snapshot, row)} if diff else {})
            for row in chosen
        ]
    if as_json:
        say_json(changes)
    elif changes and diff:
        for change in changes:
            say("{at}  {source} {version}  {change}  {url}".format_map(change))
            if change["change"] != "added":
                say(f"{'No old copy is kept.' if change['diff'] is None else change['diff']}\n")
    elif changes:
        say_table(["When", "Source", "Version", "Change", "Page", "Title"], (list(row.values()) for row in changes))
    else:
        say(f"No page was added, changed or removed since {iso_time(start)}.")


def _diff(queries: Queries, change: ChangeRow) -> str | None:
    if change.change == "added" or not (texts := undo.texts_around(queries, change)):
        return None
    before, after = (text.splitlines() for text in texts)
    return "\n".join(difflib.unified_diff(before, after, "before", "after", n=2, lineterm=""))


def _moment(since: str) -> float:
    try:
        moment = datetime.fromisoformat(since.strip())
        return max(0, (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp())
    except ValueError:
        pass
    try:
        return max(0, time.time() - values.duration(since))
    except ValueError:
        raise ConfigError(
            f"--since {since!r} is wrong: expected a duration such as 24h, or a date such as 2025-06-18."
        ) from None
