import math

import measurand as ms
from measurand_complexity import exclude_invariances
from measurand_complexity.classification import DIMENSIONALITY, HO_BASU, INVARIANCES


@ms.measure(
    like=DIMENSIONALITY,
    source=HO_BASU,
    sensitive_to=(),
    bounds=(0, math.inf),
    invariant_to=exclude_invariances(INVARIANCES, "constant column"),
)
def t2(data: ms.ClassificationData) -> float:
    """Features per row.

    d / n.

    High: There are few rows for the number of features, so models overfit easily.
    Caution: It ignores the labels, and counts duplicate and constant features like any other.
    """
    return data.n_features / data.n_rows
