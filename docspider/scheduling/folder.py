"""The files that `docspider schedule` and its timer share."""

import contextlib
import dataclasses
import json
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from docspider.config.load import decoded
from docspider.errors import ConfigError
from docspider.terminal import iso_time

_SECRETS_HEADING = (
    "# Variables for docspider's scheduled crawl, each on a line as NAME=value. Keep this file private.\n"
)


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """When the timer crawls, and with what."""

    timer: str  # a key of TIMERS
    hours: list[int]
    minute: int
    python: str
    folder: str  # the crawl's current folder
    variables: dict[str, str]


class ScheduleFolder:
    """Holds the schedule, the secrets and the last run's outcome, apart from the data folder that others may read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.secrets_file = path / "secrets.env"
        self.log = path / "last-crawl.log"
        self._schedule, self._last_run = path / "schedule.json", path / "last-crawl.json"

    @classmethod
    def of_this_user(cls) -> Self:
        """On Windows too it lies outside AppData, where a packaged app's files would be hidden from the timer."""
        return cls(config_home() / "docspider")

    def schedule(self) -> Schedule | None:
        """None if there is none, or if its file is damaged: a new installation mends both."""
        with contextlib.suppress(OSError, ValueError, TypeError):
            return Schedule(**json.loads(self._schedule.read_bytes()))
        return None

    def save(self, schedule: Schedule, secrets: Mapping[str, str]) -> None:
        """Write the schedule, and add to the secrets file an empty line for each of `secrets` that it lacks."""
        text, known = self._secrets_text(), self._entries()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._schedule.write_text(json.dumps(dataclasses.asdict(schedule), indent=2), "utf-8")
        self.log.touch(mode=0o600)
        self.secrets_file.touch(mode=0o600)
        added = "".join(f"\n# Needed {why}.\n{name}=\n" for name, why in secrets.items() if name not in known)
        if added or not text:
            self.secrets_file.write_text((text or _SECRETS_HEADING) + added, "utf-8")

    def clear(self) -> None:
        """Delete all but a secrets file that the user has filled in."""
        for file in (self._schedule, self._last_run, self.log):
            file.unlink(missing_ok=True)
        with contextlib.suppress(ConfigError):
            if not self.secrets():
                self.secrets_file.unlink(missing_ok=True)

    def secrets(self) -> dict[str, str]:
        return {name: value for name, value in self._entries().items() if value}

    def missing_secrets(self) -> list[str]:
        return [name for name, value in self._entries().items() if not value]

    def _secrets_text(self) -> str:
        return decoded(self.secrets_file.read_bytes()) if self.secrets_file.exists() else ""

    def _entries(self) -> dict[str, str]:
        entries = {}
        for number, line in enumerate(map(str.strip, self._secrets_text().split("\n")), 1):
            if found := re.fullmatch(r"""(?:export +)?(\w+) *= *(["']?)([^\0]*)\2""", line):
                entries[found[1]] = found[3]
            elif line and not line.startswith("#"):
                raise ConfigError(f"Line {number} of {self.secrets_file} is not NAME=value. Correct it.")
        return entries

    def note_run(self, exit_code: int) -> None:
        self._last_run.write_text(json.dumps({"ended_at": iso_time(time.time()), "exit_code": exit_code}), "utf-8")

    def last_run(self) -> dict[str, Any] | None:
        with contextlib.suppress(OSError, ValueError):
            return dict(json.loads(self._last_run.read_bytes()))
        return None


def config_home() -> Path:
    given = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return given if given.is_absolute() else Path.home() / ".config"
