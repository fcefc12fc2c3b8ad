"""The rows that tie at a point's k-th distance, aggregated by class or target.

Most ties fit in the neighbour list. The others are found by a radius query over deduplicated rows,
so that the cost is linear in the number of duplicates. Rows of different groups can share such a
query, and each then subtracts its own group from the result.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import sparse

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand_complexity.geometry._search.index import Index, RadiusMatches
from measurand_complexity.geometry._search.index_factory import get_index
from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.layout import Points
from measurand_complexity.ties import add_tie_tolerance

# Up to this number of pairs of rows, a direct radius query is faster than deduplication.
_MAX_DIRECT_PAIRS = 2**18


class Moments(NamedTuple):
    """The count, mean and sum of squared deviations of the targets in each set of rows."""

    counts: Floats
    means: Floats
    #: The sum of squared deviations from the mean.
    spreads: Floats

    def merge_sets(self, unions: Ints, members: Ints, union_count: int) -> Moments:
        """Return the moments of unions, where ``members[i]`` belongs to ``unions[i]``."""
        counts, means, spreads = self.take(members)
        totals = np.bincount(unions, counts, union_count).astype(float)  # int if empty
        # Shifting by one member makes the mean of a union of equal targets exact.
        centres = np.full(union_count, np.inf)
        np.minimum.at(centres, unions, means)
        deviations = counts * (means - centres[unions])
        centres += np.bincount(unions, deviations, union_count) / totals.clip(1)
        spreads = spreads + counts * (means - centres[unions]) ** 2
        return Moments(totals, centres, np.bincount(unions, spreads, union_count).astype(float))

    def subtract_subsets(self, subsets: Moments) -> Moments:
        """Return the moments of each set without one of its proper subsets."""
        counts = self.counts - subsets.counts
        offsets = subsets.means - self.means
        between = offsets**2 * subsets.counts * (1 + subsets.counts / counts)
        spreads = (self.spreads - subsets.spreads - between).clip(0)
        return Moments(counts, self.means - offsets * subsets.counts / counts, spreads)

    def take(self, indices: Ints) -> Moments:
        return Moments(*(values[indices] for values in self))


class _OwnGroupMatches(NamedTuple):
    """The sets of rows that a shared query matched in the own group of each of its points."""

    points: Ints
    #: The set of each point.
    point_sets: Ints
    #: Row ``rows[i]`` belongs to set ``row_sets[i]``.
    row_sets: Ints
    rows: Ints
    set_count: int


class Ties(NamedTuple):
    """The rows that tie at each point's k-th distance. They do not depend on the target."""

    search_index: Index
    points: Points
    radii: Floats
    #: Points x listed rows, and whether each ties.
    listed: Ints
    is_tied: Bools
    #: Whether each point's ties may extend beyond its neighbour list.
    overflows: Bools
    #: Whether the points are rows, which do not tie with their own group.
    are_rows: bool

    @classmethod
    def from_neighbours(
        cls, index: Index, points: Points, result: NeighbourLists, k: int, are_rows: bool
    ) -> Ties:
        radii = result.distances[:, k - 1]
        is_tied = result.distances == radii[:, None]
        overflows = is_tied[:, -1] & (result.rows.shape[1] < len(index.rows) - are_rows)
        return cls(index, points, radii, result.rows, is_tied, overflows, are_rows)

    @property
    def is_nearer(self) -> Bools:
        """Whether each listed row is strictly nearer than the k-th. All such rows are listed."""
        return ~np.logical_or.accumulate(self.is_tied, axis=1)

    def take(self, part: Any) -> Ties:
        point_fields = self.radii[part], self.listed[part], self.is_tied[part], self.overflows[part]
        return Ties(self.search_index, self.points.take(part), *point_fields, self.are_rows)

    def classes(self, y: Ints) -> Any:
        """Return a sparse array, points x classes, of how many tied rows each class has."""
        n_classes = y.max() + 1
        point_indices, rows = self._get_listed_pairs()
        counts = _count_pairs(point_indices, y[rows], (len(self.radii), n_classes))
        if not self.overflows.any():
            return counts
        duplicates = self._find_duplicates()
        duplicate_counts = _count_pairs(duplicates, y, (len(y), n_classes))
        parts, inverse, own = self._aggregate_overflows(
            duplicates,
            lambda queries, rows, query_count: (
                _build_membership_matrix(queries, rows, (query_count, len(y))) @ duplicate_counts
            ),
        )
        overflowing = np.flatnonzero(self.overflows)
        tied_counts = sparse.vstack(parts, format="csr")
        counts = (
            counts
            + _count_pairs(overflowing, inverse, (len(self.radii), tied_counts.shape[0]))
            @ tied_counts
        )
        own_counts = _count_pairs(own.row_sets, y[own.rows], (own.set_count, n_classes))
        own_sets = _count_pairs(own.points, own.point_sets, (len(self.radii), own.set_count))
        return counts - own_sets @ own_counts

    def targets(self, y: Floats) -> Moments:
        """Return the number, mean and spread of the tied rows' targets."""
        singletons = Moments(np.ones(len(y)), y, np.zeros(len(y)))
        tied = singletons.merge_sets(*self._get_listed_pairs(), len(self.radii))
        if not self.overflows.any():
            return tied
        duplicates = self._find_duplicates()
        parts, inverse, own = self._aggregate_overflows(
            duplicates, singletons.merge_sets(duplicates, np.arange(len(y)), len(y)).merge_sets
        )
        for values, chunks in zip(tied, zip(*parts, strict=True), strict=True):
            values[self.overflows] = np.concatenate(chunks)[inverse]
        own_moments = singletons.merge_sets(own.row_sets, own.rows, own.set_count)
        remainders = tied.take(own.points).subtract_subsets(own_moments.take(own.point_sets))
        for values, remainder in zip(tied, remainders, strict=True):
            values[own.points] = remainder
        return tied

    def _get_listed_pairs(self) -> tuple[Ints, Ints]:
        point_indices, slots = np.nonzero(self.is_tied & ~self.overflows[:, None])
        return point_indices, self.listed[point_indices, slots]

    def _find_duplicates(self) -> Ints:
        """Return for each row the first that is equivalent to it for all of the points."""
        index = self.search_index
        if self.are_rows:
            return index.find_equivalent_rows()
        return index.space.find_duplicates(index.space.points)

    def _aggregate_overflows[T](
        self, duplicates: Ints, aggregate: Callable[[Ints, Ints, int], T]
    ) -> tuple[list[T], Ints, _OwnGroupMatches]:
        """Aggregate the distinct rows that tie for each distinct overflowing point.

        Return the aggregates in chunks, the index of each point's aggregate, and what to subtract.
        """
        index = self.search_index
        distinct = index.build_subindex(index.rows[duplicates[index.rows] == index.rows])
        overflowing = np.flatnonzero(self.overflows)
        indices = self.points.indices[overflowing]
        query_ids, is_shared = self._identify_queries(duplicates)
        _, first_indices, inverse = np.unique(query_ids, return_index=True, return_inverse=True)
        # Points that are not rows are already in spatial order.
        order = (
            index.get_search_order(indices[first_indices])
            if self.are_rows
            else first_indices.argsort()
        )
        first_indices, inverse = first_indices[order], order.argsort()[inverse]
        selected = overflowing[first_indices]
        is_query_shared = is_shared[first_indices]
        points = self.points.take(selected).clear_groups(indices[is_shared])
        radii = self.radii[selected]
        # A match that does not tie is in the neighbour list, or equivalent to the point's own row.
        nearer = np.where(self.is_tied[selected], -1, duplicates[self.listed[selected]])
        query_rows = np.where(self.are_rows & ~is_query_shared, query_ids[first_indices], -1)
        nearer = np.column_stack([query_rows, nearer[:, (nearer >= 0).any(axis=0)]]).T
        shared_matches = [np.empty((2, 0), np.int64)]

        def aggregate_matches(matches: RadiusMatches) -> T:
            queries, positions = matches.to_pairs()
            rows = distinct.rows[positions]
            if index.groups is not None:
                pairs = np.array([matches.part.start + queries, rows])
                shared_matches.append(pairs[:, is_query_shared[pairs[0]]])
            is_tied = np.all([rows != slot[matches.part][queries] for slot in nearer], axis=0)
            return aggregate(queries[is_tied], rows[is_tied], len(radii[matches.part]))

        parts = distinct.query_radius(points, add_tie_tolerance(radii), aggregate_matches)
        own = self._select_own_groups(
            overflowing[is_shared], inverse[is_shared], np.hstack(shared_matches), duplicates
        )
        return parts, inverse, own

    def _identify_queries(self, duplicates: Ints) -> tuple[Ints, Bools]:
        """Return an ID of each overflowing point's query, and whether groups share that query.

        They do where nothing is nearer than the ties: for duplicate and for equidistant rows.
        """
        space = self.search_index.space
        indices = self.points.indices[self.overflows]
        if not self.are_rows:
            return space.find_duplicates(self.points.values[indices]), np.zeros(len(indices), bool)
        has_duplicates = self.radii[self.overflows] == 0
        is_equidistant = space.is_equidistant(indices)
        query_ids = duplicates[indices]
        if self.search_index.groups is not None:
            first_duplicates = space.find_duplicates(space.points)[indices]
            query_ids = np.where(has_duplicates, len(duplicates) + first_duplicates, query_ids)
        query_ids[is_equidistant] = indices[is_equidistant.argmax()]
        return query_ids, has_duplicates | is_equidistant

    def _select_own_groups(
        self, points: Ints, queries: Ints, matches: Ints, duplicates: Ints
    ) -> _OwnGroupMatches:
        """Select each point's own group from ``matches``, pairs of a query and a distinct row."""
        groups = self.search_index.groups
        point_rows = self.points.indices[points]
        if groups is None:
            sets = np.arange(len(points))
            return _OwnGroupMatches(points, sets, sets, point_rows, len(sets))
        n_rows = len(groups)
        set_ids, match_sets = np.unique(
            matches[0] * n_rows + groups[matches[1]], return_inverse=True
        )
        membership = _count_pairs(match_sets, matches[1], (len(set_ids), n_rows))
        members = membership @ _count_pairs(duplicates, np.arange(n_rows), (n_rows, n_rows))
        point_sets = set_ids.searchsorted(queries * n_rows + groups[point_rows])
        row_sets, rows = members.nonzero()
        return _OwnGroupMatches(points, point_sets, row_sets, rows, len(set_ids))


def compute_prediction_errors(data: ms.Dataset, predicted: Floats, actual: Floats) -> Floats:
    is_classification = isinstance(data, ms.ClassificationData)
    return 1.0 * (predicted != actual) if is_classification else (predicted - actual) ** 2


def compute_nearest_errors(
    data: ms.Dataset,
    points: Points,
    result: NeighbourLists,
    targets: Floats,
    are_rows: bool,
    slots: Ints | None = None,
) -> Floats:
    """Return the 1-nearest-neighbour error, averaged over all tied neighbours.

    ``slots`` maps each point to its entry of ``result`` and ``targets``. It defaults to
    ``points.indices``.
    """
    index = get_index(data)
    compute_errors = partial(compute_prediction_errors, data)
    errors = compute_errors(data.y.take(result.rows[:, 0]), targets)
    second = min(1, result.rows.shape[1] - 1)
    has_tie = result.distances[:, second] == result.distances[:, 0]
    if not has_tie.any():
        return errors
    slots = points.indices if slots is None else slots
    points = points.take(has_tie[slots])
    indices = slots[has_tie[slots]]
    ties = Ties.from_neighbours(
        index, points, NeighbourLists(result.rows[indices], result.distances[indices]), 1, are_rows
    )
    listed_errors = compute_errors(data.y[ties.listed], targets[indices, None])
    errors[indices] = (listed_errors * ties.is_tied).sum(axis=1) / ties.is_tied.sum(axis=1)
    if not ties.overflows.any():
        return errors
    indices = indices[ties.overflows]
    ties = ties.take(ties.overflows)
    if len(indices) * data.n_rows <= _MAX_DIRECT_PAIRS:

        def average_errors(matches: RadiusMatches) -> None:
            point_indices, positions = matches.to_pairs()
            query_rows = indices[matches.part]
            rows = index.rows[positions]
            totals = np.bincount(
                point_indices, compute_errors(data.y[rows], targets[query_rows][point_indices])
            )
            errors[query_rows] = totals / np.bincount(point_indices)

        index.query_radius(ties.points, add_tie_tolerance(ties.radii), average_errors)
    elif isinstance(data, ms.ClassificationData):
        counts = ties.classes(data.y)
        point_indices = np.arange(len(indices)).repeat(np.diff(counts.indptr))
        weighted_errors = counts.data * compute_errors(
            counts.indices, targets[indices][point_indices]
        )
        errors[indices] = np.bincount(point_indices, weighted_errors) / np.bincount(
            point_indices, counts.data
        )
    else:
        sizes, means, spreads = ties.targets(data.y)
        errors[indices] = compute_errors(means, targets[indices]) + spreads / sizes
    return errors


def _count_pairs(first: Ints, second: Ints, shape: tuple[int, int]) -> Any:
    return sparse.csr_array((np.ones(len(first), np.int64), (first, second)), shape=shape)


def _build_membership_matrix(sets: Ints, rows: Ints, shape: tuple[int, int]) -> Any:
    """Like `_count_pairs` for distinct pairs, which avoids sorting the rows of each set."""
    order = sets.astype(np.min_scalar_type(shape[0])).argsort(kind="stable")
    starts = np.append(0, np.bincount(sets, minlength=shape[0]).cumsum())
    return sparse.csr_array((np.ones(len(rows), np.int64), rows[order], starts), shape=shape)
