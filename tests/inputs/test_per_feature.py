"""`per_feature` is aligned with the input columns."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import measurand as ms


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(
    ("name", "input_type"),
    [("f1", ms.ClassificationData), ("f3", ms.ClassificationData), ("c1", ms.RegressionData)],
)
def test_constant_columns_have_nan_entries(name, input_type, convert):
    X, y = np.zeros((300, 1000)), np.arange(300) % 2
    varying = [3, 4, 700]
    X[:, varying] = np.random.default_rng(0).normal(size=(300, 3)) + y[:, None]
    expected = np.full(1000, np.nan)
    expected[varying] = ms.evaluate(name, input_type(X[:, varying], y)).per_feature
    report = ms.profile(input_type(convert(X), y), [name])
    np.testing.assert_allclose(report[name].per_feature, expected)
    np.testing.assert_allclose(report.per("feature")[name], expected)


def test_constant_columns_keep_their_position_among_levels():
    frame = pd.DataFrame({"a": 1, "site": list("xyxy"), "b": 2, "c": [0.5, 0.1, 0.7, 0.9]})
    data = ms.ClassificationData(frame, [0, 0, 1, 1])
    values = ms.evaluate("f1", data).per_feature
    assert list(values.index) == ["a", "site=x", "site=y", "b", "c"]
    assert list(values.index[values.isna()]) == ["a", "b"]
    values = ms.evaluate("f1", data.take([0, 2])).per_feature
    assert list(values.dropna().index) == ["c"]
    assert len(values) == 4
