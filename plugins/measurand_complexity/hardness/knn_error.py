import math

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import INVARIANCES, geometry
from measurand_complexity.hardness import HARDNESS, K
from measurand_complexity.regression import SYMBOLS


@ms.measure(
    like=HARDNESS,
    symbols=SYMBOLS,
    source="Torquette et al. (2022), arXiv:2212.01897",
    invariant_to=INVARIANCES,
    sensitive_to=("extreme features", "extreme targets"),
    bounds=(0, math.inf),
    expectation=lambda data, k: data.y.var(ddof=1) * (1 + 1 / geometry.clip_k(data, k)),
)
def knn_error(
    data: ms.RegressionData, k: K = 5, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Error of the k nearest neighbours.

    The mean over rows of (y − m)², where m is the mean y of a row's k nearest rows.

    High: Rows that lie close together differ in their targets.
    Caution: Irrelevant features raise it too.
    """
    k = geometry.clip_k(data, k)

    def score_rows(rows: geometry.Rows) -> Floats:
        ties = geometry.ties_at(data, k, rows)
        n_tied, mean_tied, squared_deviations = ties.targets(data.y)
        n_slots = k - ties.is_nearer.sum(axis=1)
        total = data.y[ties.listed].sum(axis=1, where=ties.is_nearer) + n_slots * mean_tied
        # The variance of the sum of n_slots tied targets, sampled without replacement.
        variance = n_slots * squared_deviations / n_tied * (n_tied - n_slots) / (n_tied - 1).clip(1)
        return (data.y[rows] - total / k) ** 2 + variance / k**2

    return geometry.mean_over_rows(data, score_rows, sample, rng, span=np.ptp(data.y) ** 2)
