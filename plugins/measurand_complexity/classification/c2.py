import numpy as np

import measurand as ms
from measurand_complexity.classification import BALANCE, SURVEY


@ms.measure(
    like=BALANCE,
    source=f"Tanwani and Farooq (2010), Learning Classifier Systems, 127-144; {SURVEY}",
)
def c2(data: ms.ClassificationData) -> float:
    """Imbalance ratio.

    1 − 1/IR, where IR = ((K − 1)/K) Σ n_c / (n − n_c), summed over the classes.

    High: One class outnumbers the others.
    Caution: One tiny class among several of equal size barely raises it.
    """
    sizes = data.class_sizes
    k = len(data.classes)
    return 1 - 1 / np.mean((k - 1) * sizes / (data.n_rows - sizes))
