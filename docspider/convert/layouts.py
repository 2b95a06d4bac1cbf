"""Rewriting generators' widgets and layouts, in place, as the plain HTML that they stand for."""

import re
from collections.abc import Callable
from itertools import islice, takewhile

from lxml.html import HtmlElement

from docspider.convert.disguises import named_code
from docspider.convert.dom import HEADINGS, become, children, classes, first, make, raw_text, text_of, words_in
from docspider.convert.roles import NOTE_KINDS, role_of

_PANEL_TAGS = ("div", "section", "pre", "figure")
_PANEL_CLASSES = frozenset({"tabpanel", "tab-pane", "tabbed-block", "tab-panel"})


def note(element: HtmlElement) -> None:
    """An admonition becomes a quotation that opens with its title."""
    kind = next((word for word in re.split(r"[\s-]+", element.get("class", "")) if word in NOTE_KINDS), "")
    icon = element.find("table//td[@class='icon']")
    if icon is not None:
        label = text_of(icon) or next((it.get("title") or it.get("alt") for it in icon.iter("i", "img")), "")
        become(icon, "div", [make("summary", label or kind.title())])
        become(next(icon.iterancestors("table")), "div")
    elif (picture := element.find("table//td[@rowspan='2']")) is not None and not text_of(picture):  # DocBook's
        table = next(picture.iterancestors("table"))
        become(picture, "div", [])
        if (heading := first(table, "th")) is not None:
            become(heading, "summary")
        become(table, "div")
    else:
        opening = islice(element.iterdescendants("*"), 6)
        title = next((it for it in opening if it.tag in HEADINGS or role_of(it) == "label"), None)
        if title is not None:
            become(title, "summary")
        elif kind and not text_of(element).lower().startswith(kind):
            _prepend_label(element, kind.title())
    become(element, "blockquote")


def tabs(strip: HtmlElement) -> None:
    """Each label moves from the strip of tabs to the top of its panel."""
    become(strip, "ul" if strip.tag == "ul" else "div")
    strip.attrib.pop("role", "")
    if len(strip) == 1 and strip[0].tag == "ul":
        strip = strip[0]
    inside = [it for it in children(strip) if it.tag != "input"]
    labels = list(takewhile(_is_tab, inside))
    if not labels or not (panels := _panels(strip, inside[len(labels) :], labels)):
        return
    for label, panel in zip(labels, panels, strict=False):
        if panel.tag == "pre":
            block = make("pre", panel.text or "", list(panel))
            block.set("class", panel.get("class", ""))
            become(panel, "div", [block])
        _prepend_label(panel, text_of(label))
        become(label, "span", [])
    become(strip, "div")


def _panels(strip: HtmlElement, rest: list[HtmlElement], labels: list[HtmlElement]) -> list[HtmlElement]:
    """They follow the labels, or the strip or a wrapper of it, and may have a wrapper of their own."""
    places = [rest] if rest else []
    for holder in (strip, *islice(strip.iterancestors(), 2)):
        after = list(islice(holder.itersiblings("*"), 2 * len(labels)))
        places += [after, children(after[0])] if after else []
    for place in places:
        if len(marked := [it for it in place if _is_panel(it)]) >= len(labels):
            return marked
    switched = labels[0].tag in ("label", "button")  # a list of links may well be a menu
    fitting = [it for it in places[:3] if len(it) == len(labels) and all(panel.tag in _PANEL_TAGS for panel in it)]
    return next((it for it in fitting if switched or any("hidden" in panel.attrib for panel in it)), [])


def _is_tab(element: HtmlElement) -> bool:
    if element.tag in ("label", "li", "button", "a") or element.get("role") == "tab":
        return True
    is_plain = first(element, "p", "pre", "div", "ul", "table") is None and len(raw_text(element).split()) < 5
    return is_plain and "tab" in words_in(element.get("class", ""))


def _is_panel(element: HtmlElement) -> bool:
    if element.tag == "div" and re.match(r"display: ?(none|block)", element.get("style", "")):
        return True
    return element.get("role") == "tabpanel" or not _PANEL_CLASSES.isdisjoint(classes(element))


def _prepend_label(element: HtmlElement, text: str) -> None:
    label = make("summary", text)
    label.tail = make("p", element.text or "").text
    element.text = None
    element.insert(0, label)


def callouts(element: HtmlElement) -> None:
    """The table that explains a listing's numbered marks becomes a numbered list."""
    become(element, "div")
    if (table := element.find("table")) is not None:
        items = [row[-1] for row in rows_of(table) if len(row)]
        for item in items:
            become(item, "li")
        become(table, "ol", items)


def grid(element: HtmlElement) -> None:
    """A table that is drawn as a grid of <div>s, header cells first."""
    cells = children(element)
    width = sum("table-header" in classes(cell) for cell in cells)
    if not width:
        become(element, "div")
        return
    for number, cell in enumerate(cells):
        become(cell, "th" if number < width else "td")
    become(element, "table", [make("tr", children=cells[at : at + width]) for at in range(0, len(cells), width)])


def declarations(table: HtmlElement) -> None:
    """A table of members, with rows for headings, declarations and summaries, becomes headed lists."""
    blocks: list[HtmlElement] = []
    for row in rows_of(table):
        kinds = " ".join(cell.get("class", "") for cell in children(row))
        is_member = "ItemRight" in kinds or "TemplParams" in kinds
        for cell in children(row):
            become(cell, "span")
            cell.tail = " "
        if is_member:
            if not blocks or blocks[-1].tag != "ul":
                blocks.append(make("ul"))
            become(row, "li", [make("code", children=children(row))])
            blocks[-1].append(row)
        elif "mdescRight" in kinds and blocks and blocks[-1].tag == "ul":
            become(row, "span")
            row.text = " —"
            blocks[-1][-1].append(row)
        elif text_of(row):
            become(row, "div")
            blocks.append(row)
    become(table, "div", blocks)


def signature(element: HtmlElement) -> None:
    """A member's declaration, laid out in spans or table cells, becomes a code block."""
    labels = [it for it in element.iter("span") if "mlabel" in classes(it)]
    remark = ", ".join(map(text_of, labels))
    for label in labels:
        label.clear()
    if first(element, "table") is None:
        code = raw_text(element)
    else:
        for cell in element.iter("td", "div"):
            cell.tail = " "
        code = re.sub(r"(?<=\() | (?=[(),])", "", text_of(element))
    become(element, "div", [make("pre", code), make("p", remark)])


def fragment(element: HtmlElement) -> None:
    """A listing made of one <div> per line. The same class also marks a part of a slide."""
    lines = [it for it in element.iter("div") if "line" in classes(it)]
    become(element, "div")
    if lines and first(element, "pre") is None:
        block = make("pre", children=lines)
        for line in lines:
            line.tail = None
        become(element, "div", [block])


def language_badge(element: HtmlElement) -> None:
    following = element.getnext()
    become(element, "span", [] if following is not None and following.tag == "pre" else None)


def rows_of(table: HtmlElement) -> list[HtmlElement]:
    """A table's own rows, in the order shown."""
    groups = sorted(children(table), key=lambda group: (group.tag != "thead", group.tag == "tfoot"))
    return [row for group in groups for row in ([group] if group.tag == "tr" else group.iterchildren("tr"))]


REWRITES: dict[str, Callable[[HtmlElement], None]] = {
    rewrite.__name__: rewrite
    for rewrite in (note, tabs, callouts, grid, declarations, signature, fragment, language_badge, named_code)
}
