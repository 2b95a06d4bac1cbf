"""Plain text to a document."""

import re
from urllib.parse import unquote

from docspider.convert.outline import Heading, Outline
from docspider.convert.syntax import escape, escape_line_starts, fence
from docspider.invisible import visible
from docspider.records import Document

_UNDERLINED = re.compile(r"(?:([=~^*#-])\1{2,}\n)? *(\S.*)\n([=~^*#-])\3{2,}(?:\n|$)")


def clean_lines(text: str) -> str:
    """Text with one kind of line end, and nothing that UTF-8 or a terminal cannot take."""
    text = visible(text).replace("\r\n", "\n").replace("\r", "\n")
    return re.sub("\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]", "", text)


def convert_text(text: str, *, url: str, title: str = "", section_words: int = 800) -> Document:
    """Paragraphs keep their lines, indented ones become code, and underlined lines become headings."""
    outline = Outline(section_words, title)
    levels: dict[str, int] = {}
    for paragraph in re.split(r"\n\n+", "\n".join(map(str.rstrip, clean_lines(text).split("\n"))).strip("\n")):
        if found := _UNDERLINED.match(paragraph):
            level = levels.setdefault((found[1] or "") + found[3], min(len(levels) + 1, 6))
            outline.begin(Heading(found[2], level), f"{'#' * level} {escape(found[2])}")
            paragraph = paragraph[found.end() :]
        if re.search(r"^(?: {4}|\t)", paragraph, re.MULTILINE) and len(paragraph.split()) <= section_words:
            outline.add(fence(paragraph))
        elif paragraph:
            outline.add_prose(escape_line_starts(escape("\n".join(map(str.strip, paragraph.split("\n"))))))
    return outline.document(untitled=name_in(url))


def name_in(url: str) -> str:
    """The last part of an address, as the title of last resort."""
    return unquote(url.rstrip("/").rpartition("/")[2])
