"""The model and the vectors that semantic search keeps in memory."""

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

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

    def search_ahead(
        self, snapshot: Snapshot, versions: Sequence[VersionRow], counts: Mapping[str, int]
    ) -> "dict[str, Future[VectorSearch]]":
        """Start to embed texts in another thread, and to find so many sections nearest to each.

        The model and NumPy free the interpreter, so the search goes on meanwhile.
        """
        embedder, recorded = self._model(snapshot), vectors.model(snapshot.connection)
        matrices = self._matrices_of(snapshot, versions)

        def search(text: str) -> "VectorSearch":
            found = self._search(embedder, recorded, matrices, text)
            if counts[text] and recorded and found.dimension == recorded[1]:
                found.best(counts[text], None)
            return found

        thread, started = ThreadPoolExecutor(1), {}
        # No thread starts once a program's main thread has ended. `vector_search` then does the work itself.
        with contextlib.suppress(RuntimeError):
            started = {text: thread.submit(search, text) for text in counts if embedder.supports_script(text)}
        thread.shutdown(wait=False)
        return started

    def vector_search(
        self, snapshot: Snapshot, versions: Sequence[VersionRow], text: str, started: "Future[VectorSearch] | None"
    ) -> "VectorSearch":
        """`started` is what `search_ahead` returned for this text, if it was given it."""
        embedder, recorded = self._model(snapshot), vectors.model(snapshot.connection)
        if not embedder.supports_script(text):
            raise EmbeddingError(
                "The model reads only the Latin script. DOCSPIDER_EMBEDDINGS can name a multilingual one."
            )
        matrices = self._matrices_of(snapshot, versions)
        found = started.result() if started else self._search(embedder, recorded, matrices, text)
        with self._remembering_failure(recorded):
            models.check_model(snapshot.connection, embedder.name, found.dimension)
        return found

    def _search(
        self, embedder: Embedder, recorded: object, matrices: "Mapping[int, VectorMatrix]", text: str
    ) -> "VectorSearch":
        from docspider.search.similarity import VectorSearch

        self._check_failure(recorded)
        with self._remembering_failure(recorded):
            return VectorSearch(matrices, self.queries.get((recorded, text), lambda: embedder.query(text)))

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
            models.check_model(snapshot.connection, self._embedder.name)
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
