"""The in-memory cache of searches and reads: cachetools' TTLCache, with a lock and hit counts."""

import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from cachetools import TTLCache

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


@dataclass(frozen=True, slots=True)
class CacheStats:
    """How often a cache was hit and missed, and how full it is."""

    hits: int
    misses: int
    size: int  # the most entries held at once, which shows whether the capacity is reached
    capacity: int

    @property
    def hit_rate(self) -> float:
        return self.hits / ((self.hits + self.misses) or 1)


class Cache(Generic[K, V]):
    """A thread-safe cache that drops expired entries and, when full, the least recently used.

    Nothing is invalidated. Put what a value depends on, such as a content hash, into its key.
    """

    def __init__(self, capacity: int, ttl: float, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._capacity = capacity
        self._entries: TTLCache[K, V] = TTLCache(capacity, ttl, clock)
        self._lock = threading.Lock()
        self._hits = self._misses = self._size = 0

    def get(self, key: K, make: Callable[[], V]) -> V:
        """The value under a key, from `make` if there is none. Other threads are not kept waiting while it is made."""
        return self.get_many([key], lambda _: [make()])[0]

    def get_many(self, keys: Sequence[K], make: Callable[[list[K]], Iterable[V]]) -> list[V]:
        """`make` is given the keys that are missing, if any are, and returns their values in that order."""
        with self._lock, self._entries.timer:  # the timer stands still here, so no entry expires between two steps
            found = {key: self._entries[key] for key in keys if key in self._entries}
            missing = [key for key in dict.fromkeys(keys) if key not in found]
            self._hits += len(keys) - len(missing)
            self._misses += len(missing)
        if missing:
            found.update(zip(missing, make(missing), strict=True))
            if self._capacity:  # a capacity of 0 turns caching off, and TTLCache would raise
                with self._lock:
                    self._entries.update((key, found[key]) for key in missing)
                    self._size = max(self._size, len(self._entries))
        return [found[key] for key in keys]

    def stats(self) -> CacheStats:
        with self._lock:
            return CacheStats(self._hits, self._misses, self._size, self._capacity)
