import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity import geometry
from measurand_complexity.hardness import CLASS_OVERLAP, K
from measurand_complexity.numerics.neighbour_votes import count_votes
from measurand_complexity.numerics.row_scores import average_row_values

_BATCH_CELLS = 2**22


@ms.measure(like=CLASS_OVERLAP, source="Lu et al. (2019), arXiv:1901.10173", bounds=(-1, 1))
def bi3(data: ms.ClassificationData, k: K = 5) -> ms.Score:
    """Bayes imbalance impact index.

    The mean gain from equal priors in the smallest class, singleton classes excluded. A row's gain
    is (p_y/n_y) / Σ(p_c/n_c) − p_y, summed over the classes. p_c is the fraction of class c among
    its k nearest rows, or as many as include one of its class, and p_y is that of its own class.

    High: Rebalancing the classes may help.
    Caution: Classes of one size give 0, however much they overlap.
    """
    sizes = data.class_sizes[data.y]
    has_classmate = geometry.count_eligible_classmates(data) > 0
    own, weighted = _compute_class_shares(data, k)
    gains = np.where(has_classmate, own / sizes / weighted - own, np.nan)
    details = average_row_values(data, gains).details
    return ms.Score(gains[has_classmate & (sizes == sizes[has_classmate].min())].mean(), **details)


def _compute_class_shares(data: ms.ClassificationData, k: int) -> tuple[Floats, Floats]:
    """Return each row's p_y and Σ(p_c/n_c)."""
    class_votes = count_votes(data, k)
    weights = 1 / data.class_sizes
    own = class_votes.count_class(np.arange(data.n_rows), data.y).compute_mean() / class_votes.k
    weighted = class_votes.compute_class_shares() @ weights
    isolated_rows = np.flatnonzero((own == 0) & (geometry.count_eligible_classmates(data) > 0))
    step = max(1, _BATCH_CELLS // len(weights))
    for start in range(0, len(isolated_rows), step):
        rows = isolated_rows[start : start + step]
        nearer, tied = geometry.classes_within(data, rows, geometry.friends(data).distances[rows])
        counts = nearer + tied / tied.sum(axis=1, keepdims=True)
        shares = counts / counts.sum(axis=1, keepdims=True)
        own[rows] = shares[np.arange(len(rows)), data.y[rows]]
        weighted[rows] = shares @ weights
    return own, weighted
