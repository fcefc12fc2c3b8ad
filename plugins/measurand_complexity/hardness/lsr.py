import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import geometry
from measurand_complexity.hardness import ARRUDA, HARDNESS


@ms.measure(like=HARDNESS, source=ARRUDA)
def lsr(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Local set radius.

    The mean of 1 − min(1, e/f). e is a row's distance to its enemy, and f is that to the farthest
    row of its class. A row scores 1 where e is 0.

    High: Other classes are near, for the width of a row's own.
    Caution: One outlier raises it for its whole class.
    """

    def score_rows(rows: geometry.Rows) -> Floats:
        enemy = geometry.enemies(data, rows).distances
        ratio = enemy / geometry.farthest_friends(data, rows)
        return np.where(enemy > 0, 1 - np.minimum(1, ratio), 1.0)

    return geometry.mean_over_rows(data, score_rows, sample, rng)
