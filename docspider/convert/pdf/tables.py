"""Tables that only the alignment of their text shows."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise

from docspider.convert.pdf.lines import MARKER, joined, pieces_of
from docspider.convert.pdf.model import Block, Line, Rule, Table, Word, text_of

FEWEST_ROWS = 3  # or two, under a bold head
NARROWEST_GAP = 0.5  # ems between two columns, at their widest lines
WIDEST_STEP = 3.2  # ems from one line of a table to the next

_Span = tuple[float, float]


def with_tables(blocks: Sequence[Block], rules: Sequence[Rule]) -> Iterator[Block]:
    """One column's blocks, with each run of lines whose gaps stand under each other made a table."""
    start = 0
    while start < len(blocks):
        lines, spans = _aligned(blocks[start:], rules)
        if table := _table(lines, spans, rules) if lines else None:
            yield table
            start += len(lines)
        else:
            yield blocks[start]
            start += 1


def _aligned(blocks: Sequence[Block], rules: Sequence[Rule]) -> tuple[list[Line], list[_Span]]:
    """The first lines that share a gap, and the spans of the columns that they fill."""
    lines: list[Line] = []
    spans: list[_Span] = []
    for line in blocks:
        if isinstance(line, Table) or line.level:
            break
        step = (line.y - lines[-1].y) / line.size if lines and not _is_ruled_in(lines[0], line, rules) else 0
        pieces = line.pieces
        if not lines and (len(pieces) < 2 or (len(pieces) == 2 and MARKER.fullmatch(text_of(pieces[0])))):
            break
        wider = _united([*spans, *((piece[0].left, piece[-1].right) for piece in pieces)], line.size)
        if len(wider) < max(len(spans), 2):  # a full cell may come as close to the next one as a space does
            wider = _united([*spans, *_divided(line, spans)], 0)
        if len(wider) < max(len(spans), 2) or step > (1.5 if line.right < wider[1][0] else WIDEST_STEP):
            break
        lines.append(line)
        spans = wider
    return lines, spans


def _is_ruled_in(head: Line, line: Line, rules: Sequence[Rule]) -> bool:
    """Whether a line lies between two rules of one length, the upper of which is under a table's head."""
    upper = [it for it in rules if head.y < it.top < head.y + 2 * head.size and it.right > head.pieces[1][0].left]
    lower = [it for it in rules if line.y < it.top < line.y + 12 * line.size]
    return any(abs(one.left - other.left) + abs(one.right - other.right) < 2 for one in upper for other in lower)


def _divided(line: Line, spans: Sequence[_Span]) -> Iterator[_Span]:
    """The spans of a line's pieces, divided where a word starts exactly at a column's edge."""
    for piece in line.pieces:
        left = piece[0].left
        for before, word in pairwise(piece):
            if word.spaced and any(abs(word.left - start) < 0.3 for start, _ in spans):
                yield left, before.right
                left = word.left
        yield left, piece[-1].right


def _united(spans: Sequence[_Span], size: float) -> list[_Span]:
    united: list[_Span] = []
    for left, right in sorted(spans):
        if united and left < united[-1][1] + NARROWEST_GAP * size:
            united[-1] = united[-1][0], max(right, united[-1][1])
        else:
            united.append((left, right))
    return united


def _table(lines: Sequence[Line], spans: Sequence[_Span], rules: Sequence[Rule]) -> Table | None:
    first, starts = lines[0], [left - 0.1 for left, _ in spans]
    words: list[list[Word]] = [[] for _ in spans]
    for word in (word for line in lines for word in line.words):
        words[max(bisect(starts, word.left) - 1, 0)].append(word)
    columns = [joined(pieces_of(column, first.page)) for column in words]
    left, right = spans[0][0], spans[-1][1]
    between = [
        it.top for it in rules if first.y < it.top < lines[-1].y and it.left < spans[0][1] < starts[1] < it.right
    ]
    is_code = first.is_mono or all(line.words[0].font.mono and line.words[-1].font.mono for line in lines)
    if is_code and len(between) < 2:
        return None
    rows = split_rows(columns, sorted(between))
    filled = min(sum(sum(map(bool, row)) > 1 for row in rows), sum(len(line.pieces) > 1 for line in lines))
    if filled < FEWEST_ROWS - bool(first.is_bold or between):
        return None
    return Table(rows, first.page, left, right, first.y)


def split_rows(columns: Sequence[Sequence[Line]], rules: Sequence[float] = ()) -> list[list[list[Line]]]:
    """Rows from each column's lines: at the `rules` if there are several, else where a first cell begins."""
    tops = list(rules)
    if len(rules) < 2:
        others = [line for column in columns[1:] for line in column]
        for above, line in pairwise(columns[0]):
            wraps = line.words[0].order == above.words[-1].order + 1 and line.y - above.y < 1.5 * line.size
            has_neighbour = any(abs(other.y - line.y) < line.size for other in others)
            if not wraps and (has_neighbour or line.y - above.y > 1.5 * line.size):
                tops.append(line.y - 0.8 * line.size)
        tops.sort()
    rows: list[list[list[Line]]] = [[[] for _ in columns] for _ in range(len(tops) + 1)]
    for number, column in enumerate(columns):
        for line in column:
            rows[bisect(tops, line.y)][number].append(line)
    return [row for row in rows if any(row)]
