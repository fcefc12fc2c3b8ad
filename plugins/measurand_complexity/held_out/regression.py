"""The mean squared error of each of three models on held-out rows."""

import math

import measurand as ms
from measurand_complexity.held_out import FRIEDMAN, HELD_OUT, STONE
from measurand_complexity.numerics.predictions import compute_squared_errors
from measurand_complexity.numerics.row_scores import average_row_values
from measurand_complexity.regression import SYMBOLS

_ERROR = ms.Metadata(
    like=HELD_OUT, symbols=SYMBOLS, bounds=(0, math.inf), sensitive_to=["extreme targets"]
)


@ms.measure(like=_ERROR, source=STONE, correction="refused")
def guess_error(data: ms.RegressionData) -> ms.Score:
    """Held-out error of guessing the mean.

    The mean squared error of predicting y by its mean in the other folds, in five-fold
    cross-validation.

    High: The target spreads widely over its range. This is the error that a model must beat.
    Caution: It ignores the features.
    """
    return average_row_values(data, compute_squared_errors(data, "guess"))


@ms.measure(
    like=_ERROR, source=f"Hoerl and Kennard (1970), doi:10.1080/00401706.1970.10488634; {STONE}"
)
def linear_error(data: ms.RegressionData) -> ms.Score:
    """Held-out error of a linear model.

    The mean squared error of ridge regression on y in five-fold cross-validation, with its scaling
    and penalty taken from the training rows.

    High: Near `guess_error`, the target has no linear trend.
    Caution: Extreme targets are left out, but shrink the scale, so compare it with `guess_error`.
    """
    return average_row_values(data, compute_squared_errors(data, "linear"))


@ms.measure(like=_ERROR, source=FRIEDMAN)
def boosted_error(data: ms.RegressionData) -> ms.Score:
    """Held-out error of boosted trees.

    The mean squared error of gradient boosting on y in five-fold cross-validation, with its number
    of rounds tuned on the training rows.

    High: Near `guess_error`, the trees found no signal.
    Caution: Extreme targets are left out, but shrink the scale, so compare it with `guess_error`.
    """
    return average_row_values(data, compute_squared_errors(data, "boosted"))
