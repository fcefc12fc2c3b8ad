"""The inputs that a measure is checked on."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import attrs
import numpy as np
from attrs import field, frozen

from measurand.arrays import Floats
from measurand.errors import InputError
from measurand.inputs.datasets.classification import ClassificationData
from measurand.inputs.datasets.regression import RegressionData
from measurand.inputs.rankings.rankings import Rankings
from measurand.inputs.selections.selections import Selections
from measurand.inputs.similarity import Similarity
from measurand.spec.input import Input
from measurand.testing.transformations import Transformation, get_default_transformations


def _name_inputs(inputs: Mapping[str, Input] | Iterable[Input]) -> Mapping[str, Input]:
    if isinstance(inputs, Mapping):
        return dict(inputs)
    return {f"example {index}, {data!r}": data for index, data in enumerate(inputs)}


@frozen
class Examples:
    """Inputs to check a measure on: each group is a list, or a mapping from descriptions.

    ``changes`` maps the name of an invariance to ``change(data, rng)``, which returns a new input.

    Examples
    --------
    >>> import measurand as ms
    >>> from measurand.testing import Examples, check_measure
    >>> usual, empty = ms.Selections([[0, 1], [1, 2], [0, 2]], 5), ms.Selections([[], []], 5)
    >>> check_measure("dice", examples=Examples([usual], {"empty sets": empty})).passed
    True
    """

    ordinary: Mapping[str, Input] = field(converter=_name_inputs)
    degenerate: Mapping[str, Input] = field(default=(), converter=_name_inputs)
    changes: Mapping[str, Transformation] = field(factory=dict)


def resolve_examples(
    input_type: type[Input], examples: Examples | Iterable[Input] | None
) -> Examples:
    """Return ``examples``, or else the type's ``examples()``, or a built-in type's defaults."""
    build_defaults = _DEFAULT_EXAMPLE_BUILDERS.get(input_type)
    if examples is None:
        examples = getattr(input_type, "examples", build_defaults or tuple)()
    if not isinstance(examples, Examples):
        examples = Examples(examples)
    for data in (*examples.ordinary.values(), *examples.degenerate.values()):
        if not isinstance(data, input_type):
            raise InputError(
                f"An example must be a {input_type.__name__}, not a {type(data).__name__}."
            )
    # A default transformation would drop the attributes that a subclass adds.
    changes = get_default_transformations(input_type) if build_defaults else {}
    return attrs.evolve(examples, changes={**changes, **examples.changes})


def _build_similarity(n_features: int, links: Iterable[tuple[int, int]]) -> Similarity:
    """Link each pair with a distinct similarity, so that no ranking of the pairs has a tie."""
    matrix = np.eye(n_features)
    for index, (x, y) in enumerate(links):
        matrix[x, y] = matrix[y, x] = 0.99 - 0.08 * (index * 0.618 % 1)
    return Similarity(matrix, threshold=0.9)


@cache
def build_enumerable_selections() -> list[Selections]:
    """Return inputs with few features, whose similarity graphs are a path, pairs and a hub."""
    similarities = (
        _build_similarity(4, [(0, 1), (1, 2)]),
        _build_similarity(5, [(0, 3), (1, 2)]),
        _build_similarity(6, [(0, 1), (0, 2), (0, 3), (1, 2), (3, 4)]),
    )
    return [Selections([[0], [1]], similarity=similarity) for similarity in similarities]


@cache
def _build_selection_examples() -> Examples:
    rng = np.random.default_rng(0)
    n_features = 30
    links = [(x, y) for x in range(20) for y in range(x + 1, min(x + 4, 20)) if rng.random() < 0.5]
    similarity = _build_similarity(n_features, links)
    all_features = list(range(n_features))

    def draw_sets(sizes: Iterable[int], population_size: int = n_features) -> list[Any]:
        return [rng.choice(population_size, size, replace=False) for size in sizes]

    ordinary = {
        "sets of one size": draw_sets([6] * 5),
        "sets of several sizes": draw_sets([2, 5, 9, 14, 23, 5]),
        "sets that mostly agree": draw_sets([6, 7, 8, 7], population_size=9),
        "two sets": draw_sets([4, 7], population_size=12),
    }
    degenerate: dict[str, list[Any]] = {
        "identical sets": [[1, 4, 7]] * 3,
        "disjoint sets": [all_features[:15], all_features[15:]],
        "nested sets": [[0], all_features[:10], all_features[:-1]],
        "a set and its complement": [[0], all_features[1:]],
        "sets of one feature": [[0], [1], [0]],
        "an empty set": [[], [0, 1], [1, 2]],
        "only empty sets": [[], [], []],
        "a full set": [all_features, [0, 1], [1, 2]],
        "only full sets": [all_features, all_features],
        "an empty and a full set": [[], all_features],
    }
    degenerate_features = {
        "a single feature": Selections([[0], [0], []], similarity=_build_similarity(1, [])),
        "no similar features": Selections(
            draw_sets([3, 4, 5]), similarity=_build_similarity(n_features, [])
        ),
        "identical features": Selections(
            [[0, 1], [2], [3]], similarity=Similarity(np.ones((7, 7)))
        ),
    }
    ordinary_inputs, degenerate_inputs = [
        {name: Selections(sets, similarity=similarity) for name, sets in group.items()}
        for group in (ordinary, degenerate)
    ]
    return Examples(ordinary_inputs, degenerate_inputs | degenerate_features)


@cache
def _build_ranking_examples() -> Examples:
    rng = np.random.default_rng(0)
    n_features = 30
    similarity = _build_similarity(
        n_features, [(x, x + step) for x in range(0, 20, 2) for step in (1, 3)]
    )
    dense = 2 * _draw_normal(rng, n_features) + _draw_normal(rng, 5, n_features)
    random_runs = _draw_normal(rng, 2, n_features)
    ordinary = {
        "weights without ties": dense,
        "sparse weights with ties": np.round(dense) * (abs(dense) > [[1], [2], [3], [1.5], [2]]),
        "two runs": dense[:2],
    }
    degenerate = {
        "identical runs": dense[[0, 0, 0]],
        "reversed runs": [np.arange(1, n_features + 1), np.arange(n_features, 0, -1)],
        "opposite signs": [dense[0], -dense[0]],
        "disjoint runs": [np.arange(n_features) < 15, np.arange(n_features) >= 15],
        "runs of one feature": np.eye(n_features)[[0, 1, 0]],
        "an empty run": [np.zeros(n_features), *random_runs],
        "only empty runs": np.zeros((3, n_features)),
        "a constant run": [np.full(n_features, 0.1), *random_runs],
        "only constant runs": np.full((3, n_features), 0.1),
        "huge and tiny weights": dense[:3] * [[1e300], [1e-300], [1]],
    }
    ordinary_inputs, degenerate_inputs = [
        {
            name: Rankings(weights, similarity=similarity, order="magnitude")
            for name, weights in group.items()
        }
        for group in (ordinary, degenerate)
    ]
    lists = [
        np.argsort(-abs(run))[:n] for run, n in zip(dense, [3, 8, 12, n_features, 8], strict=True)
    ]
    ordinary_inputs["lists of several lengths"] = Rankings.from_lists(lists, similarity=similarity)
    ordinary_inputs["no similarity"] = Rankings(dense[2:])
    degenerate_inputs["a single feature"] = Rankings([[1], [2], [0]], order="magnitude")
    degenerate_inputs["lists of unknown features"] = Rankings.from_lists([["a", "b"], ["c", "a"]])
    return Examples(ordinary_inputs, degenerate_inputs)


def _draw_normal(rng: np.random.Generator, *shape: int) -> Floats:
    """Draw normal variates rounded to multiples of 2**-24, so that shifting them is exact."""
    return np.round(rng.normal(size=shape) * 2**24) / 2**24


def _build_datasets(
    input_type: Any, build_target: Any
) -> tuple[dict[str, Input], dict[str, Input]]:
    """Return the ordinary and degenerate datasets. ``build_target`` maps a signal to a target."""
    rng = np.random.default_rng(0)

    def build_dataset(X: Any, noise: float = 0.7, **settings: Any) -> Any:
        X = np.array(X, float)
        signal = X[:, 0] + X[:, -1] / 2 + noise * _draw_normal(rng, len(X))
        return input_type(X, build_target(signal), **settings)

    column = _draw_normal(rng, 20, 1)
    ordinary = {
        "continuous columns": build_dataset(_draw_normal(rng, 60, 4) * [1, 8, 0.25, 1]),
        "ties and duplicate rows": build_dataset(rng.integers(0, [5, 2, 3], (48, 3))),
        "a categorical column": build_dataset(
            np.column_stack([_draw_normal(rng, 45, 2), np.arange(45) % 3]), categorical=[2]
        ),
    }
    degenerate = {
        **{f"{n} rows": build_dataset(_draw_normal(rng, n, 2)) for n in (2, 3, 5)},
        "one column": build_dataset(column),
        "more columns than rows": build_dataset(_draw_normal(rng, 6, 15)),
        "identical columns": build_dataset(np.tile(column, 3)),
        "a constant column": build_dataset(np.column_stack([column, np.ones(20)])),
        "a target without noise": build_dataset(column, noise=0),
        "two distinct rows": input_type([[0], [0], [1], [1]], [0, 0, 1, 1]),
        "equal rows with different targets": input_type([[0], [0], [1], [1]], [0, 1, 0, 1]),
        "a target that differs in one row": input_type(column, [1] + [0] * 19),
        "only categorical columns": build_dataset(rng.integers(0, 3, (20, 2)), categorical=[0, 1]),
    }
    return ordinary, degenerate


@cache
def _build_regression_examples() -> Examples:
    ordinary, degenerate = _build_datasets(RegressionData, lambda signal: signal)
    rng = np.random.default_rng(1)
    X = _draw_normal(rng, 40, 3)
    ordinary["a tied target"] = RegressionData(X, np.round(X[:, 0] + _draw_normal(rng, 40)))
    return Examples(ordinary, degenerate)


@cache
def _build_classification_examples() -> Examples:
    ordinary, degenerate = _build_datasets(ClassificationData, lambda s: s > np.quantile(s, 0.6))
    rng = np.random.default_rng(1)
    y = rng.permutation(np.repeat([0, 1, 2], [25, 15, 10]))
    X = _draw_normal(rng, 50, 3) + y[:, None]
    ordinary["three classes"] = ClassificationData(X, y)
    ordinary["the Euclidean metric"] = ClassificationData(X, y, metric="euclidean")
    degenerate["a class for each row"] = ClassificationData(X[:4], [0, 1, 2, 3])
    return Examples(ordinary, degenerate)


_DEFAULT_EXAMPLE_BUILDERS = {
    Selections: _build_selection_examples,
    Rankings: _build_ranking_examples,
    RegressionData: _build_regression_examples,
    ClassificationData: _build_classification_examples,
}
