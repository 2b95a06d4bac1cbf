"""What a reader is given: one file, and the only way to the other files of its source."""

import functools
import posixpath
from collections.abc import Callable
from urllib.parse import unquote

from docspider import convert, urls
from docspider.records import Fetched


class IncompleteError(Exception):
    """The reader has asked for files that have not been fetched yet."""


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

    def other(self, place: str, *, guess: bool = False) -> bytes:
        """The file at a place from `locate`; empty if there is none. A failed download of a `guess` fails no page."""
        if place == self.place:
            return self.body
        if place and place not in self._fetched.attachments and not self._offline:
            self.wanted[place] = guess and self.wanted.get(place, True)
        return self._fetched.attachments.get(place, b"")

    def nearest(self, name: str) -> str:
        """The place of the nearest file of this name, in this file's folder or one above it; empty if there is none."""
        places = dict.fromkeys(self.locate("../" * up + name) for up in range(self.place.count("/") + 1))
        return next(iter([place for place in places if self.other(place, guess=True)]), "")

    def stop_if_incomplete(self) -> None:
        """Spares a reader the work that it would have to do again."""
        if self.wanted:
            raise IncompleteError
