"""Bearer tokens that a command prints."""

import asyncio
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from docspider import parent
from docspider.errors import ConfigError

TIMEOUT = 60.0
_TRY_IT = "run it yourself to see why"  # its messages are not repeated, since they may hold a secret


class Token:
    """The token of one command, which all of a run's requests share."""

    def __init__(self, command: Sequence[str], folder: Path) -> None:
        self._command, self._folder = command, folder
        self._run: asyncio.Future[str] | None = None
        self._may_renew = True

    async def value(self) -> str:
        """Raises ConfigError if the command has failed."""
        self._run = self._run or asyncio.ensure_future(asyncio.to_thread(run, self._command, self._folder))
        return await asyncio.shield(self._run)

    async def renewed(self, refused: str) -> bool:
        """Whether there is another token than the one that a site refused.

        The command runs once for all the requests that were refused together, and then not until its token has worked.
        """
        seen = self._run
        if await self.value() == refused and self._run is seen and self._may_renew:
            self._run, self._may_renew = None, False
        return await self.value() != refused

    def accepted(self, token: str) -> None:
        if self._run and self._run.done() and not self._run.exception():
            self._may_renew |= token == self._run.result()


def run(command: Sequence[str], folder: Path) -> str:
    """The token that a command prints. It runs in `folder`, without a shell. Raises ConfigError."""
    name = f"token_command ({Path(command[0]).name})"
    with tempfile.TemporaryFile() as output:  # with a pipe, a helper that the command leaves running would block us
        try:
            code = subprocess.call(
                [find_program(command[0], folder), *command[1:]],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.DEVNULL,
                timeout=TIMEOUT,
                creationflags=parent.NO_WINDOW,
            )
        except subprocess.TimeoutExpired:
            raise ConfigError(f"{name} did not end within {TIMEOUT:g} s; {_TRY_IT}") from None
        except OSError as error:
            raise ConfigError(f"{name} did not start: {error.strerror}; {_TRY_IT}") from None
        output.seek(0)
        printed = output.read(1 << 16).decode("utf-8-sig", "replace").strip()
    if code:
        raise ConfigError(f"{name} ended with exit code {code}; {_TRY_IT}")
    if not (found := re.fullmatch(r"(?:[Bb]earer +)?([!-~]+)", printed)):
        raise ConfigError(f"{name} must print the token and nothing else; run it yourself to see what it prints")
    return found[1]


def find_program(name: str, folder: Path) -> Path:
    """A program on PATH, or at a path from `folder`. On Windows, `shutil.which` would also try the current folder."""
    places = [folder] if Path(name).name != name else [Path(it) for it in os.get_exec_path() if Path(it).is_absolute()]
    suffixes = [*os.environ.get("PATHEXT", ".EXE").split(";"), ""] if sys.platform == "win32" else [""]
    expanded = os.path.expanduser(name)  # noqa: PTH111 (never raises)
    for path in (place / (expanded + suffix) for place in places for suffix in suffixes):
        if os.path.isfile(path) and os.access(path, os.X_OK):  # noqa: PTH113 (never raises)
            return path
    raise ConfigError(f"the program of token_command, {Path(name).name}, was not found. Give its whole path.")
