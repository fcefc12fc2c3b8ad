import measurand as ms
from measurand_complexity.numerics.rank_correlation import compute_correlations
from measurand_complexity.regression import CORRELATION


@ms.measure(like=CORRELATION, best="high", sensitive_to=())
def c1(data: ms.RegressionData) -> ms.Score:
    """Maximum feature correlation.

    The largest |ρ| of a feature with y.

    High: Some feature is monotonically related to the target, which is easy.
    Caution: It misses non-monotonic effects and interactions, and the best of many noise features
    looks useful.
    """
    abs_correlations = compute_correlations(data)
    return ms.Score(abs_correlations.max(), per_feature=abs_correlations)
