"""Read the caller's ranked lists."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from measurand.errors import InputError, format_items
from measurand.inputs.runs.base import check_run_count
from measurand.inputs.selections.sets import read_runs

_WEIGHTS_HINT = "For weights, use Rankings(weights)."


def read_lists(lists: Any) -> list[Sequence[Any]]:
    """Return the lists, and reject unordered collections and values that look like weights."""
    if hasattr(lists, "columns") or hasattr(lists, "tocsr") or not isinstance(lists, Iterable):
        raise InputError(f"Pass a list of features for each run, not a table. {_WEIGHTS_HINT}")
    raw_runs = list(lists.values() if isinstance(lists, Mapping) else lists)
    check_run_count(len(raw_runs))
    for run_index, run in enumerate(raw_runs):
        if isinstance(run, set | frozenset):
            raise InputError(f"Run {run_index} is a set, which has no order. Pass lists.")
        if hasattr(run, "keys") and any(_is_named_number(*item) for item in run.items()):
            raise InputError(
                f"Run {run_index} maps names to numbers and is not a list. {_WEIGHTS_HINT}"
            )
    runs = read_runs(raw_runs)
    for run_index, run in enumerate(runs):
        if run and isinstance(run[0], float) and not run[0].is_integer():
            raise InputError(
                f"Run {run_index} lists {run[0]}, which is not a feature index. {_WEIGHTS_HINT}"
            )
        are_hashable = all(
            issubclass(element_type, Hashable) for element_type in set(map(type, run))
        )
        if are_hashable and len(set(run)) < len(run):
            repeated = (feature for feature, count in Counter(run).items() if count > 1)
            raise InputError(
                f"Run {run_index} repeats feature {format_items(repeated)}. List each once."
            )
    return runs


def _is_named_number(key: Any, value: Any) -> bool:
    return isinstance(key, str) and not isinstance(value, str)
