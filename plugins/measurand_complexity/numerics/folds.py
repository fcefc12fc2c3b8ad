"""Split the rows into folds that respect how they depend on each other."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Ints, split_time
from measurand_complexity import geometry
from measurand_complexity.geometry.duplicate_rows import find_first_duplicates
from measurand_complexity.numerics.serial_dependence import (
    get_sequences,
    has_serial_dependence,
)

#: Forward chaining, whole groups, contiguous blocks of the caller's order, or stratified rows.
FoldScheme = Literal["time", "groups", "blocks", "random"]

N_FOLDS = 5
# With groups, each block of time is tested for each fold of groups, so there are fewer blocks.
_GROUPED_TIME_BLOCK_COUNT = 4
#: Batches of fewer units on average stay whole, or a fold would have no two units of one batch.
_MIN_UNITS_TO_SPLIT_BATCH = 2 * N_FOLDS
#: The fraction of a block by which its boundary may move.
_BOUNDARY_SLACK = 0.25
# Low cardinality means this many rows per possible feature vector, or else per observed one.
_MIN_ROWS_PER_POSSIBLE_VECTOR = 3
_MIN_ROWS_PER_OBSERVED_VECTOR = 20


class Split(NamedTuple):
    """Row indices, each array sorted by row key."""

    test: Ints
    train: Ints
    #: A partition of ``train`` for tuning: fit on the first part and evaluate on the second.
    inner_train: Ints
    validation: Ints


def get_fold_scheme(data: ms.Dataset) -> FoldScheme:
    if data.time is not None:
        return "time"
    if data.groups is not None:
        return "groups"
    return "blocks" if has_serial_dependence(data) else "random"


@ms.intermediate
def build_splits(data: ms.Dataset) -> tuple[Split, ...]:
    """Return the splits. Each row is tested once, except the earliest of a dataset with times."""
    rows = data.row_keys.argsort()
    splits = tuple(
        Split(
            *(rows[mask[rows]] for mask in (test, train, train & ~validation, train & validation))
        )
        for test, train, validation in _iter_masks(data)
        if test.any() and train.any()
    )
    if not splits:
        raise ms.Undefined("No row has earlier rows of other groups to train on.")
    return splits


def _iter_masks(data: ms.Dataset) -> Iterator[tuple[Bools, Bools, Bools]]:
    """Yield the test rows, the train rows, and a mask of the validation rows among those."""
    scheme = get_fold_scheme(data)
    if data.time is not None and data.groups is None:
        blocks = split_time(data.time, N_FOLDS + 1)
        for block in range(1, blocks.max() + 1):
            train = blocks < block
            yield blocks == block, train, data.time > np.quantile(data.time[train], 1 - 1 / N_FOLDS)
        return
    folds = assign_blocks(data) if scheme == "blocks" else assign_folds(data, _choose_units(data))
    fold_count = folds.max() + 1
    for fold in range(fold_count):
        is_test, is_validation = folds == fold, folds == (fold + 1) % fold_count
        if data.time is None:
            yield is_test, ~is_test, is_validation
            continue
        blocks = split_time(data.time, _GROUPED_TIME_BLOCK_COUNT)
        for block in range(1, blocks.max() + 1):
            yield is_test & (blocks == block), ~is_test & (blocks < block), is_validation


def _choose_units(data: ms.Dataset) -> Ints:
    """Return a label for each row. The rows of one label stay in one fold."""
    units = get_independent_units(data)
    if data.batches is None or (batch_count := data.batches.max() + 1) < N_FOLDS:
        return units
    unit_count = len(np.unique(units))
    are_nested = len(np.unique(units * batch_count + data.batches)) == unit_count
    are_small = unit_count < _MIN_UNITS_TO_SPLIT_BATCH * batch_count
    return data.batches if are_nested and are_small else units


def get_independent_units(data: ms.Dataset) -> Ints:
    return group_duplicate_rows(data) if data.groups is None else data.groups


def assign_folds(data: ms.Dataset, units: Ints) -> Ints:
    """Return each row's fold, stratified by batch and target. Row order does not matter."""
    rows = data.row_keys.argsort()
    target = data.class_ranks[data.y] if isinstance(data, ms.ClassificationData) else data.y
    _, first_indices, unit_indices, sizes = np.unique(
        units[rows], return_index=True, return_inverse=True, return_counts=True
    )
    sort_keys = [first_indices, sizes, np.bincount(unit_indices, target[rows]) / sizes]
    if data.batches is not None and units is not data.batches:
        batch_ranks = np.unique(data.batches[rows], return_index=True)[1]
        sort_keys.append(batch_ranks[data.batches[rows[first_indices]]])
    folds = np.empty(data.n_rows, np.int64)
    folds[rows] = (np.lexsort(sort_keys).argsort() % min(N_FOLDS, len(sizes)))[unit_indices]
    return folds


def assign_blocks(data: ms.Dataset) -> Ints:
    """Return each row's fold, which is a contiguous block of its sequence.

    A boundary moves to the largest step between consecutive rows near it, where a subject may end.
    """
    strata = get_sequences(data)
    order = strata.argsort(kind="stable")
    steps = np.append(np.inf, geometry.distances(data, order[:-1], order[1:]))
    folds = np.zeros(data.n_rows, np.int64)
    for stratum, offsets in enumerate(
        np.split(np.arange(data.n_rows), np.bincount(strata).cumsum()[:-1])
    ):
        block_size = len(offsets) / N_FOLDS
        slack = int(_BOUNDARY_SLACK * block_size)
        for boundary in (block_size * np.arange(1, N_FOLDS)).astype(int):
            window = offsets[boundary - slack : boundary + slack + 1]
            folds[order[window[steps[window].argmax()] : offsets[-1] + 1]] += 1
        if block_size < 1:  # or the same folds would get all small strata
            folds[order[offsets]] = (stratum + np.arange(len(offsets))) % N_FOLDS
    return folds[group_duplicate_rows(data)]


@ms.shared_with_draws
def group_duplicate_rows(data: ms.Dataset) -> Ints:
    """Return a group ID for each row. Duplicate rows share one, and so stay in one fold.

    Otherwise a model could memorise a test row from its duplicate. The exception is a table of low
    cardinality, where duplicates are inevitable and holding out all of them would hide the signal.
    """
    return np.arange(data.n_rows) if has_low_cardinality(data) else _get_first_duplicates(data)


_get_first_duplicates = ms.shared_with_draws(find_first_duplicates)


@ms.shared_with_draws
def has_low_cardinality(data: ms.Dataset) -> bool:
    n_distinct_rows = len(np.unique(_get_first_duplicates(data)))
    n = data.n_rows
    if n_distinct_rows == n or data.is_sparse:
        return False
    n_possible = 1
    for column in data.columns:
        values = np.unique(column)
        is_continuous = len(values) > math.isqrt(n) and (values != values.round()).any()
        if is_continuous:
            return False
        n_possible = min(n_possible * len(values), n)
    return (
        n_possible <= n / _MIN_ROWS_PER_POSSIBLE_VECTOR
        or n_distinct_rows <= n / _MIN_ROWS_PER_OBSERVED_VECTOR
    )
