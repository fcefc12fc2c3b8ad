"""The linear SVM converges where interior-point steps cycle, and at degenerate optima."""

import numpy as np
import pytest
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import measurand as ms

COLUMNS = """
112 7086 8278 8389 7162 6016 2578 8298 9573 7165
8061 8899 2425 7790 3456 3559 2318 8612 6899 2454
2366 3018 2128 6880 3843 3266 6538 5122 8382 6835
4100 4998 7576 4031 2879 1736 2570 4757 3828 2753
6689 2261 640 671 3176 10000 4071 3979 3496 7087
4974 0 5959 1926 5467 8423 1495 4931 2373 4029
3097 5029 5353 5432 6927 4501 3508 4161 4328 6118
6262 4421 5447 2255 3917 2962 3658 0 6163 2934
1228 3688 4287 4109 3236 4882 2427 7527 2283 3828
"""
LABELS = "011111011111010001100001001011"


def test_error_matches_libsvm():
    X = np.array(COLUMNS.split(), float).reshape(3, -1).T
    y = list(LABELS)
    expected = 1 - SVC(kernel="linear").fit(scale(X), y).score(scale(X), y)
    assert ms.evaluate("l2", ms.ClassificationData(X, y)).value == expected


@pytest.mark.parametrize("seed", [18, 76, 186])
def test_rows_on_the_boundary_of_a_degenerate_optimum_count_half(seed):
    X = (np.random.default_rng(seed).random((40, 6)) < 0.3).astype(float)
    y = np.repeat([1, -1], 20)
    margins = y * SVC(kernel="linear", tol=1e-6).fit(scale(X), y).decision_function(scale(X))
    expected = np.where(abs(margins) < 1e-4, 0.5, margins < 0).mean()
    assert ms.evaluate("l2", ms.ClassificationData(X, y)).value == pytest.approx(expected)
