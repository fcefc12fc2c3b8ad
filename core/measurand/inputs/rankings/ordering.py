"""Convert values under any ``order`` into weights whose magnitude is the importance."""

from typing import Any, Literal

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.stats import rankdata

from measurand.arrays import Floats
from measurand.errors import InputError, WayOut
from measurand.inputs.rankings.ranks import are_rank_values, can_be_ranks
from measurand.inputs.rankings.weights import Weights
from measurand.spec.options import validate_choice

Order = Literal["descending", "ascending", "magnitude"] | None


def apply_order(weights: Weights, order: Order) -> tuple[Weights, bool]:
    """Return weights that rank by magnitude, and whether they were derived from ranks."""
    if order is not None:
        validate_choice("order", order, "descending", "ascending", "magnitude")
    table = weights.table
    is_dense = isinstance(table, np.ndarray)
    values = table if is_dense else table.data
    if order is None and _can_contain_ranks(table):
        raise InputError(
            "The values can be read as ranks or as weights. If the smallest is best, ",
            WayOut("order", "ascending"),
            ". If the largest is best, ",
            WayOut("order", "descending"),
            ".",
        )
    if order in (None, "magnitude") or (order == "descending" and (values >= 0).all()):
        return weights, False
    runs = _split_runs(table)
    zero_counts = {np.count_nonzero(run == 0) for run in runs}
    if order == "ascending" and are_rank_values(values) and zero_counts not in ({0}, {1}):
        raise InputError(
            "Rank 0 does not occur exactly once in each run. If it is the best rank, add 1 to all "
            "ranks. If it marks unranked features, pass scipy.sparse.csr_array(ranks)."
        )
    ranks = [rankdata(run if order == "descending" else -run).astype(float) for run in runs]
    if is_dense:
        return weights._replace(table=np.array(ranks)), True
    # A run does not list the features that it does not store.
    result = csr_array((np.concatenate(ranks), table.indices, table.indptr), table.shape)
    return weights._replace(table=result), True


def _can_contain_ranks(table: Any) -> bool:
    runs = _split_runs(table)
    return all(map(are_rank_values, runs)) and any(map(can_be_ranks, runs))


def _split_runs(table: Any) -> list[Floats]:
    return (
        list(table) if isinstance(table, np.ndarray) else np.split(table.data, table.indptr[1:-1])
    )
