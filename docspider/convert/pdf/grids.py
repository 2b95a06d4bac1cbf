"""Tables whose cells have lines drawn around them."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from docspider.convert.pdf.lines import joined, pieces_of
from docspider.convert.pdf.model import Line, Page, Rule, Table, Word
from docspider.convert.pdf.tables import split_rows

NEAR = 3.0  # points; lines that come closer than this meet
MOST_RULES = 400  # on a page, after those in one line are merged; more make a chart


def take_grids(page: Page) -> list[Table]:
    """The page's ruled tables. Their words are taken from the page."""
    across = _merged(rule for rule in page.rules if rule.right - rule.left > rule.bottom - rule.top)
    upright = (_flipped(rule) for rule in page.rules if rule.right - rule.left <= rule.bottom - rule.top)
    down = [_flipped(rule) for rule in _merged(upright)]
    page.rules, tables = across, []
    if len(across) + len(down) > MOST_RULES:
        return []
    for own_across, own_down in _meeting(across, down):
        xs = _distinct(
            [*(it.left for it in own_down), min(it.left for it in own_across), max(it.right for it in own_across)]
        )
        ys = _distinct(
            [*(it.top for it in own_across), min(it.top for it in own_down), max(it.bottom for it in own_down)]
        )
        inside = [it for it in page.words if xs[0] < (it.left + it.right) / 2 < xs[-1] and ys[0] < _middle(it) < ys[-1]]
        if len(xs) > 2 and (rows := _rows(inside, xs, ys, own_down, page.number)):
            tables.append(Table(rows, page.number, xs[0], xs[-1], ys[0]))
            taken = {word.order for word in inside}
            page.words = [word for word in page.words if word.order not in taken]
    return tables


def _rows(
    words: Sequence[Word], xs: Sequence[float], ys: Sequence[float], down: Sequence[Rule], page: int
) -> list[list[list[Line]]]:
    """The cells' lines; empty if the grid is only a frame around some text."""
    by_row: dict[int, list[Word]] = defaultdict(list)
    for word in words:
        by_row[bisect(ys, _middle(word)) - 1].append(word)
    rows = []
    for number in sorted(by_row):
        middle = (ys[number] + ys[number + 1]) / 2
        walls = sorted([xs[0], *(rule.left for rule in down if rule.top < middle < rule.bottom)])
        cells: list[list[Word]] = [[] for _ in xs[1:]]
        for word in by_row[number]:  # a cell that spans columns belongs to the first of them
            wall = walls[max(bisect(walls, word.left + min(NEAR, (word.right - word.left) / 2)) - 1, 0)]
            cells[min(bisect(xs, wall + 0.1), len(cells)) - 1].append(word)
        rows.append([joined(pieces_of(cell, page)) for cell in cells])
    used = [column for column in range(len(xs) - 1) if any(row[column] for row in rows)]
    rows = [[row[column] for column in used] for row in rows]
    if not any(sum(map(bool, row)) > 1 for row in rows):
        return []
    if len(rows) <= 2 and min(map(len, rows[-1][:2])) > 2:  # only the head has a line under it
        rows[-1:] = split_rows(rows[-1])
    return rows


def _meeting(across: Sequence[Rule], down: Sequence[Rule]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """The groups of lines that touch each other, smallest first, so that a frame does not take the table within it."""
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for wall in down:
        met = {it for it in across if it.left - NEAR < wall.left < it.right + NEAR}
        met, walls = {it for it in met if wall.top - NEAR < it.top < wall.bottom + NEAR}, [wall]
        for group in [group for group in groups if group[0] & met]:
            groups.remove(group)
            met, walls = met | group[0], walls + group[1]
        if met:
            groups.append((met, walls))
    for met, walls in sorted(groups, key=lambda group: max(it.bottom - it.top for it in group[1])):
        yield sorted(met), walls


def _merged(rules: Iterable[Rule]) -> list[Rule]:
    """Level lines without thickness, with those that continue each other made one."""
    rules = [Rule(it.left, (it.top + it.bottom) / 2, it.right, 0) for it in rules]
    levels = _distinct([rule.top for rule in rules])
    merged: list[Rule] = []
    for y, left, right in sorted((levels[bisect(levels, it.top) - 1], it.left, it.right) for it in rules):
        if merged and merged[-1].top == y and left < merged[-1].right + NEAR:
            merged[-1] = merged[-1]._replace(right=max(right, merged[-1].right))
        else:
            merged.append(Rule(left, y, right, y))
    return merged


def _distinct(places: Iterable[float]) -> list[float]:
    kept: list[float] = []
    for place in sorted(places):
        if not kept or place - kept[-1] > NEAR:
            kept.append(place)
    return kept


def _flipped(rule: Rule) -> Rule:
    return Rule(rule.top, rule.left, rule.bottom, rule.right)


def _middle(word: Word) -> float:
    return word.y - 0.3 * word.size
