"""Assembling blocks of Markdown into a document and its sections. Every converter writes through this."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from docspider.convert.syntax import LINK, MARK, escape, without_links
from docspider.records import Document, Section, SectionKind
from docspider.urls import is_route

QUOTE = "> "

_MAX_INDENT = 16  # containers; deeper ones are written level with their parent
_MAX_HEADING = 200  # characters of a heading in a section's path
_MAX_HEAD = 2000  # characters of a table's head that are worth repeating
_WORD = re.compile(rf"(?:(?:{LINK.pattern}|`[^`\n]{{1,200}}`|[^\s。]){{1,400}}。?|。)\s*")
_UNSPACED = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{2}")  # a word's worth of a script without spaces
_BASE64 = re.compile(r"(?<=base64,)([\w+/%]{60,}+(?:\s*\n\s*[\w+/%]{60,}+)*+=*)|(?<![\w+/])[A-Za-z0-9+/]{1000,}+=*")
_FIRST_PART = re.compile(r"1\.0? ")
_TITLE_PARTS = re.compile(r" [-–—|·•»:]+ |: ")


@dataclass(slots=True)
class Heading:
    """A heading, term or row that starts a section."""

    title: str
    level: int = 7  # entries and rows lie below any heading
    anchor: str = ""
    kind: SectionKind = "text"
    symbols: tuple[str, ...] = ()
    is_title: bool = False


@dataclass(slots=True)
class _Scope:
    """A heading that is in force, with the headings above it."""

    heading: Heading
    path: tuple[str, ...]
    depth: int  # it ends with the container that it began in
    lingers: bool = False  # an entry with no text of its own takes what follows, up to the next section


@dataclass(slots=True)
class _Draft:
    """A section that is still being written."""

    scope: _Scope
    depth: int  # containers that were open before it, and do not indent its text
    symbols: tuple[str, ...] = ()
    start: int = 0
    end: int = 0
    words: int = 0
    text: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)


class Outline:
    """Collects blocks of Markdown and divides them into sections."""

    def __init__(self, section_words: int, title: str = "", *, settled: bool = False) -> None:
        """The first heading names the page if it fits `title`. With `settled`, only one marked as the title does."""
        self._settled = settled
        self.anchors: list[str] = []  # ids met since the last block
        self._limit = max(1, section_words)
        self._title = " ".join(title.split())
        self._has_heading = self._is_named = False
        self._parts: list[str] = []
        self.size = 0  # characters so far
        self._markers: list[str] = []  # per open container: what its first line starts with
        self._indents: list[str] = []  # and its later lines
        self._begun = 0  # containers that already hold a block
        self._after_item = False  # the last block was the first of a list item
        self._scopes = [_Scope(Heading("", 0), (), 0)]
        self._drafts: list[_Draft] = []
        self._draft: _Draft | None = None

    @property
    def in_entry(self) -> bool:
        return any(scope.heading.kind != "text" and not scope.lingers for scope in self._scopes)

    def holds_only(self, title: str) -> bool:
        """Whether the document so far is just the heading that names it so."""
        return self._is_named and len(self._parts) == 1 and title == self._title

    def enter(self, marker: str = "") -> None:
        """Open a list item (`- `), a quotation or, with no marker, a mere scope."""
        if len(self._markers) >= _MAX_INDENT:
            marker = ""
        self._markers.append(marker)
        self._indents.append(marker if marker == QUOTE else " " * len(marker))

    def leave(self) -> None:
        self._markers.pop()
        self._indents.pop()
        depth = len(self._markers)
        self._begun = min(self._begun, depth)
        last, draft = self._scopes[-1], self._draft
        if last.depth > depth and last.heading.kind == "entry" and not last.lingers and draft and not draft.text:
            last.depth, last.lingers = depth, True
        while self._scopes[-1].depth > depth:
            self._scopes.pop()
            self._draft = None
        if self._draft and self._draft.depth > depth:
            self._draft.depth = depth

    def begin(self, heading: Heading, markdown: str = "") -> None:
        """Start a section. `markdown` is its heading as written, which is no part of the section's text."""
        title = heading.title if len(heading.title) <= _MAX_HEADING else heading.title[:_MAX_HEADING] + "…"
        if heading.is_title:
            self._title, self._is_named = self._title or title, not self._has_heading
            heading.level = 1
        elif not (self._settled or self._has_heading) and heading.kind == "text":
            if names_page(title, self._title):
                heading.level = 1  # DocBook gives a page's title the same level as its parts
            opens_first_part = _FIRST_PART.match(title) and title.split()[-1] not in self._title
            if (heading.level == 1 and not opens_first_part) or not self._title:
                self._title, self._is_named = title, True
        self._has_heading = True
        depth = len(self._markers)
        if self._scopes[-1].lingers:
            self._scopes.pop()
        while self._scopes[-1].depth == depth and self._scopes[-1].heading.level >= heading.level:
            self._scopes.pop()
        parent = self._scopes[-1]
        if not heading.anchor or is_route(heading.anchor):
            heading.anchor = parent.heading.anchor
        self._scopes.append(_Scope(heading, (*parent.path, title), depth))
        draft = self._start()
        draft.symbols = heading.symbols
        if markdown:
            self._write(draft, markdown, "" if title == heading.title else without_links(markdown), "\n\n")

    def add(self, block: str, *, gap: str = "\n\n", head: str = "") -> None:
        """Append a block that is never cut. `head` is repeated before it if it is the first of a section."""
        block = _without_base64(block)
        text = without_links(block)
        words = _count(text)
        draft = self._draft
        if draft is None or (draft.words + words > self._limit and draft.words * 8 > self._limit):
            draft = self._start()
        if head and not draft.text and len(head) <= _MAX_HEAD:
            text = f"{without_links(head)}\n{text}"
            words += _count(head)
        draft.words += words
        self._write(draft, block, text, gap)

    def add_row(self, row: str, head: str, *, opens: bool, heading: Heading | None = None) -> None:
        """Append a table's row, after the table's head if it `opens` it. With a heading it is a section of its own."""
        if heading:
            self.enter()
            self.begin(heading)
        if opens:
            self.add(f"{head}\n{row}")
        else:
            self.add(row, gap="\n", head=head)
        if heading:
            self.leave()

    def add_prose(self, block: str) -> None:
        """Append a paragraph, which is cut between sentences if it is longer than a section."""
        if len(block) >= 2 * self._limit:
            block = _without_base64(block)
        if len(block) < 2 * self._limit or (len(block) < 20 * self._limit and _count(block) <= self._limit):
            self.add(block)
            return
        for piece in _pieces(block, self._limit):
            self.add(piece)

    def document(self, *, untitled: str = "") -> Document:
        title = self._title or untitled
        lead = f"# {escape(title)}\n\n" if self._title and self._parts and not self._is_named else ""
        top = (title,) if title else ()
        drafts, self._drafts = deque(draft for draft in self._drafts if draft.end), []
        if drafts:
            drafts[-1].anchors += self.anchors
        sections = []
        while drafts:
            draft = drafts.popleft()  # its section takes over its memory
            heading, path = draft.scope.heading, draft.scope.path
            others = dict.fromkeys(draft.anchors)
            others.pop(heading.anchor, None)
            sections.append(
                Section(
                    anchor=heading.anchor,
                    headings=top + path if lead or not path else path,
                    text="".join(draft.text),
                    start=draft.start + len(lead) if draft.start or path else 0,
                    end=draft.end + len(lead),
                    kind=heading.kind,
                    symbols=draft.symbols,
                    other_anchors=tuple(others),
                )
            )
        return Document(title, "".join((lead, *self._parts, "\n" * bool(self._parts))), tuple(sections))

    def _start(self) -> _Draft:
        scope = self._scopes[-1]
        self._draft = _Draft(scope, max(scope.depth, self._begun))
        self._drafts.append(self._draft)
        return self._draft

    def _write(self, draft: _Draft, block: str, text: str, gap: str) -> None:
        block, text_gap = block.replace(MARK, ""), gap
        opened = ""
        if self._markers:
            opened = "".join(self._markers[self._begun :])
            if self._after_item and self._follows_item(opened):
                gap = text_gap = "\n"
            block = self._indented(block, 0)
            if text and draft.depth < len(self._markers):
                text = self._indented(text, draft.depth)
            if gap != "\n" and QUOTE in self._indents:
                gap, text_gap = self._blank_line(0), self._blank_line(draft.depth)
            self._begun = len(self._markers)
        self._after_item = opened.endswith(("- ", ". "))
        if self._parts:
            self._parts.append(gap)
            self.size += len(gap)
        if not draft.end:
            draft.start = self.size
        self._parts.append(block)
        self.size = draft.end = self.size + len(block)
        if text:
            draft.text.append(text_gap + text if draft.text else text)
        if self.anchors:
            draft.anchors += self.anchors
            self.anchors.clear()

    def _follows_item(self, opened: str) -> bool:
        """Whether a new item needs no blank line. A numbered list that does not start at 1 cannot interrupt text."""
        return opened in ("- ", "1. ") or (opened[:1].isdigit() and self._begun == 0)

    def _blank_line(self, depth: int) -> str:
        return f"\n{''.join(self._indents[depth : self._begun]).rstrip()}\n"

    def _indented(self, block: str, depth: int) -> str:
        if "\n" in block and (indent := "".join(self._indents[depth:])):
            opening, *rest = block.split("\n")
            blank = indent.rstrip()
            block = "\n".join([opening, *(indent + line if line else blank for line in rest)])
        return "".join(self._indents[depth : self._begun] + self._markers[max(depth, self._begun) :]) + block


def names_page(heading: str, title: str) -> bool:
    """Whether a heading says what the title does, but for the site's name or a section number."""
    heading, title = heading.casefold(), title.casefold()
    if not title:
        return False
    if heading in _TITLE_PARTS.split(title) or heading.endswith(title) or title.startswith(f"{heading} "):
        return True
    number, _, name = heading.partition(" ")
    return any(map(str.isdecimal, number)) and title.startswith(f"{name} (")


def _without_base64(block: str) -> str:
    if len(block) < 1000 and "base64," not in block:
        return block
    return _BASE64.sub(lambda found: "…" if len(set(found[0])) > 30 or found[1] else found[0], block)


def _count(text: str) -> int:
    spaced = len(text.split()) if "\n" in text else text.count(" ") + 1
    return spaced if text.isascii() else spaced + len(_UNSPACED.findall(text))


def _pieces(paragraph: str, limit: int) -> Iterator[str]:
    """Runs of at most `limit` words that end with a sentence or a line where they can, and never inside a link."""
    start = words = 0
    for word in _WORD.finditer(paragraph):
        text = without_links(word[0]).rstrip(" ")
        words += max(_count(text), len(text) // 20)
        if words >= limit or (words * 4 >= limit * 3 and text.endswith((".", "!", "?", "。", "\n"))):
            yield paragraph[start : word.end()].rstrip()
            start, words = word.end(), 0
    if rest := paragraph[start:].rstrip():
        yield rest
