"""The text that stands for a section when it is embedded."""

import re
from collections.abc import Sequence

from docspider.markup import CODE_BLOCK

CHARACTERS = 3000

_NUMBERING = re.compile(r"^(?:Chapter |Appendix |Part )?(?:[A-Z]|\d+)(?:\.\d+)*\.\s+")
_ARGUMENTS = re.compile(r"(?<=\w) ?\(.*")
_MARKUP = re.compile(r"[\s`*_|>#\\()\[\]{}\"“”]+|-{2,}")


def passage(title: str, headings: Sequence[str], text: str) -> str:
    """The text to embed for a section. Models read few tokens, so markup is stripped and prose comes before code."""
    path = dict.fromkeys(_ARGUMENTS.sub("", _NUMBERING.sub("", name))[:120] for name in (title, *headings[-2:]))
    text = text[:CHARACTERS]
    code = " ".join(block[0] for block in CODE_BLOCK.finditer(text))
    return " ".join(_MARKUP.sub(" ", f"{', '.join(path)}: {CODE_BLOCK.sub(' ', text)} {code}").split())
