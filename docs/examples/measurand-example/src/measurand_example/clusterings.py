"""A kind of input that measurand has never heard of, and a measure of it."""

from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np

import measurand as ms
from measurand.arrays import Ints


class Clusterings(ms.Input):
    """The cluster of each item, in each of several runs."""

    family = "clustering"
    higher_is = "more stable"
    best = "high"

    def __init__(self, labels: Any) -> None:
        self.labels_by_run = np.array(labels)
        if self.labels_by_run.ndim != 2 or len(self.labels_by_run) < 2:
            raise ms.InputError("Give two or more runs, each with a label for every item.")

    @property
    def n_units(self) -> int:
        return len(self.labels_by_run)

    def take(self, positions: Ints) -> Self:
        return type(self)(self.labels_by_run[positions])

    def at_random(self, rng: np.random.Generator) -> Self:
        return type(self)(rng.permuted(self.labels_by_run, axis=1))

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(np.loadtxt(path, str, delimiter=",", encoding="utf-8-sig"))

    @classmethod
    def examples(cls) -> list[Self]:
        return [cls([[0, 0, 0, 1, 1, 2, 2], [1, 1, 0, 0, 0, 2, 2], [0, 0, 0, 1, 1, 1, 1]])]


@ms.measure(bounds=(-0.5, 1), scorer=ms.PairScorer, symmetric=True)
def ari(clusterings: Clusterings) -> list[float]:
    """Adjusted Rand index.

    The mean over pairs of runs of their agreement on which items belong together.
    """
    from sklearn.metrics import adjusted_rand_score

    return [adjusted_rand_score(a, b) for a, b in combinations(clusterings.labels_by_run, 2)]
