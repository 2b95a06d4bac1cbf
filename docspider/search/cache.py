"""A bounded, thread-safe LRU cache whose entries expire."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


@dataclass(frozen=True, slots=True)
class CacheStats:
    hits: int
    misses: int
    size: int
    capacity: int

    @property
    def hit_rate(self) -> float:
        return self.hits / ((self.hits + self.misses) or 1)


class Cache(Generic[K, V]):
    """Put what a value depends on, such as a content hash, into its key: a change then misses only what it touched."""

    def __init__(self, capacity: int, ttl: float, *, clock: Callable[[], float] = time.monotonic) -> None:
        self._capacity, self._ttl, self._clock = capacity, ttl, clock
        self._entries: OrderedDict[K, tuple[float, V]] = OrderedDict()
        self._lock = threading.Lock()
        self._hits = self._misses = 0

    def get(self, key: K, make: Callable[[], V]) -> V:
        """The value under a key, from `make` if there is none. Other threads are not kept waiting while it is made."""
        with self._lock:
            entry = self._entries.get(key)
            if entry and self._clock() < entry[0]:
                self._entries.move_to_end(key)
                self._hits += 1
                return entry[1]
            self._misses += 1
        value = make()
        with self._lock:
            self._entries[key] = self._clock() + self._ttl, value
            self._entries.move_to_end(key)
            if len(self._entries) > self._capacity:
                self._entries.popitem(last=False)
        return value

    def stats(self) -> CacheStats:
        with self._lock:
            return CacheStats(self._hits, self._misses, len(self._entries), self._capacity)
