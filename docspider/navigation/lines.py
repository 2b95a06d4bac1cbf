"""The first and last lines of a page's content, which is where a site's template leaves its marks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from docspider.navigation.blocks import SHORT
from docspider.navigation.page import Element, has, is_longer, remove, size_of, visible_text

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")

_LEAVES = frozenset({*HEADINGS, "p", "pre", "ul", "ol", "dl", "blockquote", "address", "hr", "summary", "textarea"})
_WRAPPERS = frozenset(
    {"div", "section", "article", "main", "header", "footer", "aside", "nav", "form", "fieldset", "center", "hgroup"}
    | {"details", "dialog", "figure", "figcaption", "table", "thead", "tbody", "tfoot", "tr", "td", "th", "li"}
)
_BLOCKS = _LEAVES | _WRAPPERS
_UNSEEN = frozenset({"script", "style", "noscript", "template", "svg", "select"})
_NOT_ALNUM = re.compile(r"[\W_]+")
_MOST_LINES = 32  # at each edge
_LONG = 1200  # characters, more than a legal notice has
_TOP, _BOTTOM = 600, 1200  # characters, after which an edge has been passed


@dataclass(eq=False)
class Line:
    """A paragraph, heading, list or table, or a run of text that stands between such blocks."""

    element: Element  # the block itself, or the one that holds the run
    run: list[Element] | None = None  # the run's inline elements
    after: Element | None = None  # the block whose tail opens the run
    text: str = field(init=False)  # what a reader sees; code and long lines are not read
    tag: str = field(init=False)  # empty for a run
    is_long: bool = field(init=False)

    def __post_init__(self) -> None:
        if self.run is None:
            raw = "" if self.element.tag == "pre" else label_of(self.element)
        else:
            opening = self.element.text if self.after is None else self.after.tail
            raw = (opening or "") + "".join(label_of(part) + (part.tail or "") for part in self.run)
        self.tag = str(self.element.tag) if self.run is None else ""
        self.text = " ".join(raw[: 20 * _LONG].split(maxsplit=_LONG // 3))
        self.is_long = len(self.text) > _LONG or self.tag == "pre"
        if self.is_long:
            self.text = "…"

    @property
    def parts(self) -> list[Element]:
        return [self.element] if self.run is None else self.run

    @cached_property
    def links(self) -> list[Element]:
        return [] if self.is_long else [link for part in self.parts for link in part.iter("a") if link.get("href")]

    @cached_property
    def unlinked(self) -> str:
        """The letters and digits that stand outside links and buttons."""
        text = self.text
        for control in (it for part in self.parts if not self.is_long for it in part.iter("a", "button")):
            if control.tag == "button" or control.get("href"):
                text = text.replace(" ".join(label_of(control).split()), "", 1)
        return _NOT_ALNUM.sub("", text)

    def holds(self, *tags: str) -> bool:
        return has(self.element, *tags) if self.run is None else any(has(part, *tags) for part in self.run)

    def lineage(self) -> Iterator[Element]:
        """The line's element, and those around it."""
        yield self.element
        yield from self.element.iterancestors()

    def remove(self) -> None:
        if self.run is None:
            self.element.clear(keep_tail=True)  # it stays as the place where a run begins
            self.element.tag = "div"
            return
        remove(self.run)
        if self.after is None:
            self.element.text = None
        else:
            self.after.tail = None


def edges(blocks: Sequence[Element], *, is_known: bool) -> tuple[list[Line], list[Line]]:
    """The first lines and the last ones, in order. A short page has all of its lines among the first.

    Content that a selector gave has less furniture, so less of it is read.
    """
    share = 2 if is_known else 1
    top = list(_edge(_lines(blocks, backwards=False), _TOP // share))
    known = {_identity(line) for line in top}
    bottom: list[Line] = []
    for line in _edge(_lines(blocks, backwards=True), _BOTTOM // share):
        if _identity(line) in known:
            return [*top, *reversed(bottom)], []
        bottom.append(line)
    return top, bottom[::-1]


def _identity(line: Line) -> tuple[Element, Element | None, bool]:
    return line.element, line.after, line.run is None


def _edge(lines: Iterator[Line], size: int) -> Iterator[Line]:
    for line in islice(lines, _MOST_LINES):
        yield line
        size -= SHORT if line.is_long else min(len(line.unlinked if line.links else line.text), SHORT)
        if size < 0:
            return


def _lines(blocks: Sequence[Element], *, backwards: bool) -> Iterator[Line]:
    pending: list[Iterator[Element | Line]] = [reversed(blocks) if backwards else iter(blocks)]
    while pending:
        item = next(pending[-1], None)
        if item is None:
            pending.pop()
        elif not isinstance(item, Line) and not _is_leaf(item, is_root=len(pending) == 1):
            pending.append(_children(item, backwards=backwards))
        elif (line := item if isinstance(item, Line) else Line(item)).text:
            yield line


def _children(wrapper: Element, *, backwards: bool) -> Iterator[Element | Line]:
    """A wrapper's blocks, and the runs of text between them."""
    run: list[Element] = []
    after: Element | None = None
    for child in chain(wrapper.iterchildren(reversed=backwards), [None]):
        if child is not None and not _is_block(child):
            run.append(child)
            continue
        after = child if backwards else after
        if run or ((wrapper.text if after is None else after.tail) or "").strip():
            yield Line(wrapper, run[::-1] if backwards else run, after)
        if child is not None:
            yield child
        run, after = [], child


def label_of(element: Element) -> str:
    """An element's text, or else what its pictures are called, as for a link that is an arrow or a logo."""
    text = visible_text(element) if _is_seen(element) else ""
    if not isinstance(element.tag, str) or text.strip():
        return text
    return text + " ".join(picture.get("alt", "") for picture in element.iter("img"))


def _is_seen(element: Element) -> bool:
    return isinstance(element.tag, str) and element.tag not in _UNSEEN


def _is_block(element: Element) -> bool:
    if element.tag in _BLOCKS:
        return True
    if not len(element) or not _is_seen(element) or element.get("href") or element.tag == "button":
        return False
    return has(element, *_BLOCKS)


def _is_leaf(element: Element, *, is_root: bool) -> bool:
    """Besides a paragraph and its like: a table of data, and a small box that holds only links."""
    if element.tag in _LEAVES:
        return True
    if element.tag == "table" and is_data(element):
        return True
    if is_root or has(element, "p", "pre", *HEADINGS) or not has(element, "a") or is_longer([element], SHORT):
        return False
    return size_of(element) - size_of(element, linked=True) < 4


def is_data(table: Element) -> bool:
    """Whether a table has a head or many rows, and does not lay out a page."""
    has_rows = has(table, "th") or next(islice(table.iter("tr"), 3, None), None) is not None
    return has_rows and not has(table, "h1", "h2")
