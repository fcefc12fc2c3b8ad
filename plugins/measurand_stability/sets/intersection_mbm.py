import measurand as ms
from measurand.arrays import Floats
from measurand_stability import BOMMERT
from measurand_stability.numerics.bipartite import MAXIMUM, summarize_graphs
from measurand_stability.numerics.yu_score import INTERSECTION


@ms.measure(like=INTERSECTION, source=BOMMERT)
def intersection_mbm(pairs: ms.Pairs) -> Floats:
    """Intersection with a maximum matching.

    The mean over pairs of sets of r plus the number of matches, by default rescaled so that chance
    gives 0 and √(a·b) gives 1. As many as possible of the features that only A contains are matched
    one to one with similar ones that only B contains.

    High: The runs select the same features, or swap them one for one with similar ones.
    Caution: A swap counts fully at the threshold and not at all below it, so try more than one.
    """
    graph = summarize_graphs(pairs, MAXIMUM)
    return graph.shared + graph.matched
