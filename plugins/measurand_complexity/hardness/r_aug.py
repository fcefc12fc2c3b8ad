import math

import numpy as np

import measurand as ms
from measurand_complexity.hardness import CLASS_OVERLAP, K
from measurand_complexity.numerics.neighbour_votes import (
    count_under_null,
    count_votes,
    get_majority_size,
)


def _compute_expectation(data: ms.ClassificationData, k: int) -> float:
    sizes, n_classes = np.unique(data.class_sizes, return_counts=True)
    majority_probability = count_under_null(data, k, sizes).compute_probability(
        get_majority_size(data, k)
    )
    n_pairs = np.outer(n_classes, n_classes) - np.diag(n_classes)
    total = (n_pairs * majority_probability * sizes / np.add.outer(sizes, sizes)).sum()
    return total / math.comb(len(data.classes), 2)


@ms.measure(
    like=CLASS_OVERLAP,
    source="Borsos et al. (2018), Pattern Analysis and Applications 21(2), 381-395",
    expectation=_compute_expectation,
    interval=False,  # with a class ratio of 9:1, coverage was only 80%
)
def r_aug(data: ms.ClassificationData, k: K = 5) -> float:
    """Augmented R-value.

    The mean over pairs of classes of (N'·R + N·R')/(N + N'). N is the size of one class, and R is
    the fraction of its rows with over k/2 of their k nearest in the other. A prime swaps the two.

    High: Small classes lie inside large ones.
    Caution: With many classes few pairs are adjacent, and it is always low.
    """
    class_votes = count_votes(data, k)
    rows, classes = (class_votes.nearer + class_votes.tied).nonzero()
    majority_probability = class_votes.count_class(rows, classes).compute_probability(
        get_majority_size(data, k)
    )
    n_a = data.class_sizes[data.y[rows]]
    n_c = data.class_sizes[classes]
    terms = majority_probability / n_a * n_c / (n_a + n_c)
    return terms[classes != data.y[rows]].sum() / math.comb(len(data.classes), 2)
