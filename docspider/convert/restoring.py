"""Making a parsed page what a browser would show, where scripts or the browser itself only move or decode text."""

import html
import re
from typing import cast

from lxml import etree
from lxml.html import HtmlElement

from docspider.invisible import has_invisible, visible

_PAIR = re.compile(r"""\(\s*["']([^"'\s]{1,40})["']\s*,\s*["']([^"'\s]{1,40})["']""")
_LANGUAGE_MARK = re.compile(r'LanguageSpecificTextSet\("(\w+)\?([^"]*)"')
_PROTECTED = "/cdn-cgi/l/email-protection#"
_CONTROL = re.compile(rb"&#(?:0*(?:[1-8]|1[124-9]|2\d|3[01])|[xX]0*(?:[1-8bcefBCEF]|1[\da-fA-F]))\b")
_REFERENCE = re.compile(rb"&(?![lg]t;|amp;|quot;)#?\w{1,1000}")
_BETWEEN_SIGNS = re.compile(r"(?<=[-+=,])\u200b(?=[-+=\s])")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def restore(root: HtmlElement, data: bytes, beyond_ascii: bytes) -> None:
    """`data` is the page's source, and `beyond_ascii` those of its bytes. They are quicker to search than the tree."""
    references = b"; ".join(set(_REFERENCE.findall(data))) + b";"
    characters = beyond_ascii.decode(errors="replace") + html.unescape(references.decode())
    if _CONTROL.search(references) or has_invisible(characters):
        _drop_invisible(root)  # first, because lxml refuses to move text that has a control character
    if b"<template" in data:
        _place_streamed_segments(root)
        _open_shadow_roots(root)
    if b"data-cfemail" in data or _PROTECTED.encode() in data:
        _decode_addresses(root)
    if b"anguageSpecificText" in data:
        _fill_language_marks(root)


def _place_streamed_segments(root: HtmlElement) -> None:
    """A server that streams sends late parts in hidden blocks, each with a call that names it and its placeholder."""
    places = {it.get("id"): it for it in root.iter("template") if it.get("id") and not len(it)}
    if not places:
        return
    hidden = cast("list[HtmlElement]", root.xpath("//*[@id][@hidden or ancestor::*[@hidden]]"))
    segments = {it.get("id"): it for it in hidden if it.tag != "template"}
    for script in list(root.iter("script")):
        for pair in _PAIR.findall(script.text or ""):
            for target, source in (pair, pair[::-1]):
                if target in places and source in segments:
                    place, segment = places.pop(target), segments.pop(source)
                    if segment not in place.iterancestors():
                        _drop_fallback(place)
                        _replace(place, segment)


def _drop_fallback(place: HtmlElement) -> None:
    """What shows while a part is on its way stands between its placeholder and a closing comment."""
    opening = place.getprevious()
    if opening is None or opening.tag is not etree.Comment or not (opening.text or "").startswith("$"):  # type: ignore[comparison-overlap]
        return
    depth = 1
    fallback: list[HtmlElement] = []
    for sibling in place.itersiblings():
        mark = "" if isinstance(sibling.tag, str) else sibling.text or ""
        depth += mark.startswith("$") - (mark == "/$")
        if not depth:
            place.tail = None
            for part in fallback:
                cast("HtmlElement", place.getparent()).remove(part)
            return
        fallback.append(sibling)


def _replace(place: HtmlElement, content: HtmlElement) -> None:
    """Put the children of `content` where `place` is."""
    content.tail = None
    place.text = None
    place[:] = [content]
    content.drop_tag()
    place.drop_tag()


def _open_shadow_roots(root: HtmlElement) -> None:
    """A declared shadow root is what its host shows, with the host's own children in the slots."""
    for shadow in reversed(list(root.iter("template"))):
        host = shadow.getparent()
        if host is None or not (shadow.get("shadowrootmode") or shadow.get("shadowroot")):
            continue
        slots = {slot.get("name", ""): slot for slot in reversed(list(shadow.iter("slot")))}
        filled: dict[str, HtmlElement] = {name: host.makeelement("span") for name in slots}
        if "" in filled:
            filled[""].text = host.text
        for child in list(host):
            tail, child.tail = child.tail, None
            name = child.get("slot", "") if isinstance(child.tag, str) else ""
            if child is not shadow and name in filled:
                filled[name].append(child)
            if tail and "" in filled:
                etree.SubElement(filled[""], "span").text = tail
        host.text = None
        host[:] = [shadow]
        for name, content in filled.items():
            if content.text_content().strip() or content.find(".//img") is not None:
                _replace(slots[name], content)
        shadow.drop_tag()


def _decode_addresses(root: HtmlElement) -> None:
    """Cloudflare encodes whatever looks like an e-mail address, such as `lamp@2.4.1`, for its script to decode."""
    for element in cast("list[HtmlElement]", root.xpath(f"//*[@data-cfemail] | //a[contains(@href, '{_PROTECTED}')]")):
        if text := _decoded(element.get("data-cfemail", "")):
            element.clear(keep_tail=True)
            element.tag, element.text = "span", text
        elif address := _decoded(element.get("href", "").partition("#")[2]):
            element.set("href", f"mailto:{address}")


def _decoded(digits: str) -> str:
    try:
        key, *rest = bytes.fromhex(digits)
    except ValueError:
        return ""
    return _NOT_XML.sub("", bytes(byte ^ key for byte in rest).decode(errors="replace"))


def _fill_language_marks(root: HtmlElement) -> None:
    """Sandcastle leaves the dots and brackets of .NET names to a script, which writes them as C# does by default."""
    choices = dict(pair for script in root.iter("script") for pair in _LANGUAGE_MARK.findall(script.text or ""))
    for span in root.iter("span"):
        if not span.text and (listed := span.get("data-languagespecifictext") or choices.get(span.get("id", ""))):
            marks = {name: mark for name, _, mark in (it.partition("=") for it in html.unescape(listed).split("|"))}
            span.text = _NOT_XML.sub("", marks.get("cs", marks.get("nu", "")))


def _drop_invisible(root: HtmlElement) -> None:
    listings = {node for block in root.iter("pre") for node in block.iter()}
    for node in root.iter():
        if node.text and isinstance(node.tag, str) and (text := _cleaned(node.text, node in listings)) != node.text:
            node.text = text
        if node.tail and (text := _cleaned(node.tail, node.getparent() in listings)) != node.tail:
            node.tail = text


def _cleaned(text: str, is_listing: bool) -> str:
    """A listing stays as written wherever a zero-width space touches no word, as within a long row of dashes."""
    if text.isascii():
        return _NOT_XML.sub("", text)
    pieces = _BETWEEN_SIGNS.split(text) if is_listing else [text]
    return _NOT_XML.sub("", "\u200b".join(map(visible, pieces)))
