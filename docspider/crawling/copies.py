"""Of pages with the same text, the same one is kept whichever arrives first."""

from docspider import urls
from docspider.crawling.frontier import Entry


class Copies:
    def __init__(self, start: str) -> None:
        self._start = urls.page_key(start)
        self._kept: dict[str, Entry] = {}  # by text hash

    def rivals(self, entry: Entry, text_hash: str) -> tuple[Entry, Entry] | None:
        """The page to keep and its copy, if an earlier page has this one's text."""
        earlier = self._kept.setdefault(text_hash, entry)
        if earlier is entry or earlier.visit is None:
            return None
        kept, copy = sorted((earlier, entry), key=self._preference)
        self._kept[text_hash] = kept
        return kept, copy

    def _preference(self, entry: Entry) -> tuple[bool, bool, int, str]:
        return entry.key != self._start, "?" in entry.url, len(entry.key), entry.key
