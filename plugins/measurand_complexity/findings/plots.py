"""The plots of a dataset's page: the confusion matrix and the strongest features."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.colors import PowerNorm
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import PercentFormatter

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand_complexity.numerics.column_scores import score_columns

_MAX_FEATURE_COUNT = 15
_BAR_COLOUR = "#0072b2"
_LABEL_STYLE: dict[str, Any] = {"parse_math": False, "fontsize": "small"}
# Lengths are in inches.
_CHARACTER_WIDTH = 0.07
_MIN_CELL_SIZE = 0.125
_MAX_CELL_SIZE = 0.8
_MIN_MATRIX_FIGURE_WIDTH = 3.4


class _Layout(NamedTuple):
    bar_width: float
    #: It is exceeded only if the cells would be smaller than `_MIN_CELL_SIZE`.
    matrix_width: float
    max_feature_length: int
    max_class_length: int


#: For a desktop, and for a screen of 390 CSS pixels.
_LAYOUTS = _Layout(7.5, 10.5, 44, 30), _Layout(3.7, 3.7, 24, 14)


def generate_plots(data: ms.Dataset, report: ms.Report) -> Iterator[tuple[Any, str]]:
    for finding in report.findings:
        if finding.topic == "classes" and (matrix := finding.figures.get("confusion_matrix")):
            names, counts = matrix["classes"], np.array(matrix["counts"])
            figures = tuple(_draw_confusion_matrix(names, counts, layout) for layout in _LAYOUTS)
            yield figures, _describe_confusion_matrix(data, finding, len(names))
    scores = score_columns(data)
    strongest = np.argsort(-scores, kind="stable")[:_MAX_FEATURE_COUNT]
    names = [data.column_names[index] for index in strongest]
    figures = tuple(_draw_strengths(names, scores[strongest], layout) for layout in _LAYOUTS)
    yield figures, _describe_strengths(data, len(names))


def _describe_confusion_matrix(data: ms.Dataset, finding: ms.Finding, class_count: int) -> str:
    sentences = [
        "Confusion matrix of the held-out predictions. The colour is a cell's fraction of the "
        "actual class. If the cells have room, they show their numbers of rows."
    ]
    if isinstance(data, ms.ClassificationData) and class_count < len(data.classes):
        sentences.append(
            f"Counts and fractions cover only the {class_count} largest of {len(data.classes):,} "
            "classes."
        )
    if weighting := finding.figures.get("predictions"):
        sentences.append(f"The predictions are {weighting}.")
    return " ".join(sentences)


def _describe_strengths(data: ms.Dataset, shown_count: int) -> str:
    feature_count = len(data.column_names)
    subset = f", {shown_count} of {feature_count:,}" if shown_count < feature_count else ""
    target = "the target's ranks" if isinstance(data, ms.RegressionData) else "the classes"
    return (
        f"The strongest features{subset}: the fraction of the variance of {target} that each "
        "explains alone (η², less its mean by chance). It is computed on all rows as if they were "
        "independent, and misses interactions. Among many features, some score above 0 by chance."
    )


def _draw_strengths(names: Sequence[object], scores: Floats, layout: _Layout) -> Axes:
    ax = _create_axes(layout.bar_width, 0.7 + 0.21 * len(names))
    bars = ax.barh(range(len(names)), scores, 0.75, color=_BAR_COLOUR)
    ax.bar_label(bars, fmt="%.2f", padding=3, fontsize="small")
    labels = ms.plot.format_labels(names, layout.max_feature_length)
    ax.set_yticks(range(len(names)), labels, **_LABEL_STYLE)
    ax.set_xticks([0, 0.5, 1], ["0", "0.5", "1"], fontsize="small")
    ax.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="strength (η²)")
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _draw_confusion_matrix(names: Sequence[str], counts: Ints, layout: _Layout) -> Axes:
    class_count = len(names)
    labels = ms.plot.format_labels(names, layout.max_class_length)
    label_width = _CHARACTER_WIDTH * max(map(len, labels))
    margin = label_width + 0.4
    count_width = _CHARACTER_WIDTH * len(str(counts.max())) + 0.02
    preferred_size = min(max(3 / class_count, count_width, 0.28), _MAX_CELL_SIZE)
    available_size = (layout.matrix_width - margin) / class_count
    cell_size = max(min(preferred_size, available_size), _MIN_CELL_SIZE)
    is_rotated = label_width > cell_size - 0.05
    side = cell_size * class_count
    ax = _create_axes(
        max(side + margin, _MIN_MATRIX_FIGURE_WIDTH),
        side + (label_width if is_rotated else 0.15) + 1.05,
    )
    fractions = counts / counts.sum(axis=1, keepdims=True).clip(1)
    # The square root makes fractions of a few percent visible.
    image = ax.imshow(fractions, "Blues", PowerNorm(0.5, 0, 1), aspect="auto", interpolation="none")
    if count_width <= cell_size:
        _draw_counts(ax, counts, fractions, is_large=cell_size >= 0.5)
    ax.set_xticks(range(class_count), labels, rotation=90 * is_rotated, **_LABEL_STYLE)
    ax.set_yticks(range(class_count), labels, **_LABEL_STYLE)
    ax.set(xlabel="predicted class", ylabel="actual class")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    colour_bar = ax.figure.colorbar(
        image,
        ax=ax,
        location="top",
        aspect=10 * side,
        ticks=[0, 0.05, 0.25, 0.5, 1],
        format=PercentFormatter(1, decimals=0),
    )
    colour_bar.ax.tick_params(labelsize="small")
    return ax


def _draw_counts(ax: Axes, counts: Ints, fractions: Floats, is_large: bool) -> None:
    """Write the counts into their cells. Zeros are omitted unless the cells are large."""
    for (row, column), count in np.ndenumerate(counts):
        if count or is_large:
            ax.text(
                column,
                row,
                str(count),
                color="white" if fractions[row, column] > 0.4 else "black",
                ha="center",
                va="center_baseline",
                fontsize="medium" if is_large else 7.5,
                in_layout=False,
            )


def _create_axes(width: float, height: float) -> Axes:
    return Figure(figsize=(width, height), layout="constrained").subplots()
