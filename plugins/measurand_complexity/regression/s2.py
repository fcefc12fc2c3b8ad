import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.numerics.least_squares import find_adjacent_rows
from measurand_complexity.regression import SMOOTHNESS


@ms.measure(like=SMOOTHNESS, ignores=["groups"], sensitive_to=["extreme features"])
def s2(data: ms.RegressionData) -> ms.Score:
    """Input distribution.

    (1/n) Σ distance between rows that are adjacent in y.

    High: Rows with similar targets lie far apart.
    Caution: Distances grow with the number of features, so tables of different widths are not
    comparable.
    """
    pairs = find_adjacent_rows(data)
    distances = geometry.distances(data, *pairs)
    endpoints = np.concatenate(pairs)
    by_row = np.bincount(endpoints, np.tile(distances, 2)) / np.bincount(endpoints)
    return ms.Score(distances.sum() / data.n_rows, per_row=by_row)
