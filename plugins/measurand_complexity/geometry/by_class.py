"""Per-class queries: the k nearest neighbours, the farthest row, and radius counts."""

from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import with_progress
from measurand_complexity.geometry._search.index_factory import get_class_indexes
from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.limits import check_all_pairs_limits, check_search_limits
from measurand_complexity.geometry.nearest_neighbours import (
    ALL,
    Rows,
    check_k,
    get_search_order,
    group_queries_by_class,
    query_index,
    validate_rows,
)


class Census(NamedTuple):
    """Rows x classes: how many other rows lie strictly inside a radius, and how many on it."""

    nearer: Ints
    tied: Ints


def nearest_in_class(
    data: ms.ClassificationData, label: int, k: int, rows: Rows = ALL
) -> NeighbourLists:
    """Return for each row, or each of ``rows``, the k nearest other rows of class ``label``.

    If the class has too few rows, the list is padded with -1 at an infinite distance.
    """
    check_k(k)
    check_search_limits(data, len(validate_rows(data, rows)), k)
    return query_index(data, get_class_indexes(data)[label], k, rows)


def farthest_friends(data: ms.ClassificationData, rows: Rows = ALL) -> Floats:
    """Return each row's distance to the farthest row of its class, or 0 if there is none."""
    distances = np.empty(len(validate_rows(data, rows)))
    check_all_pairs_limits(data, len(distances))
    class_queries = group_queries_by_class(data, rows, np.ones(len(distances), bool))
    for index, slots, class_rows in with_progress(
        class_queries, len(class_queries), "Searching classes"
    ):
        distances[slots] = index.query_farthest(index.prepare_rows(class_rows))
    return distances


def classes_within(data: ms.ClassificationData, rows: Rows, radii: Floats) -> Census:
    """Count by class the other rows inside and on the radius of each of ``rows``."""
    check_all_pairs_limits(data, len(validate_rows(data, rows)))
    rows, order = get_search_order(data, rows)
    rows, radii = rows[order], np.broadcast_to(radii, rows.shape)[order]
    nearer, nearer_or_tied = np.empty((2, len(rows), len(data.classes)), np.int64)
    indexes = with_progress(get_class_indexes(data), len(data.classes), "Searching classes")
    for label, index in enumerate(indexes):
        points = index.prepare_rows(rows)
        nearer[order, label] = index.count_nearer(points, radii)
        nearer_or_tied[order, label] = index.count_nearer(points, index.widen_radii(radii))
    return Census(nearer, nearer_or_tied - nearer)
