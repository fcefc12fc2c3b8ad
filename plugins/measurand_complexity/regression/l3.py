import numpy as np

import measurand as ms
from measurand_complexity.numerics.least_squares import compute_residuals, find_adjacent_rows
from measurand_complexity.regression import LINEARITY


@ms.measure(like=LINEARITY, ignores=["groups"])
def l3(data: ms.RegressionData) -> float:
    """Non-linearity of a linear fit.

    The mean of (ε² + ε·ε' + ε'²) / 3 over the pairs of rows that are adjacent in y, with a prime
    for the second row. It is the fit's expected squared error on a random point between the two.

    High: A linear model also has large errors on interpolated points.
    Caution: It follows `l2`, so it is high for noise as for curves, and 0 with more columns than
    rows.
    """
    first, second = (compute_residuals(data)[rows] for rows in find_adjacent_rows(data))
    return np.mean(first**2 + first * second + second**2) / 3
