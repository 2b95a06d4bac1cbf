"""The parts of a page in a theme that no generator module knows: menus, content and furniture.

Names only raise suspicion. A block is furniture when its text agrees, because manuals have sections called
"Navigation", notes in `<aside>` and wrappers called `has-sidebar`.
"""

import re
from dataclasses import dataclass, field

from docspider import urls
from docspider.navigation.page import Element, Page, has, hrefs_in, select, size_of, text_of, words_in

_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = frozenset(
    {"div", "nav", "aside", "header", "footer", "section", "main", "article", "form", "dialog", "details", "center"}
    | {"ul", "ol", "table", "tbody", "tr", "td"}
)
_SIDEBAR = {"sidebar", "sphinxsidebar", "sidenav", "leftnav", "navigation", "nav", "menu", "toc", "drawer", "navtree"}
_NAVBAR = {"navbar", "topbar", "topnav", "menubar", "masthead", "header", "banner", "hd"}
_PAGER = {"pagination", "pager", "paginator", "prev", "previous", "next", "navheader", "navfooter", "related"}
_TRAIL = {"breadcrumb", "breadcrumbs", "crumbs"}
_FOOTER = {"footer", "contentinfo", "copyright", "ft"}
_WIDGET = {"search", "searchbox", "dialog", "modal", "cookie", "cookies", "consent", "feedback", "toolbar", "skip"}
_WIDGET |= {"announce", "announcement", "edit", "share", "switcher", "versions"}
_NAMES = _SIDEBAR | _NAVBAR | _PAGER | _TRAIL | _FOOTER | _WIDGET
_COMPONENTS = {"card", "panel", "table", "code", "accordion", "admonition"}  # their headers and footers are content
_DECORATION = {"toc", "outline", "toggle", "overlay", "backdrop", "button", "btn", "icon", "handle", "mask", "right"}
_LANDMARKS = {"navigation", "banner", "contentinfo", "search", "dialog"}
_MAIN = "main, div[role=main], section[role=main], article[role=main]"
_STEP_LINKS = "a[rel=prev], a[rel=next], a[accesskey=p], a[accesskey=n]"
_CONTENT = re.compile(r"(main|page|docs?|body|md|markdown|primary)?[-_]?(content|contents|main|body|article)(-area)?")
_CHORES = re.compile(
    r"(skip to|jump to|back to top|return to (the )?top|edit (this page|on git)|was this (page|article) (help|use)ful"
    r"|last (updated|modified)\b.{0,30}\d|copyright (©|\(c\)|\d{4})|© ?(copyright|\d{4})|built with \w+\W*$"
    r"|powered by|generated (by|on|with) )",
    re.IGNORECASE,
)
_CAPTION = 25  # characters, as in "Table of Contents"
_SHORT = 400  # characters: a footer or a widget, but no longer a chapter


@dataclass
class Layout:
    content: list[Element] = field(default_factory=list)
    sidebars: list[Element] = field(default_factory=list)
    navbars: list[Element] = field(default_factory=list)
    pagers: list[Element] = field(default_factory=list)
    furniture: list[Element] = field(default_factory=list)  # all of the menus, and whatever else is not content
    unfilled: bool = False  # there is a place for a menu, with nothing in it


def find_layout(page: Page, content: list[Element] | None = None) -> Layout:
    """Sort a page's blocks. Content that is already known is not searched."""
    layout = Layout(content=content or [])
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
        layout.content = _narrow(anchors[0] if anchors else page.body, layout.furniture, sorter.title)
    return layout


class _Sorter:
    """Decides for one block after another, in the page's order, whether it is furniture and of what kind."""

    def __init__(self, page: Page, layout: Layout, anchors: list[Element]) -> None:
        self.page, self.layout = page, layout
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
        kind = self._kind(element, inside=inside)
        if not kind:
            return False
        layout = self.layout
        layout.furniture.append(element)
        if kind == "pager":
            layout.pagers.append(element)
        elif kind in ("sidebar", "navbar") and hrefs_in(element):
            (layout.sidebars if kind == "sidebar" else layout.navbars).append(element)
        elif kind == "sidebar" and not has(element, "a", "iframe") and _names(element).isdisjoint(_DECORATION):
            layout.unfilled = layout.unfilled or size_of(element) < _CAPTION
        return True

    def _kind(self, element: Element, *, inside: bool) -> str:
        if element.tag not in _BLOCKS:
            return "other" if element.tag in ("a", "p") and not inside and _is_chore(element) else ""
        outside = self.has_main and not inside
        names = _names(element) & _NAMES
        if names and _names(element) & _COMPONENTS:
            names -= {"header", "footer"}
        if not names and element.tag != "aside":
            if (outside or self.before_title) and element.tag != "tr" and _is_link_list(element):
                return "sidebar" if has(element, "li", "br", "div", "tr", "p") else "navbar"
            return ""
        if has(element, "pre") or _is_named_after_heading(element):
            return ""
        size, linked = size_of(element), sum(map(size_of, element.iter("a", "button", "label", "select")))
        dense = linked >= 0.5 * size or (linked > 0 and size - linked < _CAPTION)
        landmark = element.tag == "nav" or element.get("role") in _LANDMARKS
        if names & (_PAGER | _TRAIL) and (dense or landmark) and len(hrefs_in(element)) < 15:
            return "pager"
        if size < _SHORT and not has(element, "li", *_HEADINGS) and select(element, _STEP_LINKS):
            return "pager"
        if not inside and size < _SHORT and not hrefs_in(element) and _CHORES.search(text_of(element)):
            return "other"
        if names & _FOOTER and (outside or landmark or dense or size < _SHORT) and not has(element, "h1"):
            return "other" if not inside or dense or element.tag == "footer" or _is_chore(element) else ""
        if names & _NAVBAR and "sidebar" not in names:
            on_top = self.before_title and has(element, "a", "input")
            is_bar = not inside and (on_top or (dense and len(hrefs_in(element)) > 2))
            return "navbar" if landmark or outside or is_bar else ""
        if names & _SIDEBAR or element.tag == "aside":
            holds_menu = not inside and size < 20 * _SHORT and bool(select(element, "nav, div[role=navigation]"))
            if landmark or outside or holds_menu or (dense and not _is_tabs(element)):
                return "navbar" if _names(element) & {"tabs", "top", "global"} else "sidebar"
            return ""
        if names & _WIDGET and (landmark or outside or (size < _SHORT and (dense or _is_chore(element)))):
            return "other"
        return ""


def _names(element: Element) -> frozenset[str]:
    attributes = element.attrib
    label = attributes.get("aria-label", "") if element.tag == "nav" else ""
    return words_in(
        f"{element.tag!s} {attributes.get('class', '')} {attributes.get('id', '')} {attributes.get('role', '')} {label}"
    )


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
    if element.tag in ("nav", "aside", "footer", "dialog", "a") or element.get("role") in _LANDMARKS:
        return True
    if element.tag in ("body", "html") or _names(element).isdisjoint(_SIDEBAR | _NAVBAR):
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
    return element.tag == "section" or "section" in _names(element) or name in urls.slug(text_of(heading))


def _is_link_list(element: Element) -> bool:
    if len(hrefs_in(element)) < 2 or has(element, "pre", "footer", "nav", "aside", "header"):
        return False
    return sum(map(size_of, element.iter("a"))) >= 0.7 * size_of(element)


def _is_tabs(element: Element) -> bool:
    return bool(select(element, "[role=tab], [data-toggle=tab], [data-bs-toggle=tab]"))


def _is_chore(element: Element) -> bool:
    text = text_of(element)
    return len(text) < _SHORT and _CHORES.match(text) is not None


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
    sizes = {element: size_of(element) for element in furniture}

    def net(block: Element) -> int:
        return size_of(block) - sum(size for part, size in sizes.items() if block in part.iterancestors())

    whole, code = net(root), len(list(root.iter("pre")))
    for element in reversed(candidates[:12]):
        if element in sizes or any(parent in sizes for parent in element.iterancestors()):
            continue
        holds_title = title is None or element in title.iterancestors()
        lost = whole - net(element)
        if lost <= min(0.3 * whole, _SHORT) and len(list(element.iter("pre"))) == code:
            if holds_title:
                return [element]
            if title is not None and lost <= size_of(title):
                return [title, element]
    return [root]
