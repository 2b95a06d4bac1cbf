"""The tools as agents see them, and the checking of their arguments.

Every word here is sent with each of an agent's requests, so the schemas are written by hand: generated ones are
twice as long.
"""

import contextlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from docspider.errors import ConfigError, did_you_mean

MOST_TOKENS = 12_000  # Claude Code replaces an answer of over 50,000 characters with a file


@dataclass(frozen=True)
class IntParameter:
    """A tool's whole-number parameter. A value above `most` is lowered to it."""

    least: int
    most: int
    default: int | None = None


@dataclass(frozen=True)
class Tool:
    """An MCP tool's name, description and parameters."""

    name: str
    description: str
    required: tuple[str, ...] = ()  # all of them text
    optional: tuple[str, ...] = ()
    numbers: Mapping[str, IntParameter] = field(default_factory=dict)
    read_only: bool = True
    lists: tuple[str, ...] = ()  # of texts, and optional
    flags: tuple[str, ...] = ()

    def definition(self) -> dict[str, Any]:
        properties: dict[str, Any] = {name: {"type": "string"} for name in self.required}
        properties |= {name: {"type": "array", "items": {"type": "string"}} for name in self.lists}
        properties |= {name: {"type": "string"} for name in self.optional}
        properties |= {name: {"type": "boolean"} for name in self.flags}
        for name, number in self.numbers.items():
            properties[name] = {"type": "integer"} | ({} if number.default is None else {"default": number.default})
        schema = {"type": "object", "properties": properties} | (
            {"required": [*self.required]} if self.required else {}
        )
        hints = {"readOnlyHint": True} if self.read_only else {"destructiveHint": False}
        return {"name": self.name, "description": self.description, "inputSchema": schema, "annotations": hints}

    def checked(self, given: Mapping[str, object]) -> dict[str, Any]:
        """The arguments with their defaults. Models often send 15 for "15", and the reverse; both are understood."""
        known = (*self.required, *self.lists, *self.optional, *self.flags, *self.numbers)
        for name in given.keys() - known:
            advice = did_you_mean(name[:100], known) or f" It takes {', '.join(known)}."
            raise ConfigError(f"{self.name} has no argument {name[:100]!r}.{advice}")
        arguments: dict[str, Any] = {name: _texts(name, given.get(name)) for name in self.lists}
        for name in (*self.required, *self.optional):
            value = given.get(name)
            if value is None and name in self.required:
                raise ConfigError(f"{self.name} needs the argument {name!r}.")
            if name == "source" and isinstance(value, list):
                value = ",".join(_texts(name, value))
            if isinstance(value, bool) or not isinstance(value, str | int | float | None):
                raise ConfigError(f"{name!r} must be one string.")
            arguments[name] = "" if value is None else str(value)
        arguments |= {name: _flag(name, given.get(name)) for name in self.flags}
        return arguments | {name: _whole(name, given.get(name), number) for name, number in self.numbers.items()}


def _texts(name: str, value: object) -> list[str]:
    """A list of texts. Models also send a single text, or the list's JSON as a text."""
    if isinstance(value, str) and value.startswith('["'):
        with contextlib.suppress(ValueError, RecursionError):
            value = json.loads(value)
    items = [item for item in (value if isinstance(value, list) else [value]) if item is not None]
    if any(isinstance(item, bool) or not isinstance(item, str | int | float) for item in items):
        raise ConfigError(f"{name!r} must be a list of strings.")
    return list(map(str, items))


def _flag(name: str, value: object) -> bool:
    if (text := str(value).lower()) not in ("true", "1", "false", "0", "none", ""):
        raise ConfigError(f"{name!r} must be true or false.")
    return text in ("true", "1")


def _whole(name: str, value: object, number: IntParameter) -> int | None:
    if value is None or value == "":
        return number.default
    with contextlib.suppress(ValueError):
        if math.isfinite(amount := float(str(value))) and amount >= number.least:
            return min(int(amount), number.most)
    raise ConfigError(f"{name!r} must be a whole number of at least {number.least}.")


_READ_PAGE = Tool(
    "read_page",
    "Read the section that a URL's #anchor names, or the whole page. "
    "url may also be an API name, a heading, a listed path, or a pattern (SSL*) to list names.",
    required=("url",),
    optional=("source", "version", "cursor"),
    flags=("outline",),
    numbers={"max_tokens": IntParameter(100, MOST_TOKENS, 4000)},
)
_READING = (
    Tool(
        "query_knowledge",
        "Search the indexed documentation. Use it before relying on memory of an API, option or error. "
        "query: a question, identifier or error message. "
        "also: always give 2-3 other wordings: as the manual would put it, and the names the answer probably has. "
        "Guess freely. source: names, comma-separated. version: a name or range (2.x).",
        required=("query",),
        lists=("also",),
        optional=("source", "version", "cursor"),
        numbers={"limit": IntParameter(1, 50, 5), "max_tokens": IntParameter(100, MOST_TOKENS, 1500)},
    ),
    _READ_PAGE,
    Tool(
        "list_sources",
        "List the indexed sources and versions. With source (NAME or NAME@VERSION): its table of contents.",
        optional=("source", "cursor"),
    ),
    Tool(
        "compare_versions",
        "Show the sections that changed between two versions, breaking changes first. query narrows it to a topic.",
        required=("source", "old", "new"),
        optional=("query", "cursor"),
    ),
)
_FETCHING = (
    Tool("fetch_url", "Index one web page. name: its source.", ("url",), ("name",), read_only=False),
    Tool(
        "fetch_sitemap",
        "Index the pages of a sitemap or llms.txt. include, exclude: URL globs, comma-separated.",
        required=("url",),
        optional=("name", "include", "exclude"),
        numbers={"max_pages": IntParameter(1, 20_000)},
        read_only=False,
    ),
    Tool("load_dir", "Index local files by glob, such as docs/**/*.md.", ("glob",), ("name",), read_only=False),
)
_READ_FRESH_PAGE = replace(
    _READ_PAGE,
    description=_READ_PAGE.description + " Refetches a copy older than max_staleness seconds.",
    numbers={**_READ_PAGE.numbers, "max_staleness": IntParameter(0, 2**40)},
)


def offered(names: list[str], *, allow_fetch: bool) -> dict[str, Tool]:
    """The tools with these names, or all."""
    tools = {tool.name: tool for tool in (*_READING, *[_READ_FRESH_PAGE, *_FETCHING] * allow_fetch)}
    for name in names:
        if name not in tools:
            fetches = any(tool.name == name for tool in _FETCHING)
            advice = " It needs --allow-fetch." if fetches else did_you_mean(name, tools)
            raise ConfigError(f"--tools: {name!r} is not among {', '.join(tools)}.{advice}")
    return {name: tool for name, tool in tools.items() if name in names or not names}
