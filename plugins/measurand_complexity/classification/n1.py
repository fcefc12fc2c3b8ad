import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.classification import HO_BASU, NEIGHBOURHOOD


def _compute_expectation(data: ms.ClassificationData) -> float:
    """A row of degree d is not borderline if it and its d neighbours have the same class."""
    first, second, _ = geometry.spanning_tree(data)
    n_with_degree = np.bincount(np.bincount(np.append(first, second)))
    n_drawn = np.arange(len(n_with_degree))[:, None]
    same_class_probability = (data.class_sizes - n_drawn).clip(0) / (data.n_rows - n_drawn)
    return float(
        1 - n_with_degree @ same_class_probability.cumprod(axis=0).sum(axis=1) / data.n_rows
    )


@ms.measure(like=NEIGHBOURHOOD, source=HO_BASU, expectation=_compute_expectation)
def n1(data: ms.ClassificationData) -> ms.Score:
    """Fraction of borderline rows.

    The fraction of rows on an edge that joins two classes in the minimum spanning tree, which links
    all rows by the least total distance.

    High: Many rows lie at a border between classes.
    Caution: Irrelevant features raise it, even where one feature separates the classes.
    """
    first, second, _ = geometry.spanning_tree(data)
    crosses = data.y[first] != data.y[second]
    is_borderline = np.zeros(data.n_rows)
    is_borderline[first[crosses]] = is_borderline[second[crosses]] = 1
    per_class = np.bincount(data.y, is_borderline) / data.class_sizes
    return ms.Score(is_borderline.mean(), per_row=is_borderline, per_class=per_class)
