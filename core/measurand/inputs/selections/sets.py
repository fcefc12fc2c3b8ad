"""Sets of features in CSR layout, and their parsing from the caller's collections."""

import numbers
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
lazy from scipy.sparse import csr_array

from measurand.arrays import Floats, Ints
from measurand.compute import kernel
from measurand.errors import InputError, Message, WayOut, format_items, format_suggestion
from measurand.inputs.runs.base import MAX_FEATURES

_MASKS_HINT = Message(
    " For a table of 0 and 1 with a row for each run, ",
    WayOut("layout", "masks", "use Selections.from_masks(masks)"),
    ".",
)
_ONE_BASED_HINT = Message(
    " If the indices count from 1, as in R, ", WayOut("one_based", True, "subtract 1"), "."
)


class InvalidSetError(InputError):
    """One set holds something that is not a feature."""

    #: The message without its subject, for a caller that numbers the runs differently.
    problem: Message

    @classmethod
    def build(cls, run_index: int, *problem: object) -> Self:
        error = cls(f"Set {run_index} ", *problem)
        error.problem = Message(*problem)
        return error


class Sets(NamedTuple):
    """Concatenated sets of feature indices: set i is ``indices[indptr[i]:indptr[i + 1]]``."""

    indptr: Ints
    indices: Ints

    @classmethod
    def from_sizes(cls, sizes: Any, indices: Any) -> Self:
        indptr = np.zeros(len(sizes) + 1, np.int64)
        np.cumsum(sizes, out=indptr[1:])
        return cls(indptr, np.asarray(indices, np.int64))

    @classmethod
    def draw_uniform(cls, sizes: Ints, n_features: int, rng: np.random.Generator) -> Self:
        """Draw independent sets in which every feature is equally likely. They are not sorted."""
        sets = cls.from_sizes(sizes, np.empty(sizes.sum(), np.int64))
        _sample_floyd(
            sets.indptr, sets.indices, rng.random(len(sets.indices)), np.zeros(n_features, np.int32)
        )
        return sets

    def take(self, set_indices: Ints) -> Sets:
        starts = self.indptr[set_indices]
        sizes = self.indptr[set_indices + 1] - starts
        shift = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        return Sets.from_sizes(sizes, self.indices[np.arange(len(shift)) + shift])

    def to_frozensets(self) -> tuple[frozenset[int], ...]:
        indices = self.indices.tolist()
        return tuple(frozenset(indices[i:j]) for i, j in pairwise(self.indptr.tolist()))

    def to_matrix(self, width: int) -> csr_array:
        csr_arrays = np.ones(len(self.indices)), self.indices.copy(), self.indptr.copy()
        return csr_array(csr_arrays, (len(self.indptr) - 1, width))


@kernel
def _sample_floyd(indptr: Ints, indices: Ints, uniforms: Floats, last_set: Ints) -> None:
    """Fill the sets by Floyd's algorithm, which takes one random number for each member."""
    for set_id in range(1, len(indptr)):
        for entry in range(indptr[set_id - 1], indptr[set_id]):
            max_feature = len(last_set) - (indptr[set_id] - entry)
            feature = int(uniforms[entry] * (max_feature + 1))
            indices[entry] = max_feature if last_set[feature] == set_id else feature
            last_set[indices[entry]] = set_id


def read_runs(sets: Any) -> list[Sequence[Any]]:
    if hasattr(sets, "columns") or hasattr(sets, "tocsr") or not isinstance(sets, Iterable):
        raise InputError("Pass a list with one set of features for each run.", _MASKS_HINT)
    runs: list[Sequence[Any]] = []
    for run_index, run in enumerate(sets.values() if isinstance(sets, Mapping) else sets):
        run = run.tolist() if hasattr(run, "tolist") else run
        if type(run) is not list:
            if isinstance(run, str | bytes | Mapping) or not isinstance(run, Iterable):
                raise InvalidSetError.build(run_index, f"is {run!r}, not a collection of features.")
            run = list(run)
        runs.append(run)
    if len(runs) < 2:
        raise InputError(f"Stability needs at least two sets of features, but got {len(runs)}.")
    return runs


def _find_first(runs: list[Sequence[Any]], predicate: Any) -> tuple[int, Any]:
    return next((run_index, x) for run_index, run in enumerate(runs) for x in run if predicate(x))


def are_names(runs: list[Sequence[Any]], entries: list[Any]) -> bool:
    types = set(map(type, entries))
    if types & {bool, np.bool_}:
        run_index, _ = _find_first(runs, lambda x: isinstance(x, bool | np.bool_))
        raise InvalidSetError.build(run_index, "holds booleans, not indices.", _MASKS_HINT)
    if all(issubclass(entry_type, numbers.Integral) for entry_type in types):
        return False
    if all(issubclass(entry_type, str) for entry_type in types):
        return True

    def is_index(x: Any) -> bool:
        return isinstance(x, numbers.Real) and float(x).is_integer()

    if all(map(is_index, entries)):
        return False
    if all(is_index(x) or isinstance(x, str) for x in entries):
        run_index, invalid = _find_first(runs, lambda x: is_index(x) != is_index(entries[0]))
        raise InvalidSetError.build(
            run_index, f"holds {invalid!r}, which mixes names with indices. Use one or the other."
        )
    run_index, invalid = _find_first(runs, lambda x: not (is_index(x) or isinstance(x, str)))
    raise InvalidSetError.build(
        run_index, f"holds {invalid!r}, which is neither a feature's index nor a name."
    )


def lookup_feature_indices(
    runs: list[Sequence[str]], entries: list[str], names: Sequence[str]
) -> list[int]:
    index_by_name = {name: index for index, name in enumerate(names)}
    try:
        return [index_by_name[name] for name in entries]
    except KeyError:
        run_index, name = _find_first(runs, lambda x: x not in index_by_name)
        raise InvalidSetError.build(
            run_index,
            f"holds {name!r}, which is not a known feature. {format_suggestion(name, names)}",
        ) from None


def pack_runs(runs: list[Sequence[Any]], entries: list[Any], n_features: int | None) -> Sets:
    """Sort each set, and reject indices that are out of range or repeated."""
    sizes = [len(run) for run in runs]
    limit = n_features or MAX_FEATURES
    indices = np.array(entries)
    if entries and not 0 <= indices.min() <= indices.max() < limit:
        run_index, index = _find_first(runs, lambda x: not 0 <= x < limit)
        hint = _ONE_BASED_HINT if index == limit else ""
        raise InvalidSetError.build(
            run_index, f"holds index {index}, but indices run from 0 to {limit - 1}.", hint
        )
    offsets = np.repeat(np.arange(len(runs)) * limit, sizes)
    keys = np.sort(offsets + indices.astype(np.int64))
    if len(repeats := np.flatnonzero(keys[1:] == keys[:-1])):
        run_index = keys[repeats[0]] // limit
        run = runs[run_index]
        repeated = (feature for feature, count in Counter(run).items() if count > 1)
        hint = _MASKS_HINT if set(run) <= {0, 1} else ""
        raise InvalidSetError.build(run_index, f"repeats feature {format_items(repeated)}.", hint)
    return Sets.from_sizes(sizes, keys - offsets)
