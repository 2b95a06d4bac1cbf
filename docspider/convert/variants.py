"""Judging what a site offers as a page's own Markdown."""

import re

from docspider.markup import CODE_BLOCK, FENCE, HEADING_MARKER
from docspider.records import Document

_HTML_PAGE = re.compile(r"(?:\s|<!--.*?-->)*+<(?:!doctype|\?xml|html|head|body|meta|title|link)\b", re.I | re.DOTALL)
_JSON = re.compile(r"""\{\s*["}]|\[\s*(?:[{\[\]]\s*["{\[\d\]]|"[^"\n]*"\s*[,\]]|\]\s*$|[-\d.,\s]+\]\s*$)""")
_ERROR = re.compile(
    r"\W*(?:error\W*)?(?:[45]\d\d\W*)?(?:(?:page|file|document) )?"
    r"(?:not found|forbidden|unauthori[sz]ed|access denied|bad (?:request|gateway)|internal server error"
    r"|service unavailable|too many requests|cannot get\b|no such (?:file|key)|[45]\d\d\W*$)",
    re.IGNORECASE,
)
_STRUCTURE = re.compile(rf"^(?:{HEADING_MARKER}|{FENCE}|[-*] |===+$|---$)|\]\(", re.MULTILINE)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]{3,}")
_WORDS_KEPT = 0.98


def looks_like_markdown(text: str) -> bool:
    """False for an HTML shell, JSON, a short error message, binary data and nothing at all."""
    start = text[:20_000].lstrip("\ufeff \t\r\n")
    if not start or "\0" in start or _HTML_PAGE.match(start) or _JSON.match(start):
        return False
    if len(start) < 500 and _ERROR.match(start.partition("\n")[0]):
        return False
    return not start.startswith("<") or _STRUCTURE.search(start) is not None


def covers(candidate: Document, reference: Document) -> bool:
    """Whether `candidate` has every line of the code of `reference`, and nearly all of its words."""
    lines = set(map(_bare, candidate.markdown.split("\n")))
    code = (line for block in CODE_BLOCK.finditer(reference.markdown) for line in block["code"].split("\n"))
    if not all(line in lines for line in map(_bare, code) if line):
        return False
    wanted = _words(reference)
    return len(wanted & _words(candidate)) >= _WORDS_KEPT * len(wanted)


def _bare(line: str) -> str:
    return " ".join(line.lstrip(" \t>").split())


def _words(document: Document) -> set[str]:
    texts = (f"{' '.join(section.headings[-1:])} {section.text}" for section in document.sections)
    return set(_WORD.findall(" ".join(texts).casefold()))
