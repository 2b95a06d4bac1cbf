"""`crawl` and `discover`."""

import contextlib
import dataclasses
import tempfile
from pathlib import Path
from typing import Any

import click

from docspider.cli import options
from docspider.cli.output import json_option, say, say_json
from docspider.store.reader import Index
from docspider.terminal import count

_SCOPE_FLAGS = ("delay", "max_depth", "navigation", "render", "scope", "include", "exclude", "allow_http")


@click.command("crawl")
@click.argument("targets", nargs=-1, metavar="[NAME|URL]...")
@options.flags("name", "version", "versions", "ref", "link", "max_pages", *_SCOPE_FLAGS)
@options.flags("ttl", "refresh", "force", "allow_removals")
@json_option
def crawl_command(targets: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Index a site from any of its pages, or refresh what is due in the named sources, or in all.

    An address can also be a repository, as git+https://host/org/repo.git, or the path of a folder or a zip file.
    It becomes a remembered source, which keeps the flags that it was last crawled with.
    """
    config, jobs = options.planned(given, lambda planner, flags: planner.crawl(targets, flags))
    options.run_and_report(config, jobs, as_json=as_json)


@click.command("discover")
@click.argument("url")
@click.option("--max-pages", type=int, default=100, show_default=True, help="How many pages to read for their menus.")
@options.flags(*_SCOPE_FLAGS)
@json_option
def discover_command(url: str, as_json: bool, **given: Any) -> None:
    """Show a site's generator, scope and page tree, storing nothing."""
    from docspider.commands.crawl import run_jobs
    from docspider.crawling.report import details
    from docspider.signin.sessions import signed_in

    config, [job] = options.planned(given, lambda planner, flags: [planner.new(url, "site", flags)], stores=False)
    job = dataclasses.replace(job, source=dataclasses.replace(signed_in(job.source, config), versions=0), preview=True)
    with tempfile.TemporaryDirectory(prefix="docspider-", ignore_cleanup_errors=True) as folder:
        scratch = dataclasses.replace(config.settings, home=Path(folder), docs_dir=Path(folder), embeddings="off")
        [report] = run_jobs(dataclasses.replace(config, settings=scratch), [job])
        with contextlib.closing(Index(scratch.database)) as index, index.snapshot() as snapshot:
            tree = [entry for version in snapshot.versions() for entry in snapshot.toc(version.id)]
    if as_json:
        known = report.as_json()
        kept = ("url", "generator", "version", "scope", "skipped", "dead", "failed", "limits", "warnings", "error")
        entries = [{"url": entry.url, "title": entry.title, "level": entry.level} for entry in tree]
        say_json({key: known[key] for key in kept} | {"tree": entries})
    else:
        if report.generator:
            say(f"Generator: {report.generator}\nVersion:   {report.version}\nScope:     {' '.join(report.scope)}\n")
        for entry in tree:
            say(f"{'  ' * entry.level}{entry.title}  {entry.url}".rstrip())
        say(f"\n{count(sum(bool(entry.url) for entry in tree), 'page')} found. Nothing was stored.")
        for line in details(report):
            say(line)
    options.finish([report])
