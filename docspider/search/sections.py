"""A section made ready to be compared with queries."""

import re
from dataclasses import dataclass

from docspider.store import fulltext, tokens
from docspider.store.matching import SectionRow

READ = 12_000  # characters of a section that the reranker looks at; only code or a table makes one longer

_ARGUMENTS = re.compile(r"(?<=\w) ?\(.*|^(?:[A-Z]|\d+)(?:\.\d+)*\.\s")


@dataclass(frozen=True, slots=True)
class Stemmed:
    """Each field is a `Stemmer.line`."""

    title: str
    parents: str
    heading: str
    text: str
    words: int  # in the text
    heading_words: frozenset[str]  # without its numbering or a function's arguments
    title_words: frozenset[str]
    symbols: tuple[str, ...]
    marks: frozenset[str]  # of the symbols, and of their shorter forms

    @classmethod
    def of(cls, row: SectionRow, stemmer: tokens.Stemmer) -> "Stemmed":
        heading, symbols = row.heading or row.title, fulltext.names(row.symbols)
        text = stemmer.line(row.text[:READ])
        return cls(
            title=stemmer.line(row.title),
            parents=stemmer.line(" ".join(parent for parent in row.headings[:-1] if parent != row.title)),
            heading=stemmer.line(heading),
            text=text,
            words=text.count(" ") // 2,
            heading_words=frozenset(stemmer.line(_ARGUMENTS.sub("", heading)).split()),
            title_words=frozenset(stemmer.line(_ARGUMENTS.sub("", row.title)).split()),
            symbols=symbols,
            marks=frozenset(mark for symbol in symbols for mark in tokens.name_marks(symbol)),
        )
