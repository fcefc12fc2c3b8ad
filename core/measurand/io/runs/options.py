"""The options of `read_selections` and `read_rankings`, and of their commands."""

from pathlib import Path
from typing import Annotated, Literal

from attrs import field, frozen

from measurand.inputs.similarity import THRESHOLD_OPTION, Similarity
from measurand.io.options import COLUMN, FileOptions, FilePath, to_name, to_names, to_path
from measurand.spec.options import Range


def _to_similarity(source: Similarity | FilePath | None) -> Similarity | Path | None:
    return source if isinstance(source, Similarity) else to_path(source)


@frozen(kw_only=True)
class RunOptions(FileOptions):
    run: Annotated[tuple[str, ...], "The columns that name the run, in a long table.", COLUMN] = (
        field(default=(), converter=to_names)
    )
    feature: Annotated[
        str | None, "The column of features; without run, it holds a list in each row.", COLUMN
    ] = field(default=None, converter=to_name)
    weight: Annotated[str | None, "The column of weights; 0 is not selected.", COLUMN] = field(
        default=None, converter=to_name
    )
    by: Annotated[
        tuple[str, ...], "The columns that name the method; each gets a result.", COLUMN
    ] = field(default=(), converter=to_names)
    drop: Annotated[
        tuple[str, ...], "Columns, rows or features to leave out, of the runs or the data."
    ] = field(default=(), converter=to_names)
    keep: Annotated[tuple[str, ...], "Names to accept that an error asked about."] = field(
        default=(), converter=to_names
    )
    n_features: Annotated[
        int | None, "The number of features that the selector chose from.", Range(1)
    ] = None
    missing: Annotated[
        Literal["error", "drop"],
        "With drop, a feature without a weight is not selected, or unranked, in that run.",
    ] = "error"
    pairs: Annotated[bool, "Each two runs in turn used complementary halves of the rows."] = False
    layout: Annotated[
        Literal["masks", "weights", "ranks", "indices", "names", "gmt"] | None,
        "What the cells hold.",
    ] = None
    header: Annotated[bool | None, "Whether the first line is a header."] = None
    row_names: Annotated[bool | None, "Whether each line starts with its name."] = None
    transpose: Annotated[bool | None, "Whether each column is a run."] = None
    empty_runs: Annotated[bool | None, "Whether a blank line is a run that selected nothing."] = (
        None
    )
    merge: Annotated[bool | None, "Whether spellings such as TP53 and Tp53 are one feature."] = None
    one_based: Annotated[bool | None, "Whether indices count from 1; by default from 0."] = None
    similarity: Annotated[
        Similarity | Path | None, "A square matrix of the features' similarities, from 0 to 1."
    ] = field(default=None, converter=_to_similarity)
    distances: Annotated[bool | None, "Whether that matrix holds 1 - similarity."] = None
    data: Annotated[Path | None, "A dataset whose correlations are the similarities."] = field(
        default=None, converter=to_path
    )
    target: Annotated[str | None, "The target in the data, which is no feature.", COLUMN] = field(
        default=None, converter=to_name
    )
    method: Annotated[
        Literal["pearson", "spearman"] | None, "The correlation; by default pearson."
    ] = None
    threshold: Annotated[
        float | None, f"The minimum similarity that counts; by default {THRESHOLD_OPTION.default}."
    ] = None
    data_sheet: Annotated[str | None, "The sheet of the data or the similarities."] = None
    data_header: Annotated[bool | None, "Whether the data or similarities have a header."] = None
    data_row_names: Annotated[bool | None, "Whether the data's first column holds names."] = None
    data_missing: Annotated[
        Literal["drop", "impute"] | None,
        "Drop the data's samples that miss a value, or impute each feature's median.",
    ] = None
    transpose_data: Annotated[bool | None, "Whether each row of the data is a feature."] = None


@frozen(kw_only=True)
class RankingOptions(RunOptions):
    order: Annotated[
        Literal["descending", "ascending", "magnitude"] | None,
        "Which value is best: the largest, the smallest, or the largest in absolute value.",
    ] = None
