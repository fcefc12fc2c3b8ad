"""Read a fitted model's ``coef_`` or ``feature_importances_``."""

from operator import attrgetter
from typing import Any

import numpy as np

from measurand.errors import InputError
from measurand.selection.training_data import to_dense


def find_weight_attribute(model: Any) -> str | None:
    """Return "coef_" or "feature_importances_", whichever the model has first."""
    for name in "coef_", "feature_importances_":
        try:
            if hasattr(model, name):
                return name
        except NotImplementedError:
            raise InputError(
                f"{type(model).__name__} does not implement {name}, so the features that it uses "
                "are unknown. Pass a function of X and y that fits it and computes importances, "
                "for example with sklearn.inspection.permutation_importance. For the selection of "
                "the steps before it, pass pipeline[:-1], and in a study the model as model=."
            ) from None
    return None


def get_model_weights(model: Any, importance_getter: Any = "auto") -> np.ndarray:
    """Return the weights with a row for each class or target and a column for each feature."""
    if callable(importance_getter):
        weights = importance_getter(model)
    elif importance_getter != "auto":
        weights = attrgetter(importance_getter)(model)
    elif name := find_weight_attribute(model):
        weights = getattr(model, name)
        # A penalised Cox model has one column per penalty, and predicts with the last.
        if hasattr(model, "predict_survival_function") and np.ndim(weights) == 2:
            weights = weights[:, -1]
    else:
        raise InputError(
            f"{type(model).__name__} has no coef_ or feature_importances_. Pass importance_getter= "
            "to the selector."
        )
    return np.array(to_dense(weights), ndmin=2)


def check_weight_shape(weights: np.ndarray, column_count: int, model: Any) -> np.ndarray:
    """Return ``weights`` if it has ``column_count`` columns."""
    if weights.ndim != 2 or weights.shape[1] != column_count:
        raise InputError(
            f"{type(model).__name__} has weights of shape {weights.shape} for {column_count} "
            "columns. Pass a function of X and y, or importance_getter=, that returns one weight "
            "for each column."
        )
    return weights
