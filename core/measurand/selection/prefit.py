"""Reject estimators that keep a fit from before the resampling."""

from typing import Any

lazy from sklearn import clone
lazy from sklearn.base import BaseEstimator

from measurand.errors import InputError
from measurand.selection.estimators import is_estimator, iter_components, iter_configured_components
from measurand.selection.mixins import EstimatorMixin


def reject_prefit(estimator: Any) -> None:
    """Raise if any component of ``estimator``, or of a grid in it, would not be refitted."""
    if not is_estimator(estimator):
        return
    for component in filter(is_estimator, iter_configured_components(clone(estimator, safe=False))):
        if cause := _describe_prefit(component):
            raise InputError(
                f"{type(component).__name__} {cause}, so it has seen all rows and would leak them "
                "into every resample. Pass an unfitted estimator. If it was fitted on other data, "
                "apply it to X beforehand."
            )


def _describe_prefit(component: Any) -> str | None:
    parameters = getattr(component, "__dict__", {})
    if parameters.get("prefit"):
        return "has prefit=True"
    if isinstance(cv := parameters.get("cv"), str) and cv == "prefit":
        return 'has cv="prefit"'
    # The standard clone calls the constructor, which may itself set attributes such as coef_.
    standard_clone = BaseEstimator.__sklearn_clone__
    is_reconstructed = (
        hasattr(component, "get_params")
        and getattr(type(component), "__sklearn_clone__", standard_clone) is standard_clone
    )
    # A component with a mixin belongs to an enclosing resample, which has checked it.
    if not (is_reconstructed or isinstance(component, EstimatorMixin)) and _is_fitted(component):
        return "keeps its fit through sklearn.clone"
    return None


def _is_fitted(estimator: Any) -> bool:
    if hasattr(estimator, "__sklearn_is_fitted__") and estimator.__sklearn_is_fitted__():
        return True
    return any(
        name.endswith("_") and not name.startswith("_") and not _is_placeholder(value)
        for component in filter(is_estimator, iter_components(estimator))
        for name, value in getattr(component, "__dict__", {}).items()
    )


def _is_placeholder(value: Any) -> bool:
    return isinstance(value, dict | list | tuple | int | None) and not value
