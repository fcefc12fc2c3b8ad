from typing import Any

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import kernel
from measurand_stability.numerics.jackknife_sums import RunSubsets
from measurand_stability.numerics.ranking_entries import (
    get_layout,
    normalize_importances,
    require_n_features,
)
from measurand_stability.numerics.ranking_scorers import AllRunsScorer
from measurand_stability.rankings import CENTRED, WEIGHT_BASED

_TOLERANCE = 1e-9


@ms.measure(
    like=CENTRED | WEIGHT_BASED,
    scorer=AllRunsScorer,
    depends_on_size=False,
    source="Hamer and Dupont (2021), Journal of Machine Learning Research 22(116)",
)
def shared_importance(subsets: RunSubsets) -> Any:
    """Shared importance, against chance.

    (S − C)/(1 − C). S and C are the means over the pairs of runs of Σ_f min(u_f, u'_f) and of (1/p)
    Σ_f Σ_g min(u_f, u'_g).

    High: The runs assign their weight to the same features.
    Caution: A swap between two redundant features counts as instability.
    """
    rankings = subsets.rankings
    u = normalize_importances(rankings)
    m = subsets.n_runs
    p = require_n_features(rankings)
    order = np.argsort(u)
    sorted_u = u[order]

    def sum_minima(groups: Ints) -> Floats:
        sums = np.empty(len(u))
        sums[order] = _sum_sorted_minima(sorted_u, groups[order].astype(np.int64))
        return sums

    within_runs = subsets.sum_over_runs(get_layout(rankings).sum_by_run(sum_minima(rankings.runs)))
    shared = (subsets.sum_over_entry_pairs(sum_minima, same_feature=True) - m) / (m * (m - 1))
    expected = (subsets.sum_over_entry_pairs(sum_minima, same_feature=False) - within_runs) / p
    expected /= m * (m - 1)
    has_no_empty_run = subsets.sum_over_runs(1.0 * (rankings.sizes == 0)) == 0
    is_defined = has_no_empty_run & (expected < 1 - _TOLERANCE)
    return np.where(is_defined, ((shared - expected) / (1 - expected)).clip(-1, 1), np.nan)


@kernel
def _sum_sorted_minima(sorted_values: Floats, groups: Ints) -> Floats:
    """For each value, sum its minimum with every value of its group."""
    n_remaining = np.bincount(groups)
    sums = np.empty(len(sorted_values))
    smaller_sums = np.zeros(len(n_remaining))
    for entry, group in enumerate(groups):
        sums[entry] = smaller_sums[group] + n_remaining[group] * sorted_values[entry]
        smaller_sums[group] += sorted_values[entry]
        n_remaining[group] -= 1
    return sums
