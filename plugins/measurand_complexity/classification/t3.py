import measurand as ms
from measurand_complexity import exclude_invariances
from measurand_complexity.classification import DIMENSIONALITY, INVARIANCES, LORENA
from measurand_complexity.numerics.principal_components import count_components


@ms.measure(
    like=DIMENSIONALITY,
    source=LORENA,
    invariant_to=exclude_invariances(INVARIANCES, "column scale"),
)
def t3(data: ms.ClassificationData) -> float:
    """Principal components per row.

    v / n, where v is the number of principal components of the unscaled columns that explain 95% of
    the variance.

    High: There are few rows for the number of directions in which they vary.
    Caution: It ignores the labels, and one column in large units can dominate the variance.
    """
    return count_components(data) / data.n_rows
