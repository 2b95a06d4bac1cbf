"""API members that have an anchor and a signature, but neither a heading nor a definition list."""

import re
from itertools import islice
from urllib.parse import unquote

from lxml.html import HtmlElement

from docspider.convert.code import code_of
from docspider.convert.dom import HEADINGS, children, first, own_id, raw_text, text_of, words_in

_NAME = re.compile(r"[^\W\d][\w$]*[?!']?")
_QUALIFIED = re.compile(r"[^\W\d][\w$]*(?:(?:\.|::)[^\W\d][\w$]*)+")
_ESCAPED_SIGNS = re.compile(r"\b(\w+)((?:-(?:2[1-9A-F]|[357][A-F])){1,3})$")
_SIGNATURE_WORDS = frozenset({"signature", "sig", "def", "decl", "declaration", "proto", "prototype", "src", "spec"})
_SIGNATURE_WORDS |= {"method", "function", "func", "member", "attr", "property"}
_BLOCKS = ("div", "p", "pre", "section", "header", "ul", "ol", "dl", "table", "details", "summary", *HEADINGS)
_LONGEST = 600  # characters of a signature
_LEAD = 6  # words that may stand before the name, as in `public static final int`


def signature_in(block: HtmlElement, is_marked: bool) -> tuple[HtmlElement, str, tuple[str, ...]] | None:
    """The signature that opens a block, with the anchor that is named after it and the names that it defines.

    `is_marked` says that an id or a name has been passed since the last text, which may be the block's own.
    """
    anchor = (block.get("id") or _mark_before(block)) if is_marked else ""
    if block.tag in ("td", "dd", "body"):
        return None
    if not anchor and len(block) and (link := next(block.iterchildren("a"), None)) is not None:
        anchor = own_id(link)
    if not anchor:
        return None
    line = _first_line(block)
    if line is None or line.tag in HEADINGS or len(raw_text(line)) > _LONGEST or first(line, *_BLOCKS) is not None:
        return None
    # An id may have a kind before the name and the parameters after it: `v:dim`, `method-i-dim`, `dim(int)`, `dim/1`.
    path = re.split(r"[(/]", unquote(anchor))[0]
    if (name := _name_with_signs(path, line)) and _is_signature(line, block, text_of(line), name):
        return line, anchor, (name,)
    name = "".join(_NAME.findall(path)[-1:])
    text = " ".join(code_of(line).split()) if name and name in raw_text(line) else ""
    if name not in _NAME.findall(text)[: _LEAD + 1] or not _is_signature(line, block, text, name):
        return None
    full = "".join(_QUALIFIED.findall(path)[-1:])
    return line, anchor, (full, name) if full.endswith(name) else (name,)


def anchors_opening(listing: HtmlElement) -> list[str]:
    """The id around a listing's first words, if it is named after the last of them: `VALdim` around `val dim`."""
    if listing.text or not len(listing) or not (anchor := listing[0].get("id")):
        return []
    name = raw_text(listing[0]).rpartition(" ")[2]
    return [anchor] if _NAME.fullmatch(name) and anchor.endswith(name) else []


def _name_with_signs(path: str, line: HtmlElement) -> str:
    """The name that a line opens with, if the id escapes its last characters: `empty-3F` is `empty?`, `5B-5D` `[]`."""
    if not (found := _ESCAPED_SIGNS.search(path)):
        return ""
    signs = bytes.fromhex(found[2].replace("-", "")).decode()
    return next((name for name in (found[1] + signs, signs) if text_of(line).startswith(name)), "")


def _mark_before(block: HtmlElement) -> str:
    mark = block.getprevious()
    is_mark = mark is not None and mark.tag == "a" and not (mark.text or len(mark))
    return own_id(mark) if mark is not None and is_mark else ""


def _first_line(block: HtmlElement) -> HtmlElement | None:
    """The innermost block that the text opens with."""
    for _ in range(4):
        opening = next((it for it in islice(block.iterchildren("*"), 4) if it.text or len(it)), None)
        if opening is None or (block.text or "").strip():
            return block
        if opening.tag not in _BLOCKS:
            is_head = opening.tag in ("code", "span") and any(it.tag in _BLOCKS for it in children(block)[:6])
            return opening if is_head and not (opening.tail or "").strip() else block
        block = opening
        if block.tag in ("p", "pre", *HEADINGS):
            return block
        if block.tag in ("ul", "ol", "dl", "table"):
            return None
    return None


def _is_signature(line: HtmlElement, block: HtmlElement, text: str, name: str) -> bool:
    """A sentence may mention a name too, and a listing may be an example that an id refers to."""
    marked = words_in(" ".join(it.get("class", "") for it in (line, *islice(line.iterdescendants("*"), 6))))
    if line.tag == "pre":
        return bool(marked & _SIGNATURE_WORDS) or (len(text) + 10 < len(text_of(block)) and f"{name}(" in text)
    if text == name:
        return line is not block and len(block) > 1
    if text.endswith((".", ":", "。")) and not text.endswith(".."):
        return False
    as_code = sum(len(text_of(it)) for it in line.iter("code", "tt"))
    return bool(marked & _SIGNATURE_WORDS) or as_code >= 0.8 * len(text) or bool(re.search(r"\w\(.*\)\W*$", text))
