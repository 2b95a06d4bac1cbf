"""Lines at the edges of a page's content that are furniture by what they say, even on a page read alone."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from docspider.navigation import addresses
from docspider.navigation.blocks import CAPTION, SHORT, names_of
from docspider.navigation.lines import HEADINGS, Line, label_of
from docspider.navigation.page import Element, has, is_longer, select, text_of, words_in

STEP_TEXT = re.compile(r"\W*(?i:(previous|prev|next)( page| chapter| section| topic)?)(?:$|[A-Z]|\s*[^\w\s.])")
CREDITS = re.compile(
    r"(copyright|©) ?(©|\(c\)|copyright|\d{4})|(built with|powered by|generated (by|on)) .{0,50}$", re.IGNORECASE
)
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = rf"(\b(19|20)\d\d|\d[-/.]\d+[-/.]\d|\d:\d\d|\bago\b|\d(st|nd|rd|th)?[ -]{_MONTH}|\b{_MONTH}\.? \d)"
CHORE = re.compile(
    r"\W*(skip to|jump to (main )?content|(back|return|go) to (the )?top\W*$"
    r"|(edit|improve|print|share|rate) (this (page|topic|doc\w*|article)|on git)"
    rf"|(page |document )?last (updated?|modified|edited|changed|published)\b.{{0,40}}{_DATE}"
    r"|created by .{0,80}\blast (modified|updated))",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"\W*(((was|is) (this|the)|did you find this)\b.{0,30}(helpful|useful|looking for)( (to|for) you)?"
    r"|how (helpful|useful) (was|is)\b.{0,30}\?)\W*"
    r"((yes|no)\W*){0,2}|\W*did (this \w+ (help|answer|solve)|you find what).{0,40}",
    re.IGNORECASE,
)
_STEP_LABELS = re.compile(r"((previous|prev|next|parent|up|home)(page|chapter|section|topic|article)?)+", re.IGNORECASE)
TRAIL = frozenset({"breadcrumb", "breadcrumbs", "crumbs"})
_TRAIL_MARK = re.compile(r"\s[>/»›→|]\s|[»›]")
_OUTLINE = re.compile(r"\W*((table of )?contents|(on|in) this (page|article|topic|section))\W*", re.IGNORECASE)
_CONTROLS = "button, input, textarea, [role=button], [onclick], a[href^='javascript:']"


def find(lines: Sequence[Line], title: Line | None, stated: str, *, has_credits: bool) -> Iterator[Line]:
    """`stated` is the page's <title>. `has_credits` says that the content may end with the site's footer."""
    before = lines[: lines.index(title)] if title else ()
    found = {line for line in before if title and _is_trail(line, title.text)}
    found.update(line for line in before if line.tag in HEADINGS and f"{stated} ".startswith(f"{line.text} "))
    for at, line in enumerate(lines):
        if line is title or line.is_long:
            continue
        previous = lines[at - 1] if at and lines[at - 1] is not title else None
        is_introduced = previous and line not in before and (previous.tag in HEADINGS or previous.text.endswith(":"))
        if _QUESTION.fullmatch(line.text) and (box := _feedback_box(line, title)) is not None:
            boxed = [other for other in lines if box in other.lineage()]
            if not _is_answered(line, box, boxed):
                found.update(boxed)
        elif previous and _is_outline(previous, line):
            found.update((previous, line))
        elif line.tag not in HEADINGS and (
            _is_chore(line)
            or (_is_named_trail(line) and (line.links or not previous or line in before))
            or (_is_language_bar(line) and not is_introduced)
            or (_is_pager(line) and (line in before or not _is_advice(line, lines[at + 1 : at + 2])))
        ):
            found.add(line)
    for line in reversed(lines):
        if line not in found and (line is title or not _is_footer(line, has_credits=has_credits)):
            break
        found.add(line)
    return (line for line in lines if line in found and not line.holds("pre"))


def _is_footer(line: Line, *, has_credits: bool) -> bool:
    around = list(islice(line.lineage(), 3))
    if any(element.get("role") == "contentinfo" for element in around):
        return True
    return bool(CREDITS.match(line.text)) and (has_credits or any("footer" in names_of(it) for it in around))


def _is_chore(line: Line) -> bool:
    """A line that says "Edit this page" and is no link may be a step in a manual about editing pages."""
    found = CHORE.match(line.text)
    if not found or len(line.text) > SHORT // 2 or line.holds("code"):
        return False
    return not line.unlinked or "last" in found[0].lower()


def _is_pager(line: Line) -> bool:
    """Whether the line has only links to the previous and next pages, and their labels."""
    if not 0 < len(line.links) <= 8:
        return False
    if (
        line.tag != "p"
        and len(line.text) < SHORT
        and any(it.get("accesskey") in ("p", "n", "P", "N") for it in line.links)
    ):
        return True
    if line.unlinked:
        return _STEP_LABELS.fullmatch(line.unlinked) is not None
    steps = [
        link for link in line.links if link.get("rel") in ("prev", "next") or STEP_TEXT.match(label_of(link).strip())
    ]
    is_list = line.tag in ("ul", "ol", "dl")  # an index may list members called `next` and `previous`
    return len(steps) >= max(1, len(line.links) - 2 * (not is_list)) and not line.holds("code")


def _is_advice(line: Line, following: Sequence[Line]) -> bool:
    """Whether a paragraph such as "Next: restart the server" is the author's, because the text goes on after it."""
    return (line.tag, len(line.links)) == ("p", 1) and any(
        (it.tag, it.element.get("class")) == ("p", line.element.get("class"))
        and it.element is line.element.getnext()
        and it.unlinked
        and not (_is_pager(it) or _is_chore(it) or CREDITS.match(it.text) or _QUESTION.fullmatch(it.text))
        for it in following
    )


def _is_trail(line: Line, title: str) -> bool:
    """Whether a line before the title leads down to it, or repeats it."""
    if line.tag in HEADINGS or len(line.text) > SHORT:
        return False
    if line.text.casefold() == title.casefold():
        return True
    return bool(line.links) and (bool(_TRAIL_MARK.search(line.text)) or line.text.endswith(title))


def _is_named_trail(line: Line) -> bool:
    return not TRAIL.isdisjoint(words_in(line.element.get("class", ""))) and not is_longer([line.element], SHORT)


def _is_outline(caption: Line, line: Line) -> bool:
    """Whether a line only lists the page's own headings, under a caption such as "On this page"."""
    if not _OUTLINE.fullmatch(caption.text) or line.tag not in ("ul", "ol", "div", "nav") or not line.links:
        return False
    return not line.unlinked and all(link.get("href", "").startswith("#") for link in line.links)


def _is_language_bar(line: Line) -> bool:
    """Whether the line only offers other languages, each link labelled with the code in its address."""
    return (
        bool(line.links)
        and len(line.unlinked) < 2 * CAPTION
        and all(
            addresses.is_language(code := text_of(link)) and code in re.split(r"[/.=]", link.get("href", ""))
            for link in line.links
        )
    )


def _is_answered(question: Line, box: Element, lines: Sequence[Line]) -> bool:
    """Whether the author answers the question, as in a list of common questions, and the reader is not asked."""
    if "feedback" in names_of(box) or (question.tag != "summary" and len(select(box, _CONTROLS)) > 1):
        return False
    return any(
        len(line.unlinked) > CAPTION // 2 or line.text.endswith(".") for line in lines[lines.index(question) + 1 :]
    )


def _feedback_box(question: Line, title: Line | None) -> Element | None:
    """The smallest box around a question that has the means to answer it, with the wrappers that are named for it."""
    box, is_complete = None, False
    around_title = set(title.lineage()) if title else set()
    for element in islice(question.lineage(), 6):
        if element in around_title or element.tag == "body" or is_longer([element], 2 * SHORT) or has(element, "pre"):
            break
        is_named, answers = "feedback" in names_of(element), has(element, "a") or bool(select(element, _CONTROLS))
        if is_named or (answers and not is_complete):
            box = element
        is_complete = answers
    return box
