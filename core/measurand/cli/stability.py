"""The commands that measure the stability of the selections or the rankings in a file."""

import json
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import attrs
from typer import Argument, Option

from measurand.cli import arguments
from measurand.cli.consensus import (
    Assumption,
    ConsensusOptions,
    add_consensus,
    build_consensus_source,
)
from measurand.cli.console import CommandResult, check_output_path
from measurand.cli.help import group_options
from measurand.cli.profiling import CommandOptions, ResultCollector, store_partial_report
from measurand.cli.reader_options import add_reader_options, group_keywords
from measurand.cli.replication import add_replication
from measurand.engine.batch import profile_dataset
from measurand.inputs.rankings.rankings import Rankings
from measurand.inputs.runs.base import Runs
from measurand.inputs.selections.selections import Selections
from measurand.io.runs.options import RankingOptions, RunOptions
from measurand.io.runs.reading import read_runs
from measurand.reporting.report import Report
from measurand.status import Failure

_HELP_GROUPS = {
    "Main options": "--run --feature --n-features --measure --output",
    "Contents of FILE": "--weight --order --missing --by --drop --one-based",
    "Similar features": "--data --target --data-missing --method --similarity --threshold",
    "Chance and uncertainty": "--correction --draws --confidence --seed",
    "Resolving ambiguous input": "--layout --header --row-names --transpose --empty-runs "
    "--keep --merge --distances --data-header --data-row-names --transpose-data",
    "Text and workbooks": "--sheet --data-sheet --encoding --separator --decimal-comma "
    "--thousands --na",
}
_CONSENSUS_HELP_GROUP = {
    "Consensus": "--consensus --pfer --cutoff --assumption --half-samples --pairs"
}


def build_runs_command(family: str) -> Any:
    """Return the command of the family "stability" or "ranking": they take the same files."""
    is_ranking = family == "ranking"
    options_type = RankingOptions if is_ranking else RunOptions

    def build_consensus_option(*flags: str, **settings: Any) -> Any:
        return Option(*flags, hidden=is_ranking, **settings)

    def run_command(
        files: Annotated[
            list[Path],
            Argument(
                metavar="FILE",
                help="A matrix, a list in each line or a long table; or one file for each run.",
            ),
        ],
        measures: arguments.Measures = None,
        options: arguments.MeasureOptions = None,
        correction: arguments.Correction = None,
        draws: arguments.Draws = None,
        impute: Annotated[
            float | None, Option(help="The value to use where a measure is undefined.")
        ] = None,
        seed: arguments.Seed = 0,
        confidence: arguments.Confidence = None,
        consensus: Annotated[
            bool,
            build_consensus_option(
                "--consensus", help="List the features that enough runs select."
            ),
        ] = False,
        pfer: Annotated[
            float | None,
            build_consensus_option(help="The expected number of false selections; by default 1."),
        ] = None,
        cutoff: Annotated[
            float | None,
            build_consensus_option(help="Instead of --pfer: the minimum selection frequency."),
        ] = None,
        assumption: Annotated[
            Assumption | None,
            build_consensus_option(help="unimodal lowers the cutoff; it needs --pairs."),
        ] = None,
        half_samples: Annotated[
            bool,
            build_consensus_option(
                "--half-samples", help="Each run used a random half of the rows."
            ),
        ] = False,
        cache_directory: arguments.CacheDirectory = None,
        format_: arguments.OutputFormat = None,
        output: arguments.Output = None,
        **reader_options: Any,
    ) -> CommandResult:
        keywords = group_keywords(reader_options, options_type)
        check_output_path(output, [*files, keywords.get("similarity"), keywords.get("data")])
        command_options = CommandOptions(
            measures, options, correction, draws, confidence, seed, format_, output, cache_directory
        )
        consensus_options = ConsensusOptions(consensus, pfer, cutoff, assumption, half_samples)
        return _measure_runs(
            files, family, options_type(**keywords), command_options, consensus_options, impute
        )

    add_reader_options(run_command, Rankings if is_ranking else Selections, options_type)
    subject = "weights or ranked lists" if is_ranking else "selections"
    run_command.__doc__ = f"Measure how stable the {subject} of several runs are."
    help_groups = _HELP_GROUPS if is_ranking else _HELP_GROUPS | _CONSENSUS_HELP_GROUP
    return group_options(help_groups)(run_command)


def _describe_source(files: list[Path], options: RunOptions, layout: str) -> dict[str, Any]:
    """Return the files and the reader options that were given, as JSON values."""
    names = {"file": str(files[0])} | ({"files": list(map(str, files))} if files[1:] else {})
    given = attrs.asdict(options, recurse=False, filter=lambda field, value: value != field.default)
    given |= given.pop("format_options", {})
    method = {"method": options.method or "pearson"} if options.data else {}
    return dict(json.loads(json.dumps({**names, **given, **method, "layout": layout}, default=str)))


def _measure_runs(
    files: list[Path],
    family: str,
    reader_options: RunOptions,
    command_options: CommandOptions,
    consensus_options: ConsensusOptions,
    impute: float | None,
) -> CommandResult:
    command_options.require_extras()
    if command_options.measures:  # validate the names before any file is read
        command_options.build_requests(family, impute=impute)
    groups, layout = read_runs(files, reader_options)
    source = _describe_source(files, reader_options, layout)
    consensus_by_group = {
        name: consensus_options.compute_consensus(runs) for name, runs in groups.items()
    }
    requests = {
        name: command_options.build_requests(family, runs, impute=impute)
        for name, runs in groups.items()
    }
    for name, runs in groups.items():
        for request in requests[name]:
            request.check_input(runs)
    cache = command_options.open_cache(family).extend_key(reader_options=source)
    collector = ResultCollector(command_options, family, requests, name_column="method")

    def annotate_report(report: Report, name: str) -> Report:
        notes = list(report.notes)
        if groups[name].n_features is None and not command_options.measures:
            notes.append("Most measures need --n-features, and are left out.")
        input_metadata = {**report.input, "layout": layout}
        report = attrs.evolve(report, input=input_metadata, notes=tuple(notes), source=source)
        return add_consensus(report, consensus_by_group[name])

    def measure_group(name: str, runs: Runs) -> None:
        profile_job = command_options.build_profile_job(
            requests[name], build_consensus_source(consensus_by_group[name])
        )
        store_report = partial(collector.store_outcome, name)
        with store_partial_report(lambda report: store_report(annotate_report(report, name))):
            report = profile_dataset(runs, profile_job, cache.extend_key(measures=profile_job))
        report = annotate_report(report, name)
        if reader_options.pairs:
            with store_partial_report(store_report):
                report = add_replication(
                    report, runs, requests[name], command_options.confidence, profile_job.seed
                )
        store_report(report)

    def measure_all_groups() -> None:
        for name, runs in groups.items():
            try:
                measure_group(name, runs)
            except Exception as error:
                if len(groups) == 1:
                    raise
                collector.store_outcome(name, Failure.from_error(error))

    return collector.collect_outcomes(measure_all_groups)
