"""Make selectors break ties at random, instead of by column index."""

import copy
import math
from typing import Any

import numpy as np
from attrs import frozen
lazy from sklearn import feature_selection
lazy from sklearn.model_selection import cross_val_score

from measurand.arrays import Bools, Floats, Ints
from measurand.selection.coefficients import check_weight_shape, get_model_weights
from measurand.selection.estimators import is_estimator, is_third_party_transformer
from measurand.selection.mixins import EstimatorMixin, add_mixin
from measurand.selection.probing import find_copied_columns
from measurand.selection.training_data import reorder_values

#: Scores that differ by less than this fraction differ only by rounding.
_RELATIVE_TOLERANCE = 1e-12


def randomize_ties(component: Any, seed: tuple[int, ...]) -> None:
    """Modify a component of a private estimator copy. Its clones break ties identically."""
    if isinstance(component, feature_selection.RFE):
        component.importance_getter = _DistinctRanks(component.importance_getter, seed)
        return
    if isinstance(component, feature_selection.SelectFromModel):
        add_mixin(component, _RandomImportanceTies)
    elif isinstance(component, feature_selection.SequentialFeatureSelector):
        add_mixin(component, _RandomSequentialTies)
    elif isinstance(component, feature_selection.SelectorMixin):
        add_mixin(component, _RandomScoreTies)
    elif _is_opaque_transformer(component):
        add_mixin(component, _RandomTransformTies)
    else:
        return
    component._mixin_seed += seed


def _is_opaque_transformer(component: Any) -> bool:
    is_transformer = (
        is_estimator(component)
        and is_third_party_transformer(component)
        and hasattr(component, "get_params")
    )
    return is_transformer and not (
        hasattr(component, "get_support") or hasattr(component, "predict")
    )


def _sort_with_random_ties(scores: Floats, seed: tuple[int, ...]) -> Ints:
    """Return the indices that sort ``scores`` in ascending order. NaN comes last."""
    random_keys = np.random.default_rng([*seed, len(scores)]).random(len(scores))
    order = np.argsort(scores)
    ascending = scores[order]
    is_tied = np.isclose(ascending[1:], ascending[:-1], _RELATIVE_TOLERANCE, 0, equal_nan=True)
    levels = np.append(0, np.cumsum(~is_tied))
    return order[np.lexsort((random_keys[order], levels))]


def _redraw_ties(mask: Bools, scores: Any, seed: tuple[int, ...]) -> Bools:
    """Redraw the columns that tie at the threshold, if ``mask`` selects the highest scores."""
    if np.shape(scores) != mask.shape or mask.all() or not mask.any():
        return mask
    scores = np.where(np.isnan(scores), -np.inf, scores)
    if not math.isclose(scores[mask].min(), scores[~mask].max(), rel_tol=_RELATIVE_TOLERANCE):
        return mask
    result = np.zeros(len(mask), bool)
    result[_sort_with_random_ties(scores, seed)[-mask.sum() :]] = True
    return result


def _get_scores(selector: Any) -> Any:
    return getattr(selector, "scores_", getattr(selector, "feature_importances_", None))


def _get_checked_weights(model: Any, importance_getter: Any) -> np.ndarray:
    weights = get_model_weights(model, importance_getter)
    if importance_getter != "auto":  # it may read a later step of a pipeline
        return weights
    column_count: Any = getattr(model, "n_features_in_", weights.shape[1])
    return check_weight_shape(weights, column_count, model)


@frozen
class _DistinctRanks:
    """An ``importance_getter`` for RFE that keeps the order of the importances, without ties."""

    importance_getter: Any
    seed: tuple[int, ...]

    def __call__(self, model: Any) -> Ints:
        importances = (_get_checked_weights(model, self.importance_getter) ** 2).sum(axis=0)
        return np.argsort(_sort_with_random_ties(importances, self.seed)) + 1


class _RandomScoreTies(EstimatorMixin):
    """For selectors that keep the highest scores, such as SelectKBest."""

    def _get_support_mask(self: Any) -> Bools:
        mask = np.asarray(super()._get_support_mask())  # type: ignore[misc]
        return (
            _redraw_ties(mask, _get_scores(self), self._mixin_seed) if mask.dtype == bool else mask
        )


class _RandomImportanceTies(EstimatorMixin):
    """For SelectFromModel, which also never selects a column of importance 0."""

    def _get_support_mask(self: Any) -> Bools:
        weights = _get_checked_weights(self.estimator_, self.importance_getter)
        importances = np.linalg.norm(weights, self.norm_order, axis=0)
        importances = abs(weights[0]) if len(weights) == 1 else importances
        selector = copy.copy(self)
        selector.importance_getter = lambda _: np.where(np.isnan(importances), 0, importances)
        mask = super(_RandomImportanceTies, selector)._get_support_mask()  # type: ignore[misc]
        return _redraw_ties(mask & (importances > 0), importances, self._mixin_seed)


class _RandomSequentialTies(EstimatorMixin):
    """For SequentialFeatureSelector, whose candidates often tie in accuracy."""

    def _get_best_new_feature_score(
        self: Any, estimator: Any, X: Any, y: Any, cv: Any, current_mask: Bools, **params: Any
    ) -> tuple[int, float]:
        def score_candidate(column: int) -> float:
            mask = current_mask.copy()
            mask[column] = True
            subset = X[:, ~mask if self.direction == "backward" else mask]
            options = {"cv": cv, "scoring": self.scoring, "n_jobs": self.n_jobs, "params": params}
            return float(cross_val_score(estimator, subset, y, **options).mean())

        columns = np.flatnonzero(~current_mask)
        scores = np.array([score_candidate(column) for column in columns.tolist()])
        best = _sort_with_random_ties(-scores, self._mixin_seed)[0]
        return columns[best], scores[best]


class _RandomTransformTies(EstimatorMixin):
    """For transformers that return the columns of the highest scores, such as ReliefF."""

    def transform(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        base: Any = super()
        output = base.transform(X, *args, **kwargs)
        scores = _get_scores(self)
        if not (isinstance(scores, np.ndarray) and len(np.unique(scores)) < len(scores)):
            return output
        if (sources := find_copied_columns(base, X, output)) is None:
            return output
        mask = np.isin(np.arange(X.shape[1]), sources)
        redrawn = _redraw_ties(mask, scores, self._mixin_seed)
        order = np.arange(X.shape[1])
        order[mask & ~redrawn] = np.flatnonzero(redrawn & ~mask)
        return base.transform(reorder_values(X, order), *args, **kwargs)
