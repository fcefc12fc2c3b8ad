"""Extra variance for nearly identical or nearly disjoint sets, where the jackknife is too small.

There the value depends on a few rare events: features that differ from the rest, or that two runs
share. A count of k such events does not rule out a mean of about k + 2√(k + 2.5), so an interval
adds the variance of two and a half more events.
"""

from typing import NamedTuple

import numpy as np

from measurand.inputs.selections.selections import Selections
from measurand.inputs.selections.sets import Sets

_EXTRA_EVENT_COUNT = 2.5
# The extra variance decays to 0 as the events reach these counts, or this fraction of the maximum.
_MAX_SWAP_COUNT = 40
_MAX_AGREEMENT_COUNT = 400
_MAX_EVENT_FRACTION = 0.25


class Perturbation(NamedTuple):
    #: The selections after one more event. Their sizes are the same.
    selections: Selections
    #: The weight of that event's squared effect in the variance.
    weight: float


def perturb_near_bound(selections: Selections, adjusted_agreement: float) -> Perturbation | None:
    """Add one rare event, or return None if the agreement is far from both bounds.

    ``adjusted_agreement`` is the agreement after adjusting for similar features.
    """
    counts = selections.usage.counts
    n_selected = len(selections.packed.indices)
    n_agreements = int(counts @ counts - n_selected) / 2
    agreement = n_agreements / max(n_selected * (selections.n_runs - 1) / 2, 1)
    is_high = max(agreement, adjusted_agreement) > 0.5
    event_fraction = 1 - min(max(agreement, adjusted_agreement), 1) if is_high else agreement
    relative_count = (
        event_fraction * n_selected / 2 / _MAX_SWAP_COUNT
        if is_high
        else n_agreements / _MAX_AGREEMENT_COUNT
    )
    weight = _EXTRA_EVENT_COUNT * min(
        1, 2 - 2 * max(relative_count, event_fraction / _MAX_EVENT_FRACTION)
    )
    if weight <= 0 or not n_selected:
        return None
    sets = [set(run) for run in selections.sets]
    (_add_swap if is_high else _add_agreement)(sets, selections)
    packed = Sets.from_sizes(selections.sizes, [feature for run in sets for feature in sorted(run)])
    return Perturbation(selections.replace(packed=packed), weight)


def _add_swap(sets: list[set[int]], selections: Selections) -> None:
    """Make the most typical run swap its most common feature for a rare, dissimilar one."""
    count_by_feature = _count_features(selections)
    run = max(filter(None, sets), key=lambda run: np.mean([count_by_feature[f] for f in run]))
    most_common = max(run, key=count_by_feature.__getitem__)
    similar = selections.similarity.neighbours(most_common) if selections.similarity else {}
    index_limit = min(len(count_by_feature) + len(similar) + 1, selections.n_features or np.inf)
    candidates = [feature for feature in range(int(index_limit)) if feature not in run]
    if candidates:
        run.remove(most_common)
        run.add(
            min(
                candidates,
                key=lambda feature: (feature in similar, count_by_feature.get(feature, 0)),
            )
        )


def _add_agreement(sets: list[set[int]], selections: Selections) -> None:
    """Add the most common feature to one more run, and to at least three in all."""
    count_by_feature = _count_features(selections)
    most_common = max(count_by_feature, key=count_by_feature.__getitem__)
    by_size = sorted((run for run in sets if run and most_common not in run), key=len)
    middle = max(0, len(by_size) // 2 - 1)
    for run in by_size[middle : middle + max(1, 3 - count_by_feature[most_common])]:
        run.remove(min(run, key=count_by_feature.__getitem__))
        run.add(most_common)


def _count_features(selections: Selections) -> dict[int, int]:
    features, _, counts = selections.usage
    return dict(zip(features.tolist(), counts.tolist(), strict=True))
