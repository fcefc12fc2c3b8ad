import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import CORRECTED


@ms.overlap_measure(
    like=CORRECTED,
    source="Wald, Khoshgoftaar and Napolitano (2013), doi:10.1109/ICTAI.2013.63",
    bounds=(ms.Bound("1 - p", lambda s: 1 - s.n_features), 1),
)
def wald(shared: Floats, size_a: Floats, size_b: Floats, n_features: int) -> Floats:
    """Wald's measure.

    The mean over pairs of sets of (r − e) / (min(a, b) − e).

    High: The smaller of two sets lies mostly inside the larger; chance gives 0.
    Caution: A set inside another scores 1, however much their sizes differ.
    """
    expected = size_a * size_b / n_features
    return (shared - expected) / (np.minimum(size_a, size_b) - expected)
