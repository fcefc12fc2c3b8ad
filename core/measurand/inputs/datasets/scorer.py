"""Detect uninformative values of dataset measures, and add variance that half-samples miss."""

import math
from functools import cached_property

import numpy as np
from attrs import evolve

from measurand.arrays import Floats
from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.datasets.extreme_values import describe_extreme_cells
from measurand.inputs.datasets.replicates import HALF_COUNT
from measurand.spec.chance import Expectation, Scale
from measurand.spec.input import draw_null_sample, intermediate
from measurand.spec.scorer import Scorer, ScoreTransform

# As fractions of a measure's range: the distance from its best value within which a value is
# tested against permuted targets, and the difference that is negligible.
_NEAR_BEST_FRACTION = 0.1
_NEGLIGIBLE_FRACTION = 0.005
# For an unbounded measure, only rounding error is negligible.
_ABSOLUTE_TOLERANCE = 1e-9
# A permuted target counts as equally easy up to this multiple of the distance from the best value.
_MAX_DISTANCE_RATIO = 1.1
# Tables of five times this many rows are first tested on a sample of this size, if it has enough
# rows per class.
_SMALL_SAMPLE_SIZE = 400
_MIN_ROWS_PER_CLASS = 40
# With fewer cells, permuting the full table is as fast as sampling.
_MIN_CELLS_TO_SAMPLE = 50_000
# Tables of this many rows are next tested on a sample of one eighth.
_MIN_ROWS_FOR_LARGE_SAMPLE = 16_000
# Halves that fit perfectly have no variance. This fraction of their distance from the value
# replaces the standard error.
_DRIFT_FRACTION = 0.6


class DatasetScorer(Scorer, takes=Dataset):
    """Scores the measures of datasets, detects uninformative values, and widens intervals.

    Examples
    --------
    >>> import measurand as ms
    >>> ms.Registry.installed().get("classification.n3").scorer is ms.DatasetScorer
    True
    """

    data: Dataset

    def build_scale(self, expectation: Expectation) -> Scale:
        scale = super().build_scale(expectation)
        if expectation.draws is None:
            return scale
        # Otherwise noise would typically get a corrected value of 1.
        is_perfect = self._compute_distance_to_best(expectation.draws) <= _ABSOLUTE_TOLERANCE * abs(
            scale.denominator
        )
        return evolve(
            scale, denominator=np.where(is_perfect.mean(axis=0) > 0.5, np.nan, scale.denominator)
        )

    def explain_undefined_value(self) -> str:
        if math.isnan(self.scores[0]):
            return super().explain_undefined_value()
        return "Most permuted targets reach the best score, so the correction divides by zero."

    def find_distortions(self) -> dict[str, str]:
        defects = set(self.spec.sensitive_to)
        if self.data.metric is None and "features" not in self.spec.needs:
            defects.discard("extreme features")  # precomputed distances do not depend on them
        notes = describe_extreme_cells(self.data) if defects else {}
        return {defect: note for defect, note in notes.items() if defect in defects}

    def is_informative(self, by_chance: Floats) -> bool | None:
        if not self.spec.correctable or self.spec.best is None:
            return True
        distance = self._compute_distance_to_best(self.scores[0])
        if not distance <= _NEAR_BEST_FRACTION * (self._span or 1):
            return True
        if expectation := self.closed_form():
            return not self._is_equally_easy(
                self._compute_distance_to_best(expectation.mean[0]), distance
            )
        if not len(by_chance):
            return (
                True
                if any(map(self._is_significant_on_sample, self._choose_sample_sizes()))
                else None
            )
        permuted = self._compute_distance_to_best(by_chance)
        # Test prefixes of the draws, so that a correction's extra draws do not change the result.
        for count, is_significant in (
            (1, self._is_significant),
            (4, _is_outlier),
            (19, lambda *_: True),
        ):
            if len(permuted) < count:
                break
            if self._is_equally_easy(np.fmin.reduce(permuted[:count]), distance):
                return False
            if is_significant(permuted[:count], distance):
                return True
        return None

    def unseen_variance(self, value: float, variance: float, finish: ScoreTransform) -> float:
        # Fractions of rows are discrete, and near 0 the halves may underestimate their variance.
        is_fraction = self._span is not None and self.data.y.dtype.kind != "f"
        if not is_fraction:
            return super().unseen_variance(value, variance, finish)
        step = 1.5 * (self._span or 1) / self.data.n_groups
        return float(np.nan_to_num(finish(self.scores + step) - finish(self.scores))[0] ** 2)

    def drift_variance(
        self, value: float, variance: float, replicates: Floats, finish: ScoreTransform
    ) -> float:
        """Take the variance to be proportional to the distance from a bound, as for a count."""
        bounds = np.array(self.spec.bounds_on(self.data, "none" if self.spec.corrected else None))
        bounds = np.array([finish(np.array([bound]))[0] for bound in bounds[np.isfinite(bounds)]])
        if not (variance > 0 and np.isfinite(bounds).any()):
            return 0.0
        bound = bounds[np.nanargmin(abs(bounds - value))]
        distance = abs(value - bound)
        error = math.sqrt(variance)
        # Half the rows are easier to fit, so the halves can lie much nearer to the bound.
        half_distance = abs(replicates[:HALF_COUNT] - bound).mean()
        drift = max(0.0, distance - half_distance)
        step = math.sqrt(self.unseen_variance(value, variance, finish))
        drift_term = np.fmin(
            variance * drift / (half_distance + step), (_DRIFT_FRACTION * drift) ** 2
        )
        # The true value may lie two standard errors further from the bound than this one.
        return float(drift_term + variance * 2 * error / (distance + 2 * error))

    @cached_property
    def _span(self) -> float | None:
        low, high = self.spec.bounds_on(self.data, "none" if self.spec.corrected else None)
        return high - low if math.isfinite(high - low) else None

    @property
    def _tolerance(self) -> float:
        return _NEGLIGIBLE_FRACTION * self._span if self._span else _ABSOLUTE_TOLERANCE

    def _compute_distance_to_best(self, scores: Floats) -> Floats:
        best = self.spec.bounds_on(self.data)[0] if self.spec.sign < 0 else self.best[0]
        return np.asarray(self.spec.sign * (best - scores))

    def _is_equally_easy(self, permuted: Floats, distance: Floats) -> bool:
        return bool(permuted <= _MAX_DISTANCE_RATIO * distance + self._tolerance)

    def _is_significant(self, permuted: Floats, distance: Floats) -> bool:
        """Return whether one permutation is harder by more than sampling noise can explain."""
        noise = 1 / math.sqrt(_estimate_effective_size(self.data))
        # A measure without intervals depends on extremes, whose noise does not fall with n_rows.
        factor = min(3, max(1.3, 1 + 20 * noise)) if self.spec.interval else 3
        margin = self._tolerance * (min(10, 1 + 100 * noise) if self.spec.interval else 10)
        return bool(permuted[0] >= factor * distance + margin)

    def _choose_sample_sizes(self) -> list[int]:
        n_rows = self.data.n_rows
        n_classes = len(getattr(self.data, "classes", ()))
        is_large = (
            n_rows >= 5 * _SMALL_SAMPLE_SIZE
            and n_rows * self.data.n_features >= _MIN_CELLS_TO_SAMPLE
        )
        sizes = [_SMALL_SAMPLE_SIZE] if is_large else []
        if n_rows >= _MIN_ROWS_FOR_LARGE_SAMPLE:
            sizes.append(n_rows // 8)
        return [size for size in sizes if size >= n_classes * _MIN_ROWS_PER_CLASS]

    def _is_significant_on_sample(self, size: int) -> bool:
        """Test a large table on a sample. An effect that is significant there holds on all rows."""
        try:
            observed, permuted = (
                type(self)(self.spec, rows, self.options, self.entropy)
                for rows in _draw_sample_and_permutation(self.data, size)
            )
            null_distances = self._compute_distance_to_best(permuted.scores)
            return all(  # the full table first, as its value is cached
                observed._is_significant(
                    null_distances, self._compute_distance_to_best(scorer.scores[0])
                )
                for scorer in (self, observed)
            )
        except Exception:  # the measure may fail on a sample, which is only an optimization
            return False


def _is_outlier(permuted: Floats, distance: Floats) -> bool:
    """Return whether ``distance`` is an outlier among four permutations, on a log scale."""
    logarithms = np.log(permuted)
    return bool(logarithms.mean() - np.log(distance) > 8 * logarithms.std(ddof=1))


@intermediate
def _estimate_effective_size(data: Dataset) -> float:
    """Return the number of rows divided by the target's design effect, and at least `n_groups`.

    The design effect is the variance of the target's totals by group, relative to that of
    independent rows. Each class counts as an indicator column.
    """
    if (groups := data.groups) is None:
        return data.n_rows
    if data.y.dtype.kind == "f":
        deviations = (data.y - data.y.mean()) / np.ptp(data.y)
        design_effect = (np.bincount(groups, deviations) ** 2).sum() / (deviations**2).sum()
    else:
        shares = np.bincount(data.y) / data.n_rows
        sizes = np.bincount(groups)
        counts = np.unique(groups * len(shares) + data.y, return_counts=True)[1]
        # Σ (count − size · share)² over groups and classes, expanded to skip the empty cells.
        squares = counts @ counts - 2 * sizes[groups] @ shares[data.y]
        squares += (sizes @ sizes) * (shares @ shares)
        design_effect = squares / (data.n_rows * (1 - shares @ shares))
    return float(max(data.n_groups, data.n_rows / max(1, design_effect)))


@intermediate
def _draw_sample_and_permutation(data: Dataset, size: int) -> tuple[Dataset, Dataset]:
    rng = np.random.default_rng(0)
    # Whole groups could be too few, so the rows are drawn singly and keep their groups.
    ungrouped = data if data.groups is None else data.with_groups(np.arange(data.n_rows))
    sample = data.take(ungrouped.sample(size, rng))
    return sample, draw_null_sample(sample, rng)
