import measurand as ms
from measurand.arrays import Floats
from measurand_stability import UNCORRECTED


@ms.overlap_measure(
    like=UNCORRECTED,
    source="Dunne, Cunningham and Azuaje (2002), Solutions to instability problems with "
    "sequential wrapper-based approaches to feature selection, report, Trinity College Dublin",
)
def hamming(shared: Floats, size_a: Floats, size_b: Floats, n_features: int) -> Floats:
    """Hamming similarity.

    The mean over pairs of sets of (p − a − b + 2r) / p.

    High: Two runs agree on most features, selected or not.
    Caution: Features that neither run selects count too, so a few out of thousands always score
    near 1.
    """
    return (n_features - size_a - size_b + 2 * shared) / n_features
