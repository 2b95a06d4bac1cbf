"""Finds the pages that only repeat others, such as a print view of a whole manual."""

import re
from collections.abc import Callable, Collection, Iterator

from docspider.store.rows import PageRow

LEAST_SHARE = 0.05  # of all the text; a large site seldom has such a page, and then nothing is read
FEWEST_PARTS = 3
MOSTLY = 0.7

_LINK_TARGET = re.compile(r"\]\([^)\s]*\)")
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]+")


def find_compilations(
    pages: Collection[PageRow], markdown_of: Callable[[PageRow], str], in_menus: Collection[str]
) -> dict[PageRow, PageRow]:
    """Each page that consists of several others, with one of those.

    A guide may well include a few pages, so one whose key is `in_menus` counts only if it holds most of the doc set.
    """
    total = sum(page.size for page in pages)
    suspects = [page for page in pages if page.size >= LEAST_SHARE * total]
    if not suspects or len(pages) <= FEWEST_PARTS:
        return {}
    texts = {page: _LINK_TARGET.sub("", markdown_of(page)) for page in pages}
    lines = {page: _lines(text) for page, text in texts.items()}
    found: dict[PageRow, PageRow] = {}
    for page in sorted(suspects, key=lambda page: (page.size, page.key)):
        own = lines[page]
        smaller = (other for other in pages if other not in found and len(lines[other]) < MOSTLY * len(own))
        parts = [other for other in smaller if len(lines[other] & own) > MOSTLY * len(lines[other])]
        # A class's page repeats the members that it inherits, but not the headings of its ancestors' pages.
        headings = set(_headings(texts[page]))
        titled = sum(next(_headings(texts[part]), None) in headings for part in parts)
        repeated = own & set().union(*(lines[part] for part in parts))
        is_guide = page.key in in_menus and len(parts) < MOSTLY * (len(pages) - 1)
        if not is_guide and titled >= FEWEST_PARTS and len(repeated) >= MOSTLY * len(own):
            found[page] = min(parts, key=lambda part: part.key)
    return found


def _headings(markdown: str) -> Iterator[tuple[str, ...]]:
    return (tuple(_WORD.findall(heading[0])) for heading in _HEADING.finditer(markdown))


def _lines(markdown: str) -> set[int]:
    """The longer lines by their words alone, since a compilation numbers its headings and spells its links anew."""
    lines = (line for line in markdown.splitlines() if len(line) > 40)
    return {hash(tuple(words)) for line in lines if (words := _WORD.findall(line))}
