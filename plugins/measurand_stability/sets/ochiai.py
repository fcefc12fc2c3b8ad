import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import UNCORRECTED


@ms.overlap_measure(like=UNCORRECTED, source="Ochiai (1957), doi:10.2331/suisan.22.526")
def ochiai(shared: Floats, size_a: Floats, size_b: Floats) -> Floats:
    """Ochiai index.

    The mean over pairs of sets of r / √(a·b).

    High: Two runs share most of their features.
    Caution: Sets that contain a large fraction of all features score high by chance.
    """
    return shared / np.sqrt(size_a * size_b)
