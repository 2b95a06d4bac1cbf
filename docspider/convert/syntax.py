"""Writing Markdown: escapes, code, tables and links.

Until a document is finished, each link's label stands between two NUL characters, so that the text can be had with
links or without. No page can forge that mark: libxml2 cannot hold a NUL, and the other converters remove it first.
"""

import functools
import re
from collections.abc import Sequence
from urllib.parse import quote, urljoin

from docspider.urls import PLAIN_PATH, is_web

MARK = "\0"
LINK = re.compile(r"\[\0([^\0]*)\0\]\([^)]*\)")

_SUSPECT = re.compile(r"[\\`*_<\]&~]").search
_SPECIAL = re.compile(
    r"""(?=[\\`*_<(&~]) (?: ` | \\(?![^\W_])
    | (?<!\S\s)\* | \*(?!\s\S)          # but not in `2 * 3`
    | (?<![^\W_])_ | _(?![^\W_])        # but not in `max_size`
    | (?<!\S[\s(])~ | ~(?![\w/.])       # but not in `see ~/.cache`
    | <(?=[A-Za-z/!?]|\Z) | (?<=\])\( | &(?=\#?\w+;) )""",
    re.VERBOSE,
)
_BLOCK_START = re.compile(
    r"^(?:\d{1,9}(?=[.)](?: |$))|(?=[-+*](?: |$)|#{1,6}(?: |$)|>|[-=|: ]+$|\[[^]\0\n]+\]:))", re.M
)
_BACKTICKS = re.compile(r"`+")
_IDLE_ALT = re.compile(
    r"(?:.* )?(?:logo|icon|badge)|(?:image|img|picture|screenshot|figure) ?\d*"
    r"|\S+\.\w{3,4}|\w+_\w+|[ -~]?|[ -/:-@[-`{-~]*",
    re.I,
)
_INLINE_MARKUP = re.compile(r"\\([^\w\s]|_)|(`+)(.+?)(?<!`)\2(?!`)|(<br>)|</?su[bp]>|~~|(?<!\s)\*+|\*+(?!\s)")
_MARKUP_SIGN = re.compile(r"[\\`*<~]")
_UNSAFE = re.compile(r"[^-./:#A-Za-z0-9_]")
_URL_SAFE = "%/:=&?~#+!$,;'@*"


def collapsed(text: str) -> str:
    """The text with single spaces between its words."""
    return " ".join(text.split())


def escape(text: str) -> str:
    """Text that a renderer shows as it is. Only what could be markup is escaped, so `max_size` stays searchable."""
    return _SPECIAL.sub(lambda mark: "\\" + mark[0], text) if _SUSPECT(text) else text


def escape_line_starts(paragraph: str) -> str:
    if "\n" not in paragraph and (paragraph[0].isalpha() or not _BLOCK_START.match(paragraph)):
        return paragraph
    return _BLOCK_START.sub(lambda start: start[0] + "\\", paragraph)


def code_span(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    ticks = "`" * (max(map(len, _BACKTICKS.findall(code))) + 1)
    return f"{ticks} {code} {ticks}"


def fence(code: str, language: str = "") -> str:
    ticks = "`" * (max(map(len, _BACKTICKS.findall(code))) + 1 if "```" in code else 3)
    return f"{ticks}{language}\n{code}\n{ticks}"


def table_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def table_head(cells: Sequence[str]) -> str:
    return table_row(cells) + "\n|" + " --- |" * len(cells)


def link(label: str, address: str) -> str:
    return f"[{MARK}{label}{MARK}]({address})"


def meaningful_alt(alt: str) -> str:
    """An image's description, unless it is a file name or says only that there is an image."""
    alt = " ".join(alt.split())
    return "" if _IDLE_ALT.fullmatch(alt[:200]) else alt


def without_links(marked: str) -> str:
    return "".join(LINK.split(marked)).replace(MARK, "") if MARK in marked else marked


@functools.lru_cache(maxsize=1 << 10)
def absolute(base: str, href: str) -> str:
    """A link's full address, with its anchor, safe between brackets; empty if a reader could not follow it."""
    path, mark, anchor = href.strip().partition("#")
    address = base.partition("#")[0]
    if path and path[0] != "?" and "?" not in address and address.count("/") > 2:
        address = address[: address.rindex("/") + 1]  # pages in one folder share cache entries
        if (plain := PLAIN_PATH.fullmatch(path)) and is_web(address):
            folder = _join(address, plain["folder"] or ".")
            return folder and folder + plain["name"] + mark + _quoted(anchor)
    address = _join(address, path)
    return address and address + mark + _quoted(anchor)


@functools.lru_cache(maxsize=1 << 13)
def _join(base: str, path: str) -> str:
    try:
        address = urljoin(base, path)
    except ValueError:
        return ""
    if address.lower().startswith(("javascript:", "data:", "vbscript:", "blob:")):
        return ""
    host = re.match(r"(?:\w+://\[[\w:.]+\])?", address)  # an IPv6 address keeps its brackets
    end = host.end() if host else 0
    return address[:end] + _quoted(address[end:])


def _quoted(part: str) -> str:
    return quote(part, safe=_URL_SAFE, errors="replace") if _UNSAFE.search(part) else part


def plain(marked: str) -> str:
    """The text of one line of inline Markdown."""
    text = without_links(marked)
    if _MARKUP_SIGN.search(text):
        text = _INLINE_MARKUP.sub(lambda found: found[1] or (found[3] or "").strip() or " " * bool(found[4]), text)
    return collapsed(text)
