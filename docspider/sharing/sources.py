"""Which of a source's settings travel in a pack.

They say what the doc set is and how to read it. How to reach it (credentials, proxy, certificates, plain HTTP,
robots.txt, a feed, local files) is never written to a pack and never taken from one.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from docspider.config import Source
from docspider.config.tables import SOURCE_KEYS, checked
from docspider.crawling.start_page import SiteFacts
from docspider.sharing.records import VersionRecord

InPack = Callable[[Source], dict[str, Any]]  # gives the kind and the address that a source has in a pack

SHARED_KEYS = (
    *("version", "default_version", "navigation", "generator", "selectors", "scope", "include", "exclude"),
    *("max_depth", "max_pages", "render", "markdown", "ttl", "fetched_ttl", "ttl_patterns", "retention"),
    *("delay", "requests_per_minute", "package"),
)


def shared_keys(source: Source) -> dict[str, Any]:
    return {key: getattr(source, key) for key in SHARED_KEYS}


def accepted_keys(version: VersionRecord) -> dict[str, Any]:
    """Raises ConfigError for a wrong value."""
    return checked({key: version.keys[key] for key in SHARED_KEYS if key in version.keys}, SOURCE_KEYS, "its settings")


def local_source(name: str, version: VersionRecord, own: Source | None, defaults: Mapping[str, Any]) -> Source:
    """The settings of an imported version on this machine. `own` are those that it had before.

    A pack may slow the crawl down, but never speed it up.
    """
    base = own if own and own.url == version.url else Source(**{**defaults, "name": name, "url": version.url})
    source = dataclasses.replace(
        base, kind=version.kind, pack_validators=Source.pack_validators, **accepted_keys(version)
    )
    rates = filter(None, (base.requests_per_minute, source.requests_per_minute))
    return dataclasses.replace(source, delay=max(base.delay, source.delay), requests_per_minute=min(rates, default=0))


def local_facts(facts: SiteFacts) -> SiteFacts:
    """Replace the pack's regular expressions, which are untrusted, with this machine's for the same generator."""
    profile = facts.profile
    if not profile.scope.skips:
        return facts
    from docspider.navigation.registry import generators

    generator = generators().get(profile.generator)
    scope = dataclasses.replace(profile.scope, skips=generator.skips if generator else ())
    return dataclasses.replace(facts, profile=dataclasses.replace(profile, scope=scope))
