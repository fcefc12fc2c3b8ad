import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity.classification import EXTREMES, HO_BASU
from measurand_complexity.numerics.class_statistics import (
    average_pair_values,
    compute_class_ranges,
    compute_complement_ranges,
    iter_classes,
)


@ms.measure(like=EXTREMES, source=HO_BASU)
def f2(data: ms.ClassificationData) -> ms.Score:
    """Volume of the overlap.

    The mean over pairs of classes of the product, over features, of the length of their overlap
    divided by their joint range. Per class, it is the product of the fractions of the class's own
    range that the other rows' range covers.

    High: The classes span the same range in every feature.
    Caution: Each feature can only shrink the product, so with dozens of them noise scores near 0.
    """
    lows, highs = compute_class_ranges(data)
    by_pair = []
    total = np.zeros(lows.shape[1])
    for a in iter_classes(data):
        later = slice(a + 1, None)
        overlap = np.minimum(highs[a], highs[later]) - np.maximum(lows[a], lows[later])
        joint = np.maximum(highs[a], highs[later]) - np.minimum(lows[a], lows[later])
        shares = _compute_overlap_fraction(overlap, joint)
        by_pair.append(shares.prod(axis=1))
        total += shares.sum(axis=0)
    other_lows, other_highs = compute_complement_ranges(data)
    overlap = np.minimum(highs, other_highs) - np.maximum(lows, other_lows)
    by_class = _compute_overlap_fraction(overlap, highs - lows).prod(axis=1)
    volumes = np.concatenate(by_pair)
    return average_pair_values(volumes, per_feature=total / len(volumes), per_class=by_class)


def _compute_overlap_fraction(overlap: Floats, length: Floats) -> Floats:
    """A range of length 0 is entirely inside the overlap or entirely outside."""
    return np.where(length, np.maximum(overlap, 0) / length, overlap >= 0)
