import measurand as ms
from measurand.arrays import Floats
from measurand_stability import UNCORRECTED


@ms.overlap_measure(like=UNCORRECTED, source="Jaccard (1901), doi:10.5169/seals-266450")
def jaccard(shared: Floats, size_a: Floats, size_b: Floats) -> Floats:
    """Jaccard index.

    The mean over pairs of sets of r / (a + b − r).

    High: Most features that either of two runs selects are selected by both.
    Caution: Sets that contain a large fraction of all features score high by chance.
    """
    return shared / (size_a + size_b - shared)
