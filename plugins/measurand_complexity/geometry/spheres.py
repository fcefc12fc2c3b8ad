"""Cover each class with spheres that grow until they touch a sphere of another class."""

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats
from measurand_complexity.geometry._search.index import Index
from measurand_complexity.geometry._search.limits import check_all_pairs_limits
from measurand_complexity.geometry.local_set_search import get_local_set_indexes
from measurand_complexity.geometry.nearest_neighbours import enemies, find_nearest_rows
from measurand_complexity.ties import TIE_TOLERANCE, argsort_with_ties

_BATCH_SIZE = 512


def is_sphere_centre(data: ms.ClassificationData) -> Bools:
    """Greedy cover: by descending radius, each uncovered row is a centre and covers its sphere."""
    check_all_pairs_limits(data)
    radii = _compute_radii(data)
    keys = data.row_keys
    covers_others = find_nearest_rows(data).distances[:, 0] < radii
    is_centre = np.ones(data.n_rows, bool)
    # A radius is below the distance to the enemy, so a sphere contains only rows of its class.
    for index in get_local_set_indexes(data):
        positions = np.flatnonzero(covers_others[index.rows])
        rows = index.rows[positions]
        order = argsort_with_ties(-radii[rows], keys[rows], TIE_TOLERANCE)
        is_centre[index.rows] = _select_centres(index, positions[order], radii)
    return is_centre


def _compute_radii(data: ms.ClassificationData) -> Floats:
    enemy, distance = enemies(data)
    is_known = (enemy < 0) | (distance[enemy] >= distance * (1 - TIE_TOLERANCE))
    radii = distance / 2
    # Distances decrease along a chain of nearest enemies, so every chain ends at a mutual pair.
    while not is_known.all():
        ready = np.flatnonzero(~is_known & is_known[enemy])
        radii[ready] = distance[ready] - radii[enemy[ready]]
        is_known[ready] = True
    return radii


def _select_centres(index: Index, positions: np.ndarray, radii: Floats) -> Bools:
    covered = np.zeros(-(-len(index.rows) // 64) * 8, np.uint8)
    centres = []
    for start in range(0, len(positions), _BATCH_SIZE):
        batch = positions[start : start + _BATCH_SIZE]
        is_covered = covered[batch // 8] >> batch % 8 & 1
        batch = batch[is_covered == 0]
        rows = index.rows[batch]
        bitsets = index.query_radius_bitsets(index.prepare_rows(rows), radii[rows]).view(np.uint8)
        for position, bits in zip(batch.tolist(), bitsets, strict=True):
            if not covered.data[position // 8] >> position % 8 & 1:
                centres.append(position)
                covered |= bits
    is_centre = np.unpackbits(covered, count=len(index.rows), bitorder="little") == 0
    is_centre[centres] = True
    return is_centre
