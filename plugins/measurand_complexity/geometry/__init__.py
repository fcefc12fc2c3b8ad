"""Nearest neighbours and enemies, the minimum spanning tree and the neighbourhood graph.

All are exact and are cached per input. They use the input's metric or precomputed distances, and
identify rows by their index in ``data.y``. Any plugin may use them.

Two rows of one group are never neighbours. `distances`, `diameter` and `errors_between` ignore the
groups.
"""

from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.space import distances
from measurand_complexity.geometry.by_class import (
    Census,
    classes_within,
    farthest_friends,
    nearest_in_class,
)
from measurand_complexity.geometry.eligible_rows import (
    clip_k,
    count_eligible,
    count_eligible_classmates,
)
from measurand_complexity.geometry.graph import Graph, diameter, neighbourhood_graph
from measurand_complexity.geometry.interpolation import Blend
from measurand_complexity.geometry.interpolation_error import errors_between
from measurand_complexity.geometry.local_set_search import (
    LocalSets,
    count_as_enemy,
    count_holders,
    count_nearer,
    local_sets,
)
from measurand_complexity.geometry.minimum_spanning_tree import Tree, spanning_tree
from measurand_complexity.geometry.nearest_neighbours import (
    ALL,
    Nearest,
    Neighbours,
    Rows,
    enemies,
    friends,
    neighbours,
    ties_at,
)
from measurand_complexity.geometry.sampling import (
    Sample,
    error_of_mean,
    mean_over_rows,
    offering_a_sample,
    some_points,
)
from measurand_complexity.geometry.spheres import is_sphere_centre
from measurand_complexity.geometry.tied_neighbours import Moments, Ties

__all__ = [
    "ALL",
    "Blend",
    "Census",
    "Graph",
    "LocalSets",
    "Moments",
    "Nearest",
    "NeighbourLists",
    "Neighbours",
    "Rows",
    "Sample",
    "Ties",
    "Tree",
    "classes_within",
    "clip_k",
    "count_as_enemy",
    "count_eligible",
    "count_eligible_classmates",
    "count_holders",
    "count_nearer",
    "diameter",
    "distances",
    "enemies",
    "error_of_mean",
    "errors_between",
    "farthest_friends",
    "friends",
    "is_sphere_centre",
    "local_sets",
    "mean_over_rows",
    "nearest_in_class",
    "neighbourhood_graph",
    "neighbours",
    "offering_a_sample",
    "some_points",
    "spanning_tree",
    "ties_at",
]
