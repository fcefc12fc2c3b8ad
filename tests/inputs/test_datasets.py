"""Edge cases of dataset inputs, with analytically derived expected values."""

import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.geometry._search import kernels, matrix_index, small_table

X = np.array([[0.0], [1], [10], [11]])
Y = np.array([0, 0, 1, 1])
EXPECTED = {"f4": 0, "n1": 0.5, "n2": 2 / 21, "c2": 0, "density": 2 / 3, "l2": 0}
parametrize_input_type = pytest.mark.parametrize(
    "input_type", [ms.ClassificationData, ms.RegressionData]
)


def compute_values(data, names=None):
    return {name: result.value for name, result in ms.profile(data, names).items()}


@pytest.fixture
def mixed_dataset():
    rng = np.random.default_rng(0)
    columns = {
        "age": rng.normal(50, 9, 60),
        "site": rng.choice(["north", "south", "east"], 60),
        "smokes": rng.random(60) < 0.3,
        "visits": rng.integers(0, 9, 60),
    }
    frame = pd.DataFrame(columns, index=[f"p{i}" for i in range(60)])
    return frame, (frame.age + 9 * rng.normal(size=60) > 50).astype(int)


@pytest.mark.parametrize(
    "y",
    [
        [1, 1, 2, 2],
        [-1, -1, 1, 1],
        [0.5, 0.5, 1.5, 1.5],
        ["b", "b", "a", "a"],
        [True, True, False, False],
        [(0, 1), (0, 1), (1, 0), (1, 0)],
        [2**60, 2**60, 2**60 + 1, 2**60 + 1],
        pd.Categorical(["x", "x", "y", "y"], ["unused", "y", "x"]),
        pd.Series(Y, dtype="Int64"),
        pd.DataFrame({"y": list("aabb")}),
        pl.Series(list("aabb"), dtype=pl.Categorical),
        Y[:, None],
        [["a"], ["a"], ["b"], ["b"]],
    ],
)
def test_labels_of_any_type(y):
    assert compute_values(ms.ClassificationData(X, y), EXPECTED.keys()) == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    "table",
    [
        X - 20,
        X + 1e9,
        X * 1e-12,
        X.astype(np.uint8),
        X.astype(np.float32),
        X.astype(object),
        X.tolist(),
        np.broadcast_to(X, X.shape),
        sparse.csr_matrix(X),
        pd.DataFrame(X).astype("Int64"),
        pd.DataFrame(X).astype("float64[pyarrow]"),
        pl.DataFrame(X),
        pl.DataFrame(X).lazy(),
        pa.table({"x": X[:, 0]}),
    ],
)
def test_tables_of_any_type(table):
    assert compute_values(ms.ClassificationData(table, Y), EXPECTED.keys()) == pytest.approx(
        EXPECTED
    )


@parametrize_input_type
def test_input_is_copied_and_read_only(input_type, tmp_path):
    table = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", float, (5, 1), fortran_order=True)
    table[:, 0] = [0, 1, 10, 11, np.nan]
    data = input_type(table, [0, 0, 1, 1, 1], missing="impute")
    assert np.isnan(table[4, 0])
    table[:] = 0
    assert data.raw[:, 0].tolist() == [0, 1, 10, 11, 5.5]
    for copy in data, pickle.loads(pickle.dumps(data)):
        with pytest.raises(ValueError, match="read-only"):
            copy.columns[0, 0] = 1
        with pytest.raises(AttributeError):
            copy.metric = "other"


def test_duplicates_are_neighbours():
    duplicates = [[0], [0], [1], [1]]
    assert compute_values(ms.ClassificationData(duplicates, Y), "n1") == {"n1": 0.5}
    assert compute_values(ms.RegressionData(duplicates, Y), "s1") == {"s1": 0.25}
    assert compute_values(ms.ClassificationData(duplicates, [0, 1, 0, 1]), ["n3", "l2"]) == {
        "n3": 1,
        "l2": 0.5,
    }


def test_target_equal_to_feature_gives_extreme_values():
    x = np.random.default_rng(0).normal(size=50)
    data = ms.RegressionData(x[:, None], x)
    assert compute_values(data, ["c1", "c3", "c4"]) == {"c1": 1, "c3": 0, "c4": 0}


@parametrize_input_type
@pytest.mark.parametrize("missing_value", [np.nan, None, np.inf, pd.NA])
def test_missing_values(input_type, missing_value):
    frame = pd.DataFrame(
        {"dose": [0, 1, 10, 11, missing_value, 3], "site": ["a", "b", "a", "a", "b", None]}
    )
    y = [0, 0, 1, 1, 1, 0]
    with pytest.raises(ms.InputError, match=r"'dose' has 1, column 'site' has 1.*missing="):
        input_type(frame, y)
    with pytest.raises(ms.InputError, match=r"the target y has 1.*missing="):
        input_type(X, [0, 0, 1, missing_value])
    dropped = input_type(frame, y, missing="drop")
    assert compute_values(dropped) == compute_values(input_type(frame[:4], y[:4]))
    assert "Dropped 2 of 6 rows" in str(ms.profile(dropped, "t2"))
    filled = frame.assign(dose=[0, 1, 10, 11, 6.5, 3], site=list("abaaba"))
    imputed = input_type(frame, [missing_value, *y[1:]], missing="impute")
    assert compute_values(imputed) == compute_values(input_type(filled[1:], y[1:]))
    assert [note.split()[0] for note in imputed.notes] == ["Dropped", "Imputed"]


@parametrize_input_type
def test_mixed_columns_in_each_library(input_type, mixed_dataset):
    frame, y = mixed_dataset
    expected = compute_values(input_type(frame, y))
    assert all(map(math.isfinite, expected.values()))
    tables = pl.from_pandas(frame), frame.to_numpy(), frame.convert_dtypes(), frame.values.tolist()
    for table in (*tables, frame.astype({"site": "category"})):
        assert compute_values(input_type(table, y)) == pytest.approx(expected)


def test_categories_are_one_hot_encoded_for_all_but_distances(mixed_dataset):
    frame, y = mixed_dataset
    names = ["f1", "f1v", "f3", "l1", "t2", "t4"]
    encoded = ms.ClassificationData(pd.get_dummies(frame), y)
    assert compute_values(ms.ClassificationData(frame, y), names) == pytest.approx(
        compute_values(encoded, names)
    )


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([f"id{i}" for i in range(60)], "identifier"),
        ([str(i % 7 / 2) for i in range(60)], "numbers as text"),
        ([f"{i % 7},5" for i in range(59)] + ["low"], "numbers as text.*'low'"),
        (pd.date_range("2020", periods=60), "Convert it"),
    ],
)
def test_non_categorical_text_is_rejected(column, message, mixed_dataset):
    frame, y = mixed_dataset
    with pytest.raises(ms.InputError, match=f"'odd'.*{message}.*categorical="):
        ms.ClassificationData(frame.assign(odd=column), y)
    assert 4 in ms.ClassificationData(frame.assign(odd=column), y, categorical=["odd"]).levels


@parametrize_input_type
@pytest.mark.filterwarnings("ignore::measurand.UndefinedMeasureWarning")
@pytest.mark.parametrize("shape", [(2, 1), (2, 3), (3, 1), (4, 9), (5, 2), (40, 20_000)])
def test_extreme_shapes_with_a_class_of_one_row(input_type, shape):
    table = np.random.default_rng(0).normal(size=shape)
    report = ms.profile(input_type(table, np.arange(shape[0]) == 0))
    undefined = {name for name, result in report.items() if not math.isfinite(result.value)}
    assert not report.failed
    # Two rows of two classes have no neighbour in their class, and no range of distances.
    has_two_singleton_classes = input_type is ms.ClassificationData and shape[0] == 2
    assert undefined == (
        {"n2", "density", "cls_coef", "hubs"} if has_two_singleton_classes else set()
    )


@pytest.mark.parametrize(
    ("input_type", "table", "y", "message"),
    [
        (ms.ClassificationData, X, [0.1, 0.7, 0.3, 0.2], "continuous"),
        (ms.ClassificationData, np.eye(60), np.arange(60) * 3 // 4, "continuous"),
        (ms.ClassificationData, X, list("aaaa"), "only one class"),
        (ms.RegressionData, X, [2, 2, 2, 2], "constant"),
        (ms.RegressionData, X, list("aabb"), "must hold numbers"),
        (ms.RegressionData, X, Y[:3], "4 rows, but y has 3"),
        (ms.RegressionData, X, np.eye(4), "one column"),
        (ms.RegressionData, X[:, 0], Y, "reshape"),
        (ms.RegressionData, X * 0, Y, "Every column"),
        (ms.RegressionData, X * 1j, Y, "complex"),
        (ms.RegressionData, X * 1e300, Y, "Rescale"),
        (ms.RegressionData, [[1], [1, 2]], [0, 1], "differ in length"),
        (ms.RegressionData, np.empty((0, 3)), [], "empty"),
        (ms.RegressionData, pd.DataFrame(np.eye(4), columns=list("aabc")), Y, "different names"),
    ],
)
def test_invalid_datasets_are_rejected(input_type, table, y, message):
    with pytest.raises(ms.InputError, match=message):
        input_type(table, y)


def test_details_are_indexed_by_input_labels(mixed_dataset):
    frame, y = mixed_dataset
    frame = frame.assign(age=frame.age.mask(frame.index == "p3"), constant=1)
    labels = np.where(frame.visits > 6, "often", y.map({0: "no", 1: "yes"}))
    report = ms.profile(ms.ClassificationData(frame, labels, missing="drop"))
    features = ["age", "site=east", "site=north", "site=south", "smokes", "visits", "constant"]
    assert list(report["f1"].per_feature.index) == features
    assert report["f1"].per_feature.idxmin() == "visits"
    assert list(report["n1"].per_row.index) == list(frame.index.drop("p3"))
    assert report["n1"].per_row.mean() == report["n1"].value
    assert (
        report["f3"].per_class_pair["no", "often"] == 0 < report["f3"].per_class_pair["no", "yes"]
    )
    assert report["t2"].per_row is None


def test_per_row_values_and_graph_preserve_row_order():
    data = ms.ClassificationData(pd.DataFrame(X[[2, 0, 3, 1]], list("cadb")), Y[[2, 0, 3, 1]])
    assert ms.evaluate("n1", data).per_row.to_dict() == {"c": 1, "a": 0, "d": 0, "b": 1}
    edges = geometry.neighbourhood_graph(data).to_networkx().edges
    assert sorted(map(sorted, edges)) == [["a", "b"], ["c", "d"]]


def test_intermediates_are_cached_per_option_value(mixed_dataset):
    data = ms.ClassificationData(*mixed_dataset)
    small_eps_value, large_eps_value = (
        ms.evaluate("density", data, eps=eps).value for eps in (0.15, 0.6)
    )
    assert (
        small_eps_value
        > large_eps_value
        == ms.evaluate("density", ms.ClassificationData(*mixed_dataset), eps=0.6).value
    )


def test_distance_free_measures_skip_the_neighbour_search(mixed_dataset, monkeypatch):
    for name in "find_nearest", "find_within_radius", "find_farthest", "compute_pair_sums":
        monkeypatch.setattr(kernels, name, None)
    monkeypatch.setattr(matrix_index, "_fill_sums", None)
    monkeypatch.setattr(small_table, "_compare_all_pairs", None)
    names = ["f1", "f1v", "f2", "f3", "f4", "l1", "l2", "l3", "t2", "t3", "t4", "c1", "c2"]
    assert len(compute_values(ms.ClassificationData(*mixed_dataset), names)) == 13
    with pytest.raises(TypeError):
        ms.evaluate("n3", ms.ClassificationData(*mixed_dataset))


def test_row_limit_applies_only_to_distance_measures():
    table = np.arange(2_100_000.0)[:, None]
    data = ms.ClassificationData(table, table[:, 0] % 2)
    with pytest.raises(ms.InputError, match=r"2,100,000 rows.*fewer rows"):
        ms.evaluate("n1", data)
    with pytest.warns(ms.FailedMeasureWarning):
        report = ms.profile(data, ["c1", "lsc", "hubs"])
    assert (report["c1"].value, report.failed) == (0, ["lsc", "hubs"])


@pytest.mark.filterwarnings("ignore::measurand.errors.UndefinedMeasureWarning")  # on four rows
def test_each_kernel_compiles_once(mixed_dataset):
    from measurand.compute import kernel
    from measurand_complexity.numerics import rank_correlation

    for input_type in ms.ClassificationData, ms.RegressionData:
        for data in (
            input_type(*mixed_dataset),
            input_type(X, Y),
            pickle.loads(pickle.dumps(input_type(np.eye(4), Y + 1))),
        ):
            ms.profile(
                data, [spec for spec in ms.measures(supports=data) if spec.group != "network"]
            )
    ms.profile(ms.ClassificationData(*mixed_dataset))
    for module in kernels, rank_correlation:
        for name, function in vars(module).items():
            if isinstance(function, kernel) and function.__module__ == module.__name__:
                assert len(function.dispatcher.signatures) <= 1, name


def test_a_column_that_varies_only_by_rounding_is_constant():
    proportions = np.random.default_rng(0).dirichlet(np.ones(30), 50)
    total = proportions.sum(axis=1)
    assert np.ptp(total) > 0
    data = ms.ClassificationData(np.column_stack([proportions[:, 0], total]), np.arange(50) % 2)
    assert data.n_constant == 1
    with pytest.raises(ms.InputError, match="constant"):
        ms.RegressionData(proportions, total)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (X * 1e-170, Y, {}, "Column 0 must span"),
        (X, [["a"], [np.nan], ["b"], ["b"]], {}, "the target y has 1"),
        (np.eye(8), np.arange(8) * 1000, {}, "looks continuous"),
        (pd.DataFrame({"id": pd.Categorical(list("wxyz"))}), Y, {}, "'id'.*identifier"),
        ([["−1.5"], ["−1.5"], ["1\u00a0000"], ["1\u00a0000"]], Y, {}, "numbers as text"),
        (np.hstack([X, X]), Y, {"categorical": [False, True]}, "not a mask"),
    ],
)
def test_silently_misleading_inputs_are_rejected(X, y, options, message):
    with pytest.raises(ms.InputError, match=message):
        ms.ClassificationData(X, y, **options)


def test_categorical_accepts_a_scalar_or_none():
    assert list(ms.ClassificationData(np.hstack([X, X]), Y, categorical=1).levels) == [1]
    y = pd.DataFrame({"y": pd.Categorical([0.5, 1.5, 2.5, 2.5])})
    assert ms.ClassificationData(X, y, categorical=None).classes == (0.5, 1.5, 2.5)
