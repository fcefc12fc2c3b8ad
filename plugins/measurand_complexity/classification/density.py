import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.classification import NETWORK, Eps
from measurand_complexity.geometry.graph import count_close_pairs


def _compute_expectation(data: ms.ClassificationData, eps: float) -> float:
    """A close pair is an edge if the shuffle assigns both rows the same class."""
    n_pairs = data.n_rows * (data.n_rows - 1) / 2
    same_class = data.class_sizes @ (data.class_sizes - 1) / 2 / n_pairs
    return 1 - same_class * count_close_pairs(data, eps) / n_pairs


@ms.measure(like=NETWORK, expectation=_compute_expectation)
def density(data: ms.ClassificationData, *, eps: Eps = 0.15) -> ms.Score:
    """Sparsity of the neighbourhood graph.

    1 − (edges of the graph) / (n(n − 1)/2).

    High: Few rows have close neighbours of their class.
    Caution: Even well-separated classes of equal size score about 1 − 1/classes at best, and many
    features take it near 1.
    """
    by_row = 1 - geometry.neighbourhood_graph(data, eps).degrees / geometry.count_eligible(data)
    return ms.Score(by_row.mean(), per_row=by_row)
