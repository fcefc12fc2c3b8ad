import measurand as ms
from measurand_complexity import exclude_invariances
from measurand_complexity.classification import DIMENSIONALITY, INVARIANCES, LORENA
from measurand_complexity.numerics.principal_components import count_components


@ms.measure(
    like=DIMENSIONALITY,
    source=LORENA,
    invariant_to=exclude_invariances(INVARIANCES, "column scale", "constant column"),
)
def t4(data: ms.ClassificationData) -> float:
    """Principal components per feature.

    v / d, where v is the number of principal components of the unscaled columns that explain 95% of
    the variance.

    High: The features have little redundancy.
    Caution: One column in large units makes it low, and so do far fewer rows than features.
    """
    return count_components(data) / data.n_features
