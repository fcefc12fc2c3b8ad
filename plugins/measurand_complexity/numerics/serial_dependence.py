"""Detect that consecutive rows are more alike than rows some way apart."""

import math

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints, number_by_first_row
from measurand_complexity import geometry

# The z-score is conservative, as it ignores that each row is in a near and in a far pair.
_MIN_Z_SCORE = 3.5
#: The smallest mean log ratio of far to near distances that counts.
_MIN_EFFECT = 0.01
# The far lag is up to this many rows, or this fraction of a long sequence. A longer one would
# mistake the trend of a sorted table for dependence.
_FAR_LAG = 14
_FAR_LAG_FRACTION = 0.03
#: A column is sorted if this fraction of its changes have one direction.
_SORTED_FRACTION = 0.9
_MAX_WIDTH = 256
_MAX_PAIRS = 5_000


@ms.shared_with_draws
def has_serial_dependence(data: ms.Dataset) -> bool:
    """Test the rows in the caller's order, within each class and batch.

    It is False if groups or times are given, since those say how the rows depend on each other.
    """
    if data.groups is not None or data.time is not None:
        return False
    strata = _stratify_rows(data, by_class=True)
    order = strata.argsort(kind="stable")
    sizes = np.bincount(strata)[strata[order]]
    lags = np.maximum(np.minimum(_FAR_LAG, sizes // 3), _FAR_LAG_FRACTION * sizes).astype(int)
    lags -= np.arange(data.n_rows) % (lags // 2 + 1)  # one lag could match a period, such as a week
    ends = strata[order].searchsorted(strata[order], "right")
    starts = np.flatnonzero((lags > 1) & (np.arange(data.n_rows) + lags < ends))
    if len(starts := starts[:: len(starts) // _MAX_PAIRS + 1]) < _FAR_LAG:
        return False
    points = _standardize_features(data)
    keys = np.column_stack([points, data.y])
    near, far = (keys[order[starts + lag]] - keys[order[starts]] for lag in (1, lags[starts]))
    # Sorting independent rows by a column makes neighbours alike in all that it predicts.
    is_sorted = abs(np.sign(near).sum(axis=0)) > _SORTED_FRACTION * (near != 0).sum(axis=0)
    slopes = np.linalg.lstsq(far[:, is_sorted], far[:, :-1])[0]
    near, far = (
        np.linalg.norm(steps[:, :-1] - steps[:, is_sorted] @ slopes, axis=1)
        for steps in (near, far)
    )
    floor = 0.1 * far.mean() + 1e-6  # for duplicate rows
    effects = np.log((far + floor) / (near + floor))
    standard_error = effects.std() / math.sqrt(len(effects))
    return bool(effects.mean() > max(_MIN_EFFECT, _MIN_Z_SCORE * standard_error))


@ms.intermediate
def get_sequences(data: ms.Dataset) -> Ints:
    """Return each row's sequence: its batch, and its class unless a series runs through those."""
    return _stratify_rows(data, by_class=not is_one_series(data))


def is_one_series(data: ms.Dataset) -> bool:
    """Return whether a change of class moves the features no further than other steps do."""
    if not isinstance(data, ms.ClassificationData):
        return True
    changes = np.flatnonzero(np.diff(data.y))
    rows = np.concatenate(data.class_rows)
    far_rows = np.concatenate([np.roll(each, len(each) // 3) for each in data.class_rows])
    near, far = (
        np.median(geometry.distances(data, *pair))
        for pair in ((rows[:-1], rows[1:]), (rows, far_rows))
    )
    # A change counts as much as its shorter run, or a few wrong labels would decide.
    run_lengths = np.diff([-1, *changes, data.n_rows - 1])
    weights = np.minimum(run_lengths[:-1], run_lengths[1:])
    across = np.median(geometry.distances(data, changes, changes + 1).repeat(weights))
    return bool(across < (near + far) / 2)


def _stratify_rows(data: ms.Dataset, by_class: bool) -> Ints:
    strata = np.zeros(data.n_rows, np.int64) if data.batches is None else data.batches
    if by_class and isinstance(data, ms.ClassificationData):
        strata = strata * len(data.classes) + data.y
    return number_by_first_row(strata)


def _standardize_features(data: ms.Dataset) -> Floats:
    """Return dense features of unit variance. Those of a wide table are randomly projected."""
    points = data.coordinates() if data.is_sparse or not data.levels else data.X
    if (width := points.shape[1]) > _MAX_WIDTH or data.is_sparse:
        points = points @ np.random.default_rng(0).standard_normal((width, _MAX_WIDTH // 4))
    deviations = points.std(axis=0)
    return points / np.where(deviations > 0, deviations, 1)
