"""Find columns, or a small combination of them, that all but determine the target."""

import math
from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand_complexity.numerics import column_rules
from measurand_complexity.numerics.column_scores import compute_centred_ranks, score_columns
from measurand_complexity.numerics.design_effects import compute_design_effects, encode_target
from measurand_complexity.numerics.linear_combinations import fit_weights, propose_subsets

_CANDIDATE_COUNT = 8
#: A numeric column with this few values may hold codes of categories.
_MAX_CODE_COUNT = 10
# Limits on an upper bound of the error, as a fraction of the error of guessing.
_MAX_CLASS_ERROR = 0.05
_MAX_RANK_ERROR = 0.1  # about R² = 0.99
#: Ordinary models often combine a few strong columns, so a combination must be closer by this.
_COMBINATION_FACTOR = 5
# The least number of independent rows that differ from the most frequent target: for a recoding of
# the classes, and for each column that predicts a numeric target.
_MIN_RECODED_ROWS = 10
_MIN_ROWS_PER_TERM = 12
# The search for combinations runs on a sample of the rows, and on the strongest columns.
_MAX_SAMPLE_SIZE = 4000
_MAX_SAMPLE_CELLS = 2**21
_MAX_COMBINATION_CLASSES = 10
# A lookup table joins up to this many discrete columns, among this many strongest ones.
_MAX_JOINED_COLUMNS = 4
_JOIN_CANDIDATE_COUNT = 32


class Leak(NamedTuple):
    #: Indices in ``data.column_names``.
    columns: Ints
    #: For a linear combination, the weight of each column in the caller's units.
    weights: Floats | None
    #: The error as a fraction of the error of guessing.
    relative_error: float
    #: The number of rows on which it was measured: those without an imputed or extreme cell.
    row_count: int


def find_leaks(data: ms.Dataset) -> list[Leak]:
    """Return the single columns that all but determine the target, or else one combination."""
    if data.features is None:
        return []
    by_strength = np.argsort(-score_columns(data), kind="stable")
    leaks: list[Leak] = []
    for position, index in enumerate(by_strength):
        if position >= len(leaks) + _CANDIDATE_COUNT:
            break
        leaks += filter(None, [_assess_columns(data, np.array([index]))])
    if leaks:
        return sorted(leaks, key=lambda leak: leak.relative_error)
    rows = _sample_rows(data, np.flatnonzero(_mark_valid_rows(data, by_strength[:0])))
    if np.ptp(data.y[rows]) == 0:
        return []
    return _find_linear_combination(data, by_strength, rows) or _find_join(data, by_strength, rows)


def _find_join(data: ms.Dataset, by_strength: Ints, rows: Ints) -> list[Leak]:
    """Add discrete columns greedily, until their joint values determine the target."""
    candidates = by_strength[:_JOIN_CANDIDATE_COUNT]
    codes = {
        int(index): inverse
        for index, column in zip(candidates, _read_columns(data, candidates, rows), strict=True)
        if (inverse := np.unique(column, return_inverse=True)[1]).max() < _MAX_CODE_COUNT
    }
    target, units = _get_target(data, rows), _get_units(data, rows)
    indices: list[int] = []
    joint_codes, error = np.zeros(len(rows), int), column_rules.compute_guess_error(target)
    while codes and len(indices) < _MAX_JOINED_COLUMNS:
        joins = {index: joint_codes * _MAX_CODE_COUNT + each for index, each in codes.items()}
        errors = {i: column_rules.compute_lookup_error(joins[i], target, units) for i in joins}
        if errors[best := min(errors, key=errors.__getitem__)] >= error:
            break
        indices.append(best)
        joint_codes, error = joins[best], errors[best]
        del codes[best]
    if len(indices) < 2:
        return []
    return list(filter(None, [_assess_columns(data, np.sort(indices), is_joined=True)]))


def _find_linear_combination(data: ms.Dataset, by_strength: Ints, rows: Ints) -> list[Leak]:
    if isinstance(data, ms.ClassificationData) and len(data.classes) > _MAX_COMBINATION_CLASSES:
        return []
    numeric = by_strength[~np.isin(by_strength, list(data.levels))]
    numeric = numeric[: _MAX_SAMPLE_CELLS // len(rows)]
    if len(numeric) < 2:
        return []
    columns = _read_columns(data.clip_extreme_cells(), numeric, rows)
    for subset in propose_subsets(columns, data.y[rows]):
        if leak := _assess_columns(data, np.sort(numeric[subset])):
            return [leak]
    return []


def _assess_columns(data: ms.Dataset, indices: Ints, is_joined: bool = False) -> Leak | None:
    rows = np.flatnonzero(_mark_valid_rows(data, indices))
    if len(rows) < _MIN_RECODED_ROWS or np.ptp(data.y[rows]) == 0:
        return None
    is_regression = isinstance(data, ms.RegressionData)
    y = data.unscaled_y if is_regression else data.y
    target = _get_target(data, rows)
    columns = _read_columns(data, indices, rows)
    weights, values = None, columns[0]
    if is_joined:
        values = np.unique(columns, axis=1, return_inverse=True)[1].astype(float)
    elif len(indices) > 1:
        sample = _sample_rows(data, rows)
        weights = fit_weights(_read_columns(data, indices, sample), y[sample])
        values = weights @ columns
    value_count = len(np.unique(values))
    errors = []
    if not is_joined and indices[0] not in data.levels:
        errors.append(column_rules.compute_ordered_error(values, target))
    if not errors or (weights is None and value_count <= _MAX_CODE_COUNT):
        errors.append(column_rules.compute_lookup_error(values, target, _get_units(data, rows)))
    relative_error = min(errors) / column_rules.compute_guess_error(target)
    size = _count_informative_rows(target, None if data.groups is None else data.groups[rows])
    if is_regression:
        is_leak = _is_rank_error_small(relative_error, size, len(indices))
    elif weights is None and relative_error == 0 and value_count == len(np.unique(target)):
        is_leak = size >= _MIN_RECODED_ROWS
    else:
        is_leak = _is_class_error_small(relative_error, size, len(indices))
    return Leak(indices, weights, relative_error, len(rows)) if is_leak else None


def _get_target(data: ms.Dataset, rows: Ints) -> np.ndarray:
    is_regression = isinstance(data, ms.RegressionData)
    return compute_centred_ranks(data.unscaled_y[rows]) if is_regression else data.y[rows]


def _get_units(data: ms.Dataset, rows: Ints) -> Ints:
    return rows if data.groups is None else data.groups[rows]


def _is_class_error_small(relative_error: float, size: float, term_count: int) -> bool:
    """Bound the error count, whose square root has a standard error of ½, from above."""
    if term_count > 1 and relative_error > _MAX_CLASS_ERROR / _COMBINATION_FACTOR:
        return False
    error_count = relative_error * size + term_count - 1  # a fitted weight can hide an error
    return (math.sqrt(error_count) + 1) ** 2 <= _MAX_CLASS_ERROR * size


def _is_rank_error_small(relative_error: float, size: float, term_count: int) -> bool:
    """Bound the absolute error, whose logarithm has a variance near 1 / size, from above."""
    limit = _MAX_RANK_ERROR / (_COMBINATION_FACTOR if term_count > 1 else 1)
    return size >= _MIN_ROWS_PER_TERM * term_count and (
        relative_error * math.exp(2 / math.sqrt(size)) <= limit
    )


def _count_informative_rows(target: np.ndarray, groups: Ints | None) -> float:
    """Return how many rows differ from the most frequent target, divided by its design effect."""
    count = float(len(target) - np.unique(target, return_counts=True)[1].max())
    if groups is None:
        return count
    effects = compute_design_effects(encode_target(target), groups)
    return count / float(effects.mean() if target.dtype.kind == "f" else effects[target].mean())


def _mark_valid_rows(data: ms.Dataset, indices: Ints) -> Bools:
    """Mark the rows without an imputed or extreme cell in these columns or in the target."""
    is_valid = np.ones(data.n_rows, bool)
    for cells in data.extreme_cells:
        # An extreme cell does not affect a rule on the order of one column.
        if cells.column is None or (len(indices) > 1 and cells.column in indices):
            is_valid[cells.rows] = False
    if (missing := data.missing_cells) is not None:
        is_used = np.isin(missing.column_indices, data.column_indices[indices])
        is_valid[missing.mask[:, is_used].indices] = False
    return is_valid


def _sample_rows(data: ms.Dataset, rows: Ints) -> Ints:
    """Return a sample of ``rows`` that does not depend on their order, with rare classes whole."""
    if len(rows) <= _MAX_SAMPLE_SIZE:
        return rows
    rows = rows[data.row_keys[rows].argsort()]
    if isinstance(data, ms.RegressionData):
        return rows[:_MAX_SAMPLE_SIZE]
    y = data.y[rows]
    classes = np.unique(y)
    return np.concatenate([rows[y == code][: _MAX_SAMPLE_SIZE // len(classes)] for code in classes])


def _read_columns(data: ms.Dataset, indices: Ints, rows: Ints) -> Floats:
    if data.is_sparse:
        return np.asarray(data.stored[indices][:, rows].toarray())
    is_whole = len(rows) == data.n_rows
    return data.columns[indices] if is_whole else data.columns[np.ix_(indices, rows)]
