"""What the commands share: the configuration, `--json`, and printing."""

import json
from collections.abc import Iterable, Sequence

import click

from docspider.config import Config, load_config
from docspider.terminal import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def current_config() -> Config:
    return load_config(trust_cwd=True)


def say(text: str = "", *, err: bool = False) -> None:
    """Print text without control characters, since it may come from a site."""
    click.echo(printable(text), err=err)


def say_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[" ".join(printable(str(cell)).splitlines()) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
