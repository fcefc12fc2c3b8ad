import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import geometry
from measurand_complexity.hardness import HARDNESS, K
from measurand_complexity.numerics.class_distances import compute_label_doubts


@ms.measure(
    like=HARDNESS, source="Our own extension of N2; Ho and Basu (2002), doi:10.1109/34.990132"
)
def label_doubt(
    data: ms.ClassificationData,
    k: K = 10,
    sample: geometry.Sample = None,
    *,
    rng: np.random.Generator,
) -> ms.Score:
    """Doubt about each row's label.

    The mean of w/(w + o). w is a row's mean distance to the k nearest other rows of its class, and
    o is the smallest such mean for another class.

    High: Above 1/2, a row looks more like another class than its own.
    Caution: Where classes overlap, or in a small class, many correct labels score high too.
    """
    suggested = np.full(data.n_rows, np.nan)

    def score_rows(rows: geometry.Rows) -> Floats:
        result = compute_label_doubts(data, k, rows)
        suggested[rows] = np.where(result.is_doubted, result.nearest_other_classes, np.nan)
        return result.values

    score = geometry.mean_over_rows(data, score_rows, sample, rng)
    score.details["suggested_class"] = suggested
    return score
