"""Rewriting, in place, what is code, a table, a list, a heading or a tick only by its role, style or class."""

import functools
import re
from itertools import islice
from typing import cast

from lxml import etree
from lxml.html import HtmlElement

from docspider.convert import hanging_markers
from docspider.convert.dom import HEADINGS, become, children, first, make, raw_text, text_of, words_in
from docspider.convert.syntax import meaningful_alt

_MARKED = etree.XPath(
    "descendant::*/@role | descendant::*/@style"
    "[contains(., 'pre') or contains(., 'table') or contains(., 'line-through') or contains(., 'ono')"
    " or contains(., 'ourier') or contains(., 'onsolas') or contains(., 'inline-block') or contains(., 'mso-list')]"
)
_TAGS = {"table": "table", "grid": "table", "treegrid": "table", "rowgroup": "tbody", "row": "tr", "cell": "td"}
_TAGS |= {"gridcell": "td", "rowheader": "td", "columnheader": "th", "list": "ul", "listitem": "li", "code": "code"}
_DISPLAYS = {"table": "table", "table-row": "tr", "table-cell": "td", "table-row-group": "tbody"}
_DISPLAYS["table-header-group"] = "thead"
DISPLAY = re.compile(r"display\s*:\s*([\w-]+)")
KEEPS_SPACE = re.compile(r"white-space\s*:\s*(pre(?!-line)|break-spaces)")
FIXED_WIDTH = re.compile(r"font(-family)?\s*:[^;]*(mono|courier|consolas|menlo)", re.IGNORECASE)
_CODE_WORDS = frozenset({"code", "codeblock", "programlisting", "pre", "preformatted", "sourcecode", "codesnippet"})
_BESIDE_CODE = frozenset({"block", "example", "sample", "snippet", "listing", "source", "text", "indent", "p", "line"})
BLOCKS = ("p", "pre", "table", "ul", "ol", "dl", "textarea", *HEADINGS)
_YES = frozenset({"check", "checked", "checkmark", "tick", "yes", "supported", "success", "done", "true"})
_NO = frozenset({"times", "xmark", "cross", "no", "unsupported", "unchecked", "close", "false", "ban", "cancel", "x"})


def unmask(content: HtmlElement) -> None:
    tables, markers = [], []
    for attribute in cast("list[etree._ElementUnicodeResult]", _MARKED(content)):
        element = cast("HtmlElement", attribute.getparent())
        if element.tag == "span" and hanging_markers.hangs(attribute):
            markers.append(element)
        if element.tag in ("div", "span", "p", "code", "section") or "-" in str(element.tag):
            (_by_role if attribute.attrname == "role" else _by_style)(element, str(attribute))
            tables += [element] * (element.tag == "table")
    for table in tables:
        _straighten(table)
    hanging_markers.make_lists(content, markers)


def _by_role(element: HtmlElement, role: str) -> None:
    if role == "heading":
        level = element.get("aria-level", "")
        become(element, f"h{level}" if level in list("123456") else "h2")
    elif role in _TAGS:
        become(element, _TAGS[role])


def _by_style(element: HtmlElement, style: str) -> None:
    if (display := DISPLAY.search(style)) and display[1] in _DISPLAYS:
        become(element, _DISPLAYS[display[1]])
    elif "line-through" in style and element.tag == "span":
        become(element, "del")
    elif first(element, *BLOCKS) is None and next(element.iterancestors("pre", *HEADINGS), None) is None:
        keeps_space, is_fixed = KEEPS_SPACE.search(style), FIXED_WIDTH.search(style)
        is_code = is_fixed or element.tag == "code" or first(element, "code") is not None
        is_code = is_code or any("code" in words_in(it.get("class", "")) for it in _around(element))
        if keeps_space and is_code and "\n" in raw_text(element).strip():
            element.tag = "pre"
        elif is_fixed and element.tag in ("div", "p"):
            element.set("class", "code")


def _around(element: HtmlElement) -> tuple[HtmlElement, ...]:
    return element, *islice(element.iterancestors(), 1)


def _straighten(table: HtmlElement) -> None:
    """Roles allow wrappers between a table, its rows and their cells, and real tables do not."""
    for part in list(table.iter("tbody", "thead", "tr", "td", "th")):
        while (parent := part.getparent()) is not None and parent.tag in ("div", "span"):
            parent.drop_tag()


@functools.lru_cache(maxsize=1 << 10)
def is_named_code(class_attribute: str) -> bool:
    """Whether a class says that its element is code, as `code-block` does and `code-title` does not."""
    if not words_in(class_attribute).isdisjoint({"header", "title", "caption", "label", "tabs", "inline"}):
        return False
    names = map(words_in, class_attribute.split())
    return any(words & _CODE_WORDS and words <= _CODE_WORDS | _BESIDE_CODE for words in names)


def named_code(element: HtmlElement) -> None:
    """A block with a class for code becomes a listing, together with the like paragraphs that follow it."""
    name = element.get("class")
    if first(element, *BLOCKS) is not None or any(it.find("div") is not None for it in element.iterchildren("div")):
        element.set("class", " ".join(it for it in (name or "").split() if not is_named_code(it)))
        return
    collapse_space(element)
    following = element.getnext() if element.tag == "p" else None
    while following is not None and (following.tag, following.get("class")) == ("p", name):
        if (element.tail or "").strip() or first(following, *BLOCKS) is not None:
            break
        collapse_space(following)
        element.tail, following.tail = following.tail, None
        line = make("span", children=[make("br")])
        line[0].tail = make("p", following.text or "").text
        line.extend(list(following))
        element.append(line)
        following.clear()  # the walk over its parent has yet to pass it
        following.tail, element.tail = element.tail, None
        following = None if (following.tail or "").strip() else following.getnext()
    element.tag = "pre"


def collapse_space(element: HtmlElement) -> None:
    """Where tags break the lines, the line ends of the source are not shown, nor the spaces that follow them."""
    if element.tag != "p" and first(element, "br", "div") is None:
        return
    for node in element.iter("*"):
        for side in ("text", "tail") if node is not element else ("text",):
            if text := getattr(node, side):
                opens_line = (node is element and side == "text") or (node.tag in ("br", "div") and side == "tail")
                text = re.sub(r"^\s*\n[ \t]*", "", text, flags=re.ASCII) if opens_line else text
                setattr(node, side, make("p", re.sub(r"[ \t\r]*\n[ \t]*", " ", text)).text)


def is_listing(code: HtmlElement) -> bool:
    """Whether a <code> element has several lines and stands alone, as one that a style sheet shows as a block."""
    parent = None if (code.tail or "").strip() else code.getparent()
    if parent is None or parent.tag not in ("div", "figure", "section", "article", "main", "body", "blockquote", "p"):
        return False
    is_broken = first(code, "br", "div") is not None
    if not is_broken and (parent.tag == "p" or "\n" not in raw_text(code).strip()):
        return False
    previous = code.getprevious()
    before = parent.text if previous is None else previous.tail
    beside = [it for it in (previous, code.getnext()) if it is not None and it.tag in ("code", "a", "em", "strong")]
    return not (beside or (before or "").strip())


def state_of(element: HtmlElement) -> str:
    """What an element without words shows: its label for screen readers, or a sign for its tick or cross."""
    for part in islice(element.iter("*"), 6):
        if part.tag == "input":
            return checkbox(part)
        if part.tag == "a" or (part.tag == "button" and part.get("role") not in ("checkbox", "switch")):
            return ""
        if (checked := part.get("aria-checked")) in ("true", "false"):
            return "[x]" if checked == "true" else "[ ]"
        label = part.get("aria-label") or part.get("alt") or (part.get("title") if part is not element else "")
        if label := meaningful_alt(label or (text_of(part) if part.tag == "title" else "")):
            return label
    return next(filter(None, map(sign_of, islice(element.iter("*"), 6))), "")


def checkbox(box: HtmlElement) -> str:
    return ("[x]" if "checked" in box.attrib else "[ ]") if box.get("type") in ("checkbox", "radio") else ""


def sign_of(icon: HtmlElement) -> str:
    """The sign for an icon that is named as a tick or a cross."""
    picture = (icon.get("src") or icon.get("href") or icon.get("xlink:href") or "")[:200].rpartition("/")[2]
    names = f"{icon.get('class', '')} {icon.get('data-icon', '')} {picture}"
    words = words_in(" ".join(name for name in names.split() if not name.startswith(("no-", "overflow-", "space-"))))
    if not children(icon) and icon.tag != "td":
        words |= words_in(icon.text or "")  # a font of icons draws the word
    return "✓" if words & _YES else "✗" if words & _NO else ""
