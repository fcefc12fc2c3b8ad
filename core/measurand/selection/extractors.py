"""Extract the result of each fit: the selected columns, and optionally the importances."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from measurand.arrays import Ints
from measurand.inputs.runs.base import Runs
from measurand.inputs.similarity import Similarity
from measurand.selection.estimator_importances import get_estimator_weights
from measurand.selection.estimators import (
    build_not_a_selector_error,
    is_estimator,
    require_estimator_or_function,
)
from measurand.selection.prefit import reject_prefit
from measurand.selection.returned_features import parse_selection
from measurand.selection.returned_importances import (
    NO_IMPORTANCES,
    Importances,
    Returns,
    build_rankings,
    parse_importances,
)
from measurand.selection.sparsity import can_exclude_columns, remove_dense_model
from measurand.selection.tracing import find_selected_columns, get_selected_columns
from measurand.selection.training_data import TrainingData
from measurand.spec.options import validate_choice


class FitResult(NamedTuple):
    """The result of one fit of a selector or model."""

    #: The columns that a model would predict from.
    selected_columns: Ints
    importances: Importances = NO_IMPORTANCES
    #: The column of X that each input of the estimator represents. None is the identity.
    column_order: Ints | None = None

    def reorder_columns(self, order: Ints | None) -> FitResult:
        """Assign the result for input j of the fitted estimator to column ``order[j]``."""
        if order is None:
            return self
        importances = self.importances
        if len(importances.features) and importances.weights is not None:
            weights = np.zeros(len(order))
            weights[order[importances.features]] = importances.weights
            importances = Importances.from_weights(weights)
        return FitResult(np.sort(order[self.selected_columns]), importances, order)


EMPTY_FIT_RESULT = FitResult(np.empty(0, np.int64))


class SelectionExtractor:
    def validate_selector(self, selector: Any) -> None:
        """Reject, before any fit, a selector that can never produce a run."""
        require_estimator_or_function(selector)
        if is_estimator(selector) and not can_exclude_columns(selector):
            raise build_not_a_selector_error(selector)
        reject_prefit(selector)

    def strip_irrelevant_model(self, selector: Any) -> Any:
        """Return the estimator without a final model that cannot affect the runs."""
        return remove_dense_model(selector)

    def extract_from_estimator(self, fitted: Any, X: Any) -> FitResult:
        return FitResult(get_selected_columns(fitted, X))

    def extract_from_return_value(self, return_value: Any, data: TrainingData) -> FitResult:
        return FitResult(parse_selection(return_value, data))

    def build_runs(
        self, fit_results: Sequence[FitResult], data: TrainingData, similarity: Similarity | None
    ) -> Runs:
        return data.build_selections(
            [fit_result.selected_columns for fit_result in fit_results], similarity
        )


class RankingExtractor(SelectionExtractor):
    def __init__(self, returns: Returns) -> None:
        if returns is not None:
            validate_choice("returns", returns, "weights", "ranks", "indices")
        self.returns = returns

    def validate_selector(self, selector: Any) -> None:
        require_estimator_or_function(selector)
        reject_prefit(selector)

    def strip_irrelevant_model(self, selector: Any) -> Any:
        return selector

    def extract_from_estimator(self, fitted: Any, X: Any) -> FitResult:
        importances = Importances.from_weights(get_estimator_weights(fitted, X))
        selected_columns = find_selected_columns(fitted, X)
        return FitResult(
            importances.listed_columns if selected_columns is None else selected_columns,
            importances,
        )

    def extract_from_return_value(self, return_value: Any, data: TrainingData) -> FitResult:
        importances = parse_importances(return_value, data, self.returns)
        return FitResult(importances.listed_columns, importances)

    def build_runs(
        self, fit_results: Sequence[FitResult], data: TrainingData, similarity: Similarity | None
    ) -> Runs:
        importances = [fit_result.importances for fit_result in fit_results]
        return build_rankings(importances, data, similarity)


Extractor = SelectionExtractor | RankingExtractor
