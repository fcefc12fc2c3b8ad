"""Estimate how many rows are identical by chance, if their columns derive from fewer discrete ones.

Computed columns, and attributes joined from another table, agree whenever their sources do. Only
the columns of a minimal key, which tell all distinct rows apart, are then evidence of a copy.

``values`` holds the distinct rows in pseudorandom order, and ``neighbours`` their nearest rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from measurand.arrays import Floats, Ints, multipliers, scrambled

_SAMPLE_SIZE = 1000
# The attributes of one joined entity differ together. This many such blocks of columns are tried.
_BLOCK_COUNT = 8
#: Among many sets of columns, one that should have this many collisions may have none by luck.
_MAX_LUCKY_COLLISIONS = 10
_MIN_PAIR_COUNT = 10
#: A column is determined if its mean rank difference is below this fraction of that of neighbours.
_MAX_RELATIVE_DIFFERENCE = 0.8
# The relative precision of equal differences, which allows for single-precision input.
_STEP_TOLERANCE = 1e-4


class Key(NamedTuple):
    columns: list[int]
    #: The expected number of pairs of rows that agree in them.
    collision_count: float


def estimate_lattice_collisions(values: Floats, neighbours: Ints) -> float:
    """Return the expected number of identical pairs, if the rows lie on a lattice.

    A linear map of discrete columns, such as their principal components, need not keep any of
    them. But one difference between neighbours recurs, twice as often as the difference 0.
    """
    directions = np.random.default_rng(0).normal(size=(2, values.shape[1]))
    scales = np.ptp(values, axis=0)
    first, second = (directions / np.where(scales > 0, scales, 1)) @ (values - values[0]).T
    steps = np.array([x[neighbours] - x[:, None] for x in (first, second)])
    steps = steps[:, (steps[0] > 0) & (steps[1] != 0)]
    cells = np.log(abs(steps)) // _STEP_TOLERANCE
    counts = np.unique(cells[0] * 2**26 + cells[1], return_counts=True)[1]
    return float(counts.max(initial=1) - 1) / 2


def find_key(values: Floats, neighbours: Ints) -> Key | None:
    """Return a minimal key, or None if it separates the rows but leaves other columns free."""
    key = _find_minimal_key(values)
    hashes = np.array([_hash_column(values, column) for column in key])
    row_hashes = hashes.sum(axis=0)
    estimates, pair_sets, adjacent_pairs = [], [], []
    for block in (
        *np.eye(len(key), dtype=bool),
        *_find_frequent_blocks(values[:, key], neighbours),
    ):
        block_hashes = hashes[block].sum(axis=0)
        other_hashes = row_hashes - block_hashes
        # Independent sets of columns agree at the product of their rates.
        rates = _compute_collision_rate(block_hashes) * _compute_collision_rate(other_hashes)
        estimates.append(rates * math.comb(len(values), 2))
        if (pairs := _find_pairs(other_hashes, 0)).shape[1] >= _MIN_PAIR_COUNT:
            pair_sets.append(pairs)
    for column, column_hashes in zip(key, hashes, strict=True):
        # If a column has ties, they are half as frequent as adjacent levels, even if correlated.
        levels, codes = np.unique(values[:, column], return_inverse=True)
        adjacent_pairs.append(_find_pairs(row_hashes - column_hashes + codes.astype(np.uint64), 1))
        estimates.append(adjacent_pairs[-1].shape[1] / 2 * (1 - len(levels) / len(values)))
    pair_sets.append(np.hstack(adjacent_pairs))
    is_determining = max(estimates) > _MAX_LUCKY_COLLISIONS or _are_determined(
        values, neighbours, key, pair_sets
    )
    return Key(key, max(estimates)) if is_determining else None


def _are_determined(
    values: Floats, neighbours: Ints, key: list[int], pair_sets: list[Ints]
) -> bool:
    """Return whether each other column changes little within one of the sets of pairs.

    A function of some key columns is equal where those agree, and a smooth one is nearly so.
    """
    samples = [pairs[:, :_SAMPLE_SIZE] for pairs in pair_sets if pairs.size]
    for column in np.delete(np.arange(values.shape[1]), key):
        ranks = np.sort(values[:_SAMPLE_SIZE, column]).searchsorted(values[:, column])
        reference = abs(ranks[neighbours[:_SAMPLE_SIZE]] - ranks[:_SAMPLE_SIZE, None]).mean()
        limit = _MAX_RELATIVE_DIFFERENCE * reference
        if all(abs(ranks[first] - ranks[second]).mean() > limit for first, second in samples):
            return False
    return True


def _find_minimal_key(values: Floats) -> list[int]:
    """Prefer columns with few levels, since a product or a ratio has more than its operands."""
    level_counts = (np.diff(np.sort(values[:_SAMPLE_SIZE], axis=0), axis=0) != 0).sum(axis=0)
    row_hashes = np.zeros(len(values), np.uint64)
    key = []
    for column in level_counts.argsort(kind="stable"):
        key.append(column)
        row_hashes += _hash_column(values, column)
        if not _has_collision(row_hashes):
            break
    for column in key[::-1]:
        if not _has_collision(remaining := row_hashes - _hash_column(values, column)):
            key.remove(column)
            row_hashes = remaining
    return key


def _find_frequent_blocks(key: Floats, neighbours: Ints) -> Any:
    """Return masks of the sets of columns in which neighbours differ most often."""
    sample = neighbours[:_SAMPLE_SIZE]
    differs = (key[sample] != key[: len(sample), None]).reshape(sample.size, -1)
    _, first, counts = np.unique(
        differs @ multipliers(key.shape[1]), return_index=True, return_counts=True
    )
    return differs[first[(-counts).argsort(kind="stable")[:_BLOCK_COUNT]]]


def _find_pairs(hashes: Any, step: int) -> Ints:
    """Return 2 x pairs of the rows that are consecutive by hash, and differ in it by ``step``."""
    order = hashes.argsort()
    offsets = np.flatnonzero(np.diff(hashes[order]) == step)
    return order[[offsets, offsets + 1]]


def _hash_column(values: Floats, column: int) -> Any:
    """Return hashes whose sum over any columns is a hash of those columns."""
    return scrambled(scrambled(values[:, column].view(np.uint64)) + np.uint64(column))


def _has_collision(hashes: Any) -> bool:
    return not np.diff(np.sort(hashes)).all()


def _compute_collision_rate(hashes: Any) -> float:
    counts = np.unique(hashes, return_counts=True)[1]
    return float(counts @ (counts - 1) / len(hashes) / (len(hashes) - 1))
