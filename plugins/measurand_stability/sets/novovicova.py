import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import UNCORRECTED


def _compute_expectation(selections: ms.Selections) -> float:
    # Each set holds a given feature with probability size/p, independently of the other sets.
    p = ms.Tally(selections).n_features
    count_probabilities = np.ones(1)
    for size in selections.sizes:
        count_probabilities = np.convolve(count_probabilities, [1 - size / p, size / p])
    h = np.arange(1, selections.n_runs + 1)
    return float(
        p * count_probabilities[1:] @ (h * np.log2(h)) / (selections.sizes.sum() * np.log2(h[-1]))
    )


@ms.measure(
    like=UNCORRECTED,
    source="Novovičová, Somol and Pudil (2009), doi:10.1109/ICDMW.2009.32",
    expectation=_compute_expectation,
)
def novovicova(tally: ms.Tally) -> float | Floats:
    """Novovičová's entropy measure.

    Σ h log₂ h / (q log₂ m).

    High: The selections concentrate on few features, each chosen by most runs.
    Caution: Random sets score well above 0, the more so the more runs there are.
    """
    return tally.sum_over_features(lambda h: h * np.log2(h)) / (
        tally.n_selected * np.log2(tally.n_runs)
    )
