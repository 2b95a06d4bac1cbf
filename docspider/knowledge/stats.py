"""The freshness figures and hit rates that `Knowledge.status` reports."""

import collections
import threading
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

from docspider.search import CacheStats

WINDOW = 1000  # reads


@dataclass(frozen=True, kw_only=True)
class Status:
    """How fresh the stored pages are, and how often reads hit the caches."""

    entries: int  # stored pages
    stale_pages: int  # past their TTL
    mean_age: float  # seconds
    reads: int  # by this Knowledge, up to the last 1,000
    hit_rate: float | None  # the share of those that found a fresh copy stored; None before the first
    repeated_reads: int  # of a page that had been read before, up to the last 1,000
    repeat_hit_rate: float | None  # the share of those that found it in memory
    caches: Mapping[str, CacheStats]  # those in memory, by name


class ReadLog:
    """Records whether each of the last reads was a hit."""

    def __init__(self) -> None:
        self.reads: collections.deque[bool] = collections.deque(maxlen=WINDOW)
        self.repeats: collections.deque[bool] = collections.deque(maxlen=WINDOW)
        self._recent: dict[Hashable, None] = {}
        self._lock = threading.Lock()

    def note_lookup(self, page: Hashable, *, in_memory: bool) -> None:
        with self._lock:
            if page in self._recent:
                self.repeats.append(in_memory)
                del self._recent[page]
            self._recent[page] = None
            if len(self._recent) > WINDOW:
                del self._recent[next(iter(self._recent))]

    def clear(self) -> None:
        with self._lock:
            self.reads.clear()
            self.repeats.clear()
            self._recent.clear()


def hit_rate(outcomes: collections.deque[bool]) -> float | None:
    settled = outcomes.copy()
    return sum(settled) / len(settled) if settled else None
