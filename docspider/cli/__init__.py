"""The `docspider` command: arguments and output."""

import importlib
import os
from typing import Any

import click

from docspider import logs
from docspider._version import __version__
from docspider.cli.commands import COMMANDS, GROUPS
from docspider.errors import DocspiderError, NoIndexError, UnknownSourceError, did_you_mean, while_crawling
from docspider.terminal import printable, use_utf8


class LazyGroup(click.Group):
    """A command group that imports a command's module only to run it, so that `--help` appears at once."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = importlib.import_module(f"docspider.cli.{COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name.replace("-", "_") + "_command")
        if not any(parameter.name == "log_format" for parameter in command.params):
            command.params.append(logs.option(from_environment=False))
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command {args[0]!r}.{did_you_mean(args[0], COMMANDS)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, commands in GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), summary) for name, _, summary in commands])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DocspiderError as error:
            failure = click.ClickException(printable(_message(error)))
            failure.exit_code = error.exit_code  # type: ignore[misc]
            raise failure from error


def _message(error: DocspiderError) -> str:
    if not isinstance(error, NoIndexError | UnknownSourceError):
        return str(error)
    from docspider.cli.output import current_config
    from docspider.store import locks

    return while_crawling(error) if locks.is_any_busy(current_config().settings) else str(error)


@click.group(cls=LazyGroup, params=[logs.option()], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="docspider")
def cli() -> None:
    """Crawl documentation sites into a local index that coding agents query."""


def main() -> None:
    use_utf8()
    logs.use(os.environ.get(logs.VARIABLE) or "text")
    cli(prog_name="docspider", windows_expand_args=False)  # `load-dir` remembers the pattern itself
