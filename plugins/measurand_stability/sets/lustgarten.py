import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import CORRECTED


@ms.overlap_measure(
    like=CORRECTED,
    source="Lustgarten, Gopalakrishnan and Visweswaran (2009), AMIA Symposium, 406-410",
)
def lustgarten(shared: Floats, size_a: Floats, size_b: Floats, n_features: int) -> Floats:
    """Lustgarten's measure.

    The mean over pairs of sets of (r − e) / (min(a, b) − max(0, a + b − p)).

    High: Two runs share far more features than chance, which gives 0.
    Caution: Identical sets do not reach 1: those that contain half of all features score 0.5.
    """
    expected = size_a * size_b / n_features
    min_shared = np.maximum(0, size_a + size_b - n_features)
    return (shared - expected) / (np.minimum(size_a, size_b) - min_shared)
