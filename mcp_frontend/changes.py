"""The answer of `compare_versions`."""

from typing import TYPE_CHECKING

from docspider.knowledge import Knowledge
from docspider.terminal import count
from mcp_frontend import wording

if TYPE_CHECKING:
    from docspider.comparison import Change

_ROOM = 12_000  # characters
_DIFFS_SHOWN = 12


def compare_versions(knowledge: Knowledge, *, source: str, old: str, new: str, query: str) -> str:
    found = knowledge.compare(source, old, new, query=query)
    topic = f' about "{wording.short(query)}"' if query.strip() else ""
    subject = f"{found.source} {wording.short(found.old, 40)} → {wording.short(found.new, 40)}"
    notes = [wording.short(note, 300) for note in found.notes]
    if not (changes := found.changes):
        return "\n".join([f"{subject}: no section{topic} changed.", *notes])
    counts = f"{len(found.added)} added, {len(found.removed)} removed, {len(found.modified)} modified"
    verdict = f"yes, {count(len(found.evidence), 'section')}" if found.breaking else "no"
    ordered = changes if topic else sorted(changes, key=lambda change: not change.breaking)
    # A few changes are shown in full. Many are listed, since a list that is whole says more than diffs that are not.
    detailed = _DIFFS_SHOWN if topic or len(ordered) <= _DIFFS_SHOWN else 0
    lines = (_entry(change, with_diff=number < detailed) for number, change in enumerate(ordered))
    shown = wording.fitting(lines, _ROOM)
    head = "\n".join([f"{subject}, sections{topic}: {counts}. Breaking: {verdict}.", *notes])
    parts = [head, wording.quoted("\n".join(shown))]
    if len(shown) < len(ordered):
        parts.append(f"Cut: {len(shown)} of {len(ordered)} changes. Narrow them with query, which also shows diffs.")
    elif not detailed:
        parts.append("Name a topic in query to see diffs.")
    return "\n\n".join(parts)


def _entry(change: "Change", *, with_diff: bool) -> str:
    mark = f" (breaking: {wording.short(change.breaking, 200)})" if change.breaking else ""
    line = f"- {change.change}{mark}: {wording.heading_path(change.title, change.headings)} {change.url}"
    return f"{line}\n````diff\n{change.diff}\n````" if with_diff and change.diff else line
