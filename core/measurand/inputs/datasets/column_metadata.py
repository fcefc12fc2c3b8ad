"""The names of a dataset's columns and features, and the levels of its categories."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from measurand.arrays import Floats, Ints


def build_feature_names(column_names: Sequence[Any], levels: dict[int, list[Any]]) -> Sequence[Any]:
    if not levels:
        return column_names
    return [
        name if level is None else f"{name}={level}"
        for j, name in enumerate(column_names)
        for level in levels.get(j, [None])
    ]


def take_names(names: Sequence[Any], kept_indices: Ints) -> list[Any]:
    return [names[j] for j in kept_indices.tolist()]


def take_levels(levels: dict[int, list[Any]], kept_indices: Ints) -> dict[int, list[Any]]:
    index_pairs = enumerate(kept_indices.tolist()) if levels else ()
    return {
        new_index: levels[old_index] for new_index, old_index in index_pairs if old_index in levels
    }


def drop_unused_levels(
    columns: Floats, levels: dict[int, list[Any]], low: Floats, high: Floats
) -> dict[int, list[Any]]:
    """Return the levels that occur, and recode ``columns``, ``low`` and ``high`` in place."""
    used_levels = dict(levels)
    for j in levels:
        codes = columns[j].astype(np.intp)
        if not (is_present := np.bincount(codes, minlength=len(levels[j])) > 0).all():
            columns[j] = (is_present.cumsum() - 1)[codes]
            used_levels[j] = [levels[j][code] for code in np.flatnonzero(is_present)]
        low[j], high[j] = 0, len(used_levels[j]) - 1
    return used_levels
