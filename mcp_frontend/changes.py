"""The answer of `compare_versions`."""

import itertools
from collections.abc import Iterator, Sequence

from docspider import urls
from docspider.comparison import Change
from docspider.knowledge import Knowledge
from docspider.terminal import count
from mcp_frontend import quoting, wording

_ROOM = 10_000  # characters
_FEW = 10  # changes that are shown with their diffs
_NAMES_PER_PAGE = 8


def compare_versions(knowledge: Knowledge, *, source: str, old: str, new: str, query: str) -> str:
    found = knowledge.compare(source, old, new, query=query)
    topic = f' about "{wording.short(query)}"' if query.strip() else ""
    subject = f"{found.source} {wording.version_name(found.old)} → {wording.version_name(found.new)}"
    notes = [wording.short(note, 300) for note in found.notes]
    if not found.changes:
        return "\n".join([f"{subject}: no section{topic} changed.", *notes])
    changes = found.changes if topic else sorted(found.changes, key=lambda change: not change.breaking)
    # With many changes and no topic, a complete list is more useful than a few diffs.
    detailed = (
        wording.lines_that_fit(map(_with_diff, changes[:_FEW]), _ROOM * 2 // 3) if topic or len(changes) <= _FEW else []
    )
    listed = list(_overview(changes[len(detailed) :]))
    shown = wording.lines_that_fit(listed, _ROOM // 4 if detailed else _ROOM)
    counts = f"{len(found.added)} added, {len(found.removed)} removed, {len(found.modified)} modified"
    verdict = f"yes, {count(len(found.evidence), 'section')}" if found.breaking else "no"
    parts = ["\n".join([f"{subject}, sections{topic}: {counts}. Breaking: {verdict}.", *notes])]
    parts.append(quoting.quoted("\n".join(detailed + shown)))
    if listed:
        cut = f"Cut: {count(len(listed) - len(shown), 'more line')}. " if len(shown) < len(listed) else ""
        parts.append(f"{cut}For {'the other ' * bool(detailed)}diffs, name a page, symbol or narrower topic in query.")
    return "\n\n".join(parts)


def _line(change: Change) -> str:
    mark = f" (breaking: {wording.short(change.breaking, 360)})" if change.breaking else ""
    mark = mark.replace(": section removed", "")
    return f"- {change.change}{mark}: {wording.heading_path(change.title, change.headings)} {change.url}"


def _with_diff(change: Change) -> str:
    return f"{_line(change)}\n````diff\n{change.diff}\n````" if change.diff else _line(change)


def _overview(changes: Sequence[Change]) -> Iterator[str]:
    """Yield a line for each changed signature and deprecation, then one for each page and kind of change."""
    pages: dict[tuple[str, str], list[Change]] = {}
    for change in changes:
        if change.breaking and change.change != "removed":
            yield _line(change)
        else:
            pages.setdefault((change.change, urls.split_anchor(change.url)[0]), []).append(change)
    for (kind, url), group in pages.items():
        if len(group) == 1:
            yield _line(group[0])
            continue
        paths = {change.headings for change in group}
        outermost = [c for c in group if not any(c.headings[:n] in paths for n in range(2, len(c.headings)))]
        names = dict.fromkeys(
            wording.short(c.headings[-1], 50) for c in outermost if c.headings[-1:] != (c.title,) and c.headings
        )
        listed = "; ".join(itertools.islice(names, _NAMES_PER_PAGE)) + "; …" * (len(names) > _NAMES_PER_PAGE)
        mark = " (breaking)" if kind == "removed" else ""
        yield f"- {kind}{mark}: {len(group)} sections of {wording.short(group[0].title)} {url} ({listed})"
