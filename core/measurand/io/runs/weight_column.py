"""Split a long table into runs, with the column that says which rows count, or in what order."""

from itertools import pairwise
from typing import Any

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.errors import InputError, format_items
from measurand.io.cells import MISSING_MARKER_HINT
from measurand.io.headers import ORDER_BY_HEADER
from measurand.io.lookup import find_names
from measurand.io.questions import Answers, build_question
from measurand.io.runs import hints
from measurand.io.runs.columns import Column, Kind
from measurand.io.runs.options import RankingOptions, RunOptions
from measurand.io.runs.parsed import ParsedRuns
from measurand.io.runs.roles import Columns, Roles
from measurand.io.runs.values import build_no_selection_error, list_plausible_orders

_MAX_P_VALUE_CUTOFF = 0.25


def choose_weights(columns: Columns, roles: Roles, runs: Ints, options: RunOptions) -> ParsedRuns:
    features = columns[roles.feature]

    def split_by_weight(name: str) -> ParsedRuns:
        weights = columns[name].parse_weights()
        if columns[name].kind == Kind.TEXT and np.isinf(weights).any():
            raise _build_text_error(name, columns[name], {})
        return _split_runs(runs, features, weights)._replace(weight_header=name)

    if options.weight:
        return split_by_weight(find_names(options.weight, list(columns), "weight")[0])
    varying = {name: c for name, c in roles.others.items() if not c.is_constant_within(runs)}
    numeric = [name for name, column in varying.items() if column.kind != Kind.TEXT]
    is_complete = len(runs) == (runs.max() + 1) * len(features.values)
    is_ranking = isinstance(options, RankingOptions)
    for name in varying.keys() - numeric:
        # Without weights, complete runs would all be equal.
        is_required = is_complete and not numeric
        is_suspect = is_required or np.isfinite(varying[name].numbers).any()
        has_decisions = any(map(hints.DECISION_HINT.fullmatch, varying[name].values[:10]))
        if has_decisions or (is_suspect and not varying[name].is_constant_within(features.codes)):
            raise _build_text_error(
                name,
                varying[name],
                {} if is_required else {"it holds no weights": {"drop": [name]}},
            )
    candidates = (
        numeric if is_ranking else [n for n in numeric if _may_select(n, varying[n], numeric)]
    )
    if not candidates:
        if numeric and is_complete and (options.n_features or 0) <= len(features.values):
            raise build_no_selection_error(options)
        _check_filtered(roles.others, is_complete)
        return _split_runs(runs, features, None)
    known = [name for name in candidates if name.casefold() in ORDER_BY_HEADER]
    is_mask = is_complete and varying[candidates[0]].kind == Kind.FLAGS
    has_order = getattr(options, "order", None) or options.layout in ("ranks", "weights")
    if len(numeric) == 1 and (known or is_mask or has_order):
        return split_by_weight(numeric[0])
    readings: dict[str, dict[str, Any]] = {}
    for name in [name for name in candidates if not hints.NO_WEIGHT_HINT.fullmatch(name)][:6]:
        if not isinstance(options, RankingOptions):
            readings[f"a row is not selected where {name!r} is 0"] = {"weight": name}
        elif orders := list_plausible_orders(split_by_weight(name), options):
            readings |= {
                f"{name!r} ranks them and {text}": {"weight": name, "order": order}
                for order, text in orders.items()
            }
        else:
            readings[f"{name!r} ranks them"] = {"weight": name}
    if not (is_complete or (is_ranking and known)):
        readings["the rows go best first" if is_ranking else "every row is selected"] = {
            "drop": candidates
        }
    raise build_question("The table does not say which column holds the weights.", readings)


def _build_text_error(name: str, column: Column, answers: Answers) -> InputError:
    codes = np.unique(column.codes[np.isinf(column.numbers)])
    words = [column.values[code] for code in codes.tolist()]
    if all(map(MISSING_MARKER_HINT.fullmatch, words)):
        answers = {
            "that is not selected": {"weight": name, "na": words, "missing": "drop"},
            **answers,
        }
    cause = f"Column {name!r} may say which rows count, but holds text: {format_items(words, 3)}."
    return build_question(f"{cause} Turn it into numbers.", answers)


def _check_filtered(columns: Columns, is_complete: bool) -> None:
    """Raise a question if a table of test results was not filtered by significance."""
    names = [
        name
        for name in columns
        if hints.P_VALUE_HINT.search(name) and columns[name].kind != Kind.TEXT
    ]
    if names and not any((columns[name].numbers <= _MAX_P_VALUE_CUTOFF).all() for name in names):
        raise build_question(
            f"Each row counts as selected, but {format_items(names)} is large or missing in some. "
            "Save only the rows that pass your cutoff, or measure the ranking.",
            {} if is_complete else {"these rows are selected too": {"drop": names}},
        )


def _may_select(name: str, column: Column, numeric_names: list[str]) -> bool:
    is_weight = (
        hints.SIGNED_HINT.search(name)
        or hints.IMPORTANCE_HINT.search(name)
        or "shap" in name.lower()
    )
    is_plausible = column.kind == Kind.FLAGS or len(numeric_names) == 1 or is_weight
    return bool(
        is_plausible and (column.numbers == 0).any() and not hints.ASCENDING_HINT.search(name)
    )


def _split_runs(runs: Ints, features: Column, weights: Floats | None) -> ParsedRuns:
    codes, names = features.codes, features.values
    run_count = runs.max() + 1
    if "" in names:  # such a row stands for a run that selected nothing
        is_named = codes != (blank := names.index(""))
        runs = runs[is_named]
        codes = codes[is_named] - (codes[is_named] > blank)
        names = list(filter(None, names))
        weights = None if weights is None else weights[is_named]
    order = np.argsort(runs, kind="stable") if (runs[1:] < runs[:-1]).any() else slice(None)
    bounds = list(pairwise(np.searchsorted(runs[order], np.arange(run_count + 1)).tolist()))
    codes = codes[order]
    weights = None if weights is None else weights[order]
    return ParsedRuns(
        "a long table",
        [codes[start:stop] for start, stop in bounds],
        names,
        weights=None if weights is None else [weights[start:stop] for start, stop in bounds],
        is_complete=weights is not None and len(codes) == run_count * len(names),
    )
