"""Finds the notice that a section, or the class or page around it, is deprecated."""

import bisect
import re
from collections.abc import Iterator, Sequence

from docspider.changelogs import is_changelog
from docspider.markup import CODE_BLOCK, unnumbered
from docspider.store import ids, matching, tokens
from docspider.store.matching import Matcher, SectionRow

LONGEST = 240  # characters of a notice
OPENING = 1500  # characters; further down in prose, a notice is about something else than the heading

WORDS = matching.any_of(["deprecated", "obsolete"])
# Under these headings, a notice is about the heading above.
_ABOUT_PARENT = {"description", "overview", "summary", "name", "synopsis", "deprecated", "deprecation", "warning"}
_LABEL = re.compile(r"\W*(?:Deprecated|DEPRECATED|Obsolete)(?:[\s*_]*(?:$|[.:!,(–—-])| (?:since|in|as of|from)\b)")
# A field of a fact sheet, as a line or as a table's row: "Status: Deprecated", "Stability: 0 - Deprecated"
_STATUS = re.compile(r"\W*(Status|Stability|Lifecycle)\b[\W\d_]*((?:deprecated|obsolete)\b[^|]*)\|?", re.IGNORECASE)
_STATEMENT = re.compile(
    r"(?:^|(?<=[.:!*>] ))(?P<subject>(?:[^\s]+(?<![.:!,]) ){1,5}?)"
    r"(?:is|are|was|has been|have been) (?:now |officially |considered )?[*_]*(?:deprecated|obsolete)\b"
)
_A_PART = re.compile(r"\b(?:parameter|argument|behaviou?r|usage|use|form|syntax|value|support)s?\b", re.IGNORECASE)
_AN_ARGUMENT = re.compile(r"(?<![*\w])\*\w+\*(?![*\w])")  # manuals set an argument's name in italics
_KIND = re.compile(r" (?:module|package|library|class|interface|function|method|command|directive|option|API) $")
_A_MEMBER = re.compile(r"\b(?:option|flag|setting|field|attribute|property)\b", re.IGNORECASE)


def notice(row: SectionRow, matcher: Matcher, matches: Sequence[int]) -> tuple[str, str]:
    """The nearest notice that covers a section, and the heading that it is about. Both are empty without one.

    `matches` has the ids of the sections that match WORDS, in order: at least those of the section's page.
    """
    if is_changelog(f"{row.url} {row.title}"):  # its notices are about other things than itself
        return "", ""
    first, last = ids.section_range(row.page_id, row.page_id)
    on_page = matches[bisect.bisect_left(matches, first) : bisect.bisect_right(matches, last)]
    covering = [it for it in matcher.sections(on_page) if _covers(it, row)]
    for section in sorted(covering, key=lambda section: -len(section.headings)):
        if (found := next(_notices(section), "")) and not _follows_a_subsection(section, matcher):
            return found if len(found) <= LONGEST else found[:LONGEST].rpartition(" ")[0] + " …", _subject(section)
    return "", ""


def _scope(section: SectionRow) -> tuple[str, ...]:
    """The headings of what a notice in this section is about; none for the whole page."""
    path = section.headings
    if section.kind == "text" and path and unnumbered(path[-1]).lower() in _ABOUT_PARENT:
        path = path[:-1]
    return () if path == (section.title,) else path


def _subject(section: SectionRow) -> str:
    return (section.title, *_scope(section))[-1].partition("(")[0].strip()[:60]


def _covers(section: SectionRow, row: SectionRow) -> bool:
    scope = _scope(section)
    if row.headings[: len(scope)] != scope:
        return False
    return not scope or row.headings != section.headings or row.anchor == section.anchor  # overloads share a heading


def _follows_a_subsection(section: SectionRow, matcher: Matcher) -> bool:
    """Prose that resumes after an entry is seldom about the heading above both."""
    depth = len(section.headings)
    return section.kind == "text" and any(
        it.page_id == section.page_id and len(it.headings) > depth and it.headings[:depth] == section.headings
        for it in matcher.sections([section.id - 1])
    )


def _notices(section: SectionRow) -> Iterator[str]:
    text = CODE_BLOCK.sub("", section.text[: OPENING if section.kind == "text" else None])
    lines = [line for raw in text.split("\n") if (line := raw.strip(" \t>"))]
    if (section.heading or "").lower() in ("deprecated", "deprecation") and len(lines) == 1:
        yield f"{section.heading}: {lines[0]}"
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if status := _STATUS.fullmatch(line):
            yield f"{status[1]}: {status[2].strip(' *')}" if line.startswith("|") else line
        if line.startswith(("|", "- ")) and section.kind == "text":  # each row or item has a subject of its own
            continue
        statement = _STATEMENT.search(line)
        if statement and _is_about(statement["subject"], section):
            yield line[statement.start() :] if statement.start() > LONGEST // 2 else line
        elif not statement and _LABEL.match(line) and not _names_a_part(line):
            yield f"{line} {following}".strip() if len(tokens.words(line)) == 1 else line


def _names_a_part(line: str) -> bool:
    """Whether a line that starts with "Deprecated" goes on to name an argument or a usage, before any advice."""
    start = re.split(r"\. |\bUse ", line)[0]
    return bool(_A_PART.search(start) or _AN_ARGUMENT.search(start))


def _is_about(subject: str, section: SectionRow) -> bool:
    """Whether a sentence's subject is the whole section: "This module", or a name from its heading."""
    if _A_PART.search(subject) or (not _scope(section) and _A_MEMBER.search(subject)):
        return False
    words = tokens.words(subject.lower())
    if words[:1] in (["this"], ["these"]):
        return len(words) > 1
    name = _KIND.sub("", subject.removeprefix("The ").removeprefix("entire ")).strip()
    own = tokens.words(name.rpartition(".")[2].lower())
    return bool(own) and set(own) <= set(tokens.words(_subject(section).lower()))
