"""Opens a PDF and reads its pages and bookmarks, or says why that cannot be done."""

import contextlib
import re
from collections.abc import Iterator

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from docspider.convert.pdf.drawings import read_drawings
from docspider.convert.pdf.model import Bookmark, Page, text_of
from docspider.convert.pdf.words import TURNS, WordReader
from docspider.convert.text import clean_lines
from docspider.errors import UnreadableError

SCANNED = "is scanned or only a picture; add a text layer with an OCR program"
ENCRYPTED = "is encrypted; save a copy without the password, and load that"
DAMAGED = "is damaged or cut short; get or export it again"
GARBLED = "has fonts that do not say which letters they draw; export it again, or run an OCR program on it"
BLANK = "has no text"

_PLAIN_WORD = re.compile(r"\b(?:[A-Z]?[a-z]+|[A-Z]{2,}|\d{2,})\b")
_ASIDE = 100_000  # points below the page, where text that runs in another direction is put


@contextlib.contextmanager
def opened(body: bytes) -> Iterator[pdfium.PdfDocument]:
    try:
        document = pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise UnreadableError(f"PDF that {ENCRYPTED if is_locked else DAMAGED}") from None
    with contextlib.closing(document):
        yield document


def read_pages(document: pdfium.PdfDocument, reader: WordReader) -> Iterator[Page]:
    for index in range(len(document)):
        page = Page(index + 1)
        try:
            with contextlib.closing(document[index]) as source:
                _fill(page, source, reader)
        except pdfium.PdfiumError:
            page.problem = DAMAGED
        yield page


def _fill(page: Page, source: pdfium.PdfPage, reader: WordReader) -> None:
    textpage = source.get_textpage()
    by_turn = reader.read(textpage.raw)
    main = max(by_turn, key=lambda turn: len(by_turn[turn]), default=0)
    page.words = by_turn.pop(main, [])
    for number, words in enumerate(by_turn.values(), 1):
        page.words += [word._replace(y=word.y + number * _ASIDE) for word in words]
    text = text_of(page.words)
    if _is_garbled(text, textpage):
        page.words, page.problem = [], GARBLED
    elif len(text) < 100 and _is_mostly_picture(source):  # a scanner may stamp a few words on each page
        page.problem = SCANNED
    read_drawings(source.raw, page, TURNS[main])


def _is_garbled(text: str, textpage: pdfium.PdfTextPage) -> bool:
    """Where a font names no letters, PDFium gives its codes. They are often the right letters, and else noise."""
    count = textpage.count_chars()
    sample = range(0, count, count // 50 + 1)
    unnamed = sum(raw.FPDFText_HasUnicodeMapError(textpage.raw, index) == 1 for index in sample)
    in_words = sum(map(len, _PLAIN_WORD.findall(text)))
    return count > 40 and 2 * unnamed > len(sample) and in_words < 0.4 * count


def _is_mostly_picture(page: pdfium.PdfPage) -> bool:
    boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    width, height = page.get_size()
    return bool(sum((right - left) * (top - bottom) for left, bottom, right, top in boxes) > 0.6 * width * height)


def read_bookmarks(document: pdfium.PdfDocument) -> Iterator[Bookmark]:
    for mark in document.get_toc():
        target = mark.get_dest()
        if not target or (index := target.get_index()) is None:
            continue
        mode, place = target.get_view()
        top = place[1] if mode == raw.PDFDEST_VIEW_XYZ and len(place) > 1 else 0
        top = place[0] if mode in (raw.PDFDEST_VIEW_FITH, raw.PDFDEST_VIEW_FITBH) and place else top
        with contextlib.suppress(UnicodeError):
            yield Bookmark(_one_line(mark.get_title()), mark.level + 1, index + 1, -top if top else None)


def read_title(document: pdfium.PdfDocument) -> str:
    try:
        return _one_line(document.get_metadata_value("Title"))
    except UnicodeError:
        return ""


def _one_line(text: str) -> str:
    return " ".join(clean_lines(text).split())
