import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import BOMMERT
from measurand_stability.numerics.bipartite import summarize_graphs
from measurand_stability.numerics.yu_score import WEIGHTED_INTERSECTION


@ms.measure(like=WEIGHTED_INTERSECTION, source=BOMMERT)
def intersection_mean(pairs: ms.Pairs) -> Floats:
    """Intersection with mean similarities.

    The mean over pairs of sets of r + min(M_A, M_B), by default rescaled so that chance gives 0 and
    √(a·b) gives 1. M_A sums, over the features that only A contains, their mean similarity to the
    similar features that only B contains. M_B is the same with A and B exchanged.

    High: The runs select the same features, or very similar ones instead.
    Caution: One feature can substitute for several, and a swap just under the threshold gets no
    credit.
    """
    graph = summarize_graphs(pairs)
    return graph.shared + np.minimum(graph.mean_a, graph.mean_b)
