"""The Monte Carlo standard error of a measure that draws random points."""

import numpy as np

from measurand.arrays import Floats, Ints


def estimate_standard_error(terms: Floats, strata: Ints, unobserved_term: float) -> float:
    """Return the standard error of a sum of terms that are i.i.d. within each stratum.

    Misclassifications can be so rare that a sample contains none, so the variance includes one
    extra term of size ``unobserved_term``.
    """
    sizes = np.bincount(strata)
    deviations = terms - (np.bincount(strata, terms) / sizes)[strata]
    variances = np.bincount(strata, deviations**2) / (sizes - 1).clip(1)
    return float(np.sqrt(sizes @ variances + unobserved_term**2))
