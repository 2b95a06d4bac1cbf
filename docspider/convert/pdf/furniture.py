"""Drops what only serves paper: running headers and footers, page numbers, and the printed contents."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from docspider.convert.pdf.lines import joined
from docspider.convert.pdf.model import Block, Line, key_of, text_of

DEEPEST = 3  # lines of a header or footer
NEAR = 6  # points
LONG_INDEX = 12  # entries with leaders on a page, which make an index at either end of a document

_NUMBER = re.compile(r"\d+|^[ivxlc]+\b|\b[ivxlc]+$")
_PAGE_NUMBER = re.compile(r"(?:\w{1,2}[-–])?(\d{1,5})(?:, ?\d+)*|[ivxlc]+")
_LEADERS = re.compile(rf"(.*?)(?: ?[.·…_]){{3}} ?({_PAGE_NUMBER.pattern})")
_LABEL = re.compile(r"^(?:\w+ )?(?:[A-Z]|\d+)(?:\.\d+)*[.:]? ")  # as in "Chapter 2. " and "A.1 "


def without_margins(pages: Sequence[list[Block]], body_size: float) -> list[list[Block]]:
    """The pages without the outermost lines at a height where they mostly repeat a text or count themselves."""
    by_height: dict[int, list[Line]] = defaultdict(list)
    in_use: dict[int, set[int]] = defaultdict(set)  # height → the pages that have anything there
    for blocks in pages:
        for block in blocks:
            in_use[round(block.y)].add(block.page)
        for line in _outermost(blocks):
            height = round(line.y)
            by_height[next((it for it in (height - 1, height + 1) if it in by_height), height)].append(line)
    running: list[Line] = []
    for height, lines in by_height.items():
        near = set().union(*(in_use[other] for other in range(height - NEAR, height + NEAR + 1)))
        is_margin = len(lines) >= max(2, min(0.2 * len(pages), 8), 0.6 * len(near))  # else a heading often opens a page
        running += lines if is_margin and _repeat(lines) else ()
    running += [line for lines in by_height.values() for line in lines if line.text == str(line.page)]
    gone = {(line.page, word.order) for line in running if line.size < 1.25 * body_size for word in line.words}
    kept = [[it for it in own if not (isinstance(it, Line) and (it.page, it.words[0].order) in gone)] for own in pages]
    return kept if any(kept) else list(pages)


def _repeat(lines: Sequence[Line]) -> bool:
    """Whether most of the lines say what another does, or count the pages."""
    texts = Counter(_NUMBER.sub("", line.text) for line in lines)
    offsets = Counter(offset for line in lines for offset in _offsets(line))
    repeated = sum(
        texts[_NUMBER.sub("", line.text)] > 1 or any(offsets[it] > 2 for it in _offsets(line))
        for line in lines
        if not (line.is_bold and len(line.pieces) > 2 and not _offsets(line))  # a long table repeats its head too
    )
    return repeated >= 0.7 * len(lines)


def _outermost(blocks: Sequence[Block]) -> Iterator[Line]:
    """The first and the last few lines of a page, as far as a gap parts them from the rest."""
    tables = [block for block in blocks if not isinstance(block, Line)]
    rows: list[Block] = [*joined(it for it in blocks if isinstance(it, Line)), *tables]
    rows.sort(key=lambda block: block.y)
    found: dict[Line, None] = {}
    for side in (rows, rows[::-1]):
        pending = []
        for line, inner in zip(side[:DEEPEST], [*side[1:], None], strict=False):
            if not isinstance(line, Line):
                break
            pending.append(line)
            if not isinstance(inner, Line) or abs(inner.y - line.y) > 1.6 * line.size:
                found |= dict.fromkeys(pending)
    return iter(found)


def _offsets(line: Line) -> set[int]:
    """How far the numbers at a line's ends are from the number of its page."""
    ends = text_of(line.pieces[0]).partition(" | ")[0], line.words[-1].text  # "2 Setup" is a heading
    return {int(word) - line.page for word in ends if word.isdecimal() and len(word) < 6}


def drop_contents(pages: Sequence[list[Block]]) -> None:
    """Drop the lists of titles with page numbers. Other figures behind leaders stay."""
    lines = [[block for block in blocks if isinstance(block, Line)] for blocks in pages]
    entries = [{line: entry for line in own if (entry := _entry(line, len(pages)))} for own in lines]
    others = (line for own, listed in zip(lines, entries, strict=True) for line in own if line not in listed)
    titles = {_title_key(line.text) for line in others if len(line.text) < 120}
    for index, (blocks, listed) in enumerate(zip(pages, entries, strict=True)):
        numbers = [number for _, number in listed.values()]
        ascends = sum(one <= other for one, other in pairwise(numbers)) >= 0.8 * (len(numbers) - 1)
        named = sum(_title_key(title) in titles for title, _ in listed.values())
        with_leaders, margin = sum(bool(_LEADERS.fullmatch(line.text)) for line in listed), max(4, 0.15 * len(pages))
        is_front, is_back = index < margin, index >= len(pages) - margin
        is_contents = ascends and (named >= max(2, 0.5 * len(listed)) or (is_front and with_leaders >= 3))
        if not (is_contents or (with_leaders >= LONG_INDEX and (is_front or is_back))):
            continue
        places = [place for place, block in enumerate(blocks) if block in listed]
        gone = {*places, *(n for one, other in pairwise(places) if other - one <= 3 for n in range(one, other))}
        if places[0] and isinstance(above := blocks[places[0] - 1], Line) and len(above.words) <= 4:
            gone.add(places[0] - 1)  # "Contents", in whatever language
        blocks[:] = [block for place, block in enumerate(blocks) if place not in gone]


def _entry(line: Line, pages: int) -> tuple[str, int] | None:
    """The title and the page that a line of the contents gives."""
    if not line.text[-1].isalnum() or len(line.text) > 500:
        return None
    if found := _LEADERS.fullmatch(line.text):
        title, number = found[1], found[3]
    elif len(line.pieces) > 1 and (found := _PAGE_NUMBER.fullmatch(text_of(line.pieces[-1]))):
        title, number = line.text.removesuffix(found[0]), found[1]
    else:
        return None
    return (title, int(number or 0)) if int(number or 0) <= pages else None


def _title_key(text: str) -> str:
    return key_of(_LABEL.sub("", text))
