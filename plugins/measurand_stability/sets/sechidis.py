import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import ADJUSTED

# If all features are identical, the two terms of tr(CΣ) cancel up to rounding error.
_TOLERANCE = 1e-12


@ms.intermediate
def _compute_quadratic_forms(selections: ms.Selections) -> tuple[Floats, Floats]:
    """For each run's indicator z, return zᵀCh and zᵀCz, where h sums the indicators."""
    tally = ms.Tally(selections)
    indicators = selections.packed.to_matrix(tally.n_features)
    weighted_indicators = indicators @ tally.similarity.links + indicators
    return weighted_indicators @ indicators.sum(axis=0), weighted_indicators.multiply(
        indicators
    ).sum(axis=1)


@ms.measure(
    like=ADJUSTED,
    source="Sechidis et al. (2020), doi:10.1007/978-3-030-46150-8_20",
    correction="refused",
)
def sechidis(tally: ms.Tally) -> Floats:
    """Sechidis's effective stability.

    1 − tr(C·S) / tr(C·R), where tr sums the diagonal of its matrix. C is the similarity of the
    features, with entries under the threshold zeroed. S is the sample covariance, over the runs, of
    whether each feature is selected, and R is that covariance under random selection.

    High: The runs take the same number of features from each group of similar ones.
    Caution: It has no fixed bounds and can exceed 1, so values under different similarities are not
    comparable.
    """
    m = tally.n_runs
    k = tally.n_selected / tally.n_runs
    p = tally.n_features
    with_all, with_itself = _compute_quadratic_forms(tally.selections)
    observed = (
        tally.sum_over_runs(with_itself) - tally.sum_over_run_pairs(with_all, with_itself) / m
    )

    variance = k / p * (1 - k / p)
    mean_square = tally.sum_over_runs(tally.selections.sizes**2) / m
    covariance = (mean_square - k) / max(p**2 - p, 1) - (k / p) ** 2
    expected = p * variance + tally.similarity.values.sum() * covariance
    return 1 - observed / (m - 1) / np.where(abs(expected) > _TOLERANCE * k * k, expected, 0)
