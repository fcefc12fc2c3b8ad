import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.classification import HO_BASU, NEIGHBOURHOOD
from measurand_complexity.numerics.class_statistics import interpolate_within_classes
from measurand_complexity.numerics.monte_carlo_error import estimate_standard_error


@ms.measure(like=NEIGHBOURHOOD, source=HO_BASU, needs=["metric"], ignores=["groups"])
def n4(
    data: ms.ClassificationData, sample: geometry.Sample = None, *, rng: np.random.Generator
) -> ms.Score:
    """Non-linearity of the nearest neighbour.

    The fraction of random points between two rows of one class whose nearest row is of another
    class.

    High: Other classes lie in the space between rows of one class.
    Caution: With many features a point stays nearest to its own two rows, so noise scores near 0.
    """
    blend = interpolate_within_classes(data, rng)
    if sample is not None and sample < data.n_rows:
        errors = geometry.errors_between(data, geometry.some_points(blend, sample, rng))
        return ms.Score(errors.mean(), mc_error=geometry.error_of_mean(errors, span=1))
    with geometry.offering_a_sample(data, sample):
        errors = geometry.errors_between(data, blend)
        weight = 1 / data.n_rows
    mc_error = estimate_standard_error(weight * errors, data.y[blend.first], unobserved_term=weight)
    return ms.Score(errors.mean(), mc_error=mc_error)
