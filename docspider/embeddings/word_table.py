"""Reads a model's table of token vectors from its ONNX file, which onnxruntime does not give out."""

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

# Field numbers in onnx.proto: of the model, of its graph, and of a tensor.
_GRAPH, _TENSORS = 7, 5
_SHAPE, _TYPE, _NAME, _DATA = 1, 2, 8, 9
_TYPES = {1: np.float32, 2: np.uint8, 3: np.int8, 10: np.float16}
_FIXED_SIZES = {1: 8, 5: 4}  # by protobuf's wire type


class WordTable:
    """The vector that a model gives each token before it looks at the context. Adding these up is cheap."""

    def __init__(self, rows: NDArray[np.number]) -> None:
        self._rows = rows
        self._middle = rows.mean(axis=0, dtype=np.float64).astype(np.float32)  # includes an 8-bit table's zero point

    def vector(self, token_ids: Sequence[int]) -> NDArray[np.float32]:
        """The sum of the tokens' vectors, in which each repeat of a token adds less."""
        distinct, counts = np.unique(np.array(token_ids, dtype=np.intp), return_counts=True)
        total = np.einsum("i,ij->j", np.sqrt(counts, dtype=np.float32), self._rows[distinct] - self._middle)
        return np.asarray(total, dtype=np.float32)


def read(graph: Path, dimension: int) -> WordTable | None:
    """The table of a file that onnxruntime has loaded; None if the file does not hold it in the usual way.

    `dimension` is that of the model's results. A table of another width, such as a packed one, cannot be added to them.
    """
    with graph.open("rb") as file:
        model = dict(_fields(file, range(graph.stat().st_size)))
        for number, tensor in list(_fields(file, model[_GRAPH])):
            if number == _TENSORS and (rows := _word_rows(file, tensor)) is not None and rows.shape[1] == dimension:
                return WordTable(rows)
    return None


def _word_rows(file: BinaryIO, tensor: range) -> NDArray[np.number] | None:
    fields = list(_fields(file, tensor))
    shape, last = [value.start for number, value in fields if number == _SHAPE], dict(fields)
    if len(shape) != 2 or not {_NAME, _TYPE, _DATA} <= last.keys() or last[_TYPE].start not in _TYPES:
        return None
    file.seek(last[_NAME].start)
    if b"word_embeddings" not in file.read(len(last[_NAME])):
        return None
    file.seek(last[_DATA].start)
    return np.fromfile(file, _TYPES[last[_TYPE].start], math.prod(shape)).reshape(shape)


def _fields(file: BinaryIO, message: range) -> Iterator[tuple[int, range]]:
    """Each field of a protobuf message: its number, and its place in the file or an empty range at its value."""
    file.seek(message.start)
    while file.tell() < message.stop:
        number, wire_type = divmod(_integer(file), 8)
        value = _FIXED_SIZES.get(wire_type) or _integer(file)
        if wire_type:
            end = file.seek(value, os.SEEK_CUR)
            yield number, range(end - value, end)
        else:
            yield number, range(value, value)


def _integer(file: BinaryIO) -> int:
    """Read a protobuf varint, which has seven bits in each byte, the lowest first."""
    value = shift = 0
    while (byte := file.read(1)[0]) & 0x80:
        value |= (byte & 0x7F) << shift
        shift += 7
    return value | byte << shift
