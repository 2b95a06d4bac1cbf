"""Pictures: a screenshot or diagram leaves a link with its caption, and the words in a drawing become text."""

import html
import re
from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from lxml.html import HtmlElement

from docspider.convert.dom import HEADINGS, make, text_of, words_in
from docspider.convert.syntax import MARK, absolute, escape, link, meaningful_alt, without_links

_LARGEST_ICON = 64  # pixels
_TALLEST_STRIP = 32  # a badge, a button or a rule
_SURELY_LARGE = 200
_MOST_LABELS = 500
_BRANDING = frozenset({"logo", "logos", "logotype", "badge", "badges", "shields", "avatar", "avatars", "favicon"})
_ICON = frozenset({"icon", "icons", "ico", "emoji", "twemoji", "emoticon", "emoticons", "callouts", "skins", "spacer"})
_ICON_FILE = re.compile(
    r"(note|tip|hint|info|warn(ing)?|caution|important|danger|attention|prev(ious)?|next|up|down|back|home|top|blank|dot"
    r"|clear|pixel|transparent|bullet|arrow|btn|plus|minus|open|closed|check|tick|cross|yes|no|external)[\d_-]*\.\w+"
    r"|.*(bullet|arrow|divider)[\d_-]*\.\w+",
    re.IGNORECASE,
)
_PICTURE_FILE = re.compile(r"\.(png|jpe?g|gif|svg|webp|avif)(\?|$)", re.IGNORECASE)
_FOR_DARK_THEME = re.compile(r"only-dark|dark-(mode-)?only|themed\w+--dark")
_LENGTH = re.compile(r"\s*(\d{1,5}(?:\.\d+)?)\s*(px|pt|r?em)?\s*(?:;|$)")
_INLINE_TAGS = ("a", "span", "picture", "em", "strong", "b", "i", "font", "center")
_ATTRIBUTE = re.compile(r"""([\w-]+)=(?:"([^"]*)"|'([^']*)'|\{?([\w./%-]+))""")
_SVG_LABEL = re.compile(r"<(text|foreignObject)\b[^<>]*>(.{0,2000}?)</\1>", re.DOTALL)


class Picture(NamedTuple):
    """What an image leaves in the text."""

    label: str
    address: str = ""  # empty for an icon, whose label is at most a word in its sentence


def judge(attributes: Mapping[str, str], base: str, *, is_alone: bool, caption: str = "") -> Picture:
    """An image of unknown size counts as an icon if it stands within a line of text."""
    source = attributes.get("data-src") or attributes.get("src") or ""
    source, alt = "" if source.startswith("data:") else source[:2000], attributes.get("alt", "")
    classes, label = attributes.get("class", ""), meaningful_alt(alt)
    if _FOR_DARK_THEME.search(f"{classes} {source}"):  # its twin for the light theme stands beside it
        return Picture("")
    *folders, name = source.partition("?")[0].split("/")
    words = words_in(f"{classes} {name} {' '.join(folders[-1:])} {alt.rpartition(' ')[2]}")
    width, height = _pixels(attributes, "width"), _pixels(attributes, "height")
    is_branding = not words.isdisjoint(_BRANDING) or re.search(r"shields\.io/|/badges?/", source)
    if is_branding and not (caption or re.search("screen ?shot|diagram", f"{name} {alt}", re.IGNORECASE)):
        return Picture("" if is_alone else label)
    is_small = 0 < max(width, height) <= _LARGEST_ICON or 0 < height <= _TALLEST_STRIP
    is_sign = re.fullmatch(r"\W+|\W*(yes|no|note|tip|warning|caution|important)\W*", alt, re.IGNORECASE)
    seems_icon = is_sign or not (is_alone or caption) or not words.isdisjoint(_ICON) or _ICON_FILE.fullmatch(name)
    if is_small or (seems_icon and max(width, height) < _SURELY_LARGE) or not source:
        return Picture(label)
    label = label or caption or meaningful_alt(attributes.get("title", ""))
    address = absolute(base, source)
    return Picture(f"Picture: {label}" if label else "Picture", address) if address else Picture(label)


def _pixels(attributes: Mapping[str, str], side: str) -> float:
    """0 if the length is not stated, or is a share of the page."""
    styled = re.search(rf"(?<![\w-]){side}\s*:(.*)", attributes.get("style", ""))
    found = _LENGTH.match(styled[1] if styled else attributes.get(side, ""))
    return float(found[1]) * (16 if "em" in (found[2] or "") else 1) if found else 0


def in_html(image: HtmlElement, base: str) -> Picture:
    above = list(islice(image.iterancestors(), 4))
    href = next((it.get("href", "") for it in above if it.tag == "a"), "")
    if any(it.tag in HEADINGS for it in above):
        return Picture(meaningful_alt(image.get("alt", "")))
    figure = next((it for it in above if it.tag == "figure"), None)
    caption = figure.find("figcaption") if figure is not None else None
    found = judge(
        dict(image.attrib), base, is_alone=_is_alone(image), caption="" if caption is None else text_of(caption)[:200]
    )
    is_cell = not found.label and above and above[0].tag in ("td", "th")  # a logo may be all that names its row
    return (
        Picture(meaningful_alt(image.get("alt", ""))) if (_leads_to_page(href) and found.address) or is_cell else found
    )


def _leads_to_page(href: str) -> bool:
    """An image in such a link is only the link's label. Any other link shows the image itself."""
    return bool(href) and not (href.startswith(("#", "javascript:")) or _PICTURE_FILE.search(href))


def _is_alone(element: HtmlElement) -> bool:
    """Whether no words stand on an image's line."""
    while (parent := element.getparent()) is not None:
        before, after = element.getprevious(), element.getnext()
        beside = [it for it in (before, after) if it is not None and it.tag in (*_INLINE_TAGS, "code")]
        texts = (element.tail, parent.text if before is None else before.tail, *map(text_of, beside))
        if any(text and text.strip() for text in texts):
            return False
        if parent.tag not in _INLINE_TAGS:
            break
        element = parent
    return True


def in_markdown(attributes: Mapping[str, str], base: str, found: re.Match[str]) -> str:
    """The Markdown for an image that was `found` in Markdown source. Its `alt` is Markdown too."""
    before = found.string[max(0, found.start() - 300) : found.start()].rpartition("\n")[2].rpartition("|")[2]
    after = found.string[found.end() : found.end() + 300].partition("\n")[0].partition("|")[0]
    beside = re.sub(r"^[\s>]*\d+[.)]|<[^<>]*>?|\{[^{}]*\}?|!\[[^]]*\]\([^)]*\)?|^[^(]*\)", "", f"{before} {after}")
    picture = judge(attributes, base, is_alone=not re.search(r"\w", beside))
    return link(picture.label, picture.address) if picture.address else picture.label


def as_label(markdown: str, href: str) -> str:
    """A link's label in Markdown, without the links of the pictures in it."""
    return without_links(markdown.replace(f"{MARK}Picture: ", MARK) if _leads_to_page(href) else markdown)


def attributes_of(tag: str) -> dict[str, str]:
    """The attributes of a tag within Markdown."""
    found = {name.lower(): html.unescape("".join(value)) for name, *value in _ATTRIBUTE.findall(tag)}
    return found | {key: re.sub(r"[][]", "", escape(found[key])) for key in ("alt", "title") if key in found}


def words_of_svg(source: str) -> str:
    """The Markdown for an `<svg>` element within Markdown."""
    labels = [html.unescape(re.sub(r"<[^<>]*>", " ", label)) for _, label in _SVG_LABEL.findall(source)]
    return escape(_diagram(attributes_of(source.partition(">")[0]), labels))


def unmask(content: HtmlElement) -> None:
    """Turn each inline drawing that has words into a line of them, and each embedded one into an image."""
    for drawing in list(content.iter("svg", "object")):
        if (parent := drawing.getparent()) is None:
            continue
        if drawing.tag == "object":
            if _PICTURE_FILE.search(address := drawing.get("data", "")):
                drawing.insert(0, image := make("img"))
                image.attrib.update({"src": address, **{it: drawing.get(it, "") for it in ("width", "height")}})
            continue
        labels = [" ".join(it.itertext()) for it in drawing.iter("text", "foreignobject")]
        if labels and parent.tag != "mjx-container" and (line := _diagram(dict(drawing.attrib), labels)):
            drawing.clear(keep_tail=True)
            drawing.tag, drawing.text = "p", line
            if "mermaid" in parent.get("class", ""):  # it held the diagram's source until a script drew it
                parent.tag = "div"
                parent.set("class", "")


def _diagram(attributes: Mapping[str, str], labels: list[str]) -> str:
    """Empty for an icon or a logo, and if the labels hold no word."""
    is_icon = 0 < max(_pixels(attributes, "width"), _pixels(attributes, "height")) <= _LARGEST_ICON
    is_logo = not _BRANDING.isdisjoint(words_in(f"{attributes.get('class', '')} {attributes.get('aria-label', '')}"))
    line = "; ".join(islice(filter(None, dict.fromkeys(" ".join(it.split()) for it in labels)), _MOST_LABELS))
    return f"Diagram: {line}" if re.search(r"\w{2}", line) and not (is_icon or is_logo) else ""
