import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import geometry
from measurand_complexity.hardness import HARDNESS, SMITH, K
from measurand_complexity.numerics.neighbour_votes import (
    compute_mismatch_probability,
    count_other_class_neighbours,
)


@ms.measure(like=HARDNESS, source=SMITH, expectation=compute_mismatch_probability)
def kdn(
    data: ms.ClassificationData,
    k: K = 5,
    sample: geometry.Sample = None,
    *,
    rng: np.random.Generator,
) -> ms.Score:
    """k-disagreeing neighbours.

    The mean of b/k, where b counts the rows of other classes among a row's k nearest.

    High: The classes overlap.
    Caution: A large class hides a small one, so read the values per class too.
    """

    def score_rows(rows: geometry.Rows) -> Floats:
        return count_other_class_neighbours(data, k, rows).compute_mean() / geometry.clip_k(data, k)

    return geometry.mean_over_rows(data, score_rows, sample, rng)
