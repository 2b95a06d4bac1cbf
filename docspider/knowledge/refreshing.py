"""Crawls whole sources for `Knowledge.refresh` and the MCP server's schedule."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from docspider.knowledge.subprocesses import CommandRunner


@dataclass(frozen=True)
class Refreshed:
    """How many pages a refresh found changed, unchanged or removed, and what failed."""

    changed: int  # or new
    unchanged: int
    removed: int
    failed: Mapping[str, str]  # an address or a source → why


def crawl(commands: CommandRunner, sources: Sequence[str], *, refresh: bool = False) -> Refreshed:
    """Crawl what is due in these sources, or in all. With `refresh`, everything is due."""
    reports = commands.start("crawl", "--json", *["--refresh"] * refresh, "--", *sources).report()["sources"]
    return Refreshed(
        changed=sum(report["added"] + report["changed"] for report in reports),
        unchanged=sum(report["unchanged"] + report["cached"] for report in reports),
        removed=sum(report["removed"] for report in reports),
        failed={report["source"]: report["error"] for report in reports if report["error"]}
        | {page["url"]: page["reason"] for report in reports for page in report["failed"]},
    )
