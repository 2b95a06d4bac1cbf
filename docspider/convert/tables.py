"""Tables: as pipe tables where one line can hold each cell, and as lists where it cannot."""

from collections.abc import Sequence

from lxml import etree
from lxml.html import HtmlElement

from docspider.convert.blocks import block, label
from docspider.convert.disguises import state_of
from docspider.convert.dom import HEADINGS, first, has_text, id_within, leading, raw_text, text_of
from docspider.convert.layouts import rows_of
from docspider.convert.outline import Heading
from docspider.convert.roles import is_furniture
from docspider.convert.symbols import defined_by_term, describes_names
from docspider.convert.syntax import escape, escape_line_starts, table_head, table_row
from docspider.convert.walker import Walker

Row = list[HtmlElement | None]  # None is a place covered by the cell on its left

_MAX_COLUMNS = 64  # that spans may add up to
_MAX_REPEATED = 200  # characters of a cell or a label that is repeated in each row or column that it spans
_MAX_REPEATED_MARKUP = 1000  # bytes; such a cell is converted again for each row
# Malformed markup can leave text outside the cells, where a grid would lose it.
_HAS_STRAYS = etree.XPath(
    "boolean(td | th | */td[not(parent::tr)] | */tr[not(parent::thead or parent::tbody or parent::tfoot)]"
    " | (. | thead | tbody | tfoot | tr | */tr)/text()[normalize-space()]"
    " | (. | thead | tbody | tfoot | tr | */tr)/*[not(contains(' td th tr thead tbody tfoot caption ',"
    " concat(' ', name(), ' ')))][normalize-space()])"
)


def table(walker: Walker, element: HtmlElement) -> None:
    rows = rows_of(element)
    if walker.lines is not None or not rows or element.get("role") == "presentation" or _HAS_STRAYS(element):
        block(walker, element)
        return
    grid = _grid(rows)
    heads = next((at for at, row in enumerate(rows) if not _is_head(row)), 1 if len(rows) > 1 else 0)
    width = max(map(len, grid))
    has_blocks = first(element, "pre", "table", *HEADINGS) is not None
    if _is_layout(element, grid[heads:], headed=heads > 0, has_blocks=has_blocks):
        block(walker, element)
        return
    walker.flush()
    for caption in element.iterchildren("caption"):
        label(walker, caption)
    header = _header(walker, grid[:heads], width)
    body = list(zip(rows[heads:], grid[heads:], strict=True))
    is_reference = _is_reference(grid[heads:])
    if has_blocks or width < 2:
        _as_list(walker, header, body, is_reference=is_reference)
    else:
        _as_pipes(walker, header, body, is_reference=is_reference)


def _is_layout(element: HtmlElement, body: Sequence[Row], *, headed: bool, has_blocks: bool) -> bool:
    if headed:
        return has_blocks and sum(map(len, body)) < 2  # a listing under its file's name
    if max(map(len, body)) < 2:
        return True
    if len(body) == 1 and sum(cell is not None and has_text(cell) for cell in body[0]) < 2:  # an icon and its text
        return True
    return has_blocks and (len(body) < 2 or first(element, "table", *HEADINGS) is not None)


def _is_head(row: HtmlElement) -> bool:
    parent = row.getparent()
    return (parent is not None and parent.tag == "thead") or (row.find("td") is None and len(row) > 0)


def _span(cell: HtmlElement, name: str) -> int:
    value = cell.get(name)
    return max(1, int(value)) if value and value.isdecimal() and len(value) < 6 else 1


def _grid(rows: Sequence[HtmlElement]) -> list[Row]:
    grid: list[Row] = []
    hanging: dict[int, tuple[HtmlElement | None, int]] = {}  # by column: a cell from above, and its last row
    for number, element in enumerate(rows):
        row: Row = []
        for cell in (*element.iterchildren("td", "th"), None):
            while hanging and (above := hanging.get(len(row))) and above[1] >= number:
                row.append(above[0])
            if cell is None or is_furniture(cell):
                continue
            start = len(row)
            row += [cell, *[None] * (min(_span(cell, "colspan"), _MAX_COLUMNS - start) - 1)]
            if (down := _span(cell, "rowspan")) > 1 and start < _MAX_COLUMNS:
                repeat = _is_small(cell)
                hanging |= {at: (row[at] if repeat else None, number + down - 1) for at in range(start, len(row))}
        grid.append(row)
    return grid


def _is_small(cell: HtmlElement) -> bool:
    return (
        first(cell, "pre", "table") is None
        and len(raw_text(cell)) <= _MAX_REPEATED
        and len(etree.tostring(cell, encoding="unicode", with_tail=False)) <= _MAX_REPEATED_MARKUP
    )


def _header(walker: Walker, rows: Sequence[Row], width: int) -> list[str]:
    """One label per column. Stacked header rows are joined, and a cell labels every column that it spans."""
    columns: list[dict[str, None]] = [{} for _ in range(width)]
    for row in rows:
        text = ""
        for column, cell in zip(columns, row, strict=False):
            if cell is not None:
                text = _cell(walker, cell, joiner=" / " if width == 1 else " ", without=("strong",))
            elif len(text) > _MAX_REPEATED:
                text = ""
            if text:
                column[text] = None
    return [" / ".join(column) for column in columns]


def _cell(walker: Walker, cell: HtmlElement | None, *, joiner: str = "<br>", without: tuple[str, ...] = ()) -> str:
    if cell is None:
        return ""
    if name := cell.get("id"):
        walker.outline.anchors.append(name)
    text = walker.capture(cell, joiner=joiner, without=without)
    return text or escape(state_of(cell))


def _name_of(row: Row) -> HtmlElement | None:
    """The code that a row opens with, unless it links to a definition elsewhere."""
    code = leading(row[0], "code", "tt") if row and row[0] is not None else None
    parent = None if code is None else code.getparent()
    if code is None or parent is None or parent.get("href"):
        return None
    return None if len(code) and code.find(".//a[@href]") is not None else code


def _is_reference(rows: Sequence[Row]) -> bool:
    texts = (" ".join(raw_text(cell) for cell in row if cell is not None) for row in rows[:12])
    return describes_names([(_name_of(row) is not None, text) for row, text in zip(rows, texts, strict=False)])


def _row_heading(element: HtmlElement, row: Row) -> Heading | None:
    if not row or (cell := row[0]) is None or not has_text(cell):
        return None
    opening = next(cell.iterchildren("*"), None)
    title = text_of(opening if opening is not None and opening.tag == "p" and not (cell.text or "").strip() else cell)
    symbols = defined_by_term(title, code=True) if _name_of(row) is not None else ()
    return Heading(title, anchor=element.get("id") or id_within(cell), kind="row", symbols=symbols) if title else None


def _as_pipes(walker: Walker, header: list[str], body: list[tuple[HtmlElement, Row]], *, is_reference: bool) -> None:
    outline = walker.outline
    head = table_head(header)
    started = False
    for element, row in body:
        outline.anchors += filter(None, [element.get("id")])
        cells = [_cell(walker, cell) for cell in row]
        if not any(cells):
            continue
        line = table_row(cells + [""] * min(len(header) - len(cells), _MAX_COLUMNS))
        outline.add_row(line, head, opens=not started, heading=_row_heading(element, row) if is_reference else None)
        started = True
    if not started and any(header):
        outline.add(head)


def _as_list(walker: Walker, header: list[str], body: list[tuple[HtmlElement, Row]], *, is_reference: bool) -> None:
    outline = walker.outline
    if len(header) == 1 and header[0]:
        outline.add(f"**{header[0]}**")
    unused = dict.fromkeys(header if len(header) > 1 else ())
    for element, row in body:
        outline.anchors += filter(None, [element.get("id")])
        outline.enter("- ")
        if heading := is_reference and _row_heading(element, row):
            outline.begin(heading)
        for name, cell in zip(header, row, strict=False):
            if cell is None or not ((is_filled := has_text(cell)) or state_of(cell)):
                continue
            if name and len(header) > 1 and (len(name) <= _MAX_REPEATED or name in unused):
                walker.write(f"**{name.removesuffix(':')}:** ")
                unused.pop(name, None)
            outline.anchors += filter(None, [cell.get("id")])
            if is_filled:
                walker.content(cell)
            else:
                walker.write_text(state_of(cell))
            walker.flush()
        outline.leave()
    if rest := " / ".join(filter(None, unused)):
        outline.add(escape_line_starts(rest))
