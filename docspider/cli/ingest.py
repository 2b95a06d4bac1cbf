"""`fetch`, `fetch-sitemap`, `load-dir` and `load-text`."""

import dataclasses
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from docspider import globs, urls, volatile
from docspider.cli import options
from docspider.cli.output import json_option, say, say_json
from docspider.config import Config
from docspider.crawling.report import Receipt
from docspider.crawling.run import Job
from docspider.errors import ConfigError
from docspider.shells import command_line
from docspider.terminal import byte_size

_SAID = {"stored": "Stored", "unchanged": "Unchanged", "cached": "Skipped, already cached"}


@click.command("fetch")
@click.argument("addresses", nargs=-1, required=True, metavar="URL...")
@options.flags("name", "version", "refresh", "force", "render", "allow_http")
@json_option
def fetch_command(addresses: tuple[str, ...], as_json: bool, **given: Any) -> None:
    """Store single pages, as Markdown if the site offers it. Each gets one attempt."""
    config, jobs = options.planned(given, lambda planner, flags: planner.fetch(addresses, flags))
    _run_for_receipts(config, jobs, addresses, as_json=as_json)


@click.command("fetch-sitemap")
@click.argument("url")
@options.flags("name", "version", "include", "exclude", "delay", "max_pages", "ttl", "render", "allow_http")
@options.flags("refresh", "force", "allow_removals")
@json_option
def fetch_sitemap_command(url: str, as_json: bool, **given: Any) -> None:
    """Store the pages of a sitemap, a sitemap index or an llms.txt, and keep them fresh."""
    config, jobs = options.planned(given, lambda planner, flags: [planner.new(url, "sitemap", flags)])
    options.run_and_report(config, jobs, as_json=as_json)


@click.command("load-dir", context_settings={"allow_extra_args": True})
@click.argument("pattern", metavar="GLOB")
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Start here. Read nothing outside it, even through links, and no key or environment file.",
)
@options.flags("name", "version", "exclude", "force", "allow_removals")
@json_option
def load_dir_command(pattern: str, root: Path | None, as_json: bool, **given: Any) -> None:
    """Store local files: a folder, or a pattern in quotes such as "docs/**/*.md".

    It reads Markdown, HTML, AsciiDoc, reStructuredText, notebooks, OpenAPI, PDF, Word and plain text.

    A second run, or a crawl, updates changed files and drops deleted ones. Keys, environment files, installed packages
    and what .gitignore names are left out, unless the pattern names them outright.
    """
    if click.get_current_context().args:
        raise ConfigError('Give one folder or pattern. Put a pattern in quotes, as in "docs/*.md", to keep it whole.')
    start = (root or Path.cwd()).resolve()
    pattern = globs.absolute(pattern, start)
    if root and not globs.fixed_part(pattern).resolve().is_relative_to(start):
        raise ConfigError(f"The pattern leads outside {start}. Give one that starts within it.")
    confined = {"root": str(start)} if root else {}
    config, jobs = options.planned(given, lambda planner, flags: [planner.new(pattern, "files", flags | confined)])
    options.run_and_report(config, jobs, as_json=as_json)


@click.command("load-text")
@click.option("--url", required=True, help="The address to cite for the text.")
@options.flags("name", "version")
@json_option
def load_text_command(url: str, as_json: bool, **given: Any) -> None:
    """Store Markdown, text or HTML from stdin as the page at an address that cannot be fetched."""
    config, [job] = options.planned(given, lambda planner, flags: planner.fetch([url], flags))
    if sys.stdin.isatty():
        say(f"Paste the text, then press {'Ctrl-Z and Enter' if sys.platform == 'win32' else 'Ctrl-D'}.", err=True)
    text = sys.stdin.buffer.read(config.settings.max_page_size + 1)
    if not text.strip():
        raise ConfigError("There was no text on stdin. Pipe or paste the page's text into this command.")
    if len(text) > config.settings.max_page_size:
        raise ConfigError(f"The text is larger than max_page_size, {byte_size(config.settings.max_page_size)}.")
    _run_for_receipts(config, [dataclasses.replace(job, text=text)], [url], as_json=as_json)


def _run_for_receipts(config: Config, jobs: Sequence[Job], addresses: Sequence[str], *, as_json: bool) -> None:
    from docspider.commands.crawl import run_jobs

    reports = run_jobs(config, jobs)
    found = {receipt.url: (report, receipt) for report in reports for receipt in report.receipts}
    unfinished = next((report for report in reports if report.error), reports[0])
    pages = []
    for address in dict.fromkeys(addresses):
        lost = Receipt(address, "failed", error=unfinished.error)
        report, receipt = found.get(volatile.stable(urls.resolve("", address) or "", typed=True), (unfinished, lost))
        pages.append(vars(receipt) | {"url": address, "source": report.source, "version": report.version})
        if as_json:
            continue
        if receipt.status != "failed":
            said = f'"{receipt.title}" ({byte_size(receipt.size_bytes)}) in {report.label}, from {receipt.stored_url}'
            say(f"{_SAID[receipt.status]}: {said}")
            continue
        say(f"Failed: {volatile.stable(address, typed=True)}: {receipt.error.removesuffix('.')}.", err=True)
        if receipt is not lost and not jobs[0].text:
            command = command_line(["docspider", "load-text", "--url", receipt.url])
            say(f"If your browser shows it, paste its text into: {command}", err=True)
    for report in reports:
        for note in (*report.warnings, *([report.error] if report.error and report.receipts else ())):
            say(note, err=True)
    if as_json:
        say_json({"pages": pages})
    options.finish(reports)
