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
            if notes and not _FOOTNOTE.fullmatch(block.words[0].text) and _continues(notes[-1], block, spacing):
                notes[-1].lines.append(block)
            else:
                notes.append(_begun_by(block))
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
    is_mixed = line.is_mono != last.is_mono or any(word.size == last.size for word in line.words)
    if line.level or last.level or abs(line.size - last.size) > (0.2 if is_mixed else 0.08) * last.size:
        return False
    turns = line.page != last.page or line.y < last.y  # to the next page or column
    step = 0 if turns else (line.y - last.y) / max(line.size, last.size)
    is_next = step < spacing + (0.5 if _is_unfinished(last, line) else 0.22)  # inline code can make a line higher
    if paragraph.kind != "code":
        return is_next and _is_full(last, line) and _continues_text(paragraph, line, turns=turns)
    if _is_code(line):
        return step < 3.2 * spacing
    # Within a listing, a comment or a placeholder may be set in another font.
    is_within = len(paragraph.lines) > 1 and line.indent > paragraph.lines[0].indent - 1
    return is_next and not turns and is_within and line.words[0].font.mono


def _continues_text(paragraph: Paragraph, line: Line, *, turns: bool) -> bool:
    """Whether a line that closely follows a full one belongs to its paragraph."""
    last, is_second = paragraph.lines[-1], len(paragraph.lines) == 1
    shift = line.indent - (paragraph.text_indent if is_second else last.indent)
    has_ended = bool(_SENTENCE_END.search(last.text))
    if _opens_item(line):  # unless a dash or a number merely happens to start the line
        is_bullet = BULLET.fullmatch(line.words[0].text) and line.words[0].text not in "-–*"
        if is_bullet or abs(shift) > 2 or len(line.pieces) > 1 or has_ended:
            return False
    if not (_is_code(line) or (has_ended and not line.text[0].islower())):
        return True
    had_indent = is_second and paragraph.kind == "prose" and shift < 0  # as the first line of a paragraph may
    return not turns and (had_indent or abs(shift) < 0.7 * line.size)


def _is_full(line: Line, below: Line) -> bool:
    """Whether a line may have ended for lack of room for the next word."""
    left, right = line.column
    next_word = below.words[0]
    width = next((it.left for it in below.words[1:] if it.spaced), below.right) - next_word.left
    room = right - line.right - min(width, right - left)
    slack = 0.35 if _is_unfinished(line, below) else 0.2 if line.text[-1].islower() and not below.is_mono else 0.08
    return room < slack * (right - left) or line.text.endswith("-")


def _is_unfinished(line: Line, below: Line) -> bool:
    return below.text[0].islower() and not below.words[0].font.mono and not _SENTENCE_END.search(line.text)
