import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.prefix_overlap import compute_mean_top_sizes, select_top
from measurand_stability.numerics.ranking_entries import require_n_features
from measurand_stability.rankings import KRISHNA, TOP_K, Top


def _compute_expectation(rankings: ms.Rankings, k: int) -> Floats:
    return compute_mean_top_sizes(rankings, k) / require_n_features(rankings)


@ms.measure(like=TOP_K, source=KRISHNA, expectation=_compute_expectation)
def top_overlap(rankings: ms.Rankings, k: Top = 10) -> Floats:
    """Overlap of the top k.

    The mean over pairs of runs of X/√(n·n'). X counts the features among the best k of both runs,
    on average over the ways to break ties.

    High: The runs have the same best features, in any order.
    Caution: It is high by chance where k is near the number of features.
    """
    top = select_top(rankings, k)
    return top.layout.compute_inner_products(top.probabilities) / compute_mean_top_sizes(
        rankings, k
    )
