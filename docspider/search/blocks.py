"""Splits a section's Markdown into the pieces from which excerpts are built."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from docspider.markup import FENCE_LINE, LIST_ITEM, TABLE_ROW, TABLE_RULE, closing_fence

_SENTENCE_END = re.compile(r"(?<=[.!?]) +(?=[^a-z])|(?<=[。！？])|\n")


class Piece(NamedTuple):
    """A range of a section's text that an excerpt takes or leaves as a whole.

    `before` and `after` go around any run of pieces from the same block: a table's header, or code fences.
    """

    start: int
    end: int
    before: str = ""
    after: str = ""
    is_code: bool = False
    item: int | None = None  # the number of the piece that opens the list item, for a later piece of it


def pieces(text: str, room: int) -> list[Piece]:
    """Split text into paragraphs, list items, table rows and code blocks.

    One that exceeds `room` is split further, into sentences or lines.
    """
    found: list[Piece] = []
    item = None
    for block in _blocks(text):
        if opens := text.startswith("- ", block.start):
            item = len(found)
        elif not text.startswith(" ", block.start):
            item = None
        for n, small in enumerate(_fitted(text, block, room)):
            found.append(small if item is None or (opens and not n) else small._replace(item=item))
    return found


def _blocks(text: str) -> Iterator[Piece]:
    lines = [(line.start(), line.end(), line[0]) for line in re.finditer(".+", text)]
    n, header = 0, ""
    while n < len(lines):
        start, end, line = lines[n]
        n += 1
        if fence := FENCE_LINE.match(line):
            while n < len(lines):
                _, end, inner = lines[n]
                n += 1
                if inner.strip(" \t>").startswith(fence["fence"]) and not inner.strip(" \t>" + fence["fence"][0]):
                    break
        elif TABLE_ROW.match(line):
            if n < len(lines) and TABLE_RULE.match(lines[n][2]):
                header = text[start : lines[n][1]] + "\n"
                n += 1
            else:
                yield Piece(start, end, header)
            continue
        elif line.strip(" >"):
            while n < len(lines) and lines[n][0] == end + 1 and _continues(lines[n][2]):
                end = lines[n][1]
                n += 1
        else:
            continue
        header = ""
        yield Piece(start, end, is_code=bool(fence))


def _continues(line: str) -> bool:
    return bool(line.strip(" >")) and not (TABLE_ROW.match(line) or LIST_ITEM.match(line) or FENCE_LINE.match(line))


def _fitted(text: str, block: Piece, room: int) -> Iterator[Piece]:
    fence = FENCE_LINE.match(text[block.start : block.end].partition("\n")[0])
    # Prose is split sooner, to leave room for a second passage.
    if len(block.before) + block.end - block.start <= (room if fence or block.before else room // 2):
        yield block
        return
    start, end, before, after = block.start, block.end, block.before, ""
    if fence and "\n" in text[start:end]:
        opening, *_, closing = text[start:end].split("\n")
        before, after = f"{opening}\n", f"\n{closing_fence(fence)}"
        start, end = start + len(before), end - (len(closing) + 1) * closing.strip(" \t>").startswith(fence["fence"])
    if len(before + after) > room // 2:
        before = after = ""
    width = max(1, (room if fence else room * 2 // 3) - len(before + after))
    breaks = (re.compile("\n") if fence else _SENTENCE_END).finditer(text, start, end)
    for stop, following in (*(found.span() for found in breaks), (end, end)):
        while start < stop:
            cut = stop if stop - start <= width else max(text.rfind(" ", start + 1, start + width), 0) or start + width
            yield Piece(start, cut, before, after, block.is_code)
            start = cut
        start = following
