"""Buttons and check boxes. What they say of the subject stays, and the label of what they do goes."""

import re
from itertools import islice

from lxml.html import HtmlElement

from docspider.convert.disguises import checkbox
from docspider.convert.dom import first, words_in
from docspider.convert.roles import shown_text
from docspider.convert.walker import Walker

_ACTION = re.compile(
    r"\W*(cop(y|ied)|edit|close|dismiss|toggle|expand|collapse|show|hide|open|view|more|less|menu|search|print|share"
    r"|download|run|play|try|reset|clear|submit|send|cancel|ok|yes|no|back|top|next|prev(ious)?|ask|wrap|select|skip"
    r"|scroll|switch|zoom|settings|feedback|light|dark)\b(\W+\w+){0,4}\W*",
    re.IGNORECASE,
)
_TOGGLE = re.compile(
    r"\W*((show|hide|expand|collapse|toggle|copy|view)\b.*|(\w+ )?(more|less|menu)|open|close|share)\W*", re.IGNORECASE
)
_CONTROL_NAMES = frozenset({"copy", "clipboard", "close", "feedback", "search", "theme", "share", "print"})


def button(walker: Walker, element: HtmlElement) -> None:
    text = shown_text(element)
    if "#" in walker.styles or _is_in_sentence(element):  # a heading's own text, or "press <button>Save</button>"
        if text:
            walker.content(element)
    elif any(map(str.isalnum, text)) and not _is_control(element, text):
        for part in element.iterchildren("span", "div", "code", "strong"):  # a style sheet sets them apart
            part.tail = part.tail or " "
        walker.spaced(element)


def _is_in_sentence(element: HtmlElement) -> bool:
    parent, previous = element.getparent(), element.getprevious()
    if parent is None or element.get("aria-label") or not _CONTROL_NAMES.isdisjoint(words_in(element.get("class", ""))):
        return False
    return bool(((parent.text if previous is None else previous.tail) or "").strip() and (element.tail or "").strip())


def _is_control(element: HtmlElement, text: str) -> bool:
    if element.get("role") == "tab" or first(element, "p", "code", "h2", "h3", "h4") is not None:
        return False
    if element.get("aria-haspopup", "false") != "false" or element.get("type") in ("submit", "reset"):
        return True
    if element.get("aria-expanded") and len(text.split()) > 2:  # "Open a file" is the title of a collapsed part
        return False
    is_named = not _CONTROL_NAMES.isdisjoint(words_in(element.get("class", "")))
    if element.get("aria-expanded") and (element.get("aria-controls") or element.getnext() is not None):
        return is_named or _TOGGLE.fullmatch(text) is not None
    return is_named or ("/" not in text and _ACTION.fullmatch(text) is not None)


def box(walker: Walker, element: HtmlElement) -> None:
    """A check box in a list or a table shows a state. Elsewhere themes use them as hidden switches."""
    for holder in islice(element.iterancestors(), 3):
        if holder.tag in ("li", "td") and not (element.get("id") and "disabled" not in element.attrib):
            walker.write(checkbox(element) and checkbox(element) + " ")
        if holder.tag not in ("label", "p", "span"):
            return
