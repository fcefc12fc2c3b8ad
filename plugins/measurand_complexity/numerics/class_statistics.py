"""Per-class statistics, and iteration over pairs of classes."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand.compute import in_threads, settings, with_progress
from measurand_complexity.geometry import Blend
from measurand_complexity.numerics.linear_algebra import sum_squares
from measurand_complexity.numerics.sparse_design import find_sparse_categories, get_dense_features

#: Limits memory, because a score stores a value for each pair of classes.
MAX_CLASSES = 2_000
#: The limit on the estimated CPU time of one measure over all pairs.
MAX_HOURS = 48
_MIN_THREADED_CELLS = 30_000
_MAX_THREADED_NS = 200_000_000
_RELATIVE_TOLERANCE = 2 * np.finfo(float).eps
_PROGRESS_LABEL = "Comparing classes"


@ms.intermediate
def split_by_class(data: ms.ClassificationData) -> tuple[Floats, ...]:
    """Return each class as features x rows, in the original units."""
    if find_sparse_categories(data):
        return _split_columns(data, data.raw.T)
    return split_dense_features(data)


@ms.intermediate
def split_dense_features(data: ms.ClassificationData) -> tuple[Floats, ...]:
    """Like `split_by_class`, without the levels of sparse categories."""
    return _split_columns(data, get_dense_features(data))


@ms.intermediate
def count_levels(data: ms.ClassificationData) -> tuple[Ints, ...]:
    """Return for each class its number of rows in each level of the sparse categories."""
    if not (categories := find_sparse_categories(data)):
        return (np.empty(0, np.int64),) * len(data.classes)
    return tuple(
        np.bincount(categories.levels[rows].ravel(), minlength=len(categories.features))
        for rows in data.class_rows
    )


def _split_columns(data: ms.ClassificationData, columns: Floats) -> tuple[Floats, ...]:
    class_rows = data.class_rows
    blocks = tuple(np.empty((len(columns), len(rows))) for rows in class_rows)

    def gather_features(start: int, stop: int) -> None:
        for block, rows in zip(blocks, class_rows, strict=True):
            columns[start:stop].take(rows, axis=1, out=block[start:stop], mode="clip")

    in_threads(gather_features, len(columns), item_ns=2 * data.n_rows, label="Splitting classes")
    return blocks


class Moments(NamedTuple):
    """A class's mean and dispersion. The mean is origin + shift, to avoid cancellation."""

    size: int
    #: The class's first row.
    origin: Floats
    shift: Floats
    #: Each feature's sum of squares around the mean.
    squares: Floats

    def subtract_mean(self, other: Moments) -> Floats:
        """Return the difference of the means."""
        return (self.origin - other.origin) + (self.shift - other.shift)


@ms.intermediate
def compute_class_moments(data: ms.ClassificationData) -> tuple[Moments, ...]:
    dense_moments = tuple(map(compute_moments, split_dense_features(data)))
    if not (categories := find_sparse_categories(data)):
        return dense_moments

    def add_levels(dense: Moments, counts: Ints, rows: Ints) -> Moments:
        origin = np.bincount(categories.levels[rows[0]], minlength=len(counts))
        return Moments(
            dense.size,
            categories.merge_values(dense.origin, origin),
            categories.merge_values(dense.shift, (counts - dense.size * origin) / dense.size),
            categories.merge_values(dense.squares, counts * (dense.size - counts) / dense.size),
        )

    return tuple(map(add_levels, dense_moments, count_levels(data), data.class_rows, strict=True))


def compute_moments(block: Floats) -> Moments:
    """Return the moments of one class, given as features x rows."""
    shifted = block - block[:, :1]
    shift = shifted.sum(axis=1) / block.shape[1]
    shifted -= shift[:, None]
    return Moments(block.shape[1], block[:, 0].copy(), shift, sum_squares(shifted))


@ms.intermediate
def compute_class_ranges(data: ms.ClassificationData) -> tuple[Floats, Floats]:
    """Return the minima and the maxima, as classes x features."""
    blocks = split_dense_features(data)
    lows = [block.min(axis=1) for block in blocks]
    highs = [block.max(axis=1) for block in blocks]
    if categories := find_sparse_categories(data):
        for label, counts in enumerate(count_levels(data)):
            lows[label] = categories.merge_values(lows[label], counts == data.class_sizes[label])
            highs[label] = categories.merge_values(highs[label], counts > 0)
    return np.array(lows), np.array(highs)


def compute_complement_ranges(data: ms.ClassificationData) -> tuple[Floats, Floats]:
    """Return for each class the minima and maxima of all other rows."""
    lows, highs = compute_class_ranges(data)
    sorted_lows, sorted_highs = np.sort(lows, axis=0), np.sort(highs, axis=0)
    return (
        np.where(lows == sorted_lows[0], sorted_lows[1], sorted_lows[0]),
        np.where(highs == sorted_highs[-1], sorted_highs[-2], sorted_highs[-1]),
    )


def check_class_count(data: ms.ClassificationData) -> None:
    if (n_classes := len(data.classes)) > MAX_CLASSES:
        raise ms.InputError(
            f"Measures that compare all pairs of classes take at most {MAX_CLASSES:,} classes, but "
            f"y has {n_classes:,}. Merge or sample the classes, or choose other measures."
        )


@ms.shared_with_draws
def list_class_pairs(data: ms.ClassificationData) -> tuple[Ints, ...]:
    """Return the first and second class of each pair, in the order of ``per_class_pair``."""
    check_class_count(data)
    classes = np.arange(len(data.classes))
    return np.nonzero(classes[:, None] < classes)


def get_max_pair_size(data: ms.ClassificationData) -> int:
    """Return the total number of rows in the two largest classes."""
    return int(np.sort(data.class_sizes)[-2:].sum())


def map_class_pairs[T](
    data: ms.ClassificationData, function: Callable[[int, int], T], cell_ns: float
) -> list[T]:
    """Call ``function`` on each pair of classes. ``cell_ns`` estimates its time per cell."""
    first_classes, second_classes = list_class_pairs(data)
    n_features = len(data.feature_names)
    mean_cells = 2 * data.n_rows / len(data.classes) * n_features
    if (hours := len(first_classes) * mean_cells * cell_ns / 3.6e12) > MAX_HOURS:
        raise ms.InputError(
            f"Comparing these {len(first_classes):,} pairs of classes would take about "
            f"{hours:,.0f} hours of one core; the limit is {MAX_HOURS}. Use fewer classes, rows or "
            "features."
        )
    max_pair_ns = get_max_pair_size(data) * n_features * cell_ns
    # Small pairs would contend for the GIL, and Ctrl-C cannot interrupt a long call in a thread.
    if (
        len(first_classes) == 1
        or mean_cells < _MIN_THREADED_CELLS
        or max_pair_ns > _MAX_THREADED_NS
    ):
        return [function(a, b) for a, b in iter_class_pairs(data)]

    def map_chunk(start: int, stop: int) -> list[T]:
        pairs = zip(
            first_classes[start:stop].tolist(), second_classes[start:stop].tolist(), strict=True
        )
        with settings(n_threads=1, progress=False), np.errstate(divide="ignore", invalid="ignore"):
            return [function(a, b) for a, b in pairs]

    chunks = in_threads(map_chunk, len(first_classes), item_ns=max_pair_ns, label=_PROGRESS_LABEL)
    return [result for chunk in chunks for result in chunk]


def iter_class_pairs(data: ms.ClassificationData) -> Iterator[tuple[int, int]]:
    check_class_count(data)
    n_classes = len(data.classes)
    return with_progress(
        combinations(range(n_classes), 2), math.comb(n_classes, 2), _PROGRESS_LABEL
    )


def iter_classes(data: ms.ClassificationData) -> Iterator[int]:
    """Yield the classes, for a measure that compares each with all others at once."""
    check_class_count(data)
    return with_progress(range(len(data.classes)), len(data.classes), _PROGRESS_LABEL)


def average_pair_values(values: list[float] | Floats, **details: Any) -> ms.Score:
    return ms.Score(np.mean(values), per_class_pair=values, **details)


def is_nonconstant(spread: Floats, magnitude: Floats) -> Bools:
    """Mark the features whose ``spread`` within a pair of classes exceeds rounding error."""
    return spread > _RELATIVE_TOLERANCE * abs(magnitude)


def interpolate_within_classes(data: ms.ClassificationData, rng: np.random.Generator) -> Blend:
    """Draw as many points as each class has rows, each between two distinct rows of the class."""
    order = data.row_keys.argsort()
    ranks = data.class_ranks[data.y[order]]
    order = order[ranks.astype(np.min_scalar_type(len(data.classes))).argsort(kind="stable")]
    sizes = np.bincount(ranks)
    size = np.repeat(sizes, sizes)
    start = np.repeat(sizes.cumsum() - sizes, sizes)
    first = rng.integers(size)
    # In a singleton class, both endpoints are the same row.
    second = (first + 1 + rng.integers((size - 1).clip(1))) % size
    return Blend(order[start + first], order[start + second], rng.random(data.n_rows))
