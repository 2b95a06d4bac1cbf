"""Candidates by the likeness of vectors. Only a search that has a model imports this."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from docspider.search.signals import Cosines
from docspider.store import ids

ROWS_AT_ONCE = 512  # as floats, they stay in the processor's cache


class Matrix:
    """A version's vectors, a byte a dimension, in the order of their sections."""

    def __init__(self, rows: Iterable[tuple[int, bytes]], dimension: int) -> None:
        section_ids, data = [], bytearray()
        for section_id, vector in rows:
            section_ids.append(section_id)
            data += vector
        self.ids = np.array(section_ids, dtype=np.int64)
        self._vectors = np.frombuffer(data, dtype=np.int8).reshape(-1, dimension)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors, dtype=np.float32)).clip(1)

    def cosines(self, unit: NDArray[np.float32]) -> NDArray[np.float32]:
        products = np.empty(len(self.ids), dtype=np.float32)
        for start in range(0, len(products), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            np.dot(self._vectors[rows].astype(np.float32), unit, out=products[rows])
        products /= self._lengths
        return products


class Likeness:
    """How like one query each section of some versions is."""

    def __init__(self, matrices: Sequence[Matrix], vector: NDArray[np.float32]) -> None:
        """`matrices` are in the order of their versions' ids."""
        unit = vector / max(float(np.linalg.norm(vector)), 1e-12)
        self._ids = np.concatenate([matrix.ids for matrix in matrices])
        self._cosines = np.concatenate([matrix.cosines(unit) for matrix in matrices])

    def best(self, limit: int, among: Collection[int] | None, least: float) -> list[int]:
        allowed = self._cosines >= least
        if among is not None:
            allowed &= np.isin(self._ids, list(among))
        section_ids, cosines = self._ids[allowed], self._cosines[allowed]
        top = np.argpartition(-cosines, limit)[:limit] if limit < len(cosines) else slice(None)
        return [int(section_id) for section_id in section_ids[top]]

    def around(self, section_ids: Sequence[int]) -> dict[int, Cosines]:
        """Sections that have no vector yet are left out."""
        wanted = np.array(section_ids, dtype=np.int64)
        at = self._ids.searchsorted(wanted).clip(max=len(self._ids) - 1)
        at = at[self._ids[at] == wanted]
        pages = self._ids[at] >> ids.SECTION_BITS
        starts, ends = (self._ids.searchsorted(page << ids.SECTION_BITS) for page in (pages, pages + 1))
        neighbours = (self._cosines[np.maximum(at - 1, starts)] + self._cosines[np.minimum(at + 1, ends - 1)]) / 2
        spans = list(zip(starts.tolist(), ends.tolist(), strict=True))
        means = {(start, end): float(self._cosines[start:end].sum()) / (end - start) for start, end in set(spans)}
        found = map(Cosines, self._cosines[at].tolist(), neighbours.tolist(), map(means.__getitem__, spans))
        return dict(zip(self._ids[at].tolist(), found, strict=True))
