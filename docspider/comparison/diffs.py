"""Text diffs, short and in full."""

import difflib
from collections.abc import Iterator, Sequence

MOST_LINES = 12
_WIDTH = 240
_LEAD = 60  # characters shown before the first difference in a long line


Hunk = tuple[list[str], list[str]]  # the lines that went, and those that came in their place


def hunks(old: Sequence[tuple[str, str]], new: Sequence[tuple[str, str]]) -> list[Hunk]:
    """Each input line is a pair: its form to compare, and its form to show."""
    matcher = difflib.SequenceMatcher(None, [line for line, _ in old], [line for line, _ in new])
    return [
        ([line for _, line in old[old_start:old_end]], [line for _, line in new[new_start:new_end]])
        for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if tag != "equal"
    ]


def full_diff(changed: Sequence[Hunk]) -> str:
    """The removed (`-`) and added (`+`) lines."""
    return "\n".join(
        f"{sign} {line}" for hunk in changed for sign, side in zip("-+", hunk, strict=True) for line in side
    )


def short_diff(changed: Sequence[Hunk]) -> str:
    """The first lines of `full_diff`, each cut to the part that differs."""
    lines: list[str] = []
    left_out = 0
    for removed_lines, added_lines in changed:
        room = MOST_LINES - len(lines)
        kept = min(
            len(removed_lines), max(room // 2, room - len(added_lines))
        )  # a long removal must not crowd out what replaced it
        hunk = [
            *_marked("-", removed_lines[:kept], added_lines),
            *_marked("+", added_lines[: room - kept], removed_lines),
        ]
        left_out += len(removed_lines) + len(added_lines) - len(hunk)
        lines += hunk
    return "\n".join(lines + [f"… {left_out} more changed lines"] * bool(left_out))


def _marked(sign: str, lines: Sequence[str], others: Sequence[str]) -> Iterator[str]:
    for number, line in enumerate(lines):
        start = 0
        if len(line) > _WIDTH and number < len(others):
            pairs = enumerate(zip(line, others[number], strict=False))
            differs = next((place for place, (a, b) in pairs if a != b), min(len(line), len(others[number])))
            start = line.rfind(" ", 0, max(differs - _LEAD, 0)) + 1
            start = start if differs - start < _WIDTH // 2 else differs - _LEAD
        yield f"{sign} {'…' * bool(start)}{line[start : start + _WIDTH]}{'…' * (start + _WIDTH < len(line))}"


def near_difference(text: str, other: str, longest: int) -> str:
    """Shorten a long text to the part where it begins to differ from `other`."""
    if len(text) <= longest:
        return text
    differs = next(
        (place for place, pair in enumerate(zip(text, other, strict=False)) if pair[0] != pair[1]), len(other)
    )
    start = max(min(differs, len(text)) - longest // 3, 0)
    return "…" * bool(start) + text[start : start + longest] + "…" * (start + longest < len(text))
