"""The parts of a page in a theme that no generator module knows: menus, content and furniture.

Names only raise suspicion. A block is furniture when its text agrees, because manuals have sections called
"Navigation", notes in `<aside>` and wrappers called `has-sidebar`.
"""

import re
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, cast

from lxml import etree

from docspider import urls
from docspider.navigation import addresses, regions
from docspider.navigation.blocks import CAPTION, SHORT, Block, is_landmark, names_of
from docspider.navigation.page import (
    Element,
    Page,
    has,
    hrefs_in,
    is_longer,
    select,
    size_of,
    text_of,
)
from docspider.navigation.regions import NAVBAR, SIDEBAR, TABS

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = frozenset(
    {"div", "nav", "aside", "header", "footer", "section", "main", "article", "form", "dialog", "details", "center"}
    | {"ul", "ol", "table", "tbody", "tr", "td"}
)
_PAGER = {"pagination", "pager", "paginator", "prev", "previous", "next", "navheader", "navfooter", "related"}
_TRAIL = {"breadcrumb", "breadcrumbs", "crumbs"}
_FOOTER = {"footer", "contentinfo", "copyright", "ft"}
_WIDGET = {"search", "searchbox", "dialog", "modal", "cookie", "cookies", "consent", "feedback", "toolbar", "skip"}
_WIDGET |= {"announce", "announcement", "edit", "share", "switcher", "versions"}
_NAMES = SIDEBAR | NAVBAR | _PAGER | _TRAIL | _FOOTER | _WIDGET
_REMARKS = {"footnote", "footnotes", "citation", "note", "tip", "warning", "admonition", "callout"}  # often <aside>
_MAIN = "main, div[role=main], section[role=main], article[role=main]"
_STEP_LINKS = "a[rel=prev], a[rel=next], a[accesskey=p], a[accesskey=n]"
_SEQUEL = etree.XPath("following::*[self::h2 or self::h3 or self::table or self::dl]")
_SHORT_LINKS = etree.XPath("descendant::a[@href][string-length() < 10]")
_CONTENT = re.compile(r"(main|page|docs?|body|md|markdown|primary)?[-_]?(content|contents|main|body|article)(-area)?")
_CHORES = re.compile(
    r"skip to|(back|return) to (the )?top|edit (this page|on git)|was this (page|article) (help|use)ful"
    r"|last (updated|modified)\b.{0,30}\d.{0,30}$",
    re.IGNORECASE,
)
_CREDITS = re.compile(
    r"(copyright|©) ?(©|\(c\)|copyright|\d{4})|(built with|powered by|generated (by|on)) .{0,50}$", re.IGNORECASE
)
STEP_TEXT = re.compile(r"\W*(?i:(previous|prev|next)( page| chapter| section| topic)?)(?:$|[A-Z]|\s*[^\w\s.])")

Kind = Literal["sidebar", "navbar", "pager", "other"]


@dataclass
class Layout:
    content: list[Element] = field(default_factory=list)
    known: bool = False  # a selector gave the content
    sidebars: list[Element] = field(default_factory=list)
    navbars: list[Element] = field(default_factory=list)
    pagers: list[Element] = field(default_factory=list)
    furniture: list[Element] = field(default_factory=list)  # all of the menus, and whatever else is not content
    unfilled: bool = False  # there is a place for a menu, with nothing in it


def find_layout(page: Page, content: list[Element] | None = None) -> Layout:
    """Sort a page's blocks. Content that is already known is not searched."""
    layout = Layout(content=content or [], known=bool(content))
    anchors = content or [main for main in select(page.body, _MAIN) if not main.get("hidden")][:1]
    sorter = _Sorter(page, layout, anchors)
    pending = [(child, False) for child in reversed(page.body)]
    while pending:
        element, inside = pending.pop()
        if not isinstance(element.tag, str) or (content and element in content):
            continue
        inside = inside or element in anchors
        if not sorter.claims(element, inside=inside) and sorter.may_hold_furniture(element):
            pending += [(child, inside) for child in reversed(element)]
    if not content:
        root = anchors[0] if anchors else page.body
        sorter.trim(root)
        layout.content = _narrow(root, layout.furniture, sorter.title)
    return layout


class _Sorter:
    """Decides for one block after another, in the page's order, whether it is furniture and of what kind."""

    def __init__(self, page: Page, layout: Layout, anchors: list[Element]) -> None:
        self.layout = layout
        self.has_main = bool(anchors)
        self.title = _title_of(page, anchors[0] if anchors else page.body)
        self.spine = {
            element
            for anchor in (*anchors, *([] if self.title is None else [self.title]))
            for element in (anchor, *anchor.iterancestors())
        }
        self.before_title = self.title is not None and not layout.content

    def may_hold_furniture(self, element: Element) -> bool:
        return element.tag in _BLOCKS or element in self.spine or "-" in str(element.tag)  # a custom element

    def claims(self, element: Element, *, inside: bool) -> bool:
        if element is self.title:
            self.before_title = False
        if element in self.spine:
            return False
        block = Block(element, inside, self.has_main and not inside, self.before_title, self.spine)
        kind = self._kind(block)
        if not kind:
            return False
        layout = self.layout
        layout.furniture.append(element)
        if kind == "pager":
            layout.pagers.append(element)
        elif kind in ("sidebar", "navbar") and regions.leads_elsewhere(block):
            (layout.sidebars if kind == "sidebar" else layout.navbars).append(element)
        elif kind == "sidebar":
            layout.unfilled = layout.unfilled or regions.is_unfilled(block)
        return True

    def _kind(self, block: Block) -> Kind | None:
        element, inside = block.element, block.inside
        if element.tag not in _BLOCKS:
            return "other" if element.tag == "a" and not inside and _CHORES.match(text_of(element)) else None
        names = block.names
        if not names.isdisjoint(_REMARKS) and names.isdisjoint(_NAMES):
            return None
        if element.tag == "aside" or not names.isdisjoint(_NAMES):
            if has(element, "pre") or _is_named_after_heading(element) or (inside and select(element, TABS)):
                return None
            kind = self._named_kind(block)
            if kind or inside or is_longer([element], SHORT):
                return kind
            return "other" if _CREDITS.search(text_of(element)) else None
        return regions.nameless_region(block)

    def _named_kind(self, block: Block) -> Kind | None:
        element, names, dense = block.element, block.names, block.dense
        apart, short = block.landmark or block.outside, block.size < SHORT
        only_child = names_of(element[0]) if len(element) == 1 and isinstance(element[0].tag, str) else names
        is_trail = (block.inside and block.in_header and block.before_title) or (names | only_child) & _TRAIL
        if (is_trail or names & _PAGER) and (dense or block.landmark) and block.links < 15:
            return "pager"
        if short and not has(element, "li", *_HEADINGS) and select(element, _STEP_LINKS):
            return "pager"
        if names & _FOOTER and (apart or dense or short) and not has(element, "h1"):
            return "other" if not block.inside or dense or element.tag == "footer" else None
        if names & (NAVBAR | SIDEBAR) or element.tag == "aside":
            return regions.named_region(block)
        if names & _WIDGET and (apart or (short and (dense or _CHORES.match(text_of(element))))):
            return "other"
        return None

    def trim(self, root: Element) -> None:
        """Claim the nameless lines that end a page: its date, its credits, its previous and next links."""
        claimed = set(self.layout.furniture)
        pending = list(root.iterchildren("*"))
        while pending:
            element = pending.pop()
            if element in claimed or not is_longer([element], 0):
                continue
            if element in self.spine or is_longer([element], SHORT) or has(element, "pre", *_HEADINGS):
                if element.tag not in _BLOCKS:
                    return
                pending = list(element.iterchildren("*"))
                continue
            text, links = text_of(element), [text_of(link) for link in element.iter("a")]
            if links and all(map(STEP_TEXT.match, links)) and sum(map(len, links)) > 0.8 * len(text):
                self.layout.pagers.append(element)
            elif not (_CHORES.match(text) or (not self.has_main and _CREDITS.match(text))):
                return
            self.layout.furniture.append(element)


def _title_of(page: Page, within: Element) -> Element | None:
    """The heading that names the page, as opposed to one that names the site or a menu."""
    for tags in (("h1",), ("h2", "h3")):
        for heading in within.iter(*tags):
            text = text_of(heading)
            is_logo = any(hrefs_in(link) and text_of(link) == text for link in heading.iter("a"))
            names_page = page.title.startswith(text)
            if text and not is_logo and not any(_frames_site(part, names_page) for part in heading.iterancestors()):
                return heading
    return None


def _frames_site(element: Element, names_page: bool) -> bool:
    if element.tag in ("aside", "footer", "dialog", "a") or is_landmark(element):
        return True
    if element.tag in ("body", "html") or names_of(element).isdisjoint(SIDEBAR | NAVBAR):
        return False
    parent = element.getparent()
    if parent is None or 2 * size_of(element) > size_of(parent):
        return False
    other_title = any(other not in element.iter("h1") for other in parent.iter("h1"))
    return other_title or (not names_page and len(hrefs_in(element)) > 5)


def _is_named_after_heading(element: Element) -> bool:
    """Whether the element is a section whose id comes from its heading, and so says nothing of its role."""
    heading = next(element.iterchildren(*_HEADINGS), None)
    name = urls.slug(element.get("id", ""))
    if heading is None or not name or not has(element, "p", "dl", "table"):
        return False
    return element.tag == "section" or "section" in names_of(element) or name in urls.slug(text_of(heading))


def language_bars(block: Element) -> list[Element]:
    """Lines that only offer the page in other languages, each link labelled with the code in its address."""
    offers = {
        link
        for link in cast("list[Element]", _SHORT_LINKS(block))
        if addresses.is_language(code := text_of(link)) and code in re.split(r"[/.=]", link.get("href", ""))
    }
    lines = dict.fromkeys(line for link in offers for line in islice(link.iterancestors("p", "div", "ul"), 1))
    return [
        line
        for line in lines
        if offers.issuperset(line.iter("a")) and size_of(line) - size_of(line, linked=True) < 2 * CAPTION
    ]


def _narrow(root: Element, furniture: list[Element], title: Element | None) -> list[Element]:
    """The innermost block that calls itself the content and holds nearly all of it, with the page's title."""
    candidates = [
        element
        for element in root.iterdescendants("article", "div", "section", "td")
        if element.tag == "article"
        or any(map(_CONTENT.fullmatch, f"{element.get('id', '')} {element.get('class', '')}".lower().split()))
    ]
    if not candidates:
        return [root]
    sizes = {element: size_of(element) for element in furniture if root in element.iterancestors()}

    def is_content(part: Element) -> bool:
        line = (part, *part.iterancestors())
        return root in line and sizes.keys().isdisjoint(line)

    def net(block: Element) -> int:
        return size_of(block) - sum(size for part, size in sizes.items() if block in part.iterancestors())

    whole, code = net(root), len(list(root.iter("pre")))
    for element in reversed(candidates[:12]):
        if not is_content(element) or any(map(is_content, cast("list[Element]", _SEQUEL(element)))):
            continue
        holds_title = title is None or element in title.iterancestors()
        lost = whole - net(element)
        if lost <= min(0.3 * whole, SHORT) and len(list(element.iter("pre"))) == code:
            if holds_title:
                return [element]
            if title is not None and lost <= size_of(title):
                return [title, element]
    return [root]
