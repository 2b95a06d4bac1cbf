"""Definition lists: glossaries, option lists and API entries."""

import re
from collections.abc import Sequence
from typing import cast

from lxml import etree
from lxml.html import HtmlElement

from docspider.convert.blocks import IN_HEADING, block
from docspider.convert.dom import classes, first, id_within, own_id, raw_text, text_of
from docspider.convert.outline import Heading
from docspider.convert.roles import is_furniture
from docspider.convert.symbols import defined_by_term
from docspider.convert.syntax import code_span, escape_line_starts, plain
from docspider.convert.walker import Walker

_AFTER_KEYWORD = re.compile(r"(?:[a-z]+ ){1,2}(\w+)")  # the name in `class Lamp (size)` or `async def dim()`
_MAX_TERMS = 160  # characters; longer terms stand in the section's text, under the name that they define
_TOPIC_WORDS = 40
_SIGNATURE_NAMES = frozenset({"sig-prename", "sig-name", "descclassname", "descname"})
_HAS_OWN_TEXT = etree.XPath("boolean(text()[normalize-space()])")
_NESTED_TERMS = etree.XPath("(dt | dd)/*[self::dt or self::dd]")


def definitions(walker: Walker, element: HtmlElement) -> None:
    """Each definition is a list item that opens with its terms. One that defines a name starts a section."""
    _close_terms(element)
    if walker.lines is not None or _HAS_OWN_TEXT(element):
        block(walker, element)
        return
    walker.flush()
    terms: list[HtmlElement] = []
    bodies: list[HtmlElement] = []
    for child in element:
        if child.tag == "dt" and terms and (bodies or _stands_alone(child)):
            _definition(walker, terms, bodies)
            terms, bodies = [], []
        if child.tag == "div" and child.find("dt") is not None:
            child.tag = "dl"
        if isinstance(child.tag, str):
            (terms if child.tag == "dt" else bodies).append(child)
    _definition(walker, terms, bodies)


def _close_terms(element: HtmlElement) -> None:
    """End tags are optional here, but without them libxml2 puts a term inside the term before it."""
    while nested := cast("list[HtmlElement]", _NESTED_TERMS(element)):
        for inner in reversed(nested):
            next(inner.iterancestors()).addnext(inner)


def _stands_alone(term: HtmlElement) -> bool:
    """A term that is only a link is a line in a table of contents, and no synonym of the term before it."""
    link = first(term, "a")
    return link is not None and "href" in link.attrib and text_of(link) == text_of(term)


def _definition(walker: Walker, terms: Sequence[HtmlElement], bodies: Sequence[HtmlElement]) -> None:
    outline = walker.outline
    if terms:
        outline.enter("- ")
        _terms(walker, terms, bodies)
    for body in bodies:
        walker.visit(body)
    walker.flush()
    if terms:
        outline.leave()


def _terms(walker: Walker, terms: Sequence[HtmlElement], bodies: Sequence[HtmlElement]) -> None:
    outline, defined = walker.outline, bool(bodies)
    marked = "".join(outline.anchors[-1:])
    read = [_term(walker, term, defined=defined) for term in terms]
    if not (title := ", ".join(title for _, title, _ in read if title)):
        return
    markdown = escape_line_starts("\n".join(text for text, _, _ in read if text)).replace("\n", "  \n")
    symbols = tuple(dict.fromkeys(name for _, _, names in read for name in names))
    anchor = next(filter(None, map(id_within, terms)), "")
    is_target = any(map(own_id, terms)) and re.search(r"[^\W\d]", title)  # a footnote's number is not
    # The values that an option takes belong with the option, unless the page links to them one by one.
    is_name = symbols and (anchor or not outline.in_entry)
    if defined and (is_target or is_name or (not outline.in_entry and _is_topic(title, bodies))):
        entry = Heading(title, anchor=anchor or marked, kind="entry", symbols=symbols)
        if len(title) <= _MAX_TERMS:
            outline.begin(entry, markdown)
            return
        entry.title = ", ".join(symbols[:1]) or title
        outline.begin(entry)
    outline.add(markdown)


def _is_topic(title: str, bodies: Sequence[HtmlElement]) -> bool:
    """Whether a term is a heading in all but its markup, as the questions of a FAQ and titled examples are."""
    return " " in title and sum(len(body.text_content().split()) for body in bodies) >= _TOPIC_WORDS


def _term(walker: Walker, term: HtmlElement, *, defined: bool) -> tuple[str, str, tuple[str, ...]]:
    """Its Markdown, its text and the names that it defines."""
    walker.outline.anchors += filter(None, [term.get("id")])
    if names := _signature_names(term):
        title = _signature(term)
        return code_span(title), title, names
    if first(term, "pre") is not None:
        block(walker, term)
        return "", "", ()
    text = walker.capture(term, without=IN_HEADING if defined and not _stands_alone(term) else ("strong",))
    title, is_code = plain(text), text[:1] == "`"
    if not title or not defined:
        return text, title, ()
    if is_code and (named := _AFTER_KEYWORD.match(title)) and (full := term.get("id", "")).endswith(f".{named[1]}"):
        names = full, named[1]
    elif not title.endswith(":") and (is_code or title[0] == "-" or not title.istitle()):
        names = defined_by_term(title, code=is_code)
    return text if is_code else f"**{text}**", title, names


def _signature_names(term: HtmlElement) -> tuple[str, ...]:
    """The names in a signature that marks its parts: as written, and in full if its id spells that out."""
    parts = [it for it in term.iterchildren("span", "code", "tt") if not _SIGNATURE_NAMES.isdisjoint(classes(it))]
    if not parts:
        return ()
    written = "".join(map(raw_text, parts)).strip()
    if written.startswith("-"):
        return defined_by_term(text_of(term), code=True) or (written,)
    full = re.sub(r"^c\.", "", term.get("id", ""))
    return (full, written) if full.endswith(f".{written}") else (written,)


def _signature(term: HtmlElement) -> str:
    for link in list(term.iterchildren("a", "button")):
        if is_furniture(link) or any(map(is_furniture, link)):
            link.clear(keep_tail=True)
    for line_break in term.iter("br"):
        line_break.text = " "
    return text_of(term)
