"""What a reader is given: one file, and the only way to the other files of its source."""

import dataclasses
import functools
import posixpath
import re
from collections.abc import Callable
from urllib.parse import unquote

from docspider import convert, urls
from docspider.convert.text import clean_lines, name_in
from docspider.errors import LimitError
from docspider.records import Document, Fetched

_DEEPEST_INCLUDE = 32
_MOST_INCLUDED = 30_000_000  # bytes; a file counts each time that it is included, and as 1,000 at least


class IncompleteError(Exception):
    """The reader has asked for files that have not been fetched yet."""


class NoPageError(Exception):
    """The file is readable, but is no page of its own. The message is the reason to report."""


class File:
    """A file to convert, with the other files that it has asked for so far.

    Each file has a `place`: its path within its folder or repository, or else its address. A reader opens nothing. It
    asks for a place and gets an empty body at first; the caller then fetches all that is `wanted` and reads again.
    """

    def __init__(
        self,
        fetched: Fetched,
        *,
        section_words: int = 800,
        in_scope: Callable[[str], bool] = lambda _: False,
        offline: bool = False,
    ) -> None:
        self.url, self.body, self.section_words = fetched.url, fetched.body, section_words
        self.place = fetched.path or fetched.url
        self.wanted: dict[str, bool] = {}  # place → whether it is only a guess
        self._allowance = _MOST_INCLUDED
        self._fetched, self._in_scope, self._offline = fetched, in_scope, offline

    @functools.cached_property
    def text(self) -> str:
        return convert.decode(self.body, self._fetched.content_type)

    def locate(self, path: str, beside: str = "") -> str:
        """The place that a path names, seen from this file or the place `beside`. Empty if it is outside the source.

        On a site, the source is this file's own folder and the crawl's scope.
        """
        beside = beside or self.place
        if self._fetched.path:
            place = posixpath.normpath(posixpath.join(posixpath.dirname(beside), unquote(path).replace("\\", "/")))
            is_outside = place.partition("/")[0] in ("", ".", "..") or ":" in place or not place.isprintable()
            return "" if is_outside else place
        url, folder = urls.resolve(beside, path), urls.resolve(self.url, "./")
        if not url or not folder or urls.origin(url) != urls.origin(folder):
            return ""
        return url if url.startswith(folder) or self._in_scope(url) else ""

    def href(self, place: str) -> str:
        """A relative link from this file to a place; empty for none."""
        return place and posixpath.relpath(f"/{place}", f"/{posixpath.dirname(self.place)}")

    def other(self, place: str, *, guess: bool = False) -> bytes:
        """The file at a place from `locate`; empty if there is none. A failed download of a `guess` fails no page."""
        if place == self.place:
            return self.body
        if place and place not in self._fetched.attachments and not self._offline:
            self.wanted[place] = guess and self.wanted.get(place, True)
        return self._fetched.attachments.get(place, b"")

    def included(self, place: str, within: tuple[str, ...] = ()) -> str | None:
        """The text of a file to include; None if it is missing or binary. `within` has the files that include it."""
        body = self.other(place)
        self.spend(len(body))
        if not body or convert.is_binary(body) or len(within) > _DEEPEST_INCLUDE or within.count(place) > 1:
            return None
        return clean_lines(convert.decode(body))

    def spend(self, size: int) -> None:
        """Count text that is added to the file. Raises LimitError if there is too much."""
        self._allowance -= max(size, 1000)
        if self._allowance < 0:
            raise LimitError(f"its includes add up to more than {_MOST_INCLUDED:,} bytes; exclude it")

    @staticmethod
    def gap(target: str) -> str:
        """The sentence that stands in for a file that cannot be included."""
        return f"(Not included: {target} is empty or not in the source.)"

    def from_html(self, html: str, *, title: str = "") -> Document:
        """The document for the HTML that a reader has made of this file."""
        body = convert.parse_html(f"<body>{html}".encode(errors="replace"), "text/html; charset=utf-8").findall("body")
        document = convert.convert_html(body, url=self.url, title=title, section_words=self.section_words)
        return dataclasses.replace(document, title=document.title or name_in(self.url))

    def nearest(self, name: str) -> str:
        """The place of the nearest file of this name, in this file's folder or one above it; empty if there is none."""
        places = dict.fromkeys(self.locate("../" * up + name) for up in range(self.place.count("/") + 1))
        return next(iter([place for place in places if self.other(place, guess=True)]), "")

    def stop_if_incomplete(self) -> None:
        """Spares a reader the work that it would have to do again."""
        if self.wanted:
            raise IncompleteError


def numbered_lines(lines: list[str], ranges: str) -> list[str]:
    """The lines that a list such as `1,4-6,9-` names, counting from 1."""
    spans = [found for found in re.findall(r"(\d{0,9})(-?)(\d{0,9})", ranges) if any(found)]
    return [line for a, dash, b in spans for line in lines[int(a or 1) - 1 : int(b or len(lines)) if dash else int(a)]]
