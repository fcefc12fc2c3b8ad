import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.hardness import ARRUDA, HARDNESS
from measurand_complexity.numerics.neighbour_votes import compute_mismatch_probability
from measurand_complexity.numerics.row_scores import average_row_values


@ms.measure(like=HARDNESS, source=ARRUDA, expectation=compute_mismatch_probability)
def n1_share(data: ms.ClassificationData) -> ms.Score:
    """Fraction of a row's tree edges that join two classes.

    The mean over rows of the fraction of their edges that lead to another class in the minimum
    spanning tree, which links all rows by the least total distance.

    High: The classes overlap.
    Caution: Most rows have one or two edges, so it ranks them badly.
    """
    first, second, _ = geometry.spanning_tree(data)
    ends = np.append(first, second)
    crosses = np.tile(data.y[first] != data.y[second], 2)
    return average_row_values(data, np.bincount(ends, crosses) / np.bincount(ends))
