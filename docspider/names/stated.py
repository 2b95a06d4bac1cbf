"""The names that a version's own indexes state, which the crawl has kept in the link graph."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence

from docspider.names import definitions
from docspider.names.definitions import Definition, Evidence
from docspider.names.spelling import SIGILS, key, looks_like_code, steps
from docspider.records import GENERATED_INDEX, Statement
from docspider.store import visits
from docspider.store.connection import Connection
from docspider.store.naming import NamedSection


class StatedNames:
    """Finds a version's statements by name. Building it takes a while, so readers keep it until the version changes."""

    def __init__(self, connection: Connection, version_id: int) -> None:
        files = visits.links_with_detail(connection, version_id, GENERATED_INDEX)
        stated = (it for links in files for it in visits.Visit("", "listing", links=links).unpack_names())
        self._statements = list(dict.fromkeys((name, sys.intern(url), anchor) for name, url, anchor in stated))
        # The names as the lines of one text, which is far quicker to search than a list.
        self._names = "".join(name.replace("\n", " ") + "\n" for name, _, _ in self._statements).casefold()

    def named(self, step: str) -> list[Statement]:
        """Those whose name has this as its last step, or is this as a whole."""
        own = key(step)
        return [it for it in self._having(f"{own}\n") if own in (key(it[0]), key(steps(it[0])[-1]))]

    def containing(self, words: Sequence[str]) -> list[Statement]:
        return list(self._having(max(words, key=len, default="\n").casefold()))

    def _having(self, part: str) -> Iterator[Statement]:
        line, start = 0, 0
        while (at := self._names.find(part, start)) >= 0:
            line += self._names.count("\n", start, at)
            yield self._statements[line]
            line, start = line + 1, self._names.index("\n", at) + 1


def as_stated(name: str, anchor: str, page: Sequence[NamedSection]) -> Definition | None:
    """The definition at a place that the site's index gives. Its evidence is what the section itself shows.

    Some indexes give only the chapter that a definition lies in, so a later section answers if it shows more.
    """
    own = steps(name)[-1].lstrip(SIGILS)
    start = next((n for n, it in enumerate(page) if anchor in ("", it.anchor, *it.other_anchors)), None)
    best = None
    if start is not None:
        section, shown = page[start], _shown(name, page[start])
        is_titled = not anchor and own in re.findall(r"\w+", section.title)
        evidence = min(shown.evidence if shown else Evidence.LINK, Evidence.TITLE if is_titled else Evidence.LISTED)
        is_page = not anchor or bool(shown and shown.is_page)
        best = Definition(name, evidence, section, anchor, is_page, is_stated=True)
        if anchor and _is_one_name(section.heading) and own in section.text:  # as an enumeration has its values
            return best
    for section in page[0 if start is None else start + 1 :]:
        if best and best.evidence <= Evidence.HEADING:
            break
        shown = _shown(name, section) if own in f"{section.heading} {section.text}".replace("\\_", "_") else None
        if shown and (best is None or best.evidence == Evidence.LINK or shown.evidence < best.evidence):
            best = Definition(name, shown.evidence, section, shown.anchor, is_stated=True)
    return best


def _is_one_name(heading: str) -> bool:
    return " " not in heading and looks_like_code(heading)


def _shown(name: str, section: NamedSection) -> Definition | None:
    """The surest definition of a name that a section shows by itself."""
    own = steps(name)[-1]

    def named(found: Iterable[Definition]) -> list[Definition]:
        return [it for it in found if key(it.written[-1]) == key(own) or key(it.name) == key(name)]

    shown = named(definitions.in_heading(section))
    if not any(it.evidence <= Evidence.TITLE for it in shown):
        shown += named((*definitions.in_text(section, own), *definitions.in_anchors(section, own)))
    return min(shown, key=lambda it: it.evidence, default=None)
