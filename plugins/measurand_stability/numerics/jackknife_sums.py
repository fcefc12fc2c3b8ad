"""Sums over the runs, from which a measure of all runs at once gets its value and its jackknife."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand_stability.numerics.ranking_entries import get_layout

#: Given a group for each entry, sums a symmetric term over each entry's group, itself included.
GroupSum = Callable[[Ints], Floats]


class RunSubsets(NamedTuple):
    """The full set of runs (sums are scalars), or each leave-one-block-out subset (arrays)."""

    rankings: ms.Rankings
    blocks: Ints | None = None

    @property
    def n_runs(self) -> Any:
        return self.sum_over_runs(np.ones(self.rankings.n_runs))

    def sum_over_runs(self, values: Floats) -> Any:
        return values.sum() - (0 if self.blocks is None else np.bincount(self.blocks, values))

    def sum_over_entry_pairs(self, sum_within_groups: GroupSum, same_feature: bool) -> Any:
        """Sum a term over all ordered pairs of entries, or over those of one feature."""
        layout = get_layout(self.rankings)
        groups = layout.columns if same_feature else np.zeros_like(layout.columns)
        by_entry = sum_within_groups(groups)
        if self.blocks is None:
            return by_entry.sum()
        if not same_feature:
            groups_in_blocks = self.blocks[self.rankings.runs]
        elif len(self.blocks) == self.blocks.max() + 1:  # a run lists a feature only once
            groups_in_blocks = np.arange(len(groups))
        else:
            keys = self.blocks[self.rankings.runs] * np.int64(layout.width) + groups
            groups_in_blocks = np.unique(keys, return_inverse=True)[1]
        removed_terms = layout.sum_by_run(2 * by_entry - sum_within_groups(groups_in_blocks))
        return by_entry.sum() - np.bincount(self.blocks, removed_terms)
