"""Redraw the most extreme values of columns from a generalized Pareto model of their tails.

Subsets of the rows cannot show what a new sample's extremes would be, and these set the scale of
each column. The model extrapolates them from how fast the observed tail decays.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from measurand.arrays import Floats, Ints

_GRID_SIZE = 30


class UpperTails(NamedTuple):
    """The largest values of each column. Every array has a row for each column."""

    #: Their row indices, largest first.
    rows: Ints
    #: The next largest value, and by how much each exceeds it.
    threshold: Floats
    excesses: Floats
    #: The shape ξ, and −ξ/σ, which is the reciprocal of the upper endpoint if ξ < 0.
    shape: Floats
    theta: Floats

    @classmethod
    def fit(cls, columns: Floats) -> Self:
        """Fit the 2√n largest values, by the estimator of Zhang and Stephens (2009)."""
        row_count = columns.shape[1]
        tail_size = min(int(2 * math.sqrt(row_count)), (row_count - 1) // 2)
        rows = np.argpartition(columns, -tail_size - 1)[:, -tail_size - 1 :]
        rows = np.take_along_axis(rows, np.argsort(-np.take_along_axis(columns, rows, 1)), 1)
        values = np.take_along_axis(columns, rows, 1)
        threshold = values[:, -1:]
        excesses = values[:, :-1] - threshold
        return cls(rows[:, :-1], threshold, excesses, *_fit_generalized_pareto(excesses))

    def draw_values(self, row_weights: Floats, threshold_weight: float) -> Floats:
        """Return new values for `rows`, in the same order and with the same ties.

        The weights are standard exponential draws, whose normalized cumulative sums are the order
        statistics of a uniform sample. Columns with the same extreme rows therefore move together.
        """
        is_tail = self.excesses > 0
        totals = np.pad(row_weights[self.rows] * is_tail, ((0, 0), (1, 0))).cumsum(axis=1)
        starts, stops = _find_tie_bounds(self.excesses)
        before, after = (np.take_along_axis(totals, bound, 1) for bound in (starts, stops))
        survival = before + (after - before) / (stops - starts)
        survival /= totals[:, -1:] + threshold_weight
        with np.errstate(divide="ignore", invalid="ignore"):
            excesses = -np.expm1(-self.shape * np.log(survival)) / self.theta
        return self.threshold + np.where(is_tail, excesses, 0)


@np.errstate(divide="ignore", invalid="ignore")  # a column may have no excess
def _fit_generalized_pareto(excesses: Floats) -> tuple[Floats, Floats]:
    """Return ξ and θ for descending excesses, of which those that are 0 do not count."""
    counts = np.count_nonzero(excesses, axis=1, keepdims=True)
    lower_quartile = np.take_along_axis(excesses, 3 * counts // 4, 1)

    def estimate_shape(theta: Floats) -> Floats:
        return np.asarray(np.log1p(-theta * excesses).sum(axis=1, keepdims=True) / counts)

    steps = 1 - np.sqrt(_GRID_SIZE / (np.arange(_GRID_SIZE) + 0.5))
    grid = 1 / excesses[:, :1] + steps / (3 * lower_quartile)
    shapes = np.hstack([estimate_shape(theta[:, None]) for theta in grid.T])
    log_likelihood = counts * (np.log(-grid / shapes) - shapes - 1)
    weights = np.nan_to_num(np.exp(log_likelihood - np.fmax.reduce(log_likelihood, 1)[:, None]))
    theta = (weights * grid).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    return estimate_shape(theta), theta


def _find_tie_bounds(values: Floats) -> tuple[Ints, Ints]:
    """Return for each entry of sorted rows the start and stop index of its run of equal values."""
    width = values.shape[1]
    indices = np.arange(width)
    is_boundary = np.diff(values, prepend=np.inf, append=-np.inf) != 0
    starts = np.maximum.accumulate(np.where(is_boundary[:, :-1], indices, 0), axis=1)
    stops = np.where(is_boundary[:, 1:], indices + 1, width)
    return starts, np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1]
