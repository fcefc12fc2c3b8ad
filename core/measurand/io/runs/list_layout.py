"""Decide whether a file of lists has a header and row names, and in which direction it runs."""

import re
from collections import Counter
from itertools import chain, pairwise, zip_longest

from measurand.errors import format_items
from measurand.io.cells import is_counter, is_number, is_unnamed
from measurand.io.grid import Grid
from measurand.io.headers import FEATURE_HEADERS, RUN_HEADERS, are_run_labels
from measurand.io.questions import (
    build_choice_question,
    build_question,
)
from measurand.io.runs import hints
from measurand.io.runs.options import RunOptions
from measurand.io.runs.parsed import get_padding
from measurand.io.runs.printed import is_list, parse_printed

type Lines = list[list[str]]

# A first line is asked about if it is this unlikely to share no feature with the others.
_MAX_CHANCE_OF_NO_OVERLAP = 0.2


def is_series(names: list[str]) -> bool:
    """Return whether the names are like V1, V2, V3, apart from a first one for the row names."""
    if len(names) > 2 and (not names[0] or names[0].casefold() in RUN_HEADERS):
        names = names[1:]
    parts = [re.fullmatch(r"(\D*)(\d+)", name) for name in names]
    matches = [match for match in parts if match]
    is_numbered = len(matches) == len(names) > 1 and is_counter([match[2] for match in matches])
    return is_numbered and len({match[1] for match in matches}) == 1


def check_preamble(lines: Lines) -> None:
    blank = next((index for index, cells in enumerate(lines) if not any(cells)), 0)
    above = set(chain(*lines[:blank])) - {""}
    below = list(filter(None, chain(*lines[blank:])))
    if blank > 1 and above.isdisjoint(below) and len(set(below)) < len(below):
        cause = f"The {blank} lines above the first blank one are unlike the rest. Remove them."
        raise build_question(cause, {"they are runs": {"header": False}})


def has_list_header(grid: Grid, lines: Lines) -> bool:
    top, *body = lines
    first_fields = [row.cells[0] for row in grid.head]
    if (
        first_fields[1:]
        and not parse_printed(first_fields[0])
        and all(map(parse_printed, first_fields[1:]))
    ):
        return True
    if len(top) > 1 and is_unnamed(top[0]) and all(top[1:]):
        return True
    counts = Counter(filter(None, chain.from_iterable(body)))
    names = list(filter(None, top))
    are_numbers = all(map(is_number, names))
    if not body or (not are_numbers and not counts.keys().isdisjoint(names)):
        return False
    is_known = top[0].casefold() in (RUN_HEADERS if names[1:] else FEATURE_HEADERS)
    if are_run_labels(top[1:]) or (is_known and (not names[1:] or _are_run_names(body))):
        return True
    is_above_numbers = all(map(is_number, counts))
    if is_above_numbers and not are_numbers and is_series(top):
        return True
    if are_numbers:  # pandas heads a frame with 0, 1, 2, ...
        is_suspect = (
            is_counter(top, [0])
            and len(top) >= max(map(len, body)) - _are_run_names(body)
            and len(body) > 1
        )
        if is_suspect and not any(map(is_number, counts)):
            return True
    else:
        unique_fraction = sum(count == 1 for count in counts.values()) / counts.total()
        is_suspect = (
            is_above_numbers
            or is_series(top)
            or unique_fraction ** len(names) < _MAX_CHANCE_OF_NO_OVERLAP
            or (len(names) == 1 < max(map(len, body)) and not is_list(first_fields[0]))
            or any(
                hint.fullmatch(name)
                for name in names
                for hint in (hints.FEATURE_HINT, hints.SELECTOR_HINT, hints.METHOD_HINT)
            )
        )
    if is_suspect:
        cause = f"The first line, {format_items(names, 4)}, may be a header."
        stem = top[-1].rstrip("0123456789")
        may_be_run = not is_series(top) or any(name.startswith(stem) for name in counts)
        conditions = {True: "it is one"} | ({False: "it is a run"} if may_be_run else {})
        raise build_choice_question(cause, "header", conditions)
    return False


def _are_run_names(lines: Lines) -> bool:
    labels = [cells[0] for cells in lines]
    return are_run_labels(labels) or all(map(str.isdecimal, labels))


def check_method_columns(header: list[str], lines: Lines, excluded: set[int]) -> None:
    for index, name in enumerate(header):
        if index not in excluded and (
            hints.METHOD_HINT.fullmatch(name) or (index and hints.RUN_HINT.fullmatch(name))
        ):
            is_grouping = (
                1 < len({"".join(cells[index : index + 1]) for cells in lines}) < len(lines)
            )
            answers = (
                {"it names the methods": {"by": [name]}}
                if is_grouping
                else {"it holds none": {"drop": [name]}}
            )
            raise build_question(f"Column {name!r} seems to hold no features.", answers)


def has_row_names(header: list[str], lines: Lines, options: RunOptions) -> bool:
    if options.row_names is not None or (header and is_unnamed(header[0])):
        return options.row_names is not False
    lines = list(filter(any, lines))
    labels = [cells[0] for cells in lines]
    counts = Counter(cell for cells in lines for cell in cells[1:] if cell)
    if len(set(labels)) < len(labels) or not counts:
        return False
    if all(map(str.isdecimal, labels)):
        is_suspect = (len(labels) > 2 and is_counter(labels, [int(labels[0])])) or not any(
            map(is_number, counts)
        )
    elif counts.keys() & labels:  # features recur among runs, and the names of runs do not
        return False
    elif are_run_labels(labels):
        return True
    else:
        # Without the first column, no list may be empty, and some must have several features.
        is_plausible = min(map(len, lines)) > 1 and max(map(len, lines)) > 2
        is_suspect = is_plausible and (
            max(counts.values()) > 1 or all(map(is_number, counts)) or is_series(labels)
        )
    has_prefixes = all(":" in label for label in labels) and not any(":" in name for name in counts)
    if is_suspect or has_prefixes:
        cause = f"The first column, {format_items(labels, 3)}, may name the lines."
        may_be_features = not is_counter(labels) or any(map(is_number, counts))
        conditions = {True: "it does"} | ({False: "it holds features"} if may_be_features else {})
        raise build_choice_question(cause, "row_names", conditions)
    return False


def has_gaps(runs: Lines, options: RunOptions) -> bool:
    padding = get_padding(options)
    return any(a in padding and b not in padding for run in runs for a, b in pairwise(run))


def has_runs_in_columns(header: list[str], lines: Lines, options: RunOptions) -> bool:
    def can_be_runs(runs: Lines) -> bool:
        excluded = get_padding(options) | {"0"}
        lists = ([cell for cell in run if cell not in excluded] for run in runs)
        return not has_gaps(runs, options) and all(len(set(x)) == len(x) for x in lists)

    if len(header) > 1 and are_run_labels(header):
        return True
    lines_fit = can_be_runs(lines)
    columns = list(map(list, zip_longest(*lines, fillvalue="")))
    if (lines_fit and len(header) < 2) or len(columns) < 2 or not can_be_runs(columns):
        return False
    answers = {f"each of the {len(columns)} columns is a run": {"transpose": True}}
    if lines_fit:
        answers[f"each of the {len(lines)} lines is"] = {"transpose": False}
    cause = (
        "The lists may be lines or columns."
        if lines_fit
        else "A line has a gap or repeats a feature."
    )
    raise build_question(cause, answers)
