"""Menu markup to entries, in order and with their nesting."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import cast

from cachetools import LRUCache
from lxml import etree

from docspider import urls
from docspider.navigation import addresses
from docspider.navigation.page import Element, Page, has_many_links, text_of, without_anchor, words_in
from docspider.records import Menu, MenuEntry, MenuRegion

_LISTS = frozenset({"ul", "ol", "dl", "dd"})
_NO_LABELS = frozenset({"script", "style", "svg", "input", "select", "form", "noscript", "template"})
_CAPTION = re.compile(
    r"((table of|site|main|documentation|sidebar) )?(contents|menu|navigation|sidebar|search)\W*", re.IGNORECASE
)
_STEP = re.compile(r"\W*(next|prev|previous|up)\W*", re.IGNORECASE)
ARROW = re.compile(r"[\[(| ]*[<>«»‹›←→↑⇐⇒◀▶^]{1,3}[\])| ]*")
_LONGEST_PAGER = 12  # links
_ABOUT_THE_PAGE = re.compile(r"(previous|next|related) topics?|this page", re.IGNORECASE)
_LONGEST_LABEL = 80
_CHILDLESS = 100  # a depth that nothing lies under, for the link on the site's logo

_OWN_ENTRY = "@href='' or @href='#' and (contains(@class,'current') or contains(@class,'active') or @aria-current)"
_OWN_LINKS = etree.XPath(f"descendant::a[{_OWN_ENTRY}]")
_TITLES = etree.XPath("descendant::a[not(starts-with(@href, '#'))]/descendant::text()", smart_strings=False)
_HREFS = etree.XPath("descendant-or-self::a/@href", smart_strings=False)
_TO_ANCHOR = re.compile(r"\n#[^/\n]*(?![^\n])")
_RELATIVE = re.compile(r"\n(?!/|https?:)(?:\./)?")

Entries = tuple[MenuEntry, ...]

_seen: LRUCache[object, Entries] = LRUCache(maxsize=64)
_menus: LRUCache[tuple[int, ...], tuple[tuple[Entries, ...], Menu]] = LRUCache(maxsize=16)


def read_entries(page: Page, container: Element, region: MenuRegion) -> Entries:
    """A container's entries; none if all leave the site. One that an earlier page showed is not walked again."""
    hrefs = cast("list[str]", _HREFS(container))
    own = cast("list[Element]", _OWN_LINKS(container)) if "" in hrefs or "#" in hrefs else []
    if len(own) == 1 == hrefs.count(mark := own[0].get("href", "")):  # as the other pages' menus spell it
        hrefs[hrefs.index(mark)] = page.url
    elif own:
        hrefs.append(page.url)
    if not (links := _TO_ANCHOR.sub("", "\n".join(["", *hrefs]))):
        return ()
    titles = "" if has_many_links(container) else "".join(cast("list[str]", _TITLES(container)))
    key = (region, hash(_anchored(page, links)), hash(titles))
    if key not in _seen:
        entries, site = tidy(_walk(page, container, own, region)), addresses.host(page.url)
        _seen[key] = entries if any(addresses.host(entry.url) == site for entry in entries) else ()
    return _seen[key]


def _anchored(page: Page, text: str) -> str:
    """Lines of links as a text that is the same wherever on the site they are shown, made without resolving each."""
    if "\n?" in text or "\n#" in text:
        return page.base + text
    for steps in range(page.base.count("/"), 0, -1):
        text = text.replace("\n" + "../" * steps, "\n" + page.resolve("../" * steps))
    return page.resolve("/") + _RELATIVE.sub("\n" + page.resolve("./"), text)


def under(page: Page, title: str, entries: Entries) -> Entries:
    """A table of contents as the children of the page that shows it."""
    children = [MenuEntry(it.url, it.title, it.level + 1, it.region) for it in entries if it.url != page.url]
    return tidy([MenuEntry(page.url, title, 0), *children]) if children else ()


def tidy(rough: Iterable[MenuEntry]) -> Entries:
    """Each page once, no label without entries, and levels without gaps. Rough levels need only be in order."""
    seen: set[str] = set()
    kept: list[MenuEntry] = []
    for entry in rough:
        last = kept[-1] if kept else MenuEntry("", "", entry.level)
        if entry.url and entry.url == last.url and entry.level > last.level:  # a group that links to its first page
            kept[-1] = replace(last, url="")
        elif entry.url in seen:
            entry = MenuEntry("", entry.title, entry.level, entry.region)
        if not entry.url and entry.title == last.title:
            continue
        while kept and not kept[-1].url and kept[-1].level >= entry.level:
            kept.pop()
        if entry.url:
            seen.add(entry.url)
        kept.append(entry)
    while kept and not kept[-1].url:
        kept.pop()
    entries: list[MenuEntry] = []
    above: list[int] = []
    for entry in kept:
        while above and above[-1] >= entry.level:
            above.pop()
        level = len(above)
        entries.append(entry if entry.level == level else MenuEntry(entry.url, entry.title, level, entry.region))
        above.append(entry.level)
    return tuple(entries)


def join(parts: Iterable[Entries]) -> Menu:
    """One menu of several containers' entries. A container that adds no page, like a copy for phones, is left out."""
    held = tuple(filter(None, parts))
    key = tuple(map(id, held))  # the cache holds on to the parts, so no other object can take their ids
    if key not in _menus:
        entries: list[MenuEntry] = []
        for part in held:
            listed = {entry.url for entry in entries} - {""}
            if part[0].region == "navbar":  # the side menu says better where a page belongs
                entries += tidy(replace(entry, url="") if entry.url in listed else entry for entry in part)
            elif any(entry.url and entry.url not in listed for entry in part):
                entries += part
        lines = "".join(f"{entry.url} {entry.level} {entry.region} {entry.title}\n" for entry in entries)
        digest = hashlib.blake2b(lines.encode(errors="replace"), digest_size=12).hexdigest() if entries else ""
        _menus[key] = held, Menu(digest, tuple(entries))
    return _menus[key][1]


def _walk(page: Page, container: Element, own: list[Element], region: MenuRegion) -> Iterator[MenuEntry]:
    links = list(islice(container.iter("a"), _LONGEST_PAGER + 1))
    if len(links) <= _LONGEST_PAGER and sum(bool(ARROW.fullmatch(_title(link))) for link in links) > 1:
        return  # a pager; in a long menu, `>>` is an operator's page
    targets = dict.fromkeys(own, page.url)
    listed = {page.url}
    for link in container.iter("a"):
        address, _, fragment = (href := link.get("href", "")).partition("#")
        url = page.resolve(without_anchor(href)) if address or urls.is_route(fragment) else ""
        is_section = bool(fragment) and (not urls.is_route(fragment) or "?id=" in fragment)
        if url and not (is_section and url in listed) and (title := _title(link)) and not _STEP.fullmatch(title):
            if len(links) <= _LONGEST_PAGER and ARROW.fullmatch(title):
                continue
            targets[link] = url
            listed.add(url)
    holders: set[Element] = set()
    for link in targets:
        parent = link.getparent()
        while parent is not None and parent not in holders:
            holders.add(parent)
            parent = parent.getparent()

    pending: list[tuple[Element, int]] = [(container, 0)]
    while pending:
        element, depth = pending.pop()
        if element in targets:
            depth += _CHILDLESS * bool({"brand", "logo", "home"} & words_in(element.get("class", "")))
            yield MenuEntry(targets[element], _title(element), depth, region)
        elif element in holders:
            yield from _label(element.text or "", depth, region)
            pending += reversed(_children(element, depth, targets, holders))
        else:
            yield from _label(_title(element), depth, region)


def _children(
    parent: Element, depth: int, targets: dict[Element, str], holders: set[Element]
) -> list[tuple[Element, int]]:
    """The children worth visiting, with their depths. What follows a label lies under it, list or not."""
    children = []
    linked = labelled = False
    is_entry = parent.tag == "li" and any(child in targets for child in parent)
    for child in parent.iterchildren("*"):
        if child in targets or child in holders:
            nests = child.tag in _LISTS or (linked and parent.tag in ("li", "section", "details") and child in holders)
            children.append((child, depth + labelled + nests))
            linked = True
        elif child.tag not in _NO_LABELS and not (is_entry or (linked and parent.tag == "li")) and _may_label(child):
            if _ABOUT_THE_PAGE.fullmatch(_title(child)):
                break
            children.append((child, depth))
            labelled = True
    return children


def _may_label(element: Element) -> bool:
    """Text that links to no place on the page, as the entries of a page's own outline do."""
    if any("#" in link.get("href", "")[:-1] and link.get("role") != "button" for link in element.iter("a")):
        return False
    title = _title(element)
    return element.tag not in _LISTS and _is_label(title)


def _label(text: str, depth: int, region: MenuRegion) -> Iterator[MenuEntry]:
    text = " ".join(text.split())
    if _is_label(text):
        yield MenuEntry("", text, depth, region)


def _is_label(text: str) -> bool:
    is_caption = _CAPTION.fullmatch(text) or _STEP.fullmatch(text)
    return any(map(str.isalnum, text)) and len(text) <= _LONGEST_LABEL and not is_caption


def _title(element: Element) -> str:
    return text_of(element) if len(element) else " ".join((element.text or "").split())
