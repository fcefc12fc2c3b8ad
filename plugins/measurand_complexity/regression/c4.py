from typing import Annotated

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Ints
from measurand.compute import with_progress
from measurand_complexity.numerics.least_squares import (
    compute_univariate_errors,
    sort_by_descending_value,
)
from measurand_complexity.numerics.rank_correlation import correlate_subset
from measurand_complexity.numerics.sparse_design import take_features
from measurand_complexity.regression import CORRELATION

# Residuals are compared to this many digits, so rounding breaks no exact tie.
_DIGITS = 12
_BATCH_CELLS = 2**20


@ms.measure(like=CORRELATION)
def c4(
    data: ms.RegressionData,
    *,
    tolerance: Annotated[float, ms.Range(0), "the largest residual that explains a row"] = 0.1,
) -> ms.Score:
    """Collective feature efficiency.

    Fit a line of y on the unused feature with the largest |ρ| on the remaining rows, and remove the
    rows with |residual| within the tolerance. The value is the fraction of rows left when features
    run out.

    High: Many rows are explained by no single feature's linear fit.
    Caution: Many features, or one extreme target, take it toward 0 even on noise.
    """
    feature_count = len(data.feature_names)
    rows = np.arange(data.n_rows)
    unused = np.arange(feature_count)
    explained = np.zeros(feature_count)
    limit = tolerance + np.ptp(data.y) * 10.0**-_DIGITS
    for _ in with_progress(range(feature_count), feature_count, "Explaining rows"):
        if not (len(rows) and len(unused)):
            break
        unused = sort_by_descending_value(correlate_subset(data, rows, unused)[None], unused)[0]
        offset, is_explained = _find_explaining_feature(data, unused, rows, limit)
        explained[unused[offset]] = is_explained.sum() / data.n_rows
        rows = rows[~is_explained]
        unused = unused[offset + 1 :]
    is_remaining = np.bincount(rows, minlength=data.n_rows)
    return ms.Score(is_remaining.mean(), per_row=is_remaining, per_feature=explained)


def _find_explaining_feature(
    data: ms.RegressionData, features: Ints, rows: Ints, limit: float
) -> tuple[int, Bools]:
    """Return the offset of the first feature that explains a row, or else the last, and its rows.

    A feature that explains no row changes no ρ, so the next are tried in growing batches.
    """
    start, batch_size = 0, 1
    while start < len(features):
        batch = take_features(data, features[start : start + batch_size], rows)
        is_explained = compute_univariate_errors(batch, data.y[rows]) <= limit
        if is_explained.any():
            first = int(is_explained.any(axis=1).argmax())
            return start + first, is_explained[first]
        start += batch_size
        batch_size = min(2 * batch_size, _BATCH_CELLS // len(rows) + 1)
    return len(features) - 1, np.zeros(len(rows), bool)
