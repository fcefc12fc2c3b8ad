import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.classification import HO_BASU, NEIGHBOURHOOD


def _compute_expectation(data: ms.ClassificationData) -> float:
    """Return the probability that two distinct rows are of different classes."""
    sizes = data.class_sizes
    n = data.n_rows
    return float(sizes @ (n - sizes) / (n * (n - 1)))


@ms.measure(like=NEIGHBOURHOOD, source=HO_BASU, expectation=_compute_expectation)
def n3(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Error rate of the nearest neighbour.

    The fraction of rows whose nearest other row is of another class: the leave-one-out error.

    High: Neighbouring rows often differ in class.
    Caution: Irrelevant features raise it, and one dominant class keeps it low even on noise.
    """
    return geometry.mean_over_rows(
        data, lambda rows: geometry.neighbours(data, 1, rows).errors, sample, rng
    )
