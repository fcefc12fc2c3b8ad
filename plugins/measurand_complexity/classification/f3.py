import numpy as np

import measurand as ms
from measurand_complexity.classification import EXTREMES, HO_BASU
from measurand_complexity.numerics.class_statistics import (
    average_pair_values,
    compute_class_ranges,
    compute_complement_ranges,
    iter_class_pairs,
)
from measurand_complexity.numerics.feature_overlap import build_range_counter


@ms.measure(like=EXTREMES, source=HO_BASU, sensitive_to=())
def f3(data: ms.ClassificationData) -> ms.Score:
    """Maximum individual feature efficiency.

    The mean over pairs of classes of the smallest fraction of their rows that lies in one feature's
    overlap. Per class, it is that fraction of the class's rows, for its overlap with all other
    rows.

    High: No single feature separates many rows.
    Caution: It depends on each class's extremes, so one outlier or wrong label can raise it
    greatly.
    """
    count_in_range = build_range_counter(data)
    sizes = data.class_sizes
    lows, highs = compute_class_ranges(data)
    smallest = []
    total = np.zeros(lows.shape[1])
    for a, b in iter_class_pairs(data):
        # A row is in the overlap if it is in the other class's range.
        inside = count_in_range(a, lows[b], highs[b])
        inside += count_in_range(b, lows[a], highs[a])
        shares = inside / (sizes[a] + sizes[b])
        smallest.append(shares.min())
        total += shares
    counts = map(count_in_range, range(len(sizes)), *compute_complement_ranges(data), strict=True)
    by_class = np.min(list(counts), axis=1) / sizes
    return average_pair_values(smallest, per_feature=total / len(smallest), per_class=by_class)
