"""Turn the numbers of parsed runs into selections or into an order."""

import numpy as np
lazy from scipy.stats import rankdata

from measurand.arrays import Floats, Ints
from measurand.errors import InputError, WayOut
from measurand.inputs.rankings.ranks import are_rank_values
from measurand.io.headers import FILTERED_HEADER, ORDER_BY_HEADER, P_VALUE_HEADERS
from measurand.io.questions import build_choice_question, build_question
from measurand.io.runs import hints
from measurand.io.runs.options import RankingOptions, RunOptions
from measurand.io.runs.parsed import ParsedRuns

_MAX_NOISE_FRACTION = 1 / 3
_ORDER_BY_LAYOUT = {"ranks": "ascending", "weights": "magnitude"}
_SIGNED_ORDERS = {
    "descending": "negative values are worst, as with permutation importance",
    "magnitude": "the sign is a direction, as with coefficients",
}
_UNSIGNED_ORDERS = {
    "descending": "the largest is best",
    "ascending": "the smallest is best, as with ranks and p-values",
}
_ORDER_DESCRIPTIONS = {
    "ascending": "smallest first",
    "descending": "largest first",
    "magnitude": "by absolute value",
}


def build_no_selection_error(options: RunOptions) -> InputError:
    return InputError(
        "Each run gives every feature a number, as in a ranking, so it selects none. ",
        WayOut("rankings", in_python="use read_rankings"),
        ", or save only the features that pass your cutoff.",
        *([] if options.n_features else [" If all are selected, ", WayOut("n_features"), "."]),
    )


def drop_missing_weights(runs: ParsedRuns, options: RunOptions) -> ParsedRuns:
    masks: list[np.ndarray] = [np.isfinite(weights) for weights in runs.weights or ()]
    if all(mask.all() for mask in masks):
        return runs
    for run, weights in zip(runs.sets, runs.weights or (), strict=True):
        for index in run[np.isinf(weights)]:
            raise InputError(f"Feature {runs.names[index]!r} has an infinite weight.")
    count = np.count_nonzero(~np.concatenate(masks))
    if options.missing != "drop" and runs.weight_header.casefold() != FILTERED_HEADER:
        number = next(index for index, mask in enumerate(masks) if not mask.all())
        name = runs.names[runs.sets[number][masks[number].argmin()]]
        raise build_question(
            f"Feature {name!r} has no value in run {number + 1} ({count} missing in all).",
            {"such a feature is not selected, and ranks last": {"missing": "drop"}},
        )
    return runs.filter_entries(masks).append_description(f"without {count} missing value(s)")


def select_nonzero(runs: ParsedRuns, options: RunOptions) -> ParsedRuns:
    weights = runs.weights or []
    has_all_features = runs.is_complete and options.n_features in (None, len(runs.names))
    selects_all = all(len(run) == len(runs.names) and run.all() for run in weights)
    if options.layout == "ranks" or (has_all_features and selects_all and runs.layout != "masks"):
        raise build_no_selection_error(options)
    header = runs.weight_header
    is_suspect = header.casefold() in P_VALUE_HEADERS or hints.ASCENDING_HINT.search(header)
    if (
        is_suspect
        and runs.layout != "masks"
        and options.layout != "weights"
        and _are_probabilities(weights)
    ):
        raise InputError(
            f"Column {header!r} holds p-values, but a weight selects where it is not 0. Save only "
            "the rows that pass your cutoff, and ",
            WayOut("weight", None),
            ".",
        )
    if runs.layout == "weights" and not options.layout:
        answers = {"its non-zero cells are the selections": {"layout": "weights"}}
        raise build_question("The matrix holds more than 0 and 1.", answers)
    runs = runs.filter_entries([run != 0 for run in weights])._replace(weights=None)
    return runs if runs.layout == "masks" else runs.append_description("where not 0")


def rank_features(runs: ParsedRuns, options: RankingOptions) -> ParsedRuns:
    """Sort each run, best first. Unless the order is by magnitude, ranks replace the weights."""
    if conditions := list_plausible_orders(runs, options):
        subject = "The matrix" if runs.is_matrix else f"Column {runs.weight_header!r}"
        raise build_choice_question(
            f"{subject} does not say which value is best.", "order", conditions
        )
    order = _get_declared_order(runs, options) or "magnitude"
    if order == "ascending":
        runs = _drop_zero_ranks(runs, options)
    weights = runs.weights or []
    is_ordinal = order == "ascending" or (order == "descending" and _has_negative(weights))
    if not is_ordinal and not all(run.all() for run in weights):
        runs = runs.filter_entries([run != 0 for run in weights])
        weights = runs.weights or []
    keys = [run if order == "ascending" else -run if is_ordinal else -abs(run) for run in weights]
    orders, has_ties = zip(*map(_argsort_stably, keys), strict=True)
    if is_ordinal:
        weights = [rankdata(-run).astype(float) for run in keys] if any(has_ties) else []
    runs = runs._replace(
        sets=[run[indices] for run, indices in zip(runs.sets, orders, strict=True)],
        weights=[run[indices] for run, indices in zip(weights, orders, strict=False)] or None,
    )
    return runs.append_description(_ORDER_DESCRIPTIONS[order])


def _get_declared_order(runs: ParsedRuns, options: RankingOptions) -> str | None:
    by_header = ORDER_BY_HEADER.get(runs.weight_header.casefold())
    return options.order or _ORDER_BY_LAYOUT.get(options.layout or "") or by_header


def list_plausible_orders(runs: ParsedRuns, options: RankingOptions) -> dict[str, str]:
    """Return the orders to ask about, each with its condition, or nothing if there is no doubt."""
    weights = [known for run in runs.weights or () if len(known := run[~np.isnan(run)])]
    header = runs.weight_header
    declared = _get_declared_order(runs, options)
    if (declared and (options.order or declared != "descending")) or not weights:
        return {}
    if _has_negative(weights):
        is_signed = hints.SIGNED_HINT.search(header) or (
            runs.is_matrix and not _may_be_noise(weights)
        )
        return {} if is_signed and not hints.IMPORTANCE_HINT.search(header) else _SIGNED_ORDERS
    if declared or all(np.isin(run, (0, 1)).all() for run in weights):
        return {}
    is_named = hints.ASCENDING_HINT.search(header)
    if _are_probabilities(weights):
        is_tiny = any(0 < run.min() < 1e-4 for run in weights)
        if hints.P_VALUE_HINT.search(header) or (is_named and is_tiny):
            return {"ascending": "these are p-values, so the smallest is best"}
        # Importances that sum to 1 in each run are no p-values.
        is_suspect = not all(abs(run.sum() - 1) < 0.005 for run in weights)
    else:
        if hints.RANK_HINT.fullmatch(header):
            return {"ascending": "these are ranks, so the smallest is best"}
        limit = max(len(runs.names), options.n_features or 0)
        is_suspect = all(map(are_rank_values, weights)) or all(
            _may_be_mean_ranks(run, limit) for run in weights
        )
    return _UNSIGNED_ORDERS if is_suspect or is_named else {}


def _may_be_noise(weights: list[Floats]) -> bool:
    """Return whether the negative values are small, as those of permutation importance are."""
    lowest = min(run.min() for run in weights)
    is_small = -lowest < _MAX_NOISE_FRACTION * max(run.max() for run in weights)
    changes_order = any(-run.min() > abs(run).min() for run in weights)
    return bool(is_small and changes_order)


def _may_be_mean_ranks(run: Floats, feature_count: int) -> bool:
    is_zero_based = abs(run.mean() - (len(run) - 1) / 2) < 0.1 * len(run)
    return bool(run.max() <= feature_count and (run.min() >= 1 or is_zero_based))


def _drop_zero_ranks(runs: ParsedRuns, options: RunOptions) -> ParsedRuns:
    """A single 0 in each run is the best rank. Other zeros may mark unranked features."""
    weights = runs.weights or []
    if _are_probabilities(weights) or not all(map(are_rank_values, weights)):
        return runs
    if {np.count_nonzero(run == 0) for run in weights} in ({0}, {1}):
        return runs
    if options.missing != "drop":
        cause = "Rank 0 is not once in each run. If it is the best rank, add 1 to all ranks."
        raise build_question(cause, {"it marks unranked features": {"missing": "drop"}})
    return runs.filter_entries([run != 0 for run in weights])


def _has_negative(weights: list[Floats]) -> bool:
    return any(run.min(initial=0) < 0 for run in weights)


def _are_probabilities(weights: list[Floats]) -> bool:
    return not _has_negative(weights) and all(run.max(initial=0) <= 1 for run in weights)


def _argsort_stably(keys: Floats) -> tuple[Ints, bool]:
    """Return the order, in which ties keep that of the file, and whether there are any."""
    order = keys.argsort()  # several times faster than a stable sort
    ascending = keys[order]
    has_ties = bool((ascending[1:] == ascending[:-1]).any())
    return keys.argsort(kind="stable") if has_ties else order, has_ties
