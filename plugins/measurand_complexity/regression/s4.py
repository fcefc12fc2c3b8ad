import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.numerics.least_squares import find_adjacent_rows
from measurand_complexity.regression import SMOOTHNESS

# A small sample can miss rare large errors, so small tables are redrawn within these limits.
_MAX_DRAWS = 16
_MAX_POINTS = 2**11
_MAX_CELLS = 2**17


@ms.measure(like=SMOOTHNESS, needs=["metric"], ignores=["groups"])
def s4(
    data: ms.RegressionData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Non-linearity of the nearest neighbour.

    The mean squared error of predicting y from the nearest row, on one random point between each
    two rows that are adjacent in y.

    High: Rows with other targets lie between rows with similar ones.
    Caution: With many features a point stays nearest to its own two rows, so noise scores near 0.
    """
    n_pairs = data.n_rows - 1
    n_points = min(_MAX_POINTS, _MAX_CELLS // len(data.column_names))
    n_draws = int(np.clip(n_points // n_pairs, 1, _MAX_DRAWS))
    first, second = (np.tile(rows, n_draws) for rows in find_adjacent_rows(data))
    blend = geometry.Blend(first, second, rng.random(len(first)))
    if sample is not None and sample < n_pairs:
        errors = geometry.errors_between(data, geometry.some_points(blend, sample, rng))
        return ms.Score(errors.mean(), mc_error=geometry.error_of_mean(errors, np.ptp(data.y) ** 2))
    with geometry.offering_a_sample(data, sample):
        errors = geometry.errors_between(data, blend).reshape(n_draws, n_pairs)
    # A single draw slightly overestimates the variance, as it includes that between pairs.
    variance = errors.var(axis=0, ddof=1).mean() if n_draws > 1 else errors.var()
    return ms.Score(errors[0].mean(), mc_error=np.sqrt(variance / n_pairs))
