import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import geometry
from measurand_complexity.hardness import ARRUDA, HARDNESS


@ms.measure(like=HARDNESS, source=ARRUDA)
def local_set(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Fraction of a row's class outside its local set.

    The mean of 1 − L/n_y. L is the size of a row's local set: the row itself, and those strictly
    nearer to it than its enemy.

    High: Most rows have a row of another class close by.
    Caution: One wrong label shrinks the sets of all rows around it.
    """

    def score_rows(rows: geometry.Rows) -> Floats:
        max_sizes = 1 + geometry.count_eligible_classmates(data)[rows]
        return 1 - (1 + geometry.count_nearer(data, rows)) / max_sizes

    return geometry.mean_over_rows(data, score_rows, sample, rng)
