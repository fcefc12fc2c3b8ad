"""Subsets of an input's units, and how a measure's values on them give its variance."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from attrs import frozen

from measurand.arrays import Floats, Ints


class _SupportsTake(Protocol):
    def take(self, positions: Ints) -> Self: ...


class Subsets(ABC):
    """The return type of `Input.subsets`. No subset repeats a unit."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def positions(self, number: int) -> Ints:
        """Return the indices of the units in the subset with the index ``number``."""

    def take[D: _SupportsTake](self, data: D, number: int) -> D:
        return data.take(self.positions(number))

    @abstractmethod
    def variance(self, values: Floats, observed: float) -> float:
        """Return the variance of the ``observed`` value, given the value on each subset."""

    @property
    @abstractmethod
    def freedom(self) -> float:
        """The degrees of freedom of that variance."""


@frozen(eq=False)
class Jackknife(Subsets):
    """Leaves out each block of units in turn. ``blocks`` has each unit's block index, from 0.

    Examples
    --------
    >>> import measurand as ms
    >>> import numpy as np
    >>> ms.Jackknife(np.array([0, 0, 1, 1, 2, 2])).positions(1).tolist()
    [0, 1, 4, 5]
    """

    blocks: Ints

    def __len__(self) -> int:
        return self._block_count

    @cached_property
    def _block_count(self) -> int:
        return int(self.blocks.max(initial=-1)) + 1

    def positions(self, number: int) -> Ints:
        return np.flatnonzero(self.blocks != number)

    def variance(self, values: Floats, observed: float) -> float:
        deviations = values - values.sum() / len(values)
        return float((len(values) - 1) / len(values) * (deviations @ deviations))

    @property
    def freedom(self) -> float:
        return len(self) - 1


@frozen(eq=False)
class Halves(Subsets):
    """Splits the units in two, several times. ``halves`` lists one half, then the other.

    Examples
    --------
    >>> import measurand as ms
    >>> import numpy as np
    >>> ms.Halves([np.array([0, 3]), np.array([1, 2])]).positions(1).tolist()
    [1, 2]
    """

    halves: Sequence[Ints]

    def __len__(self) -> int:
        return len(self.halves)

    def positions(self, number: int) -> Ints:
        return self.halves[number]

    def variance(self, values: Floats, observed: float) -> float:
        # A half has twice the variance of the whole input, and a difference of halves four times.
        return float(np.mean((values[::2] - values[1::2]) ** 2) / 4)

    @property
    def freedom(self) -> float:
        return len(self) // 2
