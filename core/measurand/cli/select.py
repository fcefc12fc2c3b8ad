"""The command that selects features from the dataset in a file."""

from pathlib import Path
from typing import Annotated, Any, Literal

import attrs
from typer import Argument, Option

from measurand.cli import arguments
from measurand.cli.console import CommandResult, check_output_path, describe_error, print_diagnostic
from measurand.cli.error_messages import format_for_cli
from measurand.cli.formats import Format, check_format_extras, choose_format, to_csv
from measurand.cli.help import group_options
from measurand.cli.reader_options import copy_with_reader_options, group_keywords
from measurand.inputs.datasets.datasets import Dataset
from measurand.io.datasets.options import SelectionOptions
from measurand.io.datasets.selection_input import read_selection_input
from measurand.io.files import add_path_to_errors
from measurand.io.readers import check_options_apply, find_reader
from measurand.selection.calibration import FALSE_FEATURE_DEFINITION, ErrorTarget
from measurand.selection.feature_list.result import FeatureList
from measurand.selection.feature_list.select import select_features


def build_select_command() -> Any:
    return copy_with_reader_options(_select_from_file, Dataset, SelectionOptions)


@group_options(
    {
        "Main options": "--target --selector --fdr --pfer --task --drop --output --format",
        "Study design": "--covariates --groups --batches",
        "Computation": "--permutations --resamples --seed --jobs",
        "Preprocessing": "--missing --categorical --keep --merge --numeric",
        **arguments.DATASET_HELP_GROUPS,
    }
)
def _select_from_file(
    file: Annotated[Path, Argument(metavar="FILE", readable=False, help=arguments.DATASET_FORMATS)],
    selector: Annotated[
        Literal["univariate", "lasso"],
        Option(help="All features associated with the target, or a few that predict it together."),
    ] = "univariate",
    fdr: Annotated[
        float | None, Option(help="The accepted fraction of false features; by default 0.05.")
    ] = None,
    pfer: Annotated[
        float | None, Option(help="Instead of --fdr: the accepted number of false features.")
    ] = None,
    permutations: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="Permutations of y; by default 19 for the lasso, else 99 or 999.",
        ),
    ] = None,
    resamples: Annotated[
        int, Option(metavar="N", min=2, help="The number of halves: two for each split.")
    ] = 50,
    seed: arguments.Seed = 0,
    jobs: Annotated[
        int, Option("--jobs", "-j", help="The number of worker processes; -1 for all cores.")
    ] = 1,
    format_: arguments.OutputFormat = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            readable=False,
            help="Write the table of all features here: x.csv, x.json, or x.html for a page.",
        ),
    ] = None,
    **reader_options: Any,
) -> CommandResult:
    """List the features that are associated with a target, and limit the false ones."""
    options = SelectionOptions(**group_keywords(reader_options, SelectionOptions))
    output_format = choose_format(format_, output)
    # These checks precede the reading of a file that may be large.
    ErrorTarget.from_arguments(fdr, pfer)
    check_output_path(output, [file, options.labels])
    check_format_extras(output_format)
    if format_options := options.list_format_options():
        check_options_apply([find_reader(Dataset, file)], format_options)
    with add_path_to_errors(file, Exception):  # a plugin's reader may raise any type
        data = read_selection_input(file, options)
    result = select_features(
        **data.arguments,
        selector=selector,
        fdr=fdr,
        pfer=pfer,
        n_resamples=resamples,
        n_permutations=permutations,
        rng=seed,
        n_jobs=jobs,
    )
    source = {"file": str(file), **options.describe_columns(), "missing": options.missing}
    result = attrs.evolve(result, notes=tuple(map(format_for_cli, data.notes)), source=source)
    return _build_command_result(result, output_format, output)


def _build_command_result(
    result: FeatureList, output_format: Format, output: Path | None
) -> CommandResult:
    if output is None and output_format != Format.table:
        for note in result.describe_outcome(), FALSE_FEATURE_DEFINITION, *result.notes:
            print_diagnostic("note", note)
    summary = result.to_table().to_text() if output else ""
    if output_format != Format.html:
        return CommandResult(_render_text(result, output_format), True, output, summary=summary)
    table = _render_text(result, Format.csv)
    try:
        return CommandResult(
            result.to_html(), True, output, stdout_text=table if output else "", summary=summary
        )
    except Exception as error:
        cause = describe_error(error)
        print_diagnostic("error", f"Cannot render the HTML page ({cause}). Results are on stdout.")
        return CommandResult(table, succeeded=False)


def _render_text(result: FeatureList, output_format: Format) -> str:
    if output_format == Format.csv:
        return to_csv(result.to_records())
    return result.to_json() if output_format == Format.json else result.to_table(None).to_text()
