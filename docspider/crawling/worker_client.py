"""The worker process, which parses and converts, seen from the crawler.

It runs beside the downloads on a second core, and a page that hangs or crashes the parser costs only that page.
"""

import asyncio
import contextlib
import logging
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections import deque
from types import SimpleNamespace
from typing import IO, Any

from docspider.crawling.analysis import Analysis
from docspider.errors import ConversionError
from docspider.memory import HUGE

logger = logging.getLogger(__name__)

LONGEST_CONVERSION = 300.0  # seconds
SHORT_QUEUE = 3  # calls; while the worker has more to do, its answers are held back
LONGEST_HOLD = 0.1  # seconds
# glibc is to keep one page's memory for the next, in large blocks, but to give that of a huge text back at once.
_MALLOC = "glibc.malloc.trim_threshold=16000000:glibc.malloc.hugetlb=1:glibc.malloc.mmap_threshold=2000000"

Message = list[bytes]  # a pickled call, in which a large body is a piece of its own and not a copy


class Worker:
    """Sends calls to the worker process in order, and replaces the process if one of them kills it."""

    def __init__(self) -> None:
        self.menus: dict[str, bytes] = {}  # by digest
        self._process: subprocess.Popen[bytes] | None = None
        self._outbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._waiting: deque[tuple[Message, asyncio.Future[Any]]] = deque()
        self._answered: deque[tuple[asyncio.Future[Any], object]] = deque()
        self._deadline: asyncio.TimerHandle | None = None

    async def call(self, task: str, *arguments: object, **options: object) -> Any:
        """The result of a function in `worker.py`. Raises what that raises, and ConversionError if it never returns."""
        self.start()
        message: Message = []
        pickle.dump((task, arguments, options), SimpleNamespace(write=message.append), pickle.HIGHEST_PROTOCOL)
        answer = asyncio.get_running_loop().create_future()
        self._waiting.append((message, answer))
        self._outbox.put(message)
        if len(self._waiting) == 1:
            self._watch()
        if isinstance(result := await answer, Exception):
            raise result
        return result

    def start(self) -> None:
        if self._process:
            return
        command = [sys.executable, "-P", "-m", "docspider.crawling.worker"]
        env = {"GLIBC_TUNABLES": _MALLOC, **os.environ}
        process = self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env)
        self._outbox = queue.SimpleQueue()
        for message, _ in self._waiting:
            self._outbox.put(message)
        # Threads, because the event loop that Scrapy needs on Windows has no pipes.
        threading.Thread(target=_send, args=(self._outbox, process.stdin), daemon=True).start()
        threading.Thread(target=self._receive, args=(process, asyncio.get_running_loop()), daemon=True).start()

    def close(self) -> None:
        self._waiting.clear()
        self._stop()

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            self._outbox.put([])
            process.kill()
            process.wait()

    def _receive(self, process: "subprocess.Popen[bytes]", loop: asyncio.AbstractEventLoop) -> None:
        assert process.stdout
        is_retired = False
        try:
            with process.stdout as stream, contextlib.suppress(EOFError, pickle.UnpicklingError):  # it has ended
                while not is_retired:
                    answer = pickle.load(stream)
                    if is_huge := len(answer) > HUGE:  # only a new process is rid of all the memory that this took
                        process.kill()
                        process.wait()
                    answer, is_retired = pickle.loads(answer), is_huge
                    loop.call_soon_threadsafe(self._answer, answer)
        except Exception:
            if not loop.is_closed():
                logger.exception("An answer of the worker process could not be read")
        if self._process is process:  # else it was closed on purpose
            loop.call_soon_threadsafe(self._restart, not is_retired)

    def _answer(self, result: object) -> None:
        if isinstance(result, Analysis) and result.menu:
            self.menus[result.reading.menu.digest] = result.menu
        for traceback in getattr(result, "__notes__", ()):
            logger.debug("The worker process failed unexpectedly:\n%s", traceback)
        if self._waiting:
            self._answered.append((self._waiting.popleft()[1], result))
        # Pages that go on together share the turns of the event loop, which saves a tenth of the crawler's CPU.
        if len(self._waiting) <= SHORT_QUEUE:
            self._wake_callers()
        elif len(self._answered) == 1:
            asyncio.get_running_loop().call_later(LONGEST_HOLD, self._wake_callers)
        self._watch()

    def _wake_callers(self) -> None:
        while self._answered:
            answer, result = self._answered.popleft()
            if not answer.done():
                answer.set_result(result)

    def _restart(self, has_crashed: bool) -> None:
        self._stop()
        if self._waiting and has_crashed:
            self._answer(ConversionError("converting it took too long or too much memory"))
        if self._waiting:
            self.start()

    def _watch(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        if self._waiting:
            self._deadline = asyncio.get_running_loop().call_later(LONGEST_CONVERSION, self._kill)

    def _kill(self) -> None:
        if self._process:
            self._process.kill()


def _send(outbox: queue.SimpleQueue[Message], stream: IO[bytes]) -> None:
    with contextlib.suppress(OSError), stream:
        while message := outbox.get():
            stream.writelines(message)
            stream.flush()
