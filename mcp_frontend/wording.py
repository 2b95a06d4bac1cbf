"""Helpers that all answers use to name things and to keep to a size."""

import re
import time
from collections.abc import Iterable, Sequence

from docspider.store.rows import VersionRow
from docspider.terminal import span
from mcp_frontend.quoting import harmless

CHARACTERS_PER_TOKEN = 4


def short(text: str, most: int = 80) -> str:
    """One line of at most `most` characters."""
    line = " ".join(harmless(text[: most * 4]).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def heading_path(title: str, headings: Sequence[str]) -> str:
    path = [*headings] if headings and headings[0] == title else [title, *headings]
    if len(path) > 4:
        path[1:-2] = ["…"]
    return " > ".join([*(short(heading, 60) for heading in path[:-1]), short(path[-1], 240)])


def version_name(name: str, most: int = 40) -> str:
    """A version's name, which a site may have chosen, without the punctuation that could end its place in a line."""
    return re.sub(r"[^\w .+/@~…-]|(?<=\.) ", "_", short(name, most))


def label(source: str, version: str) -> str:
    return source if version == "latest" else f"{source} {version_name(version)}"


def provenance(source: str, version: str, fetched_at: float, *, stale: bool) -> str:
    return f"{source} {version_name(version)}" + (f", stale: {span(time.time() - fetched_at)} old" if stale else "")


def incomplete(versions: Iterable[VersionRow]) -> list[str]:
    return [
        f"The crawl of {label(row.source, row.name)} is incomplete: {short(row.incomplete, 400).rstrip('.')}."
        for row in versions
        if row.incomplete
    ]


def lines_that_fit(lines: Iterable[str], room: int) -> list[str]:
    """The first lines that together take at most `room` characters."""
    kept = []
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return kept


def trimmed_outline(lines: Sequence[tuple[int, str]], room: int) -> list[str]:
    """Indent an outline's lines, leaving out the deepest levels until it fits.

    If that would leave most of the room empty, the start of the next level is shown too.
    """
    top = min((level for level, _ in lines), default=0)
    indented = ["  " * (level - top) + line for level, line in lines]
    order = sorted(range(len(lines)), key=lambda number: lines[number][0])
    kept = order[: len(lines_that_fit((indented[number] for number in order), room))]
    if len(kept) < len(order):
        whole = [number for number in kept if lines[number][0] < lines[order[len(kept)]][0]]
        kept = whole if sum(len(indented[number]) for number in whole) > room // 4 else kept
    return [indented[number] for number in sorted(kept)]
