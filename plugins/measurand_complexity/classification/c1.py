import numpy as np

import measurand as ms
from measurand_complexity.classification import BALANCE, LORENA


@ms.measure(like=BALANCE, source=LORENA)
def c1(data: ms.ClassificationData) -> float:
    """Lack of class entropy.

    1 − (entropy of the class fractions) / log K.

    High: Some classes are much larger than others.
    Caution: It sees only the class sizes, and an uneven split can still be easy to learn.
    """
    shares = data.class_sizes / data.n_rows
    # The same sum as a divergence from equal shares, which is exactly 0 when they are equal.
    return shares @ np.log(data.class_sizes / data.class_sizes.mean()) / np.log(len(shares))
