"""Build the dataset from columns with roles, or report all faulty columns."""

from collections.abc import Collection, Mapping
from typing import Any

from measurand.errors import InputError, Message, WayOut
from measurand.inputs.datasets.classification import ClassificationData
from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.datasets.regression import RegressionData
from measurand.io.datasets.labelled import LabelledSamples, convert_samples
from measurand.io.datasets.options import DatasetOptions
from measurand.io.lookup import find_indices
from measurand.io.questions import format_question, raise_problems

_MAX_REPORTED_COLUMNS = 12


def build_dataset(samples: LabelledSamples, options: DatasetOptions) -> Dataset:
    samples, problems = convert_samples(samples, options.task)
    table = samples.features
    names_by_option = {option: column.name for option, [column] in samples.metadata.items()}
    names_by_option["target"] = samples.y.name
    can_construct = problems.keys().isdisjoint(names_by_option.values())
    # The dataset reports one column at a time, so it is built again without each faulty one.
    other_problems: list[str] = []
    while can_construct and len(problems) < min(_MAX_REPORTED_COLUMNS, len(table.names)):
        valid = table.drop_columns(find_indices(map(str, problems), table.names))
        try:
            data = _construct_dataset(samples._replace(features=valid), options)
        except InputError as error:
            message = Message(
                *(_to_file_option(part, names_by_option) for part in error.args[0].parts)
            )
            if (name := _get_faulty_column(error, valid.names)) is None:
                other_problems.append(message)
                break
            problems[name] = message
        else:
            if not problems:
                return data
            break
    features = [str(name) for name in problems if name not in names_by_option.values()]
    answers = {"none of these columns is a feature": {"drop": features}}
    summaries = [format_question("", answers)] if features[1:] else []
    raise_problems([*problems.values(), *summaries, *other_problems])
    raise InputError("No feature is left beside the target.")


def _construct_dataset(samples: LabelledSamples, options: DatasetOptions) -> Dataset:
    features, y, metadata, conversions, _ = samples
    names = features.names
    settings: dict[str, Any] = {"missing": options.missing, "metric": options.metric}
    if options.normalize is not None:
        settings["normalize"] = options.normalize
    for option in "categorical", "keep":
        settings[option] = [name for name in conversions[option] if name in names]
    settings |= {option: column for option, [column] in metadata.items()}
    dataset_type = RegressionData if options.task == "regression" else ClassificationData
    y = y.astype("category") if y.name in conversions["categorical"] else y
    return dataset_type(features.table, y, **settings)


def _get_faulty_column(error: InputError, names: Collection[Any]) -> Any:
    for remedy in error.ways_out:
        if remedy.option in ("drop", "categorical") and remedy.value[0] in names:
            return remedy.value[0]
    return None


def _to_file_option(part: str | WayOut, names_by_option: Mapping[str, Any]) -> str | WayOut:
    """Reword a dataset's remedy as an option of `read_dataset`."""
    if not isinstance(part, WayOut):
        return part
    if part.option == "categorical_target":
        return WayOut("categorical", [str(names_by_option["target"])])
    if part.option in ("groups", "time") and part.option in names_by_option:
        return WayOut(part.option, str(names_by_option[part.option]), verb="")
    if part.option in ("drop", "task") or (part.option in ("groups", "time") and part.verb):
        return part._replace(in_python="")
    return part
