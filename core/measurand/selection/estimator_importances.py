"""Extract the weights of a fitted estimator, and map them back to the columns of X."""

from typing import Any

import numpy as np

from measurand.arrays import Floats
from measurand.errors import InputError
from measurand.selection.coefficients import (
    check_weight_shape,
    find_weight_attribute,
    get_model_weights,
)
from measurand.selection.estimators import is_from_sklearn, is_passthrough
from measurand.selection.sparsity import can_be_sparse
from measurand.selection.tracing import (
    LazyInput,
    defer_transforms,
    get_wrapped_estimator,
    trace_source_columns,
)


def get_estimator_weights(fitted: Any, X: Any) -> Floats:
    """Return an estimator's weight for each column of ``X``, on which it was fitted."""
    if not _has_weights(fitted):
        raise InputError(
            f"This {type(fitted).__name__} has no coef_, feature_importances_, scores_ or ranking_ "
            "for its features. Pass a function of X and y that fits it and returns a weight for "
            "each column, such as mean absolute SHAP values. For the scores of the steps before a "
            "final model, pass pipeline[:-1]."
        )
    return _get_step_weights(fitted, X.shape[1], lambda: X)


def _find_importance_attribute(step: Any) -> str | None:
    """Return the name of the attribute with the step's own weights, or None if it has none."""
    if hasattr(step, "ranking_"):
        return "ranking_"
    if getattr(step, "importance_getter", "auto") != "auto":
        return "importance_getter"
    # On an estimator without transform, scores_ describes the fit and not the features.
    has_scores = hasattr(step, "transform") and hasattr(step, "scores_")
    return find_weight_attribute(step) or ("scores_" if has_scores else None)


def _has_weights(step: Any) -> bool:
    if hasattr(step, "steps"):
        return bool(_get_steps_up_to_weights(step))
    if _find_importance_attribute(step):
        return True
    return (inner := get_wrapped_estimator(step)) is not None and _has_weights(inner)


def _get_steps_up_to_weights(pipeline: Any) -> list[Any]:
    """Return the steps up to the last that has weights, or none if a later step drops columns."""
    steps = [step for _, step in pipeline.steps if not is_passthrough(step)]
    while steps and not _has_weights(steps[-1]):
        step = steps.pop()
        if hasattr(step, "get_support") or (is_from_sklearn(step) and can_be_sparse(step)):
            return []
    return steps


def _get_step_weights(step: Any, column_count: int, get_X: LazyInput) -> Floats:
    if hasattr(step, "steps"):
        return _get_pipeline_weights(_get_steps_up_to_weights(step), column_count, get_X)
    match _find_importance_attribute(step):
        case None:
            return _get_step_weights(get_wrapped_estimator(step), column_count, get_X)
        case "ranking_":  # 1 is best
            return _reduce_weights(
                np.max(step.ranking_) + 1 - np.asarray(step.ranking_), column_count, step
            )
        case "importance_getter":
            weights = get_model_weights(step.estimator_, step.importance_getter)
            return _reduce_weights(weights, column_count, step)
        case "coef_":
            return _reduce_weights(get_model_weights(step), column_count, step)
        case name:
            return _convert_scores_to_weights(getattr(step, name), column_count, step)


def _convert_scores_to_weights(scores: Any, column_count: int, step: Any) -> Floats:
    """Convert scores, where higher is better, to weights. A negative score becomes 0."""
    values = _reduce_weights(scores, column_count, step)
    values = np.where(np.isnan(values), 0, values)  # the test statistic of a constant column
    if getattr(getattr(step, "score_func", None), "__name__", "") == "r_regression":
        return values
    if values.max() <= 0 and values.min() < 0:
        raise InputError(
            f"No score of {type(step).__name__} is above 0, so the scores cannot be used as "
            "weights. Pass a function that returns positive weights, or the columns best first."
        )
    return values.clip(min=0)


def _get_pipeline_weights(steps: list[Any], column_count: int, get_X: LazyInput) -> Floats:
    """Return the weights of the last step, mapped to their source columns."""
    *transformers, final_step = steps
    sources = trace_source_columns(transformers, column_count, get_X)
    if not len(sources):
        return np.zeros(column_count)
    weights = _get_step_weights(final_step, len(sources), defer_transforms(transformers, get_X))
    is_expanded = np.bincount(sources)[sources] > 1
    column_weights = np.zeros(column_count)
    column_weights[sources[~is_expanded]] = weights[~is_expanded]
    # A column that was expanded into several has no single sign. A model uses all of them (sum),
    # and a selector the best (maximum).
    combine = np.maximum if hasattr(final_step, "get_support") else np.add
    combine.at(column_weights, sources[is_expanded], abs(weights[is_expanded]))
    return column_weights


def _reduce_weights(weights: Any, column_count: int, step: Any) -> Floats:
    """Return one weight per column. For several classes or targets, sum the absolute values."""
    matrix = check_weight_shape(np.atleast_2d(weights), column_count, step)
    return np.asarray(matrix[0] if len(matrix) == 1 else abs(matrix).sum(axis=0), float)
