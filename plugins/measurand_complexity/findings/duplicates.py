"""The finding on duplicate rows that chance does not explain."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Ints
from measurand_complexity.findings.formatting import (
    format_row_count,
    format_rows_to_check,
)
from measurand_complexity.numerics.duplicate_groups import (
    Duplicates,
    compute_excess_p_value,
    group_duplicates,
    mark_label_conflicts,
)
from measurand_complexity.numerics.folds import has_low_cardinality

SIGNIFICANCE_LEVEL = 0.002
#: The factor by which the groups must outnumber those of chance, whose estimate is approximate.
MIN_EXCESS = 2.0


def generate_findings(data: ms.Dataset) -> Iterator[ms.Finding]:
    """Yield the finding "duplicates", if there are more than independent rows would have."""
    if data.features is not None and has_low_cardinality(data):
        return
    try:
        duplicates = group_duplicates(data)
    except ms.InputError:  # the search is too large, as the measures that need it report
        return
    is_reported = _mark_reported_groups(data, duplicates.groups)
    p_value = compute_excess_p_value(duplicates.chance_counts[is_reported], MIN_EXCESS)
    if p_value < SIGNIFICANCE_LEVEL:
        yield _build_finding(data, duplicates, is_reported)


def _mark_reported_groups(data: ms.Dataset, groups: Ints) -> Bools:
    """Mark the groups of duplicates that span several declared groups, or else several rows."""
    units = np.arange(data.n_rows) if data.groups is None else data.groups
    return np.bincount(np.unique(groups * data.n_groups + units) // data.n_groups) > 1


def _build_finding(data: ms.Dataset, duplicates: Duplicates, is_reported: Bools) -> ms.Finding:
    groups = duplicates.groups
    sizes = np.bincount(groups)
    has_conflict = mark_label_conflicts(data, groups) & is_reported
    reported = np.flatnonzero(is_reported)
    order = np.lexsort((-sizes[reported], ~has_conflict[reported]))
    by_group, ends = groups.argsort(kind="stable"), sizes.cumsum()
    members = [by_group[ends[group] - sizes[group] : ends[group]] for group in reported[order]]
    figures: dict[str, Any] = {
        "rows": int(sizes[reported].sum()),
        "groups": len(reported),
        "exact_rows": int((duplicates.is_exact & is_reported[groups]).sum()),
        "conflicting_rows": int(sizes[has_conflict].sum()),
        "conflicting_groups": int(has_conflict.sum()),
        "duplicates": [
            {
                "duplicate_group": int(groups[rows[0]]),
                "size": len(rows),
                "rows": ", ".join(str(data.row_names[row]) for row in rows),
                "exact_rows": int(duplicates.is_exact[rows].sum()),
                "has_label_conflict": bool(has_conflict[groups[rows[0]]]),
            }
            for rows in members
        ],
    }
    text = (
        f"{_describe_counts(data, figures)} {format_rows_to_check(data, members[0])} "
        "The HTML and JSON reports list all groups. Drop the copies, or "
        + (
            "give find_duplicates' duplicate_group as groups."
            if data.groups is None
            else "merge their groups."
        )
    )
    return ms.Finding("duplicates", text, figures)


def _describe_counts(data: ms.Dataset, figures: dict[str, Any]) -> str:
    near_count = figures["rows"] - figures["exact_rows"]
    kind = "near duplicates" if near_count else "exact duplicates"
    if near_count and figures["exact_rows"]:
        kind = f"duplicates ({figures['exact_rows']:,} exact, {near_count:,} near)"
    scope = "" if data.groups is None else " across the declared groups"
    noun = "labels" if isinstance(data, ms.ClassificationData) else "targets"
    conflicts = f"Their {noun} agree."
    if count := figures["conflicting_groups"]:
        conflicts = (
            f"The {noun} conflict in {_format_group_count(count)} "
            f"({format_row_count(figures['conflicting_rows'])})."
        )
    return (
        f"{format_row_count(figures['rows'])} are {kind}{scope}, in "
        f"{_format_group_count(figures['groups'])}. {conflicts}"
    )


def _format_group_count(count: int) -> str:
    return "1 group" if count == 1 else f"{count:,} groups"
