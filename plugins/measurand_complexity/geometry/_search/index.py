"""The exact queries that every index answers, from the three searches that a subclass provides.

An index holds the rows' coordinates and is independent of the target. Results do not depend on
quantization, the CPU or the number of threads.

A query from a row never matches a row of the same group. Without groups each row is a group of its
own, so it is not its own neighbour. A query from a new point can match any row.
"""

import threading
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from attrs import evolve, frozen

from measurand.arrays import Bools, Floats, Ints
from measurand_complexity.array_tools import to_readonly
from measurand_complexity.geometry._search import duplicates, kernels
from measurand_complexity.geometry._search.knn_search import (
    NeighbourLists,
)
from measurand_complexity.geometry._search.layout import (
    Points,
    Tiles,
)
from measurand_complexity.geometry._search.simd import TILE_SIZE
from measurand_complexity.geometry._search.space import Space
from measurand_complexity.geometry._search.tie_groups import (
    allocate_lists,
    get_query_labels_and_keys,
    get_row_labels_and_keys,
    get_tie_window,
    merge_tied_distances,
    select_nearest,
)
from measurand_complexity.ties import TIE_TOLERANCE, add_tie_tolerance


class RadiusMatches(NamedTuple):
    """The result of a radius query for the query points ``part``, as 64-bit masks."""

    part: slice
    #: For each mask, its query point, relative to ``part.start``, and its tile.
    points: Ints
    tiles: Ints
    words: Ints

    def to_pairs(self) -> tuple[Ints, Ints]:
        """Return the matches as pairs of a query point and a position in the index's ``rows``."""
        bits = np.unpackbits(self.words.view(np.uint8), bitorder="little").view(bool)
        word, bit = np.divmod(np.flatnonzero(bits), TILE_SIZE)
        return self.points[word], self.tiles[word] * TILE_SIZE + bit


@frozen(eq=False, repr=False)
class Index:
    space: Space
    #: The indexed rows, in spatial order. Queries are fastest in this order too.
    rows: Ints
    #: The group of each row of the dataset, or None if each is a group of its own.
    groups: Ints | None
    _all_points: Points
    _tiles: Tiles

    @classmethod
    def from_space(cls, space: Space, groups: Ints | None = None) -> Self:
        """Index all rows."""
        raise NotImplementedError

    def build_subindex(self, rows: Ints) -> Self:
        """Return an index of ``rows``, which should be in the order of this index."""
        points = self.prepare_rows(rows)
        return evolve(self, rows=points.indices, tiles=Tiles.from_points(points))

    def skip_tiles(self, tile_count: int) -> Self:
        """Return an index whose radius queries may omit the first ``tile_count`` tiles."""
        if not tile_count:
            return self
        is_valid = self._tiles.is_valid.copy()
        is_valid[:tile_count] = 0
        return evolve(self, tiles=self._tiles._replace(is_valid=to_readonly(is_valid)))

    def get_search_order(self, rows: Ints) -> Ints:
        """Return the permutation that puts ``rows`` in spatial order, for fast queries."""
        positions = np.empty_like(self._all_points.indices)
        positions[self._all_points.indices] = np.arange(len(positions))
        return positions[rows].argsort()

    def find_equivalent_rows(self) -> Ints:
        """Return for each row of the dataset its first duplicate, in its group if there are any."""
        return duplicates.split_by_group(self.space.find_duplicates(self.space.points), self.groups)

    def select_representatives(self, rows: Ints, keys: Ints, labels: Ints) -> Ints:
        """Reduce the rows of duplicate blocks to one for each distinct query. Keep the others."""
        return rows

    def prepare_rows(self, rows: Ints) -> Points:
        """Return rows of the dataset as query points. They need not be in this index."""
        return self._all_points._replace(indices=to_readonly(rows))

    def prepare_points(self, values: Floats) -> Points:
        """Return new coordinates as query points. Results follow the order of ``indices``."""
        raise NotImplementedError

    def query_nearest(
        self, points: Points, k: int, keys: Ints | None = None, labels: Ints | None = None
    ) -> NeighbourLists:
        """Find the k nearest neighbours of each query point.

        If the points are rows, ``keys`` breaks ties, and ``labels`` excludes the rows with a
        point's own label. Both have an entry for each row of the dataset.
        """
        result = NeighbourLists.empty(len(points.indices), k)
        slots = np.arange(len(points.indices))
        self._select_candidates(k, keys, labels)._fill_nearest(
            points, keys, labels, result, slots, None
        )
        return result

    def query_nearest_bounded(self, points: Points, k: int, radii: Floats) -> NeighbourLists:
        """Like `query_nearest` but faster; rows outside a point's radius may be omitted."""
        result = NeighbourLists.empty(len(radii), k)
        slots = np.arange(len(radii))
        limits = self.space.to_sums(radii)
        self._select_candidates(k, None, None)._fill_nearest(
            points, None, None, result, slots, limits
        )
        result.distances[result.rows < 0] = np.inf
        return result

    def query_all_neighbours(self, k: int, keys: Ints) -> NeighbourLists:
        """Find each row's k nearest neighbours, in dataset order. All rows must be indexed."""
        result = NeighbourLists.empty(len(self.rows), k)
        self._fill_nearest(self.prepare_rows(self.rows), keys, None, result, self.rows, None)
        return result

    def query_radius[T](
        self, points: Points, radii: Floats, callback: Callable[[RadiusMatches], T]
    ) -> list[T]:
        """Find the rows at a distance <= each point's radius; pass them to ``callback`` in chunks.

        The callback runs on several threads. Memory use is bounded whatever the number of matches.
        """
        raise NotImplementedError

    def count_nearer(self, points: Points, radii: Floats) -> Ints:
        """Count the rows strictly inside each point's radius."""
        points, radii, inverse, matches_itself = self._deduplicate_queries(points, radii)
        counts = np.zeros(len(radii), np.int64)

        def add_counts(matches: RadiusMatches) -> None:
            np.add.at(
                counts[matches.part], matches.points, np.bitwise_count(matches.words).astype(int)
            )

        self.query_radius(points, self._shrink_radii(radii), add_counts)
        return counts[inverse] - matches_itself

    def count_covering_points(self, points: Points, radii: Floats) -> Ints:
        """Count for each of ``rows`` the query points whose radius strictly contains it."""
        query_rows = points.indices
        points, radii, inverse, matches_itself = self._deduplicate_queries(points, radii)
        weights = np.bincount(inverse)
        counts = np.zeros((len(self._tiles.is_valid), TILE_SIZE), np.int64)
        lock = threading.Lock()

        def add_counts(matches: RadiusMatches) -> None:
            with lock:
                kernels.accumulate_bit_counts(
                    matches.tiles, matches.words, weights[matches.part][matches.points], counts
                )

        self.query_radius(points, self._shrink_radii(radii), add_counts)
        self_counts = np.bincount(query_rows[matches_itself], minlength=len(points.groups))
        return counts.ravel()[: len(self.rows)] - self_counts[self.rows]

    def widen_radii(self, radii: Floats) -> Floats:
        """Widen radii, so that the rows that tie with them lie strictly inside."""
        widened = add_tie_tolerance(radii) / (1 - TIE_TOLERANCE)
        return np.where(radii == 0, np.finfo(float).tiny, widened)

    def query_radius_bitsets(self, points: Points, radii: Floats) -> Ints:
        """Return for each point a bitset of the ``rows`` that are strictly inside its radius."""
        bits = np.zeros((len(radii), len(self._tiles.is_valid)), np.uint64)

        def store_words(matches: RadiusMatches) -> None:  # unwritten pages use no memory
            bits[matches.part].ravel()[matches.points * bits.shape[1] + matches.tiles] = (
                matches.words
            )

        self.query_radius(points, self._shrink_radii(radii), store_words)
        return bits

    def query_farthest(self, points: Points, min_distance: float = 0.0) -> Floats:
        """Return each point's distance to its farthest row, or 0 if below ``min_distance``."""
        raise NotImplementedError

    def _fill_nearest(
        self,
        points: Points,
        keys: Ints | None,
        labels: Ints | None,
        result: NeighbourLists,
        slots: Ints,
        limits: Floats | None,
    ) -> None:
        """Write each point's neighbours to its slot of ``result``, up to its sum in ``limits``."""
        window = get_tie_window(self.space)
        is_ambiguous = self._search_nearest(points, keys, labels, result, slots, limits, window)
        if is_ambiguous.any():
            slots = slots[is_ambiguous]
            k = result.rows.shape[1]
            rebuilt = self._list_tie_groups(points.take(is_ambiguous), k, keys, labels)
            result.rows[slots], result.distances[slots] = rebuilt

    def _search_nearest(
        self,
        points: Points,
        keys: Ints | None,
        labels: Ints | None,
        result: NeighbourLists,
        slots: Ints,
        limits: Floats | None,
        window: float,
    ) -> Bools:
        """Like `_fill_nearest`, but merge sums within ``window``. Mark the ambiguous lists."""
        raise NotImplementedError

    def _list_tie_groups(
        self, points: Points, k: int, keys: Ints | None, labels: Ints | None
    ) -> tuple[Ints, Floats]:
        """List the k nearest rows by the definition of a tie group.

        The 2k strictly nearest rows give the groups' distances. Where the k-th row's group extends
        past them, a radius search finds its other members.
        """
        point_count = len(points.indices)
        unmerged = NeighbourLists.empty(point_count, 2 * k)
        self._search_nearest(points, keys, labels, unmerged, np.arange(point_count), None, 0.0)
        merge_tied_distances(unmerged.distances)
        radii = unmerged.distances[:, k - 1]
        is_truncated = (unmerged.distances[:, -1] == radii) & (radii < np.inf)
        members = np.full((point_count, k), -1)
        if is_truncated.any():
            members[is_truncated] = self._list_lowest_ranks(
                points.take(is_truncated), add_tie_tolerance(radii[is_truncated]), k, keys, labels
            )
        rows = np.hstack([unmerged.rows, members])
        distances = np.hstack([unmerged.distances, radii[:, None].repeat(k, axis=1)])
        ranks = rows if keys is None else keys[points.indices, None] * keys[rows]
        return select_nearest(rows, distances, ranks, k)

    def _list_lowest_ranks(
        self, points: Points, radii: Floats, k: int, keys: Ints | None, labels: Ints | None
    ) -> Ints:
        """Return for each point the k rows of lowest rank within its radius."""
        point_labels, point_keys = get_query_labels_and_keys(points.indices, keys, labels)
        row_tags = get_row_labels_and_keys(self.rows, keys, labels)
        sums, positions, spreads = allocate_lists(len(radii), k)

        def update_lists(matches: RadiusMatches) -> None:
            part = matches.part
            point_tags = point_labels[part], point_keys[part]
            lists = sums[part], positions[part], spreads[part]
            kernels.list_by_rank(matches[1:], point_tags, row_tags, lists)

        self.query_radius(points, radii, update_lists)
        return np.where(positions < 0, -1, self.rows[positions])

    def _select_candidates(self, k: int, keys: Ints | None, labels: Ints | None) -> Self:
        """Return an index of the rows that a k-nearest query needs."""
        return self

    def _deduplicate_queries(
        self, points: Points, radii: Floats
    ) -> tuple[Points, Floats, Ints, Bools]:
        """Return the distinct queries' points and radii, the inverse, and the self-matches."""
        return points, radii, np.arange(len(radii)), np.zeros(len(radii), bool)

    def _shrink_radii(self, radii: Floats) -> Floats:
        return np.where(radii > 0, radii * (1 - TIE_TOLERANCE), -1.0)
