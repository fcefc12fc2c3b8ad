"""The replicates of a dataset from which an interval estimates the variance of a measure."""

from typing import Any, Self

import numpy as np
from attrs import frozen

from measurand.arrays import Bools, Floats, Ints, number_by_first_row, split_time
from measurand.errors import InputError
from measurand.inputs.datasets import storage
from measurand.inputs.datasets.tails import UpperTails
from measurand.inputs.design import Design
from measurand.inputs.scaling import ColumnScale, scale_to_unit_range
from measurand.spec.input import intermediate
from measurand.spec.subsets import Halves, Subsets

HALF_COUNT = 20
_TAIL_DRAW_COUNT = 8
_MIN_UNITS = 4
_TIME_BLOCK_COUNT = 8
_MAX_SPLIT_ATTEMPTS = 20


@frozen(eq=False)
class DatasetReplicates(Subsets):
    """Disjoint halves scaled as the full dataset, followed by all rows with redrawn tails.

    The halves give the variance that the bulk of the rows causes. Leaving out one row at a time
    would fail for counts. The redrawn tails give the variance that the extreme values cause.
    """

    halves: Halves
    #: For each draw of the tails, an exponential weight for each row and one for the threshold.
    tail_weights: Floats
    #: The number of independent rows, groups or blocks of time.
    unit_count: int

    @classmethod
    def draw_for_rows(
        cls, order: Ints, design: Design, y: np.ndarray, rng: np.random.Generator
    ) -> Self:
        """Draw for the rows in this canonical ``order``, so that the caller's does not matter."""
        if len(order) < _MIN_UNITS:
            raise InputError("An interval or test needs at least four rows.")
        units = _assign_units(design.take(order), len(order))
        if (unit_count := int(units.max()) + 1) < _MIN_UNITS:
            raise InputError(
                f"An interval or test needs at least four groups or times, but "
                f"{'time' if design.groups is None else 'groups'} has {unit_count}."
            )
        masks = [_draw_half_mask(units, y[order], rng) for _ in range(HALF_COUNT // 2)]
        halves = [np.sort(order[half]) for mask in masks for half in (mask, ~mask)]
        weights = rng.exponential(size=(_TAIL_DRAW_COUNT, len(order) + 1))
        weights[:, order] = weights[:, :-1].copy()
        return cls(Halves(halves), weights, unit_count)

    def __len__(self) -> int:
        return len(self.halves) + len(self.tail_weights)

    def positions(self, number: int) -> Ints:
        if number < len(self.halves):
            return self.halves.positions(number)
        return np.arange(self.tail_weights.shape[1] - 1)

    def take(self, data: Any, number: int) -> Any:
        if number >= len(self.halves):
            redrawn = _redraw_tails(data, self.tail_weights[number - len(self.halves)])
            # As in the halves, a covariance stays that of the full dataset.
            is_scaled = data.dissimilarity and data.dissimilarity.is_scaled
            return _refit_dissimilarity(redrawn) if is_scaled else redrawn
        half = data.take(self.positions(number))
        # Sparse columns are too many to model, so their ranges vary with the halves instead.
        if data.is_sparse and data.scaled_as_in_whole is None:
            return half._copy_with(scaled_as_in_whole=None)
        return half

    def variance(self, values: Floats, observed: float) -> float:
        half_values, tail_values = np.split(values, [len(self.halves)])
        return self.halves.variance(half_values, observed) + float(
            np.mean((tail_values - observed) ** 2)
        )

    @property
    def freedom(self) -> float:
        is_clustered = self.unit_count < self.tail_weights.shape[1] - 1
        return (
            min(self.halves.freedom, self.unit_count - 1) if is_clustered else self.halves.freedom
        )


def _assign_units(design: Design, row_count: int) -> Ints:
    """Return each row's sampling unit: its group, a block of consecutive times, or itself."""
    if design.groups is not None:
        return number_by_first_row(design.groups)
    if design.time is not None:
        return split_time(design.time, _TIME_BLOCK_COUNT)
    return np.arange(row_count)


def _draw_half_mask(units: Ints, y: np.ndarray, rng: np.random.Generator) -> Bools:
    """Split the units at random. Few groups often leave a half with one target, so try again."""
    unit_count = units.max() + 1
    for _ in range(_MAX_SPLIT_ATTEMPTS):
        mask: Bools = (rng.permutation(unit_count).argsort() < (unit_count + 1) // 2)[units]
        if unit_count == len(units) or (np.ptp(y[mask]) and np.ptp(y[~mask])):
            return mask
    raise InputError(
        "An interval or test splits the groups or times in halves, but too few of them have "
        "different targets for both halves to vary."
    )


def rescale_dataset(data: Any) -> Any:
    """Return the same rows, scaled by their own ranges."""
    return _refit_dissimilarity(data._copy_with(scaled_as_in_whole=None, **scale_target(data)))


def scale_target(data: Any) -> dict[str, Any]:
    """Return the fields that change when a numeric target is scaled to [0, 1], if it is to be."""
    if not (data.normalize and data.y.dtype.kind == "f"):
        return {}
    offset, factor = data.target_scale
    low, high = float(data.y.min()), float(data.y.max())
    return {
        "y": scale_to_unit_range(data.y[None])[0],
        "target_scale": (offset + factor * low, factor * (high - low)),
    }


def _refit_dissimilarity(data: Any) -> Any:
    """Return the dataset with the metric's parameters estimated from its present columns."""
    if data.dissimilarity is None or not data.dissimilarity.is_fitted:
        return data
    return data._copy_with(dissimilarity=data.dissimilarity.fit(data))


def _redraw_tails(data: Any, weights: Floats) -> Any:
    y, columns = data.y, data.stored
    is_regression = y.dtype.kind == "f"
    if is_regression:
        [y] = _replace_extremes(y[None], _fit_target_tails(data), weights)
    if not data.is_sparse and data.features is not None:
        columns = _replace_extremes(columns, _fit_feature_tails(data), weights)
        columns[list(data.levels)] = data.stored[list(data.levels)]
    extremes = storage.compute_extremes(columns)
    if is_regression and data.normalize:
        # New values would add noise to a close fit, so only the ranges that they give are used.
        y = (data.y - y.min()) * np.ptp(data.y) / np.ptp(y)
        return data._copy_with(
            y=y,
            scaled_as_in_whole=data.scaled_as_in_whole
            or ColumnScale.from_extremes(*extremes, columns),
        )
    return data._copy_with(y=y, stored=columns, ends=extremes)


@intermediate
def _fit_feature_tails(data: Any) -> tuple[UpperTails, UpperTails]:
    return UpperTails.fit(data.stored), UpperTails.fit(-data.stored)


@intermediate
def _fit_target_tails(data: Any) -> tuple[UpperTails, UpperTails]:
    return UpperTails.fit(data.y[None]), UpperTails.fit(-data.y[None])


def _replace_extremes(
    columns: Floats, tails: tuple[UpperTails, UpperTails], weights: Floats
) -> Floats:
    replaced = columns.copy()
    for sign, tail in zip((1, -1), tails, strict=True):
        values = sign * tail.draw_values(weights[:-1], weights[-1])
        np.put_along_axis(replaced, tail.rows, values, axis=1)
    return replaced
