"""Assembling blocks of Markdown into a document and its sections. Every converter writes through this."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from docspider.convert.syntax import LINK, MARK, escape, without_links
from docspider.records import Document, Section, SectionKind

_MAX_INDENT = 16  # containers; deeper ones are written level with their parent
_MAX_HEADING = 200  # characters of a heading in a section's path
_WORD = re.compile(rf"(?:{LINK.pattern}|`[^`\n]{{1,200}}`|\S){{1,400}}\s*")


@dataclass(slots=True)
class Heading:
    """What starts a section."""

    title: str
    level: int = 7  # entries and rows lie below any heading
    anchor: str = ""
    kind: SectionKind = "text"
    symbols: tuple[str, ...] = ()


@dataclass(slots=True)
class _Scope:
    heading: Heading
    path: tuple[str, ...]
    depth: int  # it ends with the container that it began in


@dataclass(slots=True)
class _Draft:
    scope: _Scope
    start: int
    symbols: tuple[str, ...] = ()
    end: int = 0
    words: int = 0
    text: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)


class Outline:
    def __init__(self, section_words: int) -> None:
        self.anchors: list[str] = []  # ids met since the last block
        self._limit = max(1, section_words)
        self._parts: list[str] = []
        self._size = 0
        self._markers: list[str] = []  # per open container: what the next line starts with
        self._indents: list[str] = []  # and what later lines start with
        self._scopes = [_Scope(Heading("", 0), (), 0)]
        self._drafts: list[_Draft] = []
        self._draft: _Draft | None = None
        self._tight = False

    @property
    def in_entry(self) -> bool:
        return self._scopes[-1].heading.kind != "text"

    def enter(self, marker: str = "", *, tight: bool = False) -> None:
        """Open a list item (`- `), a quotation (`> `) or, with no marker, a mere scope."""
        if len(self._markers) >= _MAX_INDENT:
            marker = ""
        self._markers.append(marker)
        self._indents.append(marker if marker == "> " else " " * len(marker))
        self._tight = self._tight or tight

    def leave(self) -> None:
        self._markers.pop()
        self._indents.pop()
        self._tight = False
        while self._scopes[-1].depth > len(self._markers):
            self._scopes.pop()
            self._draft = None

    def begin(self, heading: Heading, markdown: str = "") -> None:
        """Start a section. `markdown` is its heading as written, which is no part of the section's text."""
        depth = len(self._markers)
        while self._scopes[-1].depth == depth and self._scopes[-1].heading.level >= heading.level:
            self._scopes.pop()
        parent = self._scopes[-1]
        heading.anchor = heading.anchor or parent.heading.anchor
        title = heading.title if len(heading.title) <= _MAX_HEADING else heading.title[:_MAX_HEADING] + "…"
        self._scopes.append(_Scope(heading, (*parent.path, title), depth))
        self._start().symbols = heading.symbols
        if markdown:
            self._write(markdown, "\n\n", shown=title != heading.title)

    def add(self, block: str, *, gap: str = "\n\n", header: str = "") -> None:
        """Append a block that is never cut. `header` is repeated before it if it is the first of a section."""
        text = without_links(block)
        words = text.count(" ") + 1 if "\n" not in text else len(text.split())
        draft = self._draft
        if draft is None or (draft.words + words > self._limit and draft.words * 8 > self._limit):
            draft = self._start()
        if header and not draft.text:
            draft.text.append(self._indented(without_links(header), draft.scope.depth))
            draft.words += header.count(" ") // 2
        draft.words += words
        self._write(block, gap, text=text)

    def add_row(self, row: str, head: str, *, opens: bool, heading: Heading | None = None) -> None:
        """Append a table's row, after the table's head if it `opens` it. With a heading it is a section of its own."""
        if heading:
            self.enter()
            self.begin(heading)
        if opens:
            self.add(f"{head}\n{row}")
        else:
            self.add(row, gap="\n", header=head)
        if heading:
            self.leave()

    def add_prose(self, block: str, *, gap: str = "\n\n") -> None:
        """Append a paragraph, which is cut between sentences if it is longer than a section."""
        if len(block) < 2 * self._limit or (len(block) < 12 * self._limit and len(block.split()) <= self._limit):
            self.add(block, gap=gap)
            return
        for piece in _pieces(block, self._limit):
            self.add(piece, gap=gap)
            gap = "\n\n"

    def document(self, title: str, *, fallback: str = "") -> Document:
        """The finished page. It is named by its first heading, or by `title` if that heading names only a part."""
        top = next((draft.scope.heading for draft in self._drafts if draft.scope.path), None)
        title, lead = " ".join(title.split()), ""
        if top and top.kind == "text" and (top.level == 1 or not title or _same_name(top.title, title)):
            title = top.title
        elif title and self._parts:
            lead = f"# {escape(title)}\n\n"
        title = title or fallback
        sections = tuple(
            Section(
                anchor=draft.scope.heading.anchor,
                headings=draft.scope.path or ((title,) if title else ()),
                text="".join(draft.text),
                start=draft.start + len(lead) if draft.start or draft.scope.path else 0,
                end=draft.end + len(lead),
                kind=draft.scope.heading.kind,
                symbols=draft.symbols,
                other_anchors=tuple(
                    name for name in dict.fromkeys(draft.anchors) if name != draft.scope.heading.anchor
                ),
            )
            for draft in self._finished()
        )
        return Document(title, lead + "".join(self._parts) + "\n" * bool(self._parts), sections)

    def _finished(self) -> list[_Draft]:
        drafts = [draft for draft in self._drafts if draft.end]
        if drafts:
            drafts[-1].anchors += self.anchors
        return drafts

    def _start(self) -> _Draft:
        self._draft = _Draft(self._scopes[-1], self._size)
        self._drafts.append(self._draft)
        return self._draft

    def _write(self, block: str, gap: str, *, text: str = "", shown: bool = True) -> None:
        draft = self._drafts[-1]
        if self._tight:
            gap, self._tight = "\n", False
        if self._parts:
            self._parts.append(separator := self._gap(gap, 0))
            self._size += len(separator)
        if not draft.end:
            draft.start = self._size
        if shown:
            if draft.text:
                draft.text.append(self._gap(gap, draft.scope.depth))
            draft.text.append(self._indented(text or without_links(block), draft.scope.depth))
        self._parts.append(block := self._indented(block.replace(MARK, ""), 0))
        self._size += len(block)
        draft.end = self._size
        if self._markers:
            self._markers = [_Continued(indent) if indent == "> " else indent for indent in self._indents]
        if self.anchors:
            draft.anchors += self.anchors
            self.anchors.clear()

    def _gap(self, gap: str, depth: int) -> str:
        if gap == "\n" or "> " not in self._indents:
            return gap
        pairs = zip(self._markers[depth:], self._indents[depth:], strict=True)
        begun = (indent for marker, indent in pairs if isinstance(marker, _Continued) or not marker.strip())
        return f"\n{''.join(begun).rstrip()}\n"

    def _indented(self, block: str, depth: int) -> str:
        if depth >= len(self._markers):
            return block
        if "\n" in block:
            block = _prefix_lines(block.split("\n"), "".join(self._indents[depth:]))
        return "".join(self._markers[depth:]) + block


class _Continued(str):
    """The marker of a quotation that already holds a block."""

    __slots__ = ()


def _prefix_lines(lines: Sequence[str], indent: str) -> str:
    blank = indent.rstrip()
    return "\n".join([lines[0], *(indent + line if line else blank for line in lines[1:])])


def _same_name(heading: str, title: str) -> bool:
    heading, title = heading.casefold(), title.casefold()
    return heading in title or title in heading


def _pieces(paragraph: str, limit: int) -> Iterator[str]:
    """Runs of at most `limit` words that end with a sentence or a line where they can, and never inside a link."""
    start = words = 0
    for word in _WORD.finditer(paragraph):
        words += max(1, len(word[0]) // 8 if MARK not in word[0] else word[0].count(" "))
        ends = "\n" in word[0] or word[0].rstrip().endswith((".", "!", "?", "。"))
        if words >= limit or (ends and words * 4 >= limit * 3):
            yield paragraph[start : word.end()].rstrip()
            start, words = word.end(), 0
    if rest := paragraph[start:].rstrip():
        yield rest
