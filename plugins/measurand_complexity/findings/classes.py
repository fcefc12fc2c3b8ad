"""The findings of a dataset with classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from scipy import sparse
lazy from scipy.stats import binom

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity.findings.formatting import (
    MAX_TABLE_ROWS,
    MODEL_NAMES,
    abbreviate_names,
    describe_batch_effect,
    format_row_count,
    has_value,
    join_phrases,
)
from measurand_complexity.findings.labels import build_label_finding
from measurand_complexity.findings.signal import find_signal
from measurand_complexity.numerics.folds import build_splits
from measurand_complexity.numerics.predictions import (
    Model,
    mark_errors,
    mark_model_errors,
    predict_probabilities,
    select_classes,
)
from measurand_complexity.numerics.row_scores import compute_class_means

#: From this ratio of the largest class to the smallest, the unweighted error rate is misleading.
_IMBALANCE_RATIO = 2
#: A pair of classes is reported if at least this fraction of their rows is misclassified as the
#: other, and the count is significant.
_MIN_CONFUSION_RATE = 0.1
_SIGNIFICANCE_LEVEL = 0.01
_MIN_CONFUSED_ROWS = 5
#: A lower precision of a rare class means that it is confused, whatever its recall.
_MIN_PRECISION = 0.8
_MAX_MATRIX_CLASSES = 30
_REWEIGHTED = "reweighted as if all classes were equally common"


def generate_findings(
    data: ms.ClassificationData, models: list[Model], report: ms.Report
) -> Iterator[ms.Finding]:
    signal = find_signal(data, models)
    yield from signal.findings
    yield _build_error_finding(data, models)
    if signal.model:  # without signal, all classes are confused
        yield _build_confusion_finding(data, signal.model)
    if has_value(report, "label_noise") and (signal.model or report["label_noise"].value):
        yield build_label_finding(data, signal.score)


def _compute_balanced_odds(data: ms.ClassificationData, model: Model) -> Floats:
    """Return the held-out odds of the classes under a uniform prior."""
    priors = predict_probabilities(data, "guess")
    return predict_probabilities(data, model) / np.where(priors > 0, priors, 1)


def _build_error_finding(data: ms.ClassificationData, models: list[Model]) -> ms.Finding:
    all_models: list[Model] = ["guess", *models]
    error_rates = {model: float(np.nanmean(mark_model_errors(data, model))) for model in all_models}
    balanced_error_rates = {
        model: float(
            np.nanmean(
                compute_class_means(data, mark_errors(data, _compute_balanced_odds(data, model)))
            )
        )
        for model in models
    }
    balanced_error_rates["guess"] = 1 - 1 / len(data.classes)
    largest, smallest = data.class_sizes.max(), data.class_sizes.min()

    def format_errors(errors: dict[Model, float]) -> str:
        model_errors = join_phrases(
            f"{errors[model]:.1%} for {MODEL_NAMES[model]}" for model in models
        )
        return f"{model_errors}, against {errors['guess']:.1%} for guessing"

    text = f"The cross-validated error is {format_errors(error_rates)} the majority class."
    if largest >= _IMBALANCE_RATIO * smallest:
        text = (
            f"The classes have from {smallest:,} to {largest:,} rows, so the plain error hides the "
            "small ones. With all classes weighted equally, the cross-validated error is "
            f"{format_errors(balanced_error_rates)}."
        )
    table = [
        {
            "model": MODEL_NAMES[model],
            "error": error_rates[model],
            "balanced_error": balanced_error_rates[model],
        }
        for model in all_models
    ]
    figures = {
        "folds": len(build_splits(data)),
        "smallest_class": smallest,
        "largest_class": largest,
        "models": table,
    }
    return ms.Finding("error", text + describe_batch_effect(data), figures)


def _build_confusion_finding(data: ms.ClassificationData, model: Model) -> ms.Finding:
    n_classes = len(data.classes)
    odds = _compute_balanced_odds(data, model)
    errors = mark_errors(data, odds)
    sizes = np.bincount(data.y[~np.isnan(errors)], minlength=n_classes)
    is_wrong = errors == 1
    actual = data.y[is_wrong]
    mistaken_for = select_classes(data, odds[is_wrong])
    codes = np.minimum(actual, mistaken_for) * n_classes + np.maximum(actual, mistaken_for)
    pairs, pair_indices, counts = np.unique(codes, return_inverse=True, return_counts=True)
    first, second = np.divmod(pairs, n_classes)
    rates = np.bincount(pair_indices, 0.5 / sizes[actual], len(pairs))
    # Binomial test: does a pair get more of its classes' errors than a uniform distribution gives?
    n_errors = np.bincount(actual, minlength=n_classes)
    p_values = binom.sf(counts - 1, n_errors[first] + n_errors[second], 1 / (n_classes - 1))
    is_significant = (p_values * n_classes * (n_classes - 1) / 2 < _SIGNIFICANCE_LEVEL) & (
        counts >= _MIN_CONFUSED_ROWS
    )
    is_confused = (is_significant | (n_classes == 2)) & (rates >= _MIN_CONFUSION_RATE)
    order = np.lexsort((-rates, ~is_confused))[: np.clip(is_confused.sum(), 3, MAX_TABLE_ROWS)]
    table = [
        {
            "class": str(data.classes[first[pair]]),
            "other_class": str(data.classes[second[pair]]),
            "share_confused": rates[pair],
            "rows_confused": counts[pair],
            "collide": bool(is_confused[pair]),
        }
        for pair in order
    ]
    by_class = _tabulate_classes(data, model)
    rare = [row for row in by_class if _IMBALANCE_RATIO * row["rows"] <= sizes.max()]
    is_precise = all(row["precision"] >= _MIN_PRECISION for row in rare)
    text = _describe_confusions(table, is_confused.sum(), n_classes, MODEL_NAMES[model], is_precise)
    figures = {
        "colliding_pairs": is_confused.sum(),
        "rows_confused": len(actual),
        "pairs": table,
        "by_class": by_class,
        "confusion_matrix": _count_confusions(data, odds),
    }
    if sizes.max() > sizes.min():
        figures["predictions"] = _REWEIGHTED
        text += f" These predictions are {_REWEIGHTED}."
    if rare:
        figures["small_classes"] = len(rare)
        text += f" {_describe_rare_class(rare)}"
    return ms.Finding("classes", text, figures)


def _tabulate_classes(data: ms.ClassificationData, model: Model) -> list[dict[str, Any]]:
    """Return each tested class's precision and recall, from the smallest class to the largest."""
    probabilities = predict_probabilities(data, model)
    is_tested = ~np.isnan(probabilities[:, 0])
    y, class_count = data.y[is_tested], len(data.classes)
    sizes = np.bincount(y, minlength=class_count)
    columns = {}
    for prefix, odds in ("", _compute_balanced_odds(data, model)), ("unweighted_", probabilities):
        predicted = select_classes(data, odds[is_tested])
        hits = np.bincount(y[predicted == y], minlength=class_count)
        with np.errstate(invalid="ignore"):  # a class that is never predicted has no precision
            columns[f"{prefix}precision"] = hits / np.bincount(predicted, minlength=class_count)
            columns[f"{prefix}recall"] = hits / sizes
    return [
        {"class": str(data.classes[label]), "rows": sizes[label]}
        | {name: values[label] for name, values in columns.items()}
        for label in sizes.argsort(kind="stable")
        if sizes[label]
    ]


def _describe_rare_class(rare: list[dict[str, Any]]) -> str:
    """Describe the class with the lowest product of precision and recall."""
    row = min(rare, key=lambda row: np.nan_to_num(row["precision"] * row["recall"]))

    def format_rates(prefix: str) -> str:
        if np.isnan(precision := row[f"{prefix}precision"]):
            return "no predicted rows"
        return f"a precision of {precision:.0%} and a recall of {row[f'{prefix}recall']:.0%}"

    subject = "The smaller class" if len(rare) == 1 else f"The hardest of {len(rare)} small classes"
    return (
        f"{subject}, “{abbreviate_names([row['class']])[row['class']]}” with "
        f"{format_row_count(row['rows'])}, then has {format_rates('')}; without the weights, it "
        f"has {format_rates('unweighted_')}."
    )


def _count_confusions(data: ms.ClassificationData, odds: Floats) -> dict[str, Any]:
    """Return the counts of actual x predicted, among the largest classes."""
    labels = np.sort((-data.class_sizes).argsort(kind="stable")[:_MAX_MATRIX_CLASSES])
    is_tested = ~np.isnan(odds[:, 0])
    pairs = data.y[is_tested], select_classes(data, odds[is_tested])
    counts = sparse.csr_array((np.ones(is_tested.sum(), int), pairs), (len(data.classes),) * 2)
    names = [str(data.classes[label]) for label in labels]
    return {"classes": names, "counts": counts[labels][:, labels].toarray()}


def _describe_confusions(
    pairs: list[dict[str, Any]], count: int, n_classes: int, model: str, is_precise: bool
) -> str:
    if not pairs:
        return f"No classes are confused: no held-out row is misclassified by {model}."
    abbreviations = abbreviate_names(
        pair[side] for pair in pairs[:2] for side in ("class", "other_class")
    )
    names = [
        f"“{abbreviations[pair['class']]}” and “{abbreviations[pair['other_class']]}”"
        for pair in pairs[:2]
    ]
    rates = [f"{pair['share_confused']:.1%}" for pair in pairs]
    if count:
        opening = f"The classes {names[0]} are often confused"
    elif n_classes == 2:
        opening = (
            "The two classes are seldom confused"
            if is_precise
            else "The two classes overlap a little, which lowers the precision of the smaller"
        )
    else:
        opening = f"No pair of classes stands out. The closest are {names[0]}"
    text = f"{opening}: on average, {rates[0]} of each is misclassified as the other by {model}."
    if count > 1:
        text += f" In all, {count} pairs are often confused; next are {names[1]}, at {rates[1]}."
    return text
