"""``order`` specifies which value of a run ranks first."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import measurand as ms

RANKS = np.array([[1, 2, 3, 4], [1, 3, 2, 4], [2, 1, 3, 4]])
NAMES = list("abcd")


def convert_to_dictionaries(table):
    return [dict(zip(NAMES, run, strict=True)) for run in table]


CONTAINERS = [np.asarray, lambda table: pd.DataFrame(table, columns=NAMES), convert_to_dictionaries]


@pytest.mark.parametrize("convert", CONTAINERS)
@pytest.mark.parametrize(
    ("values", "order"),
    [
        (RANKS, "ascending"),
        (RANKS - 1, "ascending"),
        ((RANKS - 1) * 1e-30 + 1e-3 * (RANKS > 3), "ascending"),
        (5 - RANKS, "descending"),
        (2 - RANKS, "descending"),
        (RANKS - 5, "magnitude"),
    ],
)
def test_order_gives_the_expected_ranks(values, order, convert):
    rankings = ms.Rankings(convert(values), order=order)
    assert list(rankings.mean_rank()) == pytest.approx(RANKS.mean(axis=0))


def test_ascending_keeps_ties_and_unlisted_features_but_no_weights():
    assert ms.Rankings(RANKS, order="ascending").weights is None
    tied = ms.Rankings([[1.5, 1.5, 3]] * 2, order="ascending")
    assert list(tied.mean_rank()) == [1.5, 1.5, 3]
    truncated = RANKS * (RANKS < 3)
    with pytest.raises(ms.InputError, match="csr_array"):
        ms.Rankings(truncated, order="ascending")
    rankings = ms.Rankings(sparse.csr_array(truncated), order="ascending")
    assert rankings.top(3).sets == ({0, 1}, {0, 2}, {0, 1})
    assert rankings.top(1).sets == ({0}, {0}, {1})


@pytest.mark.parametrize("convert", [*CONTAINERS, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize(
    "values",
    [RANKS, RANKS - 1, RANKS * (RANKS < 3), RANKS.clip(max=3), np.where(RANKS > 2, 3.5, RANKS)],
)
def test_values_that_could_be_ranks_require_an_order(values, convert):
    with pytest.raises(ms.InputError, match=r'order="ascending".*order="descending"'):
        ms.Rankings(convert(values))


@pytest.mark.parametrize("values", [RANKS * 0.3, RANKS * 10, RANKS - 3, RANKS < 3])
def test_other_values_are_weights(values):
    np.testing.assert_array_equal(ms.Rankings(values).weights.toarray(), values)


def test_unknown_order_is_rejected():
    with pytest.raises(ms.InputError, match="ascending"):
        ms.Rankings(RANKS, order="asc")
