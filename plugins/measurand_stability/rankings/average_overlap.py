from functools import partial

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.prefix_overlap import (
    PrefixOverlaps,
    compute_formula_expectation,
    evaluate_formula,
)
from measurand_stability.rankings import FAGIN, TOP_K, Top


def _score_prefixes(k: int, prefix: PrefixOverlaps) -> Floats:
    overlaps = prefix.shared / np.sqrt(
        np.minimum(prefix.d, prefix.size_a) * np.minimum(prefix.d, prefix.size_b)
    )
    tail_sum = (k - len(prefix.d)) * overlaps[:, -1]
    return (overlaps.sum(axis=1) + tail_sum) / k


def _compute_expectation(rankings: ms.Rankings, k: int) -> Floats:
    return compute_formula_expectation(rankings, k, partial(_score_prefixes, k))


@ms.measure(like=TOP_K, source=FAGIN, expectation=_compute_expectation)
def average_overlap(rankings: ms.Rankings, k: Top = 10) -> Floats:
    """Average overlap down to rank k.

    The mean over pairs of runs, and over the depths d from 1 to k, of X_d/√(N·N'). X_d counts the
    features among the best d of both runs, on average over the ways to break ties. N and N' are d,
    or a run's length if that is less.

    High: The runs agree at the top, especially on the first ranks.
    Caution: It is high by chance where k is near the number of features.
    """
    return evaluate_formula(rankings, k, partial(_score_prefixes, k))
