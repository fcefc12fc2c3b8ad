import measurand as ms
from measurand.arrays import Floats
from measurand_stability import DIRECTED


@ms.overlap_measure(like=DIRECTED)
def pog(shared: Floats, size_a: Floats, size_b: Floats) -> Floats:
    """Percentage of overlapping genes.

    The mean over ordered pairs of sets of r / a, the fraction of A that B contains. Corrected for
    chance, it is nPOG.

    High: Most features of one run are selected by another.
    Caution: Any set scores high against a large one, and nPOG has no constant lower bound.
    """
    return shared / size_a
