"""Generators' own syntax for notes, tabs and titled code, rewritten as the plain Markdown that it stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from docspider.convert.roles import NOTE_KINDS
from docspider.markup import FENCE, LIST_MARKER

_NOTES = frozenset({*NOTE_KINDS, "info", "aside", "callout", "admonition"})
_COMPONENTS = "|".join(["Tabs?", "TabItem", "CodeGroup", "Steps?", "Accordion(?:Group)?", *map(str.title, _NOTES)])
_OPENING = re.compile(
    rf"""(?:!!!|\?\?\?\+?)[ ](?P<admonition>[\w-]+)[\w -]*+(?:"(?P<quoted>.*)")?  # MkDocs; its content is indented
    | ===[!+]*[ ]"(?P<tab>.*)"
    | (?P<colons>:{{3,}}+)[ ]?(?P<container>[\w-]++)(?:\[(?P<bracketed>.*)\](?:\{{.*\}})?|\{{.*\}}|[ ](?P<plain>.*))?
    | <(?P<component>{_COMPONENTS})(?P<properties>[ ][^<>]*)?(?<!/)>
    | \{{%[ ](?P<tag>hint|tabs?|code|stepper|step|content-ref|columns?)(?P<settings>[ ].*?)?[ ]?%\}}  # GitBook""",
    re.VERBOSE,
)
_FENCE = re.compile(rf"({LIST_MARKER}?)({FENCE}) ?([\w+#.-]*)(.*)")
_TITLE = re.compile(r"""\b(?:title|label)=["']([^"']+)|^(?:\{[\d, -]*\})? \[([^]]+)\]""")
_KIND = re.compile(r"""\b(?:type|value|style)=["']([^"']+)""")
_EMBEDDED = re.compile(r'\{% (?:(?:embed url|file src)="([^"\s]+)".*|end(?:embed|file) )%\}')  # GitBook
_MAX_DEPTH = 16


@dataclass
class _Container:
    """A note or tab that is open at the current line."""

    indent: int  # of its opening line
    closing: str  # empty if it ends with its indentation
    quoted: bool
    inset: int | None = None  # how much further its content is indented


def plain_containers(text: str) -> str:
    """A note becomes a quotation that opens with its title; a tab's or listing's title becomes a bold line."""
    written: list[str] = []
    gap: str | None = None  # the one blank line at a container's edge
    for line, is_gap in _lines(text.split("\n")):
        if is_gap:
            while written and not written[-1].strip("> "):
                written.pop()
            gap = line if gap is None else min(gap, line, key=len)
        elif gap is None or line.strip("> "):
            written += [line] if gap is None else [gap, line]
            gap = None
    return "\n".join(written)


def _lines(lines: list[str]) -> Iterator[tuple[str, bool]]:
    around: list[_Container] = []
    fence = ""
    last = {line.strip(): number for number, line in enumerate(lines)}
    for number, line in enumerate(lines):
        text, indent = line.strip(), len(line) - len(line.lstrip())
        if fence or not text:
            fence = "" if text.startswith(fence) and not text.strip(fence[:1]) else fence
            yield _moved(line, around), False
            continue
        while around and not around[-1].closing and indent <= around[-1].indent:
            around.pop()
            yield _moved("", around), True
        if around and text == around[-1].closing:
            around.pop()
            yield _moved("", around), True
            continue
        if around and around[-1].inset is None:
            around[-1].inset = max(0, indent - around[-1].indent)
        label, opened = "", None
        if embedded := _EMBEDDED.fullmatch(text):
            line = f"{line[:indent]}[{embedded[1]}]({embedded[1]})" if embedded[1] else ""
        elif code := _FENCE.fullmatch(text):
            fence = code[2]
            if not code[1] and (titled := _TITLE.search(code[4])):
                label, line = titled[1] or titled[2], line[:indent] + fence + code[3]
        elif (opening := _OPENING.fullmatch(text)) and len(around) < _MAX_DEPTH and (around or indent < 4):
            label, opened = _opened(opening, indent)
            if opened.closing and last.get(opened.closing, 0) <= number:  # as in mkdocstrings' `::: module`
                label, opened = "", None
        if label or opened:
            yield _moved("", around), True
            around += [opened] if opened else []
        if label:
            yield _moved(f"{line[:indent]}**{label}**", around), False
            yield _moved("", around), True
        if not opened:
            yield _moved(line, around), False


def _opened(opening: re.Match[str], indent: int) -> tuple[str, _Container]:
    properties = opening["properties"] or opening["settings"] or ""
    kind = opening["admonition"] or opening["container"] or opening["component"] or opening["tag"] or ""
    is_note = bool(opening["admonition"]) or kind.lower() in _NOTES
    titled, typed = _TITLE.search(properties), _KIND.search(properties)
    label = opening["quoted"] or opening["tab"] or opening["bracketed"] or opening["plain"] or (titled and titled[1])
    label = label or (typed[1] if typed else kind * is_note).title()
    closing = opening["colons"] or (f"</{kind}>" if opening["component"] else "")
    closing = f"{{% end{kind} %}}" if opening["tag"] else closing
    return label.strip(), _Container(indent, closing, is_note)


def _moved(line: str, around: list[_Container]) -> str:
    """A line without the indentation that its containers gave it, and with the marks of those that are notes."""
    for container in reversed(around):
        margin = min(container.indent, len(line) - len(line.lstrip())) if line.strip() else container.indent
        rest = line[margin:]
        rest = rest[min(container.inset or 0, len(rest) - len(rest.lstrip())) :]
        line = line[:margin].ljust(margin) + "> " * container.quoted + rest
    return line if not around or line.strip("> ") else line.rstrip()
