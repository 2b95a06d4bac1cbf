"""Headings, lists, quotations, listings and definition lists."""

import re
from collections.abc import Sequence
from itertools import islice

from lxml.html import HtmlElement

from docspider.convert import layouts
from docspider.convert.code import code_of, language_of
from docspider.convert.dom import HEADINGS, classes, first, leading, own_id, raw_text, text_of
from docspider.convert.outline import Heading
from docspider.convert.roles import role_of
from docspider.convert.symbols import defined_by_heading, defined_by_term
from docspider.convert.syntax import code_span, escape_line_starts, fence, plain
from docspider.convert.walker import Walker

_BOLD = ("strong", "em", "#")  # what a heading or a term leaves out: emphasis, and links to its own page
_MAX_TERMS = 160  # characters; longer terms are repeated in the section's text
_SIGNATURE_NAMES = frozenset({"sig-prename", "sig-name", "descclassname", "descname"})


def block(walker: Walker, element: HtmlElement) -> None:
    if element.tag != "p" and element.get("role") == "tablist":
        layouts.tabs(element)
    walker.flush()
    walker.content(element)
    walker.flush()


def label(walker: Walker, element: HtmlElement) -> None:
    """The title of a note, tab, figure or listing: a bold line."""
    if first(element, "pre", "table", *HEADINGS) is not None:
        block(walker, element)
    elif text := walker.capture(element, without=_BOLD):
        walker.write(f"**{text}**")
        walker.flush()


def heading(walker: Walker, element: HtmlElement) -> None:
    if walker.lines is not None:
        block(walker, element)
        return
    walker.flush()
    before = [name for name in walker.outline.anchors if name]
    text = walker.capture(element, without=_BOLD).replace("\u200b", "").strip()
    if not (title := plain(text)):
        return
    level = int(str(element.tag)[1])
    found = Heading(title, level, _heading_anchor(element, before))
    if _names_member(element):
        found.kind = "entry"
        found.symbols = (re.split(r"(?<!operator)\(| \[\d", title)[0].strip(),)
    else:
        is_code = text[0] == "`" == text[-1] and text.count("`") == 2
        found.symbols = defined_by_heading(title, code=is_code)
    walker.outline.begin(found, "#" * level + " " + re.sub(r"(?<= )#+$", r"\\\g<0>", text))


def _heading_anchor(element: HtmlElement, before: Sequence[str]) -> str:
    """Its own id; else that of the section that it opens, of a mark inside it, or of a mark just before it."""
    around = (it.get("id", "") for it in islice(element.iterancestors(), 4) if it.tag not in ("main", "body"))
    opened = next((name for name in around if name in before), "")
    marked = before[-1] if before else ""
    return element.get("id") or (opened if opened in before[-3:] else "") or layouts.id_within(element) or marked


def _names_member(element: HtmlElement) -> bool:
    following = next(element.itersiblings("*"), None)
    if following is None:
        return False
    parent = element.getparent()
    old_layout = following.tag == "pre" and element.tag == "h4" and parent is not None and parent.tag == "li"
    if old_layout or {"memitem", "member-signature"} & set(classes(following)):
        return True
    return element.tag == "h3" and following.find("div[@class='member-signature']") is not None


def listing(walker: Walker, element: HtmlElement) -> None:
    walker.flush()
    if not (code := code_of(element)):
        return
    if walker.lines is not None:
        walker.lines += (code_span(line.strip()) for line in code.split("\n") if line.strip())
    else:
        walker.outline.add(fence(code, language_of(element)))


def quote(walker: Walker, element: HtmlElement) -> None:
    walker.flush()
    walker.outline.enter("> ")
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
    parent = element.getparent()
    tight = parent is not None and parent.tag == "li" and number == 1 and bool((parent.text or "").strip())
    walker.write_text(element.text)
    for child in element:
        if child.tag == "li":
            _item(walker, child, f"{number}. " if element.tag == "ol" else "- ", tight=tight)
            number += 1
            tight = len(child) < 2 or child[1].tag not in ("p", "div", "pre", "table")
        else:
            walker.visit(child)
        walker.write_text(child.tail)
    walker.flush()


def _lays_out_sections(element: HtmlElement) -> bool:
    found = first(element, *HEADINGS)
    return found is not None and "title" not in classes(found)


def _item(walker: Walker, element: HtmlElement, marker: str, *, tight: bool) -> None:
    walker.flush()
    start = len(walker.lines or ())
    walker.outline.enter(marker, tight=tight and walker.lines is None)
    if (box := element.find("input[@type='checkbox']") if element.get("class") else None) is not None:
        walker.write("[x] " if "checked" in box.attrib else "[ ] ")
    walker.visit(element)
    walker.outline.leave()
    if walker.lines and len(walker.lines) > start:
        walker.lines[start] = marker + walker.lines[start]


def definitions(walker: Walker, element: HtmlElement) -> None:
    """Each definition is a list item that opens with its terms. One that defines a name starts a section."""
    if walker.lines is not None or (element.text or "").strip():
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
        if isinstance(child.tag, str) or (child.tail or "").strip():
            (terms if child.tag == "dt" else bodies).append(child)
    _definition(walker, terms, bodies)


def _stands_alone(term: HtmlElement) -> bool:
    """A term that is only a link is a line in a table of contents, and no synonym of the term before it."""
    link = first(term, "a")
    return link is not None and "href" in link.attrib and text_of(link) == text_of(term)


def _definition(walker: Walker, terms: Sequence[HtmlElement], bodies: Sequence[HtmlElement]) -> None:
    outline = walker.outline
    if terms:
        outline.enter("- ", tight=False)
        _terms(walker, terms, defined=bool(bodies))
    for body in bodies:
        walker.visit(body)
        walker.write_text(body.tail)
    walker.flush()
    if terms:
        outline.leave()


def _terms(walker: Walker, terms: Sequence[HtmlElement], *, defined: bool) -> None:
    outline = walker.outline
    marked = outline.anchors[-1:]
    lines, titles, symbols = [], [], list[str]()
    for term in terms:
        outline.anchors += filter(None, [term.get("id")])
        if first(term, "pre") is not None:
            block(walker, term)
            continue
        if names := _signature_names(term):
            title = _signature(term)
            text = code_span(title)
        else:
            text = walker.capture(term, without=_BOLD if defined and not _stands_alone(term) else ("strong",))
            title = plain(text)
            is_code = text[:1] == "`"
            names = defined_by_term(title, code=is_code) if defined and not title.endswith(":") else ()
            if names and not (is_code or title[0] == "-" or not title.istitle()):
                names = ()
            if text and defined and not is_code:
                text = f"**{text}**"
        walker.write_text(term.tail)
        if title:
            lines.append(text)
            titles.append(title)
            symbols += names
    if not lines:
        return
    markdown, title = escape_line_starts("\n".join(lines)).replace("\n", "  \n"), ", ".join(titles)
    anchor = next(filter(None, map(layouts.id_within, terms)), "")
    has_own_id = any(own_id(term) for term in terms) and re.search(r"[^\W\d]", title)
    if defined and (has_own_id or (symbols and (anchor or not outline.in_entry))):
        entry = Heading(title, anchor=anchor or "".join(marked), kind="entry", symbols=tuple(dict.fromkeys(symbols)))
        if len(title) <= _MAX_TERMS:
            outline.begin(entry, markdown)
            return
        entry.title = ", ".join(entry.symbols[:1]) or title
        outline.begin(entry)
    outline.add(markdown)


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
    for link in list(term.iterchildren("a")):
        if (
            role_of("a", link.get("class")) == "drop"
            or leading(link, "span") is not None
            and "[source]" in raw_text(link)
        ):
            link.clear(keep_tail=True)
    for line_break in term.iter("br"):
        line_break.text = " "
    return text_of(term)
