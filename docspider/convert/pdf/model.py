"""What a PDF's pages hold. Lengths are in points, and `y` grows down the page."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

_NO_LETTER = re.compile(r"[\W_]+")


@dataclass(slots=True, eq=False)
class Font:
    """A typeface of the document."""

    bold: bool = False
    mono: bool = False
    pictures: bool = False  # its letters draw bullets and the like
    advances: dict[str, float] = field(default_factory=dict)  # a few words → their mean letter width, in ems


class Word(NamedTuple):
    """Letters of one font and size with no space between them."""

    text: str
    left: float
    right: float
    y: float  # the baseline
    size: float
    font: Font
    spaced: bool  # a space comes before it
    order: int  # its place among the page's words, as the file draws them


class Rule(NamedTuple):
    """A drawn line, by the box around it."""

    left: float
    top: float
    right: float
    bottom: float


class Line:
    """Words on one baseline. Its `pieces` are the runs of them that wide gaps divide."""

    def __init__(self, pieces: list[list[Word]], page: int) -> None:
        self.pieces, self.page = pieces, page
        self.words = words = [word for piece in pieces for word in piece]
        longest = max(words, key=lambda word: len(word.text))
        self.y, self.size = longest.y, longest.size
        self.left, self.right = min(word.left for word in words), max(word.right for word in words)
        self.text = " ".join(map(text_of, pieces))
        self.column = (self.left, self.right)  # the edges of the column that it stands in
        self.level = 0  # of a heading
        self.is_footnote = False

    @property
    def is_bold(self) -> bool:
        return self.words[0].font.bold and all(it.font.bold or it.font.mono for it in self.words if it.text.isalpha())

    @property
    def is_mono(self) -> bool:
        return all(word.font.mono for word in self.words)

    @property
    def indent(self) -> float:
        return self.left - self.column[0]


@dataclass(eq=False)
class Table:
    """Rows of cells, each of which has its lines."""

    rows: list[list[list[Line]]]
    page: int
    left: float
    right: float
    y: float  # its top


Block = Line | Table


@dataclass
class Page:
    """One page's words and drawings, as the file gives them."""

    number: int  # from 1
    words: list[Word] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    dots: list[Rule] = field(default_factory=list)  # small shapes, which may be a list's bullets
    dashes: list[Rule] = field(default_factory=list)  # short lines, which may be underscores
    problem: str = ""  # why its text cannot be read


class Bookmark(NamedTuple):
    """An entry of the outline that PDF viewers show beside the pages."""

    title: str
    level: int  # from 1
    page: int
    y: float | None


def text_of(words: Iterable[Word]) -> str:
    return "".join([" " + word.text if word.spaced else word.text for word in words]).lstrip()


def key_of(text: str) -> str:
    """A text's letters and digits, by which it is known however it is spaced."""
    return _NO_LETTER.sub("", text).casefold()


def usual_size(lines: Iterable[Line]) -> float:
    """The type size of most of the prose."""
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[line.size] += 1 if line.is_mono else len(line.text)
    return max(sizes, key=sizes.__getitem__, default=10.0)
