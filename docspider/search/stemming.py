"""Stems the text of candidate sections, so that the reranker can count query terms in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from docspider.store.matching import SectionRow
from docspider.store.tokens import Stemmer

MOST_CHARACTERS = 12_000  # characters of a section that the reranker looks at; only code or a table makes one longer

_NUMBERING = re.compile(r"^(?:[A-Z]|\d+)(?:\.\d+)*\.\s")


@dataclass(frozen=True, slots=True)
class StemmedSection:
    """A section's title, headings and text, each as a `Stemmer.line`."""

    title: str
    parents: str
    heading: str
    text: str


UNSTEMMED = StemmedSection("", "", "", "")


def stem(rows: Sequence[SectionRow], stemmer: Stemmer) -> list[StemmedSection]:
    lines = stemmer.lines([text for row in rows for text in _texts(row)])
    return [StemmedSection(*lines[n : n + 4]) for n in range(0, len(lines), 4)]


def _texts(row: SectionRow) -> tuple[str, str, str, str]:
    heading = _NUMBERING.sub("", row.heading or row.title)
    return row.title, row.parents.removeprefix(row.title), heading, row.text[:MOST_CHARACTERS]
