"""A parsed page, and the few questions that every extractor asks of it."""

import functools
import re
from collections.abc import Iterable
from itertools import islice
from typing import cast

from cssselect import HTMLTranslator, SelectorError
from cssselect.xpath import XPathExpr
from lxml import etree
from lxml.html import HtmlElement

from docspider import convert, urls
from docspider.errors import ConfigError
from docspider.records import Fetched

Element = HtmlElement
MANY_LINKS = 100

_CHUNK = 50_000  # characters that are split into words at a time
_VISIBLE_TEXT = etree.XPath(
    "descendant::text()[not(parent::script or parent::style or parent::noscript)]", smart_strings=False
)
_LINKED_TEXT = etree.XPath(
    "descendant::text()[ancestor::a[@href] or ancestor::button or ancestor::label or ancestor::select]",
    smart_strings=False,
)
_UNSHOWN = frozenset({"script", "style", "noscript", etree.Comment})
_UTILITY_CLASS = re.compile(r"[:\[(]|^-?(top|right)-")
_HREFS = etree.XPath("descendant-or-self::a/@href", smart_strings=False)
_FRAMED = re.compile(r"([^?#]*(?:/|\.html?))\?(\w[^=&?#:]*\.html?)", re.IGNORECASE)  # shows that page
_PLAIN_CSS = re.compile(r"(?:[\w\s.#,>~+*=^$\[\]-]|'[\w./-]*')*", re.ASCII)
_CSS_NAME = re.compile(r"(?:[.#]|='?)([\w-]+)")


class AttachmentsNeededError(Exception):
    """Reading cannot go on until these addresses have been downloaded."""

    def __init__(self, *addresses: str, optional: bool = False) -> None:
        super().__init__(*addresses)
        self.optional = optional
        self.addresses = addresses


class Page:
    """One HTML response. `leads` says that the crawl depends on this page's menus, as on a start page's."""

    def __init__(self, fetched: Fetched, *, leads: bool = False, offline: bool = False) -> None:
        self.fetched = fetched
        self.url = fetched.url
        self.leads = leads and not offline
        self.offline = offline  # only the text of a stored body is wanted
        self.root: Element = convert.parse_html(fetched.body, fetched.content_type)
        body, head = self.root.find("body"), self.root.find("head")
        self.body = self.root if body is None else body
        self._head = self.root if head is None else head
        base = self._head.find("base[@href]")
        self.base = self.url if base is None else urls.resolve(self.url, base.get("href", "")) or self.url
        is_plain = "?" not in self.base and "#" not in self.base and self.base.count("/") > 2
        self._folder = self.base[: self.base.rindex("/") + 1] if is_plain else self.base

    def select(self, css: str) -> list[Element]:
        """The elements that a CSS selector matches, in order; none for an empty selector."""
        return select(self.root, self.narrowed(css))

    def narrowed(self, css: str) -> str:
        """A list of selectors without those whose names the page lacks. Bytes are quicker to search than a tree."""
        body = self.fetched.body
        if not css or b"\0" in body[:1024]:
            return css
        return ",".join([selector for selector, name in _named_selectors(css) if name in body])

    def first(self, css: str) -> Element | None:
        return next(iter(self.select(css)), None)

    def text(self, css: str) -> str:
        """The text of the first match."""
        return next(map(text_of, self.select(css)), "")

    def meta(self, name: str) -> str:
        """The values of the `<meta>` elements of this name."""
        return " ".join(self._metas.get(name, ()))

    def related(self, *relations: str) -> list[Element]:
        """The `<link>` elements with any of these relations."""
        return [link for link in self._head.iter("link") if not set(link.get("rel", "").split()).isdisjoint(relations)]

    def resolve(self, href: str) -> str:
        """The page that a link leads to; empty if it leads to none."""
        has_path = href[:1].isalnum() or href.startswith((".", "/"))  # then the pages of a folder share the answer
        return _resolve(self._folder if has_path else self.base, href)

    def resolve_all(self, hrefs: Iterable[str]) -> list[str]:
        """The distinct pages that links lead to, in order."""
        return list(dict.fromkeys(filter(None, map(self.resolve, dict.fromkeys(map(without_anchor, hrefs))))))

    def asset(self, marker: str) -> str:
        """The address of the first script or style sheet whose address holds `marker`."""
        found = (node.get("src") or node.get("href") or "" for node in self.root.iter("script", "link"))
        return next((url for href in found if marker in (url := self.resolve(href)) and href), "")

    def above(self, marker: str) -> str:
        """The folder above an asset: with the marker `/_static/`, the one that holds `_static`."""
        url = self.asset(marker)
        return url[: url.rindex(marker)] + "/" if url else ""

    def attachments(self, *addresses: str, optional: bool = False) -> list[bytes]:
        """Other documents, empty where the site has none. Reading starts again once they have been downloaded.

        An `optional` one is a guess, so it is also empty if its download fails.
        """
        if missing := [url for url in addresses if url not in self.fetched.attachments]:
            raise AttachmentsNeededError(*missing, optional=optional)
        return [self.fetched.attachments[url] for url in addresses]

    @functools.cached_property
    def title(self) -> str:
        return " ".join((self._head.findtext("title") or "").split())

    @functools.cached_property
    def script(self) -> str:
        """The inline scripts."""
        return "\n".join(node.text for node in self.root.iter("script") if node.text)

    @functools.cached_property
    def _metas(self) -> dict[str, list[str]]:
        metas: dict[str, list[str]] = {}
        for node in self._head.iter("meta"):
            name = node.get("name") or node.get("property") or ""
            metas.setdefault(name.lower(), []).append(node.get("content", ""))
        return metas


@functools.lru_cache(maxsize=1 << 13)
def _resolve(base: str, href: str) -> str:
    # Climbing here lets pages in different folders share the cache behind `urls.resolve`.
    while href.startswith("../") and href[3:4].isalnum() and base.count("/") > 3 and _is_plain(base, href):
        base, href = base[: base.rindex("/", 0, base.rindex("/")) + 1], href[3:]
    if href[:1] == "/" and href[1:2].isalnum() and base.count("/") > 2:
        base = "/".join(base.split("/", 3)[:3]) + "/" if "?" not in base and "#" not in base else base
    url = urls.resolve(base, href) or ""
    framed = _FRAMED.fullmatch(url) if "?" in url else None
    return (urls.resolve(framed[1], framed[2]) or "") if framed else url


def _is_plain(base: str, href: str) -> bool:
    return "?" not in base and "#" not in base and ":" not in href


def without_anchor(href: str) -> str:
    address, _, fragment = href.partition("#")
    return href if fragment and urls.is_route(fragment) else address


class _Translator(HTMLTranslator):
    """Looks for a class as a plain substring first, which rules out most elements at a third of the cost."""

    def xpath_attrib_includes(self, xpath: XPathExpr, name: str, value: str | None) -> XPathExpr:
        xpath.add_condition(f"contains({name}, {self.xpath_literal(value or '')})")
        return super().xpath_attrib_includes(xpath, name, value)


@functools.lru_cache(maxsize=512)
def compile_css(css: str) -> etree.XPath:
    try:
        return etree.XPath(_Translator().css_to_xpath(css))
    except (SelectorError, etree.XPathError, ValueError) as error:
        raise ConfigError(f"{css!r} is not a CSS selector ({error}). Write one such as 'main, div.content'.") from None


@functools.lru_cache(maxsize=512)
def _named_selectors(css: str) -> list[tuple[str, bytes]]:
    """Each selector in a list, with a class, id or attribute value that a page must spell out to match it."""
    compile_css(css)
    if not _PLAIN_CSS.fullmatch(css):
        return [(css, b"")]
    return [(it, max(_CSS_NAME.findall(it), key=len, default="").encode()) for it in css.split(",")]


def select(element: Element, css: str) -> list[Element]:
    try:
        return cast("list[Element]", compile_css(css)(element)) if css else []
    except etree.XPathEvalError as error:  # a namespace prefix compiles, and fails only here
        raise ConfigError(f"The CSS selector {css!r} cannot be applied to HTML ({error}).") from None


def hrefs_in(element: Element) -> list[str]:
    """The links in an element, other than those to a place on the same page."""
    return [href for href in cast("list[str]", _HREFS(element)) if href[:1] != "#" or "/" in href]


def has_many_links(element: Element) -> bool:
    """Whether it pays to read no more of a menu than is needed."""
    return next(islice(element.iter("a"), MANY_LINKS, None), None) is not None


def pieces_of(element: Element) -> list[str]:
    """The runs of text that a reader would see."""
    return cast("list[str]", _VISIBLE_TEXT(element))


def visible_text(element: Element) -> str:
    """Those runs joined. Most elements hide nothing, and then libxml2 can join them."""
    if not len(element):
        return "" if element.tag in _UNSHOWN else element.text or ""
    if has(element, "script", "style", "noscript"):
        return "".join(pieces_of(element))
    return etree.tostring(element, method="text", encoding="unicode", with_tail=False)


def text_of(element: Element) -> str:
    return " ".join(visible_text(element).split())


def size_of(element: Element, *, linked: bool = False) -> int:
    """How many characters a reader would see, spaces aside; with `linked`, only those in links and controls."""
    text = "".join(cast("list[str]", _LINKED_TEXT(element))) if linked else visible_text(element)
    return sum(len("".join(text[at : at + _CHUNK].split())) for at in range(0, len(text), _CHUNK))


def is_longer(elements: Iterable[Element], size: int) -> bool:
    """Whether the elements hold more than `size` visible characters. It reads no further than it must."""
    for element in elements:
        for node in element.iter():
            if (text := node.text) and node.tag not in _UNSHOWN:
                size -= len(text.strip())
            if (text := node.tail) and node is not element:
                size -= len(text.strip())
            if size < 0:
                return True
    return False


def has(element: Element, *tags: str) -> bool:
    """Whether an element is, or holds, one with any of these tags."""
    if not len(element):
        return element.tag in tags
    return next(element.iter(*tags), None) is not None


@functools.lru_cache(maxsize=4096)
def words_in(names: str) -> frozenset[str]:
    """The words of class names and ids: `VPSidebar md-nav__list` gives vp, sidebar, md, nav and list."""
    plain = " ".join(name for name in names.split() if not _UTILITY_CLASS.search(name))
    return frozenset(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", plain))


def outermost(elements: Iterable[Element]) -> list[Element]:
    """Those of the elements that lie within no other."""
    chosen = dict.fromkeys(elements)
    return [element for element in chosen if not any(parent in chosen for parent in element.iterancestors())]


def remove(elements: Iterable[Element]) -> None:
    """Take elements out of their tree, leaving the text that follows them."""
    for element in elements:
        if element.getparent() is not None:
            element.drop_tree()
