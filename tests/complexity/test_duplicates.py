"""`find_duplicates`, and the finding on duplicate rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import datasets
from sklearn.preprocessing import PolynomialFeatures

import measurand as ms
from measurand_complexity import find_duplicates
from measurand_complexity.findings.duplicates import generate_findings
from measurand_complexity.geometry import distinct_rows
from measurand_complexity.geometry._search import limits


def make_copies(noise=0.005):
    """Return X, y and each row's source: 300 rows, then exact and noisy copies of the first six."""
    rng = np.random.default_rng(0)
    exact_sources = np.repeat([0, 1, 2], [1, 30, 12])
    near_sources = np.repeat([2, 3, 4, 5], [1, 1, 4, 20])
    sources = np.concatenate([np.arange(300), exact_sources, near_sources])
    X = rng.normal(size=(300, 12))[sources]
    X[-len(near_sources) :] += noise * rng.normal(size=(len(near_sources), 12))
    return X, sources % 2, sources


def assert_same_partition(actual, expected):
    np.testing.assert_array_equal(pd.factorize(actual)[0], pd.factorize(expected)[0])


DATASET_BUILDERS = {
    "gower": ms.ClassificationData,
    "regression": ms.RegressionData,
    "cosine": lambda X, y: ms.ClassificationData(X, y, metric="cosine"),
    "chebyshev": lambda X, y: ms.ClassificationData(X, y, metric="chebyshev"),
    "mahalanobis": lambda X, y: ms.ClassificationData(X, y, metric="mahalanobis"),
    "sparse": lambda X, y: ms.ClassificationData(sparse.csr_array(X), y),
    "distances": lambda X, y: ms.ClassificationData(None, y, distances=cdist(X, X)),
    "groups": lambda X, y: ms.ClassificationData(X, y, groups=np.arange(len(y)) // 4),
}


@pytest.mark.parametrize("build_dataset", DATASET_BUILDERS.values(), ids=DATASET_BUILDERS)
def test_planted_copies_are_grouped_and_reported(build_dataset):
    X, y, sources = make_copies()
    data = build_dataset(X, y)
    table = find_duplicates(data)
    assert_same_partition(table["duplicate_group"], sources)
    assert table["is_exact"].tolist() == pd.DataFrame(X).duplicated(keep=False).tolist()
    assert not table["has_label_conflict"].any()
    [finding] = generate_findings(data)
    assert (finding.figures["groups"], finding.figures["rows"]) == (6, 75)
    assert "(46 exact, 29 near)" in finding.text


@pytest.mark.parametrize("name", ["gower", "sparse", "distances"])
def test_table_does_not_depend_on_row_order(name):
    X, y, _ = make_copies(noise=0.3)
    X = X.round(0)
    order = np.random.default_rng(1).permutation(len(y))
    expected = find_duplicates(DATASET_BUILDERS[name](X, y))
    actual = find_duplicates(DATASET_BUILDERS[name](X[order], y[order]))
    np.testing.assert_array_equal(actual, expected.iloc[order])


def test_distinct_neighbours_equal_a_search_of_the_unique_rows():
    X, y, _ = make_copies()
    data = ms.RegressionData(X, y, normalize=False)
    distinct = distinct_rows.find_distinct_rows(data, distinct_rows.find_identical_rows(data))
    assert len(distinct.rows) == len(np.unique(X, axis=0))
    np.testing.assert_array_equal(X[distinct.rows][distinct.inverse], X)
    expected = np.sort(cdist(X[distinct.rows], X[distinct.rows]))[:, 1:9]
    actual = distinct_rows.find_distinct_neighbours(data, distinct).distances
    np.testing.assert_allclose(actual, expected)


def test_table_has_the_row_names_and_gives_groups():
    X, y, _ = make_copies()
    frame = pd.DataFrame(X, [f"r{row}" for row in range(len(y))])
    table = find_duplicates(ms.ClassificationData(frame, y))
    assert table.index.tolist() == frame.index.tolist()
    assert ms.ClassificationData(frame, y, groups=table["duplicate_group"]).n_groups == 300


def test_every_row_can_have_a_near_copy():
    rng = np.random.default_rng(0)
    sources = np.arange(400) // 2
    X = rng.normal(size=(200, 10))[sources] + 0.02 * rng.normal(size=(400, 10))
    assert_same_partition(
        find_duplicates(ms.RegressionData(X, sources))["duplicate_group"], sources
    )


def test_a_block_that_the_search_partitions_is_one_group():
    X = np.random.default_rng(0).normal(size=(17_000, 8))
    X[1000:] = X[0] * 2.0 ** (np.arange(16_000) % 3)[:, None]
    table = find_duplicates(ms.ClassificationData(X, np.arange(17_000) % 2, metric="cosine"))
    assert table["duplicate_group"].value_counts().tolist() == [16_001] + [1] * 999


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_zero_rows_are_exact_and_multiples_are_near_under_the_cosine(convert):
    X = convert([[0.0, 0], [-0.0, 0], [1, 2], [2, 4], [3, 1]])
    table = find_duplicates(ms.ClassificationData(X, [0, 1, 0, 0, 1], metric="cosine"))
    assert_same_partition(table["duplicate_group"], np.array([0, 0, 1, 1, 2]))
    assert table["is_exact"].tolist() == [True, True, False, False, False]


def test_numeric_targets_conflict_only_if_far_apart():
    X = [[0], [0], [1], [1], [2], [3], [4]]
    table = find_duplicates(ms.RegressionData(X, [10, 10.5, 20, 30, 15, 25, 999999]))
    assert table["has_label_conflict"].tolist() == [False] * 2 + [True] * 2 + [False] * 3


@pytest.mark.parametrize("nonzero_fraction", [1, 0.08])
def test_a_sentinel_causes_no_near_duplicates(nonzero_fraction):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(1000, 6)).astype(float)
    X[:, 0] = rng.random(1000) * (rng.random(1000) < nonzero_fraction)
    y = np.arange(1000) % 2
    expected = find_duplicates(ms.ClassificationData(X, y))["duplicate_group"]
    X[X[:, 0].argmax(), 0] = 999999
    assert_same_partition(find_duplicates(ms.ClassificationData(X, y))["duplicate_group"], expected)


def test_noise_in_nearly_constant_columns_does_not_hide_copies():
    X, y = datasets.load_digits(return_X_y=True)
    copies = X[:90] + 0.05 * X.std(axis=0) * np.random.default_rng(0).normal(size=(90, 64))
    data = ms.ClassificationData(np.vstack([X, copies]), np.append(y, y[:90]))
    assert data.clip_extreme_cells() is not data
    groups = find_duplicates(data)["duplicate_group"].to_numpy()
    np.testing.assert_array_equal(groups[-90:], groups[:90])


def test_diagnosis_counts_conflicting_copies_before_the_signal():
    X = np.random.default_rng(0).normal(size=(200, 4))
    y = X[:, 0] + X[:, 1] > 0
    data = ms.ClassificationData(np.vstack([X, X[:30]]), np.concatenate([y, y[:5], ~y[5:30]]))
    findings = {finding.topic: finding for finding in ms.diagnose(data, ["n3"]).findings}
    assert list(findings).index("duplicates") < list(findings).index("signal")
    finding = findings["duplicates"]
    assert finding.text.startswith(
        "60 rows are exact duplicates, in 30 groups. The labels conflict in 25 groups (50 rows)."
    )
    assert len(finding.figures["duplicates"]) == 30
    for index, group in enumerate(finding.figures["duplicates"]):
        first, second = map(int, group["rows"].split(", "))
        assert second - first == 200
        assert (first >= 5) == group["has_label_conflict"] == (index < 25)


def test_duplicates_within_declared_groups_are_listed_but_not_reported():
    X, y, sources = make_copies()
    data = ms.ClassificationData(X, y, groups=sources)
    assert_same_partition(find_duplicates(data)["duplicate_group"], sources)
    assert not list(generate_findings(data))


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer"])
def test_real_tables_have_no_finding(name):
    data = ms.ClassificationData(*getattr(datasets, f"load_{name}")(return_X_y=True))
    table = find_duplicates(data)
    listed = table.index[table.duplicated("duplicate_group", keep=False)].tolist()
    assert listed == ([101, 142] if name == "iris" else [])
    assert not list(generate_findings(data))


@pytest.mark.parametrize(
    "draw_features",
    [
        lambda rng: rng.integers(3, size=(1000, 3)),
        lambda rng: rng.integers(2, size=(1000, 14)),
        lambda rng: rng.normal(size=(1000, 3)).round(1),
        lambda rng: (rng.normal(size=(1000, 1)) + rng.normal(0, 0.1, (1000, 60))).round(),
        lambda rng: np.column_stack([rng.normal(size=1000).round(2), rng.random((1000, 3)) < 0.5]),
        lambda rng: sparse.csr_array(rng.poisson(0.006, (1000, 300))),
        lambda rng: rng.integers(150, size=(1000, 2)) @ [[1, 0, 3, 7], [0, 1, 5, -2]],
        lambda rng: np.exp(rng.normal(0, 2, (1000, 1)) + rng.normal(0, 0.2, (1000, 4))).round(2),
        lambda rng: PolynomialFeatures(3).fit_transform(rng.poisson(20, (1000, 3))),
        lambda rng: np.hstack(
            [rng.normal(size=(60, 6))[rng.integers(60, size=1000)] for _ in "ab"]
        ),
        lambda rng: rng.integers(5, size=(1000, 6)) @ rng.normal(size=(6, 10)),
    ],
    ids=[
        "low cardinality",
        "binary",
        "rounded",
        "correlated",
        "one fine column",
        "sparse",
        "derived",
        "skewed",
        "polynomial",
        "joined",
        "projected",
    ],
)
def test_exact_duplicates_by_chance_have_no_finding(draw_features):
    data = ms.ClassificationData(draw_features(np.random.default_rng(0)), np.arange(1000) % 2)
    assert find_duplicates(data)["is_exact"].any()
    assert not list(generate_findings(data))


def draw_clinical_table(rng):
    """Eight binary columns, and age, blood pressure, cholesterol and heart rate as integers."""
    measurements = rng.normal([55, 130, 250, 150], [9, 18, 50, 23], (270, 4)).round()
    return np.hstack([rng.random((270, 8)) < 0.25, measurements])


def draw_daily_table(rng):
    """Year, month and weekday, and four measurements with 500 levels each."""
    return np.hstack([rng.integers([2, 12, 7], size=(700, 3)), rng.integers(500, size=(700, 4))])


@pytest.mark.parametrize(
    ("draw_features", "copy_count"),
    [
        (draw_clinical_table, 13),
        (draw_daily_table, 14),
        (lambda rng: rng.integers(3, size=(60, 2000)), 3),
        (lambda rng: PolynomialFeatures(2).fit_transform(rng.poisson(200, (500, 4))), 15),
    ],
    ids=["clinical", "daily", "wide", "polynomial"],
)
@pytest.mark.parametrize("seed", range(3))
def test_few_exact_copies_among_discrete_columns_are_reported(draw_features, copy_count, seed):
    X = draw_features(np.random.default_rng(seed))
    assert not list(generate_findings(ms.ClassificationData(X, np.arange(len(X)) % 2)))
    X = np.vstack([X, X[:copy_count]])
    [finding] = generate_findings(ms.ClassificationData(X, np.arange(len(X)) % 2))
    assert finding.figures["exact_rows"] == 2 * copy_count


def test_rows_that_differ_only_in_a_skewed_column_are_no_near_duplicates():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=(2000, 14)), rng.lognormal(size=2000)])
    table = find_duplicates(ms.ClassificationData(X, np.arange(2000) % 2))
    assert table["duplicate_group"].is_unique


def test_a_search_over_the_limit_is_an_error_but_no_finding(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORK", 1)
    data = ms.RegressionData(np.random.default_rng(0).normal(size=(3000, 3)), np.arange(3000))
    assert not list(generate_findings(data))
    with pytest.raises(ms.InputError, match="the limit is"):
        find_duplicates(data)


def test_other_inputs_are_rejected():
    with pytest.raises(ms.InputError, match=r"find_duplicates takes .* not ndarray"):
        find_duplicates(np.eye(3))


@pytest.mark.parametrize("copy_count", [0, 50])
def test_copies_among_categories_are_reported(copy_count):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(1000, 10))
    table = pd.DataFrame(np.vstack([X, X[:copy_count]])).astype("category")
    findings = generate_findings(ms.ClassificationData(table, np.arange(len(table)) % 2))
    assert [finding.figures["groups"] for finding in findings] == [copy_count] * bool(copy_count)
