"""Assign the roles of a table's columns: run, feature, weight and method."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from measurand.arrays import Ints
from measurand.errors import InputError, Message, format_items
from measurand.io.headers import FEATURE_HEADERS, RUN_HEADERS, are_run_labels
from measurand.io.lookup import check_unique, find_indices, find_names
from measurand.io.questions import build_question, format_question
from measurand.io.runs.columns import (
    Column,
    Kind,
    are_distinct,
    combine_codes,
    encode_keys,
    find_first_rows,
)
from measurand.io.runs.hints import FEATURE_HINT, METHOD_HINT, RUN_HINT, STATISTIC_HINT
from measurand.io.runs.options import RunOptions
from measurand.io.table import Table

type Columns = dict[str, Column]


class Roles(NamedTuple):
    feature: str
    run: list[str]
    by: list[str]
    dropped: list[str]
    #: The named columns that have none of these roles.
    others: Columns


def build_columns(table: Table) -> Columns:
    """Return the columns by name. Those without a name in the header are #1, #2, ..."""
    names = _list_column_names(table)
    check_unique(names, "Column names", "Rename them.")
    series = (cells for _, cells in table.frame.items())
    return {
        name: Column(cells, table.number_format) for name, cells in zip(names, series, strict=True)
    }


def _list_column_names(table: Table) -> list[str]:
    numbers = table.frame.columns.tolist()
    return [
        f"#{n + 1}" if name == "" else str(name)
        for n, name in zip(numbers, table.names, strict=True)
    ]


def find_matrix_labels(table: Table, options: RunOptions) -> int | None:
    """Return the index of the column of features, if the table is a matrix with one in each row."""
    names = _list_column_names(table)
    has_run = options.run or find_indices(RUN_HEADERS, names)
    indices = find_indices(options.feature or FEATURE_HEADERS, names)
    indices = [index for index in indices if index not in find_indices(options.drop, names)]
    if has_run or options.weight or options.by or options.transpose is False or not indices:
        return None
    others = [name for index, name in enumerate(names) if index not in indices and name[0] != "#"]
    if any(are_run_labels([name]) for name in others):
        return indices[0]
    column = Column(table.frame.iloc[:, indices[0]], table.number_format)
    if column.holds_lists or not are_distinct(column.codes) or not others:
        return None
    may_be_lists = options.feature and column.may_hold_lists
    return None if may_be_lists and not any(map(STATISTIC_HINT.fullmatch, others)) else indices[0]


def assign_roles(columns: Columns, options: RunOptions) -> Roles:
    names = list(columns)
    by = find_names(options.by, names, "by")
    dropped = find_names(options.drop, names)
    excluded = {*by, *dropped, *find_names(options.weight, names)}
    feature = find_names(options.feature, names, "feature")
    run = find_names(options.run, names, "run") or [
        name
        for name, column in columns.items()
        if name not in excluded and name not in feature and is_run_column(name, column)
    ]
    free = {name: c for name, c in columns.items() if name not in excluded and name not in run}
    feature = feature or _find_feature_columns(free)
    if len(feature) != 1:
        answers = {f"it is {name!r}": {"feature": name} for name in feature[:6]}
        raise build_question("The header does not identify the column of features.", answers)
    if feature[0] in {*run, *excluded} or set(run) & (excluded - {*by, *dropped}):
        raise InputError("The run, the feature and the weight must be different columns.")
    others = {name: c for name, c in free.items() if name not in feature and name[0] != "#"}
    return Roles(feature[0], run, by, dropped, others)


def is_run_column(name: str, column: Column) -> bool:
    if name.casefold() in RUN_HEADERS:
        return column.kind != Kind.FRACTIONS
    return column.kind == Kind.TEXT and are_run_labels(column.values)


def _find_feature_columns(columns: Columns) -> list[str]:
    texts = [name for name, c in columns.items() if c.kind == Kind.TEXT and len(c.values) > 1]
    candidates = (
        [name for name in columns if name.casefold() in FEATURE_HEADERS]
        or [name for name, column in columns.items() if column.holds_lists]
        or [name for name in texts if name == "#1"]
        or texts
        or [name for name, column in columns.items() if column.kind == Kind.INTEGERS]
    )
    return sorted(candidates, key=lambda name: not FEATURE_HINT.fullmatch(name))


def list_run_candidates(columns: Columns, feature: str, must_be_sorted: bool = False) -> list[str]:
    """Return the columns that split the rows into runs in which no feature repeats."""
    features = columns[feature]
    row_count = len(features.codes)

    def can_be_runs(name: str, column: Column) -> bool:
        if name == feature or column.kind == Kind.FRACTIONS or STATISTIC_HINT.fullmatch(name):
            return False
        if (
            not 1 < len(column.values) <= row_count / (2 if must_be_sorted else 1.5)
            or "" in column.values
        ):
            return False
        are_integers = Kind.TEXT not in (column.kind, features.kind)
        if must_be_sorted or are_integers:
            if np.count_nonzero(np.diff(column.codes)) >= len(column.values):
                return False
        elif len(features.values) == row_count and not RUN_HINT.fullmatch(name):
            return False
        is_disjoint = are_integers or set(column.values).isdisjoint(features.values)
        return is_disjoint and are_distinct(combine_codes(column.codes, features))

    return [name for name, column in columns.items() if can_be_runs(name, column)]


def find_crossed_methods(roles: Roles, runs: Ints, features: Column) -> Iterator[str]:
    """Yield a problem if a column splits the rows of one run, as when each method has a fold 1."""
    others = {
        n: c
        for n, c in roles.others.items()
        if METHOD_HINT.fullmatch(n) or c.kind != Kind.FRACTIONS
    }
    methods = [
        name
        for name in filter(METHOD_HINT.fullmatch, others)
        if others[name].kind != Kind.FRACTIONS and not others[name].is_constant_within(runs)
    ]
    if methods:
        yield _format_method_question(methods, {})
        return
    keys = [
        name
        for name in filter(RUN_HINT.fullmatch, others)
        if not others[name].is_constant_within(runs)
    ]
    if keys and not are_distinct(encode_keys([others[name] for name in keys], runs)):
        yield _format_method_question(keys, {"run": [*roles.run, *keys]})
        return
    if are_distinct(combined := combine_codes(runs, features)):
        return
    names = sorted(others, key=lambda name: len(others[name].values))
    for subset in (*combinations(names, 1), *combinations(names, 2)):
        finer = encode_keys([others[name] for name in subset], runs)
        if not are_distinct(finer) and are_distinct(combine_codes(finer, features)):
            yield _format_method_question(list(subset), {"run": [*roles.run, *subset]})
            return
    values, counts = np.unique(combined, return_counts=True)
    name = features.values[values[counts.argmax()] % len(features.values)]
    yield f"A run has {counts.max()} rows for feature {name!r}. Keep one of them."


def find_nested_methods(others: Columns, runs: Ints, sizes: list[int]) -> Iterator[str]:
    """Yield a question about columns that partition whole runs into groups."""

    def is_grouping(name: str, column: Column) -> bool:
        if RUN_HINT.fullmatch(name) or not column.is_constant_within(runs):
            return False
        first_rows = find_first_rows(runs)
        counts = np.unique(column.codes[first_rows], return_counts=True)[1]
        if column.kind == Kind.TEXT:
            return 1 < len(counts) < len(sizes) and not are_run_labels(column.values)
        is_size = (column.numbers[first_rows] == sizes).all()
        return bool(len(counts) > 1 and counts.min() > 1 and not is_size)

    if methods := [name for name, column in others.items() if is_grouping(name, column)]:
        yield _format_method_question(methods, {"drop": methods})


def _format_method_question(names: list[str], pooling: dict[str, Any]) -> Message:
    answers: dict[str, Any] = {}
    if not (pooling and all(map(RUN_HINT.fullmatch, names))):
        answers["these are different methods"] = {"by": names}
    if pooling and not any(map(METHOD_HINT.fullmatch, names)):
        answers["all runs are of one method"] = pooling
    return format_question(f"The runs differ in {format_items(names)}.", answers)
