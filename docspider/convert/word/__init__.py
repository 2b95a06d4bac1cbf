"""A Word file (.docx) to a document. Mammoth makes HTML of it, which the HTML converter reads."""

import html
import re
from collections import Counter
from xml.parsers.expat import ExpatError

import mammoth
from lxml import etree
from lxml.html import HtmlElement

from docspider import urls
from docspider.convert.dom import parse_html
from docspider.convert.html import convert_html
from docspider.convert.text import name_in
from docspider.convert.word import archive
from docspider.convert.word.roles import STYLE_MAP, Roles
from docspider.convert.word.styles import read_styles
from docspider.errors import UnreadableError
from docspider.records import Document

_TITLE = re.compile(r"<dc:title>([^<]{1,200})</")


def convert_word(body: bytes, *, url: str, section_words: int = 800) -> Document:
    """Raises UnreadableError with the cause if no text can be had."""
    parts = archive.xml_parts(body)
    try:
        roles = Roles(read_styles(parts.get("word/styles.xml", b"")))
        markup = mammoth.convert_to_html(
            archive.packed(parts),
            style_map=STYLE_MAP,
            include_embedded_style_map=False,
            transform_document=roles.assign,
            convert_image=lambda _: [],
        ).value
    except (ExpatError, etree.XMLSyntaxError, OSError, LookupError, ValueError, AttributeError, RecursionError):
        raise UnreadableError(archive.DAMAGED) from None
    root = parse_html(f"<html><body>{markup}</body></html>".encode(), "text/html; charset=utf-8")
    if not root.text_content().strip():
        raise UnreadableError("Word file that has no text; if it holds scans, run an OCR program on them")
    _tidy(root)
    stated = _TITLE.search(parts.get("docProps/core.xml", b"").decode("utf-8", "replace"))
    title = roles.title or (html.unescape(stated[1]).strip() if stated else "") or name_in(url)
    return convert_html([root], url=url, title=title, named_by=root.findall(".//h1"), section_words=section_words)


def _tidy(root: HtmlElement) -> None:
    """Give each heading an anchor to be cited by, and each table a head, which few Word files mark."""
    seen: Counter[str] = Counter()
    for heading in root.iter("h2", "h3", "h4", "h5", "h6"):
        seen[slug := urls.slug(heading.text_content()) or "section"] += 1
        heading.set("id", slug if seen[slug] == 1 else f"{slug}-{seen[slug]}")
    for table in root.iter("table"):
        rows = table.findall("tr")
        for cell in rows[0] if len(rows) > 1 and len(rows[0]) > 1 else ():
            cell.tag = "th"
    for back in root.xpath("//li//a[starts-with(@href, '#footnote-ref') or starts-with(@href, '#endnote-ref')]"):
        back.drop_tree()
