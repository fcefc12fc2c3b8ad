"""The fraction of held-out rows that each of three models puts in the wrong class."""

import measurand as ms
from measurand_complexity.classification import INVARIANCES
from measurand_complexity.held_out import FRIEDMAN, HELD_OUT, STONE
from measurand_complexity.numerics.predictions import mark_model_errors
from measurand_complexity.numerics.row_scores import average_row_values

_ERROR = ms.Metadata(like=HELD_OUT, invariant_to=INVARIANCES, bounds=(0, 1))


# With balanced classes the majority class is random, and interval coverage was only 85%.
@ms.measure(like=_ERROR, source=STONE, correction="refused", interval=False)
def guess_error(data: ms.ClassificationData) -> ms.Score:
    """Error of guessing the largest class.

    The fraction of rows that are not of the largest class: the no-information rate. With `time`,
    it is the largest class of the earlier rows.

    High: No class dominates. This is the error that a model must beat.
    Caution: It ignores the features.
    """
    return average_row_values(data, mark_model_errors(data, "guess"))


@ms.measure(
    like=_ERROR, source=f"le Cessie and van Houwelingen (1992), doi:10.2307/2347628; {STONE}"
)
def linear_error(data: ms.ClassificationData) -> ms.Score:
    """Held-out error of a linear model.

    The fraction of rows that logistic regression misclassifies in five-fold cross-validation, with
    its scaling and penalty taken from the training rows.

    High: Near `guess_error`, no linear boundary helps.
    Caution: Where one class is rare, a model can rank rows well and still not beat guessing.
    """
    return average_row_values(data, mark_model_errors(data, "linear"))


@ms.measure(like=_ERROR, source=FRIEDMAN)
def boosted_error(data: ms.ClassificationData) -> ms.Score:
    """Held-out error of boosted trees.

    The fraction of rows that gradient boosting misclassifies in five-fold cross-validation, with
    its number of rounds tuned on the training rows.

    High: Near `guess_error`, the trees found no signal.
    Caution: Trees need more rows than a linear model, and where one class is rare they can rank
    rows well and still not beat guessing.
    """
    return average_row_values(data, mark_model_errors(data, "boosted"))
