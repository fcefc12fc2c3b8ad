"""Determine which input columns a model uses."""

from typing import Any

import numpy as np

from measurand.arrays import Ints
from measurand.errors import InputError
from measurand.selection.coefficients import (
    check_weight_shape,
    find_weight_attribute,
    get_model_weights,
)
from measurand.selection.estimators import (
    can_select,
    is_estimator,
    is_from_sklearn,
    is_plain_model,
    iter_configured_components,
)

#: Modules of scikit-learn whose ``fit`` drops no column by itself, unless a parameter enables it.
#: Any other model is fitted and inspected.
_DENSE_MODULES = tuple(
    f"sklearn.{name}"
    for name in (
        *("calibration", "compose", "model_selection", "multiclass", "multioutput", "pipeline"),
        *("ensemble._stacking", "ensemble._voting", "semi_supervised"),
        *("cluster", "cross_decomposition", "discriminant_analysis", "dummy", "gaussian_process"),
        *("kernel_ridge", "mixture", "naive_bayes", "neighbors", "neural_network", "svm"),
        *("linear_model._base", "linear_model._glm", "linear_model._huber"),
        *("linear_model._logistic", "linear_model._ridge", "linear_model._stochastic_gradient"),
    )
)


def can_be_sparse(estimator: Any) -> bool:
    """Return whether a fit could leave a column unused in any model within ``estimator``."""
    return any(
        _has_sparsity_parameter(component)
        or not getattr(getattr(type(component), "fit", None), "__module__", "").startswith(
            _DENSE_MODULES
        )
        for component in iter_configured_components(estimator)
        if is_estimator(component) and hasattr(component, "predict")
    )


def can_exclude_columns(estimator: Any) -> bool:
    """Return whether ``estimator`` may contain a selector or a sparse model."""
    return can_select(estimator) or can_be_sparse(estimator)


def is_dense_model(step: Any) -> bool:
    """Return whether a step predicts from all its input columns, whatever it is fitted on."""
    return is_plain_model(step) and not can_be_sparse(step)


def remove_dense_model(selector: Any) -> Any:
    """Return a pipeline without its final model if that cannot change the selection."""
    ends_in_dense_model = hasattr(selector, "steps") and is_dense_model(selector.steps[-1][1])
    return selector[:-1] if ends_in_dense_model else selector


def _has_sparsity_parameter(model: Any) -> bool:
    if getattr(model, "positive", False) or getattr(model, "shrink_threshold", None):
        return True
    penalty = getattr(model, "penalty", "deprecated")
    if penalty != "deprecated":
        return penalty not in ("l2", None)
    ratios: Any = getattr(model, "l1_ratio", getattr(model, "l1_ratios", None))
    return any(ratio not in (0, None, "warn") for ratio in np.ravel(ratios).tolist())


def get_used_columns(model: Any, column_count: int) -> Ints | None:
    """Return the columns with a non-zero weight or a split, or None if it exposes neither."""
    if find_weight_attribute(model):
        weights = get_model_weights(model)
    elif hasattr(model, "deviations_"):  # of shrunken centroids from the overall centroid
        weights = model.deviations_
    elif hasattr(model, "_predictors") and hasattr(model, "is_categorical_"):
        return _get_split_columns(model, column_count)
    else:
        return None
    return np.flatnonzero((abs(check_weight_shape(weights, column_count, model)) > 0).any(axis=0))


def _get_split_columns(model: Any, column_count: int) -> Ints:
    """Read the trees of histogram gradient boosting, which has no ``feature_importances_``."""
    nodes = np.concatenate([tree.nodes for trees in model._predictors for tree in trees])
    columns = np.arange(column_count)
    if model.is_categorical_ is not None:  # its preprocessor moves these to the front
        columns = np.argsort(~model.is_categorical_, kind="stable")
    return np.unique(columns[nodes["feature_idx"][nodes["is_leaf"] == 0]])


def get_ensemble_members(model: Any, column_count: int) -> list[tuple[Any, Ints]]:
    """Return each fitted member of a scikit-learn ensemble, with the column of each of its inputs.

    The column is -1 for an input that is the prediction of another member.
    """
    if not is_from_sklearn(model):
        return []
    columns = np.arange(column_count)
    members = [pair.estimator for pair in getattr(model, "calibrated_classifiers_", [])]
    members += getattr(model, "estimators_", [])
    if hasattr(model, "estimators_features_"):
        return list(zip(members, model.estimators_features_, strict=True))

    def count_predictions(member: Any) -> int:
        return int(getattr(member, "n_features_in_", column_count)) - column_count

    # A chain appends predictions to X, and stacking with passthrough=True prepends them.
    result = [
        (member, np.r_[columns, np.full(count_predictions(member), -1)]) for member in members
    ]
    if getattr(model, "passthrough", False):
        final_estimator = model.final_estimator_
        result.append(
            (final_estimator, np.r_[np.full(count_predictions(final_estimator), -1), columns])
        )
    return result


def reject_hidden_sparsity(model: Any) -> None:
    """Raise if a model that exposes no weights contains a fitted one that ignores some inputs."""
    for value in getattr(model, "__dict__", {}).values():
        for inner in value if isinstance(value, list | tuple) else [value]:
            if not (is_estimator(inner) and hasattr(inner, "n_features_in_")):
                continue
            inner = inner.steps[-1][1] if hasattr(inner, "steps") else inner
            used_columns = get_used_columns(inner, inner.n_features_in_)
            if (
                used_columns is not None
                and len(used_columns) < inner.n_features_in_
                and can_be_sparse(inner)
            ):
                raise InputError(
                    f"The {type(inner).__name__} inside {type(model).__name__} uses only some of "
                    "its inputs, which cannot be traced to the columns of X. Add coef_ or "
                    f"feature_importances_ to {type(model).__name__}, or pass pipeline[:-1] for "
                    "the selection of the steps before it."
                )
