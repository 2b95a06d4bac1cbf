"""Finds a local model's files, and downloads them when they are missing."""

import io
import logging
import os
import re
import shutil
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docspider.config.model import Settings
from docspider.embeddings import pooling
from docspider.embeddings.base import EmbeddingError, Progress

TOKENIZER = "tokenizer.json"
GRAPHS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class ModelFiles:
    """The folder of a local model and the ONNX file in it."""

    folder: Path
    graph: Path

    def name(self) -> str:
        """The model's name with a checksum of its weights, so that new weights count as another model.

        A stated pooling is part of the name, unless it gives the same vectors as the model's files without it.
        """
        checksum, method, has_pooler = 0, pooling.stated_in(self.folder), False
        try:
            with self.graph.open("rb") as file:
                while chunk := file.read(1 << 20):
                    checksum = zlib.crc32(chunk, checksum)
                    has_pooler = has_pooler or (method == "mean" and b"pooler_output" in chunk)
        except OSError as error:
            raise EmbeddingError(f"Cannot read {self.graph}: {error.strerror}. Check its permissions.") from None
        suffix = f"+{method}" if method not in ("", "mean") or has_pooler else ""
        return f"{self.folder.name}{suffix}@{checksum:08x}"


def find(settings: Settings) -> ModelFiles | None:
    folder = _folder(settings)
    graph = next((folder / name for name in GRAPHS if os.path.isfile(folder / name)), None)  # noqa: PTH113
    return ModelFiles(folder, graph) if graph and (folder / TOKENIZER).is_file() else None


def require(settings: Settings) -> ModelFiles:
    if found := find(settings):
        return found
    if on_hub(settings):
        step = "`docspider crawl` fetches it, and so does `docspider reindex`."
        raise EmbeddingError(f"The model {settings.embeddings} is not downloaded yet. {step}")
    raise EmbeddingError(
        f"{_folder(settings)} is no folder with {TOKENIZER} and model.onnx. "
        "Set DOCSPIDER_EMBEDDINGS to such a folder, to a model's name as owner/model, or to off."
    )


def on_hub(settings: Settings) -> bool:
    return bool(_HUB_NAME.fullmatch(settings.embeddings)) and not Path(settings.embeddings, TOKENIZER).exists()


def _folder(settings: Settings) -> Path:
    """A downloaded model is kept beside the index, where every reader finds it whatever its user or environment."""
    given = Path(settings.embeddings)
    return settings.home / "models" / given if on_hub(settings) else given.expanduser().absolute()


def install(settings: Settings, on_progress: Progress, *, download: bool) -> None:
    """Bring a named model into the data folder, from the hub's cache on this machine or else from the hub."""
    if find(settings) or not on_hub(settings):
        return
    if not copy_from_cache(settings) and download:
        _save(settings, _from_hub(settings.embeddings, tqdm_class=_reporter(on_progress)))


def copy_from_cache(settings: Settings) -> bool:
    """Copy the model from the hub's cache on this machine. Returns whether the cache has it."""
    _save(settings, paths := _from_hub(settings.embeddings, local_files_only=True))
    return bool(paths)


def download_again(settings: Settings, on_progress: Progress) -> None:
    """Replace the model, and its copy in the hub's cache, with a new download."""
    _save(settings, _from_hub(settings.embeddings, force_download=True, tqdm_class=_reporter(on_progress)))


def _save(settings: Settings, paths: dict[str, str]) -> None:
    try:
        for name, path in paths.items():
            target = _folder(settings) / name
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                Path(shutil.copyfile(path, Path(scratch, target.name))).replace(target)
    except OSError as error:
        raise EmbeddingError(f"Cannot save the model in {_folder(settings)}: {error.strerror}.") from None


def _from_hub(model: str, **options: Any) -> dict[str, str]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_SYMLINKS_WARNING", "1")
    import httpx2
    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    if not (offline := options.get("local_files_only")):
        _use_system_proxy(hf_hub_url(model, TOKENIZER))

    def if_there(name: str) -> dict[str, str]:
        try:
            return {name: hf_hub_download(model, name, **options)}
        except errors.EntryNotFoundError as error:
            # A mirror's plain 404 arrives as the cause of the error that also means "no network".
            answer = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
            if offline or (answer and answer.status_code == 404):
                return {}
            raise

    try:
        if not offline:  # with no network this fails at once, where a download would retry for minutes
            get_hf_file_metadata(hf_hub_url(model, TOKENIZER), timeout=5)
        paths = {TOKENIZER: hf_hub_download(model, TOKENIZER, **options)}
        if graph := next(filter(None, map(if_there, GRAPHS)), None):
            return paths | if_there(pooling.POOLING) | graph  # the graph is saved last, as the sign that all is there
        why = "it has no ONNX file"
    except (errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError, errors.HFValidationError):
        why = "the hub has no such model"
    except (OSError, RuntimeError, httpx2.HTTPError) as error:
        why = f"the model hub is out of reach or refused it ({type(error).__name__})"
    if offline:
        return {}
    raise EmbeddingError(
        f"The model {model} could not be downloaded: {why}. The next crawl tries again; "
        "DOCSPIDER_EMBEDDINGS can name another model, a folder, or off."
    )


def _use_system_proxy(url: str) -> None:
    """The hub's client overlooks the system's proxy while NO_PROXY is set, so it is given that proxy then."""
    from urllib.request import getproxies

    import httpx2
    from huggingface_hub import get_session, set_client_factory

    from docspider.proxies import system_proxy

    if not getproxies().keys() & {"http", "https", "all"} and (proxy := system_proxy(url)).startswith("http"):
        hooks = get_session().event_hooks
        set_client_factory(lambda: httpx2.Client(proxy=proxy, event_hooks=hooks, follow_redirects=True, timeout=None))


def _reporter(on_progress: Progress) -> type:
    from huggingface_hub.utils.tqdm import tqdm

    class Reporter(tqdm):
        """A progress bar for the model hub that passes its counts to `on_progress`."""

        def __init__(self, **options: Any) -> None:
            counts = {"total": options.get("total"), "initial": options.get("initial", 0)}
            super().__init__(**counts, file=io.StringIO(), disable=False)  # type: ignore[no-untyped-call]

        def update(self, n: int = 1) -> None:
            self.n += n
            on_progress("Downloading the model (kB)", int(self.n) // 1000, int(self.total or self.n) // 1000)

    return Reporter
