from typing import Any

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand_stability.numerics.jackknife_sums import RunSubsets
from measurand_stability.numerics.ranking_entries import (
    compute_rank_offsets,
    get_layout,
    require_n_features,
    shift_complete_runs,
)
from measurand_stability.numerics.ranking_scorers import AllRunsScorer
from measurand_stability.rankings import ORDINAL_INVARIANCES, SYMBOLS


@ms.measure(
    scorer=AllRunsScorer,
    group="ranks",
    symbols=SYMBOLS,
    needs=["n_features"],
    invariant_to=ORDINAL_INVARIANCES,
    bounds=(0, 1),
    expectation=lambda rankings: 1 / rankings.n_runs,
    source="Kendall and Babington Smith (1939), doi:10.1214/aoms/1177732186",
)
def kendall_w(subsets: RunSubsets) -> Any:
    """Kendall's coefficient of concordance, W.

    Σ_f (Σ z_f)² / (m Σ_f Σ z_f²). The inner sums run over the runs, and z_f is the rank of feature
    f in a run minus the mean rank.

    High: All runs agree on the whole order.
    Caution: By chance it is 1 over the number of runs, so correct it where they are few.
    """
    rankings = subsets.rankings
    layout = get_layout(rankings)
    # Up to its sign, z is x less its run's mean. Unlisted features have x = 0.
    x = shift_complete_runs(rankings, compute_rank_offsets(rankings, signed=False))
    p = require_n_features(rankings)
    totals = layout.sum_by_run(x)

    def sum_products(groups: Ints) -> Floats:
        return x * np.bincount(groups, x)[groups]

    between = subsets.sum_over_entry_pairs(sum_products, same_feature=True)
    between -= subsets.sum_over_runs(totals) ** 2 / p
    within = subsets.sum_over_runs(layout.sum_by_run(x**2) - totals**2 / p)
    return np.where(within > 0, (between / (subsets.n_runs * within)).clip(0, 1), np.nan)
