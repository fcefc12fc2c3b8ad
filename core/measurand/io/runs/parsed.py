"""The runs of a file in any layout, before their names and values are resolved."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.errors import InputError
from measurand.io.cells import is_counter
from measurand.io.lookup import check_unique
from measurand.io.runs.options import RunOptions

#: The words of a mask, beside TRUE and FALSE. R prints the zeros of a sparse matrix as points.
FLAG_WORDS = {"no": 0, "yes": 1, "F": 0, "T": 1, "N": 0, "Y": 1, "x": 1, "✓": 1, ".": 0}
FLAG_WORDS |= {"rejected": 0, "confirmed": 1, "accepted": 1}


class ParsedRuns(NamedTuple):
    description: str
    #: Each run's features, as indices of `names`.
    sets: list[Ints]
    names: list[str]
    #: "masks" or "weights" for a matrix, and else "names" or "indices".
    layout: str = "names"
    #: The value of each entry of `sets`, NaN if it is missing, and the header of these values.
    weights: list[Floats] | None = None
    weight_header: str = ""
    #: Whether each run has a value for each of `names`.
    is_complete: bool = False
    #: The method of each run.
    groups: list[str] | None = None
    dropped: tuple[str, ...] = ()

    @classmethod
    def from_lists(
        cls, lists: Iterable[list[str]], description: str, options: RunOptions
    ) -> ParsedRuns:
        padding = get_padding(options)
        index_by_name: dict[str, int] = {}
        sets = []
        for number, cells in enumerate(lists, 1):
            names = [cell for cell in cells if cell not in padding]
            check_unique(names, f"The features of run {number}")
            sets.append(
                np.array([index_by_name.setdefault(n, len(index_by_name)) for n in names], int)
            )
        return cls(description, sets, list(index_by_name))

    @property
    def is_matrix(self) -> bool:
        return self.layout in ("masks", "weights")

    @property
    def has_names(self) -> bool:
        """Whether features have names. A matrix with the header 0, 1, 2, ... only numbers them."""
        is_numbered = self.is_matrix and is_counter(self.names, [0])
        return bool(self.names) and self.layout != "indices" and not is_numbered

    def get_indices(self, options: RunOptions) -> list[int]:
        """Return the indices from 0 that `names` stand for, if the features have no names."""
        return [int(name) - bool(options.one_based) for name in self.names]

    def get_feature_count(self, options: RunOptions) -> int | None:
        return len(self.names) if self.is_matrix else options.n_features

    def filter_entries(self, masks: Sequence[np.ndarray]) -> ParsedRuns:
        sets = [run[mask] for run, mask in zip(self.sets, masks, strict=True)]
        weights = self.weights and [w[mask] for w, mask in zip(self.weights, masks, strict=True)]
        return self._replace(sets=sets, weights=weights)

    def take_runs(self, indices: list[int]) -> ParsedRuns:
        weights = self.weights and [self.weights[index] for index in indices]
        return self._replace(sets=[self.sets[index] for index in indices], weights=weights)

    def append_description(self, text: str) -> ParsedRuns:
        return self._replace(description=f"{self.description}, {text}")


def get_padding(options: RunOptions) -> frozenset[str]:
    """Return the cells that pad a short list."""
    return options.missing_markers | ({"None"} if not options.na else set())


def check_run_sizes(sizes: list[int], options: RunOptions) -> None:
    """Refuse a single list that would be runs of one feature, unless an option confirms them."""
    # Printed lists and JSON, which delimit each run, set empty_runs.
    is_confirmed = options.separator or options.run or options.empty_runs
    if (
        len(sizes) > 1
        and max(sizes) == 1
        and not (is_confirmed or options.layout in ("names", "indices", "gmt"))
    ):
        raise InputError(
            "Each line has one feature, so this seems to be the list of a single run. Pass one "
            "file for each run."
        )
