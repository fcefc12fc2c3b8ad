import measurand as ms
from measurand_complexity.classification import HO_BASU, LINEARITY
from measurand_complexity.numerics.class_statistics import average_pair_values
from measurand_complexity.numerics.svm import fit_class_pairs


@ms.measure(like=LINEARITY, source=HO_BASU)
def l2(data: ms.ClassificationData) -> ms.Score:
    """Error rate of a linear classifier.

    The mean over pairs of classes of a linear SVM's error on their rows.

    High: No linear boundary separates the classes.
    Caution: It is a training error, 0 on noise with more columns than rows. `linear_error` is held
    out.
    """
    return average_pair_values(fit_class_pairs(data).error_rates)
