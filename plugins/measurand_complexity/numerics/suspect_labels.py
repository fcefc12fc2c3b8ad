"""The one list of suspect labels, which `suspects`, `label_noise` and the findings share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

import measurand as ms
from measurand.arrays import Bools, Floats, Ints, number_by_first_row
from measurand_complexity.numerics.label_noise import estimate_label_noise
from measurand_complexity.numerics.linear_models import predict_leave_one_out
from measurand_complexity.numerics.neighbour_model import (
    average_neighbour_targets,
    find_neighbour_rows,
)
from measurand_complexity.numerics.predictions import Model, choose_models, predict_probabilities
from measurand_complexity.numerics.task import Task

#: The limit on rows x classes, at which the models' probabilities take about 4 GB.
MAX_SUSPECT_CELLS = 50_000_000
#: Below this, the rows that a fold leaves out make a model noticeably worse.
_MAX_LEAVE_ONE_OUT_ROWS = 1_000
#: With more rows for each column, useless columns do no harm, and a sparse model adds nothing.
_MAX_ROWS_PER_COLUMN = 200
#: If this fraction of the rows have their group's most frequent label, it is a label of the group.
_MIN_GROUP_AGREEMENT = 0.9
_GROUP_PRIOR_WEIGHT = 0.25


class SuspectLabels(NamedTuple):
    #: For each row: the probability that its label is wrong, and its most probable other class.
    doubts: Floats
    rivals: Ints
    #: All rows, by descending doubt.
    order: Ints

    @property
    def is_suspect(self) -> Bools:
        return self.doubts > 0.5

    @property
    def rows(self) -> Ints:
        return self.order[: np.count_nonzero(self.is_suspect)]


@ms.intermediate
def find_suspect_labels(data: ms.ClassificationData, k: int | None = None) -> SuspectLabels:
    if data.n_rows * len(data.classes) > MAX_SUSPECT_CELLS:
        raise ms.InputError(
            f"On {data.n_rows:,} rows, the search for wrong labels takes at most "
            f"{MAX_SUSPECT_CELLS // data.n_rows:,} classes, but y has {len(data.classes):,}. "
            'Sample the rows, or rank them by the measure "label_doubt".'
        )
    rows = np.arange(data.n_rows)
    votes = average_neighbour_targets(find_neighbour_rows(data, k), data.y, rows)
    # A model says nothing about a row that it never tests, or whose class it has never seen.
    by_model = [np.where(q[rows, data.y, None] > 0, q, votes) for q in _iter_predictions(data)]
    return rank_labels(data, [*by_model, votes])


def rank_labels(data: ms.ClassificationData, predictions: Sequence[Floats]) -> SuspectLabels:
    """Combine predictions of rows x classes. The order of rows and of classes is irrelevant."""
    rows, classes = data.row_keys.argsort(), data.class_ranks.argsort()
    predictions = [q[np.ix_(rows, classes)] for q in predictions]
    y = data.class_ranks[data.y[rows]]
    if data.groups is None:
        doubts, rivals = estimate_label_noise(predictions, y)
    else:
        doubts, rivals = _estimate_with_groups(
            predictions, y, number_by_first_row(data.groups[rows])
        )
    inverse = rows.argsort()
    order = rows[(-doubts).argsort(kind="stable")]
    return SuspectLabels(doubts[inverse], classes[rivals[inverse]], order)


def _estimate_with_groups(
    predictions: Sequence[Floats], y: Ints, groups: Ints
) -> tuple[Floats, Ints]:
    """Judge each row against the others of its group, and then the label of each whole group.

    A model that misjudges a subject errs on all its rows, which are one observation and not many.
    """
    indicators = np.eye(predictions[0].shape[1])[y]
    sizes = np.bincount(groups)
    averaging = sparse.csr_array((1 / sizes[groups], (groups, np.arange(len(y)))))
    frequencies = averaging @ indicators
    other_counts = (frequencies * sizes[:, None]).round()[groups] - indicators
    votes = other_counts + _GROUP_PRIOR_WEIGHT * indicators.mean(axis=0)
    doubts, rivals = estimate_label_noise([*predictions, votes / votes.sum(axis=1)[:, None]], y)
    group_labels = frequencies.argmax(axis=1)
    is_typical = y == group_labels[groups]
    if is_typical.mean() >= _MIN_GROUP_AGREEMENT:
        # A combination of the models would overfit the few groups, so their doubts are averaged.
        estimates = [estimate_label_noise([averaging @ q], group_labels) for q in predictions]
        model_doubts, model_rivals = map(np.array, zip(*estimates, strict=True))
        group_doubts = model_doubts.mean(axis=0)
        group_rivals = model_rivals[model_doubts.argmax(axis=0), np.arange(len(sizes))]
        is_replaced = is_typical & (other_counts[np.arange(len(y)), y] > 0)
        doubts[is_replaced] = group_doubts[groups[is_replaced]]
        rivals[is_replaced] = group_rivals[groups[is_replaced]]
    return doubts, rivals


def _iter_predictions(data: ms.ClassificationData) -> Iterator[Floats]:
    if data.features is None:
        return
    if data.n_rows <= _MAX_LEAVE_ONE_OUT_ROWS and data.groups is None and data.time is None:
        yield predict_leave_one_out(Task.from_dataset(data, data.y), data.row_keys.argsort())
    models: list[Model] = [model for model in choose_models(data) if model != "neighbours"]
    if "boosted" in models and data.n_rows <= _MAX_ROWS_PER_COLUMN * len(data.column_names):
        models.append("sparse")
    yield from (predict_probabilities(data, model) for model in models)
