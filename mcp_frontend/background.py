"""The server's background work: loading the model, crawling on a schedule, and warning of a low hit rate."""

import contextlib
import importlib
import logging
import threading
import time

from docspider.embeddings import models
from docspider.errors import DocspiderError, NoIndexError
from docspider.knowledge import Knowledge
from docspider.knowledge.refreshing import crawl
from docspider.knowledge.stats import hit_rate
from docspider.knowledge.subprocesses import CommandRunner
from docspider.store import locks

logger = logging.getLogger(__name__)

LEAST_HIT_RATE = 0.7
LEAST_READS = 100  # fewer say nothing about a rate
WARN_EVERY = 3600  # seconds
_HEAD_START = 3  # seconds that the first crawl waits for the first answer, so as not to slow it down
_LONGEST_SLEEP = 60  # timers stop while a laptop sleeps, so the clock is checked this often


class BackgroundTasks:
    """Starts and stops the server's background threads."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.crawling = False
        self._knowledge = knowledge
        self._commands = CommandRunner(knowledge.config)  # the operator's own sources may be on private hosts
        self._answered = threading.Event()
        self._stopped = threading.Event()
        self._next_warning = 0.0
        self._threads: list[threading.Thread] = []

    def start(self, *, scheduled: bool) -> None:
        self.crawling = scheduled
        self._import_runtime()
        for job in (self._warm, self._crawl_on_schedule) if scheduled else (self._warm,):
            self._threads.append(thread := threading.Thread(target=job, daemon=True))
            thread.start()

    def sees_a_crawl(self) -> bool:
        """Whether this server is crawling, or any other process that uses its data folder."""
        return self.crawling or locks.is_any_busy(self._knowledge.settings)

    def stop_subprocesses(self) -> None:
        self._stopped.set()
        self._commands.stop()
        self._knowledge.commands.stop()

    def stop(self) -> None:
        self.stop_subprocesses()
        self._answered.set()
        self._knowledge.close(wait=False)
        for thread in self._threads:
            thread.join()

    def note_answer(self) -> None:
        self._answered.set()
        reads, rate = len(self._knowledge.log.repeats), hit_rate(self._knowledge.log.repeats)
        if reads >= LEAST_READS and rate is not None and rate < LEAST_HIT_RATE and time.time() >= self._next_warning:
            self._next_warning = time.time() + WARN_EVERY
            logger.warning(
                "The hit rate for repeated reads is %.0f%%, over the last %d. Raise cache_pages or cache_ttl.",
                100 * rate,
                reads,
            )

    def _import_runtime(self) -> None:
        """Two threads cannot import at once, but one can load the model while the other imports the SDK."""
        settings = self._knowledge.settings
        if models.enabled(settings) and not settings.embeddings_url:
            with contextlib.suppress(ImportError):  # the first search says why
                importlib.import_module("docspider.embeddings.local")

    def _warm(self) -> None:
        try:
            for problem in self._knowledge.catalog.missing(self._knowledge.index.versions(), names_hidden=True):
                logger.warning("--source: %s", problem)
            if project := self._knowledge.catalog.project:
                used = project.dependencies()
                for file, reason in used.unread.items():
                    logger.warning("--project: cannot read %r: %s.", file, reason)
                if not used.packages:
                    logger.warning("--project: no dependencies were found in %s.", project.root)
            self._knowledge.warm()
        except NoIndexError:
            pass  # each call says so, until the first crawl
        except DocspiderError as error:
            logger.warning("%s", error)

    def _crawl_on_schedule(self) -> None:
        self._answered.wait(_HEAD_START)
        while not self._stopped.is_set():
            due = time.time() + self._knowledge.settings.recrawl_interval
            self._crawl()
            while (left := due - time.time()) > 0 and not self._stopped.wait(min(left, _LONGEST_SLEEP)):
                pass

    def _crawl(self) -> None:
        self.crawling = True
        try:
            done = crawl(self._commands, self._knowledge.catalog.names(self._knowledge.index.versions()))
        except DocspiderError as error:
            if not self._stopped.is_set():
                logger.warning("The scheduled crawl failed: %s", error)
        except Exception:
            logger.exception("The scheduled crawl failed unexpectedly; the next one runs as planned")
        else:
            logger.info("Crawled: %d changed, %d removed, %d failed.", done.changed, done.removed, len(done.failed))
            for where, why in list(done.failed.items())[:5]:
                logger.warning("%s: %s", where, why)
        finally:
            self.crawling = False
