"""The patterns that recognise Markdown syntax, and the helpers built on them. Importing this loads no parser.

The patterns that are strings are fragments for building larger ones.
"""

import re
from collections.abc import Callable, Iterator

INDENT = r"[ \t>]*"  # of a line in a list or a quotation
LIST_MARKER = r"(?:(?:[-*+]|\d+[.)]) +)"
HEADING_MARKER = r"#{1,6} "
FENCE = r"(?:`{3,}+(?![^`\n]*`)|~{3,}+)"  # backticks that close on the same line are a code span
CODE_SPAN = r"(?<!`)(?P<ticks>`++)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`)"
_LABEL = r"(?:`[^`\n]{1,300}`|\\.|[^\[\]\n\\]|\[[^\[\]\n]{0,100}\]){0,500}+"
_TARGET = r"(?:[^\s()<>]++|\([^\s()]*+\)){1,2000}+"

LIST_ITEM = re.compile(INDENT + LIST_MARKER)
FENCE_LINE = re.compile(rf"(?m:^(?P<indent>{INDENT}{LIST_MARKER}*)(?P<fence>{FENCE})(?P<info>.*))")
# Unlike `fences`, this matches only a block that is closed, so a stray fence hides nothing after it.
CODE_BLOCK = re.compile(rf"{FENCE_LINE.pattern}\n(?P<code>(?s:.*?))(?m:^){INDENT}{LIST_MARKER}*(?P=fence)")
CODE = re.compile(f"{CODE_BLOCK.pattern}|{CODE_SPAN}")
TABLE_ROW = re.compile(rf"{INDENT}\|.*")
TABLE_RULE = re.compile(rf"{INDENT}\|[-:| \t]+(?m:$)")  # the line under a table's header
TABLE_HEAD = re.compile(rf"{TABLE_ROW.pattern}\n{TABLE_RULE.pattern}\n")

# Escapes and code spans are matched too, so that the brackets within them are skipped.
_LINK = re.compile(rf'\\.|{CODE_SPAN}|!?\[(?P<label>{_LABEL})\]\(<?(?P<target>{_TARGET})>?(?: "[^"\n]*")?\)')
_LINK_TARGET = re.compile(rf"\]\(<?({_TARGET})|<(https?://[^\s<>]+)>")
_NUMBERING = re.compile(
    r"^(?:(?:Chapter|Appendix|Part|Section|Table|Figure|Example|Step) (?:[A-Z]+|\d+)(?:[.-]\d+)*[.:]?"
    r"|(?:[A-Z]|[IVX]+|\d+)(?:\.\d+)*\.|\d\d?(?:\.\d\d?)*(?= +[A-Z]))\s+"
)


def unnumbered(heading: str) -> str:
    """A heading without its number: `5.3. Keys` and `Chapter 5. Keys` give `Keys`."""
    return _NUMBERING.sub("", heading.replace("\xa0", " ")) or heading


def fences(markdown: str) -> Iterator[tuple[re.Match[str], int]]:
    """Yield each code block's opening FENCE_LINE, and where the block ends. An unclosed one runs to the end."""
    opening = None
    for line in FENCE_LINE.finditer(markdown):
        if opening is None:
            opening = line
        elif line["fence"].startswith(opening["fence"]) and not line["info"].strip():
            yield opening, line.end()
            opening = None
    if opening:
        yield opening, len(markdown)


def closing_fence(opening: re.Match[str]) -> str:
    """The line that closes the code block which a FENCE_LINE opens."""
    return re.sub(r"[^ \t>]", " ", opening["indent"]) + opening["fence"]


def rewrite_prose(markdown: str, rewrite: Callable[[str], str]) -> str:
    """Apply `rewrite` to what lies between the code blocks."""
    parts, done = [], 0
    for opening, end in fences(markdown):
        parts += [rewrite(markdown[done : opening.start()]), markdown[opening.start() : end]]
        done = end
    return "".join(parts) + rewrite(markdown[done:])


def rewrite_links(markdown: str, rewrite: Callable[[str, str], str]) -> str:
    """Replace each link outside code with `rewrite(label, target)`."""

    def replace(found: re.Match[str]) -> str:
        return rewrite(found["label"], found["target"]) if found["target"] else found[0]

    return rewrite_prose(markdown, lambda prose: _LINK.sub(replace, prose) if "](" in prose else prose)


def without_links(markdown: str) -> str:
    return rewrite_links(markdown, lambda label, _: label)


def link_targets(markdown: str) -> list[str]:
    """The address of each link outside code, in order. It includes autolinks, and links whose label spans lines."""
    return addresses_in(CODE.sub("", markdown) if "`" in markdown or "~~~" in markdown else markdown)


def addresses_in(markdown: str) -> list[str]:
    """Like `link_targets`, but quicker, since it also takes what looks like a link in code."""
    return [inline or automatic for inline, automatic in _LINK_TARGET.findall(markdown)]
