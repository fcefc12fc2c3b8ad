"""The transformations of a built-in input that a measure can declare itself invariant to."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from measurand.arrays import Floats, Ints
from measurand.inputs.datasets.classification import ClassificationData
from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.datasets.regression import RegressionData
from measurand.inputs.rankings.rankings import Rankings
from measurand.inputs.selections.selections import Selections
from measurand.inputs.similarity import Similarity
from measurand.spec.input import Input

#: Returns a transformed copy of an input.
Transformation = Callable[[Any, Generator], Input]


def get_default_transformations(input_type: type[Input]) -> dict[str, Transformation]:
    """Return the transformations of a built-in type or its subclass, by invariance name."""
    if issubclass(input_type, Selections):
        return {"run order": _permute_selection_runs, "feature order": _permute_selection_features}
    if issubclass(input_type, Rankings):
        return {
            "run order": lambda rankings, rng: rankings.take(
                _draw_permutation(rankings.n_runs, rng)
            ),
            "feature order": _permute_ranking_features,
            "weight scale": _scale_weights,
            "weight signs": _flip_weight_signs,
            "monotone weights": _raise_weights_to_power,
        }
    if issubclass(input_type, Dataset):
        return {
            "row order": _permute_rows,
            "column scale": _scale_columns,
            "column shift": _shift_columns,
            "constant column": _add_constant_column,
        } | ({"label coding": _recode_labels} if issubclass(input_type, ClassificationData) else {})
    return {}


def _permute_selection_runs(selections: Selections, rng: Generator) -> Selections:
    return selections.replace(
        packed=selections.packed.take(_draw_permutation(selections.n_runs, rng))
    )


def _permute_feature_metadata(
    runs: Selections | Rankings, rng: Generator
) -> tuple[Ints, dict[str, Any]]:
    """Return a new order of the features, and their names and similarity in that order."""
    order = _draw_permutation(runs.n_features or runs.packed.indices.max() + 1, rng)
    similarity = runs.similarity
    if similarity:
        similarity = Similarity(similarity.links[order][:, order], similarity.threshold)
    names = runs.feature_names
    permuted_names = [names[j] for j in order] if names and len(names) == len(order) else None
    return order, {"feature_names": permuted_names, "similarity": similarity}


def _permute_selection_features(selections: Selections, rng: Generator) -> Selections:
    order, feature_metadata = _permute_feature_metadata(selections, rng)
    new_indices = np.argsort(order)
    sets = [new_indices[sorted(run)] for run in selections.sets]
    return Selections(sets, selections.n_features, **feature_metadata)


def _permute_ranking_features(rankings: Rankings, rng: Generator) -> Rankings:
    order, feature_metadata = _permute_feature_metadata(rankings, rng)
    if (weights := rankings.weights) is not None:
        return Rankings(weights[:, order], **feature_metadata, order="magnitude")
    lists = np.split(np.argsort(order)[rankings.packed.indices], rankings.packed.indptr[1:-1])
    return Rankings.from_lists(lists, rankings.n_features, **feature_metadata)


def _scale_weights(rankings: Rankings, rng: Generator) -> Rankings:
    factors = 2.0 ** rng.integers(-20, 21, rankings.n_runs)
    return _transform_weights(rankings, lambda weights: weights * factors[rankings.runs])


def _flip_weight_signs(rankings: Rankings, rng: Generator) -> Rankings:
    return _transform_weights(rankings, lambda weights: weights * rng.choice([-1, 1], len(weights)))


def _raise_weights_to_power(rankings: Rankings, rng: Generator) -> Rankings:
    power = rng.uniform(2, 3)
    return _transform_weights(rankings, lambda weights: np.sign(weights) * abs(weights) ** power)


def _transform_weights(rankings: Rankings, transform: Callable[[Floats], Floats]) -> Rankings:
    if rankings.values is None:
        return rankings
    weights = rankings.to_matrix(transform(rankings.values))
    return Rankings(weights, rankings.feature_names, rankings.similarity, order="magnitude")


def _permute_rows(data: Dataset, rng: Generator) -> Dataset:
    order = _draw_permutation(data.n_rows, rng)
    if data.dissimilarity:
        return data.take(order)
    return _rebuild_dataset(data, data.columns[:, order], data.y[order])


def _recode_labels(data: ClassificationData, rng: Generator) -> Dataset:
    codes = _draw_permutation(len(data.classes), rng)
    if data.dissimilarity:
        return data._copy_fields(y=codes[data.y])
    labels = np.array([f"class {code}" for code in codes])
    return _rebuild_dataset(data, data.columns, labels[data.y])


# Scaling the examples by powers of two and shifting them by integers is exact, and preserves ties.
def _scale_columns(data: Dataset, rng: Generator) -> Dataset:
    if data.dissimilarity or data.metric == "cosine" or not data.normalize:  # not scale-invariant
        return data
    factors = 2.0 ** _assign_to_numeric_columns(data, rng.permutation([-10, -3, 2, 9, 20]))
    return _rebuild_dataset(data, data.columns * factors, data.y)


def _shift_columns(data: Dataset, rng: Generator) -> Dataset:
    if data.dissimilarity or data.metric == "cosine":
        return data
    shifts = _assign_to_numeric_columns(data, rng.permutation([-100, -20, 7, 50, 1000]))
    return _rebuild_dataset(data, data.columns + shifts, data.y)


def _add_constant_column(data: Dataset, rng: Generator) -> Dataset:
    if data.dissimilarity:
        return data
    value = 0.0 if data.metric == "cosine" else rng.normal()  # others change the angles
    return _rebuild_dataset(data, np.vstack([data.columns, np.full(data.n_rows, value)]), data.y)


def _assign_to_numeric_columns(data: Dataset, values: Any) -> Floats:
    """Assign ``values`` cyclically to the columns, with 0 for the categorical ones."""
    column_values = np.resize(values, (len(data.columns), 1)).astype(float)
    column_values[list(data.levels)] = 0
    return column_values


def _rebuild_dataset(data: Dataset, columns: Floats, y: Any) -> Dataset:
    constants = np.zeros((data.n_constant, len(y)))
    constants[:1] = data.constant_norm
    dataset_type: Any = (
        ClassificationData if isinstance(data, ClassificationData) else RegressionData
    )
    settings = {"metric": data.metric, "normalize": data.normalize}
    X = np.vstack([columns, constants]).T
    rebuilt: Dataset = dataset_type(X, y, categorical=list(data.levels), **settings)
    return rebuilt


def _draw_permutation(n: int, rng: Generator) -> Any:
    """Return a random permutation other than the identity."""
    order = rng.permutation(n)
    return order[::-1] if (order == np.arange(n)).all() else order
