"""What a run shows while it works, on stderr: bars in a terminal, a line per source elsewhere, or JSON lines."""

import contextlib
import json
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from docspider.crawling.report import Report
from docspider.embeddings import backfill
from docspider.terminal import count, how_far, printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

logger = logging.getLogger("docspider.progress")
logger.setLevel(logging.INFO)

INTERVAL = 0.2  # seconds
FIRST_REMINDER_SECONDS = 10  # a crawl that ends sooner gets no plain line about its progress
REMINDER_SECONDS = 60  # between two plain lines about a source, or about embedding


class Display:
    """Progress for output that is not a terminal: a few plain lines."""

    def __init__(self) -> None:
        self.reports: list[Report] = []
        self._steps: dict[str, tuple[int, int]] = {}
        self._reminded_at = -math.inf
        self._next_lines: dict[str, float] = {}  # when each source's next line is due

    def announce(self, report: Report) -> None:
        if report.scope:
            self._say(printable(f"{report.label}: {report.generator} site, scope {' '.join(report.scope)}"))

    def _say(self, line: str) -> None:
        logger.info("%s", line)

    def step(self, label: str, done: int, total: int) -> None:
        """Progress of something that is no source, such as embedding. Any thread may call this."""
        if label not in self._steps and label.lower().startswith("download"):
            logger.info("%s", label)
        self._steps[label] = done, total
        is_last_work = label == backfill.STEP and done < total and all(report.finished for report in self.reports)
        if is_last_work and time.monotonic() - self._reminded_at > REMINDER_SECONDS:
            self._reminded_at = time.monotonic()
            left = count(total - done, "section")
            self._say(f"Embedding is still running, with {left} to go. Keyword search works meanwhile.")

    def _figures(self) -> dict[str, tuple[int, int]]:
        sources = [report for report in self.reports[:] if report.version and report.total]
        return {report.label: (report.done, report.total) for report in sources} | self._steps

    def refresh(self) -> None:
        """Called a few times a second, from a thread."""
        now = time.monotonic()
        for report in self.reports[:]:
            is_due = now >= self._next_lines.get(report.label, report.began + FIRST_REMINDER_SECONDS)
            if is_due and not report.finished and (seconds_left := report.seconds_left):
                self._next_lines[report.label] = now + REMINDER_SECONDS
                progress = how_far(report.done, report.total, seconds_left, at_least=report.at_least)
                self._say(printable(f"{report.label}: {progress}"))


class _JsonLines(Display):
    """Progress for the MCP server, which reads its child's stderr."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[str, tuple[int, int]] = {}

    def refresh(self) -> None:
        for label, (done, total) in self._figures().items():
            if self._shown.get(label) != (done, total):
                self._shown[label] = done, total
                sys.stderr.write(json.dumps({"source": label, "done": done, "total": total}) + "\n")
                sys.stderr.flush()


class _Bars(Display):
    """Progress for a terminal."""

    def __init__(self, bars: "Progress") -> None:
        super().__init__()
        self._bars = bars
        self._tasks: dict[str, TaskID] = {}

    def _say(self, line: str) -> None:
        self._bars.console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def step(self, label: str, done: int, total: int) -> None:
        self._steps[label] = done, total

    def refresh(self) -> None:
        notes = {report.label: "or more" for report in self.reports[:] if report.at_least}
        for label, (done, total) in self._figures().items():
            if label not in self._tasks:
                self._tasks[label] = self._bars.add_task(printable(label), note="")
            self._bars.update(self._tasks[label], completed=done, total=total or None, note=notes.get(label, ""))
        self._bars.refresh()


@contextlib.contextmanager
def display() -> Iterator[Display]:
    with contextlib.ExitStack() as stack:
        if os.environ.get("DOCSPIDER_PROGRESS") == "json":
            shown: Display = _JsonLines()
        elif sys.stderr.isatty():
            shown = _Bars(stack.enter_context(_bars()))
        else:
            shown = Display()
        stop = threading.Event()

        def keep_refreshing() -> None:
            while not stop.wait(INTERVAL):
                shown.refresh()
            shown.refresh()

        thread = threading.Thread(target=keep_refreshing, daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop.set)
        yield shown


def _bars() -> "Progress":
    from rich import console, progress

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    label = progress.TextColumn("{task.description}", markup=False)
    note = progress.TextColumn("{task.fields[note]}")
    terminal = console.Console(stderr=True)
    return progress.Progress(
        label, *columns, note, console=terminal, auto_refresh=False, transient=True, redirect_stdout=False
    )
