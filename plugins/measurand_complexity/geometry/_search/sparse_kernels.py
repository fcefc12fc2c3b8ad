"""The numba kernels of the sparse searches.

(a − b)² = a² + b² − 2·ab, and |a − b| = |a| + |b| − 2·min(|a|, |b|) where the signs agree. So a sum
is two norms minus twice an overlap, to which only the columns that are nonzero in both rows
contribute.
"""

from typing import Any, NamedTuple

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.compute import lean_kernel, subroutine
from measurand_complexity.array_tools import to_readonly
from measurand_complexity.geometry._search.traversal import insert_neighbour

# A sum below this fraction of its two norms has lost precision to cancellation, and is recomputed
# term by term.
_CANCELLATION_RATIO = 1 / 16
# A column above this density is faster to process in dense form.
_MIN_FREQUENT_DENSITY = 1 / 8
# This number of rows of the frequent columns stays in the CPU cache for a block of query points.
_BAND_SIZE = 1024


class CompressedMatrix(NamedTuple):
    """The arrays of a CSR or CSC matrix. Indices are unsigned, which numba indexes faster."""

    starts: Ints
    indices: Ints
    values: Floats

    @classmethod
    def from_scipy(cls, matrix: Any) -> CompressedMatrix:
        starts = matrix.indptr.astype(np.uint64)
        indices = matrix.indices.astype(np.uint32)
        return cls(to_readonly(starts), to_readonly(indices), to_readonly(matrix.data))


class InvertedIndex(NamedTuple):
    """A set of rows, and for each column the rows in which it is nonzero."""

    rows: CompressedMatrix
    norms: Floats
    columns: CompressedMatrix
    #: The frequent columns in dense form, and each column's index among them or -1.
    frequent: Floats
    slots: Ints

    @classmethod
    def from_rows(cls, rows: Any, squared: bool) -> InvertedIndex:
        columns = rows.tocsc()
        is_frequent = np.diff(columns.indptr) > _MIN_FREQUENT_DENSITY * rows.shape[0]
        frequent = columns[:, is_frequent].toarray(order="F").T
        slots = np.where(is_frequent, is_frequent.cumsum() - 1, -1)
        norms = compute_norms(rows, squared)
        return cls(
            CompressedMatrix.from_scipy(rows),
            norms,
            CompressedMatrix.from_scipy(columns),
            to_readonly(frequent),
            slots,
        )


def compute_norms(rows: Any, squared: bool) -> Floats:
    """Return each row's squared L2 norm if ``squared``, else its L1 norm."""
    terms = rows.data**2 if squared else abs(rows.data)
    row_indices = np.arange(rows.shape[0]).repeat(np.diff(rows.indptr))
    return np.bincount(row_indices, terms, rows.shape[0]).astype(float)


@subroutine
def _compute_pair_sum(
    points: CompressedMatrix, point: int, rows: CompressedMatrix, row: int, squared: bool
) -> float:
    i, i_stop = np.int64(points.starts[point]), np.int64(points.starts[point + 1])
    j, j_stop = np.int64(rows.starts[row]), np.int64(rows.starts[row + 1])
    total = 0.0
    while i < i_stop or j < j_stop:
        in_point = j == j_stop or (i < i_stop and points.indices[i] <= rows.indices[j])
        in_row = i == i_stop or (j < j_stop and rows.indices[j] <= points.indices[i])
        difference = (points.values[i] if in_point else 0.0) - (rows.values[j] if in_row else 0.0)
        total += difference * difference if squared else abs(difference)
        i, j = i + in_point, j + in_row
    return total


@subroutine
def _compute_overlap(a: float, b: float, squared: bool) -> float:
    return a * b if squared else max(0.0, min(abs(a), b if a > 0 else -b))


@lean_kernel
def compute_pair_sums(
    points: CompressedMatrix,
    first: Ints,
    rows: CompressedMatrix,
    second: Ints,
    squared: bool,
    sums: Floats,
) -> None:
    for i in range(len(sums)):
        sums[i] = _compute_pair_sum(points, first[i], rows, second[i], squared)


@subroutine
def _init_frequent_overlaps(
    points: CompressedMatrix, first: int, index: InvertedIndex, squared: bool, sums: Floats
) -> None:
    """Initialize each sum with the overlap in the frequent columns, one band of rows at a time."""
    for start in range(0, sums.shape[1], _BAND_SIZE):
        for i in range(len(sums)):
            band = sums[i][start : start + _BAND_SIZE]
            for row in range(len(band)):
                band[row] = 0.0
            for entry in range(points.starts[first + i], points.starts[first + i + 1]):
                slot = index.slots[points.indices[entry]]
                value = points.values[entry]
                if slot >= 0:
                    column = index.frequent[slot][start : start + _BAND_SIZE]
                    for row in range(len(band)):
                        band[row] += _compute_overlap(value, column[row], squared)


@lean_kernel
def compute_all_sums(
    points: CompressedMatrix,
    norms: Floats,
    first: int,
    index: InvertedIndex,
    squared: bool,
    sums: Floats,
) -> None:
    """Compute the sums to all rows, for the points starting at ``first``.

    Overlaps are accumulated in column order, so the sum of a pair is symmetric.
    """
    starts, indices, values = index.columns
    row_norms = index.norms
    _init_frequent_overlaps(points, first, index, squared, sums)
    for i in range(len(sums)):
        point = first + i
        point_sums = sums[i]
        for entry in range(points.starts[point], points.starts[point + 1]):
            column = points.indices[entry]
            value = points.values[entry]
            if index.slots[column] < 0:
                for posting in range(starts[column], starts[column + 1]):
                    point_sums[indices[posting]] += _compute_overlap(
                        value, values[posting], squared
                    )
        norm = norms[point]
        for row in range(len(point_sums)):
            point_sums[row] = (norm + row_norms[row]) - 2 * point_sums[row]
        for row in range(len(point_sums)):
            if point_sums[row] < _CANCELLATION_RATIO * (norm + row_norms[row]):
                point_sums[row] = _compute_pair_sum(points, point, index.rows, row, squared)


@lean_kernel
def list_nearest(
    sums: Floats,
    point_tags: tuple[Ints, Ints],
    row_tags: tuple[Ints, Ints],
    window: float,
    result: tuple[Floats, Ints, Floats],
) -> None:
    """Find each point's k smallest sums to rows of another label. Tags are (labels, keys)."""
    labels, keys = point_tags
    row_labels, row_keys = row_tags
    nearest_sums, positions, spreads = result
    for i in range(len(sums)):
        point_sums = sums[i]
        limit = np.inf
        for row in range(len(point_sums)):
            if point_sums[row] <= limit and row_labels[row] != labels[i]:
                insert_neighbour(
                    nearest_sums,
                    positions,
                    spreads,
                    i,
                    point_sums[row],
                    row,
                    keys[i],
                    row_keys,
                    window,
                )
                limit = nearest_sums[i, -1] * (1 + window)
