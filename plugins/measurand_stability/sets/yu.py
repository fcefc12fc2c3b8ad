import measurand as ms
from measurand.arrays import Floats
from measurand_stability import THESIS
from measurand_stability.numerics.yu_score import (
    CORRECTED_AND_ADJUSTED,
    compute_yu_expectation,
    compute_yu_score,
)


@ms.measure(
    like=CORRECTED_AND_ADJUSTED,
    source=f"Yu, Han and Berens (2012), doi:10.1109/TCBB.2011.47; {THESIS}",
    maximum=lambda sizes: (sizes.size_a + sizes.size_b) / 2,
    expectation=compute_yu_expectation,
)
def yu(pairs: ms.Pairs) -> Floats:
    """Yu's measure.

    The mean over pairs of sets of r + (O_A + O_B)/2, by default rescaled so that chance gives 0 and
    (a + b)/2 gives 1.

    High: Each selected feature is in the other run too, or has a similar one there.
    Caution: One feature can substitute for many, so sets of very different sizes can score 1.
    """
    return compute_yu_score(pairs)
