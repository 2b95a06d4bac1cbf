"""What navigation reports. Importing this loads no parser."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, Self

from docspider.navigation.scope import Scope
from docspider.records import Document, Menu, Statement

GENERIC = "generic"

Kind = Literal[
    "page", "hub", "redirect", "login", "blocked", "missing", "skipped", "needs_browser", "needs_attachments"
]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What holds for a whole doc set. The default suits a single page of an unknown site."""

    generator: str = GENERIC
    scope: Scope = field(default_factory=Scope)
    title: str = ""
    version: str = ""
    other_versions: Mapping[str, str] = field(default_factory=dict)  # name → start address
    version_lists: tuple[str, ...] = ()  # where a versions.json or switcher file may be
    sitemaps: tuple[str, ...] = ()  # where a sitemap, llms.txt or search index may be
    warnings: tuple[str, ...] = ()
    wants_samples: int = 0  # how many more pages `learn` should be shown
    follows_links: bool = False  # the menus that the navigation mode asks for were not found
    rendered: bool = False  # the start page needed a browser
    has_menu: bool = True  # a menu was found for the start page, or its generator writes none
    is_plain: bool = False  # the start page has no script or frame that could hold a menu
    is_shell: bool = False  # the start page frames its topics, and its scripts name pages or data
    root_stated: bool = False  # the generator says where the doc set begins
    style: tuple[str, ...] = ()  # the start page's style sheets
    template: tuple[int, ...] = ()  # what the site repeats around each page's own text; see template.py

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False, sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        stored["scope"] = Scope(**_arguments(Scope, stored.get("scope", {})))
        return cls(**_arguments(cls, stored))


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What one response is, and where it leads."""

    kind: Kind
    reason: str = ""
    document: Document | None = None
    redirect: str = ""
    wanted: tuple[str, ...] = ()  # attachments to download before reading again
    optional: bool = False  # those are guesses, so the page does not fail with them
    menu: Menu = field(default_factory=Menu)
    sequence: tuple[str, ...] = ()  # previous, next, up and frames; like menus, they spend no depth
    links: tuple[str, ...] = ()  # all other links, in scope or not
    shell: bool = False  # the page is more than its body, so the validators of that say nothing about it
    markdown_urls: tuple[str, ...] = ()  # where the page's own Markdown may be, best first
    markdown_declared: bool = False  # the page itself names the first of those
    from_markdown: bool = False


@dataclass(frozen=True)
class Listing:
    """The addresses in a sitemap, llms.txt or search index, and the names that it states."""

    pages: tuple[str, ...] = ()
    sitemaps: tuple[str, ...] = ()
    names: tuple[Statement, ...] = ()
    dates: Mapping[str, float] = field(default_factory=dict)  # page → the end of the time that its `lastmod` covers


def _arguments(record: type, stored: dict[str, Any]) -> dict[str, Any]:
    return {known.name: _frozen(stored[known.name]) for known in fields(record) if known.name in stored}


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
