"""`status`."""

import contextlib
import dataclasses
import time
from collections.abc import Iterator, Sequence

import click

from docspider import embeddings
from docspider.cli.output import current_config, json_option, say, say_json, say_table
from docspider.errors import NoIndexError
from docspider.maintenance.health import Alert, Health, SitemapUse, unstored
from docspider.store import locks
from docspider.store.reader import Index
from docspider.terminal import byte_size, how_far, span


@click.command("status")
@click.option("--check", is_flag=True, help="Exit 1 if a source is stale, incomplete, failing or slow.")
@json_option
def status_command(check: bool, as_json: bool) -> None:
    """Report on the sources and their freshness."""
    config = current_config()
    healths, model = [], ""
    with contextlib.suppress(NoIndexError), Index(config.settings.database).snapshot() as snapshot:
        healths = [Health.of(snapshot, version, config) for version in snapshot.versions()]
        model = embeddings.describe(snapshot, config.settings)[1]
    indexed = {health.version.source.lower() for health in healths}
    waiting = sorted({source.name for source in config.sources if source.name.lower() not in {"", *indexed}})
    alerts = [alert for health in healths for alert in health.alerts()]
    alerts += unstored(config, [health.version for health in healths])
    if not healths:
        is_crawling = locks.is_any_busy(config.settings)
        step = "A crawl is under way." if is_crawling else "Run `docspider crawl URL` to add a site."
        alerts.append(Alert("empty_index", "", "", f"nothing is indexed yet. {step}"))

    if as_json:
        say_json(
            {
                "home": str(config.settings.home),
                "sources": [health.as_json() for health in healths],
                "not_crawled": waiting,
                "embeddings": model,
                "alerts": [dataclasses.asdict(alert) for alert in alerts],
            }
        )
    else:
        if healths:
            say_table(("Source", "Version", "Pages", "Stale", "Size", "Crawled", "Note"), map(_row, healths))
            say("")
            for line in _sitemap_lines(healths):
                say(line)
            say(f"Semantic search: {model}")
        say(f"Data folder: {config.settings.home}")
        if waiting:
            say(f"Not crawled yet: {', '.join(waiting)}.")
        for alert in alerts:
            subject = f"{alert.source} {alert.version}".strip()
            say(": ".join(filter(None, [f"ALERT {alert.name}", subject, " ".join(alert.message.split())])))
    if check and alerts:
        click.get_current_context().exit(1)


def _sitemap_lines(healths: Sequence[Health]) -> Iterator[str]:
    """The versions of which the same holds share a line."""
    names: dict[SitemapUse, list[str]] = {}
    for health in healths:
        if health.sitemap and not health.superseded:
            names.setdefault(health.sitemap, []).append(f"{health.version.source} {health.version.name}")
    return (f"Sitemap dates of {', '.join(found)}: {use.state}; {use.why}." for use, found in names.items())


def _row(health: Health) -> tuple[object, ...]:
    version = health.version
    crawled = f"{span(time.time() - version.crawled_at)} ago" if version.crawled_at else "-"
    notes = [
        "being crawled" + (f": {how_far(**health.progress)}" if health.progress else "") if health.running else "",
        "" if health.scheduled or health.superseded else "not in seeds.toml, so `docspider crawl` skips it",
        f"incomplete: {version.incomplete}" if version.incomplete else health.failure,
    ]
    note = "; ".join(filter(None, notes))
    return version.source, version.name, version.pages, health.stale, byte_size(health.size_bytes), crawled, note
