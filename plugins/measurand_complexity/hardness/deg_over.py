import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import geometry
from measurand_complexity.hardness import CLASS_OVERLAP, K
from measurand_complexity.numerics.neighbour_votes import (
    compute_expected_fraction,
    count_other_class_neighbours,
)


@ms.measure(
    like=CLASS_OVERLAP,
    source="Mercier et al. (2018), Intelligent Data Analysis (IDA 2018), 200-212",
    expectation=lambda data, k: compute_expected_fraction(data, k, 1),
)
def deg_over(
    data: ms.ClassificationData,
    k: K = 5,
    sample: geometry.Sample = None,
    *,
    rng: np.random.Generator,
) -> ms.Score:
    """Degree of overlap.

    The fraction of rows with any row of another class among their k nearest.

    High: Few rows lie in pure regions.
    Caution: One wrong label marks all its neighbours, so a little noise raises it greatly.
    """

    def score_rows(rows: geometry.Rows) -> Floats:
        return count_other_class_neighbours(data, k, rows).compute_probability(1)

    return geometry.mean_over_rows(data, score_rows, sample, rng)
