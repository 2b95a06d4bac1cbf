"""What an element is for, judged by its tag and classes. Markup that is not listed is a plain block or plain text."""

import functools
import re
from itertools import islice

from lxml.html import HtmlElement

from docspider.convert.disguises import is_named_code
from docspider.convert.dom import HEADINGS, text_of

_BY_TAG = {
    "drop": "style svg template noscript head title meta link select datalist video audio source track canvas "
    "iframe embed map col colgroup rp clipboard-copy",
    "block": "p div section article main header footer aside nav figure address center form fieldset body html "
    "details hgroup dialog hr li dd tr td th tbody thead tfoot",
    "heading": " ".join(HEADINGS),
    "label": "summary caption figcaption legend dt",
    "emphasis": "em i var dfn cite strong b del s strike q sub sup",
    "code": "code tt kbd samp",
    "listing": "pre xmp listing textarea",
    "list": "ul ol menu dir",
    "math": "math mjx-container script",
    "link": "a",
    "image": "img",
    "line_break": "br",
    "button": "button",
    "input": "input",
    "quote": "blockquote",
    "definitions": "dl",
    "table": "table",
}
_TAG_ROLES = {tag: role for role, tags in _BY_TAG.items() for tag in tags.split()}

_UNSHOWN = re.compile(
    r"sr-only|visually-?hidden|screen-reader-(?:text|only)|viewcode-link|material-icons"
    r"|md-clipboard|copy-?(?:button|btn)|source-toolbox|MathJax(?:_Preview|_Display|_SVG|_CHTML)?"
)
# Permalinks and line numbers. Some themes give the same classes to a heading's own text, so these are judged by theirs.
_MARKS = re.compile(
    r"headerlink|hash-link|header-anchor|(?:\w+-)?anchor-link|anchorjs-link|permalink"
    r"|linenos?|linenodiv|line-?numbers?|line-numbers-(?:wrapper|rows)|hljs-ln-numbers|(?:rouge-)?gutter|lnt?"
)
_MARK_TEXT = re.compile(r"[\W\d]*+|(?:perma(?:nent )?|direct )?(?:link|anchor)(?: (?:to|for) .*)?", re.IGNORECASE)
NOTE_KINDS = ("note", "tip", "hint", "important", "warning", "warn", "caution", "danger", "attention")

# The tags that a rule is for, a pattern for one of the element's classes, and the role.
_BY_CLASS = tuple(
    (tags.split(), re.compile(pattern), role)
    for tags, pattern, role in (
        ("span div p", r"katex(?:-display)?|math|arithmatex|stemblock|mwe-math-element", "math"),
        ("img", r"math|formula(?:Inl|Dsp)", "math"),
        ("span", r"lang", "language_badge"),
        ("div", r"mermaid", "listing"),
        ("div", r"fragment", "fragment"),
        ("div", r"memproto|member-signature|type-signature", "signature"),
        ("p", r"\w+_signature", "synopsis"),
        ("div", r"summary-table", "grid"),
        ("table", r"memberdecls", "declarations"),
        ("div", r"colist", "callouts"),
        ("div ul", r"tabbed-labels|tablist|(?:[\w-]+[-_])?tabs|\w+Tabs", "tabs"),
        (
            "div aside section p",
            rf"admonition(?:block)?|theme-admonition|custom-block|[\w]+-aside|markdown-alert|{'|'.join(NOTE_KINDS)}",
            "note",
        ),
        (
            "p div",
            r"[\w-]*(?:admonition|block|aside|alert)[-_]+title|admonitionHeading\w*|title|(?:sidebar|topic)-title|rubric",
            "label",
        ),
        ("div", r"codeBlockTitle\w*|(?:code-block-)?caption|(?:sd-)?card-title", "label"),
        ("label span", r"filename|(?:sd-)?tab-label", "label"),
        ("span", r"mlabel|sig-keyword|classifier|VPBadge|badge|\w*[pP]opupBody|tooltip-?(?:text|content)", "spaced"),
    )
)


def role_of(element: HtmlElement) -> str:
    return role_by_markup(element.tag, element.get("class"))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=1 << 12)
def role_by_markup(tag: object, class_attribute: str | None) -> str:
    if not isinstance(tag, str):
        return "drop"  # a comment
    role = _TAG_ROLES.get(tag, "text")
    names = (class_attribute or "").split()
    if role in ("text", "link", "block", "emphasis"):
        if any(map(_UNSHOWN.fullmatch, names)):
            return "drop"
        if any(map(_MARKS.fullmatch, names)) and not any(name.startswith("language-") for name in names):
            return "mark"
    by_class = (role for tags, pattern, role in _BY_CLASS if tag in tags and any(map(pattern.fullmatch, names)))
    return next(by_class, "named_code" if tag in ("div", "p") and is_named_code(class_attribute or "") else role)


def is_furniture(element: HtmlElement) -> bool:
    role = role_of(element)
    return role in ("drop", "button", "input") or (
        role == "mark" and _MARK_TEXT.fullmatch(text_of(element)) is not None
    )


def shown_text(element: HtmlElement) -> str:
    """An element's text, without its permalink marks and its labels for screen readers."""
    text = text_of(element)
    for part in islice(element.iterdescendants("*"), 20):
        if role_of(part) != "button" and is_furniture(part):
            text = "".join(text.rsplit(text_of(part) or "\0", 1))
    return text.strip(" ¶§#")
