"""The comparison of two versions, and its result."""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from docspider.comparison import breaking
from docspider.comparison.diffs import full_diff, hunks, short_diff
from docspider.comparison.guides import Guide, find_guides
from docspider.comparison.pairing import Pages, pair_pages, pair_parts
from docspider.comparison.parts import Part, parts_of
from docspider.store.reader import Queries
from docspider.store.rows import PageRow, VersionRow

Kind = Literal["added", "removed", "modified"]

_ABSORBED = 0.9  # a section with this share of its phrases still on its page was merged or split, not removed or added


@dataclass(frozen=True, kw_only=True)
class Change:
    """One section that was added, removed or modified between two versions."""

    change: Kind
    url: str  # in the new version; in the old one for a removed section
    old_url: str  # empty for an added section
    title: str  # the page's
    headings: tuple[str, ...]
    diff: str  # a few lines, each after `-` or `+`
    breaking: str  # why it may break what was written for the old version; empty if there is no sign of that
    text: str = field(repr=False)  # the removed and added lines, in full
    full_diff: str = field(default="", repr=False)  # `diff` without cuts
    whole_page: bool = False  # it was added or removed with its page


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The changes between two versions of a source."""

    source: str
    old: str
    new: str
    changes: tuple[Change, ...]
    notes: tuple[str, ...] = ()  # warnings, such as that a crawl was incomplete
    guides: tuple[Guide, ...] = ()  # the vendor's migration guides and release notes for this step, the best first

    @property
    def added(self) -> list[Change]:
        return [change for change in self.changes if change.change == "added"]

    @property
    def removed(self) -> list[Change]:
        return [change for change in self.changes if change.change == "removed"]

    @property
    def modified(self) -> list[Change]:
        return [change for change in self.changes if change.change == "modified"]

    @property
    def evidence(self) -> list[Change]:
        """The changes that may be breaking."""
        return [change for change in self.changes if change.breaking]

    @property
    def breaking(self) -> bool:
        """Whether something was removed or became deprecated, or a signature or default changed."""
        return bool(self.evidence)


def compare(queries: Queries, old: VersionRow, new: VersionRow) -> Comparison:
    notes = [
        f"The crawl of {row.name} is incomplete ({row.incomplete.rstrip('.')}), so sections may only seem {seem}."
        for row, seem in ((old, "added"), (new, "removed"))
        if row.incomplete
    ]
    if old.id == new.id:
        return Comparison(source=old.source, old=old.name, new=new.name, changes=(), notes=(f"Both are {old.name}.",))
    before, after = (parts_of(queries, row, (old.name, new.name)) for row in (old, new))
    pages = pair_pages(before, after, {old.id: old.name, new.id: new.name})
    pairing = pair_parts(before, after, pages)
    was = {second: first for first, second in pairing.pairs.items()}
    origins = {second: first for first, second in pages.items()}
    alone = _pages_without_counterpart({**before, **after}, {*pages, *origins}, {*pairing.pairs, *was})
    removed = _without_counterpart(pairing.old, after, pages)
    edited = [part for parts in after.values() for part in parts if part in was and _differ(was[part], part)]
    added = list(_without_counterpart(pairing.new, before, origins))
    changes = (
        *(_change("removed", part, None, whole_page=part.page in alone) for part in removed),
        *(_change("modified", was[part], part) for part in edited),
        *(_change("added", None, part, whole_page=part.page in alone) for part in added),
    )
    guides = find_guides(after, old.name, new.name, {*edited, *added})
    return Comparison(source=old.source, old=old.name, new=new.name, changes=changes, notes=tuple(notes), guides=guides)


def _pages_without_counterpart(pages: Pages, paired_pages: set[PageRow], paired: set[Part]) -> set[PageRow]:
    """The pages that only one version has. One whose opening text has a counterpart was only renamed or merged."""
    openings = ((page, next((part for part in parts if part.text), None)) for page, parts in pages.items())
    return {page for page, opening in openings if page not in paired_pages and opening not in paired}


def _differ(old: Part, new: Part) -> bool:
    return old.name != new.name or (old.text != new.text and old.content != new.content)


def _without_counterpart(
    unpaired: Iterable[Part], other: Pages, counterparts: dict[PageRow, PageRow]
) -> Iterator[Part]:
    """Yield the unpaired sections that were really added or removed, and not copied, merged or split."""
    copies = {(part.name, part.text) for parts in other.values() for part in parts}

    @functools.cache
    def phrases_on(page: PageRow) -> frozenset[int]:
        return frozenset().union(*(part.phrases for part in other[page]))

    for part in unpaired:
        if part.section.symbols or part.section.kind != "text":
            if len(part.text) < 200 or (part.name, part.text) not in copies:
                yield part
        elif part.lines and (part.name, part.text) not in copies:
            page = counterparts.get(part.page)
            if not page or len(part.phrases & phrases_on(page)) < _ABSORBED * len(part.phrases):
                yield part


def _change(kind: Kind, old: Part | None, new: Part | None, *, whole_page: bool = False) -> Change:
    part = new or old
    assert part
    removed_lines, added_lines = (side.lines if side else [] for side in (old, new))
    if old and new:
        reason = breaking.of_modification(old, new)
        removed_lines, added_lines = ([(side.name, f"# {side.name}"), *side.lines] for side in (old, new))
    else:
        reason = breaking.of_addition(part) if new else breaking.of_removal(part)
    kept = {plain for plain, _ in removed_lines} & {plain for plain, _ in added_lines}
    changed = hunks(removed_lines, added_lines)
    return Change(
        change=kind,
        url=part.url,
        old_url=old.url if old else "",
        title=part.page.title,
        headings=part.section.headings,
        diff=short_diff(changed),
        full_diff=full_diff(changed),
        whole_page=whole_page,
        breaking=reason,
        text="\n".join(written for plain, written in (*removed_lines, *added_lines) if plain not in kept),
    )
