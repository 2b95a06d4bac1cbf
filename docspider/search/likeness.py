"""Candidates by the likeness of vectors. Only a search that has a model imports this."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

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
        return products / self._lengths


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

    def of_sections(self, section_ids: Sequence[int]) -> dict[int, float]:
        """Sections that have no vector yet are left out."""
        at = self._ids.searchsorted(section_ids).clip(max=len(self._ids) - 1)
        wanted = set(section_ids)
        pairs = zip(self._ids[at].tolist(), self._cosines[at].tolist(), strict=True)
        return {section_id: cosine for section_id, cosine in pairs if section_id in wanted}

    def of_page(self, page_id: int) -> list[float]:
        """In reading order."""
        first, last = ids.section_range(page_id, page_id)
        start, end = self._ids.searchsorted((first, last + 1))
        cosines: list[float] = self._cosines[start:end].tolist()
        return cosines
