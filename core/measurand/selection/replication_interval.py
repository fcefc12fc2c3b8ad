"""The sampling error of replication, estimated from the runs on one dataset.

Write a measure as an inner product <f(A), f(B)> of the runs on two halves. If a new dataset moves
the mean of f by e, the replication moves by 2<f, e> + <e, e>. The halves of a split are independent
samples, so d = (f(A) − f(B))/2 varies at least as much as e. The inner products of d follow from
the scores between the runs of different splits.
"""

import math
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from measurand.arrays import Floats
from measurand.spec.results import Interval, Result

# Chosen on the tuning designs of docs/examples/replication_coverage.py.
_FADE_EXPONENT = 3


class DatasetError(NamedTuple):
    """How much a new dataset moves the replication."""

    #: The variance of all terms but the largest square in <e, e>.
    variance: float
    #: The weight of that square. Correlated features make it dominate.
    leading_eigenvalue: float


def estimate_dataset_error(scores: Floats, split_values: Floats, self_score: float) -> DatasetError:
    """Estimate from the runs x runs matrix, in which runs 2i and 2i + 1 are one split's halves.

    ``split_values`` are the scores between the halves of each split, and ``self_score`` is that of
    a run with itself.
    """
    split_count = len(scores) // 2
    by_split = scores.reshape(split_count, 2, split_count, 2).copy()
    by_split[np.arange(split_count), :, np.arange(split_count)] = np.nan
    # How much better the first half of a split agrees with each other run than the second does.
    contrasts = np.nan_to_num(by_split[:, 0] - by_split[:, 1])
    slopes = contrasts.mean(axis=2).sum(axis=1) / (split_count - 1)
    gram = (contrasts[..., 0] - contrasts[..., 1]) / 4 / (split_count - 1)
    second, leading = np.sort(abs(np.linalg.eigvalsh(gram)))[-2:]

    # Runs of different splits share half their rows, so their mean excess over the replication is
    # E<e, e>. Its ratio to E<d, d> is how much d overstates e on average over all directions.
    # That average does not hold for one dominant direction, so the reduction fades as one emerges.
    excess = np.ma.masked_invalid(by_split).mean() - split_values.mean()
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.clip(2 * np.ma.filled(excess, np.nan) / (self_score - split_values.mean()), 0, 1)
        factor = np.nan_to_num(1 - (1 - ratio) * (second / leading) ** _FADE_EXPONENT, nan=1)
    # One split's variance approximates the smaller squares in <e, e>.
    variance = np.mean(slopes**2) + split_values.var(ddof=1)
    return DatasetError(float(factor * variance), float(factor * leading))


def build_interval(
    result: Result,
    dataset_error: DatasetError,
    split_variance: float,
    degrees_of_freedom: float,
    confidence: float,
    bounds: tuple[float, float],
) -> Interval:
    """Return the interval, whose limits allow for a variance that depends on the true value.

    ``split_variance`` is the variance of the mean over the splits of one dataset.
    """
    t = stdtrit(degrees_of_freedom, (1 + confidence) / 2)
    value = result.value
    lower_bound, upper_bound = bounds
    eigenvalue = dataset_error.leading_eigenvalue
    first_order_error = math.sqrt(dataset_error.variance + split_variance)
    error = math.sqrt(first_order_error**2 + 2 * eigenvalue**2)
    # Toward more agreement: a step of t standard errors along the leading direction.
    margin_toward_best = t * first_order_error + max(t**2 - 1, 0) * eigenvalue
    # Toward less: halves that agree almost perfectly also vary little. As in the score interval of
    # a Poisson count, the variance is proportional to the distance from the best value.
    distance_to_best = value - lower_bound if result.best == "low" else upper_bound - value
    shift = (t * error) ** 2 / (2 * max(distance_to_best, error))
    margin_toward_worst = shift + math.hypot(t * error, shift)
    lower_margin, upper_margin = (
        (margin_toward_best, margin_toward_worst)
        if result.best == "low"
        else (margin_toward_worst, margin_toward_best)
    )
    if result.best is None:
        lower_margin = upper_margin = max(margin_toward_best, margin_toward_worst)
    low = max(value - lower_margin, min(lower_bound, value))
    high = min(value + upper_margin, max(upper_bound, value))
    return Interval(value, float(low), float(high), confidence, error, result)
