"""The findings on leakage, missing values and extreme values, and the marks in a profile."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import datasets

import measurand as ms
from measurand_complexity.findings.columns import generate_findings
from measurand_complexity.numerics.column_rules import compute_ordered_error
from measurand_complexity.numerics.missingness import assess_missingness


def build_dataset(X, y, **options):
    input_type = ms.RegressionData if np.asarray(y).dtype.kind == "f" else ms.ClassificationData
    return input_type(X, y, missing="impute", **options)


def get_findings(X, y, **options):
    return {finding.topic: finding for finding in generate_findings(build_dataset(X, y, **options))}


def generate_table(row_count=600, column_count=12):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(row_count, column_count))).add_prefix("x"), rng


def test_column_findings_come_first_in_a_diagnosis():
    X, rng = generate_table(120, 2)
    y = rng.integers(2, size=120)
    X = X.assign(alive=np.where(y, "yes", "no"), boat=np.where(y, "yes", None))
    X.loc[7, "x1"] = 999999
    leakage, missing, extreme, *_ = ms.diagnose(build_dataset(X, y), ["f3"]).findings
    assert (leakage.topic, leakage.figures["columns"]) == ("leakage", ["alive"])
    assert "known at prediction time?" in leakage.text
    assert missing.topic == "missing_values"
    assert (
        f"'boat' is missing predicts the target: class '1' is 0% of the {sum(y == 0)}"
        in missing.text
    )
    assert extreme.topic == "extreme_values"
    assert "Column 'x1' has 999999 in row 7," in extreme.text


@pytest.mark.parametrize("name", ["iris", "wine", "digits", "breast_cancer", "diabetes"])
def test_easy_datasets_have_no_findings(name):
    assert not get_findings(*getattr(datasets, f"load_{name}")(return_X_y=True))


@pytest.mark.parametrize(
    "transform",
    [
        np.exp,
        np.negative,
        lambda x: x > 1,
        lambda x: abs(x) < 0.5,
        lambda x: np.digitize(x, [0, 1]),
    ],
)
def test_function_of_one_column_is_found_despite_missing_and_extreme_cells(transform):
    X, _ = generate_table()
    y = transform(X.x3.to_numpy())
    X.loc[:59, "x3"] = np.nan
    X.loc[100, "x3"] = 999999
    figures = get_findings(X, y)["leakage"].figures
    assert (figures["columns"], figures["rules"][0]["rows"]) == (["x3"], 540)


@pytest.mark.parametrize("cuts", [None, [0], [-1, 1]])
def test_difference_of_correlated_columns_is_found(cuts):
    X, _ = generate_table()
    y = X.x0.to_numpy().copy()
    X["x0"] = y + 30 * X.x1
    X["x1"] *= 30
    finding = get_findings(X, y if cuts is None else np.digitize(y, cuts))["leakage"]
    assert sorted(finding.figures["columns"]) == ["x0", "x1"]
    assert cuts or "The combination 'x0' - 'x1' predicts" in finding.text


def test_sum_is_found_in_a_wide_sparse_table():
    rng = np.random.default_rng(0)
    X = 1.0 * (rng.random((300, 1000)) < 0.01)
    X[:, [5, 700]] = rng.normal(size=(300, 2))
    finding = get_findings(sparse.csr_array(X), X[:, 5] + 2 * X[:, 700])["leakage"]
    assert "column 5 + 2 * column 700" in finding.text


@pytest.mark.parametrize("is_regression", [False, True])
def test_category_leaks_only_if_other_units_confirm_its_levels(is_regression):
    X, rng = generate_table(600, 2)
    codes = np.arange(600) // 10
    y = (rng.normal(size=60) if is_regression else rng.integers(2, size=60))[codes]
    X["ward"] = [f"w{code}" for code in codes]
    X["name"] = [f"n{row}" for row in range(600)]
    assert get_findings(X, y, keep=["name"])["leakage"].figures["columns"] == ["ward"]
    assert not get_findings(X, y, keep=["name"], groups=codes)


def test_separation_of_few_groups_is_no_leak():
    X, _ = generate_table()
    groups = np.arange(600) // 100
    X["x0"] += 20 * (groups % 2)
    assert "leakage" in get_findings(X, groups % 2)
    assert not get_findings(X, groups % 2, groups=groups)


def test_interval_error_is_that_of_an_exhaustive_search():
    rng = np.random.default_rng(0)
    for _ in range(30):
        values, y = rng.integers(8, size=25), rng.permutation(25) % 2
        expected = min(
            np.count_nonzero(((low <= values) & (values < high)) != (y == code))
            for low, high in combinations_with_replacement(range(9), 2)
            for code in (0, 1)
        )
        assert compute_ordered_error(values, y) == expected


def test_missingness_p_values_match_scipy():
    X, rng = generate_table(200, 2)
    y = rng.normal(size=200).round(1)
    is_missing = rng.random(200) < 0.2 + 0.1 * (y > 0)
    X.loc[is_missing, "x0"] = np.nan
    counts = pd.crosstab(is_missing, y > 0)
    g_test = stats.chi2_contingency(counts, correction=False, lambda_="log-likelihood")
    for target, expected in (y > 0, g_test), (y, stats.kruskal(y[is_missing], y[~is_missing])):
        data = build_dataset(X, target)
        test = assess_missingness(data, data.missing_cells.mask)
        assert test.p_values == pytest.approx([expected.pvalue])
        assert test.strengths == pytest.approx([stats.spearmanr(is_missing, target).statistic ** 2])


@pytest.mark.parametrize("dtype", [int, float])
def test_missingness_respects_groups(dtype):
    X, rng = generate_table()
    groups = np.arange(600) // 60
    y = (groups % 2).astype(dtype)
    by_group = X.assign(x0=X.x0.mask(np.isin(groups, [1, 3, 4])))
    assert "missing_values" in get_findings(by_group, y)
    assert not get_findings(by_group, y, groups=groups)
    by_row = X.assign(x0=X.x0.mask(rng.random(600) < 0.4 * (y := rng.permutation(y))))
    assert "missing_values" in get_findings(by_row, y, groups=groups)


def test_extreme_target_is_named_in_the_callers_units():
    X, rng = generate_table(100, 2)
    y = rng.normal(size=100)
    y[[3, 9]] = -9999
    text = get_findings(X.set_axis([f"r{row}" for row in range(100)]), y)["extreme_values"].text
    assert "The target has -9999 in row r3 (1 of 2 extreme cells)" in text


@pytest.mark.parametrize("defect", ["classes", "features", "targets"])
def test_marked_measures_are_those_that_an_extreme_cell_changes(defect):
    def compute_profile(value):
        X, rng = generate_table(60, 3)
        y = X.x0.to_numpy() + 0.8 * rng.normal(size=60)
        if defect == "targets":
            y[y.argmax()] = value
        else:
            X.loc[X.x0.argmin() if defect == "features" else y.argmin(), "x0"] = value
        return ms.profile(build_dataset(X, y > 0 if defect == "classes" else y))

    ordinary, extreme = compute_profile(4.0), compute_profile(999999.0)
    assert not ordinary.notes
    assert not any(result.distorted_by for result in ordinary.values())
    changed = {
        name for name in extreme if extreme[name].value != pytest.approx(ordinary[name].value)
    }
    assert changed == {name for name, result in extreme.items() if result.distorted_by}


def test_mark_is_in_every_format():
    X, _ = generate_table(60, 3)
    X.loc[7, "x1"] = 999999
    report = ms.profile(build_dataset(X, X.x0 > 0), ["f1", "f3", "n3"])
    [note] = report.notes
    assert "column 'x1' has 999999 in row 7" in note
    assert ms.Report.from_json(report.to_json()) == report
    assert report.to_dict()["results"]["f1"]["distorted_by"] == ["extreme features"]
    assert report.to_frame().distorted_by.tolist() == ["extreme features", "", "extreme features"]
    table = report.to_table()
    assert [row[table.header.index("distorted")] for row in table.rows] == ["yes", "", "yes"]
    assert "999999" in report.to_html()


def test_precomputed_distances_are_not_distorted():
    X, _ = generate_table(60, 3)
    distances = abs(X.x0.to_numpy() - X.x0.to_numpy()[:, None])
    X.loc[7, "x1"] = 999999
    report = ms.profile(build_dataset(X, X.x0 > 0, distances=distances), ["f1", "n3"])
    assert [result.distorted_by for result in report.values()] == [("extreme features",), ()]


def test_discrete_columns_that_jointly_determine_the_classes_leak():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 3))).add_prefix("x")
    factors = rng.integers(2, size=(4, 400))
    X[["a", "b", "c", "d"]] = np.array(["no", "yes"])[factors.T]
    finding = get_findings(X, factors[:3].T @ [1, 2, 4])["leakage"]
    assert finding.text.startswith("The combination of 'a', 'b' and 'c' predicts the target")
    noisy = np.where(rng.random(400) < 0.1, factors[3], factors[:3].T @ [1, 2, 4])
    assert "leakage" not in get_findings(X, noisy)


def test_a_code_of_nines_is_extreme_beyond_a_heavy_tail():
    X = np.random.default_rng(0).pareto(0.8, (500, 2))
    X[:, 0] *= 500 / X[:, 0].max()
    X[:2, 0] = 9998
    assert "extreme_values" not in get_findings(X, np.arange(500) % 2)
    X[:2, 0] = 9999
    assert get_findings(X, np.arange(500) % 2)["extreme_values"].figures["cell_count"] == 2
