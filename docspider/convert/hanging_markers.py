"""Lists that are written as paragraphs, each with its bullet or number hanging in the margin.

Word's HTML export and some help tools write them so.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple, cast

from lxml.html import HtmlElement

from docspider.convert.dom import has_text, id_within, make, text_of

_BULLET = re.compile("[-·•‣⁃▪○●◦◆►➢–o\uf020-\uf0ff]")
_BULLET_FONT = re.compile(r"font(-family)?\s*:[^;]*wingdings", re.IGNORECASE)  # it draws letters as bullets
_NUMBER = re.compile(r"([0-9]{1,8})[.)]")
_LETTER = re.compile(r"\(?(?:[a-z]|[ivx]{2,5})[.)]", re.IGNORECASE)
_SPACING = re.compile(r"(margin|padding)(?:-left)?\s*:([^;]*)")
_LENGTH = re.compile(r"(-?\d{0,6}\.?\d{1,9})([a-z]*)")
_PIXELS = {"pt": 4 / 3, "em": 16, "rem": 16, "in": 96, "cm": 38, "mm": 3.8}
_LEAST_STEP = 8  # pixels between two levels; a wider marker moves the text by less
_MOST_LEVELS = 9
_SHOWN_WITHOUT_TEXT = ("img", "svg", "input", "math", "iframe", "video")


class _List(NamedTuple):
    """A list that the next paragraph may continue."""

    element: HtmlElement
    indent: float


def hangs(style: str) -> bool:
    """Whether a span is a box that is pulled into the margin, or one that Word labels as a list's marker."""
    return "mso-list:Ignore" in style or ("inline-block" in style and _indent(style) <= -_LEAST_STEP)


def make_lists(content: HtmlElement, markers: Iterable[HtmlElement]) -> None:
    """Turn the paragraphs that these elements open into list items, in place. A deeper indent nests a list."""
    open_lists: list[_List] = []  # the outermost first
    for marker in markers:
        if not (label := text_of(marker)) or next(marker.iterancestors("pre", "code"), None) is not None:
            continue
        number, is_lettered = _NUMBER.fullmatch(label), _LETTER.fullmatch(label)
        is_marker = (number or is_lettered or _is_bullet(marker, label)) and marker.find(".//a[@href]") is None
        if not is_marker or (paragraph := _opened_by(marker, content)) is None:
            marker.append(make("span", " "))  # only its box keeps it apart from the text
            continue
        for part in marker.iter():
            part.text, part.tail = None, part.tail if part is marker else None
        marker.text = f"{label} " if is_lettered else None  # Markdown has no such list, and the text may refer to it
        if not (open_lists and _close_gap(open_lists[0].element, paragraph)):
            open_lists.clear()
        _add_item(open_lists, paragraph, int(number[1]) if number else None)


def _is_bullet(marker: HtmlElement, label: str) -> bool:
    styles = (it.get("style", "") for it in (marker, *marker.iterancestors("span")))
    return bool(_BULLET.fullmatch(label)) or (len(label) == 1 and any(map(_BULLET_FONT.search, styles)))


def _add_item(open_lists: list[_List], paragraph: HtmlElement, number: int | None) -> None:
    indent, tag = _indent(paragraph.get("style", "")), "ul" if number is None else "ol"
    while len(open_lists) > 1 and open_lists[-1].indent >= indent + _LEAST_STEP:
        open_lists.pop()
    is_deeper = not open_lists or (indent >= open_lists[-1].indent + _LEAST_STEP and len(open_lists) < _MOST_LEVELS)
    if is_deeper or not _continues(open_lists[-1].element, tag, number):
        if not is_deeper:
            open_lists.pop()
        (new := make(tag)).set("start", str(number or 0))
        if open_lists:
            open_lists[-1].element[-1].append(new)
        else:
            paragraph.addprevious(new)
        open_lists.append(_List(new, indent))
    open_lists[-1] = open_lists[-1]._replace(indent=indent)
    open_lists[0].element.tail, paragraph.tail = paragraph.tail, None
    open_lists[-1].element.append(make("li", children=[paragraph]))


def _opened_by(marker: HtmlElement, content: HtmlElement) -> HtmlElement | None:
    """The paragraph within `content` whose text begins with the marker, unless it opens a list item already."""
    node = marker
    while node.tag != "p":
        parent = node.getparent()
        if parent is None or parent is content or (parent.text or "").strip():
            return None
        if any(_shows_something(it) or (it.tail or "").strip() for it in node.itersiblings(preceding=True)):
            return None
        node = parent
    is_item = node.getprevious() is None and cast("HtmlElement", node.getparent()).tag == "li"
    return None if is_item or text_of(node) == text_of(marker) else node


def _close_gap(items: HtmlElement, paragraph: HtmlElement) -> bool:
    """Whether only empty paragraphs, with which authors space their items, lie between the two. They are removed."""
    between: list[HtmlElement] = []
    for sibling in paragraph.itersiblings(preceding=True):
        if (sibling.tail or "").strip():
            break
        if sibling is items:
            for blank in between:
                cast("HtmlElement", items.getparent()).remove(blank)
            return True
        if isinstance(sibling.tag, str) and (sibling.tag != "p" or _shows_something(sibling) or id_within(sibling)):
            break
        between.append(sibling)
    return False


def _shows_something(node: HtmlElement) -> bool:
    return isinstance(node.tag, str) and (has_text(node) or next(node.iter(*_SHOWN_WITHOUT_TEXT), None) is not None)


def _continues(items: HtmlElement, tag: str, number: int | None) -> bool:
    """Whether an item would get the number that it shows in this list."""
    return items.tag == tag and (number is None or number == int(items.get("start", "")) + len(items))


def _indent(style: str) -> float:
    """The left margin and padding together, in pixels."""
    left = {}
    for name, values in _SPACING.findall(style):
        if sides := values.split():
            length = _LENGTH.match(sides[3] if len(sides) > 3 else sides[:2][-1])  # top, right, bottom, left
            left[name] = float(length[1]) * _PIXELS.get(length[2], 1) if length else 0
    return sum(left.values())
