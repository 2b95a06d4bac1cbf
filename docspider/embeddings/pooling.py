"""How a model's vectors for single tokens become one vector for the text."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from docspider.embeddings.base import EmbeddingError

POOLING = "1_Pooling/config.json"  # where sentence-transformers records it

# Each takes an array with a row for each token. Only the direction of the result counts.
METHODS: dict[str, Callable[[Any], Any]] = {
    "mean": lambda tokens: tokens.mean(axis=0),
    "cls": lambda tokens: tokens[0],
    "lasttoken": lambda tokens: tokens[-1],
    "max": lambda tokens: tokens.max(axis=0),
    "weightedmean": lambda tokens: range(1, len(tokens) + 1) @ tokens,
}


def stated_in(folder: Path) -> str:
    """The key of METHODS that a model's files name; empty if they name none. Raises EmbeddingError."""
    try:
        config = json.loads((folder / POOLING).read_bytes())
        # Older files have a switch for each method, such as `pooling_mode_cls_token`.
        switches = [key.split("_")[2] for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
        named = config.get("pooling_mode") or switches
        [method] = [named] if isinstance(named, str) else named
        return next(known for known in METHODS if known == method.partition("_")[0])
    except FileNotFoundError:
        return ""
    except (OSError, ValueError, AttributeError, TypeError, StopIteration):
        raise EmbeddingError(
            f"{folder / POOLING} does not name exactly one of the poolings {', '.join(METHODS)}. "
            "Replace that file, or choose another model."
        ) from None
