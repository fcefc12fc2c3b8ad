import measurand as ms
from measurand_complexity.numerics.least_squares import compute_residuals, get_feature_rank
from measurand_complexity.regression import LINEARITY


def _compute_expectation(data: ms.RegressionData) -> float:
    """Each dimension of the features explains 1 / (n − 1) of a shuffled target, on average."""
    return float(data.y.var()) * max(0, 1 - get_feature_rank(data) / (data.n_rows - 1))


@ms.measure(like=LINEARITY, expectation=_compute_expectation)
def l2(data: ms.RegressionData) -> ms.Score:
    """Mean squared error of a linear fit.

    The mean of ε² over the rows.

    High: A linear model has large residuals, at least on some rows.
    Caution: It is a training error, 0 on noise with more columns than rows. `linear_error` is held
    out.
    """
    errors = compute_residuals(data) ** 2
    return ms.Score(errors.mean(), per_row=errors)
