"""Code blocks and formulas: their exact text, and the language."""

import functools
import re
import unicodedata
from itertools import islice

from lxml import etree
from lxml.html import HtmlElement

from docspider.convert.dom import children, classes, first, raw_text, text_of, words_in
from docspider.convert.roles import is_furniture

_INLINE = frozenset({"span", "code", "a", "em", "strong"})
_TELLING = re.compile(r"line|ln|copy|only|pop|tip|hover|none|hidden")
_UNSHOWN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
# A plain `tooltip` or `hover` is the class of the token itself as often as that of its note.
_POPUP = re.compile(
    r"pop(up|over)(?![\w-]*(trigger|target))|(tooltip|hover)[-_]*(text|content|container|info|body|box)"
)
_LINE_CLASSES = frozenset({"line", "code-line", "token-line", "ec-line"})
_LANGUAGE = re.compile(r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: *|sourceCode +|src-)([\w+#.-]+)")
_NO_LANGUAGE = frozenset({"default", "none", "plain", "plaintext", "nohighlight", "undefined"})
_MATHML = {"msup": "{}^{}", "msub": "{}_{}", "msubsup": "{}_{}^{}", "mfrac": r"\frac{}{}"}
_TEX_DELIMITERS = re.compile(r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\\?\$(.*?)\\?\$", re.DOTALL)


def code_of(block: HtmlElement) -> str:
    """The lines of a block as a browser shows them, without line numbers or buttons."""
    code = _lines(block) if has_structure(block) else raw_text(block)
    code = code.replace("\xa0", " ").replace("\r\n", "\n").replace("\r", "\n").rstrip()
    return code[code.rfind("\n", 0, len(code) - len(code.lstrip())) + 1 :]


def has_structure(block: HtmlElement) -> bool:
    """Whether the code has elements that break its lines, or that a reader does not see."""
    markups: set[tuple[object, ...]] = {(it.tag, *it.items()) for it in block.iterdescendants("*")}
    return any(map(_is_structure, markups))


@functools.lru_cache(maxsize=1 << 12)
def _is_structure(markup: tuple[object, ...]) -> bool:
    attributes = (it for it in markup[1:] if isinstance(it, tuple) and it[0] not in ("href", "title", "id"))
    return markup[0] not in _INLINE or any(_TELLING.search(f"{name} {value}") for name, value in attributes)


def shows_on_hover(element: HtmlElement) -> bool:
    """Whether an element within code is a note on a token, such as its type, and not the token or a whole line."""
    attributes = element.attrib
    if attributes.get("role") == "tooltip" or "popover" in attributes:
        return True
    if "hidden" in attributes or _UNSHOWN.search(attributes.get("style", "")):
        return not raw_text(element).endswith("\n") and "line" not in words_in(attributes.get("class", ""))
    names, parent = attributes.get("class", ""), element.getparent()
    if parent is None or not ("pop" in names or "tip" in names or "hover" in names):
        return False
    is_in_token = parent.tag in ("span", "a") and "line" not in words_in(parent.get("class", ""))
    is_note = _POPUP.search(names) or ("tooltip" in names and is_in_token and not element.get("title"))
    return bool(is_note) and text_of(parent) != text_of(element)


def _lines(block: HtmlElement) -> str:
    parts: list[str] = []
    ended = False  # an element has just ended a line, so a newline character after it adds none
    starts: list[int] = []
    walk = etree.iterwalk(block, events=("start", "end", "comment"))
    for event, element in walk:
        names = classes(element) if event != "comment" else []
        is_line = element is not block and (element.tag in ("div", "p", "tr", "li") or _LINE_CLASSES & set(names))
        if event == "start":
            starts.append(len(parts))
            if element is not block and (is_furniture(element) or shows_on_hover(element)):
                walk.skip_subtree()
                starts[-1] = -1
                continue
            if element.tag == "br" or (element.tag == "div" and parts and not parts[-1].endswith("\n")):
                parts.append("\n")
                starts[-1] += element.tag == "div"
            text = element.get("alt", "") if element.tag == "img" else element.text or ""
            ended = ended and not text
        else:
            start = starts.pop() if event == "end" else -1
            if is_line and start >= 0 and (len(parts) == start or not parts[-1].endswith("\n")):
                parts.append("\n")
                ended = True
            text = (element.tail or "") if element is not block else ""
            if block.tag == "div" and element.getparent() is block:
                text = text.strip()  # outside a <pre>, white space between lines is not shown
            if ended and text:
                text, ended = text.removeprefix("\n"), False
        if text:
            parts.append(text)
    return "".join(parts)


def language_of(block: HtmlElement) -> str:
    inner = first(block, "code")
    around = list(islice(block.iterancestors(), 7))
    beside_numbers = any(it.tag == "td" for it in around[:2])  # a table lies between the block and its wrapper
    for element in (*([] if inner is None else [inner]), block, *(around if beside_numbers else around[:3])):
        named = _LANGUAGE.search(element.get("class") or "")
        name = element.get("data-lang") or element.get("data-language") or (named[1] if named else "")
        if name:
            return "" if name in _NO_LANGUAGE else re.sub(r"[^\w+#.-]", "", name).lower()
    return ""


def formula_of(element: HtmlElement) -> tuple[str, bool]:
    """A formula's TeX, or its characters if the page has no TeX, and whether it stands on a line of its own."""
    kind = element.get("type", "")
    if element.tag == "script" and not kind.startswith("math/"):
        return "", False
    math = element if element.tag == "math" else first(element, "math")
    display = (
        element.tag == "div"
        or "display" in kind
        or element.get("display") == "true"
        or bool({"katex-display", "formulaDsp"} & set(classes(element)))
        or (math is not None and math.get("display") == "block")
    )
    if math is not None:
        tex = next((text_of(note) for note in math.iter("annotation") if "tex" in note.get("encoding", "")), "")
        return tex or " ".join(math.get("alttext", "").split()) or _mathml(math), display
    if drawn := element.xpath("svg//*[@data-mml-node='math']"):
        return _mathml(drawn[0]), display
    source = next(element.iter("script", "img"), element)
    tex = " ".join((source.get("alt") or raw_text(source)).split())
    if delimited := _TEX_DELIMITERS.fullmatch(tex):
        return "".join(filter(None, delimited.groups())).strip(), display or tex.startswith((r"\[", "$$"))
    return tex, display


def _mathml(element: HtmlElement, depth: int = 0) -> str:
    """TeX for MathML, or for MathJax's drawing of it, which keeps the node's name and each glyph's code point."""
    if re.fullmatch(r"[0-9A-F]{2,5}", glyph := element.get("data-c", "")):
        return unicodedata.normalize("NFKC", chr(int(glyph, 16))) if chr(int(glyph, 16)).isprintable() else ""
    if not len(element) or depth > 50:
        return text_of(element)
    name = element.get("data-mml-node") or str(element.tag)
    parts = [_mathml(it, depth + 1) for it in children(element) if not str(it.tag).startswith(("annotation", "rect"))]
    layout = _MATHML.get(name, "")
    if layout.count("{}") == len(parts) > 0:
        return layout.format(*(part if len(part) == 1 and name != "mfrac" else f"{{{part}}}" for part in parts))
    return rf"\sqrt{{{''.join(parts).strip('√')}}}" if name == "msqrt" else "".join(parts)
