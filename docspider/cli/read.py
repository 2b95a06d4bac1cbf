"""`docspider read`."""

from collections.abc import Callable
from typing import Any

import click

from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config import values
from docspider.config.tables import checked_value
from docspider.knowledge import Knowledge
from docspider.terminal import span


def max_staleness_option(help_text: str) -> Callable[[Any], Any]:
    def seconds(_: object, __: object, given: str | None) -> Any:
        return None if given is None else checked_value(given, values.duration, "--max-staleness")

    return click.option("--max-staleness", metavar="AGE", callback=seconds, help=help_text)


@click.command("read")
@click.argument("url")
@click.option("--source", help="Where to look for a section's name.")
@click.option("--version", help="Read this version's copy of the page.")
@max_staleness_option("Fetch the page first if it is missing or older than this, such as 0 or 6h.")
@json_option
def read_command(url: str, source: str | None, version: str | None, max_staleness: float | None, as_json: bool) -> None:
    """Show a page, or the section that the URL's anchor names.

    In place of a URL, give a heading, "Page > Heading", or an API name such as os.stat.
    """
    with Knowledge(config=current_config()) as knowledge:
        if max_staleness is None:
            page = knowledge.read(url, source=source, version=version)
        else:
            page = knowledge.get(url, source=source, version=version, max_staleness=max_staleness)
    if page.stale:
        advice = "Refresh it with --max-staleness 0." if max_staleness is None else page.error
        say(f"This copy is {span(page.age)} old. {advice}", err=True)
    if as_json:
        say_json({name: value for name, value in vars(page).items() if name != "sections"})
    else:
        say(page.text.rstrip("\n"))
