"""The names that a site's own indexes state, each with the place of its definition."""

import re
from collections.abc import Iterable, Iterator

from lxml import etree

from docspider import urls, volatile
from docspider.names.spelling import looks_like_code, steps, without_type_arguments
from docspider.navigation import datafiles, literals
from docspider.navigation.literals import Node
from docspider.navigation.page import Element, Page, text_of
from docspider.records import Statement

MOST = 200_000  # from one file
_LONGEST = 200  # characters of a name
_MOST_VALUES = 400_000  # a search index with more is a table of words, and would take seconds to parse
_LINE_BREAKS = frozenset({"br", "dd", "div", "dt", "h1", "h2", "h3", "h4", "li", "p", "tr"})
_REMARK = re.compile(r"(?<=[^\s.(])(?: ?\(.*| [-–—] .*| \[.*)")  # parameters, or a kind such as `(class in os)`


def in_inventory(objects: Iterable[tuple[str, str, str]], url: str) -> tuple[Statement, ...]:
    """`objects` has each one's name, role and address. Documents and labels are no names of things."""
    return _resolved(((name, href) for name, role, href in objects if role not in ("std:doc", "std:label")), url)


def in_search_index(text: str, base: str) -> tuple[Statement, ...]:
    """The entries that are named like code. Titles in prose are left out, since the pages' headings have those."""
    if text.count(",") > _MOST_VALUES:
        return ()
    named = _entries(literals.parse(text))
    return _resolved(((name, href) for name, href in named if " " not in name and looks_like_code(name)), base)


def _entries(tree: Node) -> Iterator[tuple[str, str]]:
    """Each entry's name and address. In `["name", ["a.html"], ["b.html"]]`, the name stands outside its entries."""
    outer: dict[Node, str] = {}
    for _, key, node in tree.walk():
        if href := datafiles.href_of(key, node):
            name = _full_name(outer.get(node) or datafiles.title_of(node), node)
            yield name, href if href.startswith("//") else href.lstrip("/")
        elif len(texts := node.texts()) == 1 and not texts[0][0]:
            outer |= dict.fromkeys(node.children(), literals.plain(texts[0][1]))


def in_index_page(page: Page) -> tuple[Statement, ...]:
    """Each line of an index opens with a name: as the label of a link, or as text with the links after it."""
    named = (
        (_name_in(term or text_of(link)), link.get("href", ""))
        for term, links in _lines(page.body)
        for link in (links if term else links[:1])
    )
    return _resolved(((name, href) for name, href in named if name != href and href[:1] != "#"), page.base)


def _lines(body: Element) -> Iterator[tuple[str, list[Element]]]:
    """Each line's text before its first link, and its links."""
    lead: list[str] = []
    links: list[Element] = []
    term = ""  # of a definition list, whose links follow in the next lines
    for event, element in etree.iterwalk(body, events=("start", "end")):
        if element.tag in _LINE_BREAKS or element is body:
            text = " ".join("".join(lead).split()).strip(",: ")
            if links:
                yield text or term, links
            if text or element.tag == "dt" or (element.tag == "dd" and event == "end"):
                term = text if element.tag == "dt" and not links else ""
            lead, links = [], []
        if event == "start" and element.tag == "a" and _leads_to_a_topic(element):
            links.append(element)
        if not links and element.tag not in ("script", "style"):
            lead.append((element.text if event == "start" else element.tail) or "")


def _leads_to_a_topic(link: Element) -> bool:
    """Links to the next or previous page do not, nor does a term's link to itself."""
    href = link.get("href", "")
    is_own = href in ("", f"#{link.get('id') or link.get('name')}")
    return not (is_own or link.get("rel") in ("next", "prev", "up") or link.get("accesskey"))


def _name_in(term: str) -> str:
    """`work_mem` for `work_mem configuration parameter`. A term in plain words stays whole."""
    name = _REMARK.sub("", without_type_arguments(term[: 2 * _LONGEST]))
    first, _, kind = name.partition(" ")
    return first if looks_like_code(first) and kind.replace(" ", "").isalpha() and kind.islower() else name


def _full_name(title: str, entry: Node) -> str:
    """An entry's name, or another of its fields if that ends with the name and qualifies it."""
    name = _REMARK.sub("", without_type_arguments(title))
    if not name or " " in name:
        return name
    fields = (_REMARK.sub("", value) for _, value in entry.texts() if len(value) < _LONGEST and "/" not in value)
    longer = (it for it in fields if it.endswith(name) and " " not in it and steps(it)[-1] == steps(name)[-1])
    name = max((it for it in longer if "#" not in it), key=len, default=name)
    parent = entry.text("parent", "parent_name", "parentname")
    return f"{parent}.{name}" if parent[:1].isalpha() and len(steps(name)) == 1 else name


def _resolved(named: Iterable[tuple[str, str]], base: str) -> tuple[Statement, ...]:
    """The statements about places on the same site, with whole addresses."""
    pages: dict[str, str] = {}
    found: dict[Statement, None] = {}
    for name, href in named:
        path, anchor = urls.split_anchor(href)
        if path not in pages:
            url = urls.resolve(base, path or "./")
            pages[path] = volatile.stable(url) if url and urls.same_host(url, base) else ""
        if pages[path] and 0 < len(name) <= _LONGEST and (name + anchor).isprintable() and len(found) < MOST:
            found[name, pages[path], anchor] = None
    return tuple(found)
