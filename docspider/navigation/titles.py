"""A page's own title: the heading that agrees with <title>, unless other pages show that it is the site's."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile, islice, takewhile
from urllib.parse import unquote

from docspider import convert
from docspider.navigation.blocks import CAPTION, SHORT, names_of
from docspider.navigation.lines import HEADINGS, Line
from docspider.navigation.page import Element, Page
from docspider.navigation.template import Kind, Trait, digest

_SEPARATOR = re.compile(r"(\s+[-–—|·•»«›>:/]+\s+|:\s+|^[|·]\s+)")
_PLACEHOLDER = re.compile(r"^(untitled( document| page)?|no title|new (topic|page)|document)$", re.IGNORECASE)
_FIRST_PART = re.compile(r"1\.0? ")
_TITLE_NAMES = frozenset({"title", "pagetitle", "heading", "headline", "caption", "head"})
_MOST_HEADINGS = 3


@dataclass(frozen=True)
class Title:
    """A text that may be the page's title, and the element of the content that shows it."""

    text: str
    element: Element | None = None
    kind: Kind = Kind.NAME
    differs: bool = False  # `text` is better than what the element shows


class Titles:
    """The candidates for a page's title, best first. They are the same whatever has been learnt about the site."""

    def __init__(self, page: Page, site: str, lines: Sequence[Line], beside: list[str]) -> None:
        """`lines` open the content, and `beside` has the texts of the page's <h1> elements that lie outside it."""
        self._whole, self._site = page.title, site
        self._stated = _PLACEHOLDER.sub("", without_site(page.title, site))
        # A help system names a topic's file after its title, which it states without the name of the site.
        file_name = unquote(page.url.rpartition("/")[2]).rpartition(".")[0]
        is_own = " " in page.title and "_" not in page.title and len(_parts(page.title)) == 1
        self._names_file = is_own and _overlaps(file_name.replace("_", " "), page.title)
        self.candidates = list(dict.fromkeys(it for it in self._find(lines, beside) if it.text)) or [Title("")]

    def traits(self) -> Iterator[Trait]:
        first = self.candidates[0]
        in_first = _parts(first.text) if self._is_stated(first) else [first.text]
        if len(parts := _parts(self._whole)) > 1:
            yield from (_trait(Kind.AFFIX, part, rank=part not in in_first) for part in parts)
        yield from self._counted()

    def best(self, template: Collection[int]) -> Title:
        """The first candidate that is not shared by many pages, without the parts that most titles have."""
        shared = {trait.text for trait in self._counted() if trait.matches(template)}
        title = next((it for it in self.candidates if _trait(it.kind, it.text).text not in shared), self.candidates[0])
        affixes = [part for part in _parts(self._whole) if _trait(Kind.AFFIX, part).matches(template)]
        if title.element is None and title.text in affixes:  # the site's name was mistaken, and the page's was cut
            title = Title(self._whole)
        text = _without(title.text, affixes) if self._is_stated(title) else title.text
        return Title(text, title.element, differs=title.differs or text != title.text)

    def _counted(self) -> Iterator[Trait]:
        """Later headings are not counted, since a section's heading may well be shared."""
        for rank, title in enumerate(self.candidates):
            if rank == 0 or title.element is None:
                yield _trait(title.kind, title.text, rank=rank)

    def _is_stated(self, title: Title) -> bool:
        return title.text in (self._stated, self._whole)

    def _find(self, lines: Sequence[Line], beside: list[str]) -> Iterator[Title]:
        stated = self._stated
        headed = list(islice((line for line in lines if line.tag in HEADINGS), _MOST_HEADINGS))
        shown = {line.element: text for line in headed if (text := convert.shown_text(line.element))}
        agreeing = [Title(text, it) for it, text in shown.items() if convert.names_page(text, stated)]
        if any(title.text != self._site for title in agreeing):  # the site's name may stand above the page's
            shown = {it: text for it, text in shown.items() if text != self._site}
        upper = next((Title(text, it) for it, text in shown.items()), Title(""))
        lower = next((it for it in agreeing if it.element is not upper.element and it.text != self._site), None)
        if lower and lower.element in shown and _stands_above(upper, lower, lines):
            shown = dict(dropwhile(lambda pair: pair[0] is not lower.element, shown.items()))
        opening = list(takewhile(lambda line: line.element not in shown, lines))
        plain = [line for line in opening[:8] if line.text in (stated, self._whole) and not line.links]
        named = [line for line in plain if _TITLE_NAMES & names_of(line.element)]
        is_late = any(line.is_long or len(line.unlinked) > SHORT // 2 for line in opening)
        first = next(iter(shown), None)
        stacked = takewhile(lambda line: line.tag in HEADINGS, lines[len(opening) :])  # "Method" may stand above a name
        main = next((line.element for line in stacked if line.tag == "h1" and line.element in shown), None)

        yield from (title for title in agreeing if title.element is first and not (is_late and plain))
        if main is not None and _is_glued(shown[main], stated):
            yield Title(stated, main, differs=True)
        if main is not None and _overlaps(shown[main], stated) and not named:
            yield Title(shown[main], main)
        yield from map(_shown_by, named[-1:])
        yield from (Title(text) for text in beside if text in (stated, self._whole))
        if self._names_file:
            yield Title(stated)
        if main is not None and not is_late and not _has_peer(main) and not _FIRST_PART.match(shown[main]):
            yield Title(shown[main], main, Kind.NAME if _overlaps(shown[main], stated) else Kind.OPENING)
        yield from map(_shown_by, plain[-1:])
        yield from (title for title in agreeing if title.text == stated and not is_late)
        yield Title(stated)
        yield from map(Title, beside[-1:] if main is None else [])
        if first is not None and shown[first].casefold() == "name":  # a manual page names itself in its first section
            following = [line for line in lines[len(opening) + 1 :][:1] if not line.is_long]
            yield from (Title(line.text) for line in following if len(line.text) < SHORT // 2)
        yield from (
            Title(text, it) for it, text in shown.items() if it is first or first is None or it.tag != first.tag
        )


def without_site(title: str, site: str) -> str:
    """A page's <title>, without the name of the site."""
    for separator in (" | ", " — ", " :: ", " – ", " · ", " - "):
        own, _, rest = title.rpartition(separator)
        if own and site and rest.startswith(site):
            return own
    return title.removeprefix(f"{site}: ") if site else title


def _stands_above(upper: Title, lower: Title, lines: Sequence[Line]) -> bool:
    """Whether a heading stands in a header of its own, above the one that opens the text."""
    elements = [line.element if line.run is None else None for line in lines]
    between = lines[elements.index(upper.element) + 1 : elements.index(lower.element)]
    is_close = not any(line.is_long or len(line.unlinked) > 2 * CAPTION for line in between)
    wrapper = None if upper.element is None else upper.element.getparent()
    is_apart = lower.element is not None and all(it is not wrapper for it in lower.element.iterancestors())
    is_variant = upper.text != lower.text and (lower.text in upper.text or upper.text in lower.text)
    return is_close and is_apart and not is_variant


def _is_glued(heading: str, title: str) -> bool:
    """Whether a heading has the title's letters in fewer words, because only a style sheet or a script parts them."""
    ours, theirs = re.findall(r"\w+", heading), re.findall(r"\w+", title)
    return len(ours) < len(theirs) and "".join(ours) == "".join(theirs)


def _has_peer(heading: Element) -> bool:
    """Whether another <h1> is set like this one, so that each opens only a part of the page."""

    def setting(element: Element) -> list[object]:
        return [(it.tag, it.get("class")) for it in (element, *islice(element.iterancestors(), 1))]

    others = islice(heading.getroottree().iter("h1"), 8)
    return any(other is not heading and setting(other) == setting(heading) for other in others)


def _shown_by(line: Line) -> Title:
    """A line can become the title's heading if it is all that its element holds."""
    is_whole = line.tag == "p" or (line.run is not None and len(line.run) == len(line.element))
    return Title(line.text, line.element if is_whole and line.element.tag in ("p", "div") else None)


def _trait(kind: Kind, text: str, *, rank: int = 0) -> Trait:
    return Trait(kind, rank, digest(text.casefold()))


def _parts(title: str) -> list[str]:
    return list(filter(None, _SEPARATOR.split(title)[::2]))


def _without(title: str, affixes: list[str]) -> str:
    if len(parts := set(_parts(title))) > 1 and parts <= set(affixes):  # as on the front page
        return title
    pieces = _SEPARATOR.split(title)
    while len(pieces) > 1 and pieces[-1] in affixes:
        del pieces[-2:]
    while len(pieces) > 1 and pieces[0] in ("", *affixes):
        del pieces[:2]
    return "".join(pieces) or title


def _overlaps(heading: str, title: str) -> bool:
    """Whether a heading and a part of the title have half of their words in common."""
    ours = set(re.findall(r"\w+", heading.casefold()))
    for part in (title, *_parts(title)):
        theirs = set(re.findall(r"\w+", part.casefold()))
        if theirs and 2 * len(ours & theirs) >= max(len(ours), len(theirs)):
            return True
    return False
