import measurand as ms
from measurand_complexity.classification import HO_BASU, LINEARITY
from measurand_complexity.numerics.class_statistics import average_pair_values
from measurand_complexity.numerics.svm import fit_class_pairs


@ms.measure(like=LINEARITY, source=HO_BASU)
def l1(data: ms.ClassificationData) -> ms.Score:
    """Error distance of a linear classifier.

    The mean over pairs of classes of S / (1 + S), where S is the summed |decision value| of the
    rows that a linear SVM misclassifies, divided by the pair's number of rows.

    High: Rows lie far on the wrong side of a linear boundary.
    Caution: It is a training error, so with more columns than rows noise
    scores 0.
    """
    distances = fit_class_pairs(data).error_distances
    return average_pair_values(distances / (1 + distances))
