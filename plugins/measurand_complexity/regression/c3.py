from typing import Annotated, Literal

import numpy as np

import measurand as ms
from measurand.compute import in_threads
from measurand_complexity.array_tools import split_for_cache
from measurand_complexity.numerics.least_squares import (
    compute_univariate_errors,
    sort_by_descending_value,
)
from measurand_complexity.numerics.rank_correlation import (
    CORRELATION_TOLERANCE,
    bound_min_removals,
    compute_correlations,
    count_min_removals,
    encode_levels,
)
from measurand_complexity.numerics.sparse_design import take_features
from measurand_complexity.regression import CORRELATION


@ms.measure(like=CORRELATION)
def c3(
    data: ms.RegressionData,
    *,
    threshold: Annotated[float, ms.Range(0, 1), "the |ρ| to pass"] = 0.9,
    search: Annotated[Literal["exact", "bisect"], "bisection may overshoot"] = "exact",
) -> float:
    """Individual feature efficiency.

    For each feature, fit a line of y on it, and remove rows by decreasing |residual| until |ρ|
    passes the threshold on the rest. The value is the smallest fraction of rows that any feature
    must remove.

    High: No single feature correlates with the target on most rows.
    Caution: It is high where features predict only jointly, even if their sum is the target.
    """
    if compute_correlations(data).max() > threshold + CORRELATION_TOLERANCE:
        return 0.0
    n = data.n_rows
    x_levels, y_levels = encode_levels(data)
    # Search by descending |ρ|, so that later features can stop at the smallest count so far.
    features = np.argsort(-compute_correlations(data))
    lower_bounds = bound_min_removals(data, threshold)
    counts = [n]
    by_key = data.row_keys.argsort()
    key_ranks = by_key.argsort()

    def search_features(start: int, stop: int) -> None:
        for chunk in split_for_cache(start, stop, n):
            limit = min(counts)
            block = features[chunk][lower_bounds[features[chunk]] < limit]
            if not len(block):
                continue
            errors = compute_univariate_errors(take_features(data, block), data.y)
            orders = by_key[sort_by_descending_value(errors, key_ranks)]
            levels = take_features(data, block, dense=x_levels)
            counts.append(
                count_min_removals(levels, y_levels, orders, threshold, limit, search == "bisect")
            )

    in_threads(search_features, len(features), item_ns=50 * n, label="Removing rows")
    return min(counts) / n
