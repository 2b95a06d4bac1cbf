"""What readers need to know of stored Markdown: its links, its code fences and its headings' numbers."""

import re
from collections.abc import Callable, Iterator

_FENCE = re.compile(r"^([ >]*(?:(?:[-*+]|\d+\.) +)*)(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)
_CODE = r"(?P<ticks>`++)[^\n]{1,500}?(?<!`)(?P=ticks)(?!`)"
_LABEL = r"(?:`[^`\n]{1,300}`|\\.|[^\[\]\n\\]|\[[^\[\]\n]{0,100}\]){0,500}+"
_TARGET = r"(?:[^\s()]|\([^\s()]*\)){1,2000}+"
_LINK = re.compile(rf'\\.|{_CODE}|!?\[(?P<label>{_LABEL})\]\(<?(?P<target>{_TARGET})(?: "[^"\n]*")?\)')
_NUMBERING = re.compile(
    r"^(?:(?:Chapter|Appendix|Part|Section|Table|Figure|Example|Step) (?:[A-Z]+|\d+)(?:[.-]\d+)*[.:]?"
    r"|(?:[A-Z]|[IVX]+|\d+)(?:\.\d+)*\.|\d\d?(?:\.\d\d?)*(?= +[A-Z]))\s+"
)


def unnumbered(heading: str) -> str:
    """`5.3. Keys` and `Chapter 5. Keys` give `Keys`."""
    return _NUMBERING.sub("", heading.replace("\xa0", " ")) or heading


def fences(markdown: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each code block's opening line, with groups for its indent, fence and language, and where the block ends."""
    opening = None
    for line in _FENCE.finditer(markdown):
        if opening is None:
            opening = line
        elif line[2].startswith(opening[2]) and not line[3].strip():
            yield opening, line.end()
            opening = None
    if opening:
        yield opening, len(markdown)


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
        return rewrite(found["label"], found["target"].removesuffix(">")) if found["target"] else found[0]

    return rewrite_prose(markdown, lambda prose: _LINK.sub(replace, prose) if "](" in prose else prose)


def without_links(markdown: str) -> str:
    return rewrite_links(markdown, lambda label, _: label)
