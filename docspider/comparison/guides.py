"""Finds the vendor's own account of an upgrade: a migration guide, else the release notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from docspider import versions
from docspider.changelogs import is_changelog
from docspider.comparison.pairing import Pages
from docspider.comparison.parts import Part
from docspider.markup import unnumbered

_MOVING = r"\b(?:migrat(?:e|ing|ion)|upgrad(?:e|ing)|porting)"
# "Migrations" and "Migrating from Jest" are about other things, so the word needs a version or must stand alone.
_GUIDE = re.compile(
    rf"{_MOVING} (?:guides?|notes|instructions)|^(?:how to )?{_MOVING}$|{_MOVING}\b.*\bv?\d|\d.* {_MOVING}$"
    r"|(?:breaking|incompatible) changes(?!.*\?$)",
    re.IGNORECASE,
)
_HISTORY = re.compile(r"^(?:changes|news|releases|history)$|^(?:release|changes in) v?\d", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![\w.#-])[vV]?(\d{1,4}(?:\.\d+)*)\b")
_MOST = 3


@dataclass(frozen=True)
class Guide:
    """A page or section of the newer version that tells how to upgrade, or what changed."""

    title: str  # the page's
    headings: tuple[str, ...]
    url: str


def is_history(part: Part) -> bool:
    """Whether a section tells of earlier releases, so that its removal takes nothing from the software."""
    title = unnumbered(part.page.title)
    return bool(_is_release_notes(title) or _GUIDE.search(title))


def find_guides(pages: Pages, old: str, new: str, fresh: set[Part]) -> tuple[Guide, ...]:
    """The best guides among the newer version's `pages`, one for each page. `fresh` sections are added or modified."""
    best = (
        max(_candidates(parts, old, new, fresh), key=lambda pair: pair[0], default=None) for parts in pages.values()
    )
    ranked = sorted(filter(None, best), key=lambda pair: pair[0], reverse=True)
    return tuple(Guide(part.page.title, part.section.headings, part.url) for _, part in ranked[:_MOST])


def _candidates(parts: list[Part], old: str, new: str, fresh: set[Part]) -> Iterator[tuple[tuple[int, ...], Part]]:
    """Yield each section that may be a guide, after its rank."""
    for part in parts:
        heading = unnumbered((part.page.title, *part.section.headings)[-1])
        is_guide, is_title = bool(_GUIDE.search(heading)), part is parts[0]
        if part.section.kind != "text" or not (is_guide or (is_title and _is_release_notes(heading))):
            continue
        numbered = next(filter(None, map(_numbers, reversed((part.page.title, *part.section.headings)))), [])
        if numbered and not any(_is_between(number, old, new, start=start) for number, start in numbered):
            continue
        within = parts if is_title else [each for each in parts if each.path[: len(part.path)] == part.path]
        is_fresh = not fresh.isdisjoint(within)
        if is_fresh or (is_title and is_guide):
            yield (is_fresh, is_guide, bool(numbered), is_title, sum(len(each.text) for each in within)), part


def _is_release_notes(title: str) -> bool:
    return is_changelog(title) or bool(_HISTORY.search(title))


def _numbers(heading: str) -> list[tuple[str, bool]]:
    """The versions that a heading names, each with whether an upgrade starts there. A section's number is none."""
    heading = re.sub(r"^(?:[A-Z]|\d+)(?:\.\d+)*\.\s", "", heading)
    found = list(_NUMBER.finditer(heading))
    only_from = len(found) == 1 and "from" in heading.lower().split()
    return [(number[1], only_from or number is not found[-1]) for number in found]


def _is_between(number: str, old: str, new: str, *, start: bool) -> bool:
    """Whether an upgrade from, or else to, this version lies on the way from `old` to `new`."""
    low, high = (re.search(r"\d+(?:\.\d+)*", name) for name in (old, new))

    def is_series_of(name: re.Match[str] | None) -> bool:
        return bool(name and (versions.matching([name[0]], number) or versions.matching([number], name[0])))

    if is_series_of(low) != is_series_of(high):
        return is_series_of(low) == start
    above = not low or bool(versions.matching([number], f">={low[0]}"))
    return above and (not high or bool(versions.matching([number], f"<={high[0]}")))
