"""Matches each page and section of the old version with what it became in the new one."""

import collections
import functools
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Generic, TypeVar

from docspider.comparison.parts import Part
from docspider.store.rows import PageRow

T = TypeVar("T")
Pages = Mapping[PageRow, list[Part]]

_DISTINCTIVE = 40  # characters; a shorter text, such as "See above.", may be shared by chance
_COMMON = 20  # a phrase in more sections than this is boilerplate
_USUAL = 5  # so is a phrase in this many sections with the same heading
_RETITLED = 0.7  # with this share of its phrases, a section on the same page only got another heading
_ALIKE = 0.5  # sections that share this much of their phrases are the same section
_ALIKE_NEARBY = 0.25  # the lower threshold for sections on the same page or with the same heading


class Pairing(Generic[T]):
    """Pairs old items with new ones in rounds, strictest rule first. `old` and `new` hold the unpaired ones."""

    def __init__(self, old: Iterable[T], new: Iterable[T]) -> None:
        self.old, self.new = dict.fromkeys(old), dict.fromkeys(new)
        self.pairs: dict[T, T] = {}

    def join(self, old: T, new: T) -> None:
        self.pairs[old] = new
        del self.old[old], self.new[new]

    def by(self, key: Callable[[T], Hashable], *, unique: bool = False) -> None:
        """Pair items whose keys are equal and not empty, in order. With `unique`, skip keys that several items have."""
        groups: dict[Hashable, tuple[list[T], list[T]]] = collections.defaultdict(lambda: ([], []))
        for side, items in enumerate((self.old, self.new)):
            for item in items:
                if value := key(item):
                    groups[value][side].append(item)
        for olds, news in groups.values():
            if not unique or len(olds) == len(news) == 1:
                for old, new in zip(olds, news, strict=False):
                    self.join(old, new)


def pair_pages(old: Pages, new: Pages, names: Mapping[int, str]) -> dict[PageRow, PageRow]:
    """Map each old page to its new page. `names` maps version ids to version names."""
    pairing, parts = Pairing(old, new), {**old, **new}
    pairing.by(lambda page: (page.key.replace(names[page.version_id], "*"), page.text_hash))
    pairing.by(lambda page: page.text_hash, unique=True)
    pairing.by(lambda page: tuple(part.path for part in parts[page][:1]), unique=True)  # addresses may be numbered
    pairing.by(lambda page: page.key.replace(names[page.version_id], "*", 1))  # a page's own name may hold the number
    pairing.by(lambda page: page.key.replace(names[page.version_id], "*"))
    pairing.by(lambda page: page.path.split("/", 2)[-1])
    return pairing.pairs


def pair_parts(old: Pages, new: Pages, pages: Mapping[PageRow, PageRow]) -> Pairing[Part]:
    pairing = Pairing(*([part for parts in side.values() for part in parts] for side in (old, new)))
    became = {first.id: second.id for first, second in pages.items()}

    def page_id_of(part: Part) -> int:
        return became.get(part.page.id, part.page.id)

    def place(part: Part) -> tuple[int, tuple[str, ...]]:
        return page_id_of(part), part.path[1:]

    pairing.by(lambda part: (page_id_of(part), part.path, part.text))
    pairing.by(lambda part: (page_id_of(part), part.name, part.content))
    pairing.by(lambda part: (page_id_of(part), part.path), unique=True)
    pairing.by(lambda part: (len(part.content) >= _DISTINCTIVE or part.section.symbols) and (part.name, part.content))
    pairing.by(lambda part: (*place(part), part.section.symbols), unique=True)
    pairing.by(lambda part: part.section.symbols and (*place(part), part.content))
    pairing.by(
        lambda part: part.section.symbols and (page_id_of(part), part.path[1:-1], part.section.symbols), unique=True
    )
    _pair_alike(pairing, page_id_of, new)
    pairing.by(lambda part: part.section.symbols and (page_id_of(part), part.path[1:-1], part.section.symbols))
    pairing.by(lambda part: (*place(part), part.section.symbols))
    pairing.by(lambda part: (page_id_of(part), part.section.symbols or part.name), unique=True)
    pairing.by(lambda part: part.section.symbols and (part.section.symbols, part.section.anchor), unique=True)
    pairing.by(
        lambda part: part.section.symbols and (page_id_of(part), part.path[1:-1], part.section.symbols[0]), unique=True
    )
    pairing.by(lambda part: len(part.path) > 1 and part.path, unique=True)
    pairing.by(lambda part: part.content and (part.name, part.content), unique=True)
    return pairing


def _pair_alike(pairing: Pairing[Part], page_id_of: Callable[[Part], int], pages: Pages) -> None:
    """Pair sections that were both edited and moved or renamed, by shared phrases. `pages` are the new version's."""
    namesakes = collections.defaultdict(list)
    for parts in pages.values():
        for part in parts:
            namesakes[part.name].append(part)

    @functools.cache
    def usual_under(heading: str) -> set[int]:
        """The phrases that many pages have under this heading, such as a note below each command's synopsis."""
        counts = collections.Counter(phrase for part in namesakes[heading] for phrase in part.phrases)
        return {phrase for phrase, number in counts.items() if number >= _USUAL}

    by_phrase = collections.defaultdict(list)
    for part in pairing.new:
        for phrase in part.phrases:
            by_phrase[phrase].append(part)
    candidates = []
    for old in pairing.old:
        shared = collections.Counter(
            new for phrase in old.phrases if len(by_phrase[phrase]) <= _COMMON for new in by_phrase[phrase]
        )
        for new, number in shared.items():
            if page_id_of(old) != page_id_of(new):
                number -= len(old.phrases & new.phrases & usual_under(new.name))
            similarity = 2 * number / (len(old.phrases) + len(new.phrases))
            if not _may_become(old, new, retitled=page_id_of(old) == page_id_of(new) and similarity >= _RETITLED):
                continue
            nearby = page_id_of(old) == page_id_of(new) or old.name == new.name
            if similarity >= (_ALIKE_NEARBY if nearby else _ALIKE) and (nearby or len(old.content) >= _DISTINCTIVE):
                candidates.append((similarity + nearby, old, new))
    for _, old, new in sorted(candidates, key=lambda candidate: -candidate[0]):
        if old in pairing.old and new in pairing.new:
            pairing.join(old, new)


def _may_become(old: Part, new: Part, *, retitled: bool) -> bool:
    """An API entry must keep a name, unless its heading was only put into plain words."""
    before, after = old.section, new.section
    if not (before.symbols or before.kind != "text") or {*before.symbols, old.name} & {*after.symbols, new.name}:
        return True
    return retitled and new.has_prose_heading
