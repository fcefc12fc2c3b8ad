"""Scale columns to [0, 1], and detect columns that are constant up to rounding error."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from measurand.arrays import Bools, Floats, Ints
from measurand.errors import InputError

# Sums of squares underflow or overflow if a column's range is outside these limits.
_MIN_RANGE, _MAX_RANGE = 1e-140, 1e150
# Proportions whose exact sum is 1 deviate from it by a few units in the last place (ULPs). Sums of
# float16 are accumulated in float32, so they deviate less.
_TOLERANCE_ULPS = 16
_FLOAT16_TOLERANCE_ULPS = 2
_FLOAT64_EPS, _FLOAT32_EPS, _FLOAT16_EPS = (
    float(np.finfo(dtype).eps) for dtype in (float, np.single, np.half)
)
# Above this, float16 has so few fraction bits that any multiples of 0.25 would be detected as one.
_MAX_DETECTABLE_FLOAT16 = 128
_SIGNIFICANT_DIGITS = np.finfo(float).precision
# Subtracting an offset of this many ranges costs a digit.
_MAX_OFFSET_RATIO = 10
_BLOCK_CELLS = 2**20


def infer_precision(columns: Floats) -> Floats:
    """Return the machine epsilon of each row of ``columns``.

    It is inferred from the values, since upcasting a float32 adds no precision. Integers are
    representable in a narrow type without having been rounded to it.
    """
    has_fractions = (columns != columns.round()).any(axis=1)
    with np.errstate(over="ignore", under="ignore"):
        is_float32 = has_fractions & (columns == columns.astype(np.single)).all(axis=1)
        is_float16 = (columns == columns.astype(np.half)) & (abs(columns) < _MAX_DETECTABLE_FLOAT16)
    return np.select(
        [is_float32 & is_float16.all(axis=1), is_float32],
        [_FLOAT16_EPS, _FLOAT32_EPS],
        _FLOAT64_EPS,
    )


def is_constant(columns: Any, low: Floats, high: Floats) -> Bools:
    """Mark the rows of ``columns`` whose range, ``high - low``, is only rounding error."""
    constant = low == high
    max_tolerance = _FLOAT16_TOLERANCE_ULPS * _FLOAT16_EPS
    candidates = np.flatnonzero(~constant & (high / 2 - low / 2 <= max_tolerance * abs(low)))
    if not len(candidates):
        return np.asarray(constant)
    precision = infer_precision(_to_dense(columns[candidates]))
    tolerance = np.where(precision == _FLOAT16_EPS, max_tolerance, _TOLERANCE_ULPS * precision)
    constant[candidates] = high[candidates] - low[candidates] <= tolerance * abs(low[candidates])
    return np.asarray(constant)


def check_value_range(
    low: Floats, high: Floats, varies: Bools, describe_column: Callable[[int], str]
) -> None:
    is_narrow = (high < low + _MIN_RANGE) & varies
    for j in np.flatnonzero(is_narrow | (high / 2 - low / 2 > _MAX_RANGE / 2)).tolist():
        raise InputError(
            f"{describe_column(j)} must span from {_MIN_RANGE} to {_MAX_RANGE}. Rescale it."
        )


class ColumnScale(NamedTuple):
    """The parameters of min-max scaling for each column.

    A column with a large offset is expressed in units of its last significant digit, which makes
    the differences of decimals integers: 48.00001, 48.00002 and 48.00003 are evenly spaced as
    decimals, but not as floats.
    """

    low: Floats
    #: The unit of the last significant digit of a column with a large offset, and 0 for others.
    unit: Floats
    is_decimal: Bools
    #: The range of each column, in multiples of `unit` where that is not 0.
    span: Floats

    @classmethod
    def from_extremes(cls, low: Floats, high: Floats, columns: Any) -> ColumnScale:
        """Fit the scale of the rows of ``columns``, whose extremes are ``low`` and ``high``."""
        span = high - low
        unit = np.zeros(len(low))
        is_decimal = np.zeros(len(low), bool)
        offset_columns = np.flatnonzero(abs(low) > _MAX_OFFSET_RATIO * span)
        block_size = max(1, _BLOCK_CELLS // columns.shape[1])
        for start in range(0, len(offset_columns), block_size):
            block = offset_columns[start : start + block_size]
            magnitude = abs(low[block]) + span[block]
            unit[block] = 10.0 ** (np.floor(np.log10(magnitude)) + 1 - _SIGNIFICANT_DIGITS)
            steps = (_to_dense(columns[block]) - low[block, None]) / unit[block, None]
            integer_error = abs(steps - steps.round()).max(axis=1)
            is_decimal[block] = integer_error <= 1.1 * np.spacing(magnitude) / unit[block]
            span[block] = np.where(is_decimal[block], steps.max(axis=1).round(), steps.max(axis=1))
        return cls(low, unit, is_decimal, span)

    def take(self, columns: Ints) -> ColumnScale:
        return ColumnScale(
            self.low[columns], self.unit[columns], self.is_decimal[columns], self.span[columns]
        )

    def preserve_zeros(self) -> ColumnScale:
        """Return a scale that gives the same differences, and leaves a sparse column sparse."""
        return self._replace(low=np.where(self.unit > 0, self.low, 0.0))

    def transform(self, columns: Floats) -> Floats:
        """Return a scaled copy of columns x rows."""
        scaled = columns - self.low[:, None]
        if len(offset_columns := self.unit.nonzero()[0]):
            steps = scaled[offset_columns] / self.unit[offset_columns, None]
            scaled[offset_columns] = np.where(
                self.is_decimal[offset_columns, None], steps.round(), steps
            )
        scaled /= self.span[:, None]
        return scaled

    def can_distinguish(self, low: Floats, high: Floats) -> Bools:
        """Return for each column whether ``low`` and ``high`` still differ after scaling."""
        if not self.unit.any():
            return low < high
        return np.less(self.transform(low[:, None]), self.transform(high[:, None]))[:, 0]

    def transform_entries(self, values: Floats, columns: Ints) -> Floats:
        """Scale sparse entries: ``values[i]`` belongs to column ``columns[i]``."""
        return self.take(columns).transform(values[:, None])[:, 0]


def scale_to_unit_range(columns: Floats) -> Floats:
    """Scale each row of ``columns`` to [0, 1]."""
    return ColumnScale.from_extremes(columns.min(axis=1), columns.max(axis=1), columns).transform(
        columns
    )


def _to_dense(columns: Any) -> Floats:
    """Convert to dense. Callers pass only columns without zeros, so memory does not grow."""
    return np.asarray(columns if isinstance(columns, np.ndarray) else columns.toarray())
