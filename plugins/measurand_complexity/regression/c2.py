import measurand as ms
from measurand_complexity.numerics.rank_correlation import compute_correlations
from measurand_complexity.regression import CORRELATION


@ms.measure(like=CORRELATION, best="high", sensitive_to=())
def c2(data: ms.RegressionData) -> ms.Score:
    """Mean feature correlation.

    The mean |ρ| of the features with y.

    High: Many features are monotonically related to the target, which is easy.
    Caution: Irrelevant features dilute it, even if one feature predicts the target exactly.
    """
    abs_correlations = compute_correlations(data)
    return ms.Score(abs_correlations.mean(), per_feature=abs_correlations)
