"""Read a list of features in each line, or in each column."""

import re
from itertools import zip_longest

from measurand.errors import InputError, format_items
from measurand.io.delimited import QUOTED_FIELD, SEPARATORS, TextGrid
from measurand.io.grid import FrameGrid, Grid
from measurand.io.headers import RUN_HEADERS
from measurand.io.lookup import check_unique, find_indices, find_names
from measurand.io.questions import (
    build_choice_question,
    build_question,
    build_yes_no_question,
    format_drop_or_keep,
    raise_problems,
)
from measurand.io.runs import hints
from measurand.io.runs.list_layout import (
    Lines,
    check_method_columns,
    check_preamble,
    has_gaps,
    has_list_header,
    has_row_names,
    has_runs_in_columns,
)
from measurand.io.runs.options import RunOptions
from measurand.io.runs.parsed import ParsedRuns, check_run_sizes
from measurand.io.runs.printed import split_lists

_DESCRIPTION_HINT = re.compile(r"na$|https?:", re.IGNORECASE)
_MAX_WORDS_IN_NAME = 3


def read_gene_sets(grid: Grid, options: RunOptions) -> ParsedRuns:
    grid = TextGrid(grid.text, "\t") if isinstance(grid, TextGrid) else grid
    rows = [row for row in grid.iter_rows() if any(row.cells)]
    for row in (row for row in rows if len(row.cells) < 2):
        raise InputError(f"Line {row.number} has no tabs, which split the fields of a GMT file.")
    return ParsedRuns.from_lists((row.cells[2:] for row in rows), "gene sets", options)


def read_lists(grid: Grid, options: RunOptions) -> ParsedRuns:
    lines = split_lines(grid, options)
    filled = list(filter(any, lines))
    check_run_sizes([sum(map(bool, cells)) for cells in filled], options)
    is_described = all(len(cells) > 2 and _DESCRIPTION_HINT.match(cells[1]) for cells in filled)
    if is_described and not options.layout and isinstance(grid, TextGrid):
        cause = "The second fields may be descriptions."
        raise build_choice_question(cause, "layout", {"gmt": "they are, as in GMT"})
    has_header = isinstance(grid, FrameGrid) or options.header
    if has_header is None:
        check_preamble(lines)
        has_header = bool(options.feature) or has_list_header(grid, filled)
    header = filled[0] if has_header else []
    lines = lines[lines.index(header) + 1 :] if header else lines
    if options.empty_runs is None and not options.transpose and not all(map(any, lines)):
        raise build_yes_no_question(
            "A line is blank.", "empty_runs", "it is an empty run", "it is no run"
        )
    lines = lines if options.empty_runs else list(filter(any, lines))
    by = find_indices(options.by, header, "by")
    dropped = find_indices(options.drop, header)
    excluded = {
        *by,
        *dropped,
        *find_indices(options.run, header, "run"),
        *find_indices(RUN_HEADERS, header),
    }
    check_method_columns(header, lines, excluded)
    if 0 not in excluded and has_row_names(header, lines, options):
        check_unique([cells[0] for cells in lines if any(cells)], "The names of runs")
        excluded.add(0)
    groups = [", ".join(cells[index] for index in by if index < len(cells)) for cells in lines]
    header, *lines = (
        [c for index, c in enumerate(cells) if index not in excluded] for cells in [header, *lines]
    )
    transpose = (
        has_runs_in_columns(header, lines, options)
        if options.transpose is None
        else options.transpose
    )
    runs = list(map(list, zip_longest(*lines, fillvalue=""))) if transpose else lines
    if has_gaps(runs, options):
        raise InputError("A list has an empty field before a full one. Pad short runs at the end.")
    runs = _remove_zero_padding(runs, options)
    parsed = ParsedRuns.from_lists(
        runs, f"a list in each {'column' if transpose else 'line'}", options
    )
    if options.layout != "names":
        check_printed_text(parsed.names)
        _check_remarks(parsed, options)
    dropped_names = tuple(filled[0][index] for index in dropped)
    return parsed._replace(groups=groups if by else None, dropped=dropped_names)


def split_lines(grid: Grid, options: RunOptions) -> Lines:
    """Return the items of each line, blank lines included."""
    _ = grid.head  # it rejects an empty file
    if isinstance(grid, TextGrid) and not options.separator:
        unquoted = QUOTED_FIELD.sub("_", grid.text)
        if len(separators := [separator for separator in SEPARATORS if separator in unquoted]) > 1:
            answers = {
                f"{s!r} splits them": {"separator": "tab" if s == "\t" else s} for s in separators
            }
            raise build_question(f"The lines hold {format_items(separators)}.", answers)
        grid = TextGrid(
            grid.text, separators[0] if separators else "\t" if " + " in unquoted else " "
        )
    lines = [row.cells for row in grid.iter_rows()]
    if grid.separator == " " and not options.separator:
        _check_phrases(lines)
    fields = ["".join(cells) for cells in lines]
    if not isinstance(grid, TextGrid) or any(any(cells[1:]) for cells in lines):
        return lines
    if not any(re.search(r"[,;|]|\w *\+ *\w|^[\[({]|^c\(", field) for field in fields):
        return lines
    return [items or ["None"] for items in split_lists(fields)]


def _check_phrases(lines: Lines) -> None:
    """Raise a question if lines that were split at spaces may each be one name."""
    are_words = all(re.fullmatch(r"[A-Za-z][a-z]+", cell) for cells in lines for cell in cells)
    is_short = 1 < max(map(len, lines)) <= _MAX_WORDS_IN_NAME
    if are_words and is_short and len(set(map(tuple, lines))) == len(lines) > _MAX_WORDS_IN_NAME:
        cause = f"Each line, such as {' '.join(lines[0])!r}, may be one feature of a single run."
        raise build_choice_question(cause, "separator", {"space": "each word is a feature"})


def _remove_zero_padding(runs: Lines, options: RunOptions) -> Lines:
    """Remove the zeros with which MATLAB and R pad short lists of indices from 1."""
    lengths = set(map(len, runs))
    if options.layout == "names" or len(lengths) > 1 or lengths == {1}:
        return runs
    unpadded = [run[: len(run) - run.count("0")] for run in runs]
    if unpadded == runs or not all(x.isdecimal() and x != "0" for run in unpadded for x in run):
        return runs
    if options.one_based:
        return unpadded
    has_repeats = any(run.count("0") > 1 for run in runs)
    is_open = options.one_based is None and not options.layout
    if has_repeats or (is_open and all(run == sorted(run, key=int) for run in unpadded)):
        from_zero = {} if has_repeats else {"0 is an index": {"one_based": False}}
        raise build_question(
            "Zeros may pad the short lists.",
            {"indices count from 1": {"one_based": True}} | from_zero,
        )
    return runs


def check_printed_text(names: list[str]) -> None:
    for name in names:
        is_unbalanced = any(name.count(a) != name.count(b) for a, b in ("()", "[]"))
        if is_unbalanced or hints.PRINTED_TEXT_HINT.search(name):
            may_be_name = not re.search(r"^[#`\[]|[,;] |~", name)
            raise build_question(
                f"{name[:40]!r} looks like a remark or a piece of a printed list. Save each run as "
                "one line of features between commas, and nothing else.",
                {"it is one feature's name": {"layout": "names"}} if may_be_name else {},
            )


def _check_remarks(runs: ParsedRuns, options: RunOptions) -> None:
    """Raise a question if the last item of each list is of another kind than the other items."""
    last = {runs.names[run[-1]] for run in runs.sets if len(run) > 1}
    others = {runs.names[index] for run in runs.sets for index in run[:-1].tolist()}
    is_prose = all(re.fullmatch(r"[A-Z]?[a-z][a-z ]+", name) for name in last) and not any(
        name.islower() or (name.istitle() and name.isalpha()) for name in others
    )
    is_suspect = last.isdisjoint(others) and (
        is_prose or any(map(hints.REMARK_HINT.fullmatch, last))
    )
    names = sorted(last.difference(find_names(options.keep + options.drop, list(last))))
    if is_suspect and names:
        cause = f"Each line ends in what may be a remark: {format_items(names)}."
        raise_problems([format_drop_or_keep(cause, names, "feature")])
