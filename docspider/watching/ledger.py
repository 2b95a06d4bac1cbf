"""How each transport has served each feed, kept across restarts in `transports.json`."""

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
HANDICAPS = {"websocket": 0.0, "sse": 0.25, "polling": 6.0}
FAILURE_COST = 10.0
WEIGHT = 0.3  # of the latest attempt, in the running means
HALF_LIFE = 6 * HOUR  # of a bad record, so that a transport that is not in use gets another chance


@dataclass
class Record:
    success: float = 1.0
    latency: float = 0.0  # seconds until it was open
    at: float = 0.0

    def faded(self, now: float) -> "Record":
        left = 0.5 ** (max(0, now - self.at) / HALF_LIFE)
        return Record(1 - (1 - self.success) * left, self.latency * left, now)


class Ledger:
    """A feed stands in the file as a hash, since its address may be a secret."""

    def __init__(self, home: Path) -> None:
        self._path = home / "transports.json"
        self._records: dict[str, Record] = {}
        with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):  # it is only advice
            stored = json.loads(self._path.read_bytes())
            self._records = {key: Record(**{k: float(v) for k, v in row.items()}) for key, row in stored.items()}

    def ranked(self, feed: str, transports: Iterable[str]) -> list[str]:
        """The best first."""

        def cost(transport: str) -> float:
            record = self._record(feed, transport)
            return HANDICAPS[transport] + record.latency + FAILURE_COST * (1 - record.success)

        return sorted(transports, key=cost)

    def note(self, feed: str, transport: str, *, latency: float | None) -> None:
        """An attempt; without a latency, one that failed."""
        record = self._records[_key(feed, transport)] = self._record(feed, transport)
        record.success += WEIGHT * ((latency is not None) - record.success)
        if latency is not None:
            record.latency += WEIGHT * (latency - record.latency)
        try:
            write_atomically(self._path, json.dumps(self._records, default=dataclasses.asdict, indent=2).encode())
        except OSError as error:
            logger.warning("Cannot write %s: %s.", self._path, error.strerror)

    def _record(self, feed: str, transport: str) -> Record:
        return self._records.get(_key(feed, transport), Record()).faded(time.time())


def _key(feed: str, transport: str) -> str:
    return f"{hashlib.sha256(feed.encode()).hexdigest()[:16]} {transport}"
