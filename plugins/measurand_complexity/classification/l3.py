import numpy as np

import measurand as ms
from measurand.compute import with_progress
from measurand_complexity.classification import HO_BASU, LINEARITY
from measurand_complexity.geometry import Blend
from measurand_complexity.numerics.class_statistics import (
    average_pair_values,
    interpolate_within_classes,
    list_class_pairs,
)
from measurand_complexity.numerics.monte_carlo_error import estimate_standard_error
from measurand_complexity.numerics.svm import (
    compute_zero_one_loss,
    fit_class_pairs,
    get_pair_margins,
)


@ms.measure(like=LINEARITY, source=HO_BASU, ignores=["groups"])
def l3(data: ms.ClassificationData, *, rng: np.random.Generator) -> ms.Score:
    """Non-linearity of a linear classifier.

    The mean over pairs of classes of a linear SVM's error on random points between two rows of one
    class.

    High: A linear boundary cuts through the space between rows of one class.
    Caution: It is 0 if the training rows are separated, as is noise with more columns than rows.
    """
    first_classes, second_classes = list_class_pairs(data)
    sizes = data.class_sizes
    # If all rows are classified correctly, so is every point on a segment between two of them. But
    # a point takes its categories from one endpoint, which moves it off that segment.
    pairs_to_test = np.flatnonzero(fit_class_pairs(data).error_rates + bool(data.levels)).tolist()
    blends = _split_points_by_class(data, interpolate_within_classes(data, rng))
    rates = np.zeros(len(first_classes))
    terms = [np.zeros(size) for size in sizes]  # each point's contribution to the value
    unobserved_term = 0.0
    for pair in with_progress(pairs_to_test, len(pairs_to_test), "Classifying new points"):
        classes = first_classes[pair], second_classes[pair]
        n_points = sizes[classes[0]] + sizes[classes[1]]
        weight = 1 / (n_points * len(rates))
        n_errors = 0.0
        for label, margins in zip(classes, get_pair_margins(data, pair), strict=True):
            losses = compute_zero_one_loss(margins.interpolate_margins(blends[label]))
            terms[label] += weight * losses
            n_errors += losses.sum()
        rates[pair] = n_errors / n_points
        unobserved_term = max(unobserved_term, weight)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    return average_pair_values(
        rates, mc_error=estimate_standard_error(np.concatenate(terms), labels, unobserved_term)
    )


def _split_points_by_class(data: ms.ClassificationData, blend: Blend) -> list[Blend]:
    """Split the points, which are grouped by class, and index their endpoints within the class."""
    index_in_class = np.empty(data.n_rows, np.int64)
    for rows in data.class_rows:
        index_in_class[rows] = np.arange(len(rows))
    starts = np.unique(data.y[blend.first], return_index=True)[1]
    parts = map(slice, starts, starts + data.class_sizes, strict=True)
    return [
        Blend(index_in_class[blend.first[p]], index_in_class[blend.second[p]], blend.weights[p])
        for p in parts
    ]
