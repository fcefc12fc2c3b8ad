import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import DIRECTED


def _compute_expectation(sizes: ms.Sizes) -> Floats:
    """Return the probability that B holds a random feature of A, or one that is similar to it."""
    p = sizes.n_features
    size_b = sizes.size_b.astype(int)
    drawn = np.arange(size_b.max())
    # miss_probability[b]: a random set of b features holds neither the feature nor a similar one.
    miss_probability = np.append(1.0, np.zeros(len(drawn)))
    for degree, count in zip(*np.unique(sizes.similarity.degrees, return_counts=True), strict=True):
        miss_probability[1:] += count / p * np.cumprod((1 - (degree + 1) / (p - drawn)).clip(0))
    return np.where(sizes.size_a > 0, 1 - miss_probability[size_b], np.nan)


@ms.pair_measure(like=DIRECTED, expectation=_compute_expectation)
def pogr(a: frozenset[int], b: frozenset[int], similarity: ms.Similarity) -> float:
    """Percentage of overlapping or related genes.

    The mean over ordered pairs of sets of (r + R_A) / a. R_A is the number of features that only A
    contains and that are similar to any feature of B. Corrected for chance, it is nPOGR.

    High: Most features of one run are selected by another, or have a similar one there.
    Caution: One feature of B can substitute for all of A, even one that both sets contain.
    """
    related = [feature for feature in a - b if not b.isdisjoint(similarity.neighbours(feature))]
    return (len(a & b) + len(related)) / len(a)
