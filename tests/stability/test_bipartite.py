"""Groups of similar features that are not contiguous and span several bitset words."""

from itertools import combinations

import numpy as np
import pytest

import measurand as ms
from tests.stability import literal_sets
from tests.stability.samples import make_random_sets, make_similarity_matrix

NAMES = ["yu", "zucknick", *(f"intersection_{k}" for k in ("count", "greedy", "mbm", "mean"))]


@pytest.mark.parametrize("density", [0.03, 0.12, 1])
@pytest.mark.parametrize(("p", "n_groups"), [(128, 1), (300, 3), (300, 20)])
def test_scores_equal_the_definitions(p, n_groups, density):
    rng = np.random.default_rng(p + n_groups)
    group = rng.integers(n_groups, size=p)
    s = make_similarity_matrix(rng, p, density) * (group[:, None] == group)
    sets = make_random_sets(rng, p, [0, 12, 40, 45, 60, 100])
    selections = ms.Selections(sets, similarity=ms.Similarity(s))
    for name, result in ms.profile(selections, NAMES, correction="none").items():
        expected = [literal_sets.score_pair(name, A, B, s, 0.9) for A, B in combinations(sets, 2)]
        scores = result.per_pair.to_numpy()[np.triu_indices(len(sets), 1)]
        assert scores == pytest.approx(expected, rel=1e-12), name
