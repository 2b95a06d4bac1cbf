"""Scores how well each transport works for each feed. The scores are kept in `transports.json`."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from docspider.config.model import HOUR
from docspider.store.files import write_atomically

logger = logging.getLogger(__name__)

# A transport's cost is the delay, in seconds, that a message can expect on it.
BASE_COSTS = {"websocket": 0.0, "sse": 0.25, "polling": 6.0}
FAILURE_COST = 10.0
WEIGHT = 0.3  # of the latest attempt in the running averages
HALF_LIFE = 6 * HOUR  # a bad score decays, so that an unused transport gets another chance


@dataclass
class Score:
    """The running averages of one transport's success and latency on one feed."""

    success: float = 1.0
    latency: float = 0.0  # seconds until it was open
    at: float = 0.0

    def decayed(self, now: float) -> "Score":
        left = 0.5 ** (max(0, now - self.at) / HALF_LIFE)
        return Score(1 - (1 - self.success) * left, self.latency * left, now)


class TransportScores:
    """Ranks a feed's transports by how well they have worked.

    The file holds a hash of each feed's address, since the address may contain a secret.
    """

    def __init__(self, home: Path) -> None:
        self._path = home / "transports.json"
        self._scores: dict[str, Score] = {}
        # a damaged file is ignored, since the scores are only hints
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
            stored = json.loads(self._path.read_bytes())
            self._scores = {key: Score(**{k: float(v) for k, v in row.items()}) for key, row in stored.items()}

    def ranked(self, feed: str, transports: Iterable[str]) -> list[str]:
        """Sort the transports, best first."""

        def cost(transport: str) -> float:
            score = self._score(feed, transport)
            return BASE_COSTS[transport] + score.latency + FAILURE_COST * (1 - score.success)

        return sorted(transports, key=cost)

    def note(self, feed: str, transport: str, *, latency: float | None) -> None:
        """Record an attempt to connect. A latency of None means that it failed."""
        score = self._scores[_key(feed, transport)] = self._score(feed, transport)
        score.success += WEIGHT * ((latency is not None) - score.success)
        if latency is not None:
            score.latency += WEIGHT * (latency - score.latency)
        try:
            write_atomically(self._path, json.dumps(self._scores, default=dataclasses.asdict, indent=2).encode())
        except OSError as error:
            logger.warning("Cannot write %s: %s.", self._path, error.strerror)

    def _score(self, feed: str, transport: str) -> Score:
        return self._scores.get(_key(feed, transport), Score()).decayed(time.time())


def _key(feed: str, transport: str) -> str:
    return f"{hashlib.sha256(feed.encode()).hexdigest()[:16]} {transport}"
