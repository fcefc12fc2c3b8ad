import tracemalloc

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import ttest_ind, zscore
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB

import measurand as ms
from measurand.inputs.design import Design
from measurand.selection.calibration import NullScores, calibrate_scores
from measurand.selection.feature_list.linear_problem import Half, LinearProblem
from measurand.selection.feature_list.wild_bootstrap import correlate_flipped_features, draw_signs
from measurand.selection.splits import ResamplingOptions
from measurand.selection.training_data import permute_columns
from measurand.spec.options import Seed

Y = np.arange(60) % 2
NOISE = np.random.default_rng(0).normal(size=(60, 50))
X = NOISE.copy()
X[:, [7, 3]] += np.outer(Y, [4, 3])


def compute_differences(X, y):
    return (y - y.mean()) @ np.asarray(X)


def test_calibration_equals_its_literal_definition():
    rng = np.random.default_rng(0)
    observed, null = rng.integers(1, 30, size=40) / 7, rng.integers(20, size=(9, 40)) / 7
    false_counts, q_values = calibrate_scores(observed, [NullScores(null)])
    counts = (null[:, :, None] >= observed).sum(axis=1)
    expected = (counts.sum(axis=0) + counts.max(axis=0).clip(1)) / 10
    rates = expected / (observed[:, None] >= observed).sum(axis=0)
    assert false_counts == pytest.approx(expected)
    assert q_values == pytest.approx(
        [np.clip(rates[observed <= s].min(), 0.1, 1) for s in observed]
    )


@pytest.mark.parametrize("y", [Y, np.arange(60) % 3, X[:, 3] + NOISE[:, 0]])
@pytest.mark.parametrize("covariate_count", [0, 2])
def test_univariate_scores_are_mean_partial_correlations(y, covariate_count):
    covariates = np.random.default_rng(1).normal(size=(60, covariate_count))
    result = ms.select_features(
        X, y, covariates=covariates if covariate_count else None, n_resamples=4, n_permutations=19
    )
    targets = y[:, None] == np.unique(y) if y.dtype.kind == "i" else y[:, None]

    def compute_error(columns, rows):
        design = np.column_stack([np.ones(60), *columns])[rows]
        return ((X[rows] - design @ np.linalg.lstsq(design, X[rows])[0]) ** 2).sum(axis=0)

    expected = [
        np.sqrt(1 - compute_error([covariates, targets], rows) / compute_error([covariates], rows))
        for rows, _, _ in ResamplingOptions("halves", 4, None, None, False).make_splits(
            X, y, Seed.from_rng(0).entropy
        )
    ]
    assert result.scores == pytest.approx(np.mean(expected, axis=0), abs=1e-5)


def test_the_frame_lists_every_feature_and_the_best_first():
    constant = np.column_stack([X, np.full(60, 0.1)])
    result = ms.select_features(constant, Y, feature_names=[f"g{j}" for j in range(51)])
    frame = result.to_frame()
    assert list(frame) == [
        "score",
        "frequency",
        "q_value",
        "expected_false_count",
        "selected",
        "correlation",
    ]
    assert frame.loc["g7", "correlation"] == pytest.approx(np.corrcoef(X[:, 7], Y)[0, 1], abs=1e-6)
    assert result.features == frame.index[frame["selected"]].tolist() == ["g7", "g3"]
    assert frame["q_value"].is_monotonic_increasing
    assert frame.loc["g50", ["score", "q_value"]].tolist() == [0, 1]
    assert "not associated with the target" in str(result)
    assert "The best q-value is" in str(ms.select_features(NOISE, Y))


def test_results_depend_on_neither_units_nor_threads_nor_workers():
    wide = np.hstack([X, np.random.default_rng(1).normal(size=(60, 4500))])
    options = {"n_resamples": 6, "n_permutations": 19}
    with ms.settings(n_threads=1):
        expected = ms.select_features(wide, Y, **options)
    with joblib.parallel_config("threading"):
        for n_jobs in None, 2:
            result = ms.select_features(wide, Y, n_jobs=n_jobs, **options)
            assert result.to_frame().equals(expected.to_frame())
    for table in 1e6 + wide / 100, sparse.csr_array(wide * 1e-30):
        assert ms.select_features(table, Y, **options).scores == pytest.approx(
            expected.scores, abs=1e-5
        )


@pytest.mark.parametrize(
    "selector",
    [
        SelectKBest(k=3),
        Ridge(),
        compute_differences,
        lambda X, y: abs(compute_differences(X, y)) > 9,
    ],
)
def test_selectors_models_and_functions_find_the_signal(selector):
    result = ms.select_features(X, Y, selector, fdr=0.1, n_resamples=10, n_permutations=9)
    assert set(result.features) == {3, 7}


def test_a_model_takes_a_survival_target():
    y = np.rec.fromarrays([Y >= 0, np.exp(X[:, 20])], names="event,time")
    result = ms.select_features(X, y, lambda X, y: compute_differences(X, np.log(y["time"])))
    assert result.features == [20]
    with pytest.raises(ms.InputError, match="survival"):
        ms.select_features(X, y)


def test_a_selector_that_keeps_noise_only_beside_signal_is_calibrated_beside_it():
    def select_if_significant(X, y):
        correlations = abs(np.corrcoef(X.T, y)[-1, :-1])
        return np.argsort(-correlations)[: 15 * (correlations.max() > 0.7)]

    result = ms.select_features(X, Y, select_if_significant, pfer=0.5, n_resamples=30)
    assert {3, 7} <= set(result.features)
    assert len(result.features) <= 3 < np.count_nonzero(result.frequencies > 0.5)


@pytest.mark.parametrize("convert", [np.array, pd.DataFrame, pl.DataFrame, sparse.csr_matrix])
def test_fixed_columns_are_not_permuted(convert):
    permuted = permute_columns(convert(X), np.arange(60)[::-1], np.array([3, 7]))
    expected = X[::-1].copy()
    expected[:, [3, 7]] = X[:, [3, 7]]
    assert type(permuted) is type(convert(X))
    assert (
        sparse.csr_array(permuted if sparse.issparse(permuted) else np.array(permuted)) != expected
    ).sum() == 0


@pytest.mark.parametrize("selector", ["univariate", compute_differences])
@pytest.mark.parametrize("parameter", ["batches", "covariates"])
def test_a_confounder_gives_no_features(selector, parameter):
    confounder = Y ^ (np.arange(60) < 10)
    table = NOISE + 3 * np.outer(confounder, np.arange(50) < 10)
    assert ms.select_features(table, Y, selector, fdr=0.2, n_resamples=10).features
    assert not ms.select_features(
        table, Y, selector, n_resamples=10, **{parameter: confounder}
    ).features


def test_repeated_rows_of_a_group_are_no_evidence():
    groups = np.arange(20).repeat(6)
    assert ms.select_features(NOISE[groups], Y[groups]).features
    assert not ms.select_features(NOISE[groups], Y[groups], groups=groups).features
    assert ms.select_features(X[groups], Y[groups], groups=groups).features == [7, 3]


@pytest.mark.parametrize("parameter", ["groups", "batches"])
def test_a_paired_design_finds_changes_within_subjects(parameter):
    subjects = np.arange(60) // 2
    table = X + 20 * NOISE[subjects]
    assert ms.select_features(table, Y, **{parameter: subjects}).features == [7, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fdr": 5}, "fdr"),
        ({"fdr": 0.1, "pfer": 1}, "not both"),
        ({"fdr": 0.01, "n_permutations": 19}, "n_permutations=99"),
        ({"selector": "t-test"}, "univariate"),
        ({"groups": Y}, "groups"),
        ({"batches": Y}, "batches"),
        ({"covariates": Y}, "covariates"),
        ({"feature_names": ["a"]}, "names"),
    ],
)
def test_invalid_arguments_are_named(arguments, message):
    with pytest.raises(ms.InputError, match=message):
        ms.select_features(X, Y, **arguments)


def test_passthrough_columns_get_a_note():
    selector = ColumnTransformer([("a", "passthrough", [0]), ("b", SelectKBest(k=1), [1, 2])])
    assert "covariates=" in ms.resample(selector, NOISE, Y, 2).notes[0]


def test_each_candidate_of_a_study_gets_the_fit_params_that_it_takes():
    selectors = [SelectKBest(k=2), SelectFromModel(LogisticRegression(), max_features=2)]
    options = {"model": GaussianNB(), "n_resamples": 3}
    weights = {"sample_weight": np.where(Y, 1e-9, 1.0)}
    plain, weighted = (
        ms.study(selectors, X, Y, "jaccard", fit_params=params, **options)["selections"]
        for params in (None, weights)
    )
    assert plain.iloc[0].sets == weighted.iloc[0].sets
    assert plain.iloc[1].sets != weighted.iloc[1].sets
    with pytest.raises(ms.InputError, match="weight"):
        ms.study(selectors, X, Y, "jaccard", fit_params={"weight": Y}, **options)


@pytest.mark.parametrize("selector", ["univariate", "lasso"])
def test_a_variable_small_class_gives_only_features_whose_means_differ(selector):
    y = np.arange(60) < 10
    table = np.random.default_rng(0).normal(size=(60, 500)) * (1 + y[:, None])
    table[y, :3] += 4
    result = ms.select_features(table, y, selector, pfer=0.5, n_resamples=10, n_permutations=39)
    # Student's test, like permutations alone, passes many features at that level.
    assert (ttest_ind(table[y], table[~y]).pvalue < 0.5 / 500).sum() > 10
    assert {0, 1, 2} <= set(result.features)
    assert len(result.features) <= 4
    assert "wild bootstrap" in result.to_dict()["methods"]


def test_wild_bootstrap_scores_are_correlations_of_sign_flipped_features():
    y = (np.arange(60) < 10).astype(float)
    features, target = (zscore(table) / 60**0.5 for table in (X, y[:, None]))
    basis = np.full((60, 1), 60**-0.5)
    rows = np.arange(60)
    problem = LinearProblem(features, target, rows[:, None], basis, [Half(rows, basis)])
    signs = draw_signs(problem, Design.from_codes(groups=np.arange(60) // 2), 5, 0)
    scores = correlate_flipped_features(problem, signs, None)
    expected = [abs(np.corrcoef(y, row * features.T)[0, 1:]) for row in signs]
    assert scores == pytest.approx(np.array(expected), abs=1e-5)
    assert all((row[::2] == row[1::2]).all() for row in signs)


@pytest.mark.parametrize(("label", "message"), [(None, "missing"), ("Ill", "only one row")])
def test_a_faulty_label_is_named(label, message):
    with pytest.raises(ms.InputError, match=message):
        ms.select_features(X, [label, *np.where(Y, "ill", "well")[1:]])


def test_numbers_as_text_are_a_categorical_covariate():
    codes = np.arange(60) % 3
    first, second = (
        ms.select_features(X, Y, covariates=covariates, n_permutations=19).scores
        for covariates in (pd.DataFrame({"batch": codes.astype(str)}), np.eye(3)[codes])
    )
    assert first == pytest.approx(second, abs=1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_at_most_one_of_twenty_exchangeable_rounds_gives_a_list(seed):
    rng = np.random.default_rng(seed)
    rounds = abs(rng.normal(size=(20, 300)) + rng.normal(size=(20, 30)).repeat(10, axis=1))
    q_values = [
        calibrate_scores(rounds[i], [NullScores(np.delete(rounds, i, axis=0))])[1]
        for i in range(20)
    ]
    assert np.count_nonzero(np.min(q_values, axis=1) <= 0.05) <= 1


@pytest.mark.parametrize("is_classification", [True, False])
def test_a_dataset_gives_the_list_of_its_arrays(is_classification):
    frame = pd.DataFrame(X).add_prefix("gene ").assign(site=list("aab") * 20)
    frame["gene 0"] = 0.0
    y = np.array(["ill", "well"])[Y] if is_classification else 10 * X[:, 3] + NOISE[:, 1]
    input_type = ms.ClassificationData if is_classification else ms.RegressionData
    groups = np.arange(60) // 4 * 2 + Y
    result = ms.select_features(input_type(frame, y, groups=groups), covariates=["site"])
    expected = ms.select_features(frame, y, groups=groups, covariates=["site"])
    assert "gene 3" in result.features
    pd.testing.assert_frame_equal(result.to_frame(), expected.to_frame(), rtol=1e-4)


def test_a_sparse_dataset_keeps_the_indices_of_its_columns():
    matrix = sparse.hstack([sparse.csr_array((60, 5000)), X], format="csr")
    assert (data := ms.ClassificationData(matrix, Y)).is_sparse
    assert sorted(ms.select_features(data, n_permutations=99).features) == [5003, 5007]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ms.ClassificationData(X, Y), {"y": Y}, "its own y"),
        (ms.ClassificationData(X, Y, time=np.arange(60)), {}, "does not support time"),
    ],
)
def test_a_dataset_rejects_what_would_be_ignored(data, options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.select_features(data, **options)


def test_memory_does_not_grow_with_permutations_times_classes():
    rng = np.random.default_rng(0)
    table, y = rng.normal(size=(6000, 5)), np.arange(6000) % 40
    tracemalloc.start()
    ms.select_features(table, y, task="classification", n_resamples=2, n_permutations=99)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000 * 40 * 99 * np.dtype(np.float32).itemsize
