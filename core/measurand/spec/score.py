"""The return value of a measure: a number, and any details."""

import difflib
import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from measurand.arrays import Floats
from measurand.errors import Message, PluginError, Undefined, format_suggestion

_STANDARD_DETAILS = (
    *("per_class", "per_class_pair", "per_feature", "per_pair", "per_row"),
    "suggested_class",
)


class Score:
    """The return value of a measure that has details in addition to a number.

    Parameters
    ----------
    value : float
        The measure's value.
    reason : str, optional
        Why the value is NaN.
    mc_error : float
        The Monte Carlo standard error from the measure's own random draws.
    **details
        Arrays named ``per_<axis>``, which get their labels from the input. Datasets have the axes
        ``feature``, ``row``, ``class`` and ``class_pair``. ``per_pair`` is a matrix, or its upper
        triangle.

    Examples
    --------
    >>> import measurand as ms
    >>> @ms.measure
    ... def high(data: ms.RegressionData):
    ...     return ms.Score((data.y > 0.5).mean(), per_row=data.y > 0.5)
    >>> data = ms.RegressionData([[0.3], [0.1], [0.7], [0.4]], [1.0, 2.0, 9.0, 3.0])
    >>> ms.evaluate(high, data).per_row.tolist()
    [0.0, 0.0, 1.0, 0.0]
    """

    def __init__(
        self, value: Any, *, reason: str | None = None, mc_error: float = 0.0, **details: Any
    ) -> None:
        for keyword in details:
            _check_detail_keyword(keyword)
        self.value = float(value) if math.isfinite(value) else math.nan
        self.reason = reason
        #: The Monte Carlo standard error from the measure's own random draws.
        self.mc_error = float(mc_error)
        self.details = details

    def __float__(self) -> float:
        return self.value


@functools.cache
def _check_detail_keyword(keyword: str) -> None:
    """Reject a keyword that names no axis, or that is a misspelling of a standard axis."""
    if keyword in _STANDARD_DETAILS:
        return
    axis = keyword.removeprefix("per_")
    standard_axes = [name.removeprefix("per_") for name in _STANDARD_DETAILS]
    if axis == keyword or difflib.get_close_matches(axis.lower(), standard_axes, cutoff=0.8):
        known_names = [*_STANDARD_DETAILS, "mc_error", "reason"]
        raise PluginError(
            f"Score takes no keyword {keyword!r}. {format_suggestion(keyword, known_names)}"
        )


def compute_score(compute: Callable[[], Any]) -> Score:
    """Run a measure, and return its outcome as a `Score` even where it is undefined."""
    try:
        outcome = compute()
    except Undefined as reason:
        return Score(math.nan, reason=Message(*reason.args))
    except ZeroDivisionError:
        return Score(math.nan)
    return outcome if isinstance(outcome, Score) else Score(outcome)


def to_condensed_form(pair_values: Any) -> Floats:
    """Return the upper triangle of a square matrix row by row, and any other array unchanged."""
    values = np.asarray(pair_values, float)
    is_square = values.ndim == 2 and len(values) == values.shape[1]
    return values[~np.tri(len(values), dtype=bool)] if is_square else values
