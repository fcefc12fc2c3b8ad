"""Find sets of distinct rows that are much nearer to each other than to any other row.

Among independent rows of intrinsic dimension D, a row's first distance is under r times its next
ones with a probability of about r^D. That is the p-value of a candidate set.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints, multipliers, scrambled
from measurand_complexity.geometry import NeighbourLists
from measurand_complexity.geometry.distinct_rows import DistinctRows, query_distinct_rows

#: The largest set of near duplicates, in distinct rows.
MAX_SET_SIZE = 64
#: The largest ratio of the distance within a set to that of the next rows.
MAX_RATIO = 0.47
# A set that exceeds the lists of the shared search could be a small cluster, and must be tighter.
_MAX_LARGE_SET_RATIO = 0.2
# The number of rows outside a set whose distances are averaged.
_REFERENCE_COUNT = 3
# The first spacings are those that duplicates inflate.
_SKIPPED_SPACINGS = 2
#: With fewer distinct rows, the dimension cannot be estimated.
MIN_DISTINCT_ROWS = 10


class Candidates(NamedTuple):
    """Sets of distinct rows, each of which lists all the others before any other row."""

    #: One member of the set, and the member that is farthest from it.
    leaders: Ints
    partners: Ints
    #: Sets x `_REFERENCE_COUNT`: the leader's nearest rows outside the set.
    outsiders: Ints
    #: The distance within the set, relative to that of the next rows.
    ratios: Floats
    #: The members of all sets, and the index of each one's set.
    members: Ints
    set_indices: Ints


def estimate_dimension(nearest: NeighbourLists) -> float:
    """Return the intrinsic dimension D. Each spacing j·log(d[j + 1] / d[j]) has the mean 1/D."""
    ranks = np.arange(1, nearest.distances.shape[1])
    spacings = np.diff(_take_logarithms(nearest.distances)).mean(axis=0) * ranks
    return 1 / max(float(np.median(spacings[_SKIPPED_SPACINGS:])), np.finfo(float).eps)


def compute_p_values(ratios: Floats, dimension: float) -> Floats:
    """Return the probability that an independent row is in a set with at most each ratio.

    The factor, fitted to normal and uniform rows, allows for averaging several distances.
    """
    return (1 + min(1, 2 / dimension)) * ratios**dimension


def find_candidates(
    data: ms.Dataset, distinct: DistinctRows, nearest: NeighbourLists
) -> Candidates:
    """Return the sets whose ratio is at most `MAX_RATIO`. They may be nested."""
    count, k = nearest.rows.shape
    # Outliers that are near each other only by their own standard are no duplicates.
    max_reference = float(np.median(_take_logarithms(nearest.distances[:, -1])))
    parts = list(_iter_closed_sets(np.arange(count), nearest, 2, max_reference, MAX_RATIO))
    is_dense = nearest.distances[:, -1] <= _MAX_LARGE_SET_RATIO * np.exp(max_reference)
    if len(indices := np.flatnonzero(is_dense)):
        wide = query_distinct_rows(data, distinct, indices, min(MAX_SET_SIZE, count - 1))
        parts += _iter_closed_sets(indices, wide, k + 1, max_reference, _MAX_LARGE_SET_RATIO)
    offsets = np.cumsum([0, *(len(part.ratios) for part in parts)])
    parts = [
        part._replace(set_indices=part.set_indices + offset)
        for part, offset in zip(parts, offsets[:-1], strict=True)
    ]
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))


def _iter_closed_sets(
    indices: Ints, nearest: NeighbourLists, min_size: int, max_reference: float, max_ratio: float
) -> Iterator[Candidates]:
    """Yield the candidates of each size. ``nearest`` holds the neighbours of ``indices``."""
    logarithms = _take_logarithms(nearest.distances)
    listed = np.column_stack([indices, nearest.rows])
    hashes = scrambled((listed + 1).astype(np.uint64) * multipliers(1)).cumsum(axis=1)
    for size in range(min_size, listed.shape[1]):
        references = logarithms[:, size - 1 :][:, :_REFERENCE_COUNT].mean(axis=1)
        log_ratios = logarithms[:, size - 2] - references.clip(max=max_reference)
        # A set is closed if each of its members lists the same set, and so has the same hash.
        _, first, inverse, counts = np.unique(
            hashes[:, size - 1], return_index=True, return_inverse=True, return_counts=True
        )
        ratios = np.exp(np.bincount(inverse, log_ratios) / counts)
        is_candidate = (counts == size) & (ratios <= max_ratio)
        members = listed[first[is_candidate], :size]
        outsider_ranks = (size + np.arange(_REFERENCE_COUNT)).clip(max=listed.shape[1] - 1)
        yield Candidates(
            leaders=members[:, 0],
            partners=members[:, -1],
            outsiders=listed[first[is_candidate]][:, outsider_ranks],
            ratios=ratios[is_candidate],
            members=members.ravel(),
            set_indices=np.arange(len(members)).repeat(size),
        )


def _take_logarithms(distances: Floats) -> Floats:
    return np.log(distances.clip(np.finfo(float).tiny))
