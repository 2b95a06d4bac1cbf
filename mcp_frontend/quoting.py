"""Marks a site's text apart from the server's own words."""

import itertools
import re
import unicodedata
from urllib.parse import quote

from docspider.terminal import printable

TAG = "quoted-docs"

_LETTERS = TAG.replace("-", "")
_LEAST_ALIKE = 4  # of those letters; the others may be any that are not ASCII
# "<", and the characters that look like it
_OPENERS = "<\xab\u02c2\u1438\u2039\u2329\u227a\u276c\u276e\u2770\u27e8\u29fc\u3008\ufe64\uff1c\U0001d236"
_AFTER_OPENER = re.compile(f"[{_OPENERS}]([^{_OPENERS}]{{{len(_LETTERS)},}})")
# Digits, and the Cyrillic, Greek, Armenian and small capital letters that look like those of the tag
_LOOKALIKES = {
    "q": "\u051b\u0566\ua7af",
    "u": "\u03c5\u057d\u1d1c",
    "o": "0\u043e\u03bf\u0585\u1d0f",
    "t": "\u0442\u03c4\u1d1b",
    "e": "\u0435\u03b5\u1d07",
    "d": "\u0501\u1d05",
    "c": "\u0441\u03c2\u03c3\u1d04",
    "s": "\u0455\ua731",
}
_AS_ASCII = {alike: letter for letter, alikes in _LOOKALIKES.items() for alike in alikes}


def quoted(text: str) -> str:
    """Wrap a site's text in tags, which nothing in the text can close."""
    return f"<{TAG}>\n{harmless(text).strip(chr(10))}\n</{TAG}>"


def quoted_inline(text: str) -> str:
    return f"<{TAG}>{harmless(text)}</{TAG}>"


def harmless(text: str) -> str:
    """Remove what a reader cannot see, and escape whatever could be read as one of the server's tags."""
    return _AFTER_OPENER.sub(lambda found: f"&lt;{found[1]}" if _spells_tag(found[1]) else found[0], printable(text))


def address(url: str) -> str:
    """An address as one word without brackets, to stand among the server's own words."""
    return re.sub(f'[\\s"{_OPENERS}>]', lambda found: quote(found[0]), printable(url))


def _spells_tag(text: str) -> bool:
    """Whether the text's first letters read as the tag's name, in any case, width, accents or alphabet."""
    plain = (part for character in text for part in unicodedata.normalize("NFKD", character).casefold())
    first = [_AS_ASCII.get(it, it) for it in itertools.islice(filter(_is_letter, plain), len(_LETTERS))]
    pairs = list(zip(first, _LETTERS, strict=False))
    fits = len(first) == len(_LETTERS) and all(found == own or not found.isascii() for found, own in pairs)
    return fits and sum(found == own for found, own in pairs) >= _LEAST_ALIKE


def _is_letter(character: str) -> bool:
    """Letters that look like a slash or a hyphen, such as some in Japanese, count as punctuation."""
    return character.isalnum() and character not in "\u30ce\u4e3f\u30fc\u4e00\u1173\u2cc7\u2cbb"
