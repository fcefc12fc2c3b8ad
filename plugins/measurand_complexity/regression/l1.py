import measurand as ms
from measurand_complexity.numerics.least_squares import compute_residuals
from measurand_complexity.regression import LINEARITY


@ms.measure(like=LINEARITY)
def l1(data: ms.RegressionData) -> ms.Score:
    """Mean absolute error of a linear fit.

    The mean of |ε| over the rows.

    High: A linear model has large residuals.
    Caution: It is a training error, 0 on noise with more columns than rows. One extreme target
    shrinks it too.
    """
    errors = abs(compute_residuals(data))
    return ms.Score(errors.mean(), per_row=errors)
