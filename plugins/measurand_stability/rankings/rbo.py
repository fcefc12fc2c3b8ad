import math
import sys
from functools import partial
from typing import Annotated

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.prefix_overlap import (
    PrefixOverlaps,
    compute_formula_expectation,
    evaluate_formula,
)
from measurand_stability.rankings import TOP_K

Persistence = Annotated[float, ms.Range(0, 1), "the weight of a rank, relative to the one before"]


def _score_prefixes(phi: float, prefix: PrefixOverlaps) -> Floats:
    d = prefix.d
    short = np.minimum(prefix.size_a, prefix.size_b)
    long = np.maximum(prefix.size_a, prefix.size_b)
    shared_at_short = np.take_along_axis(prefix.shared, short.astype(int) - 1, axis=1)
    agreement = (prefix.shared + np.maximum(0, d - short) * (shared_at_short / short)) / d
    # Depth l also takes the weight of all later ones.
    weights = phi ** (d - 1) * np.where(d < long, 1 - phi, d == long)
    return (weights * agreement).sum(axis=1)


def _compute_max_depth(phi: float) -> int:
    """Return the depth beyond which the total weight is below machine epsilon."""
    if phi in (0, 1):
        return sys.maxsize if phi else 1
    return math.ceil(math.log(sys.float_info.epsilon, phi)) + 1


def _compute_expectation(rankings: ms.Rankings, persistence: float) -> Floats:
    return compute_formula_expectation(
        rankings, _compute_max_depth(persistence), partial(_score_prefixes, persistence)
    )


@ms.measure(
    like=TOP_K,
    source="Webber, Moffat and Zobel (2010), doi:10.1145/1852102.1852106",
    expectation=_compute_expectation,
)
def rbo(rankings: ms.Rankings, persistence: Persistence = 0.9) -> Floats:
    """Rank-biased overlap, extrapolated.

    The mean over pairs of runs of (1 − φ) Σ φ^(d−1) A_d + φ^l A_l, summed over the depths d from 1
    to l. A_d = (X_d + max(0, d − s) X_s/s)/d. φ is the persistence, s and l are the lengths of the
    shorter and the longer run, and X_d counts the features among the best d of both, on average
    over the ways to break ties.

    High: The runs agree on about the best 1/(1 − persistence) features.
    Caution: A short list that is a prefix of a long one scores 1, however short it is.
    """
    return evaluate_formula(
        rankings, _compute_max_depth(persistence), partial(_score_prefixes, persistence)
    )
