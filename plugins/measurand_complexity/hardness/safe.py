import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.hardness import ROW_TYPE
from measurand_complexity.numerics.row_types import build_expectation, compute_type_probability


@ms.measure(like=ROW_TYPE, expectation=build_expectation(0, 1), best="high")
def safe(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Fraction of safe rows.

    The fraction of rows with at most one row of another class among their five nearest.

    High: Most rows lie among their own class, which is easy.
    Caution: The rows of a large class are safe by their number alone, so read the values per class.
    """
    return geometry.mean_over_rows(
        data, lambda rows: compute_type_probability(data, rows, 0, 1), sample, rng
    )
