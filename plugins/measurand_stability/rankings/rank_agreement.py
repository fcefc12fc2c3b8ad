import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.prefix_overlap import (
    PrefixOverlaps,
    compute_formula_expectation,
    evaluate_formula,
)
from measurand_stability.rankings import KRISHNA, TOP_K, Top


def _score_prefixes(prefix: PrefixOverlaps) -> Floats:
    return prefix.same.sum(axis=1) / np.sqrt(prefix.size_a * prefix.size_b)[:, 0]


@ms.measure(
    like=TOP_K,
    source=KRISHNA,
    expectation=lambda rankings, k: compute_formula_expectation(rankings, k, _score_prefixes),
)
def rank_agreement(rankings: ms.Rankings, k: Top = 10) -> Floats:
    """Agreement on each of the top k ranks.

    The mean over pairs of runs of X/√(n·n'). X counts the ranks up to k at which both runs have the
    same feature, on average over the ways to break ties.

    High: The best features keep their exact order.
    Caution: One new feature at the top shifts all the others, and can take it to 0.
    """
    return evaluate_formula(rankings, k, _score_prefixes)
