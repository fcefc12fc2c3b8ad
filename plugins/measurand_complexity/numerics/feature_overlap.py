"""The rows in the overlap of two classes: from the larger minimum to the smaller maximum."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand.compute import in_threads, lean_kernel, subroutine, with_progress
from measurand_complexity.array_tools import split_for_cache, to_readonly
from measurand_complexity.numerics.class_statistics import count_levels, split_dense_features
from measurand_complexity.numerics.sparse_design import find_sparse_categories

# The features visited in one kernel call, which then takes about 0.1 s.
_FEATURE_VISITS_PER_CALL = 2**21
# A sentinel count that stays negative, so that no feature is chosen twice.
_USED_FEATURE = -(2**30)


def build_range_counter(data: ms.ClassificationData) -> Callable[[int, Floats, Floats], Ints]:
    """Return a function that counts by feature a class's rows from a low to a high, inclusive."""
    blocks = split_dense_features(data)
    categories = find_sparse_categories(data)

    def count_dense(label: int, lows: Floats, highs: Floats) -> Ints:
        counts = np.empty(len(lows), np.int64)
        _count_in_range(blocks[label], to_readonly(lows), to_readonly(highs), counts)
        return counts

    if not categories:
        return count_dense

    def count_with_levels(label: int, lows: Floats, highs: Floats) -> Ints:
        n_ones = count_levels(data)[label]
        n_zeros = data.class_sizes[label] - n_ones
        return categories.merge_values(
            count_dense(label, lows[categories.is_dense], highs[categories.is_dense]),
            n_zeros * (lows[categories.features] == 0) + n_ones * (highs[categories.features] == 1),
        )

    return count_with_levels


@lean_kernel
def _count_in_range(block: Floats, lows: Floats, highs: Floats, counts: Ints) -> None:
    for f in range(len(block)):
        low = lows[f]
        high = highs[f]
        count = 0
        for row in range(block.shape[1]):
            count += (low <= block[f, row]) & (block[f, row] <= high)
        counts[f] = count


class SortedClass(NamedTuple):
    #: Dense features x rows, and for each feature the rows in ascending order.
    values: Floats
    order: Ints
    #: Rows x sparse categories, and the number of rows in each level.
    levels: Ints
    level_counts: Ints
    #: The index in ``data.raw`` of each dense feature, then of each level.
    features: Ints


def build_class_sorter(data: ms.ClassificationData) -> Callable[[int], SortedClass]:
    """Return a function that sorts a class when it is first requested."""
    blocks = split_dense_features(data)
    level_counts = count_levels(data)
    levels = np.empty((data.n_rows, 0), np.uint32)
    features = np.arange(len(data.feature_names))
    if categories := find_sparse_categories(data):
        levels = categories.levels
        features = np.append(features[categories.is_dense], categories.features)

    @cache
    def sort_class(label: int) -> SortedClass:
        block = blocks[label]
        class_levels = levels[data.class_rows[label]]
        return SortedClass(block, _sort_rows(block), class_levels, level_counts[label], features)

    return sort_class


def _sort_rows(block: Floats) -> Ints:
    order = np.empty(block.shape, np.uint32)

    def sort_features(start: int, stop: int) -> None:
        for chunk in split_for_cache(start, stop, block.shape[1]):
            values = block[chunk]
            if values[0, 0] in (0, 1) and np.array_equal(is_one := values == 1, values):
                order[chunk] = is_one.argsort(axis=1, kind="stable")  # a radix sort
            else:
                order[chunk] = values.argsort(axis=1)

    in_threads(sort_features, len(block), item_ns=6 * block.shape[1], label="Sorting")
    return order


class _RemovalState(NamedTuple):
    """The state of one class during row removal. Indices refer to a feature's sort order."""

    values: Floats
    order: Ints
    levels: Ints
    #: The number of remaining rows in each level, and last the number of all remaining rows.
    counts: Ints
    is_remaining: Bools
    #: Rows x features: whether a remaining row is outside the feature's overlap.
    is_outside: Bools
    #: Features x 2: the indices of the first and last remaining rows, and those rows.
    extreme_indices: Ints
    extreme_rows: Ints
    #: Features x 2: the first and last index that is not yet marked as outside.
    inside_indices: Ints

    @classmethod
    def from_sorted(cls, source: SortedClass) -> _RemovalState:
        n_features, n_rows = source.values.shape
        extreme_indices, extreme_rows = np.zeros((2, n_features, 2), np.int32)
        extreme_indices[:, 1] = n_rows - 1
        return cls(
            source.values,
            source.order,
            source.levels,
            np.concatenate([source.level_counts, [n_rows]]),
            np.ones(n_rows, bool),
            np.zeros((n_rows, n_features), bool),
            extreme_indices,
            extreme_rows,
            extreme_indices.copy(),
        )


def compute_remaining_fraction(first: SortedClass, second: SortedClass) -> float:
    """Repeatedly keep the overlap with the fewest rows. Return the fraction of rows that remain.

    An overlap only shrinks, so a row that is outside it stays outside. Each feature's order is
    therefore traversed once, from both ends, regardless of the number of rounds. The overlap in a
    level of a sparse category follows from its counts.
    """
    a = _RemovalState.from_sorted(first)
    b = _RemovalState.from_sorted(second)
    n_features = len(first.features)
    n_rows = len(a.is_remaining) + len(b.is_remaining)
    n_outside = np.zeros(len(first.values), np.int32)
    # With None, numba does not compile the code for sparse categories.
    features = first.features if n_features > len(n_outside) else None
    # Each round consumes a feature and removes at least one row.
    n_rounds = _FEATURE_VISITS_PER_CALL // (n_features + a.levels.size + b.levels.size) + 1
    n_calls = min(n_features, n_rows) // n_rounds + 1
    for _ in with_progress(range(n_calls), n_calls, "Removing rows"):
        if (n_remaining := _run_removal_rounds(a, b, features, n_outside, n_rounds)) >= 0:
            break
    return n_remaining / n_rows


@lean_kernel
def _run_removal_rounds(
    a: _RemovalState, b: _RemovalState, features: Ints | None, n_outside: Ints, n_rounds: int
) -> int:
    """Return the final number of rows, 0 if a class is empty, or -1 if more rounds are needed."""
    n_dense = len(n_outside)
    for round_ in range(n_rounds):
        size_a: int = a.counts[-1]
        size_b: int = b.counts[-1]
        if size_a == 0 or size_b == 0:
            return 0
        best = 0
        max_outside = 0
        for f in range(n_dense):
            if round_ == 0 or not _has_valid_extremes(a, f) & _has_valid_extremes(b, f):
                (low_a, high_a), (low_b, high_b) = _update_range(a, f), _update_range(b, f)
                n_outside[f] += _mark_outside(a, f, low_b, high_b)
                n_outside[f] += _mark_outside(b, f, low_a, high_a)
            if n_outside[f] > max_outside:
                best = f
                max_outside = n_outside[f]
        if features is not None:
            for level in range(len(a.counts) - 1):
                ones_a = a.counts[level]
                ones_b = b.counts[level]
                count = (ones_b == 0) * ones_a + (ones_b == size_b) * (size_a - ones_a)
                count += (ones_a == 0) * ones_b + (ones_a == size_a) * (size_b - ones_b)
                f = n_dense + level
                if count >= max_outside and (count > max_outside or features[f] < features[best]):
                    best = f
                    max_outside = count
        if max_outside == 0:
            return size_a + size_b
        if best < n_dense:
            for state in a, b:
                _remove_outside(state, best, n_outside)
            n_outside[best] = _USED_FEATURE
        elif features is not None:
            level = best - n_dense
            ones_a = a.counts[level]
            ones_b = b.counts[level]
            _remove_outside_level(a, level, ones_b < size_b, ones_b > 0, n_outside)
            _remove_outside_level(b, level, ones_a < size_a, ones_a > 0, n_outside)
    return -1


@subroutine
def _has_valid_extremes(state: _RemovalState, f: int) -> bool:
    lowest, highest = np.uint32(state.extreme_rows[f, 0]), np.uint32(state.extreme_rows[f, 1])
    has_both: bool = state.is_remaining[lowest] & state.is_remaining[highest]
    return has_both


@subroutine
def _update_range(state: _RemovalState, f: int) -> tuple[float, float]:
    """Advance the extreme indices past the removed rows. Return the minimum and maximum."""
    order = state.order[f]
    first = state.extreme_indices[f, 0]
    last = state.extreme_indices[f, 1]
    while not state.is_remaining[order[first]]:
        first += 1
    while not state.is_remaining[order[last]]:
        last -= 1
    state.extreme_indices[f, 0] = first
    state.extreme_indices[f, 1] = last
    state.extreme_rows[f, 0], state.extreme_rows[f, 1] = order[first], order[last]
    return state.values[f, order[first]], state.values[f, order[last]]


@subroutine
def _mark_outside(state: _RemovalState, f: int, low: float, high: float) -> int:
    """Mark and count the unmarked rows outside the other class's range, [low, high]."""
    values = state.values[f]
    order = state.order[f]
    first = state.inside_indices[f, 0]
    last = state.inside_indices[f, 1]
    count = 0
    while first <= last and values[order[first]] < low:
        state.is_outside[order[first], f] = True
        count += state.is_remaining[order[first]]
        first += 1
    while first <= last and values[order[last]] > high:
        state.is_outside[order[last], f] = True
        count += state.is_remaining[order[last]]
        last -= 1
    state.inside_indices[f, 0] = first
    state.inside_indices[f, 1] = last
    return count


@subroutine
def _remove_outside(state: _RemovalState, f: int, n_outside: Ints) -> None:
    """Remove the rows outside the overlap of the dense feature ``f``."""
    index = state.extreme_indices[f, 0]
    while index <= state.extreme_indices[f, 1]:
        if state.inside_indices[f, 0] <= index <= state.inside_indices[f, 1]:
            index = state.inside_indices[f, 1]
        else:
            _remove_row(state, np.int64(state.order[f, index]), n_outside)
        index += 1


@subroutine
def _remove_outside_level(
    state: _RemovalState, level: int, keeps_zeros: bool, keeps_ones: bool, n_outside: Ints
) -> None:
    for row in range(len(state.levels)):
        is_kept = keeps_zeros
        for category in range(state.levels.shape[1]):
            if state.levels[row, category] == level:
                is_kept = keeps_ones
        if not is_kept:
            _remove_row(state, row, n_outside)


@subroutine
def _remove_row(state: _RemovalState, row: int | np.int64, n_outside: Ints) -> None:
    if state.is_remaining[row]:
        state.is_remaining[row] = False
        state.counts[-1] -= 1
        for category in range(state.levels.shape[1]):
            state.counts[state.levels[row, category]] -= 1
        for f in range(len(n_outside)):
            n_outside[f] -= state.is_outside[row, f]
