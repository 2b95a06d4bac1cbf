"""What local models and endpoints have in common."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from docspider.errors import DocspiderError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Progress = Callable[[str, int, int], None]  # called with a label, the amount done and the total

# Some models were trained with a prefix before queries and passages. The keys are parts of their names.
_PREFIXES = {"nomic-embed": ("search_query: ", "search_document: "), "e5-": ("query: ", "passage: ")}


class EmbeddingError(DocspiderError):
    """No vectors can be made, for a reason that the message gives along with the next step."""


class Embedder(Protocol):
    """A model that turns queries and passages into vectors."""

    name: str  # recorded with the vectors
    batch: int  # how many passages to embed per call

    def supports_script(self, text: str) -> bool:
        """Whether the model knows the writing system of the text."""

    def query(self, text: str) -> "NDArray[np.float32]": ...

    def passages(self, texts: Sequence[str], lengths: Sequence[int] = ()) -> "NDArray[np.float32]":
        """`lengths` has the number of tokens that each text is worth to a model that spends this machine's time."""


def prefixes(name: str) -> tuple[str, str]:
    return next((pair for family, pair in _PREFIXES.items() if family in name.lower()), ("", ""))


def quantise(vectors: "NDArray[np.float32]") -> list[bytes]:
    """Store each dimension in one signed byte.

    Vectors are scaled to fill that range, since only their direction counts.
    """
    peaks = abs(vectors).max(axis=1, keepdims=True).clip(1e-12)
    return [row.tobytes() for row in (vectors * (127 / peaks)).round().astype("int8")]
