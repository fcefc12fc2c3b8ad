import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import geometry
from measurand_complexity.hardness import CLASS_OVERLAP, K
from measurand_complexity.numerics.neighbour_votes import (
    compute_expected_fraction,
    count_other_class_neighbours,
    get_majority_size,
)


@ms.measure(
    like=CLASS_OVERLAP,
    source="Anwar et al. (2014), Statistical Analysis and Data Mining 7(3), 194-211",
    expectation=lambda data, k: compute_expected_fraction(data, k, get_majority_size(data, k)),
)
def cm(
    data: ms.ClassificationData,
    k: K = 5,
    sample: geometry.Sample = None,
    *,
    rng: np.random.Generator,
) -> ms.Score:
    """Fraction of rows misclassified by their neighbours.

    The fraction of rows with over k/2 rows of other classes among their k nearest.

    High: A vote of neighbours often fails.
    Caution: A class of k/2 rows or fewer never has a majority of neighbours.
    """

    def score_rows(rows: geometry.Rows) -> Floats:
        return count_other_class_neighbours(data, k, rows).compute_probability(
            get_majority_size(data, k)
        )

    return geometry.mean_over_rows(data, score_rows, sample, rng)
