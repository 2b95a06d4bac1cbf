"""The answer of `compare_versions`: a list of the changes, their short diffs, or one change in full."""

import collections
import re
from collections.abc import Callable, Sequence

from docspider.comparison import Comparison
from docspider.comparison.groups import KINDS, Group, by_importance, grouped
from docspider.errors import ConfigError
from docspider.knowledge import Knowledge
from docspider.terminal import count
from mcp_frontend import change_lines, cursors, quoting, wording
from mcp_frontend.chunks import Chunker

_ROOM = 10_000  # characters
_FEW = 10  # changes; more than these are listed before their diffs are shown
_CURSOR = re.compile(r"(list|diffs|whole)(\d{1,9})(?:\.(\d{1,12}))?-(\w{4})")

Cursor = Callable[[str], str]  # words the cursor for a place in the answer


def compare_versions(knowledge: Knowledge, *, source: str, old: str, new: str, query: str, cursor: str = "") -> str:
    if not source.strip():
        raise ConfigError("Name the source to compare. list_sources shows the sources and their versions.")
    found = knowledge.compare(source, old, new, query=query)
    topic = f' about "{wording.short(query)}"' if query.strip() else ""
    subject = f"{found.source} {wording.version_name(found.old)} → {wording.version_name(found.new)}"
    notes = [wording.short(note, 300) for note in found.notes]
    groups = grouped(found.changes) if topic else by_importance(grouped(found.changes))
    stamp = cursors.stamp_of("".join(f"{change.url}{change.diff}" for change in found.changes))
    place = _place(cursor, stamp, len(groups))
    guides = "" if place else _guides(found)
    if not groups:
        return "\n".join(filter(None, [f"{subject}: no section{topic} changed.", *notes, guides]))

    def cursor_for(position: str) -> str:
        return f'cursor="{position}-{stamp}"'

    view, start, offset = place or ("diffs" if topic or len(groups) <= _FEW else "list", 0, 0)
    if view == "whole":
        body, more = _whole(groups[start], start, offset, cursor_for)
    else:
        body, more = (_list if view == "list" else _diffs)(groups, start, cursor_for)
    counts = f"{len(found.added)} added, {len(found.removed)} removed, {len(found.modified)} modified"
    verdict = f"yes, {count(len(found.evidence), 'section')}" if found.breaking else "no"
    head = "\n".join([f"{subject}, sections{topic}: {counts}. Breaking: {verdict}.", *notes])
    return "\n\n".join(filter(None, [head, guides, quoting.quoted(body), more]))


def _place(cursor: str, stamp: str, groups: int) -> tuple[str, int, int] | None:
    if cursors.is_first(cursor):
        return None
    found = _CURSOR.fullmatch(cursor.strip())
    if not found or found[4] != stamp or int(found[2]) >= groups:
        raise ConfigError(
            "That cursor is from another comparison, or the docs have changed. "
            "Repeat the other arguments exactly, or call compare_versions without a cursor."
        )
    return found[1], int(found[2]), int(found[3] or 0)


def _guides(found: Comparison) -> str:
    lines = [f"- {wording.heading_path(guide.title, guide.headings)} {guide.url[:2000]}" for guide in found.guides]
    return "Read first, the vendor's own account of the changes:\n" + quoting.quoted("\n".join(lines)) if lines else ""


def _list(groups: Sequence[Group], start: int, cursor_for: Cursor) -> tuple[str, str]:
    lines = change_lines.in_turns(list(change_lines.overview(groups)))[start:]
    shown = len(_fitting([text for _, text in lines]))
    body = "\n".join(text[:_ROOM] for _, text in sorted(lines[:shown], key=lambda entry: KINDS.index(entry[0])))
    more = f"For diffs, name a page, symbol or topic in query, or read them all from {cursor_for('diffs0')}."
    if left := collections.Counter(kind for kind, _ in lines[shown:]):
        kinds = ", ".join(f"{left[kind]} {kind}" for kind in KINDS if left[kind])
        more = f"Cut: {count(left.total(), 'more line')} ({kinds}). Add {cursor_for(f'list{start + shown}')}. {more}"
    return body, more


def _diffs(groups: Sequence[Group], start: int, cursor_for: Cursor) -> tuple[str, str]:
    blocks = []
    for number, group in enumerate(groups[start : start + _ROOM // 100], start):
        change = group.change
        is_cut = len(group.members) > 1 or change.diff != change.full_diff
        whole = [f"In full: {cursor_for(f'whole{number}')}"] if is_cut else []
        blocks.append("\n".join([change_lines.line(group), *_fenced(change.diff), *whole]))
    end = start + len(blocks := _fitting(blocks))
    more = f"Cut: {count(len(groups) - end, 'more change')}. Add {cursor_for(f'diffs{end}')}."
    return "\n".join(blocks), more if end < len(groups) else ""


def _whole(group: Group, number: int, offset: int, cursor_for: Cursor) -> tuple[str, str]:
    """Every section of a group, and each different diff without cuts."""
    blocks = [[change_lines.line(Group(each)), *_fenced(each.full_diff)] for each in (group.change, *group.inner)]
    repeats = [change_lines.line(Group(each)) for each in group.repeats]
    text = "\n".join([*(line for block in blocks for line in block), *repeats])
    body, end = Chunker(text).take(offset, _ROOM)
    more = f"Cut: {len(text) - end:,} more characters. Add {cursor_for(f'whole{number}.{end}')}."
    return body, more if end < len(text) else ""


def _fenced(diff: str) -> list[str]:
    return ["````diff", diff, "````"] if diff else []


def _fitting(blocks: Sequence[str]) -> list[str]:
    """The first blocks that fit into an answer. There is at least one, so that a cursor always moves on."""
    return wording.lines_that_fit(blocks, _ROOM) or [block[:_ROOM] for block in blocks[:1]]
