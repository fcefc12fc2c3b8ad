import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.regression import SMOOTHNESS


@ms.measure(like=SMOOTHNESS, expectation=lambda data: 2 * data.y.var(ddof=1))
def s3(
    data: ms.RegressionData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Error of the nearest neighbour.

    The mean squared difference in y between each row and its nearest other row: the leave-one-out
    error.

    High: A row's nearest neighbour predicts its target poorly.
    Caution: Irrelevant features raise it, and one extreme target makes all other errors look small.
    """
    span = np.ptp(data.y) ** 2
    return geometry.mean_over_rows(
        data, lambda rows: geometry.neighbours(data, 1, rows).errors, sample, rng, span
    )
