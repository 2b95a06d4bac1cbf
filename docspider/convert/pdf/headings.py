"""Finds the headings: those that the bookmarks name, and those that their type sets off."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from docspider.convert.pdf.lines import BULLET
from docspider.convert.pdf.model import Block, Bookmark, Line, key_of, text_of

MOST_LINES = 3
LONGEST = 160  # characters
LARGER = 1.12  # times the size of the prose

_NUMBERED = re.compile(r"((?:\d{1,2}|[A-Z](?=\.\d))(?:\.\d{1,3})*)\.? +\S")
_LABEL = re.compile(r"(?:[^\W\d]+ )?(?:\d+|[A-Z]|[IVXL]+)(?:\.\d+)*[.:)]?")  # as in "Chapter 2" and "A.1"
_CAPTION = re.compile(  # of a table, a figure or a note
    r"[^\W\d]+\.? [A-Z\d]+([-.]\d+)+[.:]? |(Table|Figure|Example|Listing) \d"
    r"|(?i:note|notice|tip|hint|important|caution|warning|danger|attention)\W*$"
)

_Style = tuple[float, bool]  # size, and whether it is bold


def mark_headings(pages: Sequence[list[Block]], bookmarks: Sequence[Bookmark], body_size: float) -> None:
    """Give each heading's line its level. A heading of several lines becomes one line."""
    for mark in bookmarks:
        if 0 < mark.page <= len(pages) and key_of(mark.title):
            _ = any(_mark(blocks, mark) for blocks in pages[mark.page - 1 : mark.page + 1])
    marked = [it for blocks in pages for it in blocks if isinstance(it, Line) and it.level]
    by_style: dict[_Style, Counter[int]] = defaultdict(Counter)
    for line in marked:
        by_style[_style(line)][line.level] += 1
    has_outline = len(marked) >= max(3, len(pages) / 10)
    found = [
        _make_heading(blocks, run, 1)
        for blocks in pages
        for run in list(_set_off(blocks, body_size))
        if not has_outline
        or _belongs_in_outline(run[0], body_size, 2 if _style(run[0]) in by_style else marked[0].page)
    ]
    levels = {style: counts.most_common(1)[0][0] for style, counts in by_style.items()}
    uses = Counter(map(_style, found))
    for style in sorted(uses.keys() - levels.keys(), reverse=True):
        # A style that is used once, as on a cover, takes no level away from the others.
        above = (level for other, level in levels.items() if other > style and uses[other] != 1)
        levels[style] = max(above, default=0) + 1
    for line in found:
        number = _NUMBERED.match(line.text)
        line.level = max(levels[_style(line)], number[1].count(".") + 1 if number else 0)


def _mark(blocks: list[Block], mark: Bookmark) -> bool:
    """Make a heading of the lines that say what a bookmark does. False if the page has none."""
    wanted, matches = {key_of(mark.title), key_of(_unlabelled(mark.title))} - {""}, []
    for start in range(len(blocks)):
        run: list[Line] = []
        for line in blocks[start : start + MOST_LINES + 1]:
            if not isinstance(line, Line) or line.level:
                break
            run.append(line)
            text = " ".join(it.text for it in run)
            keys = key_of(text), key_of(_unlabelled(text))
            if wanted.intersection((*keys, key_of(text_of(line.pieces[0])) if line is run[0] else "")):
                matches.append(run)
                break
            if not any(title.startswith(key) for title in wanted for key in keys):
                break

    def fit(run: list[Line]) -> tuple[float, ...]:
        is_at_mark = mark.y is not None and run[0].page == mark.page and -30 < run[-1].y - mark.y < 60
        is_whole = key_of(_unlabelled(" ".join(line.text for line in run))) in wanted  # not a name and its summary
        return run[-1].size, is_at_mark, run[-1].is_bold, is_whole, run[0].size >= 0.6 * run[-1].size and len(run)

    if matches:
        above = blocks[: blocks.index(_make_heading(blocks, max(matches, key=fit), mark.level))]
        words = [it.text for it in above if isinstance(it, Line) and not it.level and it.text.isupper()]
        if mark.level == 1 and len(" ".join(words).split()) == len(above) <= 2:
            del blocks[: len(above)]  # "CHAPTER" and "ONE", which would end the chapter before
    return bool(matches)


def _unlabelled(text: str) -> str:
    found = _LABEL.match(text)
    return text[found.end() :] if found and text[found.end() : found.end() + 1] in ("", " ") else text


def _set_off(blocks: Sequence[Block], body_size: float) -> Iterator[list[Line]]:
    """The short runs of larger or bold lines that stand apart from the text above them."""
    runs: list[list[Line]] = []
    for above, line in zip([None, *blocks], blocks, strict=False):
        if not isinstance(line, Line) or line.level:
            continue
        if not (line.size >= LARGER * body_size or (line.is_bold and line.size > 0.95 * body_size)):
            continue
        step = line.y - above.y if isinstance(above, Line) and line.y > above.y else 1000
        last = runs[-1][-1] if runs and runs[-1][-1] is above else None
        wraps = last and _style(last) == _style(line) and step < 1.5 * line.size and not _NUMBERED.match(line.text)
        if wraps or (last and _LABEL.fullmatch(last.text) and last.size >= LARGER * body_size):
            runs[-1].append(line)
        elif step > 1.4 * body_size:
            runs.append([line])
    for run in runs:
        text, is_larger = " ".join(line.text for line in run), run[0].size >= LARGER * body_size
        is_short = len(run) <= MOST_LINES and len(text) <= LONGEST and sum(map(str.isalpha, text)) > 1
        is_in_cells = len(run[0].pieces) > 1 + bool(_LABEL.match(text))
        is_sentence = text.endswith((".", ",", ";", ":", "-")) and not is_larger
        is_term = not is_larger and not _NUMBERED.match(text) and (run[0].indent > 2 * body_size or run[0].is_mono)
        if is_short and not (is_in_cells or is_sentence or is_term or BULLET.match(text) or _CAPTION.match(text)):
            yield run


def _belongs_in_outline(line: Line, body_size: float, first_page: int) -> bool:
    """Whether a line is a heading although the bookmarks, which often stop at some depth, leave it out."""
    is_larger = line.size >= LARGER * body_size and not line.words[0].font.mono
    return line.page >= first_page and (is_larger or bool(_NUMBERED.match(line.text)))


def _make_heading(blocks: list[Block], run: list[Line], level: int) -> Line:
    heading = Line([piece for line in run for piece in line.pieces], run[0].page)
    heading.level, heading.y, heading.size, heading.column = level, run[-1].y, run[-1].size, run[0].column
    start = blocks.index(run[0])
    blocks[start : start + len(run)] = [heading]
    return heading


def _style(line: Line) -> _Style:
    return round(line.size * 2) / 2, line.is_bold
