"""Count the values that two classes share, in a wide table in which ties are rare."""

import math
from collections.abc import Callable

import numpy as np

import measurand as ms
from measurand.arrays import Ints
from measurand.compute import with_progress
from measurand_complexity.array_tools import split_for_cache
from measurand_complexity.numerics.sparse_design import find_sparse_categories

# With a larger fraction of tied cells, few features would be free of ties.
_MAX_TIED_FRACTION = 0.05


def build_shared_value_counter(data: ms.ClassificationData) -> Callable[[int, int], float]:
    """Return a function that bounds the number of features in which two classes share a value."""
    is_wide = len(data.feature_names) >= np.sort(data.class_sizes)[:2].sum()
    if (
        not is_wide
        or find_sparse_categories(data)
        or (tied_cells := _list_tied_cells(data)) is None
    ):
        return lambda first, second: math.inf
    rows, value_ids = tied_cells
    labels = data.y[rows]
    class_ends = np.bincount(labels, minlength=len(data.classes)).cumsum()
    ids = [set(part.tolist()) for part in np.split(value_ids[labels.argsort()], class_ends[:-1])]
    return lambda first, second: len(ids[first] & ids[second])


@ms.shared_with_draws
def _list_tied_cells(data: ms.Dataset) -> tuple[Ints, Ints] | None:
    """Return each tied cell's row and an ID of its feature and value, or None if they are many."""
    columns = data.raw.T
    rows, value_ids = [], []
    chunks = list(split_for_cache(0, len(columns), data.n_rows))
    for chunk in with_progress(chunks, len(chunks), "Finding ties"):
        order = columns[chunk].argsort(axis=1)
        values = np.take_along_axis(columns[chunk], order, axis=1)
        is_repeat = np.zeros(values.shape, bool)
        is_repeat[:, 1:] = values[:, 1:] == values[:, :-1]
        if is_repeat.mean() > _MAX_TIED_FRACTION:
            return None
        cells = np.flatnonzero(is_repeat | np.roll(is_repeat, -1))
        rows.append(order.flat[cells])
        value_ids.append(chunk.start * data.n_rows + np.cumsum(~is_repeat.flat[cells]))
    return np.concatenate(rows), np.concatenate(value_ids)
