"""The flags that override a source's settings, and the code that plans and runs jobs for the crawling commands."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from docspider.cli.output import current_config, say, say_json
from docspider.config import Config
from docspider.config.tables import SOURCE_KEYS, checked_value

if TYPE_CHECKING:
    from docspider.crawling.report import Report
    from docspider.crawling.run import Job
    from docspider.sources.plan import Planner

F = TypeVar("F", bound=Callable[..., Any])

_SWITCHES = {
    "refresh": "Ask the site now, also about pages that are not due.",
    "force": "Download and convert again, even what has not changed.",
    "allow_removals": "Drop pages that are gone, however many.",
}
_FLAGS: dict[str, dict[str, Any]] = {
    "name": {"help": "The source's name. Default: from the address."},
    "version": {"help": "The version's name. Default: detected, else latest."},
    "versions": {"help": "Which of the site's versions to take: latest, a count, or names with commas."},
    "ref": {"help": "A repository's branch or tag. Default: its default branch."},
    "link": {"metavar": "TEMPLATE", "help": "The address to cite for a file, with {path} and perhaps {ref}."},
    "delay": {"metavar": "SECONDS", "help": "Between requests to one host. Default: 0.2."},
    "max_pages": {"type": int, "help": "Default: 1000."},
    "max_depth": {"type": int, "help": "Of links outside the menus. Default: 5."},
    "navigation": {"metavar": "auto|sidebar|navbar", "help": "Which links to follow."},
    "render": {"metavar": "auto|always|never", "help": "When to use a browser."},
    "scope": {"multiple": True, "metavar": "PREFIX", "help": "In place of the inferred scope. Repeatable."},
    "include": {"multiple": True, "metavar": "PATTERN", "help": "Take only what matches. Repeatable."},
    "exclude": {"multiple": True, "metavar": "PATTERN", "help": "Leave out what matches. Repeatable."},
    "ttl": {"metavar": "DURATION", "help": "How long a page stays fresh. Default: 24h."},
    "allow_http": {"is_flag": True, "default": None, "help": "Accept plain HTTP from other machines."},
    **{name: {"is_flag": True, "help": text} for name, text in _SWITCHES.items()},
}


def flags(*names: str) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for name in reversed(names):
            command = click.option("--" + name.replace("_", "-"), **_FLAGS[name])(command)
        return command

    return decorate


def planned(
    given: dict[str, Any], plan: Callable[["Planner", dict[str, Any]], Sequence["Job"]], *, stores: bool = True
) -> tuple[Config, list["Job"]]:
    """Check the given flags, pass them to `plan`, and return the configuration with the jobs that it made.

    If the jobs are to store pages, the user is told of flags that the next crawl will undo.
    """
    from docspider.sources.plan import Planner

    switches = {name: given.pop(name, False) for name in _SWITCHES}
    if (wanted := given.get("versions")) and wanted != "latest":
        given["versions"] = int(wanted) if wanted.isdecimal() else wanted.split(",")
    fields = {
        key: checked_value(value, SOURCE_KEYS[key], "--" + key.replace("_", "-"))
        for key, value in given.items()
        if value not in (None, ())
    }
    config = current_config()
    with contextlib.closing(Planner(config)) as planner:
        jobs = [dataclasses.replace(job, **switches) for job in plan(planner, fields)]
        for warning in dict.fromkeys(planner.warn_of_undoing(job, fields) for job in jobs if stores):
            if warning:
                say(warning, err=True)
    return config, jobs


def run_and_report(config: Config, jobs: Sequence["Job"], *, as_json: bool) -> None:
    from docspider.commands.crawl import run_jobs
    from docspider.crawling.report import summary

    reports = run_jobs(config, jobs)
    if as_json:
        say_json({"sources": [report.as_json() for report in reports]})
    else:
        say(summary(reports))
    finish(reports)


def finish(reports: Sequence["Report"]) -> None:
    from docspider.crawling.report import exit_code

    click.get_current_context().exit(exit_code(reports))
