import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.hardness import ROW_TYPE
from measurand_complexity.numerics.row_types import build_expectation, compute_type_probability


@ms.measure(like=ROW_TYPE, expectation=build_expectation(4, 4))
def rare(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Fraction of rare rows.

    The fraction of rows with four rows of other classes among their five nearest.

    High: There are small clusters inside other classes.
    Caution: A small class has them by chance, so read the values per class.
    """
    return geometry.mean_over_rows(
        data, lambda rows: compute_type_probability(data, rows, 4, 4), sample, rng
    )
