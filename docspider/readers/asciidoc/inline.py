"""AsciiDoc's markup within a paragraph, as HTML.

Finished HTML is set aside and a numbered mark takes its place, so that no later rule changes it.
"""

import functools
import re
from html import escape, unescape

from docspider.convert import decode
from docspider.readers.asciidoc.antora import Component
from docspider.readers.asciidoc.attributes import Attributes, attribute_list
from docspider.readers.file import File

_TEXT = r"\[((?:\\\]|[^\]]){0,2000}+)\]"
_PASSED = re.compile(
    rf"(\\?)(?:(\+\+\+?|\$\$)(.{{0,2000}}?)\2|(pass|stem|latexmath|asciimath):([a-z,]*){_TEXT}"
    r"|(?<![\w;:+])\+(\S|\S.{0,2000}?\S)\+(?!\w))",
    re.DOTALL,
)
_PASSED_MACRO = re.compile(rf"pass:[a-z,]*{_TEXT}")
_MACRO = re.compile(
    rf"(\\?)(?:(link|mailto|xref|icon|kbd|btn|menu|footnote|anchor|indexterm2?):(?!:(?<!xref::))([^\s\[]{{0,500}}){_TEXT}"
    rf"|(?<![\w\"'/=])((?:https?|ftp|irc)://[^\s\[\]<>`\x02]*+)(?:{_TEXT})?"
    r"|<<([\w#/.:{][^<>]{0,500}?)>>|\[\[\[?([\w:.-]+)(?:,[^\]]{0,200})?\]\]\]?|\(\(\([^()]{1,200}\)\)\))"
)
_IMAGE = re.compile(rf"(?<!\\)image::?([^\s\[:][^\s\[]{{0,500}}){_TEXT}")  # it may be the text of a link
_QUOTES = (("*", "strong"), ("`", "code"), ("_", "em"), ("#", "span"))
_ROLE = r"(?:\[[\w.#% -]{1,80}\])?"
_STYLES = [
    (mark, tag, re.compile(pattern.replace("M", re.escape(mark)), re.DOTALL))
    for mark, tag in _QUOTES
    for pattern in (
        rf"(\\?){_ROLE}MM(.{{1,2000}}?)MM",
        rf"(?<![\w;:}}&])(\\?){_ROLE}M(\S|\S.{{0,2000}}?\S)M(?!\w)",
    )
] + [(mark, tag, re.compile(rf"(\\?)\{mark}(\S{{1,200}}?)\{mark}")) for mark, tag in (("^", "sup"), ("~", "sub"))]
_SIGNS = {"(C)": "©", "(R)": "®", "(TM)": "™", " -- ": " — ", "-&gt;": "→", "=&gt;": "⇒", "&lt;-": "←", "&lt;=": "⇐"}
_SIGN = re.compile(rf"<code>.{{0,2000}}?</code>|(\\?)({'|'.join(map(re.escape, _SIGNS))})", re.DOTALL)
_MARK = re.compile("\x01(\\d+)\x02")
_UNTITLED = re.compile("\x03([^\x03\x04]*)\x04")


class Inline:
    """Converts running text, and keeps what a document's paragraphs share."""

    def __init__(self, file: File, component: Component) -> None:
        self.attributes = Attributes(component.attributes)
        self.titles: dict[str, str] = {}  # by id, for cross references without a text
        self._file, self._component = file, component
        self._aside: list[str] = []

    def html(self, text: str) -> str:
        return self._restored(self._marked(self.attributes.expand(_PASSED.sub(self._passed, text))))

    def styled(self, code: str) -> str:
        """A listing in which only emphasis is markup."""
        return self._restored(
            self._with_styles(escape(_PASSED_MACRO.sub(lambda it: self._keep(escape(it[1])), code), False))
        )

    def with_titles(self, html: str) -> str:
        """A whole document, in which each cross reference without a text has its target's title."""
        return _UNTITLED.sub(lambda it: escape(self.titles.get(unescape(it[1]), unescape(it[1]))), html)

    def image(self, target: str, options: dict[str, str]) -> str:
        source = self._component.image(target, self.attributes.get("imagesdir", ""))
        alt, width = options.get("alt") or options.get("1", ""), options.get("width") or options.get("2", "")
        return f'<img src="{escape(source)}" alt="{escape(alt)}" width="{escape(width)}">'

    def _marked(self, text: str) -> str:
        text = re.sub(
            r"&amp;(#?\w+;)",
            lambda it: self._keep(f"&{it[1]}"),
            escape(_MACRO.sub(self._macro, _IMAGE.sub(self._image_macro, text)), False),
        )
        text = re.sub(r"(?<!\w)([\"'])`(\S[^`]{0,500})`\1(?!\w)", r"\1\2\1", text)
        text = _SIGN.sub(lambda it: (it[2] if it[1] else _SIGNS[it[2]]) if it[2] else it[0], self._with_styles(text))
        return re.sub(r"(?m) \+$", "<br>", text)

    def _with_styles(self, text: str) -> str:
        for mark, tag, pattern in _STYLES:
            if mark in text:
                text = pattern.sub(functools.partial(self._in_tag, tag), text)
        return text

    def _in_tag(self, tag: str, found: re.Match[str]) -> str:
        return self._keep(found[0][1:]) if found[1] else f"<{tag}>{found[2]}</{tag}>"

    def _keep(self, html: str) -> str:
        self._aside.append(self._restored(html))
        return f"\x01{len(self._aside) - 1}\x02"

    def _restored(self, text: str) -> str:
        return _MARK.sub(lambda it: self._aside[int(it[1])], text)

    def _passed(self, found: re.Match[str]) -> str:
        escaped, fence, fenced, macro, steps, text, constrained = found.groups()
        if escaped:
            return self._keep(escape(found[0][1:]))
        if not macro:
            return self._keep(fenced if fence == "+++" else escape(constrained or fenced))
        text = text.replace("\\]", "]")
        if macro != "pass":
            return self._keep(f'<span class="math">{escape(text)}</span>')
        text = self.attributes.expand(text) if re.search(r"\b[an]", steps) else text
        return self._keep(
            self._marked(text) if re.search(r"\b[qnm]", steps) else escape(text) if "c" in steps else text
        )

    def _image_macro(self, found: re.Match[str]) -> str:
        return self._keep(self.image(self._restored(found[1]), attribute_list(self._restored(found[2]))))

    def _macro(self, found: re.Match[str]) -> str:
        escaped, name, target, text, url, label, reference, anchor = found.groups()
        if escaped:
            return self._keep(escape(found[0][1:]))
        if url and label is None:
            address = url.rstrip(".,;:!?)*_\"'")
            return self._keep(self._link(address, "")) + url[len(address) :]
        if url:
            return self._keep(self._link(url, label))
        if reference:
            target, _, text = reference.partition(",")
            return self._keep(self._reference(target.strip(), text.strip()))
        if anchor or name == "anchor":
            return self._keep(f'<a id="{escape(anchor or target)}"></a>')
        return self._keep(self._named(name, self._restored(target), text.replace("\\]", "]")) if name else "")

    def _named(self, name: str, target: str, text: str) -> str:
        match name:
            case "link" | "mailto":
                return self._link(unescape(target) if name == "link" else f"mailto:{target}", text)
            case "xref":
                return self._reference(target, text)
            case "kbd":
                return f"<kbd>{escape(text)}</kbd>"
            case "btn" | "menu":
                return f"<b>{escape(' > '.join(filter(None, (target, text))))}</b>"
            case "footnote":
                return text and f" ({self._marked(text)})"
        return escape(text) if name == "indexterm2" else ""

    def _label(self, text: str) -> str:
        if re.search(r"(^|,)\s*(window|role|id|title|opts|target|xrefstyle)=", text):
            text = attribute_list(text).get("1", "")
        return self._marked(text.replace("\\]", "]").removesuffix("^"))

    def _link(self, address: str, text: str) -> str:
        return f'<a href="{escape(address)}">{self._label(text) or escape(address.removeprefix("mailto:"))}</a>'

    def _reference(self, target: str, text: str) -> str:
        path, mark, anchor = target.partition("#")
        label = self._label(text)
        if not path or not (mark or path.endswith(".adoc") or "$" in path):
            name = escape(anchor or path)
            return f'<a href="#{name}">{label or f"{chr(3)}{name}{chr(4)}"}</a>'
        path += "" if "." in path.rpartition("/")[2] else ".adoc"
        href = self._component.href(path, "page")
        if not label and href and path.endswith(".adoc"):
            label = escape(self.attributes.expand(self._title_in(self._file.locate(href), anchor)))
        label = label or escape(target)
        return f'<a href="{escape(href + mark + anchor)}">{label}</a>' if href else label

    def _title_in(self, place: str, anchor: str) -> str:
        """The title of another page, or of its section with this id."""
        text = decode(self._file.other(place, guess=True))
        marked = re.search(rf"(?m)^\[[\[#]{re.escape(anchor)}[\],].*\n=+ (.+)", text) if anchor else None
        found = marked or re.search(r"(?m)^= (.+)", text)
        return found[1].strip().replace("`", "") if found else ""
