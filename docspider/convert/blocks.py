"""Paragraphs, headings, lists, quotations and listings."""

import re
from collections.abc import Sequence
from itertools import islice

from lxml.html import HtmlElement

from docspider.convert import disguises, layouts, members
from docspider.convert.code import code_of, language_of
from docspider.convert.dom import HEADINGS, classes, first, id_within, own_id, raw_text, sole_text, text_of
from docspider.convert.outline import QUOTE, Heading
from docspider.convert.roles import role_of
from docspider.convert.symbols import defined_by_heading, defined_by_member
from docspider.convert.syntax import code_span, fence, plain
from docspider.convert.walker import Walker

IN_HEADING = ("strong", "em", "#")  # what a heading or a term leaves out: emphasis, and links to its own page
_BESIDE_SIGNATURE = frozenset({"#", "¶", "§", "source", "view source", "src"})
_SECTION = re.compile(r"sect|chapter|appendix|refentry|topic")


def block(walker: Walker, element: HtmlElement) -> None:
    if element.tag != "p" and element.get("role") == "tablist":
        layouts.tabs(element)
    walker.flush()
    if walker.lines is None and (member := members.signature_in(element, bool(walker.outline.anchors))):
        _member(walker, element, *member)
    else:
        walker.content(element)
        walker.flush()


def _member(walker: Walker, block: HtmlElement, line: HtmlElement, anchor: str, names: tuple[str, ...]) -> None:
    """A member lasts to the end of its block, or up to the next section if the block has only the signature."""
    for link in list(line.iter("a", "label")):
        if text_of(link).casefold().strip("[]") in _BESIDE_SIGNATURE and not own_id(link):
            link.clear(keep_tail=True)
    signature = " ".join(code_of(line).split())
    entry = Heading(signature, anchor=anchor, kind="entry", symbols=names)
    walker.outline.anchors += filter(None, map(own_id, line.iter("*")))
    if line is block:
        walker.outline.begin(entry, code_span(signature))
        return
    walker.outline.enter()
    walker.outline.begin(entry, "" if line.tag == "pre" else code_span(signature))
    if line.tag != "pre":
        line.clear(keep_tail=True)
    walker.content(block)
    walker.flush()
    walker.outline.leave()


def code(walker: Walker, element: HtmlElement) -> None:
    if (text := sole_text(element)) is not None and "\n" not in text:
        walker.write_code(text)
    elif disguises.is_listing(element) and first(element, "pre") is None:
        disguises.collapse_space(element)
        listing(walker, element)
    else:
        walker.code(element)


def label(walker: Walker, element: HtmlElement) -> None:
    """The title of a note, tab, figure or listing: a bold line."""
    if first(element, "pre", "table", *HEADINGS) is not None:
        block(walker, element)
    elif text := walker.capture(element, without=IN_HEADING):
        walker.write(text if "strong" in walker.styles else f"**{text}**")
        walker.flush()


def synopsis(walker: Walker, element: HtmlElement) -> None:
    """A paragraph that is one signature, pieced together from code and text."""
    walker.flush()
    walker.outline.anchors += filter(None, map(own_id, element.iterdescendants("a")))
    walker.write_code(raw_text(element))
    walker.flush()


def heading(walker: Walker, element: HtmlElement) -> None:
    if walker.lines is not None:
        block(walker, element)
        return
    walker.flush()
    before = walker.outline.anchors[-20:]
    text = walker.capture(element, without=IN_HEADING).strip()
    if not (title := plain(text)):
        return
    level = int(str(element.tag)[1])
    if level == 1 and walker.outline.holds_only(title) and "](" not in text:  # a copy, as for print
        return
    found = Heading(title, level, _heading_anchor(element, before), is_title=element in walker.named_by)
    if not found.is_title and (member := _member_under(element)) is not None:
        found.level = level = max(level, 3)  # Doxygen sets members as large as their groups
        found.kind, found.symbols = "entry", defined_by_member(title, text_of(member))
    else:
        found.symbols = defined_by_heading(title, code=text[0] == "`" == text[-1] and text.count("`") == 2)
    if text.endswith("#"):
        text = re.sub(r"(?<![^ ])#+$", r"\\\g<0>", text)
    walker.outline.begin(found, f"{'#' * level} {text}")


def _heading_anchor(element: HtmlElement, before: Sequence[str]) -> str:
    """Its own id; else that of the section that it opens, of a mark inside it, or of a mark just before it."""
    for wrapper in islice(element.iterancestors(), 5) if before and not element.get("id") else ():
        if wrapper.get("id") in before and _SECTION.search(str(wrapper.tag) + wrapper.get("class", "")):
            return own_id(wrapper)
    return id_within(element) or "".join(before[-1:])


def _member_under(heading: HtmlElement) -> HtmlElement | None:
    """The declaration that follows the heading of a class's member."""
    following = next(heading.itersiblings("*"), None)
    if following is None or following.tag not in ("div", "pre"):
        return None
    if following.tag == "pre":
        return following if heading.tag == "h4" and next(heading.iterancestors()).tag == "li" else None
    return next((it for it in islice(following.iter("div"), 2) if role_of(it) == "signature"), None)


def listing(walker: Walker, element: HtmlElement) -> None:
    walker.flush()
    if not (text := code_of(element)):
        return
    if walker.lines is not None:
        walker.lines += (code_span(line.strip()) for line in text.split("\n") if line.strip())
    else:
        walker.outline.anchors += members.anchors_opening(element)
        walker.outline.add(fence(text, language_of(element)))


def quote(walker: Walker, element: HtmlElement) -> None:
    walker.flush()
    walker.outline.enter(QUOTE)
    block(walker, element)
    walker.outline.leave()


def item_list(walker: Walker, element: HtmlElement) -> None:
    if element.get("role") == "tablist":
        layouts.tabs(element)
    if element.tag == "div" or (element.tag != "ol" and _lays_out_sections(element)):
        block(walker, element)
        return
    walker.flush()
    start = element.get("start", "")
    number = int(start) if start.isdecimal() and len(start) < 9 else 1
    walker.write_text(element.text)
    for child in element:
        if child.tag == "li":
            _item(walker, child, f"{number}. " if element.tag == "ol" else "- ")
            number += 1
        else:
            walker.visit(child)
        walker.write_text(child.tail)
    walker.flush()


def _lays_out_sections(element: HtmlElement) -> bool:
    found = first(element, *HEADINGS)
    return found is not None and "title" not in classes(found)


def _item(walker: Walker, element: HtmlElement, marker: str) -> None:
    walker.flush()
    start = len(walker.lines or ())
    walker.outline.enter(marker)
    walker.visit(element)
    walker.outline.leave()
    if walker.lines and len(walker.lines) > start:
        walker.lines[start] = marker + walker.lines[start]
