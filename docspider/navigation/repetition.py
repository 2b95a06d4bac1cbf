"""Furniture that has no telling name, found by its repeating from page to page."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import cast

from docspider.navigation.page import Element, Page, has, hrefs_in, pieces_of, size_of, text_of

_PLAIN_NAME = re.compile(r"[\w -]+", re.ASCII)
_FEWEST = 3
_MOST = 0.7  # of the sampled pages; an index page that repeats its chapters stays well below this

Rule = tuple[str, str]


def learn_furniture(pages: Sequence[Page]) -> tuple[Rule, ...]:
    """Rules for the blocks that most of the pages have before or after their own text."""
    if len(pages) < _FEWEST:
        return ()
    bodies = {frozenset(piece.strip() for piece in pieces_of(page.body)): page.body for page in pages}
    needed = max(_FEWEST, _MOST * len(bodies))  # copies of one page count once
    repeated = {piece for piece, count in Counter(chain.from_iterable(bodies)).items() if count >= needed}
    found = Counter(rule for body in bodies.values() for rule in set(map(_rule, _repeated_edges(body, repeated))))
    return tuple(sorted(rule for rule, count in found.items() if count >= needed))


def find_furniture(page: Page, rules: Sequence[Rule]) -> list[Element]:
    return [
        element
        for path, text in rules
        for element in cast("list[Element]", page.root.xpath(path))
        if (text_of(element) == text if text else _is_links(element))
    ]


def _repeated_edges(block: Element, repeated: set[str]) -> Iterator[Element]:
    while True:
        children = [child for child in block.iterchildren("*") if size_of(child) and child.tag != "script"]
        for end in (0, -1):
            while children and _is_repeated(children[end], repeated):
                yield children.pop(end)
        sizes = [size_of(child) for child in children]
        if not children or max(sizes) < 0.5 * sum(sizes):
            return
        block = children[sizes.index(max(sizes))]
        if block.tag in ("p", "pre", "ul", "ol", "dl"):
            return


def _is_repeated(element: Element, repeated: set[str]) -> bool:
    # A heading such as "Synopsis" may open every page, and belongs to it.
    if has(element, "pre") or (has(element, "h2", "h3", "h4") and not _is_links(element)):
        return False
    pieces = [piece.strip() for piece in pieces_of(element)]
    return sum(len(piece) for piece in pieces if piece in repeated) >= 0.8 * sum(map(len, pieces))


def _is_links(element: Element) -> bool:
    return len(hrefs_in(element)) > 1 and size_of(element, linked=True) >= 0.7 * size_of(element)


def _rule(element: Element) -> Rule:
    """A named list of links is matched whatever it lists, as menus unfold; anything else only word for word."""
    steps = [_step(node) for node in (element, *element.iterancestors())][:-2]
    path = "/html/body/" + "/".join(reversed(steps))
    return path, "" if "[" in steps[0] and _is_links(element) else text_of(element)


def _step(element: Element) -> str:
    tag = str(element.tag) if _PLAIN_NAME.fullmatch(str(element.tag)) else "*"
    for attribute in ("class", "id"):
        if _PLAIN_NAME.fullmatch(value := element.get(attribute, "")):
            return f"{tag}[@{attribute}='{value}']"
    return tag
