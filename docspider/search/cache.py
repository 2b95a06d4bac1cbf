"""A bounded, thread-safe LRU cache whose entries expire."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Sequence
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
        return self.get_many([key], lambda _: [make()])[0]

    def get_many(self, keys: Sequence[K], make: Callable[[list[K]], Iterable[V]]) -> list[V]:
        """`make` is given the keys that are missing, if any are, and returns their values in that order."""
        with self._lock:
            now, found = self._clock(), {}
            for key in keys:
                if (entry := self._entries.get(key)) and now < entry[0]:
                    self._entries.move_to_end(key)
                    found[key] = entry[1]
            missing = [key for key in dict.fromkeys(keys) if key not in found]
            self._hits += len(keys) - len(missing)
            self._misses += len(missing)
        if missing:
            found.update(zip(missing, make(missing), strict=True))
            with self._lock:
                for key in missing:
                    self._entries[key] = self._clock() + self._ttl, found[key]
                    self._entries.move_to_end(key)
                while len(self._entries) > self._capacity:
                    self._entries.popitem(last=False)
        return [found[key] for key in keys]

    def stats(self) -> CacheStats:
        with self._lock:
            return CacheStats(self._hits, self._misses, len(self._entries), self._capacity)
