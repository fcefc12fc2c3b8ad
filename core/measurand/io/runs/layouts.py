"""Choose between a table with column roles, a matrix and lists."""

from itertools import chain, permutations, zip_longest
from typing import NamedTuple

import numpy as np

from measurand.arrays import Floats
from measurand.io.cells import is_number, is_unnamed
from measurand.io.grid import FrameGrid, Grid, Row
from measurand.io.headers import FEATURE_HEADERS, RUN_HEADERS, are_run_labels
from measurand.io.lookup import find_indices
from measurand.io.numbers import NumberFormat
from measurand.io.questions import build_choice_question, build_question
from measurand.io.runs.columns import Kind, are_lists, classify_numbers, parse_cells
from measurand.io.runs.hints import METHOD_HINT, RUN_HINT
from measurand.io.runs.list_layout import is_series
from measurand.io.runs.lists import read_gene_sets, read_lists
from measurand.io.runs.long import read_long_table
from measurand.io.runs.matrix import has_matrix_header, read_matrix
from measurand.io.runs.options import RankingOptions, RunOptions
from measurand.io.runs.parsed import ParsedRuns
from measurand.io.runs.printed import is_list
from measurand.io.runs.roles import (
    build_columns,
    find_matrix_labels,
    is_run_column,
    list_run_candidates,
)
from measurand.io.table import Table, align_header, find_table_rows, parse_table

# A table with unknown headers is tried as a long table if it has up to this many columns.
_MAX_LONG_COLUMNS = 12
# The layout of a wide table is determined from this many columns.
_MAX_SAMPLED_COLUMNS = 200


class _Head(NamedTuple):
    rows: list[Row]
    #: The first row, aligned with the columns, and the other rows' cells by column.
    top: list[str]
    columns: list[tuple[str, ...]]
    #: The number in each cell of `rows`: NaN if it is missing, and infinity if it is text.
    numbers: Floats

    @classmethod
    def from_grid(cls, grid: Grid, options: RunOptions) -> _Head:
        rows = find_table_rows(grid, options.feature)
        lines = [align_header(rows), *(row.cells for row in rows[1:])]
        columns = list(zip_longest(*(x[:_MAX_SAMPLED_COLUMNS] for x in lines), fillvalue=""))
        numbers = parse_cells(
            chain(*columns), NumberFormat.from_rows(rows[1:], grid.separator, options)
        )
        return cls(rows, lines[0], [x[1:] for x in columns], numbers.reshape(len(columns), -1).T)

    @property
    def is_rectangular(self) -> bool:
        return {len(row.cells) for row in self.rows[1:]} == {len(self.top)}


def parse_runs(grid: Grid, options: RunOptions) -> ParsedRuns:
    if options.layout == "gmt":
        return read_gene_sets(grid, options)
    first_line = " ".join(grid.head[0].cells).rstrip().casefold()
    if not isinstance(grid, FrameGrid) and first_line == (options.feature or "").casefold():
        return read_lists(grid, options)  # the only column holds the lists
    head = _Head.from_grid(grid, options)
    if options.feature or options.weight or _has_feature_column(head, grid, options):
        table = parse_role_table(grid, head.rows, options)
        if (label_index := find_matrix_labels(table, options)) is None:
            return read_long_table(table, options)
        return read_matrix(table, options, label_index)
    if _may_be_long_table(head, grid, options):
        table = parse_role_table(grid, head.rows, options)
        if _is_long_table(table, options):
            return read_long_table(table, options)
    if not _is_matrix(head, options):
        return read_lists(grid, options)
    has_header = isinstance(grid, FrameGrid) or has_matrix_header(head.top, head.numbers, options)
    _check_blank_rows(head, grid, options)
    name_columns = [0] * bool(options.row_names or (options.transpose and has_header))
    return read_matrix(parse_table(grid, head.rows, has_header, options, (), name_columns), options)


def parse_role_table(grid: Grid, rows: list[Row], options: RunOptions) -> Table:
    top = align_header(rows)
    feature_names = options.feature or FEATURE_HEADERS
    has_header = isinstance(grid, FrameGrid) or options.header
    if has_header is None:
        is_named = find_indices(feature_names, [cell for cell in top if not is_number(cell)])
        is_data = any(is_number(cell) or is_list(cell) or are_run_labels([cell]) for cell in top)
        recurs = any(
            cell in row.cells for cell in top[:_MAX_LONG_COLUMNS] if cell for row in rows[1:]
        )
        is_named = is_named if options.feature or not is_number(top[0]) else []
        has_header = bool(is_named or is_unnamed(top[0]) or not (is_data or recurs))
    # As names, 007 and 7 differ.
    may_be_names = options.layout == "names" or options.data or options.similarity
    text_columns = find_indices(feature_names, top if has_header else range(len(top)))
    return parse_table(grid, rows, has_header, options, text_columns if may_be_names else ())


def _has_feature_column(head: _Head, grid: Grid, options: RunOptions) -> bool:
    """Return whether a header of the table, or lists in its cells, identify such a column."""
    is_table = len(head.top) > 1 or isinstance(grid, FrameGrid)
    if not is_table or len(head.rows) < 2 or options.header is False or options.layout == "masks":
        return False
    if any(
        name in cells for name in head.top[:_MAX_LONG_COLUMNS] if name for cells in head.columns
    ):
        return False  # a header does not recur below itself
    top = head.top[:_MAX_SAMPLED_COLUMNS]
    kinds = classify_numbers(head.numbers[1:])
    first_named = int(is_unnamed(top[0]))
    # In a matrix, a feature may be named "term" or "gene" too.
    run_indices = find_indices(options.run or RUN_HEADERS, top)
    keys = list(zip(*(head.columns[index] for index in run_indices), strict=True))
    may_be_long = len(set(keys)) < len(keys) and not _are_permutations(
        head.numbers[1:, first_named:]
    )
    for index in set(find_indices(FEATURE_HEADERS, top)) - set(find_indices(options.drop, top)):
        is_position_usual = index == first_named or (may_be_long and not any(map(is_number, top)))
        holds_indices = kinds[index] == Kind.INTEGERS and not find_indices(
            options.keep, [top[index]]
        )
        holds_names = kinds[index] == Kind.TEXT or not any(head.columns[index])
        if (holds_indices and is_position_usual) or (
            holds_names and not any(map(is_number, top[:index]))
        ):
            return True
    is_labelled = options.row_names or not (any(map(is_list, top)) or is_series(top))
    list_count = sum(are_lists(head.columns[j]) for j in np.flatnonzero(kinds == Kind.TEXT))
    return head.is_rectangular and is_labelled and list_count == 1


def _are_permutations(rows: Floats) -> bool:
    return bool((np.sort(rows) == np.sort(rows[0])).all())


def _check_blank_rows(head: _Head, grid: Grid, options: RunOptions) -> None:
    """In a mask whose zeros are blank, a row of separators may be a run."""
    if (
        options.empty_runs is False
        or (head.numbers[1:] == 0).any()
        or classify_numbers(head.numbers[1:].ravel()) != Kind.FLAGS
    ):
        return
    for number, cells in grid.iter_rows():
        if number > head.rows[0].number and len(cells) == len(head.top) and not any(cells):
            cause = f"Line {number} is blank. If nothing is selected there, write NA in its cells."
            raise build_question(cause, {"it is no part of the matrix": {"empty_runs": False}})


def _may_be_long_table(head: _Head, grid: Grid, options: RunOptions) -> bool:
    is_narrow = 1 < len(head.top) <= _MAX_LONG_COLUMNS and len(head.rows) > 2
    if options.layout or options.transpose or not is_narrow or is_series(head.top):
        return False
    kinds = classify_numbers(head.numbers[1:])
    # The columns of lists share their names, and those of a mask hold flags.
    texts = [set(head.columns[index]) for index in np.flatnonzero(kinds == Kind.TEXT)]
    are_disjoint = sum(map(len, texts)) == len(set().union(*texts))
    if not are_disjoint or (kinds == Kind.FLAGS).sum() > 1 or (not texts and len(kinds) > 3):
        return False
    rows = (row for row in grid.iter_rows() if row.number > head.rows[0].number)
    return all(len(row.cells) == len(head.top) for row in rows if any(row.cells))


def _is_long_table(table: Table, options: RunOptions) -> bool:
    """Return True if the roles are evident, and raise a question if they are only possible."""
    has_header = isinstance(table.names[0], str)
    columns = {
        n: c
        for n, c in build_columns(table).items()
        if not find_indices(options.drop + options.by, [n])
    }
    # A column without a name is a row index, unless it holds text.
    named = {
        n: c
        for n, c in columns.items()
        if n[0] != "#" or (c.kind == Kind.TEXT and not is_run_column(n, c))
    }
    texts = [name for name, column in named.items() if column.kind == Kind.TEXT]
    roles = [
        {"run": run, "feature": feature}
        for run, feature in permutations(columns, 2)
        if feature in (texts or named) and columns[feature].kind != Kind.FRACTIONS
        if not (RUN_HINT.fullmatch(feature) or METHOD_HINT.fullmatch(feature))
        if not is_run_column(feature, columns[feature])
        if run in list_run_candidates(columns, feature, must_be_sorted=not has_header)
    ]
    if len(roles) == 1 and len(named) == 2 and is_run_column(run := roles[0]["run"], columns[run]):
        return True
    answers = {
        f"column {role['run']!r} names the runs and {role['feature']!r} their features": {
            **({} if has_header else {"header": False}),
            **role,
        }
        for role in roles[:6]
    }
    if (
        has_header
        and not roles
        and len(texts) == 1
        and columns[texts[0]].may_hold_lists
        and len(named) < 3
    ):
        answers[f"each cell of {texts[0]!r} is a list"] = {"feature": texts[0]}
    if answers and not (has_header and texts):
        answers["each line is a list of features"] = {"layout": "names" if texts else "indices"}
    if answers:
        raise build_question("The columns may have roles.", answers)
    return False


def _is_matrix(head: _Head, options: RunOptions) -> bool:
    """Return whether the cells are numbers that cannot be lists of indices."""
    if options.layout:
        return options.layout not in ("names", "indices")
    numbers = head.numbers
    body = numbers[1:, 1:] if len(numbers) > 2 or np.isinf(numbers[0]).any() else numbers
    known = body[np.isfinite(body)]
    if len(numbers) < 2 or len(known) <= np.isinf(body).sum():
        return False
    kind = classify_numbers(known)
    if kind == Kind.FRACTIONS or known.min() < 0 or getattr(options, "order", None):
        return True
    # No list repeats an index, but MATLAB and R pad short ones with zeros.
    is_padded = kind != Kind.FLAGS and not ((body[:, :-1] == 0) & (body[:, 1:] > 0)).any()
    entries = np.where(np.isinf(body) | ((body == 0) & is_padded), np.nan, body)
    if (np.diff(np.sort(entries)) == 0).any():
        return True
    has_names = np.isinf(numbers[0, 1:]).all()
    if kind == Kind.FLAGS:
        if numbers.shape[1] > 2 or has_names or not is_number(head.rows[-1].cells[0]):
            return True
        conditions = {"masks": "it is a matrix of 0 and 1", "indices": "they are indices"}
    elif not isinstance(options, RankingOptions) or options.one_based is not None:
        return False
    elif has_names and (
        not is_series(head.top)
        or (np.isinf(numbers[1:, 0]).all() and not are_run_labels(head.columns[0]))
    ):
        return True
    elif has_names or known.max() <= len(head.top):
        conditions = {"indices": "they are indices, best first", "ranks": "they are ranks"}
    else:
        return False
    if not head.is_rectangular:
        return False
    raise build_choice_question("The numbers have two readings.", "layout", conditions)
