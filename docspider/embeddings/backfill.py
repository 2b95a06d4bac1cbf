"""Gives each section its vector, in the background of a crawl."""

import contextlib
import logging
import threading

from docspider.config.model import Settings
from docspider.embeddings import models
from docspider.embeddings.base import Embedder, Progress, quantise
from docspider.embeddings.passages import passage, tokens_to_read
from docspider.errors import DocspiderError
from docspider.store import locks, vectors
from docspider.store.connection import explained
from docspider.store.reader import Index
from docspider.store.writer import Writer

logger = logging.getLogger(__name__)

STEP = "Embedding sections"  # its label in the progress display
CANCEL_SECONDS = 5  # how long `cancel` waits before it abandons a running download or request


class Backfill:
    """Embeds the sections that have no vector, in a background thread.

    The queue is in the database, so it survives a kill. `on_progress` is called from that thread.
    """

    def __init__(self, settings: Settings, *, on_progress: Progress = lambda *_: None, download: bool = True) -> None:
        self._settings, self._on_progress, self._download = settings, on_progress, download
        self._thread = threading.Thread(target=self._run, name="embeddings", daemon=True)
        self._news = threading.Event()
        self._finishing = self._cancelled = False
        self._embedder: Embedder | None = None
        self._done = 0
        self._problem = ""

    def start(self) -> None:
        """Start the thread, once pages are committed. Further calls do nothing."""
        if not self._thread.ident and models.enabled(self._settings) and self._settings.database.exists():
            self._thread.start()

    def poke(self) -> None:
        """Wake the thread, because more pages were committed."""
        self._news.set()

    def finish(self) -> str:
        """Wait until every section has its vector. Returns why some have none, or an empty string."""
        self._finishing = True
        self.start()
        self.poke()
        if self._thread.is_alive():  # the model may take a while over its first batch
            with contextlib.closing(Index(self._settings.database)) as index, index.snapshot() as snapshot:
                if missing := vectors.missing(snapshot.connection):
                    self._on_progress(STEP, self._done, self._done + missing)
        while self._thread.is_alive():
            self._thread.join(0.2)  # on Windows, Ctrl+C cannot interrupt an endless wait
        return self._problem

    def cancel(self) -> None:
        self._cancelled = True
        self.poke()
        if self._thread.is_alive():
            self._thread.join(CANCEL_SECONDS)

    def _run(self) -> None:
        try:
            with Writer(self._settings) as writer, explained(self._settings.database):
                if vectors.model(writer.connection):  # an imported pack brings vectors, but queries need the model
                    self._install()
                self._work(writer)
        except DocspiderError as error:
            self._problem = str(error)
        except Exception as error:
            logger.exception("Embedding failed unexpectedly")
            self._problem = f"Embedding stopped on an unexpected error: {error!r}. The next crawl resumes it."

    def _work(self, writer: Writer) -> None:
        while not self._cancelled:
            self._news.clear()
            last_round = self._finishing
            if vectors.missing(writer.connection):
                self._embed_batch(writer)
            elif last_round:
                return
            elif not self._cancelled:
                self._news.wait()

    def _install(self) -> None:
        models.install(self._settings, self._on_progress, download=self._download)

    def _embed_batch(self, writer: Writer) -> None:
        if not self._embedder:
            self._install()
            self._embedder = models.load(self._settings)
        name, connection = self._embedder.name, writer.connection
        models.check_model(vectors.model(connection), name)
        with locks.waiting(self._settings, "embedding"):  # otherwise two crawls would embed the same sections
            if sections := vectors.unembedded(connection, self._embedder.batch):
                texts = [passage(s.title, s.headings, s.text) for s in sections]
                made = self._embedder.passages(texts, list(map(tokens_to_read, sections)))
                with writer.transaction():
                    models.check_model(vectors.model(connection), name, made.shape[1])
                    vectors.adopt(
                        connection, name, made.shape[1], zip([s.key for s in sections], quantise(made), strict=True)
                    )
        self._done += len(sections)
        self._on_progress(STEP, self._done, self._done + vectors.missing(connection))
