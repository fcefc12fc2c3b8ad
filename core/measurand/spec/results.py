"""The result types of the public calls."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import field, fields, frozen
from attrs.converters import optional
lazy import pandas as pd
lazy from scipy.spatial.distance import squareform

from measurand.arrays import Floats, build_index
from measurand.escaping import escape_text
from measurand.html_tables import render_record
from measurand.spec.options import to_json_value
from measurand.status import Status


class Detail(NamedTuple):
    #: The values, or a function that recomputes them if they are too large to store.
    source: Floats | Callable[[], Floats]
    labels: Sequence[Any] | None

    @property
    def values(self) -> Floats:
        return self.source() if callable(self.source) else self.source


def convert_nan_to_none(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else value


@frozen(kw_only=True, repr=False)
class Result:
    """The value of one measure on one input, and how it was computed.

    Examples
    --------
    >>> import measurand as ms
    >>> runs = ms.Selections([[0, 1, 2], [0, 1, 3], [0, 2, 4], [0, 1, 5]], n_features=20)
    >>> result = ms.evaluate("jaccard", runs, correction="exact")
    >>> round(result.raw, 2), round(result.expected, 2), round(result.value, 2)
    (0.4, 0.09, 0.34)
    """

    #: The measure's full name.
    measure: str
    #: NaN if the measure is undefined or failed.
    value: float = field(eq=convert_nan_to_none)
    #: The Monte Carlo standard error of the value, or 0 if there were no random draws.
    mc_error: float = 0.0
    #: Why the value is NaN.
    reason: str | None = field(default=None, converter=optional(escape_text))
    #: Only a profile has unfinished results. A stored report records them all as failed.
    status: Status = field(default=Status.FINISHED, eq=lambda status: status is Status.FINISHED)
    options: Mapping[str, Any] = field(factory=dict, hash=False)
    #: The correction used: "none", "exact", "estimate", "intrinsic" or a plugin's.
    correction: str | None = None
    #: If a correction was applied: the uncorrected value, and its expectation by chance.
    raw: float | None = field(default=None, eq=convert_nan_to_none)
    expected: float | None = field(default=None, eq=convert_nan_to_none)
    #: If the correction made draws: the probability that one scores at least as well as the input.
    p_value: float | None = None
    n_draws: int = 0
    #: False if the value looks good, but the null model scores about as well.
    informative: bool = True
    #: What the input declares, such as "groups", but the measure's definition cannot respect.
    ignored: tuple[str, ...] = field(default=(), converter=tuple)
    #: In a profile: the defects of the input, such as "extreme features", that distort the value.
    distorted_by: tuple[str, ...] = ()
    seed: int | None = None
    package: str = ""
    title: str = ""
    group: str = ""
    #: What a larger value means, and the better direction: "high", "low", or None if undeclared.
    higher_is: str = ""
    best: str | None = None
    details: Mapping[str, Detail] = field(factory=dict, eq=False)

    def __float__(self) -> float:
        return self.value

    def __format__(self, format_spec: str) -> str:
        """Format the value as a float, as in ``f"{result:.2f}"``."""
        return format(self.value, format_spec) if format_spec else repr(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values, without the details. NaN becomes None."""
        names = [each.name for each in fields(Result) if each.name not in ("details", "status")]
        return {name: to_json_value(getattr(self, name)) for name in names} | {
            "options": {name: to_json_value(value) for name, value in self.options.items()},
            "ignored": list(self.ignored),
            "distorted_by": list(self.distorted_by),
            "failed": self.failed,
        }

    @property
    def failed(self) -> bool:
        """Whether the measure raised or was interrupted."""
        return self.status is not Status.FINISHED

    def per(self, axis: str) -> pd.Series | None:
        """Return the values along an axis, in the caller's names and order, if there are any."""
        if (detail := self.details.get(axis)) is None:
            return None
        index = build_index(range(len(detail.values)) if detail.labels is None else detail.labels)
        if index.names == [None]:
            index = index.rename(axis)
        return pd.Series(detail.values, index, name=self.measure, copy=True)

    @property
    def per_feature(self) -> pd.Series | None:
        """The value of each feature, if the measure has any."""
        return self.per("feature")

    @property
    def per_row(self) -> pd.Series | None:
        """The value of each row, if the measure has any."""
        return self.per("row")

    @property
    def per_class(self) -> pd.Series | None:
        """The value of each class, if the measure has any."""
        return self.per("class")

    @property
    def per_class_pair(self) -> pd.Series | None:
        """The value of each pair of classes, if the measure has any."""
        return self.per("class_pair")

    @property
    def per_pair(self) -> pd.DataFrame | None:
        """The runs x runs matrix of the scores that a pairwise measure averages.

        The row is the first run of a pair, and the column the second.
        """
        if (detail := self.details.get("pair")) is None:
            return None
        values = detail.values
        matrix = values.copy() if values.ndim == 2 else squareform(values, checks=False)
        np.fill_diagonal(matrix, np.nan)
        return pd.DataFrame(matrix).rename_axis(index="run", columns="run")

    def __repr__(self) -> str:
        error = f" ± {self.mc_error:.1g}" if self.mc_error else ""
        reason = f" ({self.reason})" if self.reason else ""
        caveat = "" if self.informative else ", not informative: chance scores about as well"
        caveat += "".join(f", ignoring {name}" for name in self.ignored)
        caveat += "".join(f", distorted by {name}" for name in self.distorted_by)
        return f"<Result {self.measure} = {self.value:.6g}{error}{caveat}{reason}>"

    def _repr_html_(self) -> str:
        cells = {
            "value": self.value,
            "Monte Carlo error": self.mc_error or None,
            "raw": self.raw,
            "by chance": self.expected,
            "p": self.p_value,
            "higher is": self.higher_is or None,
            "informative": None if self.informative else "no",
            "ignores": ", ".join(self.ignored) or None,
            "distorted by": ", ".join(self.distorted_by) or None,
            "reason": self.reason,
        }
        return render_record(": ".join(filter(None, [self.measure, self.title])), cells)


def _format_interval(low: float, high: float, confidence: float) -> str:
    return f"{100 * confidence:g}% interval {low:.4f} to {high:.4f}"


@frozen(repr=False)
class Interval:
    """A value with its confidence interval, as `confidence_interval` returns it.

    Examples
    --------
    >>> import measurand as ms
    >>> runs = ms.Selections([[0, 1, 2], [0, 1, 3], [0, 2, 4], [0, 1, 5]], n_features=20)
    >>> interval = ms.confidence_interval("jaccard", runs, 0.9)
    >>> interval.low < interval.value < interval.high, interval.confidence
    (True, 0.9)
    """

    value: float = field(eq=convert_nan_to_none)
    low: float = field(eq=convert_nan_to_none)
    high: float = field(eq=convert_nan_to_none)
    confidence: float = field(eq=convert_nan_to_none)
    standard_error: float = field(eq=convert_nan_to_none)
    result: Result

    @property
    def p_value(self) -> float | None:
        """The probability that the null model scores at least as well, if it was sampled."""
        return self.result.p_value

    def __repr__(self) -> str:
        interval_text = _format_interval(self.low, self.high, self.confidence)
        interval_text += "" if self.p_value is None else f", p = {self.p_value:.3g}"
        return f"<Interval {self.result.measure} = {self.value:.4f}, {interval_text}>"

    def _repr_html_(self) -> str:
        cells = {"value": self.value, **_build_interval_cells(self), "p": self.p_value}
        return render_record(self.result.measure, cells)


@frozen(repr=False)
class Comparison:
    """The first value minus the second, with a two-sided interval and the test's p-value.

    Examples
    --------
    >>> import measurand as ms
    >>> runs = ms.Selections([[0, 1, 2], [0, 1, 3], [0, 2, 4], [0, 1, 5]], n_features=20)
    >>> comparison = ms.compare("jaccard", runs, 0.25)
    >>> round(comparison.difference, 2), comparison.paired
    (0.15, False)
    """

    difference: float
    low: float
    high: float
    p_value: float
    confidence: float
    standard_error: float
    paired: bool
    first: Result
    #: The other input's result, or the stated level.
    second: Result | float
    #: The number of runs or rows that the larger input was downsampled to, if it was.
    common_size: int | None = None

    def __repr__(self) -> str:
        parts = [
            f"difference {self.difference:.4f}",
            _format_interval(self.low, self.high, self.confidence),
            f"p = {self.p_value:.3g}",
            "paired" if self.paired else "",
            f"both at size {self.common_size}" if self.common_size else "",
        ]
        return f"<Comparison {self.first.measure}: {', '.join(filter(None, parts))}>"

    def _repr_html_(self) -> str:
        cells = {
            "first": self.first.value,
            "second": float(self.second),
            "difference": self.difference,
            **_build_interval_cells(self),
            "p": self.p_value,
            "paired": "yes" if self.paired else "no",
            "both at size": self.common_size,
        }
        return render_record(self.first.measure, cells)


def _build_interval_cells(estimate: Interval | Comparison) -> dict[str, object]:
    return {
        f"{100 * estimate.confidence:g}% interval": f"{estimate.low:.4g} to {estimate.high:.4g}",
        "standard error": estimate.standard_error,
    }


@frozen
class Finding:
    """A plain statement about an input, with the figures that support it.

    Examples
    --------
    >>> import measurand as ms
    >>> ms.Finding("size", "There are only 12 rows.", {"n_rows": 12}).figures
    {'n_rows': 12}
    """

    #: A one-word subject, such as "signal".
    topic: str
    text: str = field(converter=escape_text)
    #: JSON values, by name.
    figures: Mapping[str, Any] = field(factory=dict, hash=False)
