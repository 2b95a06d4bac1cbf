"""Loads the configured model, and checks that the index's vectors came from it."""

import importlib.util
from typing import TYPE_CHECKING

from docspider.config.model import Settings
from docspider.embeddings import files
from docspider.embeddings.base import Embedder, EmbeddingError, Progress
from docspider.store import vectors
from docspider.store.reader import Queries

if TYPE_CHECKING:
    from docspider.store.writer import Writer


def enabled(settings: Settings) -> bool:
    return settings.embeddings.lower() != "off"


def _has_runtime() -> bool:
    """Whether local models can run. pyproject.toml leaves their libraries out where those have no wheel."""
    return all(map(importlib.util.find_spec, ("onnxruntime", "tokenizers")))


def _local_files(settings: Settings) -> files.ModelFiles:
    if not _has_runtime():
        raise EmbeddingError(
            "A local model needs onnxruntime, which is not installed, since not every system and Python has it. "
            "Install docspider with Python 3.13, or set embeddings_url, or set embeddings to off."
        )
    return files.require(settings)


def install(settings: Settings, on_progress: Progress, *, download: bool) -> None:
    """Bring the model into the data folder, if it is a local one and could run."""
    if not settings.embeddings_url and _has_runtime():
        files.install(settings, on_progress, download=download)


def load(settings: Settings) -> Embedder:
    """Load the configured model without downloading anything. Raises EmbeddingError."""
    found = None if settings.embeddings_url else _local_files(settings)
    try:
        if found:
            from docspider.embeddings.local import LocalModel

            return LocalModel(found)
        from docspider.embeddings.endpoint import EndpointModel
    except ImportError as error:  # on Windows, onnxruntime needs the Visual C++ runtime
        raise EmbeddingError(f"A library for embeddings does not load ({error}). Reinstall docspider.") from error
    return EndpointModel(settings)


def _configured_name(settings: Settings) -> str:
    return settings.embeddings if settings.embeddings_url else _local_files(settings).name()


def check_model(recorded: tuple[str, int] | None, name: str, dimension: int | None = None) -> None:
    """Raises EmbeddingError if the index holds another model's vectors. `recorded` is from `vectors.model`."""
    if recorded and recorded != (name, dimension or recorded[1]):
        now = f"{name} ({dimension} dimensions)" if dimension else name
        raise EmbeddingError(
            f"The index's vectors are from {recorded[0]} ({recorded[1]} dimensions), but the model is now {now}. "
            "Run `docspider reindex` to make them again."
        )


def reset_if_model_changed(writer: "Writer", *, always: bool = False) -> bool:
    """Drop the vectors of a former model, or `always` those of any, so that the next backfill makes new ones.

    They stay if the new model cannot be had, since a mistyped name should not cost an hour's work.
    With `always`, that raises EmbeddingError.
    """
    settings, recorded = writer.settings, vectors.model(writer.connection)
    if always and not enabled(settings):
        raise EmbeddingError("Embeddings are off, so no vectors can be made. DOCSPIDER_EMBEDDINGS can name a model.")
    if not recorded or not enabled(settings):
        return False
    try:
        install(settings, lambda *_: None, download=True)
        embedder = load(settings)
        if recorded == (embedder.name, len(embedder.query("test"))) and not always:
            return False
    except EmbeddingError:
        if always:
            raise
        return False
    with writer.transaction():
        vectors.reset(writer.connection)
    return True


def damage(snapshot: Queries, settings: Settings) -> str:
    """What is wrong with the files of a local model; empty if they are sound, absent or not used."""
    if not enabled(settings) or settings.embeddings_url or not _has_runtime() or not (found := files.find(settings)):
        return ""
    try:
        name = load(settings).name
    except EmbeddingError as error:
        return str(error)
    # A name ends with the checksum of the weights. Only a downloaded model has no reason to change under its name.
    recorded = (vectors.model(snapshot.connection) or (name,))[0]
    if files.on_hub(settings) and recorded != name and recorded.rpartition("@")[0] == found.folder.name:
        return f"{found.graph} is not the file that made the index's vectors. Run `docspider doctor --repair`."
    return ""


def mend(writer: "Writer", on_progress: Progress) -> str:
    """Replace a damaged model from the hub's cache, or else from the hub. Returns why that failed, if it did."""
    settings = writer.settings
    if not files.on_hub(settings) or not damage(writer, settings):
        return ""
    try:
        if not files.copy_from_cache(settings) or damage(writer, settings):
            files.download_again(settings, on_progress)
    except EmbeddingError as error:
        return str(error)
    return ""


def describe(snapshot: Queries, settings: Settings) -> tuple[bool, str]:
    """Whether semantic search works as configured, and one line that describes its state."""
    if not enabled(settings):
        return True, "off; search is by keyword"
    try:
        name = _configured_name(settings)
        check_model(vectors.model(snapshot.connection), name)
    except EmbeddingError as error:
        return False, f"Search is by keyword. {error}"
    recorded = vectors.model(snapshot.connection)
    total, missing = vectors.total(snapshot.connection), vectors.missing(snapshot.connection)
    line = f"{name}, {recorded[1]} dimensions" if recorded else name
    line += f", {total - missing:,} of {total:,} sections"
    return (False, f"{line}. `docspider crawl` embeds the rest.") if missing else (True, line)
