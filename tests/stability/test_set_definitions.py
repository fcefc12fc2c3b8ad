"""Each optimised implementation matches its naive reference implementation."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import hypergeom

import measurand as ms
from tests.stability import literal_sets
from tests.stability.samples import make_random_selections, make_random_sets, make_similarity_matrix

pytestmark = pytest.mark.filterwarnings("ignore::measurand.UndefinedMeasureWarning")
INTERSECTIONS = [f"intersection_{kind}" for kind in ("count", "mean", "greedy", "mbm")]
PAIRWISE = ["yu", "zucknick", *INTERSECTIONS]
RNGS = st.integers(0, 2**32).map(np.random.default_rng)


@given(
    RNGS,
    st.sampled_from([5, 20, 60]),
    st.sampled_from([0.03, 0.1, 0.3, 1]),
    st.sampled_from([0, 0.9, 1]),
)
def test_raw_scores(rng, p, density, threshold):
    s = make_similarity_matrix(rng, p, density)
    sets = make_random_sets(rng, p, rng.integers(0, p * 0.7, 4))
    selections = ms.Selections(sets, similarity=ms.Similarity(s, threshold))
    for name, result in ms.profile(selections, PAIRWISE, correction="none").items():
        expected = [
            literal_sets.score_pair(name, A, B, s, threshold) for A, B in combinations(sets, 2)
        ]
        scores = result.per_pair.to_numpy()[np.triu_indices(4, 1)]
        assert scores == pytest.approx(expected, nan_ok=True), name
    expected = literal_sets.sechidis(sets, s, threshold)
    assert ms.evaluate("sechidis", selections).value == pytest.approx(expected, nan_ok=True)


@settings(max_examples=25)
@given(RNGS, st.sampled_from([1, 4, 6]), st.sampled_from([0, 0.15, 0.5, 1]))
def test_exact_corrections(rng, p, density):
    s = make_similarity_matrix(rng, p, density)
    sets = make_random_sets(rng, p, rng.integers(0, p + 1, 2))
    selections = ms.Selections(sets, similarity=ms.Similarity(s))
    for name, result in ms.profile(selections, PAIRWISE, correction="exact").items():
        expected = literal_sets.compute_corrected_score(name, *sets, s, 0.9)
        assert result.value == pytest.approx(expected, nan_ok=True), name
        assert (result.mc_error, result.correction) == (0, "exact")


@pytest.mark.parametrize(
    ("name", "options", "maximum"),
    [("novovicova", {}, 1), ("davis", {}, 1), ("davis", {"penalty": 1.4}, 1 - 1.4 / 5)],
)
def test_whole_set_measures_are_corrected_over_all_sets(name, options, maximum):
    def evaluate_raw(sets):
        return ms.evaluate(name, ms.Selections(sets, 5), **options).value

    sets = [[0], [0, 1], [0, 1, 4]]
    expected = np.mean(
        [evaluate_raw(s) for s in product(*(combinations(range(5), k) for k in (1, 2, 3)))]
    )
    result = ms.evaluate(name, ms.Selections(sets, 5), correction="exact", **options)
    assert result.value == pytest.approx((evaluate_raw(sets) - expected) / (maximum - expected))


@pytest.mark.parametrize(("p", "a", "b"), [(10**6, 30, 50), (20_000, 9000, 15_000), (50, 48, 49)])
def test_overlap_formulas_are_exact_at_any_size(p, a, b):
    r = np.arange(min(a, b) + 1)
    probabilities = hypergeom.pmf(r, p, a, b)
    expected = probabilities @ (r / (a + b - r)) / probabilities.sum()
    result = ms.evaluate("jaccard", ms.Selections([range(a), range(b)], p), correction="exact")
    assert result.value == pytest.approx((a / b - expected) / (1 - expected), abs=1e-10)


def test_yu_keeps_its_maximum_without_similar_features():
    selections = ms.Selections([[0], [0, 1, 2, 3]], similarity=ms.Similarity(np.eye(10)))
    assert ms.evaluate("yu", selections).value == pytest.approx(2 / 7)


@pytest.mark.parametrize("name", [*INTERSECTIONS, "yu", "jaccard"])
@pytest.mark.parametrize(("p", "sizes"), [(9, [2, 4, 4, 3]), (150, range(8, 40, 3))])
def test_mc_error_matches_standard_deviation_over_seeds(name, p, sizes):
    selections = make_random_selections(np.random.default_rng(0), p, sizes, density=3 / p)
    results = [
        ms.evaluate(name, selections, correction="estimate", n_draws=400, rng=seed)
        for seed in range(200)
    ]
    values, errors = np.array([(result.value, result.mc_error) for result in results]).T
    # The standard deviation of 200 values has a relative error of 5%.
    assert values.std() == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.2)
    reference = ms.evaluate(name, selections, correction="auto", n_draws=50_000, rng=1000)
    tolerance = 4 * np.hypot(values.std() / 200**0.5, reference.mc_error)
    assert values.mean() == pytest.approx(reference.value, abs=tolerance)


def test_default_draws_continue_until_mc_error_is_small():
    selections = make_random_selections(np.random.default_rng(0), 30, [5, 8])
    for name in "intersection_mbm", "jaccard":
        result = ms.evaluate(name, selections, correction="estimate")
        assert 0.0002 < result.mc_error <= 0.0005
        assert result.n_draws > 4000


def test_draws_are_not_multiplied_by_the_number_of_sizes():
    selections = make_random_selections(np.random.default_rng(0), 300, range(5, 65), density=0.01)
    result = ms.evaluate("intersection_count", selections, n_draws=10_000)
    assert (result.correction, result.n_draws) == ("estimate", 10_000)


@pytest.mark.parametrize(
    ("m", "p", "correction"),
    [(2, 7, "exact"), (10, 7, "exact"), (2, 20, "estimate"), (10, 20, "estimate")],
)
def test_random_selections_average_zero(m, p, correction):
    rng = np.random.default_rng(m)
    similarity = ms.Similarity(make_similarity_matrix(rng, p, 0.15))
    for spec in ms.measures("stability"):
        if spec.correction == "refused" or spec.extras["centred"] == "never":
            continue
        samples = [
            ms.Selections(make_random_sets(rng, p, [3] * m), similarity=similarity)
            for _ in range(60)
        ]
        options = {"correction": correction, "n_draws": 30} if spec.correctable else {}
        values = [ms.evaluate(spec, s, rng=i, **options).value for i, s in enumerate(samples)]
        assert abs(np.mean(values)) < 4 * np.std(values) / len(values) ** 0.5, spec.name


def test_identical_sets_score_one():
    selections = make_random_selections(np.random.default_rng(0), 40, [7, 7])
    report = ms.profile(ms.Selections([selections.sets[0]] * 5, similarity=selections.similarity))
    assert len(report) == 20
    assert {name for name, r in report.items() if r.value != pytest.approx(1)} == {"lustgarten"}


def test_infeasible_enumeration_is_rejected():
    selections = make_random_selections(np.random.default_rng(0), 100, [20, 20])
    with pytest.raises(ms.InputError, match=r"2\.9e41 combinations.*estimate"):
        ms.evaluate("intersection_mbm", selections, correction="exact")


@pytest.mark.parametrize(
    ("name", "cause"), [("sechidis", "no known maximum"), ("phi", "by definition")]
)
def test_unsupported_correction_is_rejected(name, cause):
    with pytest.raises(ms.InputError, match=cause):
        ms.evaluate(
            name, make_random_selections(np.random.default_rng(0), 9, [2, 2]), correction="exact"
        )


@pytest.mark.parametrize("name", INTERSECTIONS)
@pytest.mark.parametrize(
    ("n_groups", "sets"), [(1, [[0, 1], [5, 6, 7]]), (2, [range(0, 100, 5), range(1, 100, 4)])]
)
def test_estimates_when_nearly_all_features_are_similar(name, n_groups, sets):
    group = np.arange(100) * n_groups // 100
    selections = ms.Selections(sets, similarity=ms.Similarity(group[:, None] == group))
    raw_value = ms.evaluate(name, selections, correction="none").value
    a, b = map(len, sets)
    # The score depends only on how many features of each set lie in the first group.
    in_a = np.arange(a + 1)[:, None]
    in_b = np.arange(b + 1)
    probability = hypergeom.pmf(in_a, 100, 100 // n_groups, a)
    probability = probability * hypergeom.pmf(in_b, 100, 100 // n_groups, b)
    matched = (probability * (np.minimum(in_a, in_b) + np.minimum(a - in_a, b - in_b))).sum()
    expected = matched if name.endswith(("greedy", "mbm")) else a
    for seed in range(3):
        result = ms.evaluate(name, selections, correction="estimate", rng=seed)
        reference = (raw_value - expected) / (np.sqrt(a * b) - expected)
        assert result.value == pytest.approx(reference, abs=4 * result.mc_error + 1e-4)
