"""Gathers a comparison's changes for a reader: repeats stand once, and what matters most stands first."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from docspider import urls
from docspider.comparison.breaking import DEFAULT, DEPRECATED, SIGNATURE
from docspider.comparison.changes import Change

KINDS = ("removed", DEFAULT, DEPRECATED, SIGNATURE, "added", "modified")  # the most pressing first


@dataclass
class Group:
    """A change, with its repeats in other places and the subsections that came or went with it."""

    change: Change
    repeats: list[Change] = field(default_factory=list)
    inner: list[Change] = field(default_factory=list)

    @property
    def kind(self) -> str:
        """One of `KINDS`."""
        reason = self.change.breaking
        return next((kind for kind in (SIGNATURE, DEFAULT, DEPRECATED) if reason.startswith(kind)), self.change.change)

    @property
    def members(self) -> list[Change]:
        return [self.change, *self.inner, *self.repeats]


def name_of(change: Change) -> str:
    return change.headings[-1] if change.headings else change.title


def page_of(change: Change) -> str:
    return urls.split_anchor(change.url)[0]


def grouped(changes: Iterable[Change]) -> list[Group]:
    """The groups, in the order of their first changes."""
    outermost: list[Group] = []
    outer = None
    for change in changes:
        if change.change == "added" and change.breaking:  # a deprecation must not hide in a new page
            outermost.append(Group(change))
        elif outer and _is_within(change, outer.change):
            outer.inner.append(change)
        else:
            outermost.append(outer := Group(change))
    groups: dict[Hashable, Group] = {}
    for number, group in enumerate(outermost):
        change = group.change
        name = "" if change.change == "modified" else name_of(change)
        key = number if group.inner else (change.change, change.breaking, name, change.text or change.diff)
        if groups.setdefault(key, group) is not group:
            groups[key].repeats.append(change)
    return list(groups.values())


def by_importance(groups: Iterable[Group]) -> list[Group]:
    """Order by kind. Within a kind, whole pages come first, then what many pages repeat, then the longest edits."""

    def order(group: Group) -> tuple[int, ...]:
        change = group.change
        if group.kind == "modified":
            return KINDS.index(group.kind), -len(change.text)
        is_harmless = group.kind == "removed" and not change.breaking
        return KINDS.index(group.kind), is_harmless, not change.whole_page, -len(group.repeats)

    return sorted(groups, key=order)


def _is_within(change: Change, outer: Change) -> bool:
    """Whether a section came or went with another."""
    if not outer.change == change.change != "modified" or page_of(outer) != page_of(change):
        return False
    return change.whole_page or outer.headings == change.headings[:-1][: len(outer.headings)]
