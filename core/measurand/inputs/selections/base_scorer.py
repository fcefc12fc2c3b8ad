"""Score any group of sets, which is all that enumeration and sampling need of a measure."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.errors import Undefined
from measurand.inputs.runs.scorers import RunsScorer
from measurand.inputs.selections.selections import Selections
from measurand.inputs.selections.sets import Sets
from measurand.spec.scorer import replace_infinite_with_nan


class BaseSetScorer(RunsScorer):
    #: Whether one call computes many scores, rather than one Python call per score.
    is_vectorised: ClassVar[bool] = False
    data: Selections

    @cached_property
    def sizes(self) -> Ints:
        """Strata x sets: the sizes of the sets that one score takes."""
        return self.data.sizes[None]

    @property
    def n_features(self) -> int:
        return self.data.n_features or 0

    def call(self) -> Any:
        return self._score_selections(self.data)

    def score_groups(self, sets: Sets, members: Ints) -> Floats:
        """Return the raw score of each row of ``members``, which holds indices into ``sets``."""
        subsets = (self.data.replace(packed=sets.take(row)) for row in members)
        return replace_infinite_with_nan(
            np.array([call_or_nan(self._score_selections, group) for group in subsets])
        )

    def _score_selections(self, selections: Selections) -> Any:
        return self.spec.function(selections, **self.arguments)


def call_or_nan(function: Callable[..., Any], *arguments: Any) -> float:
    try:
        return float(function(*arguments))
    except Undefined, ZeroDivisionError:
        return math.nan
