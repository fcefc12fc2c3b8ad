"""Validate the keys that name the runs of a long table, and order the runs by them."""

import re
from collections.abc import Sequence

import numpy as np

from measurand.arrays import Ints
from measurand.errors import InputError, format_items
from measurand.io.cells import group_spellings
from measurand.io.questions import build_question, build_yes_no_question
from measurand.io.runs.columns import Column, find_first_rows
from measurand.io.runs.options import RankingOptions, RunOptions
from measurand.io.runs.roles import Columns, Roles


def check_keys(columns: Columns, options: RunOptions) -> None:
    for name, column in columns.items():
        if "" in column.values:
            raise InputError(f"Column {name!r} has an empty cell. Fill it in every row.")
        if options.merge is not False and (groups := group_spellings(column.values)):
            cause = f"Column {name!r} holds {format_items(groups[0])}. Spell them alike."
            raise build_question(cause, {"they differ": {"merge": False}})


def find_missing_runs(columns: Columns, roles: Roles, options: RunOptions) -> list[int]:
    """Return the gaps in the numbers of the runs, if the caller says that these are empty runs."""
    is_applicable = len(roles.run) == 1 and not roles.by and not isinstance(options, RankingOptions)
    if not is_applicable or not all(map(str.isdecimal, labels := columns[roles.run[0]].values)):
        return []
    numbers = set(map(int, labels))
    if (
        options.empty_runs is False
        or max(numbers) > 2 * len(numbers)
        or columns[roles.feature].holds_lists
    ):
        return []
    missing = sorted(set(range(1, max(numbers))) - numbers)
    if missing and options.empty_runs is None:
        cause = f"No row has the {roles.run[0]} {format_items(missing)}."
        raise build_yes_no_question(
            cause, "empty_runs", "such a run selected nothing", "it does not exist"
        )
    return missing


def sort_runs(keys: list[Column], runs: Ints, options: RunOptions) -> list[int]:
    """Order the runs by their keys if these are numbered, and else by their first rows."""
    first_rows = find_first_rows(runs)
    keys = [key for key in keys if len(key.values) > 1]
    if options.pairs and len(keys) > 1:
        keys = _move_halves_last(keys, first_rows)
    ranks = [_rank_numbered_labels(key.values) for key in keys]
    if len(keys) == 1 and ranks[0] is None and options.pairs and (np.diff(runs) < 0).any():
        raise InputError(
            "The rows are not sorted by run, and the run labels do not say which runs are pairs. "
            "Number the runs consecutively, or name a column for the split and one for the half."
        )
    sort_keys = [
        key.codes[first_rows] if rank is None else rank[key.codes[first_rows]]
        for key, rank in zip(keys, ranks, strict=True)
    ]
    return list(np.lexsort([first_rows, *sort_keys[::-1]]).tolist())


def _move_halves_last(keys: list[Column], first_rows: Ints) -> list[Column]:
    """Order the keys so that the two halves of each split are adjacent."""
    if not (halves := [key for key in keys if len(key.values) == 2]):
        raise InputError("For pairs, one of the run columns must have two values: the halves.")
    splits = [key for key in keys if key is not halves[-1]]
    codes = np.column_stack([key.codes[first_rows] for key in splits])
    distinct, counts = np.unique(codes, axis=0, return_counts=True)
    for split in distinct[counts % 2 == 1]:
        label = ", ".join(key.values[code] for key, code in zip(splits, split, strict=True))
        raise InputError(
            f"Split {label} has only one half. If the other selected nothing, give it a row with "
            "an empty feature."
        )
    return [*splits, halves[-1]]


def _rank_numbered_labels(labels: Sequence[str]) -> Ints | None:
    """Return each label's rank, if the labels differ only in one number and it has no gaps."""
    parts = [re.split(r"(\d+)", label) for label in labels]
    if len(set(map(len, parts))) > 1:
        return None
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    if len(varying) != 1 or not all(map(str.isdecimal, varying[0])):
        return None
    lowest = min(map(int, varying[0]))
    ranks = [int(number) - lowest for number in varying[0]]
    return np.array(ranks) if sorted(ranks) == list(range(len(labels))) else None
