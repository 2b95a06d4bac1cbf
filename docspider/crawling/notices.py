"""Telling a notice that a site shows with status 200, such as "back soon", from a page that has really become short.

No list of words can know every notice. What gives most of them away is that several different pages turn into nearly
the same short text in one crawl. Texts are compared by their pairs of neighbouring words.
"""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

SAME = 0.7  # the share of pairs that two nearly equal texts have in common
SAME_UNDER_ONE_TITLE = 0.3
KEPT = 0.5  # a page that keeps this share of its own text was edited, not replaced
SHRUNK = 0.6  # pages that keep their titles have collapsed only if they also shrank to this share
MANY = 3  # pages with nearly the same text; two are enough if the text is the very same
FEW_WORDS = 30  # in a new page whose title alone may mark it as a notice
_MOST_GROUPS = 200  # bounds the work for a real rewrite of thousands of short pages
_MOST_CHARACTERS = 20_000

_TROUBLE = re.compile(
    r"\b(maintenance|unavailable|back (soon|shortly)|be right back|bad gateway|gateway time-? ?out|server error"
    r"|went wrong|too many requests|access denied|forbidden|session (has )?(expired|timed out|ended)|just a moment)\b",
    re.IGNORECASE,
)
# A word, or one character of a script that is written without spaces.
_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]|[^\W\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]+")
_ID = re.compile(r"\d+|[\da-f]*\d[\da-f]*|(.*\d){3}.*")  # a request number, a part of a time or a token

Pairs = frozenset[int]  # their hashes, since a site that has moved can make thousands of pages wait


@dataclass(frozen=True)
class Text:
    """A page's words, without its title, its address and what a notice fills in for each request."""

    title: str
    body: str
    pairs: Pairs

    @classmethod
    def of(cls, url: str, title: str, markdown: str) -> "Text":
        body = markdown[:_MOST_CHARACTERS].removeprefix(f"# {title}\n").strip() or markdown
        text = re.sub(r"\]\([^)]*\)", "]", body).lower()
        for own in (url, path := urlsplit(url).path, unquote(path), title):
            text = text.replace(own.lower(), " ") if len(own) > 1 else text
        words = ("0" if _ID.fullmatch(word) else word for word in _WORD.findall(text))
        return cls(re.sub(r"\w*\d\w*", "0", title), body, frozenset(map(hash, itertools.pairwise(["", *words, ""]))))


@dataclass(frozen=True, eq=False)
class Change:
    """The text that an address shows now, and the one that is stored for it; none for a new page."""

    new: Text
    old: Text | None
    is_retitled: bool

    def resembles(self, other: "Change") -> bool:
        ours, theirs = self.new.pairs, other.new.pairs
        one_title = self.is_retitled and other.is_retitled and self.new.title == other.new.title
        return 2 * len(ours & theirs) / (len(ours) + len(theirs)) >= (SAME_UNDER_ONE_TITLE if one_title else SAME)


def replacements(changes: Sequence[Change]) -> list[Change]:
    """The changes that are no mere edits. What most of the old texts share, such as a footer, is no page's own text."""
    olds = [change.old.pairs for change in changes if change.old]
    counts = Counter(itertools.chain.from_iterable(olds))
    shared = {pair for pair, times in counts.items() if times >= max(MANY, len(olds) / 2)}

    def is_edit(change: Change) -> bool:
        is_brief = len(change.new.pairs) <= FEW_WORDS
        if is_brief and change.old and change.old.body != change.new.body and _speaks_of_trouble(change):
            return False
        own = change.old and (change.old.pairs - shared or change.old.pairs)
        return bool(own and len(own & change.new.pairs) >= KEPT * len(own))

    return [change for change in changes if not is_edit(change)]


def notices(replaced: Sequence[Change]) -> set[Change]:
    """Those of the `replacements` that are notices. A new page is one if it shows what stored pages show."""
    groups: list[list[Change]] = []
    for change in sorted(replaced, key=lambda change: change.old is None):
        near = (it for it in (*groups[: _MOST_GROUPS // 2], *groups[-_MOST_GROUPS // 2 :]) if change.resembles(it[0]))
        if group := next(near, None):
            group.append(change)
        elif change.old:
            groups.append([change])
    troubled = {change for change in replaced if _speaks_of_trouble(change)}
    return troubled.union(*(group for group in groups if _has_collapsed(group) or troubled.intersection(group)))


def _has_collapsed(group: list[Change]) -> bool:
    stored = [(change, change.old) for change in group if change.old]
    if len({change.new.body for change, _ in stored}) < len({old.body for _, old in stored}):
        return True
    return sum(it.is_retitled or len(it.new.pairs) <= SHRUNK * len(old.pairs) for it, old in stored) >= MANY


def _speaks_of_trouble(change: Change) -> bool:
    is_news = not _TROUBLE.search(change.old.title) if change.old else len(change.new.pairs) <= FEW_WORDS
    return is_news and bool(_TROUBLE.search(change.new.title))
