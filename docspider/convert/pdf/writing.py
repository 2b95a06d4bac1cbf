"""Writes a PDF's paragraphs and tables as Markdown, in sections that each cite their page."""

import dataclasses
import re
from collections.abc import Iterable

from docspider.convert.outline import Heading, Outline
from docspider.convert.pdf.inline import Joiner, code_of
from docspider.convert.pdf.lines import BULLET
from docspider.convert.pdf.model import Table, key_of
from docspider.convert.pdf.paragraphs import Paragraph
from docspider.convert.syntax import escape_line_starts, fence, plain, table_head, table_row
from docspider.records import Document


class Writer:
    """Writes one document, and keeps track of the lists and the table that are open."""

    def __init__(self, title: str, joiner: Joiner, section_words: int) -> None:
        self._title, self._joiner, self._limit = title, joiner, section_words
        self._outline = Outline(section_words, title, settled=True)
        self._items: list[Paragraph] = []  # those that are open, outermost first
        self._table: tuple[Table, str] | None = None  # the last block if it was a table, with its head
        self._page = 1

    def write(self, parts: Iterable[Paragraph | Table], notes: Iterable[str]) -> Document:
        for note in notes:
            self._on_pages(1, 1)
            self._outline.add(f"> {note}")
        for part in parts:
            if isinstance(part, Table):
                self._write_table(part)
            else:
                self._write_paragraph(part)
        document = self._outline.document()
        sections = tuple(
            dataclasses.replace(it, anchor=it.other_anchors[0], other_anchors=it.other_anchors[1:])
            if it.other_anchors
            else dataclasses.replace(it, anchor=f"page={self._page}")
            for it in document.sections
        )
        return dataclasses.replace(document, sections=sections)

    def _on_pages(self, first: int, last: int) -> None:
        """Note the pages of the next block. A section is cited by the first page that is noted for it."""
        self._outline.anchors += [f"page={page}" for page in (*range(first, last + 1), *range(self._page + 1, first))]
        self._page = max(self._page, last)

    def _write_paragraph(self, paragraph: Paragraph) -> None:
        outline, lines, first = self._outline, paragraph.lines, paragraph.lines[0]
        self._table = None
        self._on_pages(first.page, lines[-1].page)
        while self._items and (first.level or first.indent < self._items[-1].text_indent - 0.4 * first.size):
            self._close_item()
        if paragraph.kind == "heading":
            text = self._joiner.markdown(lines)
            is_title = first.page == 1 and key_of(first.text) == key_of(self._title)
            level = 1 if is_title else first.level + 1
            outline.begin(Heading(plain(text), level, is_title=is_title), f"{'#' * min(level, 6)} {text}")
        elif paragraph.kind == "code":
            outline.add(fence(code_of(lines)))
        else:
            marker, skip = first.words[0].text, 0
            if paragraph.kind == "item":
                number = re.fullmatch(r"([0-9]+)[.)]", marker)
                outline.enter(f"{number[1]}. " if number else "- ")
                self._items.append(paragraph)
                skip = bool(number or marker == "o" or BULLET.fullmatch(marker))  # "(a)" stays, as text may cite it
            outline.add_prose(escape_line_starts(self._joiner.markdown(lines, skip=skip)))

    def _close_item(self) -> None:
        self._items.pop()
        self._outline.leave()

    def _write_table(self, table: Table) -> None:
        while self._items:
            self._close_item()
        rows = [[self._joiner.markdown(cell) for cell in row] for row in table.rows]
        head, opens = table_head(rows[0]), True
        if self._table and table.page == self._table[0].page + 1 and len(rows[0]) == len(self._table[0].rows[0]):
            is_headed = all(line.is_bold for cell in table.rows[0] for line in cell)
            if head == self._table[1] or not is_headed:  # it goes on from the page before
                rows, head, opens = rows[head == self._table[1] :], self._table[1], False
        if opens and len(rows) == 1:
            self._on_pages(table.page, table.page)
            self._outline.add(head)
        for number, row in enumerate(rows[opens:]):
            self._on_pages(table.page, table.page)
            self._outline.add_row(table_row(row), head, opens=opens and not number)
        self._table = table, head
