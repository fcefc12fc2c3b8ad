import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.prefix_overlap import compute_mean_top_sizes, select_top
from measurand_stability.numerics.ranking_entries import require_n_features, require_weights
from measurand_stability.rankings import KRISHNA, TOP_K, Top


def _compute_expectation(rankings: ms.Rankings, k: int) -> Floats:
    top = select_top(rankings, k)
    signs = np.sign(require_weights(rankings)[top.entries])
    counts = [top.layout.sum_by_run(top.probabilities * (signs == sign)) for sign in (1, -1)]
    shared = sum(np.outer(count, count) for count in counts) / require_n_features(rankings)
    return shared / compute_mean_top_sizes(rankings, k)


@ms.measure(like=TOP_K, needs=["values"], source=KRISHNA, expectation=_compute_expectation)
def sign_agreement(rankings: ms.Rankings, k: Top = 10) -> Floats:
    """Overlap of the top k, with equal signs.

    The mean over pairs of runs of X/√(n·n'). X counts the features that are among the best k of
    both runs and have the same sign in both, on average over the ways to break ties.

    High: The top features are the same, with the same signs.
    Caution: For importances that are never negative it equals `top_overlap`.
    """
    top = select_top(rankings, k)
    signs = np.sign(require_weights(rankings)[top.entries])
    shared = sum(
        top.layout.compute_inner_products(top.probabilities * (signs == sign)) for sign in (1, -1)
    )
    return shared / compute_mean_top_sizes(rankings, k)
