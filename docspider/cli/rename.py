"""`rename`."""

import contextlib
import os
from collections.abc import Iterator

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.cli.targets import resolve_target
from docspider.config import Config, values
from docspider.config.tables import checked_value
from docspider.errors import ConfigError, NoIndexError
from docspider.signin import sessions
from docspider.store import files, locks, renaming
from docspider.store.writer import Writer
from docspider.terminal import count


@click.command("rename")
@click.argument("old")
@click.argument("new")
@json_option
def rename_command(old: str, new: str, as_json: bool) -> None:
    """Give a source another name, without a crawl. Its files, its history and its sign-in follow."""
    config = current_config()
    settings, new = config.settings, checked_value(new, values.name, "The new name")
    if "@" in old:
        raise ConfigError("A source is renamed with all its versions. Give its name without @.")
    if not settings.database.exists():
        raise NoIndexError.in_folder(settings.home)
    with Writer(settings) as writer, contextlib.ExitStack() as held:
        old, _ = resolve_target(writer, old)
        for name in {old.lower(): old, new.lower(): new}.values():
            held.enter_context(locks.crawling(settings, name))
        with writer.transaction():
            renaming.rename(writer, old, new)
            sessions.rename(settings.home, old, new)
        pages = sum(row.pages for row in writer.versions() if row.source == new)
        stuck = files.write_pending(writer)
    if as_json:
        say_json({"old": old, "source": new, "pages": pages})
    else:
        say(f"Renamed {old} to {new} ({count(pages, 'page')}).")
    for edit in _edits(config, old, new) if old.lower() != new.lower() else ():
        say(edit, err=True)
    for path, cause in stuck.items():
        say(f"{path} could not be moved: {cause}. The next crawl or import tries again.", err=True)
    click.get_current_context().exit(bool(stuck))


def _edits(config: Config, old: str, new: str) -> Iterator[str]:
    """What the user must change by hand, since docspider never edits the configuration."""
    if any(table.name.lower() == old.lower() for table in config.sources):
        edit = f'In {config.path}, change name = "{old}" to name = "{new}"'
        edit = f"In SEED_URLS, change {old}= to {new}=" if os.environ.get("SEED_URLS") else edit
        yield f"{edit}, or the next crawl stores {old} again."
    if any(pin.source.lower() == old.lower() for pin in config.pins):
        yield f'In {config.path}, change source = "{old}" to source = "{new}" in each [[pin]].'
    yield f"If an agent's MCP settings have --source {old}, change that too."
