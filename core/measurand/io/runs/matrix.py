"""Read a matrix of runs and features, whose cells are flags, weights or ranks."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from measurand.arrays import Floats
from measurand.errors import InputError, format_items
from measurand.io.cells import is_counter, is_unnamed
from measurand.io.headers import RUN_HEADERS, RUN_LABEL, are_run_labels
from measurand.io.lookup import check_unique, find_names
from measurand.io.questions import (
    build_question,
    build_yes_no_question,
    format_drop_or_keep,
    raise_problems,
)
from measurand.io.runs import hints
from measurand.io.runs.columns import Kind, classify_numbers
from measurand.io.runs.matrix_body import Matrix, extract_matrix
from measurand.io.runs.options import RunOptions
from measurand.io.runs.parsed import ParsedRuns
from measurand.io.table import Table

# If more qualified names than this look like summaries, they are features such as radius_mean.
_MAX_SUMMARY_COUNT = 4


def has_matrix_header(top: list[str], numbers: Floats, options: RunOptions) -> bool:
    if options.header is not None:
        return options.header
    first = numbers[0, 1 : len(top)]
    has_corner = is_unnamed(top[0]) or top[0].casefold() in RUN_HEADERS
    if 2 * np.isinf(first).sum() > len(first) or (has_corner and all(top[1:])):
        return True
    # Numbers may be names too: indices, gene identifiers, wavelengths.
    kind = classify_numbers(first)
    if len(numbers) < 2 or kind == Kind.FLAGS or len(set(top)) < len(top):
        return False
    body = numbers[1:, 1:]
    body_kind = np.median(classify_numbers(body))
    if body_kind == Kind.FLAGS or (is_counter(top) and body_kind == Kind.FRACTIONS):
        return True
    is_outlier = (first > 2 * abs(body[np.isfinite(body)]).max(initial=0)).all()
    if kind < body_kind or is_outlier or (len(first) > 2 and (np.diff(first) > 0).all()):
        cause = f"The first line, {format_items(top, 4)}, may be names or values."
        raise build_yes_no_question(cause, "header", "it holds names", "it holds values")
    return False


def read_matrix(table: Table, options: RunOptions, feature_index: int | None = None) -> ParsedRuns:
    """Read the runs. ``feature_index`` is the column that names the features, if one does."""
    matrix = extract_matrix(table, options, feature_index)
    weights, names, labels = matrix.numbers, matrix.column_names, matrix.row_labels
    transpose = options.transpose
    if transpose is None and not matrix.has_run_columns:
        transpose = _has_runs_in_columns(matrix, feature_index is not None, options)
    if transpose:
        weights = weights.T
        names, labels = [] if is_counter(labels) else labels, names
    elif not all(map(str.isdecimal, labels)):
        check_unique(labels, "The names of runs", "For a long table, name its columns.")
    raise_problems(_find_summaries(labels, [] if matrix.is_mask else names, options))
    if "" in names:
        raise InputError(f"Feature {names.index('') + 1} has no name.")
    check_unique(names, "The names of features")
    # The blank cells of a mask are its zeros, unless it has zeros too.
    if matrix.is_mask and not (weights == 0).any():
        weights = np.nan_to_num(weights)
    return ParsedRuns(
        f"a matrix with a run in each {'column' if transpose else 'line'}",
        [np.arange(weights.shape[1])] * len(weights),
        names or list(map(str, range(weights.shape[1]))),
        "masks" if matrix.is_mask else "weights",
        list(np.ascontiguousarray(weights)),
        weight_header=_get_common_stem(labels),
        is_complete=True,
        groups=matrix.groups or None,
        dropped=matrix.dropped,
    )


def _has_runs_in_columns(matrix: Matrix, has_feature_column: bool, options: RunOptions) -> bool:
    """Return False unless the file says otherwise. Ask if the lines may be features."""
    names, labels = matrix.column_names, matrix.row_labels
    has_series = any(map(RUN_LABEL.fullmatch, names)) or _get_common_stem(names)
    if are_run_labels(names) or (has_feature_column and has_series):
        return True
    if has_feature_column:
        cause = f"The columns {format_items(names)} may be statistics of a single run."
        raise build_question(cause, {"each is a run": {"transpose": True}})
    if are_run_labels(labels):
        return False
    row_count, column_count = shape = matrix.numbers.shape
    if options.n_features in shape and row_count != column_count:
        return bool(options.n_features == row_count)
    # R makes up such names, and features mostly outnumber runs.
    is_tall = row_count > len(names) > 0 and all(re.fullmatch(r"[VX]\d+", name) for name in names)
    run_like = [
        n
        for n in names
        if hints.SELECTOR_HINT.fullmatch(n)
        or hints.RUN_HINT.fullmatch(re.sub(r"[ _.-]?\d+$", "", n))
    ]
    if is_tall or 2 * len(run_like) >= column_count or not is_counter(labels):
        raise build_yes_no_question(
            f"The runs may be the {row_count} lines or the {column_count} columns of the matrix.",
            "transpose",
            "each column is a run",
            "each line is a run",
        )
    return False


def _find_summaries(
    run_names: list[str], feature_names: list[str], options: RunOptions
) -> Iterator[str]:
    """Yield a question about runs and features whose names suggest that they are neither."""
    stems = Counter(re.sub(r"\d+", "0", name) for name in run_names)
    is_series = 2 * max(stems.values(), default=0) > len(run_names)
    is_series = is_series or any(map(RUN_LABEL.fullmatch, run_names))
    # Such as "all" after V1, V2 and V3.
    odd_runs = [
        name
        for name in filter(None, run_names)
        if (not re.search(r"\d", name) if is_series else hints.SUMMARY_HINT.fullmatch(name))
    ]
    odd_features = [
        n
        for n in feature_names
        if hints.SUMMARY_HINT.fullmatch(n) or hints.METHOD_HINT.fullmatch(n)
    ]
    qualified = [name for name in odd_features if not name.isalpha()]
    if len(qualified) > _MAX_SUMMARY_COUNT:
        odd_features = [name for name in odd_features if name not in qualified]
    for role, names in ("run", odd_runs), ("feature", odd_features):
        kept = find_names(options.keep, names)
        if names := [name for name in names if name not in kept]:
            cause = f"{format_items(names)} may be a summary or a setting."
            yield format_drop_or_keep(cause, names, role)


def _get_common_stem(run_names: list[str]) -> str:
    """Return what the names have in common, such as "pvalue_" in pvalue_1 and pvalue_2."""
    stems = {re.sub(r"\d+", "", name) for name in run_names}
    return f"{stems.pop()}#" if len(stems) == 1 else ""
