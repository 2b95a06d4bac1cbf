"""AsciiDoc's tables: cells divided by bars, commas or tabs."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_SPEC = re.compile(r"(?<=\s)(?:(\d{0,2})(?:\.(\d\d?))?([*+]))?[<^>]?(?:\.[<^>])?([adehlmsv])?\Z")


@dataclass
class _Cell:
    """A cell's source, with the columns and rows that it spans."""

    text: str
    columns: int = 1
    rows: int = 1
    style: str = ""


def table(delimiter: str, lines: list[str], options: dict[str, str], content: Callable[[str, str], str]) -> str:
    """`content` gives the HTML for a cell's text and its style, which is one letter."""
    text = "\n".join(line for line in lines if not re.match("//(?!/)", line)).strip("\n")
    kind = options.get("format") or {",": "csv", ":": "dsv"}.get(delimiter, "psv")
    separator = options.get("separator") or {"csv": ",", "tsv": "\t", "dsv": ":"}.get(kind, delimiter)
    cells, first_line = (_cells(part, kind, separator) for part in (text, text.partition("\n")[0]))
    styles = list(_column_styles(options.get("cols", ""))) or [""] * sum(cell.columns for cell in first_line)
    flags = " ".join(options.get(key, "") for key in ("flags", "options", "opts"))
    has_head = "noheader" not in flags and ("header" in flags or re.match(r".+\n\n\S*\s*[|!,]", text) is not None)
    html = []
    for number, row in enumerate(_rows(cells, len(styles) or 1)):
        tag = "th" if has_head and not number else "td"
        html.append("<tr>")
        for column, cell in row:
            style = "" if tag == "th" else cell.style or "".join(styles[column : column + 1])
            html.append(f'<{tag} colspan="{cell.columns}" rowspan="{cell.rows}">{content(cell.text, style)}</{tag}>')
        html.append("</tr>")
    return f"<table>{''.join(html)}</table>"


def _column_styles(columns: str) -> Iterator[str]:
    if re.fullmatch(r"\d\d?", columns):
        columns += "*"
    for column in re.split("[,;]", columns.replace(" ", "")) if columns else ():
        times = re.match(r"(\d\d?)\*", column)
        yield from [column[-1:] if column[-1:].isalpha() else ""] * (int(times[1]) if times else 1)


def _cells(text: str, kind: str, separator: str) -> list[_Cell]:
    if kind != "psv":
        try:
            rows = list(csv.reader(text.splitlines(True), delimiter=separator[0], skipinitialspace=True))
        except (csv.Error, ValueError):
            rows = [line.split(separator) for line in text.split("\n")]
        return [_Cell(value) for row in rows for value in row]
    cells: list[_Cell] = []
    parts = re.split(rf"(?<!\\){re.escape(separator)}", text)
    # What describes a cell stands before its bar, at the end of the cell before it.
    specs = [_SPEC.search(part[-20:] if at else f" {part[-20:]}") for at, part in enumerate(parts[:-1])]
    for spec, part, following in zip(specs, parts[1:], [*specs[1:], None], strict=False):
        own = part[: len(part) - len(following[0] if following else "")].replace(f"\\{separator}", separator)
        count, rows_spanned, sign, style = spec.groups("") if spec else ("",) * 4
        columns = int(count or 1) if sign == "+" else 1
        cells += [_Cell(own, columns, int(rows_spanned or 1), style)] * (int(count or 1) if sign == "*" else 1)
    return cells


def _rows(cells: list[_Cell], width: int) -> Iterator[list[tuple[int, _Cell]]]:
    row: list[tuple[int, _Cell]] = []
    above: list[tuple[int, int]] = []  # the columns and the remaining rows of each cell that reaches down
    column = 0
    for cell in cells:
        row.append((column, cell))
        column += cell.columns
        if column >= width:
            yield row
            spans = [*above, *((it.columns, it.rows) for _, it in row)]
            above = [(columns, rows - 1) for columns, rows in spans if rows > 1]
            row, column = [], sum(columns for columns, _ in above)
    if row:
        yield row
