"""Failures that a user can act on. Each message names the cause and, where there is one, the next step."""

from collections.abc import Iterable
from typing import Literal


class DocspiderError(Exception):
    """Base of every error that the commands and the MCP server show without a traceback."""

    exit_code = 1


class ConfigError(DocspiderError):
    """A wrong argument, setting or environment variable."""

    exit_code = 2


class UnknownSourceError(ConfigError):
    """The source or version that was named is not in the index."""


class NoIndexError(DocspiderError):
    """Nothing has been crawled into the data folder yet."""

    @classmethod
    def in_folder(cls, home: object) -> "NoIndexError":
        return cls(f"Nothing is indexed in {home} yet. Run `docspider crawl URL` to add a site.")


def while_crawling(error: NoIndexError | UnknownSourceError) -> str:
    """The message for when a crawl is running, which may be about to store what is missing."""
    cause = "Nothing is indexed yet." if isinstance(error, NoIndexError) else error
    return f"{cause} A crawl is under way: try again shortly."


class NotStoredError(DocspiderError):
    """The page or section that was asked for is not in the index."""


class StoreError(DocspiderError):
    """The data folder cannot be read or written."""


class ConversionError(DocspiderError):
    """A body exceeds a limit, or is not the kind of document that it claims to be."""


class LimitError(ConversionError):
    """A body exceeds a limit, which no other way of reading it would get around."""


class UnreadableError(ConversionError):
    """A document is scanned, encrypted or damaged, so asking for it again would not help."""


FetchCause = Literal[
    "unreachable",
    "timeout",
    "tls",
    "too_large",
    "robots",
    "ignored",  # by a user's middleware
    "forbidden_address",
    "browser",
    "status",
    "login",
    "blocked",
]


class FetchError(DocspiderError):
    """An address could not be downloaded."""

    def __init__(self, message: str, cause: FetchCause = "unreachable") -> None:
        super().__init__(message)
        self.cause = cause

    @classmethod
    def timed_out(cls, origin: str, seconds: float) -> "FetchError":
        return cls(f"no complete answer from {origin} within {seconds:g} s; try again, or raise timeout", "timeout")

    @classmethod
    def too_large(cls, limit: int) -> "FetchError":
        return cls(f"larger than {limit / 2**20:.3g} MB; raise max_page_size to take it", "too_large")


def did_you_mean(wrong: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest of `known`; empty if none is near."""
    import difflib

    near = difflib.get_close_matches(wrong.lower(), list(known), n=1, cutoff=0.6)
    return f" Did you mean {near[0]!r}?" if near else ""
