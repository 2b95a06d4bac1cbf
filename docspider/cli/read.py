"""`docspider read`."""

import dataclasses
from collections.abc import Callable
from typing import Any

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config import values
from docspider.config.tables import checked_value
from docspider.errors import NotStoredError
from docspider.knowledge import Knowledge, Name
from docspider.knowledge.lookup import CandidatesError, PatternError
from docspider.terminal import span


def max_staleness_option(help_text: str) -> Callable[[Any], Any]:
    def seconds(_: object, __: object, given: str | None) -> Any:
        return None if given is None else checked_value(given, values.duration, "--max-staleness")

    return click.option("--max-staleness", metavar="AGE", callback=seconds, help=help_text)


@click.command("read")
@click.argument("url")
@click.option("--source", help="Where to look for a name or a path.")
@click.option("--version", help="Read this version's copy of the page.")
@max_staleness_option("Fetch the page first if it is missing or older than this, such as 0 or 6h.")
@click.option("--outline", is_flag=True, help="List the sections, with their addresses, in place of the text.")
@json_option
def read_command(
    url: str, source: str | None, version: str | None, max_staleness: float | None, outline: bool, as_json: bool
) -> None:
    """Show a page, or the section that the URL's anchor names.

    In place of a URL, give a heading, "Page > Heading", an API name such as os.stat, or a page's path
    within its source. A pattern such as "SSL*" lists the names that fit it.
    """
    with Knowledge(config=current_config()) as knowledge:
        try:
            if max_staleness is None:
                page = knowledge.read(url, source=source, version=version)
            else:
                page = knowledge.get(url, source=source, version=version, max_staleness=max_staleness)
        except PatternError:
            _say_names(knowledge.names(url, source=source, version=version), url, as_json=as_json)
            return
        except CandidatesError as error:  # a terminal has room for them all
            raise NotStoredError("\n".join([error.advice, *error.candidates])) from None
    if page.stale:
        advice = "Refresh it with --max-staleness 0." if max_staleness is None else page.error
        say(f"This copy is {span(page.age)} old. {advice}", err=True)
    if page.is_guess:
        say("No definition was found. This is the likeliest place that has the name.", err=True)
    if page.also_at:
        say(f"Also defined at {' '.join(page.also_at)}", err=True)
    if outline and as_json:
        say_json([{"title": entry.title, "url": entry.url, "level": entry.level} for entry in page.outline])
    elif outline:
        lines = [f"{'  ' * entry.level}{entry.title}  {entry.url}" for entry in page.outline]
        say("\n".join(lines) or "It has no sections with anchors.", err=not lines)
    elif as_json:
        say_json({name: value for name, value in vars(page).items() if name != "sections"})
    else:
        say(page.text.rstrip("\n"))


def _say_names(names: list[Name], pattern: str, *, as_json: bool) -> None:
    if not names:
        raise NotStoredError(f"No name fits {pattern[:200]!r}. Try a wider pattern, or `docspider search`.")
    if as_json:
        say_json([dataclasses.asdict(name) for name in names])
    else:
        say("\n".join(f"{name.name}  {name.url}" for name in names))
