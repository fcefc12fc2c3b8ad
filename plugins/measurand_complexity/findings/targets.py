"""The findings of a dataset with a numeric target."""

from collections.abc import Iterator

import numpy as np

import measurand as ms
from measurand_complexity.findings.formatting import (
    MAX_TABLE_ROWS,
    MODEL_NAMES,
    describe_batch_effect,
    format_row_count,
    format_rows_to_check,
    join_phrases,
)
from measurand_complexity.findings.signal import find_signal
from measurand_complexity.numerics.folds import build_splits
from measurand_complexity.numerics.predictions import (
    Model,
    compute_squared_errors,
    mark_extreme_targets,
    predict_targets,
)

#: A residual of this many median absolute residuals is 5.4 standard deviations of normal noise.
_OUTLIER_RATIO = 8


def generate_findings(data: ms.RegressionData, models: list[Model]) -> Iterator[ms.Finding]:
    signal = find_signal(data, models)
    yield from signal.findings
    yield _build_error_finding(data, models)
    if signal.model:
        yield _build_outlier_finding(data, models)


def _build_error_finding(data: ms.RegressionData, models: list[Model]) -> ms.Finding:
    all_models: list[Model] = ["guess", *models]
    errors = {model: np.nanmean(compute_squared_errors(data, model)) for model in all_models}
    relative_errors = {model: error / errors["guess"] for model, error in errors.items()}
    model_errors = join_phrases(
        f"{relative_errors[model]:.1%} for {MODEL_NAMES[model]}" for model in models
    )
    table = [
        {
            "model": MODEL_NAMES[model],
            "squared_error": errors[model],
            "share_of_guessing": relative_errors[model],
        }
        for model in all_models
    ]
    text = (
        "As a fraction of the error of guessing the mean, the cross-validated squared error is "
        f"{model_errors}."
    )
    if mark_extreme_targets(data).any():
        text += " This leaves out the extreme values of the target."
    if data.normalize:
        text += " Errors in the tables are for the target scaled to [0, 1]."
    figures = {
        "folds": len(build_splits(data)),
        "target": _describe_target_scale(data),
        "models": table,
    }
    return ms.Finding("error", text + describe_batch_effect(data), figures)


def _describe_target_scale(data: ms.RegressionData) -> str:
    return "scaled to [0, 1]" if data.normalize else "in its own units"


def _build_outlier_finding(data: ms.RegressionData, models: list[Model]) -> ms.Finding:
    residuals = np.array([abs(predict_targets(data, model) - data.y) for model in models])
    # If the fit is nearly exact, a residual must also be large relative to the target's spread.
    typical_residual = max(
        np.nanmedian(residuals, axis=1).min(),
        data.y[~mark_extreme_targets(data)].std() / (2 * _OUTLIER_RATIO),
    )
    ratios = residuals.min(axis=0) / typical_residual
    outliers = np.flatnonzero(ratios > _OUTLIER_RATIO)
    top_rows = outliers[np.lexsort((data.row_keys[outliers], -ratios[outliers]))][:MAX_TABLE_ROWS]
    table = [{"row": str(data.row_names[row]), "usual_misses": ratios[row]} for row in top_rows]
    text = f"No row has over {_OUTLIER_RATIO} times the typical residual in every model."
    if table:
        text = (
            f"In every model, the residual of {format_row_count(len(outliers))} is over "
            f"{_OUTLIER_RATIO} times the typical one. {format_rows_to_check(data, top_rows)} "
            "A heavy-tailed target has such rows even without errors."
        )
    figures = {
        "far_rows": len(outliers),
        "usual_miss": typical_residual,
        "limit": _OUTLIER_RATIO,
        "farthest": table,
    }
    figures["target"] = _describe_target_scale(data)
    return ms.Finding("rows", text, figures)
