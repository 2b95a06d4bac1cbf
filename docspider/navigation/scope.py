"""Which addresses belong to a doc set."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from docspider import urls
from docspider.config.model import Source
from docspider.navigation import addresses
from docspider.navigation.mount import Mount
from docspider.records import GENERATED_INDEX

INDEX = GENERATED_INDEX
LISTING = "source listing"
SEARCH = "search page"
PRINT = "print view"
MENU_FRAME = "menu frame"
PLAYER = "embedded player"
TAGS = "tag page"
OTHER_VERSION = "other version"
REPEAT = "document that only repeats the HTML pages"
JUNK = frozenset({OTHER_VERSION, INDEX, LISTING, SEARCH, PRINT, MENU_FRAME, PLAYER, TAGS, REPEAT})
ATTACHMENT = "wiki attachment"
DOCUMENT = "document"  # the detail of a page that is a PDF or a Word file
NOT_A_PAGE = "not a page"
NO_CONTENT = "no content"
OUTSIDE = "outside the scope"

_BINARY = re.compile(
    r"\.(?:png|jpe?g|gif|svgz?|webp|avif|ico|bmp|tiff?|mp[34]|m4[av]|webm|mov|avi|ogg|wav|woff2?|[ot]tf|eot|css|map"
    r"|zip|t?gz|bz2|xz|zst|7z|rar|tar|jar|war|whl|egg|gem|deb|rpm|dmg|pkg|msi|exe|dll|apk|iso|bin|wasm|epub|mobi|chm"
    r"|doc|xlsx?|pptx?|od[tsp]|inv)$",
    re.IGNORECASE,
)
_PLAIN_FILE = re.compile(
    r"\.(?:txt|rst|adoc|json|ya?ml|toml|xml|xsd|dtd|rss|atom|csv|tsv|ipynb|sql|patch|diff|py|sh|bat|ps1|java|cpp|c|h)$"
)
# Matched against the part of an address below its prefix. These turn up on sites of any make, such as an API
# reference inside a hand-written manual, so they do not depend on the generator.
_SKIPS = (
    (r"(^|/)(genindex(-[^/]+)?|\w+-modindex|bookindex|theindex|index-all|help-doc)(\.html|/|$)", INDEX),
    (r"(^|/)(class-use|index-files)/", INDEX),
    (r"(^|/)(_sources|_modules|src-html)/|_8\w+_source\.html$|\.rs\.html$", LISTING),
    (r"(^|/)_print/|[?&](print(able|view)?(=(1|true|yes))?|(view|format|mode)=print)(&|$)", PRINT),
    (r"(^|/)search(\.\w+|/)?\?", SEARCH),
    (r"(^|/)attachments/\d+/[^/]+\.(pdf|docx)\b", ATTACHMENT),  # every upload to a page, in each of its revisions
    (r"^404(\.html|/)?$|(^|/)(_images|cdn-cgi)/|(^|/)(_static|_downloads)/(?!.*\.(pdf|docx)$)", NOT_A_PAGE),
)
_IDENTIFIER = re.compile(r"(?!.*\.(tar|\d))[\w.]+")  # unlike `kettle-1.2.zip`, which is not worth a download
_LANGUAGE_SUFFIX = re.compile(r"\.([a-z]{2}(?:[-_][a-zA-Z]{2})?)\.(?:html|pdf)$")
_LANGUAGE_PARAMETER = re.compile(r"[?&](?:hl|locale)=([a-z]{2})\b")
_TOP_PAGES = {"search": SEARCH, "search.php": SEARCH, "print": PRINT}


@dataclass(frozen=True)
class Scope:
    """A doc set's addresses. With no prefixes, every site is in it."""

    prefixes: tuple[str, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    start: str = ""  # the start page, which belongs wherever it lies
    inferred: bool = False  # the prefixes are not the user's, so `include` may name places beyond them
    kept: tuple[str, ...] = ()  # names that look like another version or language, but are part of this doc set
    skips: tuple[tuple[str, str], ...] = ()  # the generator's own patterns, each with its reason
    link: str = ""  # for a folder, archive or repository, these two make its `mount`
    files: tuple[str, ...] = ()

    @cached_property
    def mount(self) -> Mount:
        return Mount(self.link, self.files)

    @classmethod
    def for_source(cls, source: Source) -> Self:
        """The scope of a source that has no start page: only what the user wrote, and only pages."""
        prefixes = tuple(urls.resolve(source.url, prefix) or prefix for prefix in source.scope)
        return cls(prefixes, source.include, source.exclude)

    def rejects(self, url: str, *, listed: bool = False) -> str:
        """Why an address is no part of the doc set; empty if it is.

        A page may be called `List.map`, so only its answer shows that an address which a menu has `listed` is a file.
        """
        if any(urls.matches(url, pattern) for pattern in self.exclude):
            return "excluded"
        place = addresses.flat(url)
        listed = listed and _IDENTIFIER.fullmatch(place.rpartition("/")[2]) is not None
        below = self._below(place)
        if below is None and not any(place.partition("/")[0] == known.partition("/")[0] for known in self._places):
            return "other site"
        if _BINARY.search(place) and not listed:
            return NOT_A_PAGE
        if self.include:
            if not any(urls.matches(url, pattern) for pattern in self.include):
                return "not included"
            if below is not None or place.startswith(self._included_places):
                return ""
        if not self.start:
            return self._why_outside(place) if below is None else ""
        query = url.partition("#")[0].partition("?")[2]
        reason = self._why_outside(place) if below is None else self._why_skipped(below, query, listed=listed)
        return reason if reason and urls.page_key(url) != urls.page_key(self.start) else ""

    @cached_property
    def _places(self) -> tuple[str, ...]:
        return tuple(sorted(map(addresses.flat, self.prefixes), key=len, reverse=True))

    @cached_property
    def _included_places(self) -> tuple[str, ...]:
        heads = [pattern.partition("*")[0] for pattern in self.include if pattern.startswith(("/", "http"))]
        places = (addresses.flat(urls.resolve(self.start, head) or head) for head in heads if head != "/")
        return tuple(places) if self.inferred else ()

    @cached_property
    def _skips(self) -> list[tuple[re.Pattern[str], str]]:
        return [(re.compile(pattern), reason) for pattern, reason in (*self.skips, *_SKIPS)]

    @cached_property
    def _languages(self) -> list[tuple[re.Pattern[str], str]]:
        """The start page's language by each way of marking one. `Widget.id.html` has none unless its neighbours do."""
        suffix, parameter = _LANGUAGE_SUFFIX.search(self.start), _LANGUAGE_PARAMETER.search(self.start)
        by_suffix = suffix[1] if suffix and addresses.is_language(suffix[1]) else ""
        return [(_LANGUAGE_SUFFIX, by_suffix), (_LANGUAGE_PARAMETER, parameter[1] if parameter else "en")]

    def _below(self, place: str) -> str | None:
        if not self.prefixes:
            return place
        for prefix in self._places:
            if place.startswith(prefix):
                rest = place[len(prefix) :]
                if prefix.endswith("/") or rest[:1] in ("", "/", "."):
                    return rest.removeprefix("/")
            elif prefix == place.removesuffix(".html").removesuffix(".md") + "/":
                return ""
        return None

    def _why_outside(self, place: str) -> str:
        for prefix in self._places:
            pairs = zip(prefix.split("/")[:-1], place.split("/"), strict=False)
            ours, theirs = next(((a, b) for a, b in pairs if a != b), ("", ""))
            if addresses.is_language(ours) and addresses.is_language(theirs):
                return "other language"
            if addresses.may_be_version(ours) and addresses.may_be_version(theirs):
                return "other version"
            mine, other = addresses.version_in(ours), addresses.version_in(theirs)
            if mine and other and ours.removesuffix(mine) == theirs.removesuffix(other):
                return "other version"
        return OUTSIDE

    def _why_skipped(self, below: str, query: str, *, listed: bool) -> str:
        target = f"{below}?{query}" if query else below
        for pattern, reason in self._skips:
            if pattern.search(target):
                return reason
        if any((mark := marks.search(target)) and own not in ("", mark[1]) for marks, own in self._languages):
            return "other language"
        if _PLAIN_FILE.search(below) and not listed:
            return NOT_A_PAGE
        top = below.removesuffix("index.html").removesuffix(".html").rstrip("/")
        if top in _TOP_PAGES and top not in self.kept:
            return _TOP_PAGES[top]
        for name in below.split("/")[:3]:
            if name not in self.kept and (reason := edition(name)):
                return reason
            if not (addresses.is_manual(name) or edition(name)):
                break
        return ""


def is_document(url: str) -> bool:
    """Whether an address names a PDF or a Word file. It may be a page, but shows nothing of a site's layout."""
    return url.partition("#")[0].partition("?")[0].lower().endswith((".pdf", ".docx"))


def edition(name: str) -> str:
    """Why a folder at the top of a doc set seems to hold another edition of it; empty if it does not."""
    if addresses.is_language(name):
        return "other language"
    return "other version" if addresses.is_version(name) or name in ("next", "unreleased") else ""
