"""What local models and endpoints have in common."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from docspider.errors import DocspiderError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Progress = Callable[[str, int, int], None]  # what is being done, how much is done, of how much

# What some models were trained to see before a query and before a passage, by a part of their name.
_PREFIXES = {"nomic-embed": ("search_query: ", "search_document: "), "e5-": ("query: ", "passage: ")}


class EmbeddingError(DocspiderError):
    """There are no vectors to be had. The message is a sentence or two, with the next step."""


class Embedder(Protocol):
    name: str  # recorded with the vectors
    batch: int  # passages worth asking for at once

    def supports_script(self, text: str) -> bool:
        """Whether it knows the text's script."""

    def query(self, text: str) -> "NDArray[np.float32]": ...

    def passages(self, texts: Sequence[str]) -> "NDArray[np.float32]": ...


def prefixes(name: str) -> tuple[str, str]:
    return next((pair for family, pair in _PREFIXES.items() if family in name.lower()), ("", ""))


def quantise(vectors: "NDArray[np.float32]") -> list[bytes]:
    """One signed byte a dimension. Each vector is scaled to fill that range, since only its direction counts."""
    peaks = abs(vectors).max(axis=1, keepdims=True).clip(1e-12)
    return [row.tobytes() for row in (vectors * (127 / peaks)).round().astype("int8")]
