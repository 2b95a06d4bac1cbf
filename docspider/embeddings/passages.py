"""The text that stands for a section when it is embedded, and how much of it a local model reads."""

import re
from collections.abc import Sequence

from docspider.changelogs import is_changelog
from docspider.markup import CODE_BLOCK
from docspider.store.vectors import Unembedded

CHARACTERS = 3000
# The model's time grows with the tokens that it reads, and a crawl's wait with its pages, so a page's sections share
# one allowance. A help topic is then read at length, and each of a reference's many sections briefly.
PAGE_TOKENS = 480
FEWEST_TOKENS, MOST_TOKENS = 32, 160
FEWEST_ENTRY_TOKENS = 24  # the first sentence of an API entry or a row says what it is for
CHANGELOG_TOKENS = 16

_NUMBERING = re.compile(r"^(?:Chapter |Appendix |Part )?(?:[A-Z]|\d+)(?:\.\d+)*\.\s+")
_ARGUMENTS = re.compile(r"(?<=\w) ?\(.*")
_MARKUP = re.compile(r"[\s`*_|<>#\\/()\[\]{}\"“”,;:=-]+|\.(?=\S)")  # each of these marks would cost a token


def passage(title: str, headings: Sequence[str], text: str) -> str:
    """The text to embed for a section. A model may read only its start, so marks are dropped and code comes last."""
    text = text[:CHARACTERS]
    code = " ".join(block[0] for block in CODE_BLOCK.finditer(text))
    return " ".join([f"{_place(title, headings)}:", *_words(f"{CODE_BLOCK.sub(' ', text)} {code}")])


def tokens_to_read(section: Unembedded) -> int:
    if is_changelog(f"{section.url} {section.title}"):
        return CHANGELOG_TOKENS
    fewest = FEWEST_TOKENS if section.kind == "text" else FEWEST_ENTRY_TOKENS
    return min(max(PAGE_TOKENS // section.page_sections, fewest), MOST_TOKENS)


def _place(title: str, headings: Sequence[str]) -> str:
    """The page's title and the last two headings, each without the words that an earlier one has."""
    words: list[str] = []
    for name in (title, *headings[-2:]):
        said = set(map(str.casefold, words))
        short = _ARGUMENTS.sub("", _NUMBERING.sub("", name))[:120]
        words += [word for word in _words(short) if word.casefold() not in said]
    return " ".join(words)


def _words(text: str) -> list[str]:
    return _MARKUP.sub(" ", text).split()
