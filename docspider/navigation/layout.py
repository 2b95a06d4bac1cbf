"""The parts of a page in a theme that no generator module knows: menus, content and furniture.

Names only raise suspicion. A block is furniture when its text agrees, because manuals have sections called
"Navigation", notes in `<aside>` and wrappers called `has-sidebar`.
"""

import re
from dataclasses import dataclass, field
from typing import Literal, cast

from lxml import etree

from docspider import urls
from docspider.navigation import regions
from docspider.navigation.blocks import SHORT, Block, is_landmark, names_of
from docspider.navigation.chores import CHORE, CREDITS, TRAIL
from docspider.navigation.lines import is_data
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
_PAGER = {"pagination", "pager", "paginator", "prev", "previous", "next", "navheader", "navfooter"}
_FOOTER = {"footer", "contentinfo", "copyright", "ft"}
_WIDGET = {"search", "searchbox", "dialog", "modal", "cookie", "cookies", "consent", "feedback", "toolbar", "skip"}
_WIDGET |= {"announce", "announcement", "edit", "share", "switcher", "versions"}
_NAMES = SIDEBAR | NAVBAR | _PAGER | TRAIL | _FOOTER | _WIDGET | {"related"}
NOTICES = {"footnote", "footnotes", "citation", "note", "tip", "warning", "admonition", "admonitionblock", "callout"}
NOTICES |= {"caution", "important", "danger", "alert", "notice", "deprecated", "hint"}
_MAIN = "main, div[role=main], section[role=main], article[role=main]"
_STEP_LINKS = "a[rel=prev], a[rel=next], a[accesskey=p], a[accesskey=n], a[accesskey=P], a[accesskey=N]"
_SEQUEL = etree.XPath("following::*[self::h2 or self::h3 or self::table or self::dl]")
# From an element in the body's header, the headings of the first article below that header.
_ARTICLE_HEADINGS = etree.XPath("ancestor::header[parent::body]/following::article[1]//*[self::h1 or self::h2]")
_TEXT_AFTER = etree.XPath(
    "following::*[self::p or self::pre or self::table]"
    "[not(ancestor::header or ancestor::footer or ancestor::nav or ancestor::aside or ancestor::noscript"
    " or ancestor::dialog or ancestor::*[@role='dialog' or contains(@class, 'footer') or contains(@class, 'cookie')])]"
)
_CONTENT = re.compile(r"(main|page|docs?|body|md|markdown|primary)?[-_]?(content|contents|main|body|article)(-area)?")

Kind = Literal["sidebar", "navbar", "pager", "other"]


@dataclass
class Layout:
    """The blocks of a page, sorted into content, menus and other furniture."""

    content: list[Element] = field(default_factory=list)
    known: bool = False  # a selector gave the content
    has_main: bool = False
    sidebars: list[Element] = field(default_factory=list)
    navbars: list[Element] = field(default_factory=list)
    pagers: list[Element] = field(default_factory=list)
    furniture: list[Element] = field(default_factory=list)  # all of the menus, and whatever else is not content
    unfilled: bool = False  # there is a place for a menu, with nothing in it


def find_layout(page: Page, content: list[Element] | None = None) -> Layout:
    """Sort a page's blocks. Content that is already known is not searched."""
    layout = Layout(content=content or [], known=bool(content))
    anchors = content or _main_of(page)
    layout.has_main = bool(anchors)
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
        layout.content = _narrow(root, layout.furniture, sorter.title)
    return layout


def _main_of(page: Page) -> list[Element]:
    """The block that is marked as the main one. An empty one counts only if the page's text is not beside it."""
    mains = [main for main in select(page.body, _MAIN) if not main.get("hidden")]
    filled = next((main for main in mains if is_longer([main], 0) or has(main, "img", "iframe")), None)
    if filled is not None or not mains:
        return [] if filled is None else [filled]
    title = _title_of(page, page.body)
    if title is None or text_of(title) not in page.title:
        return mains[:1]
    return [] if is_longer(cast("list[Element]", _TEXT_AFTER(title)), SHORT // 4) else mains[:1]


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
        if element.tag == "table" and not self.before_title and element not in self.spine and is_data(element):
            return False
        return element.tag in _BLOCKS or element in self.spine or "-" in str(element.tag)  # a custom element

    def claims(self, element: Element, *, inside: bool) -> bool:
        if self.before_title and (element is self.title or self._opens_text(element)):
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

    def _opens_text(self, element: Element) -> bool:
        """Whether the page's text begins here, although the heading that was taken for its title is yet to come."""
        return element.tag == "pre" or (element.tag == "p" and is_longer([element], SHORT // 2))

    def _kind(self, block: Block) -> Kind | None:
        element, inside = block.element, block.inside
        if element.tag not in _BLOCKS:
            return "other" if element.tag == "a" and not inside and CHORE.match(text_of(element)) else None
        names = block.names
        if not names.isdisjoint(NOTICES) and names.isdisjoint(_NAMES):
            return None
        if element.tag == "aside" or not names.isdisjoint(_NAMES):
            if has(element, "pre") or _is_named_after_heading(element) or (inside and select(element, TABS)):
                return None
            kind = self._named_kind(block)
            if kind or inside or is_longer([element], SHORT):
                return kind
            return "other" if CREDITS.search(text_of(element)) else None
        return regions.nameless_region(block)

    def _named_kind(self, block: Block) -> Kind | None:
        element, names = block.element, block.names
        apart, short = block.landmark or block.outside, block.size < SHORT
        only_child = names_of(element[0]) if len(element) == 1 and isinstance(element[0].tag, str) else names
        is_trail = (block.inside and block.in_header and block.before_title) or (names | only_child) & TRAIL
        leads_to_title = names & TRAIL and block.before_title and short
        is_bar = "related" in names and (apart or block.before_title or select(element, "a[accesskey]"))
        may_page = is_trail or is_bar or names & _PAGER
        if may_page and (block.landmark or leads_to_title or block.dense) and block.links < 15:
            return "pager"
        if short and not has(element, "li", *_HEADINGS) and select(element, _STEP_LINKS):
            return "pager"
        if names & _FOOTER and (apart or short or block.dense) and not has(element, "h1"):
            return "other" if not block.inside or element.tag == "footer" or block.dense else None
        if names & (NAVBAR | SIDEBAR) or element.tag == "aside":
            return regions.named_region(block)
        if names & _WIDGET and (apart or (short and (block.dense or CHORE.match(text_of(element))))):
            return "other"
        return None


def _title_of(page: Page, within: Element) -> Element | None:
    """The heading that names the page, as opposed to one that names the site or a menu."""
    for tags in (("h1",), ("h2", "h3")):
        for heading in within.iter(*tags):
            text = text_of(heading)
            is_logo = any(hrefs_in(link) and text_of(link) == text for link in heading.iter("a"))
            is_logo = is_logo or _is_banner(heading, page)
            names_page = page.title.startswith(text)
            if text and not is_logo and not any(_frames_site(part, names_page) for part in heading.iterancestors()):
                return heading
    return None


def _is_banner(heading: Element, page: Page) -> bool:
    """Whether a heading in the header names the site, since <title> agrees with the article's first heading instead.

    A header may also hold the page's own title, so differing from <title> is not enough.
    """
    title, below = page.title.casefold(), cast("list[Element]", _ARTICLE_HEADINGS(heading))
    if not (title and below) or text_of(heading).casefold() in title:
        return False
    first = text_of(below[0]).casefold()
    # One section of several may mention the product that a site-wide <title> names.
    return bool(first) and (title.startswith(first) or (len(below) == 1 and title in first))


def _frames_site(element: Element, names_page: bool) -> bool:
    if (
        element.tag in ("aside", "footer", "dialog")
        or is_landmark(element)
        or (element.tag == "a" and hrefs_in(element))
    ):
        return True
    if element.tag in ("body", "html") or names_of(element).isdisjoint(SIDEBAR | NAVBAR):
        return False
    parent = element.getparent()
    beside = next(element.itersiblings("div", "main", "article", "section", "td"), None)
    if beside is not None and has(beside, *_HEADINGS) and regions.is_link_list(element):
        return True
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
