"""Telling a notice that a site shows with status 200, such as "back soon", from a page that has really become short.

No list of words can know every notice. What gives most of them away is that several different pages turn into nearly
the same short text in one crawl.
"""

import itertools
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

SAME = 0.7  # the share of pairs of neighbouring words that two nearly equal texts have in common
SAME_UNDER_ONE_TITLE = 0.4
RELATED = 0.5  # a page that keeps this much of its text was edited, not replaced
MANY = 3  # pages with nearly the same text; two are enough if the text is the very same
_MOST_GROUPS = 200  # bounds the work for a real rewrite of thousands of short pages

_TROUBLE = re.compile(
    r"\b(maintenance|unavailable|back (soon|shortly)|be right back|bad gateway|gateway time-? ?out|server error"
    r"|went wrong|too many requests|access denied|forbidden|session (has )?(expired|timed out|ended))\b",
    re.IGNORECASE,
)
# A word, or one character of a script that is written without spaces.
_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]|[^\W\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]+")
_ID = re.compile(r"[^\s\u0e00-\u9fff]*\d[^\s\u0e00-\u9fff]*")  # a request number, a time or a token

Pairs = frozenset[tuple[str, str]]


@dataclass(eq=False)
class _Group:
    """Short texts that are nearly the same, and the stored texts that they have replaced."""

    title: str
    pairs: Pairs
    replaced: list[Pairs] = field(default_factory=list)  # the new texts, one for each stored page
    is_troubled: bool = False

    @property
    def is_notice(self) -> bool:
        return len(self.replaced) >= MANY or len(set(self.replaced)) < len(self.replaced) or self.is_troubled


class Notices:
    """Collects the short texts of one crawl, and says afterwards which of them are notices."""

    def __init__(self) -> None:
        self._groups: list[_Group] = []
        self._texts: dict[str, tuple[str, Pairs]] = {}  # address → title and text, unless the page was only edited

    def add(self, url: str, title: str, markdown: str, old_title: str, old_markdown: str) -> None:
        """Note a page's short text, and what is stored for it if it is no new page."""
        pairs, new_title = _pairs(markdown, url), "" if title == old_title else _ID.sub("0", title)
        is_troubled = bool(old_markdown and _TROUBLE.search(title) and not _TROUBLE.search(old_title))
        if old_markdown and not is_troubled and _likeness(pairs, _pairs(old_markdown, url)) >= RELATED:
            return
        self._texts[url] = new_title, pairs
        if old_markdown:
            if not (group := self._group_of(url)):
                self._groups = [*self._make_room(), group := _Group(new_title, pairs)]
            group.replaced.append(pairs)
            group.is_troubled |= is_troubled

    def is_notice(self, url: str) -> bool:
        """Call it once all pages have been added. A new page is a notice if it shows one that stored pages show."""
        return url in self._texts and bool((group := self._group_of(url)) and group.is_notice)

    def is_unrelated(self, url: str) -> bool:
        """Whether the text has little in common with the one that is stored for its address, if any is."""
        return url in self._texts

    def _group_of(self, url: str) -> _Group | None:
        title, pairs = self._texts[url]
        for group in self._groups:
            if _likeness(pairs, group.pairs) >= (SAME_UNDER_ONE_TITLE if title and title == group.title else SAME):
                return group
        return None

    def _make_room(self) -> list[_Group]:
        if len(self._groups) < _MOST_GROUPS:
            return self._groups
        return [group for group in self._groups if group.is_notice] + [
            group for group in self._groups[_MOST_GROUPS // 2 :] if not group.is_notice
        ]


def speaks_of_trouble(title: str) -> bool:
    return bool(_TROUBLE.search(title))


def _pairs(markdown: str, url: str) -> Pairs:
    """A text's pairs of neighbouring words, without its heading and what a notice fills in for each request."""
    heading, _, rest = markdown.partition("\n")
    text = re.sub(r"\]\([^)]*\)", "]", rest if heading.startswith("# ") and rest.strip() else markdown)
    if len(path := urlsplit(url).path) > 1:
        text = text.replace(url, "").replace(path, "").replace(unquote(path), "")
    return frozenset(itertools.pairwise(["", *_WORD.findall(_ID.sub("0", text.lower())), ""]))


def _likeness(first: Pairs, second: Pairs) -> float:
    return 2 * len(first & second) / (len(first) + len(second))
