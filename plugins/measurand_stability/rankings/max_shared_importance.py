from typing import Annotated, Any

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.optimal_transport import check_transport_limit, maximize_transport
from measurand_stability.numerics.rank_distances import compute_distances
from measurand_stability.numerics.ranking_entries import (
    get_layout,
    normalize_importances,
    require_n_features,
)
from measurand_stability.numerics.ranking_scorers import RankingPairScorer
from measurand_stability.rankings import PAIRWISE, WEIGHT_BASED

Threshold = Annotated[
    float | None, ms.Range(0, 1), "a stricter threshold than the Similarity's own"
]


class TransportScorer(RankingPairScorer):
    """Refuses an input that is too large before any pair is scored."""

    def call(self) -> Any:
        if (similarity := _get_similarity(self.data, **self.arguments)) is not None:
            check_transport_limit(self.data, similarity, self.count_draws())
        return super().call()


def _get_similarity(rankings: ms.Rankings, threshold: float | None) -> ms.Similarity | None:
    """Return the similarity at ``threshold``, or None if no features are similar."""
    similarity = rankings.similarity
    if similarity is not None and threshold not in (None, similarity.threshold):
        similarity = similarity.at(threshold)
    return similarity if similarity is not None and len(similarity.values) else None


@ms.measure(
    like=PAIRWISE | WEIGHT_BASED,
    scorer=TransportScorer,
    bounds=(0, 1),
    source="Hamer and Dupont (2021), ECML PKDD",
)
def max_shared_importance(rankings: ms.Rankings, threshold: Threshold = None) -> Floats:
    """Maximum shared importance, with credit for similar features.

    The mean over pairs of runs of the most weight that they can share: the maximum of Σ_f Σ_g s_fg
    x_fg, with Σ_g x_fg ≤ u_f and Σ_f x_fg ≤ u'_g. x_fg is the weight, 0 or more, that f shares with
    g, and s_fg is their similarity, or 0 under the threshold. Without a similarity it is Σ_f
    min(u_f, u'_f).

    High: The runs assign their weight to the same or similar features.
    Caution: It is high by chance where weight is spread widely.
    """
    u = normalize_importances(rankings)
    if (similarity := _get_similarity(rankings, threshold)) is not None:
        shared = maximize_transport(rankings, u, similarity)
    else:
        unlisted = np.zeros(rankings.n_runs)
        p = require_n_features(rankings)
        shared = (
            1 - compute_distances(get_layout(rankings), u.copy(), unlisted, p, relative=False) / 2
        )
    first, second = np.triu_indices(rankings.n_runs, 1)
    is_empty = rankings.sizes == 0
    return np.where(is_empty[first] | is_empty[second], np.nan, shared.clip(0, 1))
