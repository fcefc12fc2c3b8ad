import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.hardness import ROW_TYPE
from measurand_complexity.numerics.row_types import build_expectation, compute_type_probability


@ms.measure(like=ROW_TYPE, expectation=build_expectation(5, 5))
def outlier(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Fraction of outlying rows.

    The fraction of rows whose five nearest are all of other classes.

    High: There are many outliers or wrong labels.
    Caution: A small class has them by chance, so read the values per class.
    """
    return geometry.mean_over_rows(
        data, lambda rows: compute_type_probability(data, rows, 5, 5), sample, rng
    )
