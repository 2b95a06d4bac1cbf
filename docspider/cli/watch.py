"""`watch` and `probe`."""

import asyncio
import dataclasses
import logging
import time
from typing import Any

import click

from docspider import telemetry, urls
from docspider.cli.output import current_config, json_option, say, say_json
from docspider.config import Config, Source
from docspider.config.tables import SOURCE_KEYS, checked_value
from docspider.errors import ConfigError, FetchError
from docspider.watching.service import Service, require_extra

_LABELS = {
    "http2": "HTTP/2",
    "http3": "HTTP/3 advertised",
    "websocket": "WebSocket",
    "sse": "Server-Sent Events",
    "polling": "Polling",
}


@click.command("watch")
@click.argument("names", nargs=-1, metavar="[NAME]...")
def watch_command(names: tuple[str, ...]) -> None:
    """Keep the named sources, or all, fresh until stopped.

    It crawls what is due, and listens to each source's `changes` feed to refresh at once what that announces.
    """
    if any("/" in name or ":" in name for name in names):
        raise ConfigError("watch takes the names of sources. Add a site with `docspider crawl URL` first.")
    logging.getLogger("docspider.watching").setLevel(logging.INFO)
    telemetry.start(current_config().settings)
    asyncio.run(Service(current_config, names).run())


@click.command("probe")
@click.argument("url")
@click.option("--timeout", type=click.FloatRange(0.6, 600), metavar="SECONDS", help="For a slow link. Default: 0.9.")
@click.option("--allow-http", is_flag=True, help="Accept plain HTTP from other machines.")
@json_option
def probe_command(url: str, timeout: float | None, allow_http: bool, as_json: bool) -> None:
    """Show whether an endpoint offers HTTP/2, HTTP/3, WebSocket and Server-Sent Events, and what `watch` would use.

    An address that is a source's feed, or on its site, is asked with that source's proxy, CA and credentials.
    """
    require_extra()
    url = checked_value(url or " ", SOURCE_KEYS["changes"], "The address")
    found = asyncio.run(_probe(url, current_config(), timeout, allow_http=allow_http))
    if as_json:
        say_json(found)
        return
    for key, label in _LABELS.items():
        why = f" ({found['refused'][key]})" if key in found["refused"] else ""
        say(f"{label:20}{'yes' if found[key] else 'no'}{why}")
    say(
        f"\nAs a feed, it would be heard by {found['transport']}."
        if found["transport"]
        else "\nIt is no use as a feed."
    )


async def _probe(url: str, config: Config, timeout: float | None, *, allow_http: bool) -> dict[str, Any]:
    from docspider.watching import probe
    from docspider.watching.endpoint import FeedEndpoint, as_http
    from docspider.watching.scores import TransportScores
    from docspider.watching.transports import Cursor

    owners = [source for source in config.sources if source.changes == url]
    owners += [source for source in config.sources if urls.same_host(source.url, as_http(url))]
    source = owners[0] if owners else Source(**{**config.defaults, "name": "", "url": url})
    source = dataclasses.replace(source, allow_http=allow_http or source.allow_http)
    async with FeedEndpoint(url, source, config) as endpoint:
        began = time.monotonic()
        results = await probe.probe(endpoint, Cursor(), seconds=timeout or probe.SECONDS)
        seconds = time.monotonic() - began
    working = [name for name, error in results.items() if not error]
    if not (working or endpoint.answered):
        raise FetchError(f"{urls.origin(url)} failed: {results['sse']}.")
    return {
        "url": url,
        "http2": endpoint.speaks_http2,
        "http3": endpoint.advertises_http3,
        **{name: name in working for name in results},
        "transport": next(iter(TransportScores(config.settings.home).ranked(endpoint.url, working)), None),
        "refused": {name: str(error) for name, error in results.items() if error},
        "seconds": round(seconds, 3),
    }
