"""The findings on columns: leakage, informative missing values, and extreme values."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import measurand as ms
from measurand.arrays import Bools
from measurand_complexity.findings.formatting import (
    MAX_TABLE_ROWS,
    abbreviate_names,
    format_row_count,
    join_phrases,
)
from measurand_complexity.numerics.leakage import Leak, find_leaks
from measurand_complexity.numerics.missingness import assess_missingness

_SIGNIFICANCE_LEVEL = 0.005
_MIN_P_VALUE = 1e-4
#: The least squared correlation of missingness with the target that is reported.
_MIN_MISSINGNESS_STRENGTH = 0.02
_MAX_NAMED_COLUMNS = 3


def generate_findings(data: ms.Dataset) -> Iterator[ms.Finding]:
    """Yield each finding only if it applies."""
    for build_finding in _build_leakage_finding, _build_missing_finding, _build_extreme_finding:
        if finding := build_finding(data):
            yield finding


def _build_leakage_finding(data: ms.Dataset) -> ms.Finding | None:
    if not (leaks := find_leaks(data)):
        return None
    first = leaks[0]
    names = [data.column_names[index] for leak in leaks for index in leak.columns]
    is_regression = isinstance(data, ms.RegressionData)
    is_single = len(first.columns) == 1
    if is_single:
        subject = f"Column {_quote_name(names[0])} alone"
    else:
        subject = (
            f"The combination {'of ' * (first.weights is None)}{_format_combination(data, first)}"
        )
    error = "absolute rank error" if is_regression else "error"
    result = f"its {error} is {first.relative_error:.1%} of the baseline's"
    if not first.relative_error:
        result = (
            "it predicts every rank exactly"
            if is_regression
            else "it classifies every row correctly"
        )
    if first.row_count < data.n_rows:
        result += f", in the {format_row_count(first.row_count)} without a missing or extreme value"
    others = _list_other_columns(names[1:] if is_single else [])
    question = "Is this column" if len(names) == 1 else "Are these columns"
    text = (
        f"{subject} predicts the target almost perfectly: {result}.{others} {question} known at "
        "prediction time? If not, this is target leakage, and the errors below are too low."
    )
    table = [
        {
            "column": _format_combination(data, leak) if len(leak.columns) > 1 else str(name),
            "share_of_guessing": leak.relative_error,
            "rows": leak.row_count,
        }
        for leak, name in zip(leaks[:MAX_TABLE_ROWS], names, strict=False)
    ]
    return ms.Finding("leakage", text, {"columns": list(map(str, names)), "rules": table})


def _format_combination(data: ms.Dataset, leak: Leak) -> str:
    if leak.weights is None:
        return join_phrases(_quote_name(data.column_names[i]) for i in leak.columns)
    # Thresholds on a score do not depend on its scale.
    weights = leak.weights / (1 if isinstance(data, ms.RegressionData) else leak.weights[0])
    terms = []
    for index, weight in sorted(
        zip(leak.columns, weights, strict=True), key=lambda term: term[1] < 0
    ):
        name = data.column_names[index]
        factor = "" if (size := f"{abs(weight):.3g}") == "1" else f"{size} * "
        column = _quote_name(name) if isinstance(name, str) else f"column {name}"
        terms.append(f"{'-' if weight < 0 else '+'} {factor}{column}")
    return " ".join(terms).removeprefix("+ ")


def _build_missing_finding(data: ms.Dataset) -> ms.Finding | None:
    if (cells := data.missing_cells) is None:
        return None
    test = assess_missingness(data, cells.mask)
    indices = np.flatnonzero(
        (test.p_values < _SIGNIFICANCE_LEVEL) & (test.strengths >= _MIN_MISSINGNESS_STRENGTH)
    )
    if not len(indices):
        return None
    indices = indices[np.argsort(-test.strengths[indices], kind="stable")]
    table: list[dict[str, Any]] = []
    for index in indices[:MAX_TABLE_ROWS]:
        is_missing = cells.mask[:, [index]].toarray()[:, 0]
        table.append(
            {"column": str(cells.names[index]), "missing_rows": is_missing.sum()}
            | _compare_targets(data, is_missing, test.class_indices[index])
            | {
                "strength": test.strengths[index],
                "p_value": max(test.p_values[index], _MIN_P_VALUE),
            }
        )
    first = table[0]
    missing_rows = f"the {format_row_count(first['missing_rows'])} without a value"
    if "class" in first:
        contrast = (
            f"class {_quote_name(first['class'])} is {first['share_if_missing']:.0%} of "
            f"{missing_rows}, and {first['share_if_present']:.0%} of the others"
        )
    else:
        contrast = (
            f"its mean is {first['mean_if_missing']:.4g} in {missing_rows}, and "
            f"{first['mean_if_present']:.4g} in the others"
        )
    names = [cells.names[index] for index in indices]
    text = (
        f"Whether column {_quote_name(names[0])} is missing predicts the target: {contrast}."
        f"{_list_other_columns(names[1:])} Are the same values missing at prediction time? If they "
        "are recorded after the outcome, the target leaks."
    )
    return ms.Finding("missing_values", text, {"column_count": len(names), "missingness": table})


def _compare_targets(data: ms.Dataset, is_missing: Bools, class_index: int) -> dict[str, Any]:
    if isinstance(data, ms.ClassificationData):
        is_member = data.y == class_index
        return {
            "class": str(data.classes[class_index]),
            "share_if_missing": is_member[is_missing].mean(),
            "share_if_present": is_member[~is_missing].mean(),
        }
    y = data.unscaled_y
    return {"mean_if_missing": y[is_missing].mean(), "mean_if_present": y[~is_missing].mean()}


def _build_extreme_finding(data: ms.Dataset) -> ms.Finding | None:
    if not data.extreme_cells:
        return None
    # The target comes first, then the columns whose scale is compressed most.
    entries = sorted(
        data.extreme_cells,
        key=lambda cells: (
            cells.column is not None,
            (cells.high - cells.low) / np.ptp([cells.low, cells.high, *cells.values]),
        ),
    )
    names = [None if cells.column is None else data.column_names[cells.column] for cells in entries]
    table = [
        {
            "column": "(target)" if cells.column is None else str(name),
            "row": str(data.row_names[cells.rows[0]]),
            "value": f"{cells.values[0]:.10g}",
            "cells": len(cells.rows),
            "other_values": f"{cells.low:.4g} to {cells.high:.4g}",
        }
        for cells, name in zip(entries[:MAX_TABLE_ROWS], names, strict=False)
    ]
    first, record = entries[0], table[0]
    subject = "The target" if first.column is None else f"Column {_quote_name(names[0])}"
    repeats = ""
    if len(first.rows) > 1:
        repeats = f" (1 of {len(first.rows):,} extreme cells)"
    text = (
        f"{subject} has {record['value']} in row {_abbreviate_name(record['row'])}{repeats}, while "
        f"its other values span {record['other_values']}.{_list_other_columns(names[1:])} Such "
        "cells compress the scale, and so distort many measures of complexity. If they are "
        "errors or codes for missing values, replace them with NaN."
    )
    cell_count = sum(len(cells.rows) for cells in entries)
    return ms.Finding("extreme_values", text, {"cell_count": cell_count, "most_extreme": table})


def _abbreviate_name(name: object) -> str:
    return abbreviate_names([name])[str(name)]


def _quote_name(name: object) -> str:
    return f"'{_abbreviate_name(name)}'" if isinstance(name, str) else _abbreviate_name(name)


def _list_other_columns(names: Sequence[Any]) -> str:
    if not names:
        return ""
    listed = ", ".join(map(_quote_name, names[:_MAX_NAMED_COLUMNS]))
    if (omitted_count := len(names) - _MAX_NAMED_COLUMNS) > 0:
        listed += f" and {omitted_count:,} more"
    return f" Column{'s' if len(names) > 1 else ''} with a finding of the same kind: {listed}."
