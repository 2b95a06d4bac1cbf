"""Rewrites a section's tables so that a row can be read apart from the rest."""

import re
from collections.abc import Sequence

from docspider.markup import TABLE_HEAD, TABLE_ROW, rewrite_prose

LONGEST_LABEL = 40  # characters of a cell that may be a column's name

_TABLE = re.compile(rf"(?m:^)(?P<head>{TABLE_HEAD.pattern})(?P<rows>(?:{TABLE_ROW.pattern}(?:\n|\Z))+)")
_BORDER = re.compile(r"(?<!\\)\|")


def opens_without_header(text: str) -> bool:
    """Whether a text starts with a table whose header is blank, as it is if the site did not mark it."""
    return bool((table := _TABLE.match(text)) and not any(_cells(table["head"].partition("\n")[0])))


def is_only_a_table(text: str) -> bool:
    return bool(_TABLE.fullmatch(text))


def last_labels(text: str) -> str:
    """The first row of a text's last table, if it looks like the names of the columns."""
    tables = list(_TABLE.finditer(text))
    return _labels(tables[-1]["rows"].splitlines()) if tables else ""


def readable(text: str, room: int, labels: str = "") -> str:
    """Fill blank headers, and turn each table whose rows do not fit `room` into a list that names the columns.

    `labels` is the header of a table that began in an earlier section.
    """

    def rewrite(table: re.Match[str]) -> str:
        (header, rule), rows = table["head"].splitlines(), table["rows"].splitlines()
        if not any(_cells(header)):
            if labels and text.startswith(table[0]):
                header = labels
            elif _labels(rows):
                header = rows.pop(0)
        ending = "\n" * table[0].endswith("\n")
        if len(header) + len(rule) + max(map(len, rows)) + 2 <= room:
            return "\n".join([header, rule, *rows]) + ending
        return "\n".join(_item(_cells(header), _cells(row)) for row in rows) + ending

    return rewrite_prose(text, lambda prose: _TABLE.sub(rewrite, prose)) if "|" in text else text


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _BORDER.split(row.strip())[1:-1]]


def _labels(rows: Sequence[str]) -> str:
    """The first row, if its cells are bold, or are short words above longer cells."""
    cells = _cells(rows[0])
    if len(rows) < 2 or not all(0 < len(cell) <= LONGEST_LABEL for cell in cells):
        return ""
    are_words = all(cell[0].isupper() and cell.replace(" ", "").isalpha() for cell in cells)
    is_shortest = 2 * len(rows[0]) * (len(rows) - 1) < sum(map(len, rows[1:]))
    return rows[0] if all(cell.startswith("**") for cell in cells) or (are_words and is_shortest) else ""


def _item(header: Sequence[str], cells: Sequence[str]) -> str:
    names = [f"**{name.strip('*')}:** " if name else "" for name in header] + [""] * len(cells)
    return "- " + "\n\n  ".join(name + cell for name, cell in zip(names, cells, strict=False) if cell)
