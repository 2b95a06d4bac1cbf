"""Finds candidates by the cosine similarity of vectors. It imports NumPy, so keyword searches never load it."""

import functools
import heapq
import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from docspider.search.signals import Cosines
from docspider.store import ids

# Comparing sign bits picks a shortlist, and only that gets exact cosines. This is its share of the rows, and its
# bounds.
SHORTLIST_SHARE, LEAST_SHORTLIST, MOST_SHORTLIST = 0.01, 100, 1000
UNRELATED = 0.15  # a cosine below this makes no section a candidate
ROWS_AT_ONCE = 4096
PAGE_MEANS_KEPT = 512  # for each version


class VectorMatrix:
    """A version's vectors, a byte a dimension, in the order of their sections."""

    def __init__(self, runs: Iterable[tuple[list[int], bytes]], dimension: int) -> None:
        section_ids, data = [], bytearray()
        for run, vectors in runs:
            section_ids += run
            data += vectors
        self.ids = np.array(section_ids, dtype=np.int64)
        self._vectors = np.frombuffer(data, dtype=np.int8).reshape(-1, dimension)
        self._lengths = np.sqrt(np.einsum("ij,ij->i", self._vectors, self._vectors, dtype=np.float32)).clip(1)
        # Signs are taken relative to the mean, since what all vectors of a manual share cannot tell them apart.
        middle = (self._vectors.sum(axis=0, dtype=np.int32) // max(len(self.ids), 1)).astype(np.int8)
        starts = range(0, len(self.ids) or 1, ROWS_AT_ONCE)
        self._signs = np.concatenate([_bits(self._vectors[n : n + ROWS_AT_ONCE] > middle) for n in starts]).T.copy()
        self._page_mean = functools.lru_cache(PAGE_MEANS_KEPT)(functools.partial(_mean, self._vectors, self._lengths))

    def best(
        self, unit: NDArray[np.float32], signs: NDArray[np.uint64], limit: int, among: Collection[int] | None
    ) -> list[tuple[float, int]]:
        """The `limit` most similar sections, as pairs of cosine and section id."""
        rows = np.arange(len(self.ids)) if among is None else np.flatnonzero(np.isin(self.ids, list(among)))
        shortlist = max(min(int(SHORTLIST_SHARE * len(rows)), MOST_SHORTLIST), LEAST_SHORTLIST, 10 * limit)
        if len(rows) > shortlist:
            differing = self._differing_signs(signs)
            rows = rows[_lowest(differing if among is None else differing[rows], shortlist)]
        cosines = self._cosines(unit, rows)
        top = np.argsort(-cosines)[:limit]
        return list(zip(cosines[top].tolist(), self.ids[rows[top]].tolist(), strict=True))

    def around(self, unit: NDArray[np.float32], section_ids: Iterable[int]) -> dict[int, Cosines]:
        """The cosines of the given sections. Those without a vector are left out."""
        pages = {id_: ids.section_range(ids.page_of(id_), ids.page_of(id_)) for id_ in section_ids}
        places = self.ids.searchsorted([(first, id_, id_ + 1, last + 1) for id_, (first, last) in pages.items()])
        rows: list[int] = []
        means, found = [], []
        for id_, (start, row, after, end) in zip(pages, places.tolist(), strict=True):
            if row < after:
                found.append(id_)
                rows += max(row - 1, start), row, min(row + 1, end - 1)
                means.append(self._page_mean(start, end))
        if not found:
            return {}
        cosines = zip(self._cosines(unit, rows).reshape(-1, 3).tolist(), np.vecdot(means, unit).tolist(), strict=True)
        return {
            id_: Cosines(own, (before + after) / 2, page)
            for id_, ((before, own, after), page) in zip(found, cosines, strict=True)
        }

    def _cosines(self, unit: NDArray[np.float32], rows: Sequence[int] | NDArray[np.intp]) -> NDArray[np.float32]:
        """Compute cosines row by row, because the threads of a matrix product would keep spinning after each call."""
        products: NDArray[np.float32] = np.vecdot(self._vectors.take(rows, axis=0).astype(np.float32), unit)
        products /= self._lengths[rows]
        return products

    def _differing_signs(self, signs: NDArray[np.uint64]) -> NDArray[np.uint16]:
        """Count the sign bits in which each row differs from the query, which is ten times as fast as cosines.

        `signs` holds the query's bits, then a mask of the dimensions to compare.
        """
        counts = np.zeros(len(self.ids), np.uint16)
        differing = np.empty(len(self.ids), np.uint64)  # 64 dimensions at a time stay in the processor's cache
        for theirs, ours, mask in zip(self._signs, *signs, strict=True):
            np.bitwise_xor(theirs, ours, out=differing)
            differing &= mask
            counts += np.bitwise_count(differing)
        return counts


def _lowest(counts: NDArray[np.uint16], how_many: int) -> NDArray[np.intp]:
    """The places of the lowest counts. They take few values, so a histogram is far quicker than a partial sort."""
    highest = np.bincount(counts).cumsum().searchsorted(how_many)
    places = np.flatnonzero(counts <= int(highest))
    return places[counts[places].argsort(kind="stable")[:how_many]]


def _mean(vectors: NDArray[np.int8], lengths: NDArray[np.float32], start: int, end: int) -> NDArray[np.float32]:
    """The mean direction of a run of rows. Its product with a query is the mean of their cosines."""
    mean: NDArray[np.float32] = np.einsum("ij,i->j", vectors[start:end], 1 / (end - start) / lengths[start:end])
    return mean


def _bits(rows: NDArray[np.bool]) -> NDArray[np.uint64]:
    packed = np.packbits(rows, axis=1)
    spare = -packed.shape[1] % 8
    return (np.pad(packed, ((0, 0), (0, spare))) if spare else packed).view(np.uint64)


class VectorSearch:
    """Compares one query's vector with the sections of the searched versions."""

    def __init__(self, matrices: Mapping[int, VectorMatrix], vector: NDArray[np.float32]) -> None:
        """`matrices` is by version id."""
        self._matrices = matrices
        self._unit = vector / max(float(np.linalg.norm(vector)), 1e-12)
        self._unfiltered: dict[int, list[int]] = {}  # by limit

    def best(self, limit: int, among: Collection[int] | None) -> list[int]:
        if among is None and limit in self._unfiltered:
            return self._unfiltered[limit]
        unit, strength = self._unit, abs(self._unit)
        # only the larger half of the query's dimensions is compared
        signs = _bits(np.stack([unit > 0, strength >= np.sort(strength)[len(unit) // 2]]))
        found = (pair for matrix in self._matrices.values() for pair in matrix.best(unit, signs, limit, among))
        best = [section_id for cosine, section_id in heapq.nlargest(limit, found) if cosine >= UNRELATED]
        return self._unfiltered.setdefault(limit, best) if among is None else best

    def cosine(self, other: "VectorSearch") -> float:
        return float(np.einsum("i,i->", self._unit, other._unit))

    def around(self, section_ids: Sequence[int]) -> dict[int, Cosines]:
        cosines: dict[int, Cosines] = {}
        for version_id, own in itertools.groupby(sorted(section_ids), key=lambda id_: ids.version_of(ids.page_of(id_))):
            cosines |= self._matrices[version_id].around(self._unit, own)
        return cosines
