import numpy as np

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
from measurand_stability.rankings import RANK_BASED, Signed


@ms.measure(like=RANK_BASED, source="Kendall (1945), doi:10.1093/biomet/33.3.239")
def kendall(rankings: ms.Rankings, signed: Signed = False) -> Floats:
    """Kendall's tau-b.

    The mean over pairs of runs of Σ s·s' / √(Σ s² Σ s'²). The sums run over all pairs of features,
    and s and s' are the signs of their difference in rank in the two runs.

    High: The runs put most pairs of features in the same order.
    Caution: Where most features are noise, it is low even if the best never move.
    """
    orders = build_orders(rankings, signed)
    p = require_n_features(rankings)

    def score_pairs(first: Ints, second: Ints) -> Floats:
        return _compute_taus(orders, first, second, p, MergedOrder.from_rankings(rankings))

    return map_run_pairs(rankings.n_runs, score_pairs, FEATURE_NS * (rankings.sizes.mean() + 10))


@kernel
def _compute_taus(orders: Orders, first: Ints, second: Ints, p: int, merged: MergedOrder) -> Floats:
    taus = np.empty(len(first))
    tie_a = merged.tie_a
    tie_b = merged.tie_b
    n_ahead = merged.n_ahead
    for pair in range(len(first)):
        n, n_flipped = merge_orders(orders, first[pair], second[pair], merged)
        untied_a, untied_b = (
            _count_untied_pairs(orders, first[pair], p),
            _count_untied_pairs(orders, second[pair], p),
        )
        discordant = (p - n) * n_flipped
        tied_in_both = (p - n) * (p - n - 1) // 2
        n_tied_predecessors = 0
        for index in range(n):
            discordant += index - n_ahead[index]
        for index in range(1, n):
            is_tied = (tie_a[index] == tie_a[index - 1]) & (tie_b[index] == tie_b[index - 1])
            n_tied_predecessors = (n_tied_predecessors + 1) * is_tied
            tied_in_both += n_tied_predecessors
        untied_in_both = untied_a + untied_b - (p * (p - 1) // 2 - tied_in_both)
        taus[pair] = (untied_in_both - 2 * discordant) / np.sqrt(float(untied_a) * untied_b)
    return taus


@kernel
def _count_untied_pairs(orders: Orders, run: int, p: int) -> np.int64:
    """Count the pairs of features that a run does not tie."""
    above = orders.above[orders.indptr[run] : orders.indptr[run + 1]]
    return np.int64(above.sum()) + len(above) * (p - len(above))
