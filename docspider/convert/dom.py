"""Parsing HTML, and small helpers for the tree."""

import functools
import re
from collections.abc import Iterable

from lxml import etree
from lxml.html import HtmlComment, HtmlElement

from docspider.convert.decoding import as_utf8
from docspider.convert.restoring import restore
from docspider.convert.syntax import collapsed
from docspider.errors import ConversionError

MAX_NESTING = 2048  # libxml2's own limit for huge trees
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

# libxml2 drops what follows </html> and puts what follows </body> beside the body. Browsers ignore both tags.
_EARLY_END = re.compile(rb"</(?:[bB](?i:ody)|[hH](?i:tml))\s*>")
_IN_HEAD = frozenset({"title", "meta", "link", "base", "style", "script", "noscript", "template", "object"})
_CONTROL_BYTES = bytes([*range(9), 11, 12, *range(14, 32)])
_PLAIN_BYTES = bytes(range(128)).translate(None, _CONTROL_BYTES)
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_LOOKUP = etree.ElementDefaultClassLookup(element=HtmlElement, comment=HtmlComment)  # lxml.html's own runs in Python


def _parser() -> "etree.HTMLParser[HtmlElement]":
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_pis=True, collect_ids=False)
    parser.set_element_class_lookup(_LOOKUP)
    return parser  # type: ignore[return-value]


_FACTORY = _parser()


def parse_html(body: bytes, content_type: str = "") -> HtmlElement:
    """The root of a page, which always has a body. Raises ConversionError past MAX_NESTING levels of elements."""
    data = as_utf8(body, content_type)
    unusual = data.translate(None, _PLAIN_BYTES)  # most pages have few, which saves further passes over the whole
    if len(beyond_ascii := unusual.translate(None, _CONTROL_BYTES)) < len(unusual):
        data = data.translate(None, _CONTROL_BYTES)
    data = _EARLY_END.sub(b"", data)
    parser = _parser()
    root: HtmlElement | None = etree.fromstring(data or b" ", parser)
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        raise ConversionError(f"The page nests elements more than {MAX_NESTING:,} deep; exclude it or fix its markup.")
    if root is None:
        root = make("html")
    if (shown := root.find("body")) is None:
        root.append(shown := make("body"))
    # <body> is optional, but libxml2 ends the head only at a tag that HTML 4 had.
    if strays := [it for it in root.iterfind("head/*") if it.tag not in _IN_HEAD]:
        strays[-1].tail, shown.text = (strays[-1].tail or "") + (shown.text or ""), None
        shown[:0] = strays
    restore(root, data, beyond_ascii)
    return root


def make(tag: str, text: str = "", children: Iterable[HtmlElement] = ()) -> HtmlElement:
    element = _FACTORY.makeelement(tag)
    element.text = _NOT_XML.sub("", text)
    element.extend(children)
    return element


def raw_text(element: HtmlElement) -> str:
    if len(element):
        return etree.tostring(element, method="text", encoding="unicode", with_tail=False)
    return element.text or ""


def text_of(element: HtmlElement) -> str:
    return collapsed(raw_text(element))


def sole_text(element: HtmlElement) -> str | None:
    """The text of an element that has no markup but for one <span>, as most inline code has; else None."""
    if not len(element):
        return element.text or ""
    if len(element) == 1 and (only := element[0]).tag == "span" and not len(only):
        return (element.text or "") + (only.text or "") + (only.tail or "")
    return None


def has_text(element: HtmlElement) -> bool:
    return bool((element.text or "").strip() or raw_text(element).strip())


def classes(element: HtmlElement) -> list[str]:
    return (element.get("class") or "").split()


@functools.lru_cache(maxsize=4096)
def words_in(names: str) -> frozenset[str]:
    """The words of class names: `p_CodeExample` gives p, code and example."""
    return frozenset(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", names))


def children(element: HtmlElement) -> list[HtmlElement]:
    """The child elements, without comments."""
    return list(element.iterchildren("*"))


def first(element: HtmlElement, *tags: str) -> HtmlElement | None:
    """The first descendant with one of the tags."""
    return next(element.iterdescendants(*tags), None) if len(element) else None


def leading(element: HtmlElement, *tags: str) -> HtmlElement | None:
    """The descendant with one of the tags that the element's text begins with."""
    found = first(element, *tags)
    if found is None or not (opening := text_of(found)):
        return None
    words = raw_text(element).split(maxsplit=opening.count(" ") + 1)
    return found if " ".join(words).startswith(opening) else None


def own_id(element: HtmlElement) -> str:
    return element.get("id") or (element.get("name", "") if element.tag == "a" else "")


def id_within(element: HtmlElement) -> str:
    """The element's own id, or the first one inside it."""
    return next(filter(None, map(own_id, element.iter("*"))), "")


def become(element: HtmlElement, tag: str, content: Iterable[HtmlElement] | None = None) -> None:
    """Turn an element into a plain one that keeps its id and, unless given other content, its own."""
    element.tag = tag
    element.attrib.pop("class", "")
    if content is not None:
        element[:] = list(content)
        element.text = None
