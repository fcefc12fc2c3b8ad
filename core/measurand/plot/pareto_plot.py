"""Stability against held-out score."""

from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.transforms import Affine2D

from measurand.arrays import Floats
from measurand.errors import InputError
from measurand.plot.axes import (
    COLOURS,
    GREY,
    LIGHT_GREY,
    LITERAL_TEXT_STYLE,
    draw_legend,
    estimate_label_width,
    lock_matplotlib,
    prepare_axes,
    require_columns,
    truncate_label,
)

_MAX_LABELS = 18
#: The width of a numbered badge, in points.
_BADGE_WIDTH = 14
_DIRECTIONS = np.exp(1j * np.radians([60, 120, 300, 240, 90, 270, 20, 160, 340, 200]))
_COMPLEX_OFFSETS = np.append(0, np.outer(_BADGE_WIDTH * np.arange(1.2, 9, 0.6), _DIRECTIONS))
#: The candidate positions of a badge relative to its marker, nearest first.
_BADGE_OFFSETS = np.column_stack([_COMPLEX_OFFSETS.real, _COMPLEX_OFFSETS.imag])
_COLUMNS = ("stability", "low", "high", "score", "n_selected", "pareto")


@lock_matplotlib()
def tradeoff(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the candidates of a `study` with their intervals, and join those on the Pareto front.

    Horizontal bars show the stability's interval, and vertical ones ``score`` ± ``score_se``.
    Each candidate is numbered and named with its mean number of features, or only the front if
    they are many. The recommended one has a distinct colour.

    Examples
    --------
    >>> import measurand as ms
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import SelectKBest
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X, y = load_iris(return_X_y=True)
    >>> selectors = {"one": SelectKBest(k=1), "two": SelectKBest(k=2)}
    >>> table = ms.study(selectors, X, y, "nogueira", model=GaussianNB(), n_resamples=4)
    >>> ms.plot.tradeoff(table).get_xlabel()
    'stability (nogueira), with its interval'
    """
    require_columns(table, _COLUMNS, "the frame that study returns")
    drawn = table.dropna(subset=["stability", "score"])
    if drawn.empty:
        raise InputError("No candidate has both a stability and a score. See the column 'reason'.")
    drawn = drawn.assign(recommended=drawn.get("recommended", False))
    drawn = drawn.sort_values(["pareto", "score"], ascending=False, kind="stable")
    front = drawn[drawn["pareto"]]
    is_labelled = drawn["recommended"] | (
        drawn["pareto"] & (drawn["pareto"].cumsum() < _MAX_LABELS)
    )
    labelled = drawn if len(drawn) <= _MAX_LABELS else drawn[is_labelled]
    labels = [
        f"{number}: {truncate_label(row.Index)} ({round(row.n_selected, 1):g} selected)"
        + (", recommended" if row.recommended else "")
        for number, row in enumerate(labelled.itertuples(), 1)
    ]

    ax = prepare_axes(ax, 5.5 + estimate_label_width(labels), 4.2)
    ax.grid(color=LIGHT_GREY)
    ax.set_axisbelow(True)
    for subset, colour, alpha in (drawn[~drawn["pareto"]], GREY, 0.4), (front, COLOURS[0], 0.8):
        ax.hlines(
            subset["score"], subset["low"], subset["high"], colour, linewidth=1.2, alpha=alpha
        )
        if "score_se" in subset:
            error_limits = (
                subset["score"] - subset["score_se"],
                subset["score"] + subset["score_se"],
            )
            ax.vlines(subset["stability"], *error_limits, colour, linewidth=1.2, alpha=alpha)
        ax.plot(subset["stability"], subset["score"], "o", color=colour, markersize=3)
    handles = ax.plot(front["stability"], front["score"], "--", color=COLOURS[0], linewidth=1)
    colours = [_choose_colour(row) for row in labelled.itertuples()]
    handles += [ax.plot([], [], "o", color=colour, markersize=8)[0] for colour in colours]
    labels = ["Pareto front", *labels]
    if n_undefined := len(table) - len(drawn):
        handles += ax.plot([], [], " ")
        labels.append(f"{n_undefined} without a value, not shown")
    draw_legend(ax, handles, labels, loc="upper left", bbox_to_anchor=(1, 1))
    ax.margins(0.08)
    ax.spines[["top", "right"]].set_visible(False)
    label_style: dict[str, Any] = LITERAL_TEXT_STYLE | {"fontsize": "medium"}
    ax.set_xlabel(
        f"stability{_format_axis_suffix(drawn, 'measure')}, with its interval", **label_style
    )
    error_label = " ± 1 standard error" if "score_se" in drawn else ""
    ax.set_ylabel(
        f"held-out score{_format_axis_suffix(drawn, 'scoring')}{error_label}", **label_style
    )
    _draw_badges(ax, labelled, drawn, colours)
    return ax


def _format_axis_suffix(table: pd.DataFrame, column: str) -> str:
    return f" ({truncate_label(', '.join(table[column].unique()))})" if column in table else ""


def _choose_colour(row: Any) -> str:
    return COLOURS[3] if row.recommended else COLOURS[0] if row.pareto else GREY


def _draw_badges(ax: Axes, labelled: pd.DataFrame, drawn: pd.DataFrame, colours: list[str]) -> None:
    """Draw a badge on each labelled point, or offset with a leader line to avoid an overlap."""
    figure: Any = ax.figure.figure  # the root figure, if this is a subfigure
    figure.draw_without_rendering()  # the layout determines which points are close
    data_to_points = ax.transData + Affine2D().scale(72 / figure.dpi)
    axes_limits = ax.bbox.get_points() * 72 / figure.dpi + [[_BADGE_WIDTH / 2], [-_BADGE_WIDTH / 2]]
    markers = data_to_points.transform(drawn[["stability", "score"]].to_numpy(float))
    badges = np.empty((0, 2))
    for number, point in enumerate(labelled[["stability", "score"]].to_numpy(float)):
        marker = data_to_points.transform(point)
        colour = colours[number]
        positions = marker + _BADGE_OFFSETS
        overlap_counts = (_compute_distances(positions, markers) < 0.7 * _BADGE_WIDTH).sum(axis=1)
        overlap_counts[0] -= 1  # a badge may cover its own marker
        overlap_counts += (_compute_distances(positions, badges) < 1.1 * _BADGE_WIDTH).sum(axis=1)
        is_outside = ((positions < axes_limits[0]) | (positions > axes_limits[1])).any(axis=1)
        best_index = (overlap_counts + is_outside).argmin()
        badges = np.vstack([badges, positions[best_index]])
        ax.annotate(
            f"{number + 1}",
            tuple(point),
            tuple(_BADGE_OFFSETS[best_index]),
            textcoords="offset points",
            arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.7, "shrinkA": 0, "shrinkB": 0},
            bbox={"boxstyle": f"circle,pad={0.3 if number < 9 else 0.15}", "fc": colour, "lw": 0},
            color="white",
            fontsize=7.5,
            ha="center",
            va="center",
        )


def _compute_distances(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.linalg.norm(first[:, None] - second[None], axis=2))
