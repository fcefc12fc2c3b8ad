"""Compare the candidates of a study: the Pareto front and the recommendation."""

import numpy as np

from measurand.arrays import Bools, Floats

#: The maximum selection size of the recommendation, as a multiple of the smallest.
_MAX_SIZE_RATIO = 2
#: Scores within this fraction of the best are equivalent, even if its standard error is 0.
_RELATIVE_SCORE_TOLERANCE = 0.01


def find_pareto_front(first: Floats, second: Floats) -> Bools:
    """Return the mask of the non-dominated points, where higher is better on both axes."""
    points = np.column_stack([first, second])
    is_dominated = [((points >= p).all(axis=1) & (points > p).any(axis=1)).any() for p in points]
    return np.asarray(~np.isnan(points).any(axis=1) & ~np.array(is_dominated))


def find_recommended(stability: Floats, score: Floats, score_se: Floats, size: Floats) -> Bools:
    """Mark the most stable small selection that scores about as well as the best."""
    is_recommended = np.zeros(len(score), bool)
    eligible = np.flatnonzero(~np.isnan(stability) & ~np.isnan(score) & (size > 0))
    if len(eligible):
        best = eligible[score[eligible].argmax()]
        margin = np.fmax(score_se[best], _RELATIVE_SCORE_TOLERANCE * abs(score[best]))
        eligible = eligible[score[eligible] >= score[best] - margin]
        eligible = eligible[size[eligible] <= _MAX_SIZE_RATIO * size[eligible].min()]
        is_recommended[min(eligible, key=lambda row: (-stability[row], size[row], -score[row]))] = (
            True
        )
    return is_recommended
