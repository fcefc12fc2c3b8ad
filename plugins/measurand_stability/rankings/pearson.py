import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.ranking_entries import correlate_runs, require_weights
from measurand_stability.rankings import CENTRED, KALOUSIS, WEIGHT_BASED, Signed


@ms.measure(
    like=CENTRED | WEIGHT_BASED, source=f"Pearson (1895), doi:10.1098/rspl.1895.0041; {KALOUSIS}"
)
def pearson(rankings: ms.Rankings, signed: Signed = False) -> Floats:
    """Pearson's correlation of importances.

    The mean over pairs of runs of the correlation of their absolute weights, over all features.

    High: The runs weigh the features in the same proportions.
    Caution: One large weight that they share can hide disagreement on all the others.
    """
    weights = require_weights(rankings)
    _, exponents = np.frexp(weights[rankings.packed.indptr[rankings.runs]])
    weights = np.ldexp(weights, -exponents)  # each run's largest is about 1, so no square overflows
    return correlate_runs(rankings, weights if signed else abs(weights))
