"""Read a table whose columns have roles: a row for each run and feature, or a list in each row."""

import numpy as np
lazy import pandas as pd

from measurand.errors import InputError, WayOut, format_items
from measurand.io.cells import TOTAL_HINT
from measurand.io.headers import ORDER_BY_HEADER
from measurand.io.lookup import find_names
from measurand.io.questions import (
    Answers,
    build_question,
    format_drop_or_keep,
    raise_problems,
)
from measurand.io.runs.columns import Column, Kind, are_distinct, encode_keys, find_first_rows
from measurand.io.runs.hints import DELIMITER_HINT
from measurand.io.runs.keys import check_keys, find_missing_runs, sort_runs
from measurand.io.runs.options import RunOptions
from measurand.io.runs.parsed import ParsedRuns, get_padding
from measurand.io.runs.printed import split_lists
from measurand.io.runs.roles import (
    Columns,
    Roles,
    assign_roles,
    build_columns,
    find_crossed_methods,
    find_nested_methods,
    list_run_candidates,
)
from measurand.io.runs.weight_column import choose_weights
from measurand.io.table import Table


def read_long_table(table: Table, options: RunOptions, files: Column | None = None) -> ParsedRuns:
    """Read the runs. ``files`` names the file of each row, if the table joins several."""
    table, totals = _drop_total_row(table, options) if files is None else (table, [])
    columns = build_columns(table)
    roles = assign_roles(columns, options)
    if files is None and (numbers := find_missing_runs(columns, roles, options)):
        rows = pd.DataFrame({table.frame.columns[list(columns).index(roles.run[0])]: numbers})
        table = table._replace(frame=pd.concat([table.frame, rows], ignore_index=True))
        return read_long_table(table, options)
    keys = [*([files] if files else []), *(columns[name] for name in roles.run + roles.by)]
    features = columns[roles.feature]
    if get_padding(options).issuperset(features.values):
        raise InputError(f"Column {roles.feature!r}, which should name the features, is empty.")
    has_lists = not (files or options.weight) and _has_list_in_each_row(columns, roles, options)
    if has_lists:
        runs = np.arange(len(features.codes))
        lists = map(split_lists(features.values).__getitem__, features.codes)
        parsed = ParsedRuns.from_lists(lists, "a table with a list in each row", options)
    elif roles.run or files:
        check_keys({name: columns[name] for name in roles.run + roles.by}, options)
        runs = encode_keys(keys)
        raise_problems(find_crossed_methods(roles, runs, features))
        parsed = choose_weights(columns, roles, runs, options)
        if roles.feature == "#1" and files is None:
            _check_row_name_suffixes(features)
    else:
        raise _build_run_question(columns, roles)
    weight = parsed.weight_header
    others = {name: column for name, column in roles.others.items() if name != weight}
    raise_problems(find_nested_methods(others, runs, list(map(len, parsed.sets))))
    order = sort_runs(keys[: len(keys) - len(roles.by)], runs, options)
    first_rows = find_first_rows(runs)[order] if roles.by else ()
    groups = [
        ", ".join(columns[n].values[columns[n].codes[row]] for n in roles.by) for row in first_rows
    ]
    parsed = parsed.take_runs(order)._replace(
        groups=groups or None, dropped=(*roles.dropped, *totals)
    )
    if files:
        parsed = parsed._replace(description=f"{len(files.values)} files")
    for role, names in {
        "run": roles.run,
        "feature": [roles.feature],
        "weight": [weight] if weight else [],
    }.items():
        if names:
            parsed = parsed.append_description(f"{role} {format_items(names)}")
    return parsed


def _drop_total_row(table: Table, options: RunOptions) -> tuple[Table, list[str]]:
    labels = table.frame.iloc[:, 0]
    label = labels.iloc[-1]
    if not (
        isinstance(label, str) and TOTAL_HINT.fullmatch(label) and (labels == label).sum() == 1
    ):
        return table, []
    if find_names(options.drop, [label]):
        return table._replace(frame=table.frame.iloc[:-1]), [label]
    if not find_names(options.keep, [label]):
        raise_problems(
            [
                format_drop_or_keep(
                    f"The last line, {label!r}, may be a summary.", [label], "run or feature"
                )
            ]
        )
    return table, []


def _has_list_in_each_row(columns: Columns, roles: Roles, options: RunOptions) -> bool:
    features = columns[roles.feature]
    keys = [columns[name] for name in roles.run + roles.by]
    has_repeated_keys = roles.run and not are_distinct(encode_keys(keys))
    if find_names(options.keep, [roles.feature]):
        return False
    if features.holds_lists:
        is_declared = options.feature and not options.run
        # Another column may tell the rows of equal keys apart.
        keys += [
            column
            for name, column in roles.others.items()
            if column.kind != Kind.FRACTIONS and name.casefold() not in ORDER_BY_HEADER
        ]
        if is_declared or not has_repeated_keys or are_distinct(encode_keys(keys)):
            return True
        if options.run and not any(map(DELIMITER_HINT.search, features.values)):
            return False
        as_list = {"run": None} if options.run else {"feature": roles.feature}
        answers: Answers = {"it is a list": as_list, "it is one name": {"keep": [roles.feature]}}
        raise build_question(f"{features.values[0]!r} has two readings.", answers)
    if has_repeated_keys:
        return False
    # A space, a slash or a plus sign may as well be part of a name.
    if not features.may_hold_lists:
        return False
    if not roles.run and list_run_candidates(columns, roles.feature):
        return False
    if options.feature and not options.run:
        return True
    as_lists = {"run": None} if options.run else {"feature": roles.feature}
    raise build_question(
        f"Each row of {roles.feature!r} may hold a list, such as {features.values[0]!r}.",
        {"it does": as_lists}
        | ({"that is one name": {"keep": [roles.feature]}} if options.run else {}),
    )


def _build_run_question(columns: Columns, roles: Roles) -> InputError:
    if names := list_run_candidates(columns, roles.feature):
        return build_question(
            f"The features in {roles.feature!r} repeat, but no column is known to name the runs.",
            {
                f"{name!r} names {len(columns[name].values)} runs": {
                    "run": name,
                    "feature": roles.feature,
                }
                for name in names[:6]
            },
        )
    if are_distinct(columns[roles.feature].codes):
        return InputError(
            "Each feature has one row, so the table holds a single run. Pass one file for each run."
        )
    return InputError(
        f"The features in {roles.feature!r} repeat. ",
        WayOut("run"),
        " to name the columns that tell the runs apart.",
    )


def _check_row_name_suffixes(features: Column) -> None:
    names = set(features.values)
    if len(names) == len(features.codes):
        suffixed = [n for n in features.values if n[-1:] == "1" and n[:-1].rstrip(".") in names]
        if len(suffixed) > len(names) / 20:
            raise InputError(
                f"No row name repeats, and {format_items(suffixed, 3)} look like names that R's "
                "rbind made unique. Save the features in a column of their own."
            )
