"""How often each feature was selected."""

from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes

from measurand.errors import InputError
from measurand.inputs.selections.selections import Selections
from measurand.plot.axes import (
    COLOURS,
    GREY,
    LIGHT_GREY,
    LITERAL_TEXT_STYLE,
    draw_legend,
    estimate_label_width,
    format_tick_labels,
    lock_matplotlib,
    prepare_axes,
    truncate_label,
)
from measurand.selection.consensus import Consensus, SimilarFeatureGroup
from measurand.selection.feature_list.result import FeatureList
from measurand.spec.options import Option, Range

_MAX_BARS = 200
_MAX_GROUPS = 10


@lock_matplotlib()
def frequencies(
    runs: FeatureList | Consensus | Selections,
    *,
    cutoff: float | None = None,
    max_features: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """Draw bars for the most often selected features, and lines at chance and the cutoff.

    A `Consensus` supplies its cutoff, its bound and its groups of similar features. With
    `Selections`, ``cutoff`` draws a line for which no bound is claimed. The cutoff of a
    `FeatureList` is on the score, so its bars are in the order of the score, and a horizontal line
    ends the list.

    Examples
    --------
    >>> import measurand as ms
    >>> ms.plot.frequencies(ms.Selections([["a", "b"], ["a", "c"]]), cutoff=0.8).get_xlabel()
    'fraction of 2 runs that select the feature'
    """
    cutoff = Option("cutoff", float, None, Range(0, 1)).validate_value(cutoff)
    max_features = Option("max_features", int, 0, Range(1, _MAX_BARS)).validate_value(max_features)
    if isinstance(runs, FeatureList):
        if cutoff is not None:
            raise InputError(
                "cutoff= cannot be used with a FeatureList, whose fdr or pfer sets it."
            )
        return _draw_feature_list(runs, max_features, ax)
    bound_label = ""
    groups: list[SimilarFeatureGroup] = []
    if isinstance(runs, Consensus):
        if cutoff is not None:
            raise InputError(
                "cutoff= cannot be used with a Consensus, which has its own. Give its selections."
            )
        bound_label = (
            f": {runs.pfer:.2g} false expected by permutation"
            if runs.selections.permuted_runs
            else f": bound {runs.pfer:.2g}"
        )
        cutoff = runs.cutoff
        groups = runs.groups
        runs = runs.selections
    if not isinstance(runs, Selections):
        raise InputError(
            f"This plot takes a FeatureList, a Consensus or Selections, not {type(runs).__name__}."
        )
    if (all_frequencies := runs.frequencies()).empty:
        raise InputError("No run selected a feature, so there is nothing to draw.")
    shown = all_frequencies.iloc[:max_features]
    shown_groups = groups[:_MAX_GROUPS]
    labels = [*format_tick_labels(shown.index, ax), *map(_format_group_label, shown_groups)]
    y_positions = np.append(np.arange(len(shown)), len(shown) + 0.5 + np.arange(len(shown_groups)))
    colours = [COLOURS[0] if frequency >= (cutoff or 0) else GREY for frequency in shown]

    bar_lengths = [*shown, *(group.frequency for group in shown_groups)]
    colours += [COLOURS[1]] * len(shown_groups)
    ax, bars = _draw_bars(ax, y_positions, bar_lengths, labels, colours)
    ax.set_xlabel(f"fraction of {runs.n_runs} runs that select the feature")
    truncation_label = f"top {len(shown)} of " if len(shown) < len(all_frequencies) else ""
    ax.set_ylabel(f"{truncation_label}{len(all_frequencies)} selected")
    handles: dict[str, Any] = {}
    if cutoff is not None and cutoff <= 1:
        line = ax.axvline(cutoff, color="black", linestyle="--", linewidth=1)
        n_reaching = (all_frequencies >= cutoff).sum()
        handles[f"cutoff {cutoff:.3g}, reached by {n_reaching}{bound_label}"] = line
    if groups:
        truncation_label = (
            f" ({len(shown_groups)} of {len(groups)})" if len(shown_groups) < len(groups) else ""
        )
        handles[f"any of a group of similar features{truncation_label}: no bound"] = bars[-1]
    if runs.n_features:
        chance = runs.sizes.mean() / runs.n_features
        line = ax.axvline(chance, color="black", linestyle=":", linewidth=1)
        handles[f"random sets give {chance:.2g}; noise can lie far above"] = line
    if handles:
        draw_legend(
            ax, list(handles.values()), list(handles), loc="lower left", bbox_to_anchor=(0, 1)
        )
    return ax


def _draw_bars(
    ax: Axes | None, y_positions: Any, lengths: Any, labels: list[str], colours: list[str]
) -> tuple[Axes, Any]:
    ax = prepare_axes(ax, 5 + estimate_label_width(labels), 1.4 + 0.18 * max(len(labels), 4))
    bars = ax.barh(y_positions, lengths, 0.75, color=colours)
    ax.set_yticks(y_positions, labels, **LITERAL_TEXT_STYLE)
    ax.set(xlim=(0, 1.01), ylim=(y_positions[-1] + 0.7, -0.7), axisbelow=True)
    ax.grid(axis="x", color=LIGHT_GREY)
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    return ax, bars


def _draw_feature_list(result: FeatureList, max_features: int, ax: Axes | None) -> Axes:
    table = result.to_frame()
    list_size = int(result.support.sum())
    # The last bars surround the end of the list, so a long list has a gap in the middle.
    window_size = 2 * (max_features // 4)
    stop = min(max(list_size + window_size // 2, max_features), len(table))
    ranges = [range(stop)]
    if stop > max_features:
        ranges = [range(max_features - window_size), range(stop - window_size, stop)]
    ranks = np.array([rank for each in ranges for rank in each])
    y_positions = np.arange(len(ranks)) + (np.arange(len(ranks)) != ranks)
    shown = table.iloc[ranks]
    colours = [COLOURS[0] if is_selected else GREY for is_selected in shown["selected"]]
    labels = format_tick_labels(shown.index, ax)
    ax, bars = _draw_bars(ax, y_positions, shown["frequency"], labels, colours)
    ax.set_xlabel(f"fraction of {result.selections.n_runs} halves that select the feature")
    rank_text = ", ".join(f"{each.start + 1:,} to {each.stop:,}" for each in ranges if each)
    ax.set_ylabel(f"rank by score\n{rank_text}")
    handles: dict[str, Any] = {}
    if list_size:
        handles[f"on the list ({list_size:,})"] = bars[0]
    if ranks[-1] >= list_size:
        handles[f"not on the list ({len(table) - list_size:,})"] = bars[-1]
        name, level = result.error_target
        boundary = y_positions[ranks.searchsorted(list_size)] - 0.5
        line = ax.axhline(boundary, color="black", linestyle="--", linewidth=1)
        handles[f"cutoff on the score, for {name.upper()} {level:g}"] = line
    draw_legend(ax, list(handles.values()), list(handles), loc="lower left", bbox_to_anchor=(0, 1))
    return ax


def _format_group_label(group: SimilarFeatureGroup) -> str:
    first, second, *others = group.features
    return truncate_label(
        f"{first} or {len(others) + 1} others" if others else f"{first} or {second}"
    )
