"""A site's template: what its pages repeat around their own text, learnt from all of them.

Each converted page leaves its traits, a few hashes for the lines at the edges of its content. The template depends
only on the set of those traits, so the order in which pages arrive does not matter. Importing this loads no parser.
"""

import struct
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

UNKNOWN = b"?"  # in place of the traits of a page that was converted elsewhere
FEWEST = 3  # pages that must agree on a rule
_SOME, _HALF, _MOST, _NEARLY_ALL = 0.2, 0.5, 0.7, 0.9
_RECORD = struct.Struct("<BII")
_STAMP = 4  # bytes before the records: a hash of the rules with which the page was converted


class Kind(IntEnum):
    """What a trait stands for. The first nine are lines, in the order of the page."""

    OWN = 0  # code, a notice, a data table or a long text, which is never furniture
    TITLE = 1
    HEADING = 2
    TEXT = 3
    LINKS = 4  # nothing but links
    STEPS = 5  # a few links to pages of the site, as in a pager or a breadcrumb trail
    POINTER = 6  # one link to a page of the site, which may be an author's or the half of a pager
    BOXED = 7  # a line in a small box that has controls
    BYLINE = 8  # text that shares a small header with the title
    BUTTON = 9  # a button's label, anywhere in the content
    AFFIX = 10  # one of the parts of <title>
    NAME = 11  # a text that may be the page's title
    OPENING = 12  # a first heading that disagrees with <title>


WITHIN_SITE = (Kind.STEPS, Kind.POINTER)


class Trait(NamedTuple):
    """`slot` is a hash of a line's place in the markup. For the three kinds of title it is the candidate's rank."""

    kind: int
    slot: int
    text: int

    @property
    def rule(self) -> int:
        """The rule that matches this text in this place."""
        return (self.slot if self.kind < Kind.BUTTON else self.kind) << 32 | self.text

    def matches(self, template: Collection[int]) -> bool:
        if self.kind <= Kind.HEADING:
            return False
        return self.rule in template or (self.kind in WITHIN_SITE and self.slot << 32 in template)


def digest(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def pack(traits: Sequence[Trait], template: Collection[int]) -> bytes:
    return _stamp(traits, template) + b"".join(_RECORD.pack(*trait) for trait in traits)


def is_outdated(packed: bytes, template: Collection[int]) -> bool:
    """Whether a page would be converted differently with this template than it was."""
    return bool(packed) and packed[:_STAMP] != _stamp(_unpack(packed), template)


def learn(packed: Iterable[bytes]) -> tuple[int, ...]:
    """The rules that the pages' traits support. Copies of one page count once."""
    pages = [_unpack(traits) for traits in {traits[_STAMP:]: traits for traits in packed if traits[_STAMP:]}.values()]
    counts = Counter(rule for page in pages for rule in {trait.rule for trait in page})
    shares = {Kind.BUTTON: _HALF, Kind.AFFIX: _MOST, Kind.NAME: _SOME, Kind.OPENING: 0.0}
    rules = {
        trait.rule
        for page in pages
        for trait in page
        if trait.kind >= Kind.BUTTON
        and counts[trait.rule] >= max(FEWEST + 2 * (trait.kind == Kind.NAME), shares[Kind(trait.kind)] * len(pages))
    }
    return tuple(sorted(rules.union(_line_rules(pages))))


def _line_rules(pages: list[list[Trait]]) -> Iterator[int]:
    """A line is furniture if it repeats outside the pages' own text, in a slot that authors do not write in."""

    def enough(count: int, share: float) -> bool:
        return count >= max(FEWEST, share * len(pages))

    # Pages are counted by a line's text alone, since a site may have several layouts that each give it another slot.
    counts = Counter(text for page in pages for text in {line.text for line in page if line.kind < Kind.BUTTON})
    repeated = {text for text, count in counts.items() if enough(count, _SOME)}
    filled: Counter[int] = Counter()  # by slot: all lines, and those outside the page's own text
    framing: Counter[int] = Counter()
    outside: Counter[int] = Counter()  # pages on which a line stands before the title or after the text
    under_title: Counter[int] = Counter()
    seen: set[Trait] = set()
    stepping: Counter[int] = Counter()
    for page in pages:
        lines = [trait for trait in page if trait.kind < Kind.BUTTON]
        before, between, after = _margins(lines, repeated)
        filled.update(line.slot for line in lines)
        framing.update(line.slot for line in (*before, *between, *after))
        outside.update({line.text for line in (*before, *after)})
        under_title.update({line.text for line in between})
        seen.update(before, between, after)
        stepping.update({line.slot for line in (*before, *after) if line.kind == Kind.STEPS})
    slots = {slot for slot, count in framing.items() if count >= _MOST * filled[slot]}
    yield from (slot << 32 for slot in slots if enough(stepping[slot], _HALF))
    for line in seen:
        apart, anywhere = outside[line.text], outside[line.text] + under_title[line.text]
        if line.slot not in slots:
            is_furniture = apart > FEWEST and enough(apart, _MOST) and enough(counts[line.text], _NEARLY_ALL)
        elif line.kind == Kind.TEXT:
            is_furniture = enough(apart, _MOST)
        else:
            is_furniture = enough(anywhere, {Kind.BOXED: _SOME, Kind.BYLINE: _NEARLY_ALL}.get(Kind(line.kind), _HALF))
        if is_furniture:
            yield line.rule


def _margins(lines: list[Trait], repeated: set[int]) -> tuple[list[Trait], list[Trait], list[Trait]]:
    """The lines before a page's title, between the title and the page's own text, and after that text."""
    title = next((at for at, line in enumerate(lines) if line.kind == Kind.TITLE), -1)
    own: list[int] = []
    in_shared_section = False  # a section that many pages share belongs to each of them
    for at, line in enumerate(lines):
        previous = lines[at - 1] if at else line
        is_shared = line.kind > Kind.HEADING and (line.text in repeated or line.kind in WITHIN_SITE)
        continues = previous.kind == Kind.HEADING or (in_shared_section and previous.slot == line.slot)
        in_shared_section = is_shared and continues and at > title
        if at > title and (in_shared_section or not is_shared):
            own.append(at)
    first, last = (own[0], own[-1]) if own else (len(lines), len(lines))
    if title < 0:
        return lines[:first] if own else [], [], lines[last + 1 :]
    return lines[:title], lines[title + 1 : first], lines[last + 1 :]


def _unpack(packed: bytes) -> list[Trait]:
    return list(map(Trait._make, _RECORD.iter_unpack(packed[_STAMP:])))


def _stamp(traits: Sequence[Trait], template: Collection[int]) -> bytes:
    """Rules for titles change nothing on a page whose first candidate for a title is not shared."""
    matched = [(at, trait) for at, trait in enumerate(traits) if trait.matches(template)]
    keeps_title = not any(trait.kind > Kind.BUTTON and trait.slot == 0 for _, trait in matched)
    places = [at for at, trait in matched if trait.kind <= Kind.BUTTON or not keeps_title]
    return digest(str(places)).to_bytes(_STAMP)
