"""Which blocks of a page are its side menus and its top bars, in a theme that no generator module knows."""

import re
from itertools import islice
from typing import Literal

from docspider.navigation.blocks import CAPTION, SHORT, Block
from docspider.navigation.page import Element, has, hrefs_in, select, size_of, text_of

SIDEBAR = {"sidebar", "sphinxsidebar", "sidenav", "leftnav", "navigation", "nav", "menu", "toc", "drawer", "navtree"}
NAVBAR = {"navbar", "topbar", "topnav", "menubar", "masthead", "header", "banner", "hd"}
TABS = "[role=tab], [data-toggle=tab], [data-bs-toggle=tab]"
_DECORATION = {"toc", "outline", "toggle", "overlay", "backdrop", "button", "btn", "icon", "handle", "mask", "right"}
_OUTLINE = re.compile(r"this (page|article|topic)", re.IGNORECASE)

Region = Literal["sidebar", "navbar"]


def named_region(block: Block) -> Region | None:
    """The menu that a block is, given that it is an <aside> or has a menu's name."""
    element, names = block.element, block.names
    if names & NAVBAR and "sidebar" not in names:
        is_bar = (block.before_title and has(element, "a", "input")) or (block.dense and block.links > 2)
        return "navbar" if block.landmark or block.outside or (is_bar and not block.inside) else None
    holds_menu = not block.inside and block.size < 20 * SHORT and bool(select(element, "nav, div[role=navigation]"))
    if block.landmark or block.outside or holds_menu or (block.dense and not select(element, TABS)):
        on_top = names & {"tabs", "top", "global"} or (block.in_header and "toc" not in names)
        return "navbar" if on_top else "sidebar"
    return None


def nameless_region(block: Block) -> Region | None:
    """The menu that a block is by its links and its place alone."""
    element = block.element
    if (block.outside or block.before_title) and element.tag != "tr" and is_link_list(element):
        return "sidebar" if has(element, "li", "br", "div", "tr", "p") else "navbar"
    has_main = block.inside or block.outside
    return "sidebar" if element.tag == "td" and not has_main and _is_menu_column(element) else None


def leads_elsewhere(block: Block) -> bool:
    """Whether a menu's entries are worth reading. One that is not is still furniture."""
    hrefs = (link.get("href", "#") for link in block.element.iter("a"))
    return any(href[:1] != "#" or "/" in href for href in hrefs)


def is_unfilled(block: Block) -> bool:
    """Whether a side menu is an empty place that a script may fill."""
    element = block.element
    if has(element, "a", "iframe") or size_of(element) >= CAPTION or _OUTLINE.search(text_of(element)):
        return False
    return block.names.isdisjoint(_DECORATION)


def is_link_list(element: Element) -> bool:
    if len(hrefs_in(element)) < 2 or has(element, "pre", "footer", "nav", "aside", "header"):
        return False
    return size_of(element, linked=True) >= 0.7 * size_of(element)


def _is_menu_column(cell: Element) -> bool:
    """Whether a cell lists links beside the one that holds most of the page, in a layout made of a table."""
    row = cell.getparent()
    if row is None or len(row) > 3 or next(islice(row.itersiblings("tr"), 5, None), None) is not None:
        return False
    if next(islice(row.itersiblings("tr", preceding=True), 5, None), None) is not None:
        return False  # a table of data
    if len(hrefs_in(cell)) < 5 or not has(cell, "li", "br") or not is_link_list(cell):
        return False
    beside = [other for other in row.iterchildren("td") if other is not cell and not is_link_list(other)]
    return bool(beside) and size_of(row) > 0.7 * size_of(row.getroottree().getroot())
