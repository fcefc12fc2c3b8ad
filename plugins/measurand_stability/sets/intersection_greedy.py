import measurand as ms
from measurand.arrays import Floats
from measurand_stability import BOMMERT
from measurand_stability.numerics.bipartite import GREEDY, summarize_graphs
from measurand_stability.numerics.yu_score import INTERSECTION


@ms.measure(like=INTERSECTION, source=BOMMERT, invariant_to=["run order"])
def intersection_greedy(pairs: ms.Pairs) -> Floats:
    """Intersection with a greedy matching.

    The mean over pairs of sets of r plus the number of matches, by default rescaled so that chance
    gives 0 and √(a·b) gives 1. Features that only A contains are matched one to one with similar
    ones that only B contains: the most similar first, and on a tie by (lower, higher) feature
    index.

    High: The runs select the same features, or swap them one for one with similar ones.
    Caution: Where similarities tie, the order of the features can change the value.
    """
    graph = summarize_graphs(pairs, GREEDY)
    return graph.shared + graph.matched
