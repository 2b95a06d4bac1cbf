"""Runs `docspider` commands as subprocesses. They do all fetching and writing, so the reader's process never does."""

import collections
import contextlib
import json
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from docspider import parent, telemetry
from docspider.config import Config
from docspider.config.load import FOUND
from docspider.errors import ConfigError, DocspiderError, StoreError
from docspider.store.redirection import refuse_a_hidden_index

logger = logging.getLogger(__name__)

PageProgress = Callable[[int, int], None]  # pages done, pages known

_GRACE_SECONDS = 1.5
_TRACEBACK_LINES = 200


class Subprocess:
    """A running `docspider` command, whose output, progress and errors can be read."""

    def __init__(self, process: "subprocess.Popen[str]", on_progress: PageProgress | None) -> None:
        self._process = process
        self._messages: collections.deque[str] = collections.deque(maxlen=5)
        self._listener = threading.Thread(target=self._listen, args=(on_progress,), daemon=True)
        self._listener.start()

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def wait(self) -> None:
        """Wait for the command to end, and raise its error if it failed."""
        self._output()
        if self._process.returncode:
            raise self._failure()

    def report(self) -> dict[str, Any]:
        """Wait for the command and return its JSON output, which it prints even when some of its work failed."""
        try:
            return dict(json.loads(self._output()))
        except ValueError:
            raise self._failure() from None

    def stop(self) -> None:
        """Stop the command in three steps: let it finish its current pages, make it drop them, then kill it.

        Each step is safe for the index.
        """
        for end in (parent.ask_to_stop, parent.ask_to_stop, subprocess.Popen.kill):
            end(self._process)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_GRACE_SECONDS)
                return

    def _output(self) -> str:
        assert self._process.stdout
        try:
            with self._process.stdout as stdout:
                output = stdout.read()
        except KeyboardInterrupt:
            self.stop()
            raise
        self._process.wait()
        self._listener.join(1)
        return output

    def _failure(self) -> DocspiderError:
        code = self._process.returncode
        message = " ".join(self._messages).rpartition("Error: ")[2] or f"docspider stopped with exit code {code}."
        return ConfigError(message) if code == ConfigError.exit_code else DocspiderError(message)

    def _listen(self, on_progress: PageProgress | None) -> None:
        assert self._process.stderr
        fault: collections.deque[str] = collections.deque(maxlen=_TRACEBACK_LINES)
        with self._process.stdin or contextlib.nullcontext(), self._process.stderr as stderr:
            for line in filter(None, map(str.strip, stderr)):
                try:
                    progress = json.loads(line)
                    done, total = int(progress["done"]), int(progress["total"])
                except (ValueError, KeyError, TypeError):
                    self._messages.append(line)
                    if fault or "Traceback (most recent call last)" in line:
                        fault.append(line)
                    continue
                if on_progress:
                    on_progress(done, total)
        if fault:  # nobody else sees the command's stderr
            logger.error("A docspider command met an unexpected error:\n%s", "\n".join(fault))


class CommandRunner:
    """Starts `docspider` commands on one data folder.

    With `private_hosts`, they may reach no private or loopback address on any other host.
    """

    def __init__(self, config: Config, *, private_hosts: Sequence[str] | None = None) -> None:
        self._config = config
        self._private_hosts = private_hosts
        self._running: list[Subprocess] = []
        self._stopped = False
        self._lock = threading.RLock()  # a signal handler may call `stop` in the middle of `start`

    def start(self, *arguments: str, on_progress: PageProgress | None = None) -> Subprocess:
        home = self._config.settings.home
        with self._lock:
            if self._stopped:
                raise DocspiderError("This Knowledge is closed. Make a new one to fetch again.")
            try:
                refuse_a_hidden_index(self._config.settings)
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "docspider", *arguments],
                    cwd=home,  # the current folder may hold an untrusted seeds.toml
                    env=self._environment(),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    encoding="utf-8",
                    errors="replace",
                    creationflags=parent.NO_WINDOW,
                )
            except ValueError as error:
                raise ConfigError(f"Cannot pass that to `docspider {arguments[0]}`: {error}.") from None
            except OSError as error:
                raise StoreError(f"Cannot run `docspider {arguments[0]}` in {home}: {error.strerror}.") from None
            child = Subprocess(process, on_progress)
            self._running = [*(other for other in self._running if other.running), child]
        return child

    def stop(self) -> None:
        """Stop what is running, and start nothing more."""
        with self._lock:
            self._stopped = True
        for child in self._running:
            with contextlib.suppress(OSError):
                child.stop()

    def _environment(self) -> dict[str, str]:
        settings = self._config.settings
        environment = os.environ | {"DOCSPIDER_HOME": str(settings.home), "DOCSPIDER_PROGRESS": "json"}
        # The child runs in another folder, where relative paths would mean something else.
        environment["DOCSPIDER_DOCS_DIR"] = str(settings.docs_dir)
        model = Path(settings.embeddings)
        environment["DOCSPIDER_EMBEDDINGS"] = str(model.absolute()) if model.is_dir() else settings.embeddings
        if self._config.path:
            environment["DOCSPIDER_SEEDS"] = str(self._config.path)
            environment[FOUND] = str(self._config.is_found)
        if self._private_hosts is not None:
            environment["DOCSPIDER_PUBLIC_ONLY"] = ",".join(self._private_hosts)
        # this process reads the child's stderr and logs it in its own format
        environment.pop("DOCSPIDER_LOG_FORMAT", None)
        return environment | parent.CHILD_ENVIRONMENT | telemetry.trace_environment()
