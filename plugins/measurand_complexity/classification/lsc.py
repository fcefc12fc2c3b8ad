import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import geometry
from measurand_complexity.classification import NEIGHBOURHOOD, SURVEY


@ms.measure(
    like=NEIGHBOURHOOD,
    source=f"Leyva, González and Pérez (2014), IEEE TKDE 27(2), 354-367; {SURVEY}",
)
def lsc(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Local set cardinality.

    1 − (1/n²) Σ size of each row's local set: the row itself, and those strictly nearer to it than
    its enemy.

    High: Most rows have a row of another class close by.
    Caution: Even well-separated classes of equal size score 1 − 1/classes, and a wrong label raises
    it greatly.
    """

    def score_rows(rows: geometry.Rows) -> Floats:
        max_sizes = 1 + geometry.count_eligible(data)[rows]
        return 1 - (1 + geometry.count_nearer(data, rows)) / max_sizes

    return geometry.mean_over_rows(data, score_rows, sample, rng)
