import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import CORRECTED


@ms.overlap_measure(
    like=CORRECTED, source="Nogueira and Brown (2016), doi:10.1007/978-3-319-46227-1_28"
)
def phi(shared: Floats, size_a: Floats, size_b: Floats, n_features: int) -> Floats:
    """Phi coefficient.

    The mean over pairs of sets of (r − e) / √(a·(1 − a/p) · b·(1 − b/p)).

    High: Selection in one run correlates with selection in another; chance gives 0.
    Caution: A swap between two redundant features counts as instability.
    """
    expected = size_a * size_b / n_features
    spread = size_a * (1 - size_a / n_features) * size_b * (1 - size_b / n_features)
    return (shared - expected) / np.sqrt(spread)
