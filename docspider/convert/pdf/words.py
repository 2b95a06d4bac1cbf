"""A page's words, with their places and fonts, as PDFium reads them."""

import ctypes
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from docspider.convert.pdf.model import Font, Word
from docspider.convert.text import clean_lines
from docspider.convert.typefaces import is_bold, is_monospaced, is_pictures

NARROWEST_SPACE = 0.14  # ems
SAMPLES = 40  # words of a font that show whether its letters are of one width
# For text that runs right, up, left and down: the matrix that makes it run right, with y growing down the page.
TURNS = [pdfium.PdfMatrix(*it) for it in ((1, 0, 0, -1), (0, 1, 1, 0), (-1, 0, 0, 1), (0, -1, -1, 0))]

_BREAKING_HYPHENS = "\x02\ufffe\xad"  # PDFium writes the first two for a hyphen that ends a line
_WORD = re.compile(rf"[^\s{_BREAKING_HYPHENS}]+[{_BREAKING_HYPHENS}]?|[{_BREAKING_HYPHENS}]")
_LIGATURE = re.compile("[\ufb00-\ufb06]")
_ACCENTS = dict(zip("´¨ˆ˜ˇ˘˚¸", "\u0301\u0308\u0302\u0303\u030c\u0306\u030a\u0327", strict=True))
_LOOSE_ACCENT = re.compile(rf"([{''.join(_ACCENTS)}])([^\W\d_])")  # older TeX draws an accent, then its letter


class _Style(NamedTuple):
    """How a run of text is set."""

    font: Font
    size: float
    turn: int | None  # its index in TURNS; None for slanting text, such as a watermark


class WordReader:
    """Reads the words of one document's pages, and learns its fonts on the way."""

    def __init__(self) -> None:
        self._fonts: dict[object, Font] = {}
        self._page_fonts: dict[int, Font] = {}  # by address, which holds only while a page is open
        self._styles: dict[bytes, _Style] = {}  # likewise
        self._matrix, self._size = raw.FS_MATRIX(), ctypes.c_float()

    def read(self, textpage: Any) -> dict[int, list[Word]]:
        """The words by the direction that they run in, which is an index in TURNS."""
        self._page_fonts.clear()
        self._styles.clear()
        found: dict[int, list[Word]] = defaultdict(list)
        text, box, x, y = _text(textpage), raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        for start, end, (font, size, turn) in self._runs(textpage, text):
            if turn is None or not (letters := _cleaned(text[start:end])):
                continue
            matrix, letters = TURNS[turn], "•" if font.pictures and letters.isascii() else letters
            raw.FPDFText_GetCharOrigin(textpage, start, x, y)
            raw.FPDFText_GetLooseCharBox(textpage, end - 1, box)
            left, baseline = matrix.on_point(x.value, y.value)
            right = (box.right, box.top, -box.left, -box.bottom)[turn]
            if len(font.advances) < SAMPLES and end - start > 2 and letters.isascii() and letters.isalpha():
                raw.FPDFText_GetCharOrigin(textpage, end - 1, x, y)
                font.advances[letters[:-1]] = (matrix.on_point(x.value, y.value)[0] - left) / (end - start - 1) / size
            spaced = not start or text[start - 1].isspace()
            order = sum(map(len, found.values()))
            _add(found[turn], Word(letters, min(left, right), max(left, right), baseline, size, font, spaced, order))
        return found

    def settle_fonts(self) -> None:
        """Mark the fonts whose letters have one width, since many names and flags do not say so."""
        for font in self._fonts.values():
            if len(widths := sorted(font.advances.values())) >= 5:
                odd = len(widths) // 8
                font.mono |= widths[-1 - odd] - widths[odd] < 0.004

    def _runs(self, textpage: Any, text: str) -> Iterator[tuple[int, int, _Style]]:
        """Each word's start, end and style. A word is divided where the file draws its parts separately."""

        def drawn_by(index: int) -> bytes:
            return bytes(raw.FPDFText_GetTextObject(textpage, index))

        for word in _WORD.finditer(text):
            start, end = word.span()
            first = drawn_by(start)
            if end - start == 1 or first == drawn_by(end - 1):
                yield start, end, self._style(textpage, start, first)
                continue
            for address, run in groupby(range(start, end), drawn_by):
                indexes = list(run)
                yield indexes[0], indexes[-1] + 1, self._style(textpage, indexes[0], address)

    def _style(self, textpage: Any, index: int, address: bytes) -> _Style:
        if style := self._styles.get(address):
            return style
        shape, matrix = raw.FPDFText_GetTextObject(textpage, index), self._matrix
        raw.FPDFText_GetMatrix(textpage, index, matrix)
        raw.FPDFTextObj_GetFontSize(shape, self._size)
        run = math.hypot(matrix.a, matrix.b) or 1
        size = abs(self._size.value * (matrix.a * matrix.d - matrix.b * matrix.c)) / run
        quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2) + 2 * (self._size.value < 0)
        is_watermark = abs(quarters - round(quarters)) > 0.15 and size > 24
        font = self._font(raw.FPDFTextObj_GetFont(shape))
        if size < 2:  # a font of drawn letters has a scale of its own
            box = raw.FS_RECTF()
            raw.FPDFText_GetLooseCharBox(textpage, index, box)
            size = max(abs(box.top - box.bottom), 2)
        self._styles[address] = _Style(font, round(size, 1), None if is_watermark else round(quarters) % 4)
        return self._styles[address]

    def _font(self, handle: Any) -> Font:
        if (address := int.from_bytes(bytes(handle))) not in self._page_fonts:
            buffer = ctypes.create_string_buffer(256)
            raw.FPDFFont_GetBaseFontName(handle, buffer, len(buffer))
            full_name = buffer.value.decode("latin-1")
            name = full_name.rpartition("+")[2]
            font = Font(bold=is_bold(name), mono=is_monospaced(name), pictures=is_pictures(name))
            self._page_fonts[address] = self._fonts.setdefault(full_name or font, font)
        return self._page_fonts[address]


def _add(words: list[Word], word: Word) -> None:
    """Append a word, or join it to the last one. PDFium misses some spaces, and invents some beside hyphens."""
    last = words[-1] if words else None
    is_hyphen = last and "-" in (last.text, word.text) and abs(word.left - last.right) < NARROWEST_SPACE * word.size
    if not last or (word.spaced and not is_hyphen):
        words.append(word)
        return
    is_spelt_out = last.font is word.font and 1 in (len(last.text), len(word.text))  # its letters may be spaced
    if word.left - last.right > NARROWEST_SPACE * word.size and last.text[-1] < "\u3000" and not is_spelt_out:
        words.append(word._replace(spaced=True))
    elif (last.font, last.size) == (word.font, word.size) and abs(last.y - word.y) < 0.3 * word.size:
        words[-1] = last._replace(text=last.text + word.text, right=max(last.right, word.right))
    else:
        words.append(word)


def _text(textpage: Any) -> str:
    """The page's text, with one character for each of PDFium's."""
    count = max(raw.FPDFText_CountChars(textpage), 0)
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    written = raw.FPDFText_GetText(textpage, 0, count, buffer)
    codes = buffer[:count] if written == count + 1 else [raw.FPDFText_GetUnicode(textpage, n) for n in range(count)]
    return "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])


def _cleaned(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    if word[-1] in _BREAKING_HYPHENS:
        word = word[:-1] + "-"
    word = word.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")  # joins the halves of rare characters
    word = _LIGATURE.sub(lambda found: unicodedata.normalize("NFKC", found[0]), word)
    word = _LOOSE_ACCENT.sub(lambda found: found[2] + _ACCENTS[found[1]], word)
    return unicodedata.normalize("NFC", clean_lines(word))
