import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.regression import SMOOTHNESS


def _compute_expectation(data: ms.RegressionData) -> float:
    """Each of the n − 1 edges joins a random pair, which spans the i-th gap in i(n − i) ways."""
    n = data.n_rows
    n_below = np.arange(1, data.n_rows)
    return float(2 * (np.diff(np.sort(data.y)) * n_below * (n - n_below)).sum() / n**2)


@ms.measure(like=SMOOTHNESS, expectation=_compute_expectation)
def s1(data: ms.RegressionData) -> ms.Score:
    """Output distribution.

    (1/n) Σ |difference in y| over the edges of the minimum spanning tree, which links all rows by
    the least total distance.

    High: Rows that lie close together differ in their targets.
    Caution: Irrelevant features raise it, and one extreme target makes all other differences look
    small.
    """
    first, second, _ = geometry.spanning_tree(data)
    differences = abs(data.y[first] - data.y[second])
    by_row = np.bincount(np.append(first, second), np.tile(differences / 2, 2))
    return ms.Score(differences.sum() / data.n_rows, per_row=by_row)
