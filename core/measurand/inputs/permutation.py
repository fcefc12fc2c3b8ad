"""Permute a target within the limits of a study design, for the null model of no association.

Targets stay within their batch. Groups exchange their targets as blocks, and a time series is
shifted cyclically, so that the dependence between rows is retained.
"""

from typing import Any

import numpy as np

from measurand.arrays import Ints, find_unique, is_constant_within, number_by_first_row
from measurand.errors import InputError
from measurand.inputs.design import Design

#: Groups exchange targets with groups of similar size, because size can depend on the target.
#: Adjacent sizes are pooled until a stratum has this many groups.
_MIN_GROUPS_PER_SIZE_STRATUM = 6


class TargetPermuter:
    """Draws for each row the index of the row whose target it receives.

    The draws depend on the order of the rows, but not on how groups and batches are numbered.
    """

    def __init__(self, design: Design, y: Any) -> None:
        self._targets = np.asarray(y)
        self._time = design.time
        self._batches = number_by_first_row(
            np.zeros(len(y), int) if design.batches is None else design.batches
        )
        self._groups = None
        if design.groups is not None:
            self._groups = groups = number_by_first_row(design.groups)
            self._is_group_target = is_constant_within(self._targets, groups)
            self._strata = _stratify_groups(groups, self._batches)
            # A cell holds the rows of one group in one batch.
            self._cells = find_unique(groups * (self._batches.max() + 1) + self._batches)

    def draw_sources(self, rng: np.random.Generator) -> Ints:
        if self._groups is None:
            if self._time is None:
                return _permute_within(self._batches, rng)
            return _shift_within(self._batches, self._time, rng)
        return self._exchange_blocks(self._groups, _permute_within(self._strata, rng), rng)

    def require_exchangeable_targets(self) -> None:
        """Raise if no permutation can change the target."""
        if self._batches.any() and is_constant_within(self._targets, self._batches):
            raise InputError(
                "The target is constant within each of the batches, so its effect cannot be "
                "separated from theirs. That needs batches in which the target varies."
            )
        if self._groups is None or not self._is_group_target:
            return
        if is_constant_within(self._targets, self._strata[self._groups]):
            raise InputError(
                "The target cannot be permuted between groups: all groups with the same batches "
                "and a similar size have the same target. Merge batches, or sample equally many "
                "rows from each of the groups."
            )

    def _exchange_blocks(self, groups: Ints, donors: Ints, rng: np.random.Generator) -> Ints:
        """Give each row a row of its donor group in the same batch: at random, or in time order."""
        batch_count = self._batches.max() + 1
        cell_ids, cells, sizes = self._cells
        order, source_order = (self._sort_by_cell(cells, rng) for _ in range(2))
        cell_starts = sizes.cumsum() - sizes
        offsets = np.arange(len(cells)) - cell_starts.repeat(sizes)
        cell_groups, cell_batches = np.divmod(cell_ids, batch_count)
        donor_cells = cell_ids.searchsorted(donors[cell_groups] * batch_count + cell_batches)
        starts = cell_starts[donor_cells].repeat(sizes)
        donor_sizes = sizes[donor_cells].repeat(sizes)
        slots = starts + offsets % donor_sizes
        if not self._is_group_target:
            # Where sizes differ, the surplus rows of larger donors fill the larger recipients.
            pools = (self._strata[groups] * batch_count + self._batches)[order]
            unmatched = np.flatnonzero(offsets >= donor_sizes)
            surplus = np.flatnonzero(np.bincount(slots, minlength=len(cells)) == 0)
            slots[unmatched[pools[unmatched].argsort(kind="stable")]] = surplus[
                pools[surplus].argsort(kind="stable")
            ]
        sources = np.empty_like(order)
        sources[order] = source_order[slots]
        return sources

    def _sort_by_cell(self, cells: Ints, rng: np.random.Generator) -> Ints:
        if self._time is None:
            return (cells + rng.random(len(cells)) / 2).argsort()
        return np.lexsort((self._time, cells))


def _permute_within(strata: Ints, rng: np.random.Generator) -> Ints:
    shuffled = rng.permutation(len(strata))
    if not strata.any():
        return shuffled
    sources = np.empty_like(shuffled)
    sources[strata.argsort(kind="stable")] = shuffled[strata[shuffled].argsort(kind="stable")]
    return sources


def _shift_within(batches: Ints, time: Ints, rng: np.random.Generator) -> Ints:
    order = np.lexsort((time, batches))
    sizes = np.bincount(batches)
    starts, lengths, shifts = (
        values.repeat(sizes) for values in (sizes.cumsum() - sizes, sizes, rng.integers(sizes))
    )
    sources = np.empty_like(order)
    sources[order] = order[starts + (np.arange(len(order)) - starts + shifts) % lengths]
    return sources


def _stratify_groups(groups: Ints, batches: Ints) -> Ints:
    """Return each group's stratum. Groups of one have the same batches and similar sizes."""
    sizes = np.bincount(groups)
    batch_count = batches.max() + 1
    cell_groups, cell_batches = np.divmod(np.unique(groups * batch_count + batches), batch_count)
    starts = cell_groups.searchsorted(np.arange(1, len(sizes)))
    groups_by_batches: dict[bytes, list[int]] = {}
    for group, group_batches in enumerate(np.split(cell_batches, starts)):
        groups_by_batches.setdefault(group_batches.tobytes(), []).append(group)
    strata = np.empty(len(sizes), np.int64)
    for members in groups_by_batches.values():
        strata[members] = np.array(members)[0] * len(sizes) + _pool_sizes(sizes[members])
    return np.asarray(np.unique(strata, return_inverse=True)[1])


def _pool_sizes(sizes: Ints) -> Ints:
    """Bin the sizes into ranges of at least `_MIN_GROUPS_PER_SIZE_STRATUM` groups."""
    _, inverse, counts = np.unique(sizes, return_inverse=True, return_counts=True)
    bins = []
    bin_index = pooled_count = 0
    for count, remaining_count in zip(counts, counts[::-1].cumsum()[::-1], strict=True):
        if min(pooled_count, remaining_count) >= _MIN_GROUPS_PER_SIZE_STRATUM:
            bin_index += 1
            pooled_count = 0
        pooled_count += count
        bins.append(bin_index)
    return np.array(bins)[inverse]
