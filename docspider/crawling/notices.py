"""Telling a notice that a site shows with status 200, such as "back soon", from a page that has really changed."""

import re
from collections import defaultdict

from docspider.store.content import Content
from docspider.store.rows import PageRow

LONGEST = 1500  # bytes of Markdown

_TROUBLE = re.compile(
    r"\b(maintenance|unavailable|back (soon|shortly)|be right back|bad gateway|gateway time-? ?out|server error"
    r"|went wrong|too many requests|access denied|forbidden)\b",
    re.IGNORECASE,
)


class Notices:
    """A notice is short. Its title speaks of trouble, or it takes the place of several different pages."""

    def __init__(self) -> None:
        self._replaced: defaultdict[str, set[str]] = defaultdict(set)  # a new text's hash → those of the old ones

    def suspect(self, page: PageRow, content: Content) -> bool:
        """Whether the verdict on a stored page's new content should wait until other pages have been seen."""
        if content.size > LONGEST or content.text_hash == page.text_hash or content.body_hash == page.body_hash:
            return False
        self._replaced[content.text_hash].add(page.text_hash)
        return True

    def is_notice(self, page: PageRow, content: Content) -> bool:
        troubled = _TROUBLE.search(content.title) and not _TROUBLE.search(page.title)
        return bool(troubled) or len(self._replaced[content.text_hash]) > 1
