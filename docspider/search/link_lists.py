"""Keeps a list of links, such as a table of contents, below the text that it points to."""

import re
from collections.abc import Callable, Sequence

from docspider import urls
from docspider.markup import INDENT, LIST_MARKER, TABLE_RULE, addresses_in, rewrite_links
from docspider.search.signals import Candidate
from docspider.store.matching import SectionRow

MOST_LOST = 3.0  # points that a list loses. If its best target is still lower, that is raised above it.
LINKED_SHARE = 0.6  # of the lines
LONGEST_LABEL = 100  # characters
SAMPLE = 24  # lines by which a longer section is judged

_MARK = "\x00"
_SUMMARY = re.compile(r"(?::| [-–—|]) .*")
# A line that is links, perhaps with a summary after a colon, a dash or a cell's border. A sentence does not count.
_LINK_LINE = re.compile(rf"{INDENT}{LIST_MARKER}?[\W\d]{{0,12}}{_MARK}(?:[\W\d]*$|[*_]*(?::| [-–—|] ))")


def may_be_list(row: SectionRow) -> bool:
    """A quick test that spares most sections the reading of their Markdown, since the index holds no links."""
    addresses = row.end - row.start - len(row.text) - len(row.heading or "")
    shortest_address = len("/".join(row.url.split("/")[:3])) + len("[]()")
    if row.kind != "text" or addresses < shortest_address or "```" in row.text:
        return False
    lines = list(filter(str.strip, row.text.split("\n")))
    if addresses < LINKED_SHARE * (len(lines) - 2) * shortest_address:
        return False
    return _holds_for_most(_may_be_link, lines)


def _holds_for_most(test: Callable[[str], object], lines: Sequence[str]) -> bool:
    """One line may introduce a list, so that need not pass the test."""
    step = len(lines) // SAMPLE | 1  # odd, since labels and their summaries may take turns
    sample = [line for line in lines[::step] if not TABLE_RULE.match(line)]
    return sum(map(bool, map(test, sample))) >= max(LINKED_SHARE * (len(sample) - 1), 1)


def _may_be_link(line: str) -> bool:
    """Whether a line has the shape of a label, perhaps with a summary after it."""
    label = _SUMMARY.sub("", line.strip(" |"))
    return len(label) < LONGEST_LABEL and not label.endswith(".") and not line.endswith(":")


def targets(markdown: str) -> frozenset[str]:
    """The keys of the pages that a section links to if it is a list of links, and otherwise none."""
    lines = [line for line in markdown.split("\n") if line.strip() and not line.startswith("#")]
    if not _holds_for_most(lambda line: _LINK_LINE.match(rewrite_links(line, lambda *_: _MARK)), lines):
        return frozenset()
    return frozenset(map(urls.page_key, {urls.split_anchor(target)[0] for target in addresses_in(markdown)}))


def linked_from(
    best: Sequence[Candidate], candidates: Sequence[Candidate], targets_of: Callable[[SectionRow], frozenset[str]]
) -> set[int]:
    """The ids of the candidates on the pages that the lists among `best` link to."""
    pages = {page for it in best if may_be_list(it.row) for page in targets_of(it.row)}
    return {it.row.id for it in candidates if urls.page_key(it.row.url) in pages} if pages else set()


def lower(
    ranked: Sequence[Candidate], targets_of: Callable[[SectionRow], frozenset[str]], reach: int
) -> list[Candidate]:
    """Rank again, so that each list among the first `reach` candidates comes after the best text that it links."""
    for candidate in ranked[:reach]:
        if "definition" in candidate.parts or not may_be_list(candidate.row):
            continue
        if not (pages := targets_of(candidate.row)):
            continue
        linked = (it for it in ranked if it is not candidate and urls.page_key(it.row.url) in pages)
        best = next((it for it in linked if not (may_be_list(it.row) and targets_of(it.row))), None)
        gap = candidate.score - best.score if best else MOST_LOST
        if gap >= 0:
            candidate.parts["list of links"] = -min(gap, MOST_LOST) - 0.01
            if best and gap > MOST_LOST:
                best.parts["listed"] = best.parts.get("listed", 0.0) + gap - MOST_LOST
    return sorted(ranked, key=lambda candidate: -candidate.score)
