"""Linear interpolation between pairs of rows, and the 1-nearest-neighbour error on those points."""

from typing import Any, NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand_complexity.geometry._search.index_factory import get_index
from measurand_complexity.geometry._search.limits import check_search_limits
from measurand_complexity.geometry._search.space import Space, SparseSpace, find_zero_rows
from measurand_complexity.geometry.tied_neighbours import compute_nearest_errors

# A point's nearest row is no farther than an endpoint of its segment. The margin includes ties.
_TIE_MARGIN = 1.001


class Blend(NamedTuple):
    """Points at the fraction ``weights[i]`` of the segment from ``first[i]`` to ``second[i]``."""

    first: Ints
    second: Ints
    weights: Floats

    @property
    def nearer_ends(self) -> Ints:
        return np.where(self.weights <= 0.5, self.first, self.second)

    def of(self, values: Floats, is_categorical: Bools | bool = False) -> Floats:
        """Interpolate rows x columns. A categorical value is that of the nearer endpoint."""
        start = values[self.first]
        end = values[self.second]
        weights = self.weights[:, None]
        if np.any(is_categorical):
            weights = np.where(is_categorical, weights.round(), weights)
        end -= start
        end *= weights
        return np.add(end, start, out=end)


def query_interpolation_errors(data: ms.Dataset, blend: Blend) -> Floats:
    """Return the 1-nearest-neighbour error on each point, whose target is interpolated too."""
    check_search_limits(data, len(blend.first))
    index = get_index(data)
    targets = blend.of(data.y.astype(float)[:, None])[:, 0]
    points = index.prepare_points(
        _interpolate_points(index.space, blend, len(find_zero_rows(data)))
    )
    order = points.indices
    rows = blend.nearer_ends[points.indices]
    radii = _TIE_MARGIN * index.space.distances(order, rows, points.values)
    # The second nearest shows whether the nearest has a tie.
    result = index.query_nearest_bounded(points, 2, radii)
    result.rows[order], result.distances[order] = result.rows.copy(), result.distances.copy()
    return compute_nearest_errors(data, points, result, targets, are_rows=False)


def _interpolate_points(space: Space, blend: Blend, n_zero_rows: int) -> Any:
    """Return the coordinates of the points. The artificial axes of zero rows are set to 0."""
    width = space.points.shape[1]
    if not isinstance(space, SparseSpace):
        points = blend.of(space.points, np.arange(width) >= space.n_numeric)
        if n_zero_rows:
            points[:, -1] = 0
        return points
    start: Any = space.points[blend.first]
    offsets = space.points[blend.second] - start
    offsets.data *= blend.weights.repeat(np.diff(offsets.indptr))
    interpolated = start + offsets
    interpolated.data[interpolated.indices >= width - n_zero_rows] = 0
    interpolated.eliminate_zeros()
    interpolated.sort_indices()
    return interpolated
