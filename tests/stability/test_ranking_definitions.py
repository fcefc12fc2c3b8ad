import tracemalloc
from itertools import permutations

import numpy as np
import pytest
from scipy import sparse, stats

import measurand as ms
from tests.stability import literal_rankings

pytestmark = pytest.mark.filterwarnings("ignore::measurand.UndefinedMeasureWarning")

DEPTHS = [{"k": 1}, {"k": 3}, {"k": 14}]
OPTIONS = {
    **{name: [{}, {"signed": True}] for name in ("pearson", "spearman", "kendall")},
    **{name: [{}, *DEPTHS] for name in ("footrule", "canberra")},
    **dict.fromkeys(["top_overlap", "sign_agreement", "rank_agreement", "average_overlap"], DEPTHS),
    **{name: [{}] for name in ("weighted_tau", "kendall_w", "shared_importance")},
    "max_shared_importance": [{}],
    "rbo": [{"persistence": phi} for phi in (0, 0.3, 0.9, 1)],
}


def generate_weight_matrices():
    """Yield weights of every density, with and without ties, and with empty and constant runs."""
    rng = np.random.default_rng(0)
    for p in 1, 2, 5, 12, 140:
        for density in 0.05, 0.4, 1:
            weights = (rng.normal(size=p) + rng.normal(size=(4, p))) * (
                rng.random((4, p)) < density
            )
            yield weights
            yield np.round(2 * weights)
        yield np.vstack([np.zeros(p), np.full(p, 0.3), weights[:2], np.sign(weights[2])])
    yield np.pad(weights[:, :6], ((0, 0), (200, 3))) * (rng.random((4, 209)) < 0.7)


def evaluate_scores(name, rankings, **options):
    result = ms.evaluate(name, rankings, **options)
    return result.details["pair"].values if "pair" in result.details else np.array([result.value])


def test_every_measure_is_covered():
    assert {spec.short_name for spec in ms.measures("ranking")} == set(OPTIONS)


@pytest.mark.parametrize("name", OPTIONS)
def test_pair_scores_match_the_definition(name):
    for weights in generate_weight_matrices():
        rankings = ms.Rankings(weights)
        for options in OPTIONS[name]:
            expected = literal_rankings.compute_scores(name, weights, **options)
            np.testing.assert_allclose(
                evaluate_scores(name, rankings, **options), expected, atol=1e-12
            )


@pytest.mark.parametrize("name", sorted(OPTIONS.keys() - {"max_shared_importance"}))
def test_closed_forms_are_the_mean_over_all_shuffles(name):
    pairs = [([4, -3, 2, 1], [1, 2, -5, 0])]
    if name != "weighted_tau":
        pairs += [([2, -2, 1, 0], [0, -1, 0, 0]), ([3, 1, -1, 1], [0, 2, 2, 0])]
    for x, y in pairs:
        for options in OPTIONS[name]:
            shuffles = [np.array([x, shuffled], float) for shuffled in permutations(y)]
            mean = np.mean(
                [literal_rankings.compute_scores(name, weights, **options) for weights in shuffles]
            )
            result = ms.evaluate(name, ms.Rankings([x, y]), correction="exact", **options)
            assert result.expected == pytest.approx(mean, abs=1e-12)


@pytest.mark.parametrize("name", ["weighted_tau", "max_shared_importance"])
def test_other_expectations_are_estimated(name):
    x = [3, 1, 1, 0, 0]
    y = [0, 0, 2, 0, 1]
    mean = np.mean(
        [
            literal_rankings.compute_scores(name, np.array([x, shuffled], float))
            for shuffled in permutations(y)
        ]
    )
    result = ms.evaluate(
        name, ms.Rankings([x, y], order="magnitude"), correction="auto", n_draws=500, rng=0
    )
    assert result.correction == "estimate"
    assert abs(result.value - (result.raw - mean) / (1 - mean)) < 4 * result.mc_error < 0.1


def test_a_large_input_is_corrected_with_few_draws():
    weights = sparse.random_array((150, 2000), density=0.25, random_state=0)
    result = ms.evaluate("max_shared_importance", ms.Rankings(weights), correction="auto", rng=0)
    assert (result.n_draws, result.p_value) == (4, None)
    assert abs(result.value) < 0.002 < result.raw


def test_max_shared_importance_matches_linear_program():
    rng = np.random.default_rng(0)
    for trial in range(40):
        p = rng.integers(2, 25)
        threshold = rng.choice([0, 0.5, 0.8, 0.95])
        matrix = np.triu(rng.random((p, p)).round(1 if trial % 2 else 9), 1)
        matrix += matrix.T + np.eye(p)
        weights = rng.normal(size=(3, p)).round(0 if trial % 3 else 9) * (rng.random((3, p)) < 0.7)
        rankings = ms.Rankings(weights, similarity=ms.Similarity(matrix, 0))
        thresholded = matrix * (matrix >= threshold)
        np.testing.assert_allclose(
            evaluate_scores("max_shared_importance", rankings, threshold=threshold),
            literal_rankings.compute_scores(
                "max_shared_importance", weights, similarity=thresholded
            ),
            atol=1e-9,
        )


def test_long_runs_agree_with_scipy():
    rng = np.random.default_rng(0)
    weights = (rng.normal(size=5000) + rng.normal(size=(2, 5000))).round(2)
    rankings = ms.Rankings(weights)
    tau = ms.evaluate("kendall", rankings, signed=True).value
    assert tau == pytest.approx(stats.kendalltau(*weights).statistic, abs=1e-12)
    tau = ms.evaluate("weighted_tau", rankings).value
    assert tau == pytest.approx(stats.weightedtau(*abs(weights)).statistic, abs=1e-12)


def test_pearson_is_accurate_at_extreme_scales_and_offsets():
    weights = np.random.default_rng(0).integers(1, 99, (3, 50)).astype(float)
    expected = literal_rankings.compute_scores("pearson", weights)
    for changed in weights + 1e13, weights * [[1e300], [1e-300], [1]]:
        np.testing.assert_allclose(
            evaluate_scores("pearson", ms.Rankings(changed)), expected, atol=1e-12
        )


@pytest.mark.parametrize("name", ["kendall_w", "shared_importance", "rbo"])
@pytest.mark.parametrize("block_size", [1, 2])
def test_fast_jackknife_matches_naive_jackknife(name, block_size):
    weights = np.random.default_rng(0).normal(np.arange(9) / 4, size=(8, 9)).round()
    rankings = ms.Rankings(weights)
    blocks = np.arange(8) % (8 // block_size)
    rankings = rankings.in_pairs(blocks) if block_size == 2 else rankings
    spec = next(spec for spec in ms.measures("ranking") if spec.short_name == name)
    scorer = spec.scorer(spec, rankings, {o.name: o.default for o in spec.options}, 0)
    expected = [
        literal_rankings.compute_scores(name, weights[blocks != block]).mean()
        for block in set(blocks)
    ]
    np.testing.assert_allclose(scorer.jackknife(ms.Jackknife(blocks), lambda x: x), expected)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in OPTIONS if name.endswith(("pearson", "importance"))),
        ("sign_agreement", {}),
        ("spearman", {"signed": True}),
        ("kendall", {"signed": True}),
    ],
)
def test_weight_based_measure_rejects_lists(name, options):
    with pytest.raises(ms.InputError, match="weights, but these runs are lists"):
        ms.evaluate(name, ms.Rankings.from_lists([[0, 1], [1, 2]], n_features=5), **options)


def test_memory_scales_with_entries_not_features():
    rng = np.random.default_rng(0)
    p = 2**31 - 1
    runs = np.repeat(np.arange(6), 4)
    features = p - 1 - 1000 * rng.integers(0, 9, 24)
    weights = sparse.csr_array((rng.normal(size=24), (runs, features)), (6, p))
    ms.profile(ms.Rankings(weights))  # compiles
    tracemalloc.start()
    report = ms.profile(ms.Rankings(weights), correction="auto", n_draws=3)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5e6
    assert all(0 < report[name].value < 1 for name in ("spearman", "kendall", "canberra", "rbo"))
