"""Gathers lines into paragraphs, list items and code, across columns and pages."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from docspider.convert.pdf.lines import BULLET, MARKER
from docspider.convert.pdf.model import Block, Line, Table

_SENTENCE_END = re.compile(r"[.!?:。][\"”’)]?\d{0,3}$")
_FOOTNOTE = re.compile(r"\[?\d{1,3}(?![\d.])|[*†‡]")


@dataclass
class Paragraph:
    """Lines that belong together."""

    kind: Literal["heading", "prose", "item", "code"]
    lines: list[Line]

    @property
    def text_indent(self) -> float:
        """Where its text begins, which for an item is after the marker."""
        first = self.lines[0]
        return first.words[self.kind == "item"].left - first.column[0]


def mark_footnotes(column: Sequence[Block], body_size: float) -> None:
    """Mark the small lines at a column's foot, from the first that opens with a note's number."""
    small: list[Line] = []
    for block in reversed(column):
        if not isinstance(block, Line) or block.size > 0.93 * body_size:
            break
        small.insert(0, block)
    is_note = False
    for line in small if len(small) < len(column) else ():
        line.is_footnote = is_note = is_note or bool(_FOOTNOTE.match(line.text) and not line.words[0].font.mono)


def paragraphs_of(blocks: Sequence[Block]) -> Iterator[Paragraph | Table]:
    """Footnotes come after the paragraph that they interrupt."""
    spacing = _usual_spacing(blocks)
    current: Paragraph | None = None
    notes: list[Paragraph] = []
    for block in blocks:
        if isinstance(block, Line) and block.is_footnote:
            if not notes or _FOOTNOTE.fullmatch(block.words[0].text) or notes[-1].lines[-1].page != block.page:
                notes.append(Paragraph("prose", []))
            notes[-1].lines.append(block)
        elif current and isinstance(block, Line) and _continues(current, block, spacing):
            current.lines.append(block)
        else:
            yield from [current, *notes] if current else notes
            current, notes = None, []
            if isinstance(block, Table):
                yield block
            else:
                current = _begun_by(block)
    yield from [current, *notes] if current else notes


def _usual_spacing(blocks: Sequence[Block]) -> float:
    """The step from a line to the next of its paragraph, in ems."""
    steps = Counter(
        round((below.y - line.y) / line.size, 1)
        for line, below in pairwise(blocks)
        if isinstance(line, Line) and isinstance(below, Line) and below.text[0].islower() and not line.is_mono
        if 0.9 * line.size < below.y - line.y < 2.6 * line.size and _is_full(line, below)
    )
    return max(steps, key=steps.__getitem__, default=1.2)


def _begun_by(line: Line) -> Paragraph:
    if line.level:
        return Paragraph("heading", [line])
    if _opens_item(line):
        return Paragraph("item", [line])
    return Paragraph("code" if _is_code(line) else "prose", [line])


def _opens_item(line: Line) -> bool:
    if len(line.words) < 2 or not MARKER.fullmatch(line.words[0].text):
        return False
    marker, first = line.words[:2]
    if marker.text == "o":  # Word's second bullet is a letter in Courier
        return marker.font.mono and not first.font.mono
    return not (marker.font.mono and first.font.mono) and (first.spaced or not marker.text.isascii())


def _is_code(line: Line) -> bool:
    """Symbols that the code's font lacks are set in another."""
    words = line.words
    return any(it.font.mono for it in words) and all(
        it.font.mono or not (it.text.isascii() or it.text.isalpha()) for it in words
    )


def _continues(paragraph: Paragraph, line: Line, spacing: float) -> bool:
    last = paragraph.lines[-1]
    if (
        line.level
        or last.level
        or abs(line.size - last.size)
        > (0.2 if line.is_mono != last.is_mono or any(it.size == last.size for it in line.words) else 0.08) * last.size
    ):
        return False
    turns = line.page != last.page or line.y < last.y  # to the next page or column
    step = 0 if turns else (line.y - last.y) / max(line.size, last.size)
    is_next = step < spacing + 0.22
    if paragraph.kind == "code":
        if _is_code(line):
            return step < 3.2 * spacing
        is_within = line.indent > min(it.indent for it in paragraph.lines) - 1
        return is_next and not turns and is_within and line.words[0].font.mono and len(paragraph.lines) > 1
    if not is_next or not _is_full(last, line):
        return False
    shift = line.indent - (last.indent if len(paragraph.lines) > 1 else paragraph.text_indent)
    if _opens_item(line):  # unless a dash or a number merely happens to start the line
        is_bullet = BULLET.fullmatch(line.words[0].text) and line.words[0].text not in "-–*"
        if is_bullet or abs(shift) > 2 or len(line.pieces) > 1 or _SENTENCE_END.search(last.text):
            return False
    if turns:
        return not (_SENTENCE_END.search(last.text) or _is_code(line)) or (line.text[0].islower() and not line.is_mono)
    is_new = (_SENTENCE_END.search(last.text) and not line.text[0].islower()) or _is_code(line)
    return not (
        is_new
        and (
            shift > 0.7 * line.size
            or (shift < -0.7 * line.size and (len(paragraph.lines) > 1 or paragraph.kind == "item"))
        )
    )


def _is_full(line: Line, below: Line) -> bool:
    """Whether a line may have ended for lack of room for the next word."""
    left, right = line.column
    next_word = below.words[0]
    width = next((it.left for it in below.words[1:] if it.spaced), below.right) - next_word.left
    room = right - line.right - min(width, right - left)
    is_unfinished = below.text[0].islower() and not below.is_mono and not _SENTENCE_END.search(line.text)
    return room < (0.35 if is_unfinished else 0.08) * (right - left) or line.text.endswith("-")
