import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.hardness import ROW_TYPE
from measurand_complexity.numerics.row_types import build_expectation, compute_type_probability


@ms.measure(like=ROW_TYPE, expectation=build_expectation(2, 3))
def borderline(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Fraction of borderline rows, by their neighbours.

    The fraction of rows with two or three rows of other classes among their five nearest.

    High: The border between the classes is wide.
    Caution: It falls again where classes overlap so much that rows are `rare` or an `outlier`.
    """
    return geometry.mean_over_rows(
        data, lambda rows: compute_type_probability(data, rows, 2, 3), sample, rng
    )
