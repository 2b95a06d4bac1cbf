"""`undo`, `backup` and `restore`."""

import functools
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from docspider import embeddings
from docspider.cli.output import current_config, json_option, say, say_json
from docspider.cli.targets import resolve_target
from docspider.config import Settings
from docspider.crawling import progress
from docspider.crawling.report import Report
from docspider.errors import ConfigError, NoIndexError
from docspider.maintenance import doctor
from docspider.store import backups, files, locks, undo
from docspider.store.reader import Queries
from docspider.store.rows import VersionRow
from docspider.store.writer import Writer
from docspider.terminal import byte_size, count, iso_time

_CHANGES = ("added", "changed", "removed")
_file_argument = click.argument("file", type=click.Path(path_type=Path, readable=False))


@click.command("undo")
@click.argument("target", metavar="NAME[@VERSION]")
@click.option("--redo", is_flag=True, help="Take back the last undo.")
@json_option
def undo_command(target: str, redo: bool, as_json: bool) -> None:
    """Put a source back as it was before the last crawl, fetch, load or import that changed a page.

    Run it again to go further back, up to 30 days.
    """
    settings = current_config().settings
    if not settings.database.exists():
        raise NoIndexError.in_folder(settings.home)
    with Writer(settings) as writer:
        source, names = resolve_target(writer, target)
        version = names[0] if "@" in target else ""
        with locks.crawling(settings, source), writer.transaction():
            done = undo.undo(writer, source, version, functools.partial(_report, writer), redo=redo)
        stuck = files.write_pending(writer)
    rows = [{"version": it.version, "before": iso_time(it.before), "dropped": it.dropped, **_counts(it)} for it in done]
    if as_json:
        say_json({"source": source, "versions": rows})
    else:
        for row in rows:
            what = "is dropped, as it did not exist" if row["dropped"] else "is as it was"
            counts = ", ".join(f"{row[change]:,} {change}" for change in _CHANGES if row[change]) or "no page differs"
            say(f"{source} {row['version']} {what} before {row['before']} ({counts}).")
        if not redo:
            say(f"`docspider undo {target} --redo` takes this back.")
            say("The next crawl, or an agent's read of a stale page, stores whatever the site shows then.")
    _finish(settings, stuck)


def _counts(done: undo.Undone) -> dict[str, int]:
    return {change: done.changes.get(change, 0) for change in _CHANGES}


def _report(queries: Queries, version: VersionRow, done: undo.Undone) -> Mapping[str, object]:
    report = Report(version.source, version.config.url, "undo", version.name, full=False)
    report.pages, report.size_bytes = queries.measure(version.id)
    return report.as_json() | _counts(done)


@click.command("backup")
@_file_argument
@json_option
def backup_command(file: Path, as_json: bool) -> None:
    """Copy the whole index to one file, even while a crawl or a server runs. It replaces an earlier backup."""
    rows = backups.back_up(current_config().settings, file)
    if as_json:
        say_json({"file": str(file), **_totals(rows), "size_bytes": file.stat().st_size})
    else:
        say(f"Backed up {_describe(rows)} to {file} ({byte_size(file.stat().st_size)}).")


@click.command("restore")
@_file_argument
@click.option("--yes", is_flag=True, help="Do not ask before replacing an index.")
@json_option
def restore_command(file: Path, yes: bool, as_json: bool) -> None:
    """Replace the whole index with a backup, and bring the Markdown files in step. A running server follows."""
    settings = current_config().settings
    with backups.staged(settings, file) as backup:
        rows = backup.versions()
        if settings.database.exists() and not yes:
            if not sys.stdin.isatty():
                raise ConfigError(f"This would replace the index in {settings.home}. Add --yes to do that.")
            click.confirm(f"Replace the index in {settings.home} with {_describe(rows)}?", abort=True, err=True)
        aside = backups.restore(settings, backup)
    with Writer(settings) as writer:
        doctor.remove_orphan_files(writer)  # a damaged index could not list its files
        stuck = files.write_pending(writer)
    if as_json:
        say_json({"file": str(file), **_totals(rows)})
    else:
        say(f"Restored {_describe(rows)} from {file}.")
    if aside:
        say(f"The index that was there could not be read. It is now {aside}; delete it when you are sure.", err=True)
    _finish(settings, stuck)


def _totals(rows: Sequence[VersionRow]) -> dict[str, int]:
    return {"sources": len({row.source for row in rows}), "pages": sum(row.pages for row in rows)}


def _describe(rows: Sequence[VersionRow]) -> str:
    totals = _totals(rows)
    return f"{count(totals['sources'], 'source')} with {count(totals['pages'], 'page')}"


def _finish(settings: Settings, stuck: Mapping[str, str]) -> None:
    """Embed the sections that came back, and name the files that could not be written."""
    with progress.display() as display:
        note = embeddings.Backfill(settings, on_progress=display.step, download=False).finish()
    if note:
        say(note, err=True)
    for path, cause in stuck.items():
        say(f"{path} could not be written: {cause}. The next crawl tries again.", err=True)
    click.get_current_context().exit(bool(stuck))
