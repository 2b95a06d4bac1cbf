"""Sources and settings, with their built-in values. Durations are in seconds, sizes in bytes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote, unquote

from docspider import urls, volatile
from docspider._version import __version__

HOUR = 3600.0
DAY = 24 * HOUR
MB = 1024 * 1024
DUE_AT = 0.8  # a page is due at this share of its TTL, so that a timer with the TTL as its period never misses it
UNVERSIONED = "latest"
# Where a user leaves these out, a Scrapy setting or the source's name supplies them.
_WITH_FALLBACK = ("delay", "package", "retries", "timeout", "user_agent")

KindName = Literal["site", "sitemap", "pages", "files", "folder", "zip", "git", "pack"]
SITEMAP_KINDS = ("site", "sitemap")  # a sitemap's dates may confirm their pages
TREE_KINDS = ("files", "folder", "zip", "git")  # their pages are files, which cannot be fetched one by one


def split_ref(url: str) -> tuple[str, str]:
    """A repository's address and the branch or tag that follows it after `@`, as pip writes it."""
    found = re.fullmatch(r"([^/]*//[^/]*/[^@]*)@(.*)", url)
    return (found[1], unquote(found[2])) if found else (url, "")


@dataclass(frozen=True, kw_only=True)
class Selectors:
    """CSS selectors that replace what is detected on a site. Empty means detect."""

    content: str = ""
    menu: str = ""
    remove: str = ""


@dataclass(frozen=True, kw_only=True)
class Source:
    """The settings of one source: where a doc set is and how to crawl it.

    It holds the names of the variables that contain secrets, never their values.
    """

    name: str
    url: str  # the start page; for other kinds, the sitemap's address, the glob, the path or the repository
    kind: KindName = "site"
    title: str = ""
    version: str = ""  # empty: detect

    navigation: Literal["auto", "sidebar", "navbar"] = "auto"
    generator: str = "auto"  # or a generator's name, or "generic" to use none
    selectors: Selectors = Selectors()
    scope: tuple[str, ...] = ()  # address prefixes, in place of the inferred ones
    include: tuple[str, ...] = ()  # patterns, see urls.matches
    exclude: tuple[str, ...] = ()
    root: str = ""  # for local files: none outside this folder is read
    link: str = ""  # for a repository, folder or zip file: the address to cite, with {path} and perhaps {ref}
    pack: str = ""  # for a stored version: the address of the pack that a subscription took it from
    pack_validators: tuple[str, str] = ("", "")  # that pack's ETag and date, or a file's size and time
    max_depth: int = 5
    max_pages: int = 1000
    render: Literal["auto", "always", "never"] = "auto"
    markdown: bool = True  # prefer a page's own Markdown

    ttl: float = DAY
    fetched_ttl: float = 7 * DAY
    ttl_patterns: Mapping[str, float] = field(default_factory=dict)
    trust_sitemap: bool = True  # a `lastmod` that has not moved may confirm its page
    retention: float = 0.0  # 0: keep for ever
    changes: str = ""  # the address of a feed that announces changes

    versions: int | tuple[str, ...] = 0  # 0: the start page's own; n: the newest n; or their names
    max_versions: int = 0  # 0: keep all
    default_version: str = ""
    package: tuple[str, ...] = ()  # its names in a project's lock files, in place of `name`

    delay: float = 0.2
    requests_per_minute: int = 0  # 0: no limit but the delay
    timeout: float = 30.0
    retries: int = 3
    user_agent: str = f"docspider/{__version__}"
    obey_robots: bool = True
    allow_http: bool = False
    http2: bool = False
    ca_file: str = ""
    proxy: str = ""
    headers_env: Mapping[str, str] = field(default_factory=dict)  # header name → environment variable
    cookies_env: str = ""  # the variable holds a Cookie header's value
    basic_auth_env: str = ""  # the variable holds user:password
    cookies_file: str = ""  # in the Netscape format
    token_command: tuple[str, ...] = field(default=(), repr=False)  # prints a bearer token; never stored
    session: str = ""  # the file in which `docspider login` keeps its cookies; never stored
    secret_query: str = field(default="", repr=False, compare=False)  # taken out of `url`, and never stored
    stated: tuple[str, ...] = field(default=(), compare=False)  # those of _WITH_FALLBACK that a user gave

    def __post_init__(self) -> None:
        if urls.is_web(self.url) and (stable := volatile.stable(self.url, typed=True)) != self.url:
            object.__setattr__(self, "secret_query", volatile.secrets_in(self.url) or self.secret_query)
            object.__setattr__(self, "url", stable)

    def with_keys(self, **keys: Any) -> Self:
        """A copy with values that a user gave, in a table or by flags. A `ref` becomes part of the address."""
        if ref := keys.pop("ref", ""):
            keys["url"] = f"{split_ref(keys.get('url', self.url))[0]}@{quote(ref)}"
        return replace(self, **keys, stated=tuple(it for it in _WITH_FALLBACK if it in keys or it in self.stated))

    def states(self, key: str) -> bool:
        """Whether a user chose this key's value, so that no fallback replaces it."""
        return key in self.stated or getattr(self, key) != getattr(Source, key)

    def without_credentials(self) -> Self:
        source = replace(self, headers_env={}, cookies_env="", basic_auth_env="", secret_query="")
        return replace(source, cookies_file="", token_command=(), session="")

    @property
    def ref(self) -> str:
        """A repository's branch or tag; empty for its default branch."""
        return split_ref(self.url)[1] if self.kind == "git" else ""

    @property
    def is_loose(self) -> bool:
        """Whether it only gathers pages that were given one by one, and so is no doc set of its own."""
        return self.kind == "pages"

    def ttl_of(self, url: str, *, fetched: bool = False) -> float:
        """A page's TTL: that of the first matching pattern, else `fetched_ttl` for a fetched page, else `ttl`."""
        usual = self.fetched_ttl if fetched else self.ttl
        return next((ttl for pattern, ttl in self.ttl_patterns.items() if urls.matches(url, pattern)), usual)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a whole data folder, from the `[settings]` table and the environment."""

    home: Path
    docs_dir: Path
    recrawl_interval: float = DAY
    browser: str = ""  # the path of Chromium, Chrome or Edge; empty: look for one
    browser_memory: int = 1500 * MB
    max_page_size: int = 64 * MB  # after decompression
    section_words: int = 800

    embeddings: str = "Xenova/all-MiniLM-L6-v2"  # a model's name or folder, or "off"
    embeddings_url: str = ""  # an OpenAI-compatible endpoint, in place of the local model
    embeddings_key_env: str = "OPENAI_API_KEY"

    cache_pages: int = 128
    cache_sections: int = 4096
    cache_queries: int = 512
    cache_ttl: float = HOUR

    otlp_endpoint: str = ""

    @property
    def database(self) -> Path:
        return self.home / "index.db"


@dataclass(frozen=True, kw_only=True)
class Pin:
    """A section that `docspider check` watches, because a team relies on what it says."""

    section: str  # an address with its anchor, or a section's name
    source: str = ""
    version: str = ""
    contains: str = ""
    snapshot: str = ""  # a file with the section's accepted text, relative to the configuration file


@dataclass(frozen=True, kw_only=True)
class Config:
    """The whole configuration: settings, sources, defaults and pins."""

    settings: Settings
    sources: tuple[Source, ...] = ()
    defaults: Mapping[str, Any] = field(default_factory=dict)  # `[defaults]` and the environment, as Source fields
    pins: tuple[Pin, ...] = ()
    path: Path | None = None  # the file that was read
    is_found: bool = False  # that file merely lay in the current folder, so it may name no command
