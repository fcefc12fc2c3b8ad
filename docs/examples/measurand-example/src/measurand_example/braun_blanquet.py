import numpy as np

import measurand as ms
from measurand.arrays import Floats


@ms.overlap_measure(bounds=(0, 1))
def braun_blanquet(shared: Floats, size_a: Floats, size_b: Floats) -> Floats:
    """Braun-Blanquet coefficient.

    The mean over pairs of sets of their overlap, over the size of the larger.
    """
    return shared / np.maximum(size_a, size_b)
