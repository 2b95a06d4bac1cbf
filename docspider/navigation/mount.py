"""Reads the files of a folder, archive or repository as if they were a site, and cites them by their real addresses.

A file's real address may be of no use as the base of its links: it can be a `file:` address, or hold the path in its
query. So each file is read at a made-up address, and every link that results is then turned into a real one.
"""

import bisect
import posixpath
import re
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote, unquote, urlsplit

from docspider.records import Document

PATH = "{path}"
_ORIGIN = "https://tree.invalid"
_MADE_UP = re.compile(re.escape(_ORIGIN) + r"""(/[^\s()"<>#?]*)(?:\?[^\s()"<>#]*)?""")
_FRONT_PAGES = ("index", "_index", "readme")


@dataclass(frozen=True)
class Mount:
    """The addresses of a tree's files. The default stands for no tree."""

    link: str = ""  # a file's real address, with `{path}` in it
    pages: tuple[str, ...] = ()  # the paths of the files that are pages

    @property
    def base(self) -> str:
        return self.link.partition(PATH)[0]

    def cite(self, path: str) -> str:
        return self.link.replace(PATH, quote(path, errors="surrogateescape"))

    def path_of(self, url: str) -> str:
        """The inverse of `cite`; empty for any other address."""
        before, mark, after = self.link.partition(PATH)
        fits = mark and url.startswith(before) and url.endswith(after)
        return unquote(url[len(before) : len(url) - len(after)], errors="surrogateescape") if fits else ""

    def made_up(self, path: str) -> str:
        """The address at which a file is read."""
        return _ORIGIN + quote(self._root + path, errors="surrogateescape")

    def path_of_made_up(self, url: str) -> str:
        """The inverse of `made_up`; empty for an address outside the tree."""
        place = unquote(found[1], errors="surrogateescape") if (found := _MADE_UP.match(url)) else ""
        return place[len(self._root) :] if place.startswith(self._root) else ""

    def real(self, text: str, seen_from: str) -> str:
        """A text in which each made-up address is real. `seen_from` is the path of the page that holds it."""
        return _MADE_UP.sub(lambda found: self._real(found[1], seen_from), text)

    def real_document(self, document: Document, seen_from: str) -> Document:
        ends, shifts = [0], [0]  # where each address ends, and how far the text after it moves
        for found in _MADE_UP.finditer(document.markdown):
            ends.append(found.end())
            shifts.append(shifts[-1] + len(self._real(found[1], seen_from)) - len(found[0]))

        def moved(offset: int) -> int:
            return offset + shifts[bisect.bisect_right(ends, offset) - 1]

        sections = (
            replace(it, text=self.real(it.text, seen_from), start=moved(it.start), end=moved(it.end))
            for it in document.sections
        )
        return replace(document, markdown=self.real(document.markdown, seen_from), sections=tuple(sections))

    def page_meant(self, path: str) -> str:
        """The page that a path names as a built site would: by another suffix, by none, or by its folder."""
        stem, suffix = posixpath.splitext(path := path.rstrip("/"))
        return self._names.get(path) or (self._names.get(stem, "") if suffix in (".html", ".htm", ".md") else "")

    def _real(self, quoted: str, seen_from: str) -> str:
        place = unquote(quoted, errors="surrogateescape")
        is_inside = place.startswith(self._root)
        path = place.removeprefix(self._root if is_inside else "/")
        page = self.page_meant(path) if is_inside else ""
        # A link that starts with a slash means the root of the built site, which is some folder above the page.
        while not page and path and (self._root == "/" or not is_inside) and seen_from:
            seen_from = posixpath.dirname(seen_from)
            page = self.page_meant(posixpath.join(seen_from, path))
        return self.cite(page or path) if page or is_inside else f"file://{urlsplit(self.link).netloc}{quoted}"

    @cached_property
    def _root(self) -> str:
        """A local folder keeps its place, so that links can lead to the files around it."""
        is_local = self.link.startswith("file:") and self.link.endswith(f"/{PATH}")
        return unquote(urlsplit(self.base).path, errors="surrogateescape") if is_local else "/"

    @cached_property
    def _names(self) -> dict[str, str]:
        stems = {posixpath.splitext(page)[0]: page for page in self.pages}
        folders = {posixpath.dirname(page): page for page in reversed(self.pages) if is_front_page(page)}
        return folders | stems | {page: page for page in self.pages}


def is_front_page(path: str) -> bool:
    """Whether a file is the page of its folder."""
    return posixpath.splitext(posixpath.basename(path))[0].lower() in _FRONT_PAGES
