import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import BOMMERT
from measurand_stability.numerics.bipartite import summarize_graphs
from measurand_stability.numerics.yu_score import INTERSECTION


@ms.measure(like=INTERSECTION, source=BOMMERT)
def intersection_count(pairs: ms.Pairs) -> Floats:
    """Intersection with counts of similar features.

    The mean over pairs of sets of r + min(O_A, O_B), by default rescaled so that chance gives 0 and
    √(a·b) gives 1.

    High: The runs select the same features, or similar ones instead.
    Caution: One feature can substitute for several, so it credits more swaps than can be matched
    one to one.
    """
    graph = summarize_graphs(pairs)
    return graph.shared + np.minimum(graph.count_a, graph.count_b)
