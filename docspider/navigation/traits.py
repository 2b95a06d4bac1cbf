"""The traits of a page's first and last lines: what kind of line each is, where it stands and what it says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, pairwise, takewhile

from docspider import urls
from docspider.navigation import chores
from docspider.navigation.blocks import SHORT, names_of
from docspider.navigation.layout import NOTICES
from docspider.navigation.lines import HEADINGS, Line
from docspider.navigation.page import Element, Page, has, is_longer, select, text_of
from docspider.navigation.template import WITHIN_SITE, Kind, Trait, digest

_IDENTIFIER = re.compile(r"(?<![\w@/.])(?!www)[a-z]+\.[a-z]\w+\.(?!com\b|org\b|net\b)\w{3}|\w::\w")
_JOINED = re.compile(r"[.:][a-z:]")  # rules out most lines at a fraction of the cost
_NOTICE = re.compile(r"\W*(note|warning|caution|important|danger|attention|tip|deprecated)\b", re.IGNORECASE)
_BOX_NAMES = frozenset(
    {"feedback", "rating", "comments", "noprint", "print", "share", "social", "newsletter", "cookie"}
)
_HEADERS = frozenset({"header", "hgroup", "head", "title", "titlepage", "heading", "intro", "hero", "section"})
_AS_HEADING = frozenset({"heading", "header", "head", "subhead", "subheading", "rubric"})
_YEAR = re.compile(r"\b(19|20)\d\d\b")
_DATE_PARTS = re.compile(
    r"\d+|\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun|[AP]M)\w*"
)
_OPENERS = "[aria-expanded], [role=tab], h2 button, h3 button, h4 button, li > input"
_MOST_BUTTONS = 40
_METHODS = frozenset({"get", "post", "put", "patch", "delete", "del", "head", "options"})
_STEP_MARK = re.compile(r"^\w+ ?[:\uff1a]|^[<«\u2039←-⇿]|[>»\u203a←-⇿]$")
_STEP_NAMES = frozenset(
    {"prev", "previous", "next", "up", "parent", "back", "pager", "pagination", "nav", "navigation", "footer"}
    | chores.TRAIL
)
_FURTHER_NAMES = frozenset({"related", "seealso", "also", "further"})


@dataclass
class Edges:
    """The lines at the edges of a page's content, which the site's template may have put there."""

    page: Page
    blocks: Sequence[Element]
    lines: list[Line]
    title_line: Line | None
    last_of_top: Line | None  # the line after which the middle of the page was left out
    is_known: bool  # a selector gave the content
    _around: dict[Element | None, tuple[str, str, frozenset[str]]] = field(default_factory=dict)  # by a line's parent
    _names: dict[Element, frozenset[str]] = field(default_factory=dict)

    def traits(self) -> Iterator[tuple[Trait, Line | None]]:
        """Each line with its trait, then each button with a plain label."""
        lines = self.lines
        idle = set(takewhile(lambda line: line.tag in HEADINGS, reversed(lines)))  # headings over no text of the page
        idle.update(lines[: lines.index(self.title_line)] if self.title_line else ())
        listed = 0  # the slot of the links that a label has introduced
        for previous, line in pairwise([*lines[:1], *lines]):
            slot, names = self._place(line)
            kind = self._kind(line, names)
            is_links = kind in (Kind.LINKS, *WITHIN_SITE)
            is_led = is_links and previous not in (line, self.title_line) and _introduces(previous)
            listed = slot if is_led or (is_links and listed == slot) else 0
            if listed or (kind == Kind.HEADING and line in idle):
                kind = Kind.TEXT
            yield Trait(kind, slot, digest(_undated(line.text))), line
            if line is self.last_of_top:
                yield Trait(Kind.OWN, 0, 0), None
        for label, button in _buttons(self.blocks):
            yield Trait(Kind.BUTTON, 0, digest(label)), Line(button)

    def _place(self, line: Line) -> tuple[int, frozenset[str]]:
        """A line's slot, and the words in the names around it.

        The slot is made of the tags and the nearest name, since names further out often differ from page to page.
        """
        parent = line.element.getparent()
        if parent not in self._around:
            around = list(line.element.iterancestors())
            names = frozenset().union(*map(self._names_of, around[:3]))
            self._around[parent] = " ".join([str(it.tag) for it in around]), _nearest_name(around), names
        tags, name, names = self._around[parent]
        own = [it for it in (line.run or [])[:3] if isinstance(it.tag, str) and text_of(it) == line.text]
        own.append(line.element)
        slot = f"{[it.tag for it in own]} {tags} {_nearest_name(own) or name}"
        return digest(slot), names | self._names_of(line.element)

    def _names_of(self, element: Element) -> frozenset[str]:
        """Neighbouring lines share most of their wrappers."""
        if element not in self._names:
            self._names[element] = names_of(element)
        return self._names[element]

    def _kind(self, line: Line, names: frozenset[str]) -> Kind:
        if line is self.title_line:
            return Kind.TITLE
        if names & _BOX_NAMES and not line.is_long:
            return Kind.BOXED
        is_own = line.is_long or line.holds("pre", "code", "blockquote") or _is_notice(line, names)
        if is_own or (_JOINED.search(line.text) and _IDENTIFIER.search(line.text)):
            return Kind.OWN
        if (line.tag in ("ul", "ol", "dl") and not line.links) or (line.tag == "table" and line.unlinked):
            return Kind.TEXT if self._is_apart(line) else Kind.OWN
        if self._boxes and not self._boxes.isdisjoint(islice(line.lineage(), 4)):
            return Kind.BOXED
        if line.tag in HEADINGS or (line.tag == "p" and self._names_of(line.element) & _AS_HEADING and not line.links):
            return Kind.TEXT if self._is_apart(line) else Kind.HEADING
        if not line.links or line.unlinked:
            return Kind.BYLINE if self._header is not None and self._header in line.lineage() else Kind.TEXT
        targets = self.page.resolve_all(link.get("href", "") for link in line.links)
        is_local = all(urls.same_host(url, self.page.url) for url in targets)
        if not is_local or not 0 < len(targets) <= 3:
            return Kind.LINKS
        return Kind.STEPS if self._is_step(line, names) else Kind.POINTER

    def _is_step(self, line: Line, names: frozenset[str]) -> bool:
        """Whether links within the site show that they are a pager or a trail, and not an author's further reading."""
        if self.title_line and self.lines.index(line) < self.lines.index(self.title_line):
            return True
        if not _FURTHER_NAMES.isdisjoint(names_of(line.element)):
            return False
        link = line.links[0]
        is_marked = _STEP_MARK.search(line.text) or has(link, "img", "svg") or link.get("rel") in ("prev", "next")
        return len(line.links) > 1 or bool(is_marked) or not _STEP_NAMES.isdisjoint(names | names_of(link))

    def _is_apart(self, line: Line) -> bool:
        """Whether a line stands outside the wrapper of the page's title and text, as a footer's heading does."""
        return self._article is not None and all(it is not self._article for it in line.lineage())

    @cached_property
    def _header(self) -> Element | None:
        """The wrapper that the title shares with the line after it and with no further one."""
        at = self.lines.index(self.title_line) if self.title_line else len(self.lines)
        if len(self.lines) < at + 3:
            return None
        title, second, third = (list(line.lineage()) for line in self.lines[at : at + 3])
        return next((it for it in title if it in second and it not in third), None)

    @cached_property
    def _article(self) -> Element | None:
        """The smallest wrapper of the title and the line after it, unless that is only a header."""
        if self.is_known or self.title_line is None or self.title_line is self.lines[-1]:
            return None
        following = set(self.lines[self.lines.index(self.title_line) + 1].lineage())
        wrappers = (it for it in self.title_line.lineage() if it in following and names_of(it).isdisjoint(_HEADERS))
        return next(wrappers, None)

    @cached_property
    def _boxes(self) -> set[Element]:
        """The small wrappers of controls, other than of those that open a part of the content."""
        around_title = {*self.blocks, *(self.title_line.lineage() if self.title_line else ())}
        controls = [it for block in self.blocks for it in block.iter("button", "input", "textarea")]
        boxes = set()
        for control in {*controls[:4], *controls[-4:]}:
            for box in islice(control.iterancestors(), 4):
                if box in around_title or has(box, "pre") or is_longer([box], SHORT) or select(box, _OPENERS):
                    break
                boxes.add(box)
        return boxes


def _nearest_name(elements: Sequence[Element]) -> str:
    for element in elements:
        name = element.get("class") or (element.tag == "div" and element.get("id"))
        if name and element.tag not in ("body", "html"):
            return name
    return ""


def _undated(text: str) -> str:
    """A line with a year in it, such as a footer, stays the same line when the site is built again."""
    return _DATE_PARTS.sub("", text) if ("19" in text or "20" in text) and _YEAR.search(text) else text


def _is_notice(line: Line, names: frozenset[str]) -> bool:
    is_marked = _NOTICE.match(line.text) or (names & NOTICES and "footer" not in names)
    return bool(is_marked) and not chores.CREDITS.search(line.text)


def _introduces(line: Line) -> bool:
    """Whether a line is the label of the links that follow it, as "See also" is."""
    is_label = line.unlinked and len(line.text.split()) < 5 and not line.text.endswith((".", "。"))
    return bool(is_label) or line.tag in HEADINGS or line.text.endswith(":")


def _buttons(blocks: Sequence[Element]) -> Iterator[tuple[str, Element]]:
    """The buttons that have a plain label and do not name a tab or a collapsed part."""
    for button in islice((it for block in blocks for it in block.iter("button")), _MOST_BUTTONS):
        label, parent = text_of(button), button.getparent()
        if parent is None or parent.tag not in ("div", "span") or not label.replace(" ", "").isalpha():
            continue
        names = names_of(button) | names_of(parent)
        opens = any(name in button.attrib for name in ("aria-expanded", "aria-selected", "aria-controls"))
        is_subject = label.isupper() or label in _METHODS or _shares_line(button, parent)
        if not (opens or is_subject or any(name.startswith(("tab", "accordion")) for name in names)):
            yield label, button


def _shares_line(button: Element, parent: Element) -> bool:
    """Whether text stands right beside a button, as a path does beside its method."""
    previous, following = button.getprevious(), button.getnext()
    beside = [text_of(it) for it in (previous, following) if it is not None and it.tag in ("span", "code")]
    beside += [button.tail or "", (parent.text if previous is None else previous.tail) or ""]
    return any(map(str.isalnum, "".join(beside))) and not has(parent, "pre")
