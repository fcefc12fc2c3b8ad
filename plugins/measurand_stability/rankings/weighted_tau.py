import numpy as np
lazy from scipy.special import digamma

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import kernel
from measurand_stability.numerics.concordance import (
    FEATURE_NS,
    MergedOrder,
    Orders,
    build_orders,
    merge_orders,
)
from measurand_stability.numerics.ranking_entries import map_run_pairs, require_n_features
from measurand_stability.rankings import RANK_BASED


def _compute_expectation(rankings: ms.Rankings) -> float | None:
    has_ties = (rankings.ties.size > 1).any() or rankings.sizes.min() < require_n_features(
        rankings
    ) - 1
    return None if has_ties else 0.0


@ms.measure(
    like=RANK_BASED,
    expectation=_compute_expectation,
    source="Vigna (2015), doi:10.1145/2736277.2741088",
)
def weighted_tau(rankings: ms.Rankings) -> Floats:
    """Vigna's weighted tau.

    The mean over pairs of runs of Σ v·s·s' / √(Σ v·s² Σ v·s'²). The sums run over all pairs of
    features, and s and s' are the signs of their difference in rank in the two runs. v is the sum
    of 1/position of the two features, with positions from 1 by one run and on ties by the other.
    Both orders of the runs are averaged.

    High: The runs agree on the order of the best features.
    Caution: With ties or unlisted features it is not 0 by chance, so correct it.
    """
    orders = build_orders(rankings, False)
    p = require_n_features(rankings)
    # The sum of 1/ρ past each number of features that a pair can list.
    tails = digamma(p + 1) - digamma(np.arange(min(p, 2 * rankings.sizes.max()) + 1) + 1)

    def score_pairs(first: Ints, second: Ints) -> Floats:
        return _compute_taus(orders, first, second, p, tails, MergedOrder.from_rankings(rankings))

    return map_run_pairs(rankings.n_runs, score_pairs, FEATURE_NS * (rankings.sizes.mean() + 10))


@kernel
def _compute_taus(
    orders: Orders, first: Ints, second: Ints, p: int, tails: Floats, merged: MergedOrder
) -> Floats:
    """Each sum over pairs of features is a sum over single features f of 1/ρ_f times a count."""
    tie_a, tie_b, stop_a, stop_b, index_b, n_ahead = merged[:6]
    taus = np.empty(len(first))
    for pair in range(len(first)):
        n, _ = merge_orders(orders, first[pair], second[pair], merged)
        listed_a, listed_b = orders.n_positive[first[pair]], orders.n_positive[second[pair]]
        # The sums of ab, a² and b² under both orders, first for features that neither run lists.
        ab_1 = ab_2 = tails[n] * (listed_a + listed_b - n)
        aa_1 = aa_2 = tails[n] * listed_a
        bb_1 = bb_2 = tails[n] * listed_b
        start = stop = 0  # of the features that both runs tie with this one
        for index in range(n):
            a, b = tie_a[index], tie_b[index]
            if index == stop:
                start = index
                stop = index + 1
                while stop < n and (tie_a[stop] == a) & (tie_b[stop] == b):
                    stop += 1
            aa = listed_a if a == listed_a else p + a - stop_a[a]
            bb = listed_b if b == listed_b else p + b - stop_b[b]
            discordant = index + index_b[index] - 2 * n_ahead[index]
            ab = aa + bb - (p - (stop - start)) - 2 * discordant
            v_1 = 1 / (index + 1)
            v_2 = 1 / (index_b[index] + 1)
            ab_1 = ab_1 + v_1 * ab
            aa_1 = aa_1 + v_1 * aa
            bb_1 = bb_1 + v_1 * bb
            ab_2 = ab_2 + v_2 * ab
            aa_2 = aa_2 + v_2 * aa
            bb_2 = bb_2 + v_2 * bb
        taus[pair] = (ab_1 / np.sqrt(aa_1 * bb_1) + ab_2 / np.sqrt(aa_2 * bb_2)) / 2
    return taus
