"""The model and the vectors that semantic search keeps in memory."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from docspider import cores
from docspider.config.model import Settings
from docspider.embeddings import models
from docspider.embeddings.base import Embedder, EmbeddingError
from docspider.search.cache import Cache
from docspider.store import vectors
from docspider.store.reader import Snapshot
from docspider.store.rows import VersionRow

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from docspider.search.similarity import VectorMatrix, VectorSearch

    Vector = NDArray[np.float32]

RETRY_SECONDS = 30  # after a failure, so that a dead endpoint does not hold up every search
THREADS = min(max(cores.usable() - 1, 1), 4)  # one core is left to the search that waits for them


class SemanticIndex:
    """Loads the model and each version's vectors on first use, and keeps them in memory.

    It is thread-safe. Its methods raise EmbeddingError when there is no model, or no vectors from that model.
    """

    def __init__(self, settings: Settings) -> None:
        self.queries: Cache[tuple[object, str], Vector] = Cache(settings.cache_queries, settings.cache_ttl)
        self._settings = settings
        self._loading = threading.Lock()
        self._embedder: Embedder | None = None
        self._matrices: dict[int, tuple[object, VectorMatrix]] = {}
        self._failure: tuple[object, float, str] = None, 0.0, ""

    def warm(self, snapshot: Snapshot, versions: Sequence[VersionRow]) -> None:
        self._model(snapshot)
        for version in versions:
            self._matrix(snapshot, version)

    def prepare(self, snapshot: Snapshot, versions: Sequence[VersionRow], text: str) -> "Callable[[], VectorSearch]":
        """A function that embeds the text. It does not use the database, so any thread can call it."""
        embedder, recorded = self._model(snapshot), vectors.model(snapshot.connection)
        if not embedder.supports_script(text):
            raise EmbeddingError(
                "The model reads only the Latin script. DOCSPIDER_EMBEDDINGS can name a multilingual one."
            )
        matrices = self._matrices_of(snapshot, versions)

        def embed() -> "VectorSearch":
            from docspider.search.similarity import VectorSearch

            self._check_failure(recorded)
            with self._remembering_failure(recorded):
                vector = self.queries.get((recorded, text), lambda: embedder.query(text))
                models.check_model(recorded, embedder.name, len(vector))
            return VectorSearch(matrices, vector)

        return embed

    def _matrices_of(self, snapshot: Snapshot, versions: Sequence[VersionRow]) -> "dict[int, VectorMatrix]":
        matrices = {version.id: self._matrix(snapshot, version) for version in versions}
        if not any(len(matrix.ids) for matrix in matrices.values()):
            raise self._no_vectors()
        return matrices

    def _model(self, snapshot: Snapshot) -> Embedder:
        if not (recorded := vectors.model(snapshot.connection)):
            raise self._no_vectors()
        self._check_failure(recorded)
        if (embedder := self._embedder) and embedder.name == recorded[0]:
            return embedder
        with self._loading, self._remembering_failure(recorded):
            if not self._embedder or self._embedder.name != recorded[0]:
                self._embedder = models.load(self._settings)
            models.check_model(recorded, self._embedder.name)
            return self._embedder

    def _matrix(self, snapshot: Snapshot, version: VersionRow) -> "VectorMatrix":
        from docspider.search.similarity import VectorMatrix

        state = snapshot.file_id, version.revision
        if (held := self._matrices.get(version.id)) and held[0] == state:
            return held[1]
        with self._loading:
            if not (held := self._matrices.get(version.id)) or held[0] != state:
                current = {row.id for row in snapshot.versions()} - {version.id}
                self._matrices = {id_: kept for id_, kept in self._matrices.items() if id_ in current}
                _, dimension = vectors.model(snapshot.connection) or ("", 1)
                matrix = VectorMatrix(vectors.by_section(snapshot.connection, version.id), dimension)
                held = self._matrices[version.id] = state, matrix
            return held[1]

    @contextlib.contextmanager
    def _remembering_failure(self, recorded: object) -> Iterator[None]:
        try:
            yield
        except EmbeddingError as error:
            self._failure = recorded, time.monotonic() + RETRY_SECONDS, str(error)
            raise

    def _check_failure(self, recorded: object) -> None:
        failed_with, until, why = self._failure
        if failed_with == recorded and time.monotonic() < until:
            raise EmbeddingError(why)

    @staticmethod
    def _no_vectors() -> EmbeddingError:
        return EmbeddingError("These docs have no vectors yet. `docspider crawl` gets the model and makes them.")


class VectorSearches:
    """The searches by vectors for one query and its other wordings.

    They run in other threads. The model and NumPy free the interpreter, so the keyword search goes on meanwhile.
    """

    def __init__(
        self, index: SemanticIndex | None, snapshot: Snapshot, versions: Sequence[VersionRow], *, ahead: bool
    ) -> None:
        """Without an index there are no results. Unless they are to run `ahead`, `start` does nothing."""
        self._ahead = ahead
        self.failures: dict[str, str] = {}  # why a text has no result
        self._prepare = index and functools.partial(index.prepare, snapshot, versions)
        self._started: dict[str, Future[VectorSearch]] = {}

    def start(self, counts: Mapping[str, int]) -> None:
        """Start to embed each text, and to find so many sections nearest to it."""
        if not (self._prepare and self._ahead):
            return
        for text, count in counts.items():
            # No thread starts once a program's main thread has ended. `result` then does the work, or meets the error.
            with contextlib.suppress(EmbeddingError, RuntimeError):
                self._started[text] = _threads(os.getpid()).submit(_with_nearest, self._prepare(text), count)

    def has_started(self, text: str) -> bool:
        return text in self._started

    def result(self, text: str) -> "VectorSearch | None":
        """If no thread has been free for the text yet, this one does the work instead of waiting."""
        try:
            if text in self._started and not self._started[text].cancel():
                return self._started[text].result()
            return self._prepare(text)() if self._prepare else None
        except EmbeddingError as error:
            self.failures[text] = str(error)
            return None


@functools.cache
def _threads(process_id: int) -> ThreadPoolExecutor:
    """Threads are kept, since starting one takes a twentieth of a search. A forked process needs its own."""
    return ThreadPoolExecutor(THREADS, "vector-search")


def _with_nearest(embed: "Callable[[], VectorSearch]", count: int) -> "VectorSearch":
    search = embed()
    if count:
        search.best(count, None)  # which it remembers
    return search
