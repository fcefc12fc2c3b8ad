import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.classification import NETWORK, Eps


@ms.measure(like=NETWORK)
def cls_coef(data: ms.ClassificationData, *, eps: Eps = 0.15) -> ms.Score:
    """Lack of clustering in the neighbourhood graph.

    1 − the mean, over the rows, of the fraction of pairs of their neighbours in the graph that are
    joined too. The fraction is 0 for a row with under two neighbours.

    High: The rows of a class do not form dense clusters.
    Caution: With many features the graph has few edges, so it nears 1 whatever the labels.
    """
    graph = geometry.neighbourhood_graph(data, eps)
    possible = graph.degrees * (graph.degrees - 1) / 2
    by_row = 1 - graph.triangles / possible.clip(1)
    return ms.Score(by_row.mean(), per_row=by_row)
