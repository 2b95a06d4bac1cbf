"""Finds the definitions of a name, and the names that fit a pattern."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from docspider import urls
from docspider.markup import rewrite_links
from docspider.names import definitions, likelihood, patterns, spelling
from docspider.names.definitions import Definition, Evidence, plain
from docspider.names.spelling import SIGILS, key, steps
from docspider.names.stated import StatedNames, as_stated
from docspider.records import Statement
from docspider.store import tokens
from docspider.store.naming import NamedSection, SectionFinder
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow

_MOST_MENTIONS = 200  # sections whose text is searched for a name that no heading declares
_MOST_MENTIONS_IF_QUICK = 30
_MOST_FOLLOWED = 4
_MOST_LINKING = 20  # pages whose links are counted
_MOST_STATED = 100  # places of one name that are looked at
_MOST_ADDED = 2000  # to a pattern's names, of those that only an index states
_STATED = 10  # more than any difference in evidence


@dataclass(frozen=True)
class Matches:
    """The definitions that fit a name equally well, the likeliest first."""

    best: Sequence[Definition] = ()
    ambiguous: bool = False  # they define different things, as `Pool.close` and `File.close` do

    @property
    def is_defined(self) -> bool:
        """Release notes only announce a name."""
        return any(not it.in_changelog for it in self.best)


class _Rank(NamedTuple):
    """How well a definition fits a name. Lower is better, and an earlier field counts for more."""

    in_changelog: bool
    is_doubtful: bool  # it is only listed or linked, or it has another case
    unmatched_steps: int  # qualifiers that are only among the surrounding words
    other_case: bool
    strength: float  # the evidence, weakened for a member whose class the name leaves out; below 0 if it is stated
    is_nested: bool  # a heading that the name leaves out may own it
    is_constructor: bool
    is_row: bool
    is_section: bool
    has_more_steps: bool
    evidence: Evidence

    @property
    def is_exact(self) -> bool:
        return not (self.in_changelog or self.unmatched_steps or self.other_case)

    @property
    def is_sure(self) -> bool:
        return self.evidence <= Evidence.TITLE or self.strength < 0


class NameIndex:
    """The names that some versions define."""

    def __init__(self, snapshot: Snapshot, versions: Sequence[VersionRow]) -> None:
        self._snapshot = snapshot
        self._versions = versions
        self._sources = {version.id: set(tokens.words(version.source.casefold())) for version in versions}
        self._sections = SectionFinder(snapshot, versions)
        self._mentioning = functools.cache(self._sections.mentioning)  # `guess` reads what `find` has read
        self._counted_links: dict[str, Counter[tuple[str, str]]] = {}

    def find(self, name: str, under: Sequence[str] = (), *, quick: bool = False) -> Matches:
        """Look up a name in any language's spelling, a title or a heading. `under` are headings above it.

        The last resort is a name that only an anchor spells. `quick` leaves that out, and reads less text.
        """
        heading = plain(name)
        wanted = steps(name)
        spellings = dict.fromkeys([(heading,) if " " in "".join(wanted[:-1]) else wanted, (heading,)])
        ranks: dict[Definition, _Rank] = {}

        def rank(found: Iterable[Definition]) -> None:
            for definition in found:
                fits = (self._rank(definition, spelt) for spelt in spellings)
                if (best := min(filter(None, fits), default=None)) and _lies_under(definition, under):
                    ranks[definition] = best

        most_read = _MOST_MENTIONS_IF_QUICK if quick else _MOST_MENTIONS
        own, is_code = key(wanted[-1]), spelling.looks_like_code(name)
        is_word = " " not in own and "*" not in own
        qualifiers = set(tokens.words(" ".join(wanted[:-1]).casefold())).intersection(tokens.words(heading.casefold()))
        may_fit, near = functools.partial(self._shows, own, qualifiers), self._besides_sources(qualifiers)
        sections = filter(may_fit, self._sections.headed_by({wanted[-1], heading}, near))
        rank(definition for section in sections for definition in definitions.in_heading(section))
        rank(self._stated({spelt[-1] for spelt in spellings}, wanted[:-1]))
        if is_word and not any(it.is_exact and it.is_sure for it in ranks.values()):
            sections = filter(may_fit, self._mentioning(wanted[-1], most_read, near))
            rank(it for section in sections for it in definitions.in_text(section, wanted[-1]) if not it.in_changelog)
            if not any(it.evidence <= Evidence.HEADING and not it.in_changelog for it in ranks.values()):
                rank(self._linked(wanted[-1]))
            if not (ranks or quick) and (words := tokens.words(own)) and (is_code or name.isupper()):
                anchored = self._sections.anchoring(words, near)
                rank(it for section in anchored for it in definitions.in_anchors(section, wanted[-1]))
        if "(" in name:  # a whole signature names its own section
            ranks = {it: ranks[it] for it in ranks if it.section.heading == name} or ranks
        least = min(ranks.values(), default=None)
        best = _distinct(_as_written([it for it in ranks if ranks[it] == least], name))
        if is_code and not quick and not any(it.is_stated or it.has_own_anchor for it in best):
            best = self._preferred_by_links(best, ranks, wanted[-1])
        best = _distinct(map(self._followed, best)) if len(best) <= _MOST_FOLLOWED else best
        if len(best) < 2:
            return Matches(best)
        if not all(it.is_code for it in best) or len({it.identity for it in best}) > 1:
            return Matches(best, ambiguous=True)
        links = self._links(wanted[-1])
        return Matches(sorted(best, key=lambda it: (-links[_place(it)], not it.has_own_anchor, -it.section.inbound)))

    def guess(self, name: str) -> Definition | None:
        """The section likeliest to explain a name that `find` has no definition for."""
        *qualifiers, own = wanted = steps(name)
        if not tokens.words(own) or any(" " in step or "*" in step for step in wanted):
            return None

        def at(section: NamedSection) -> Definition:
            return Definition(own, Evidence.GUESS, section, section.anchor)

        near = self._besides_sources(tokens.words(" ".join(qualifiers).casefold()))
        in_full = re.compile(r"\W{1,2}".join(map(re.escape, wanted)))
        sections = [
            it
            for it in self._mentioning(own, _MOST_MENTIONS, near)
            if not qualifiers or in_full.search(it.text.replace("\\_", "_")) or self._rank(at(it), wanted)
        ]
        if not sections:
            return None
        links = self._links(own)
        for version in self._versions:
            stated = self._snapshot.derived(StatedNames, version).named(own)
            links.update((urls.page_key(url), anchor) for _, url, anchor in stated)
        best = likelihood.likeliest(own, sections, links, is_code=spelling.is_written_as_code(name))
        return at(best) if best else None

    def fitting(self, pattern: str) -> list[tuple[str, Definition]]:
        """The names that fit a pattern with `*`, in reading order."""
        words = tokens.words(pattern)
        found = [it for row in self._sections.containing(words) for it in definitions.in_heading(row) if it.is_code]
        anchored = (section for section in self._sections.anchoring(words) if section.other_anchors)
        found += (it for section in anchored for it in definitions.in_anchored_text(section))
        known = {key(it.written[-1]) for it in found}
        for version in self._versions:
            stated = self._snapshot.derived(StatedNames, version).containing(words)
            new = (it for it in stated if " " not in it[0] and key(steps(it[0])[-1]) not in known)
            found += (it for it in self._placed(version.id, itertools.islice(new, _MOST_ADDED)) if it.is_code)
        return patterns.fitting(found, pattern)

    def _besides_sources(self, words: Iterable[str]) -> frozenset[str]:
        """A source's name qualifies all that it defines, so no section need show it."""
        return frozenset(words).difference(*self._sources.values())

    def _shows(self, own: str, words: set[str], section: NamedSection) -> bool:
        """Spares `_rank` a section that has a name's qualifiers neither above it, nor in its opening or by `own`."""
        if not (wanted := words - self._sources[section.version_id]):
            return True
        above = section.url, section.title, *section.headings, *section.symbols, section.anchor, *section.other_anchors
        lines = (line for line in section.text.casefold().replace("\\_", "_").split("\n") if own in line)
        near = " ".join((*above, spelling.decoded(section.url), section.text[:300], *lines)).casefold()
        near += " " + near.replace("-", "")
        # The word comes first in the pattern, since a literal start is far quicker to search for.
        return all(re.search(rf"{word}(?<![^\W_]{word})(?![^\W_])", near) for word in wanted)

    def _rank(self, definition: Definition, wanted: tuple[str, ...]) -> _Rank | None:
        """How well a definition fits the steps of a name, lower being better; None if it does not."""
        if len(wanted) == 1 and definition.name.casefold() == wanted[0].casefold():
            agreeing, same_case = 1, definition.name == wanted[0]
            if len(definition.written) > 1:  # a qualified name must be matched step by step
                return None
        else:
            if key(definition.written[-1]) != key(wanted[-1]):
                return None
            pairs = max((_common_end(wanted, path) for path in definition.paths), key=len)
            agreeing = len(pairs)
            same_case = all(one in (other, other.lstrip(".#")) for one, other in pairs if key(one) == key(other))
            if rest := set(tokens.words(" ".join(wanted[:-agreeing]).casefold())):
                source = self._sources[definition.section.version_id]
                if not rest <= definition.surroundings | source:
                    return None
        evidence = definition.evidence
        # A name that is given in full means that thing, and not a member of something else that ends with it.
        is_partial = definition.is_member and agreeing < len(definition.written if agreeing > 1 else definition.path)
        is_title = evidence == Evidence.TITLE and not definition.is_code
        strength = evidence + is_partial * (1.5 if evidence == Evidence.DECLARED else 0.5)
        # The site's index outweighs all else, unless the name is a bare member or one that the text only mentions.
        is_stated = definition.is_stated and same_case
        is_trusted = is_stated and (agreeing > 1 or not (is_partial or evidence == Evidence.LINK))
        if is_trusted:
            strength -= _STATED if agreeing < len(definition.written) else 2 * _STATED
        elif is_stated and definition.is_code and not is_partial:
            strength, is_trusted = Evidence.TITLE + 0.25, True
        elif is_stated:
            strength -= 0.25
        return _Rank(
            in_changelog=definition.in_changelog,
            is_doubtful=(evidence >= Evidence.LINK and not is_trusted) or not (same_case or is_title),
            unmatched_steps=len(wanted) - agreeing,
            other_case=not (same_case or is_title),
            strength=strength,
            is_nested=len(_common_end(wanted, definition.path)) < agreeing,
            is_constructor=definition.is_constructor,
            is_row=definition.section.kind == "row",
            is_section=not definition.is_page,
            has_more_steps=definition.is_page and agreeing < len(definition.written),
            evidence=evidence,
        )

    def _stated(self, names: Iterable[str], qualifiers: Sequence[str]) -> Iterator[Definition]:
        """The stored places that the sites' own indexes give for these names, with most of the qualifiers."""
        for version in self._versions:
            stated = self._snapshot.derived(StatedNames, version)
            found = {it for name in names for it in stated.named(name)}
            fit = {it: sum(step in " ".join(it) for step in qualifiers) for it in found}
            most = max(fit.values(), default=0)
            fitting = sorted((it for it in found if fit[it] == most), key=lambda it: (len(it[0]), it))
            yield from self._placed(version.id, fitting[:_MOST_STATED])

    def _placed(self, version_id: int, statements: Iterable[Statement]) -> Iterator[Definition]:
        @functools.cache
        def sections(url: str) -> list[NamedSection]:
            pages = [page for page in self._snapshot.find_pages(url) if page.version_id == version_id]
            return self._sections.on_page(pages[0].id) if pages else []

        return filter(None, (as_stated(name, anchor, sections(url)) for name, url, anchor in statements))

    def _links(self, label: str) -> Counter[tuple[str, str]]:
        """How many links with a name as their label lead to each page and anchor. Indexes consist of such links."""
        if label not in self._counted_links:
            self._counted_links[label] = self._count_links(label)
        return self._counted_links[label].copy()

    def _count_links(self, label: str) -> Counter[tuple[str, str]]:
        found: Counter[tuple[str, str]] = Counter()
        part = max(label.split("_"), key=len)  # Markdown may escape the underscores
        for page_id in self._sections.pages_spelling(label, _MOST_LINKING):
            lines = (line for line in self._snapshot.markdown(page_id).split("\n") if part in line and "](" in line)
            found.update(place for line in lines for place in _linked_places(line, label))
        return found

    def _preferred_by_links(self, best: list[Definition], ranks: dict[Definition, _Rank], own: str) -> list[Definition]:
        """Where an overview repeats what the reference defines, the site's links tell the two apart."""
        if len({it.identity for it in best}) != 1:
            return best
        known = set(map(_place, best))
        rivals = (it for it in ranks if it.identity == best[0].identity and ranks[it].is_exact and it.anchor)
        places = {_place(it): it for it in sorted(rivals, key=ranks.__getitem__, reverse=True)}
        for place, _ in self._links(own).most_common(1) if places.keys() - known else ():
            if place in places.keys() - known:
                return [places[place], *best]
        return best

    def _linked(self, name: str) -> Iterator[Definition]:
        """The stored section that most links with this name lead to."""
        for place, _ in self._links(name).most_common(1) if spelling.looks_like_code(name) else ():
            yield from filter(None, (self._at(name, version_id, *place) for version_id in self._sources))

    def _followed(self, definition: Definition) -> Definition:
        """A heading or term that links its own name to another page only sums up the definition there."""
        section = definition.section
        if definition.is_page or definition.in_text or definition.is_stated:
            return definition
        line = self._snapshot.markdown(section.page_id)[section.start :].partition("\n")[0]
        # A later link, or one around code that repeats the name, may lead to a type with the same name.
        own, opening = definition.written[-1], re.match(r"\W*\[(.*?)\]\(\S*\)", line)
        for place in _linked_places(opening[0], own) if opening and opening[1].count(own) < 2 else ():
            if place[0] != urls.page_key(section.url):
                return self._at(definition.name, section.version_id, *place) or definition
        return definition

    def _at(self, name: str, version_id: int, page_key: str, anchor: str) -> Definition | None:
        page = self._snapshot.page_by_key(version_id, page_key)
        for section in self._sections.on_page(page.id) if page else ():
            if anchor in ("", section.anchor, *section.other_anchors):
                return Definition(name, Evidence.LINK, section, anchor, is_page=not anchor)
        return None


def _common_end(one: Sequence[str], other: Sequence[str]) -> list[tuple[str, str]]:
    """The pairs of steps in which two names agree, from the last backwards. A folder may be in kebab case."""
    pairs = zip(reversed(one), reversed(other), strict=False)
    return list(itertools.takewhile(lambda it: key(it[0]) in (key(it[1]), key(it[1]).replace("-", "")), pairs))


def _lies_under(definition: Definition, parents: Sequence[str]) -> bool:
    section = definition.section
    path = (plain(heading).casefold() for heading in (section.title, *section.headings[:-1]))
    return all(plain(parent).casefold() in path for parent in parents)  # in order, as each test consumes the iterator


def _as_written(found: list[Definition], name: str) -> list[Definition]:
    """Of a function's overloads, those with the parameters that the name gives. Ruby's `.new` is not `#new`."""
    if not (given := re.search(r"\((.+)\)$|/(\d+)$", name)):
        return [it for it in found if it.name[:1] in (".", "#") and name.endswith(it.name)] or found
    if given[2]:
        return [it for it in found if it.anchor.endswith((given[0], f"-{given[2]}"))] or found

    def fits(signature: str) -> bool:
        pairs = given[1].split(","), signature.partition("(")[2].split(",")
        return len(pairs[0]) == len(pairs[1]) and all(
            set(tokens.words(one)) <= set(tokens.words(other)) for one, other in zip(*pairs, strict=True)
        )

    return [it for it in found if fits(it.anchor) or fits(it.section.heading)] or found


def _distinct(found: Iterable[Definition]) -> list[Definition]:
    """Keep the first of a function's overloads, of a long section's pieces, and of a section's copies."""
    kept = []
    seen: set[object] = set()
    for it in sorted(found, key=lambda it: (it.section.url, not it.has_own_anchor, it.section.id)):
        section = it.section
        marks: set[object] = {(section.page_id, it.path if it.is_code else (section.headings, it.anchor))}
        if section.text:
            marks.add((section.heading, section.text))
        if seen.isdisjoint(marks):
            kept.append(it)
        seen |= marks
    return kept


def _linked_places(line: str, name: str) -> list[tuple[str, str]]:
    """The page key and anchor of each link in a line whose label is the name."""
    places = []

    def note(label: str, target: str) -> str:
        if steps(label.replace("\\_", "_").strip("*"))[-1].lstrip(SIGILS) == name.lstrip(SIGILS):
            places.append((urls.page_key(target), urls.split_anchor(target)[1]))
        return ""

    if name in line.replace("\\_", "_"):
        rewrite_links(line, note)
    return places


def _place(definition: Definition) -> tuple[str, str]:
    return urls.page_key(definition.section.url), definition.anchor
