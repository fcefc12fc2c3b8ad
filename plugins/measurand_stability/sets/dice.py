import measurand as ms
from measurand.arrays import Floats
from measurand_stability import UNCORRECTED


@ms.overlap_measure(like=UNCORRECTED, source="Dice (1945), doi:10.2307/1932409")
def dice(shared: Floats, size_a: Floats, size_b: Floats) -> Floats:
    """Dice coefficient.

    The mean over pairs of sets of 2r / (a + b).

    High: Two runs share most of their features.
    Caution: Sets that contain a large fraction of all features score high by chance.
    """
    return 2 * shared / (size_a + size_b)
