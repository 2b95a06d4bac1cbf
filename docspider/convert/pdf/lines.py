"""Puts a page's words into lines, and the lines into reading order, column after column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, pairwise

from docspider.convert.pdf.model import Block, Font, Line, Page, Rule, Table, Word

WIDE_GAP = 0.9  # ems; the spaces of justified text are seldom wider
FEWEST_LINES = 3  # of a column

BULLET = re.compile("[-–*•◦▪▫■□●○‣⁃∙·➢➤►▶❖◆\ue000-\uf8ff]")  # symbol fonts put theirs in the private range
MARKER = re.compile(rf"{BULLET.pattern}|o|\(?(\d{{1,3}}|[a-z]|[ivx]{{2,4}})[.)]")  # of a list's item


def pieces_of(words: Iterable[Word], page: int) -> list[Line]:
    """The runs of words that follow each other closely on one baseline."""
    pieces: list[list[Word]] = []
    for word in words:
        last = pieces[-1][-1] if pieces else None
        if last and abs(word.y - last.y) < 0.6 * (size := max(word.size, last.size)):
            gap = max(word.left - last.right, last.left - word.right)
            if gap < WIDE_GAP * size:
                pieces[-1].append(word)
                continue
        pieces.append([word if word.spaced else word._replace(spaced=True)])
    return [Line([piece], page) for piece in pieces]


def with_underscores(page: Page) -> list[Word]:
    """The words, joined where a dash lies on the baseline between two. TeX draws its underscores like that."""
    by_height: dict[int, list[Rule]] = defaultdict(list)
    words, underlined = page.words, {(round(rule.bottom), round(rule.right / 2)) for rule in page.rules}
    for dash in page.dashes:
        if (round(dash.bottom), round(dash.left / 2)) not in underlined:
            by_height[round(dash.bottom)].append(dash)
    whole = list(words[:1])
    for word in words[1:]:
        last = whole[-1]
        near = (dash for offset in (-1, 0, 1) for dash in by_height.get(round(word.y) + offset, ()))
        is_close = abs(last.y - word.y) < 1 and word.left - last.right < word.size and word.text[0].isalnum()
        if is_close and any(last.right - 2 < it.left and it.right < word.left + 1 for it in near):
            whole[-1] = last._replace(text=f"{last.text}_{word.text}", right=word.right)
        else:
            whole.append(word)
    return [word._replace(order=order) for order, word in enumerate(whole)]


def drawn_bullets(dots: Sequence[Rule], pieces: Sequence[Line]) -> list[Line]:
    """A bullet for each dot that stands just before some text. Browsers draw them, and do not write them."""
    bullets = []
    for dot in dots[: len(pieces)]:
        beside = [it for it in pieces if it.y - 0.8 * it.size < dot.top and dot.bottom < it.y + 1]
        beside = [it for it in beside if it.right > dot.left - 2 * it.size]
        if (text := min(beside, key=lambda it: it.left, default=None)) and 0 < text.left - dot.right < 1.5 * text.size:
            word = text.words[0]._replace(text="•", left=dot.left, right=dot.right, font=Font())
            bullets.append(Line([[word]], text.page))
    return bullets


def joined(pieces: Iterable[Line]) -> list[Line]:
    """Whole lines from the top down, each made of the pieces on its baseline."""
    rows: list[list[Line]] = []
    for piece in sorted(pieces, key=lambda piece: piece.y):
        if rows and piece.y - rows[-1][0].y < 0.5 * max(piece.size, rows[-1][0].size):
            rows[-1].append(piece)
        else:
            rows.append([piece])
    return [row[0] if len(row) == 1 else _line_of(row) for row in rows]


def _line_of(row: list[Line]) -> Line:
    return Line([words for piece in sorted(row, key=lambda it: it.left) for words in piece.pieces], row[0].page)


def in_reading_order(blocks: Sequence[Block], edges: tuple[float, float], depth: int = 0) -> list[list[Block]]:
    """The page's columns and the bands across them, each with its lines and tables from the top down."""
    blocks = sorted(blocks, key=lambda block: block.y)
    for gutter in _gutters(blocks, edges) if depth < 3 else ():
        bands = _bands(blocks, gutter)
        if not any(sides for _, sides in bands):
            continue
        ordered = []
        for band, sides in bands:
            if not sides:
                ordered += in_reading_order(band, edges, depth + 1)
            for side in sides:
                own = min(block.left for block in side), max(block.right for block in side)
                ordered += in_reading_order(side, own, depth + 1)
        return ordered
    lines = joined(block for block in blocks if isinstance(block, Line))
    for line in lines:
        line.column = edges
    return [sorted([*lines, *(block for block in blocks if isinstance(block, Table))], key=lambda block: block.y)]


def _gutters(blocks: Sequence[Block], edges: tuple[float, float]) -> list[float]:
    """Where a further column may begin: places away from both edges at which several lines start."""
    left, right = edges
    starts = Counter(round(it.left) for it in blocks if 0.25 < (it.left - left) / (right - left or 1) < 0.75)
    return sorted(start - 1.5 for start, lines in starts.most_common(4) if lines >= FEWEST_LINES - 1)


def _bands(blocks: Sequence[Block], gutter: float) -> list[tuple[list[Block], list[list[Block]]]]:
    """The page from the top down, each band with its two sides if it is set in columns."""
    across = {round(block.y) for block in blocks if block.left < gutter < block.right}
    bands: list[tuple[list[Block], list[list[Block]]]] = []
    for is_across, group in groupby(blocks, lambda block: round(block.y) in across):
        band = list(group)
        left, right = [it for it in band if it.left < gutter], [it for it in band if it.left >= gutter]
        if not is_across and _are_columns(left, right):
            bands.append((band, [left, right]))
        elif bands and not bands[-1][1]:
            bands[-1][0].extend(band)
        else:
            bands.append((band, []))
    return bands


def _are_columns(left: Sequence[Block], right: Sequence[Block]) -> bool:
    """Whether two sides are read one after the other, and are not the cells of a table."""
    sides = [[block for block in side if isinstance(block, Line)] for side in (left, right)]
    if len(sides[0]) < FEWEST_LINES or len(sides[1]) < FEWEST_LINES - 1:
        return False
    drawn = sorted((line.words[0].order, number) for number, side in enumerate(sides) for line in side)
    crossings = sum(one[1] != other[1] for one, other in pairwise(drawn))
    if crossings <= 1 + len(drawn) // 30:  # a table is drawn row by row, so it crosses often
        return True
    widths = [max(line.right for line in side) - min(line.left for line in side) for side in sides]
    return min(widths) > 0.8 * max(widths) and all(map(_is_prose, sides, widths))


def _is_prose(lines: Sequence[Line], width: float) -> bool:
    full = [line for line in lines if line.right - line.left > 0.8 * width and len(line.words) > 3]
    return len(full) >= max(2 * FEWEST_LINES, 0.7 * len(lines)) and not any(line.is_mono for line in full)
