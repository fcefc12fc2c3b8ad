"""Values for the entries of rankings, and sums of them over the features of each pair of runs.

An entry is one feature in one run that lists it. Work and memory follow the number of entries: the
features that a run does not list all have one value, and are counted in closed form.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
lazy from scipy.sparse import csr_array

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand.compute import in_threads, serial_blas

# Up to this many cells per entry, a dense table is faster than sparse operations.
_MAX_DENSE_CELLS_PER_ENTRY = 4


class Layout(NamedTuple):
    """Run i has the entries from ``indptr[i]`` to ``indptr[i + 1]``. Each feature has a column."""

    indptr: Ints
    columns: Ints
    width: int

    @classmethod
    def from_csr(cls, indptr: Ints, features: Ints) -> Layout:
        width = int(features.max(initial=0)) + 1
        if width > _MAX_DENSE_CELLS_PER_ENTRY * len(features) > 0:
            used, features = np.unique(features, return_inverse=True)
            width = len(used)
        indptr.flags.writeable = features.flags.writeable = False  # so kernels compile once
        return cls(indptr, features, width)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.indptr)

    @property
    def is_dense(self) -> bool:
        return len(self.sizes) * self.width <= _MAX_DENSE_CELLS_PER_ENTRY * len(self.columns)

    def to_dense(self, values: Floats, unlisted: Floats | float = 0.0) -> Floats:
        """Return runs x columns. Check `is_dense` first."""
        table = np.empty((len(self.sizes), self.width))
        table.T[:] = unlisted
        for row, start, stop in zip(table, self.indptr, self.indptr[1:], strict=False):
            row[self.columns[start:stop]] = values[start:stop]
        return table

    def sum_by_run(self, values: Floats) -> Floats:
        """Return the sum over each run."""
        sums = np.zeros(len(self.sizes))
        has_entries = self.sizes > 0
        sums[has_entries] = np.add.reduceat(values, self.indptr[:-1][has_entries])
        return sums

    def compute_inner_products(self, values: Floats) -> Floats:
        """Return runs x runs: the sum over the features of one run's value times the other's."""
        if self.is_dense:
            table = self.to_dense(values)
            with serial_blas:
                return table @ table.T
        csr_arrays = values, self.columns, self.indptr
        matrix = csr_array(csr_arrays, (len(self.sizes), self.width), copy=True)
        return (matrix @ matrix.T).toarray()


@ms.intermediate
def get_layout(rankings: ms.Rankings) -> Layout:
    return Layout.from_csr(*rankings.packed)


def select_entries(rankings: ms.Rankings, is_kept: Bools) -> Layout:
    """Return the layout of some of the entries."""
    sizes = np.bincount(rankings.runs[is_kept], minlength=rankings.n_runs)
    return Layout.from_csr(np.append(0, sizes.cumsum()), rankings.packed.indices[is_kept])


def map_run_pairs(
    n_runs: int, score_pairs: Callable[[Ints, Ints], Floats], pair_ns: float
) -> Floats:
    """Call ``score_pairs(first, second)`` on all pairs of runs, in parallel batches."""
    first, second = np.triu_indices(n_runs, 1)

    @np.errstate(divide="ignore", invalid="ignore")
    def score_batch(start: int, stop: int) -> Floats:
        return score_pairs(first[start:stop].copy(), second[start:stop].copy())

    return np.concatenate(
        in_threads(score_batch, len(first), item_ns=pair_ns, label="Scoring pairs")
    )


def require_n_features(rankings: ms.Rankings) -> int:
    if rankings.n_features is None:
        raise ms.InputError("This measure needs ", rankings.hint_for("n_features"), ".")
    return rankings.n_features


def require_weights(rankings: ms.Rankings) -> Floats:
    if rankings.values is None:
        raise ms.InputError("Signs need ", rankings.hint_for("values"), ".")
    return rankings.values


@ms.shared_with_draws
def normalize_importances(rankings: ms.Rankings) -> Floats:
    """Return u, each entry's share of its run's importance."""
    importances = abs(require_weights(rankings))
    importances /= importances[rankings.packed.indptr[rankings.runs]]  # so no sum overflows
    return importances / get_layout(rankings).sum_by_run(importances)[rankings.runs]


def compute_rank_offsets(rankings: ms.Rankings, signed: bool) -> Floats:
    """Return by how many ranks each entry is ahead of the features that its run does not list."""
    if not signed:
        return np.repeat(rankings.unlisted_ranks, rankings.sizes) - rankings.ranks
    # A weight's rank offset from the zeros counts the smaller magnitudes of the same sign.
    is_positive = require_weights(rankings) > 0
    above, size = rankings.ties
    tie_start = rankings.packed.indptr[rankings.runs] + above
    run_stop = rankings.packed.indptr[rankings.runs + 1]
    half_of_zeros = (require_n_features(rankings) - rankings.sizes[rankings.runs]) / 2

    def compute_offsets(has_sign: Bools) -> Floats:
        before = np.append(0, has_sign.cumsum())
        return half_of_zeros + before[run_stop] - (before[tie_start] + before[tie_start + size]) / 2

    return np.where(is_positive, compute_offsets(is_positive), -compute_offsets(~is_positive))


def shift_complete_runs(rankings: ms.Rankings, values: Floats) -> Floats:
    """Shift each run that lists all features, in place, so that its last value is 0.

    Every run then holds a 0, so sums of squares do not cancel, and a constant run is exactly 0.
    """
    indptr = rankings.packed.indptr
    for run in np.flatnonzero(rankings.sizes == rankings.n_features):
        values[indptr[run] : indptr[run + 1]] -= values[indptr[run + 1] - 1]
    return values


def correlate_runs(rankings: ms.Rankings, values: Floats) -> Floats:
    """Return runs x runs, where unlisted features have the value 0. ``values`` is overwritten."""
    layout = get_layout(rankings)
    values = shift_complete_runs(rankings, values)
    sums = layout.sum_by_run(values)
    covariances = layout.compute_inner_products(values) - np.outer(
        sums, sums / require_n_features(rankings)
    )
    variances = covariances.diagonal()
    return (covariances / np.sqrt(np.outer(variances, variances))).clip(-1, 1)
