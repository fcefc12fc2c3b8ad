import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import BOMMERT, CORRECTED


@ms.overlap_measure(like=CORRECTED, source=BOMMERT)
def unadjusted(shared: Floats, size_a: Floats, size_b: Floats, n_features: int) -> Floats:
    """Intersection without adjustment.

    The mean over pairs of sets of (r − e) / (√(a·b) − e).

    High: Two runs share far more features than chance, which gives 0.
    Caution: Swaps between similar features get no credit: the gap to `intersection_mbm` shows them.
    """
    expected = size_a * size_b / n_features
    return (shared - expected) / (np.sqrt(size_a * size_b) - expected)
