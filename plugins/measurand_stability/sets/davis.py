from typing import Annotated

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import UNCORRECTED

# Union sizes of lower probability cannot change a float64 mean.
_MIN_PROBABILITY = 1e-20


def _compute_score(tally: ms.Tally, union: float | Floats, penalty: float) -> Floats:
    cost = penalty * tally.median_size / tally.n_features if penalty else 0
    return np.maximum(0, tally.n_selected / tally.n_runs / union - cost)


def _compute_maximum(selections: ms.Selections, penalty: float) -> float:
    m = selections.n_runs
    p = ms.Tally(selections).n_features
    return max(1 - penalty / p, (m - 1) // 2 / m)


def _compute_expectation(selections: ms.Selections, penalty: float) -> float:
    # Update the distribution of the union's size for each random set in turn.
    unions: Floats = np.zeros(1)
    probabilities: np.ndarray = np.ones(1)
    for size in selections.sizes:
        sizes = ms.Sizes(selections, unions, np.full(len(unions), float(size)))
        shared, overlap_probabilities = sizes.overlap_distribution()
        new_unions = (unions[:, None] + size - shared).astype(int)
        probabilities = np.bincount(
            (new_unions - new_unions.min()).ravel(),
            (probabilities[:, None] * overlap_probabilities).ravel(),
        )
        likely = np.flatnonzero(probabilities > _MIN_PROBABILITY)
        unions = (likely + new_unions.min()).astype(float)
        probabilities = probabilities[likely]
    return float(probabilities @ _compute_score(ms.Tally(selections), unions, penalty))


@ms.measure(
    like=UNCORRECTED,
    source="Davis et al. (2006), doi:10.1093/bioinformatics/btl400",
    maximum=_compute_maximum,
    expectation=_compute_expectation,
)
def davis(
    tally: ms.Tally,
    *,
    penalty: Annotated[float, ms.Range(0), "the cost of large sets; needs n_features"] = 0.0,
) -> Floats:
    """Davis's measure.

    max(0, k / (size of the union of all sets) − penalty · (median size) / p).

    High: Few features are ever selected beyond those of a typical run.
    Caution: Each further run can add to the union, so it falls with the number of runs.
    """
    return _compute_score(tally, tally.sum_over_features(np.ones_like), penalty)
