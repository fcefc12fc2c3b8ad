import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import rankdata

import measurand as ms

SETS = [[0, 1], [2, 3], [0, 3, 4]]


@pytest.fixture
def matrix():
    s = 0.95 ** abs(np.subtract.outer(range(6), range(6)))
    return np.where(s > 0.85, s, 0)


def compute_values(similarity, sets=SETS, **arguments):
    report = ms.profile(ms.Selections(sets, similarity=similarity, **arguments))
    return {name: result.value for name, result in report.items()}


@pytest.mark.filterwarnings("ignore::measurand.UndefinedMeasureWarning")
@pytest.mark.parametrize("threshold", [0, 0.5, 0.9, 1])
@pytest.mark.parametrize(
    "convert", [sparse.csr_array, sparse.coo_matrix, sparse.lil_matrix, np.ndarray.tolist]
)
def test_sparse_equals_dense(matrix, threshold, convert):
    expected = pytest.approx(compute_values(ms.Similarity(matrix, threshold)), nan_ok=True)
    assert compute_values(ms.Similarity(convert(matrix), threshold)) == expected


def test_rounding_errors_and_a_zero_diagonal_are_accepted(matrix):
    expected = pytest.approx(compute_values(ms.Similarity(matrix)), abs=1e-5)
    assert compute_values(ms.Similarity(matrix + np.triu(np.full((6, 6), 2e-7)))) == expected
    assert compute_values(ms.Similarity(matrix - np.eye(6))) == expected


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("upper", "lower", "message"),
    [(-0.5, -0.5, "absolute"), (np.nan, 0, "NaN"), (2, 2, "from 0 to 1"), (0, 0.4, "symmetric")],
)
def test_invalid_entries_are_rejected(convert, upper, lower, message):
    matrix = np.eye(600)
    matrix[300, 520], matrix[520, 300] = upper, lower
    with pytest.raises(ms.InputError, match=f"features 300 and 520.*{message}"):
        ms.Similarity(convert(matrix))


def test_labels_align_by_name(matrix):
    names = list("abcdef")
    matrix -= 1e-4 * np.outer(range(6), range(6)) * (matrix > 0)  # greedy breaks ties by index
    frame = pd.DataFrame(matrix, names, names).loc[list("cafebd"), list("fdbace")]
    expected = pytest.approx(compute_values(ms.Similarity(matrix)))
    assert compute_values(ms.Similarity(frame), [[names[i] for i in s] for s in SETS]) == expected
    assert compute_values(ms.Similarity(frame), feature_names=names) == expected
    with pytest.raises(ms.InputError, match="'f', 'g'"):
        compute_values(ms.Similarity(frame), feature_names=list("abcdeg"))
    with pytest.raises(ms.InputError, match="similarity has none"):
        compute_values(ms.Similarity(matrix), [["a"], ["b"]])


def test_threshold_option_can_only_increase(matrix):
    selections = ms.Selections(SETS, similarity=ms.Similarity(matrix, 0.8))
    assert (
        ms.evaluate("yu", selections, threshold=0.93).value
        == compute_values(ms.Similarity(matrix, 0.93))["yu"]
    )
    with pytest.raises(ms.InputError, match=r"again with threshold=0\.5"):
        ms.evaluate("yu", selections, threshold=0.5)


def test_blocks_and_neighbours(matrix):
    similarity = ms.Similarity(matrix)
    assert similarity.neighbours(0) == {1: 0.95, 2: 0.95**2}
    assert similarity.between({4, 0}, {0, 5}).tolist() == [[1, 0], [0, 0.95]]


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize(
    ("n", "p", "factors", "threshold"),
    [(30, 50, 3, 0.5), (100, 4500, 900, 0.9), (60, 4200, 5, 0.97)],
)
def test_from_data_equals_the_full_matrix(method, n, p, factors, threshold):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, factors))[:, rng.integers(factors, size=p)] * rng.choice([-1, 1], p)
    X = (X + 0.3 * rng.normal(size=(n, p))).round(1)
    full = abs(
        np.corrcoef(X.T) if method == "pearson" else np.corrcoef(rankdata(X, axis=0).T)
    ) - np.eye(p)
    expected = sparse.csr_array(np.where(full >= threshold, full, 0))
    links = ms.Similarity.from_data(X, method, threshold).links
    assert links.nnz == expected.nnz > 0
    assert abs(links - expected).max() < 1e-12


@pytest.mark.parametrize(("offset", "n_pairs"), [(1e-12, 0), (-1e-12, 1)])
def test_thresholding_is_decided_in_float64(offset, n_pairs):
    X = np.random.default_rng(0).normal(size=(50, 2)) @ [[1, 1], [0, 0.4]]
    threshold = np.corrcoef(X.T)[0, 1] + offset
    assert ms.Similarity.from_data(X, threshold=threshold).links.nnz == 2 * n_pairs


@pytest.mark.parametrize("threshold", [0, 1])
def test_similarity_of_constant_and_duplicate_columns(threshold):
    x = np.random.default_rng(0).normal(size=20)
    frame = pd.DataFrame({"x": x, "constant": 0.1, "copy": 7 - 3 * x})
    similarity = ms.Similarity.from_data(frame, threshold=threshold)
    assert similarity.feature_names == ("x", "constant", "copy")
    assert similarity.degrees.tolist() == [1, 0, 1]


def test_oversized_and_invalid_inputs_are_rejected():
    with pytest.raises(ms.InputError, match=r"pairs.*Raise the threshold"):
        ms.Similarity.from_data(np.random.default_rng(0).normal(size=(10, 100_000)), threshold=0.3)
    with pytest.raises(ms.InputError, match=r"4,999,950,000 pairs"):
        ms.Similarity(sparse.eye(100_000), threshold=0)
    with pytest.raises(ms.InputError, match="column 1 has 1"):
        ms.Similarity.from_data([[1, 2], [3, np.nan]])
    with pytest.raises(ms.InputError, match="from_data"):
        ms.Similarity(np.ones((3, 2)))


def test_numeric_labels_are_aligned_or_rejected(matrix):
    order = [2, 0, 1, 5, 4, 3]
    frame = pd.DataFrame(matrix)
    expected = pytest.approx(compute_values(ms.Similarity(matrix)))
    assert compute_values(ms.Similarity(frame.iloc[order])) == expected
    string_labelled = pd.DataFrame(
        frame.iloc[order, order].to_numpy(), columns=list(map(str, order))
    )
    assert compute_values(ms.Similarity(string_labelled), feature_names=range(6)) == expected
    shuffled = ms.Similarity(frame.iloc[order, order])
    assert compute_values(shuffled, feature_names=range(6)) == expected
    assert compute_values(shuffled, [list(map(str, run)) for run in SETS]) == pytest.approx(
        compute_values(
            shuffled, [[order.index(f) for f in run] for run in SETS], feature_names=order
        )
    )
    with pytest.raises(ms.InputError, match="a label or a position"):
        compute_values(shuffled)
    with pytest.raises(ms.InputError, match="a label or a position"):
        compute_values(ms.Similarity(frame), feature_names=order)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("value", "threshold", "n_similar"),
    [(np.float32(0.9), 0.9, 1), (1 - 2e-16, 1, 1), (0.9 - 1e-9, 0.9, 0)],
)
def test_values_at_threshold_with_nan_diagonal(convert, value, threshold, n_similar):
    pair = np.array([[np.nan, value], [value, np.nan]], type(value))
    assert ms.Similarity(convert(pair), threshold).degrees.tolist() == [n_similar] * 2


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_threshold_is_compared_in_the_input_precision(dtype):
    matrix = np.array([[1, 0.9, 0], [0.9, 1, 0.89], [0, 0.89, 1]], dtype)
    for container in matrix, list(matrix), pd.DataFrame(matrix), pl.DataFrame(matrix):
        assert ms.Similarity(container, 0.9).degrees.tolist() == [1, 1, 0]
        assert ms.Similarity(container, 0.5).at(0.9).degrees.tolist() == [1, 1, 0]


def test_a_masked_similarity_is_missing():
    with pytest.raises(ms.InputError, match="is NaN"):
        ms.Similarity(np.ma.masked_less([[1, 0.95], [0.95, 1]], 1))
