"""The scorer of test predictions, which all candidates of a study share."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from attrs import frozen
lazy from sklearn.dummy import DummyClassifier, DummyRegressor
lazy from sklearn.metrics import get_scorer, get_scorer_names
lazy from sklearn.utils import get_tags

from measurand.errors import InputError, format_items, format_suggestion
from measurand.selection.estimators import apply_transform


@frozen
class PredictionScorer:
    name: str
    function: Callable[..., Any]

    @classmethod
    def from_scoring(cls, scoring: Any, predictors: list[Any], y: Any) -> Self:
        if callable(scoring):
            return cls(getattr(scoring, "__name__", repr(scoring)), scoring)
        if scoring is None:
            default_names = sorted({_get_default_scoring(predictor, y) for predictor in predictors})
            if len(default_names) > 1:
                raise InputError(
                    "The candidates have different default scorers: "
                    f"{format_items(default_names)}. "
                    "Pass scoring=, so that their scores are comparable."
                )
            if (scoring := default_names[0]) not in get_scorer_names():
                return cls(scoring, _call_score_method)
        if not isinstance(scoring, str):
            raise InputError("scoring= takes one name or one function of (estimator, X, y).")
        if scoring not in get_scorer_names():
            raise InputError(
                f"Unknown {scoring=}. {format_suggestion(scoring, get_scorer_names())}"
            )
        return cls(scoring, get_scorer(scoring))

    def score_predictor(self, predictor: Any, X: Any, y: Any) -> float:
        return float(self.function(getattr(predictor, "best_estimator_", predictor), X, y))

    def score_dummy(self, predictor: Any, train: tuple[Any, Any], X: Any, y: Any) -> float:
        """Score a dummy predictor: the class priors, the mean, or a constant risk."""
        if _is_survival_target(y):
            with suppress(AttributeError):  # the scorer may need more than a risk
                return self.score_predictor(_ConstantRiskModel(), X, y)
            return math.nan
        if (
            self.function is _call_score_method
        ):  # only the model defines that scale, and it is unfitted
            return math.nan
        dummy = (
            DummyClassifier()
            if _get_estimator_type(predictor) == "classifier"
            else DummyRegressor()
        )
        return self.score_predictor(dummy.fit(*train), X, y)


class _ConstantRiskModel:
    """The survival model without features."""

    def predict(self, X: Any) -> np.ndarray:
        return np.zeros(X.shape[0])

    def score(self, X: Any, y: Any) -> float:
        return 0.5  # concordance counts a tied pair as half


def _is_survival_target(y: Any) -> bool:
    return isinstance(y, np.ndarray) and y.dtype.names is not None


def _get_estimator_type(predictor: Any) -> str | None:
    has_tags = hasattr(predictor, "__sklearn_tags__")
    return get_tags(predictor).estimator_type if has_tags else None


def _get_default_scoring(predictor: Any, y: Any) -> str:
    if _is_survival_target(y):
        return "concordance"
    if (estimator_type := _get_estimator_type(predictor)) in ("classifier", "regressor"):
        return "accuracy" if estimator_type == "classifier" else "r2"
    if hasattr(predictor, "steps"):
        return _get_default_scoring(predictor.steps[-1][1], y)
    if getattr(predictor, "estimator", None) is not None:
        return _get_default_scoring(predictor.estimator, y)
    return f"{type(predictor).__name__}.score"


def _call_score_method(predictor: Any, X: Any, y: Any) -> Any:
    """Call ``score`` of the innermost model, since a meta-estimator may have its own scoring."""
    if hasattr(predictor, "steps"):
        return _call_score_method(predictor.steps[-1][1], apply_transform(predictor[:-1], X), y)
    if hasattr(predictor, "best_estimator_"):
        return _call_score_method(predictor.best_estimator_, X, y)
    if hasattr(predictor, "estimator_") and not hasattr(predictor, "estimators_"):
        X = predictor.transform(X) if hasattr(predictor, "get_support") else X
        return _call_score_method(predictor.estimator_, X, y)
    return predictor.score(X, y)
