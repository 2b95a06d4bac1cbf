"""AsciiDoc's sections, blocks and lists, as HTML."""

import re
import textwrap
from collections import Counter, deque
from html import escape, unescape

from docspider.readers.asciidoc.attributes import ENTRY, attribute_list
from docspider.readers.asciidoc.inline import Inline
from docspider.readers.asciidoc.tables import table

Lines = deque[str]
Options = dict[str, str]

_NOTES = ("NOTE", "TIP", "IMPORTANT", "WARNING", "CAUTION")
_DELIMITER = re.compile(r"([-.=*_+/])\1{3,}|--|[|!,:]={3,}|```[^`]*")
_KINDS = {"-": "listing", "`": "listing", ".": "literal", "+": "pass", "/": "comment", "_": "quote", "*": "sidebar"}
_VERBATIM = ("source", "listing", "literal")
_HEADING = re.compile(r"(={1,6}|#{1,6})[ \t]+(\S.*)")
_OPTIONS = re.compile(r"""\[(?:\[([^\[\],\s]+)(?:,\s*([^\]]+))?\]|(|[\w.#%{,"'].*))\]""")
_TITLE = re.compile(r"\.(\.?[^\s.].*)")
_ITEM = re.compile(r"\s*(-|\*{1,5}|\.{1,5}|\d+\.|[a-zA-Z]\.|<(?:\d+|\.)>)[ \t]+(.*)")
_TERM = re.compile(r"(?!//)\s*+(\S.{0,300}?)(:{2,4}|;;)(?:[ \t]+(.*))?")
_MACRO = re.compile(r"(image|video|audio|toc)::([^\[]*)\[(.*)\]")
_CALLOUT = re.compile(r"(?m)(?<!\\)<(?:!--)?(\d+|\.)(?:--)?>(?=(?: ?<\d+>){0,9}$)")


class Blocks:
    """Reads blocks from the front of a queue of lines."""

    def __init__(self, inline: Inline) -> None:
        self._inline, self._attributes = inline, inline.attributes
        self._ids: Counter[str] = Counter()
        self._has_title = False

    def document(self, lines: list[str]) -> str:
        if lines[:1] == ["---"] and "---" in lines[1:]:  # a site generator's front matter
            lines = lines[lines.index("---", 1) + 1 :]
        html = self._blocks(lines)
        description = self._attributes.get("description", "")
        if description and description not in "\n".join(line for line in lines if not ENTRY.fullmatch(line)):
            html = html.replace("</h1>", f"</h1><p>{self._inline.html(description)}</p>", 1)
        return html

    def _blocks(self, lines: list[str]) -> str:
        queue, html = deque(lines), []
        while queue:
            html.append(self._block(queue))
        return "".join(html)

    def _block(self, lines: Lines, markers: tuple[str, ...] = ()) -> str:
        """`markers` are those of the lists that the block stands in."""
        options = self._options(lines)
        if not lines:
            return ""
        line, style = lines[0], options.get("1", "")
        if (heading := _HEADING.fullmatch(line)) and not markers:
            return self._heading(lines, heading, options)
        if _DELIMITER.fullmatch(line):
            html = self._delimited(lines, options)
        elif (macro := _MACRO.fullmatch(self._attributes.expand(line))) or line in ("'''", "<<<", "---", "***"):
            lines.popleft()
            is_image = macro and macro[1] == "image"
            html = f"<p>{self._inline.image(macro[2], attribute_list(macro[3]))}</p>" if macro and is_image else ""
        elif style not in _VERBATIM and (marker := _marker(line)):
            html = self._list(lines, marker, markers)
        else:
            text = _paragraph(lines, in_list=bool(markers), verbatim=style in _VERBATIM)
            label, _, rest = text[0].partition(": ")
            if label in _NOTES:
                style, text = label, [rest, *text[1:]]
            style = style or ("literal" if line[0].isspace() else "")
            text = textwrap.dedent("\n".join(text)).split("\n") if style == "literal" else text
            html = self._styled(style, text, options, compound=False)
        title = self._inline.html(options.get("title", ""))
        if name := options.get("id"):
            self._inline.titles[name] = options.get("reftext") or _plain(title) or name
        anchor = f'<a id="{escape(name)}"></a>' if name else ""
        html = f"{anchor}<summary>{title}</summary>{html}" if title else anchor + html
        return f"<blockquote><summary>{style.title()}</summary>{html}</blockquote>" if style in _NOTES else html

    def _options(self, lines: Lines) -> Options:
        """Take what stands before a block: blank lines, comments, attribute entries, its title and its options."""
        options: Options = {}
        while lines:
            line = lines[0]
            if entry := ENTRY.fullmatch(line):
                self._attributes.enter(entry)
            elif listed := _OPTIONS.fullmatch(line):
                options |= _block_options(listed, self._attributes.expand(listed[1] or listed[3]))
            elif title := _TITLE.fullmatch(line):
                options["title"] = title[1]
            elif line and line != "+" and not _is_comment(line):
                break
            lines.popleft()
        return options

    def _heading(self, lines: Lines, heading: re.Match[str], options: Options) -> str:
        lines.popleft()
        level = min(max(len(heading[1]) + self._attributes.number("leveloffset"), 1), 6)
        if is_title := level == 1 and not self._has_title:
            self._header(lines)
        title = self._inline.html(heading[2].removesuffix(f" {heading[1]}"))
        if is_title:
            self._attributes["doctitle"] = _plain(title)
        own = re.search(r'<a id="([^"]+)"></a>$', title)
        name = options.get("id") or (own[1] if own else "" if is_title else self._id(title))
        self._has_title = True
        self._inline.titles[name] = options.get("reftext") or _plain(title)
        return f'<h{level} id="{escape(name)}">{title}</h{level}>'

    def _header(self, lines: Lines) -> None:
        """Take the lines under the document's title: attribute entries, an author and a revision."""
        bylines = 0
        while lines and lines[0]:
            if entry := ENTRY.fullmatch(lines[0]):
                self._attributes.enter(entry)
            elif bylines < 2 and re.match(r"[\w{]", lines[0]) and len(lines[0].split()) < 12 and lines[0][-1] != ".":
                bylines += 1
            elif not _is_comment(lines[0]):
                break
            lines.popleft()

    def _id(self, title: str) -> str:
        """The id that Asciidoctor gives a section."""
        separator = self._attributes.get("idseparator", "")[:1]
        parts = re.split(rf"[ .\-{re.escape(separator)}]+", re.sub(r"[^\w .-]", "", _plain(title).lower()))
        base = self._attributes.get("idprefix", "") + separator.join(filter(None, parts))
        self._ids[base] += 1
        return base if self._ids[base] == 1 else f"{base}{separator}{self._ids[base]}"

    def _delimited(self, lines: Lines, options: Options) -> str:
        opening, inner = lines.popleft(), []
        closing = "```" if opening[0] == "`" else opening
        while lines and (line := lines.popleft()) != closing:
            inner.append(line)
        if opening[0] in "|!,:":
            return table(opening[0], inner, options, self._cell)
        style, kind = options.get("1", ""), "" if opening == "--" else _KINDS.get(opening[0], "")
        if opening[0] == "`" and opening[3:].strip():
            options["2"] = opening[3:].strip()
        if kind in ("listing", "literal") and style not in ("", *_VERBATIM):  # a diagram, or a language alone
            options["2"] = style
        keeps_style = not kind or style in ("source", "verse", "stem", "latexmath", "asciimath")
        return self._styled(style if keeps_style else kind, inner, options, compound=True)

    def _styled(self, style: str, lines: list[str], options: Options, *, compound: bool) -> str:
        text = "\n".join(lines)
        if style == "comment":
            return ""
        if style == "pass":
            return self._attributes.expand(text) if "subs" in options else text
        if style in ("stem", "latexmath", "asciimath"):
            return f'<div class="math">{escape(text)}</div>'
        if style in _VERBATIM:
            default = self._attributes.get("source-language", "") if style == "source" else ""
            return f'<pre data-lang="{escape(options.get("2", default))}">{self._code(text, options)}</pre>'
        if compound and style != "verse":
            html = self._blocks(lines)
        else:
            html = self._inline.html("\n".join(line for line in lines if not _is_comment(line)))
            breaks = style == "verse" or "hardbreaks" in options.get("flags", "") or "hardbreaks" in self._attributes
            html = "<p>{}</p>".format(html.replace("\n", "<br>") if breaks else html)
        if style in ("quote", "verse"):
            source = ", ".join(filter(None, (options.get("2"), options.get("3"))))
            return f"<blockquote>{html}<p>{source and '— ' + self._inline.html(source)}</p></blockquote>"
        return f"<div>{html}</div>"

    def _code(self, text: str, options: Options) -> str:
        steps = {step.strip("+ ") for step in options.get("subs", "").split(",")}
        numbers = iter(range(1, len(text) + 1))
        text = _CALLOUT.sub(lambda it: f"({next(numbers) if it[1] == '.' else it[1]})", text)
        if "indent" in options:
            text = textwrap.dedent(text)
        if steps & {"quotes", "normal"}:
            return self._inline.styled(self._attributes.expand(text) if steps & {"attributes", "normal"} else text)
        text = self._attributes.expand(text) if steps & {"attributes", "a"} else text
        return escape(re.sub(r"pass:[a-z,]*\[([^\]]*)\]", r"\1", text) if "macros" in steps else text)

    def _cell(self, text: str, style: str) -> str:
        if style == "a":
            return self._blocks([line.rstrip() for line in text.strip().split("\n")])
        if style == "l":
            return f"<pre>{escape(text.strip())}</pre>"
        paragraphs = map(self._inline.html, re.split(r"\n\n+", text.strip()))
        return "".join(f"<p><code>{it}</code></p>" if style == "m" else f"<p>{it}</p>" for it in paragraphs)

    def _list(self, lines: Lines, marker: str, outer: tuple[str, ...]) -> str:
        markers, html, is_terms = (*outer, marker), [], marker[0] in ":;"
        while lines and _marker(lines[0]) == marker:
            item = (_TERM if is_terms else _ITEM).fullmatch(lines.popleft())
            assert item
            if is_terms:
                html.append(f"<dt>{self._inline.html(item[1])}</dt>")
            text = item[3 if is_terms else 2] or ""
            while not text and lines and not lines[0]:
                lines.popleft()
            if lines and not _ends_paragraph(lines[0], in_list=True) and not _HEADING.fullmatch(lines[0]):
                text = "\n".join([text, *map(str.strip, _paragraph(lines, in_list=True))]).strip()
            body = self._styled("", text.split("\n"), {}, compound=False) if text else ""
            if body := body + self._attached(lines, markers):
                html.append(f"<dd>{body}</dd>" if is_terms else f"<li>{body}</li>")
        tag = "dl" if is_terms else "ul" if marker[0] in "*-" else "ol"
        return f"<{tag}>{''.join(html)}</{tag}>"

    def _attached(self, lines: Lines, markers: tuple[str, ...]) -> str:
        """The blocks and lists that belong to a list item after its text."""
        html = []
        while lines:
            is_adjacent = bool(lines[0])
            while lines and not lines[0]:
                lines.popleft()
            if not lines or (marker := _marker(lines[0])) in markers:
                break
            if lines[0] == "+":
                lines.popleft()
                if not lines or _marker(lines[0]) in markers:
                    break
            elif not (marker or lines[0][0].isspace() or (is_adjacent and _OPTIONS.fullmatch(lines[0]))):
                break
            html.append(self._block(lines, markers))
        return "".join(html)


def _block_options(line: re.Match[str], text: str) -> Options:
    """The options in a line such as `[[id]]` or `[source#id.role%flag,java]`."""
    if line[1]:
        return {"id": text, "reftext": line[2] or ""}
    options = attribute_list(text)
    style, *marks = re.split(r"(?=[#.%])", options.pop("1", ""))
    name = next((mark[1:] for mark in marks if mark[0] == "#"), "")
    return options | {key: value for key, value in (("1", style), ("id", name), ("flags", "".join(marks))) if value}


def _marker(line: str) -> str:
    """What the items of one list have in common; empty for a line that starts no item."""
    if item := _ITEM.fullmatch(line):
        return "<1>" if item[1][0] == "<" else re.sub(r"[a-zA-Z]", "a", re.sub(r"\d+", "1", item[1]))
    term = _TERM.fullmatch(line) if "::" in line or ";;" in line else None
    return term[2] if term and not _HEADING.fullmatch(line) else ""


def _paragraph(lines: Lines, *, in_list: bool, verbatim: bool = False) -> list[str]:
    taken = [lines.popleft()]
    while lines and (lines[0] not in ("", "+") if verbatim else not _ends_paragraph(lines[0], in_list=in_list)):
        taken.append(lines.popleft())
    return taken


def _ends_paragraph(line: str, *, in_list: bool) -> bool:
    return line in ("", "+") or bool(
        _DELIMITER.fullmatch(line) or _OPTIONS.fullmatch(line) or (in_list and _marker(line))
    )


def _is_comment(line: str) -> bool:
    return line.startswith("//") and not line.startswith("///")


def _plain(html: str) -> str:
    return unescape(re.sub(r"<[^<>]*>|[\x03\x04]", "", html)).strip()
