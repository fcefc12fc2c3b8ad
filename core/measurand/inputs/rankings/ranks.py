"""Detect values that may be ranks, where the smallest is best, and convert ranks to weights."""

import numpy as np

from measurand.arrays import Floats
from measurand.errors import InputError


def can_be_ranks(run: Floats) -> bool:
    """Return whether ``run`` holds ranks under any common tie method. 0 may be best or unranked."""
    if not are_rank_values(run):
        return False
    may_be_zero_based = bool(run.max(initial=0) > 1)
    return _are_one_based_ranks(run[run > 0]) or (
        may_be_zero_based and _are_one_based_ranks(run + 1)
    )


def are_rank_values(run: Floats) -> bool:
    """Return whether all values are multiples of 0.5 from 0, as mean ranks of ties are."""
    is_in_range = ((run >= 0) & (run < 2**52)).all()
    return bool(is_in_range and (np.rint(2 * run) == 2 * run).all())


def _are_one_based_ranks(run: Floats) -> bool:
    distinct, counts = np.unique(run, return_counts=True)
    max_ranks = counts.cumsum()
    min_ranks = max_ranks - counts + 1
    dense_ranks = np.arange(1, len(distinct) + 1)
    candidates = dense_ranks, min_ranks, max_ranks, (min_ranks + max_ranks) / 2
    return len(distinct) > 1 and any(np.array_equal(distinct, ranks) for ranks in candidates)


def convert_ranks_to_weights(ranks: Floats) -> Floats:
    """Return one run's ranks as weights, of which the worst is 1."""
    if not are_rank_values(ranks):
        raise InputError(
            "Ranks are whole numbers from 0 or 1, or halves where they tie, but these are not. "
            "Give a feature without a rank the last one."
        )
    if np.count_nonzero(ranks == 0) > 1:
        raise InputError(
            "Several features have rank 0. If they are the best, add 1 to all ranks. If they have "
            "no rank, give them the last one."
        )
    return np.asarray(ranks.max(initial=0) + 1 - ranks)
