from heapq import heapify, heappop, heappush

import numpy as np

import measurand as ms
from measurand.arrays import Ints
from measurand_complexity import geometry
from measurand_complexity.hardness import CLASS_OVERLAP
from measurand_complexity.numerics.row_scores import compute_class_means
from measurand_complexity.ties import TIE_TOLERANCE, argsort_with_ties

# The number of local sets in memory at a time.
_BATCH_SIZE = 512


@ms.measure(
    like=CLASS_OVERLAP,
    source="Pascual-Triana et al. (2021), Knowledge and Information Systems, arXiv:2007.07935",
)
def onb(data: ms.ClassificationData) -> ms.Score:
    """Overlap number of balls.

    The mean over classes of balls/rows. A row's ball contains the rows strictly nearer to it than
    its enemy, and the uncovered row whose ball contains most uncovered rows is taken, until all are
    covered.

    High: The border between the classes is irregular.
    Caution: A small class raises it, as each needs at least one ball.
    """
    radii = geometry.enemies(data).distances
    is_centre = np.zeros(data.n_rows)
    for rows in data.class_rows:
        is_centre[
            _select_centres(
                data, rows[argsort_with_ties(-radii[rows], data.row_keys[rows], TIE_TOLERANCE)]
            )
        ] = 1
    by_class = compute_class_means(data, is_centre)
    return ms.Score(by_class.mean(), per_row=is_centre, per_class=by_class)


def _select_centres(data: ms.ClassificationData, rows: Ints) -> Ints:
    """Cover one class by lazy greedy set cover. Ties in gain go to the earlier row.

    A ball's gain never increases, so it is recomputed only when the ball is at the top of the heap.
    A set of rows is an integer bitset, with a bit for each row of the class.
    """
    sizes = (1 + geometry.count_nearer(data)[rows]).tolist()
    queue = [(-size, rank) for rank, size in enumerate(sizes) if size > 1]
    if not queue:
        return rows
    heapify(queue)
    class_rows = geometry.local_sets(data, rows[:1]).classmates
    order = class_rows.argsort()
    bit_indices = order[np.searchsorted(class_rows, rows, sorter=order)].tolist()
    uncovered = (1 << len(rows)) - 1
    centres = []

    def is_uncovered(rank: int) -> bool:
        return bool(uncovered >> bit_indices[rank] & 1)

    while queue:
        batch: list[tuple[int, int]] = []
        while queue and len(batch) < _BATCH_SIZE:
            if is_uncovered((entry := heappop(queue))[1]):
                batch.append(entry)
        balls = _load_ball_bitsets(data, rows, [rank for _, rank in batch])
        for entry in batch:
            heappush(queue, entry)
        while queue and queue[0][1] in balls:
            negated_gain, rank = heappop(queue)
            gain = (balls[rank] & uncovered).bit_count() if is_uncovered(rank) else 0
            if gain == -negated_gain:
                centres.append(rank)
                uncovered &= ~balls[rank]
            elif gain > 1:
                heappush(queue, (-gain, rank))
    # Each remaining ball covers only its own centre.
    return rows[centres + list(filter(is_uncovered, range(len(rows))))]


def _load_ball_bitsets(data: ms.ClassificationData, rows: Ints, ranks: list[int]) -> dict[int, int]:
    bits = geometry.local_sets(data, rows[ranks]).bits if ranks else ()
    return {rank: int.from_bytes(words, "little") for rank, words in zip(ranks, bits, strict=True)}
