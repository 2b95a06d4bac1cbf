"""Words a comparison's changes as lines, and gives each kind of change its share of an answer."""

import collections
from collections.abc import Hashable, Iterable, Iterator, Sequence

from docspider.comparison import Change
from docspider.comparison.groups import KINDS, Group, name_of, page_of
from docspider.terminal import count
from mcp_frontend import wording

_MOST_NAMES = 8  # in one line


def line(group: Group) -> str:
    """One change, with the other places where it stands."""
    change = group.change
    place = (
        f"page {wording.short(change.title)}"
        if _is_page(group)
        else wording.heading_path(change.title, change.headings)
    )
    inner = f" (with {_listed(map(name_of, group.inner))})" if group.inner and not change.whole_page else ""
    return f"- {change.change}{_mark(change)}: {place} {change.url}{inner}{_elsewhere(change, group.repeats)}"


def overview(groups: Sequence[Group]) -> Iterator[tuple[str, str]]:
    """Yield lines after their kinds. Changes share a line if they have one reason, or are plain ones on one page."""
    merged: dict[Hashable, list[Group]] = collections.defaultdict(list)
    for number, group in enumerate(groups):
        change = group.change
        if group.kind != change.change:
            merged[group.kind, change.breaking].append(group)
        else:
            merged[number if group.repeats or _is_page(group) else (group.kind, page_of(change))].append(group)
    for first, *others in merged.values():
        change = first.change
        if not others or first.kind != change.change:
            repeats = [*first.repeats, *(member for other in others for member in other.members)]
            yield first.kind, line(Group(change, repeats, first.inner))
            continue
        names = _listed(name_of(group.change) for group in (first, *others) if name_of(group.change) != change.title)
        sections = sum(len(group.members) for group in (first, *others))
        mark = " (breaking)" if change.breaking else ""
        page = f"{wording.short(change.title)} {page_of(change)}"
        yield first.kind, f"- {change.change}{mark}: {sections} sections of {page} ({names})"


def in_turns(lines: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Order lines so that any first part of them holds about as many characters of each kind."""
    used: collections.Counter[str] = collections.Counter()
    starts = []
    for kind, text in lines:
        starts.append((used[kind], KINDS.index(kind)))
        used[kind] += len(text) * (2 if kind == "modified" else 1)  # other edits matter least, and get half a share
    return [entry for _, entry in sorted(zip(starts, lines, strict=True))]


def _is_page(group: Group) -> bool:
    return group.change.whole_page and group.kind == group.change.change


def _mark(change: Change) -> str:
    mark = f" (breaking: {wording.short(change.breaking, 360)})" if change.breaking else ""
    return mark.replace(": section removed", "")


def _elsewhere(change: Change, repeats: Sequence[Change]) -> str:
    """Name each repeat by its page if it has the same heading, and else by its heading."""
    if not repeats:
        return ""
    names = _listed(other.title if name_of(other) == name_of(change) else name_of(other) for other in repeats)
    return f" (also in {count(len(repeats), 'other section')}: {names})"


def _listed(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return "; ".join(wording.short(name, 50) for name in distinct[:_MOST_NAMES]) + "; …" * (len(distinct) > _MOST_NAMES)
