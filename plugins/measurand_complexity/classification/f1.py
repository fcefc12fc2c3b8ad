import numpy as np

import measurand as ms
from measurand_complexity.classification import HO_BASU, OVERLAP
from measurand_complexity.numerics.class_statistics import compute_class_moments


@ms.measure(like=OVERLAP, source=HO_BASU)
def f1(data: ms.ClassificationData) -> ms.Score:
    """Maximum Fisher discriminant ratio.

    1 / (1 + r) for the feature with the largest r. r is the ratio of a feature's sums of squares
    between and within the classes.

    High: No single feature separates the class means.
    Caution: It misses interactions between features, and classes that differ only in spread.
    """
    classes = compute_class_moments(data)
    means = np.array([moments.subtract_mean(classes[0]) for moments in classes])
    sizes = data.class_sizes[:, None]
    between = (sizes * (means - (sizes * means).sum(axis=0) / data.n_rows) ** 2).sum(axis=0)
    within = sum(moments.squares for moments in classes)
    by_feature = 1 / (1 + between / within)
    return ms.Score(by_feature.min(), per_feature=by_feature)
