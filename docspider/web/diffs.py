"""Lays out the differences between two texts side by side."""

import difflib
import itertools
import re
from collections.abc import Sequence
from html import escape

from markupsafe import Markup

Row = tuple[Markup, Markup]  # the old text and the new

_MOST_WORDS = 2000  # comparing more of them one by one would take too long


def of_texts(old: str, new: str) -> list[Row]:
    """A row for each run of changed lines."""
    before, after = ([line for line in text.splitlines() if line.strip()] for text in (old, new))
    steps = difflib.SequenceMatcher(None, before, after).get_opcodes()
    return [_row(before[a:b], after[c:d]) for step, a, b, c, d in steps if step != "equal"]


def of_diff(diff: str) -> list[Row]:
    """A row for each run of `-` lines with the `+` lines after it."""
    runs: list[tuple[list[str], list[str]]] = []
    for is_added, lines in itertools.groupby(diff.splitlines(), lambda line: line.startswith("+")):
        if not (is_added and runs):
            runs.append(([], []))
        runs[-1][is_added].extend(line[2:] for line in lines)
    return [_row(*run) for run in runs]


def _row(old: Sequence[str], new: Sequence[str]) -> Row:
    before, after = (re.findall(r"\w+|\W", "\n".join(lines)) for lines in (old, new))
    if not (before and after) or len(before) + len(after) > _MOST_WORDS:
        return _joined(before), _joined(after)
    left = right = Markup()
    for step, a, b, c, d in difflib.SequenceMatcher(None, before, after).get_opcodes():
        left += _joined(before[a:b], "" if step == "equal" else "del")
        right += _joined(after[c:d], "" if step == "equal" else "ins")
    return left, right


def _joined(words: Sequence[str], tag: str = "") -> Markup:
    text = escape("".join(words))
    return Markup(f"<{tag}>{text}</{tag}>" if tag and text else text)
