import measurand as ms
from measurand.arrays import Floats
from measurand_stability import CORRECTED


@ms.overlap_measure(like=CORRECTED, source="Cohen (1960), doi:10.1177/001316446002000104")
def kappa(shared: Floats, size_a: Floats, size_b: Floats, n_features: int) -> Floats:
    """Cohen's kappa.

    The mean over pairs of sets of (r − e) / ((a + b)/2 − e). For equal sizes this is Kuncheva's
    index.

    High: Two runs share far more features than chance, which gives 0.
    Caution: A swap between two redundant features counts as instability.
    """
    expected = size_a * size_b / n_features
    return (shared - expected) / ((size_a + size_b) / 2 - expected)
