"""Definitions that have no heading: a table row, a list item or a paragraph that opens with the name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from docspider.markup import TABLE_HEAD, fences, without_links
from docspider.names.spelling import NAME, key, looks_like_code, steps

_OPENING = re.compile(
    rf"(?P<marker> *(?:[-|] )?(?:\*\*|`)*(?:[‣•▸►] )?)"
    rf"(?:(?:this|self)\.)?(?P<name>--?\w[\w-]*|{NAME})(?P<rest>.{{0,4}})"
)
_ENDS_TERM = re.compile(r"\*\*|`| ?[(|:=—–]| - |$")
_ROW_OF_NAME = re.compile(r"(?m)^\| [a-z\d]+(?:\\?_\w+)+ \|")
_NOT_A_TYPE = r"(?!(?:return|new|await|else|throw|raise|yield|print|if|while|assert|not|call|select|echo)\b)"
_DECLARED = re.compile(
    rf"(?m)^ *(?:(?:#define|exception|struct|enum|type(?: '\w+)?) +({NAME})|val +({NAME}) *:"
    rf"|(?i:{_NOT_A_TYPE})(?:[\w:<>]+[ *&]+){{1,5}}({NAME})(?:\[[^()\n]{{1,80}}\]|<[^()\n]{{1,80}}>)? ?\()"
)
_OPENS_LINE = re.compile(r"\W*(?:[\d.]+\W+)?(?:\w+(?:\.|::?|#|->))*")  # only markup, a number or qualifiers
_OF_PROSE = r"(?i:also|an?|and|as|at|by|for|from|import|in|is|of|on|or|see|to|use|with)\b"
_TYPE_OR_KIND = re.compile(rf"\W*(?i:{_NOT_A_TYPE})(?:(?!{_OF_PROSE})[\w:<>.]+[\s*&:`]+){{1,4}}")
_NEAR_START = 400  # characters of a section within which a line is seen at once


class Line(NamedTuple):
    """A line that has a name, and how much it sets the name apart: 0 within a sentence, and about 4 at most."""

    prominence: float
    start: int


class Term(NamedTuple):
    """A line that opens with a name, set apart from what follows it."""

    name: str
    marker: str  # the Markdown before the name, which the terms of one list share
    start: int  # of the line


def terms(markdown: str, having: str = "") -> Iterator[Term]:
    """The terms outside code blocks. `having` is a case-folded word, without which a line is skipped."""
    code = [range(opening.start(), end) for opening, end in fences(markdown)] if "```" in markdown else []
    has_rows_of_names = "| " in markdown and _ROW_OF_NAME.search(markdown)
    for line in re.finditer(r".+", markdown):
        if having not in (text := line[0][:600]).casefold():
            continue
        found = _OPENING.match((without_links(text) if "](" in text else text).replace("\\_", "_"))
        if not found or not _ENDS_TERM.match(found["rest"]) or any(line.start() in block for block in code):
            continue
        marker, name = found["marker"], found["name"]
        is_sentence = not marker.strip("` ") and re.match(r"`? [a-z]", found["rest"])
        is_marked = "`" in marker or "*" in marker or (marker.strip() and looks_like_code(name))
        # Among rows that open with names such as `max_size`, a plain word is a name too.
        is_cell = marker.strip() == "|" and found["rest"].startswith(" |") and name.islower()
        if not is_sentence and (is_marked or (is_cell and has_rows_of_names)):
            yield Term(name, marker, line.start())


def whole(name: str) -> re.Pattern[str]:
    """Finds a name where it is no part of a longer one."""
    return re.compile(rf"(?<!\w)(?<!\w-){re.escape(name)}(?!-?\w)")


def most_prominent(markdown: str, name: str) -> Line:
    """The first of the lines that set a name apart most: by opening with it, after a type or not, or in bold."""
    spelt, best = whole(name), Line(0, 0)
    for line in re.finditer(r".+", markdown):
        text = line[0][:600].replace("\\_", "_")
        if name not in text or not (found := spelt.search(text := without_links(text))):
            continue
        before, after = text[: found.start()], text[found.end() :]
        goes_on = re.match(r"(?:\(\))?[`*]*(?: +[a-z]+[ ,.]|[,.])", after)  # as a sentence does
        if _OPENS_LINE.fullmatch(before):
            is_bare_item = before.strip() == "-" and not after.strip("() ")  # as in a table of contents
            prominence = 0.5 if is_bare_item else 1.5 if goes_on or after.endswith(");") else 2.5
        elif _TYPE_OR_KIND.fullmatch(before) and not goes_on:
            prominence = 3.0 if re.match(r"[`*]*\s*\((?:$|[^)])", after) else 2.0  # the former is a signature
        else:
            prominence = 0.0
        prominence += 1.5 * (before.count("**") % 2)
        if prominence > best.prominence:
            best = Line(prominence, line.start())
    return best


def _from_likeliest_line(markdown: str, name: str, within: int) -> str:
    """The text from the most prominent line with a name on; empty if the text shows that early anyway."""
    if (start := most_prominent(markdown[:within], steps(name)[-1]).start) < _NEAR_START:
        return ""
    for opening, end in fences(markdown):
        if opening.start() < start < end:
            return markdown[opening.start() :].partition("\n")[0] + "\n" + markdown[start:]
    head = TABLE_HEAD.match(markdown, markdown.rfind("\n\n", 0, start) + 2) or TABLE_HEAD.match(markdown)
    is_row = head and head.end() <= start and markdown.startswith("|", start)
    return (head[0] if head and is_row else "") + markdown[start:]


def declared(code: str) -> list[str]:
    """The functions, macros, types and values that some code declares."""
    return ["".join(groups) for groups in _DECLARED.findall(code)]


def passage(markdown: str, name: str, within: int, *, is_guess: bool = False) -> str:
    """The term with a name, up to the next of its list; empty if there is none in the first `within` characters.

    A table row comes with the table's head. Of two terms, the one that is not in a list of links is taken.
    """
    if is_guess:
        return _from_likeliest_line(markdown, name, within)
    own, found = key(steps(name)[-1]), list(terms(markdown))
    fitting = [term for term in found if term.start < within and key(steps(term.name)[-1]) == own]
    if not fitting:
        return _declaration(markdown, own, within)
    term = max(fitting, key=lambda term: term.marker.count("*"))
    later = (it.start for it in found if it.start > term.start and it.marker == term.marker and it.name != term.name)
    end = next(later, None)
    if "|" in term.marker:
        head = TABLE_HEAD.match(markdown, markdown.rfind("\n\n", 0, term.start) + 2) or TABLE_HEAD.match(markdown)
        row = markdown[term.start :].partition("\n")[0]
        if head and head.end() == term.start and markdown.startswith("\n\n", term.start + len(row)):
            # A table of one row serves as a heading for the text up to the next table.
            return markdown[head.start() : end and markdown.rfind("\n\n", term.start, end)].rstrip()
        return head[0] + row if head and head.end() <= term.start else row
    return markdown[term.start : end].rstrip()


def _declaration(markdown: str, own: str, within: int) -> str:
    """Where code blocks serve as headings: from the one that opens by declaring a name, up to the next such block."""
    found = list(fences(markdown))
    # If some blocks open the items of a list, the others are the examples within those items.
    found = [(opening, end) for opening, end in found if opening["indent"].strip()] or found
    blocks = ((opening.start(), markdown[opening.start() : end].split("\n")[1:2]) for opening, end in found)
    names = [(start, key(steps(name)[-1])) for start, first in blocks for name in declared("".join(first))]
    start = next((start for start, name in names if name == own and start < within), None)
    if start is None or len({name for _, name in names}) < 3:  # the others are then only examples
        return ""
    return markdown[start : next((end for end, name in names if end > start and name != own), None)].rstrip()
