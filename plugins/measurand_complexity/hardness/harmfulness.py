import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.hardness import ARRUDA, HARDNESS


@ms.measure(like=HARDNESS, source=ARRUDA)
def harmfulness(data: ms.ClassificationData) -> ms.Score:
    """Largest fraction of other classes that have one row as their enemy.

    The maximum over rows of h/(n − n_y), where h counts the rows whose enemy it is. Tied enemies
    share a count equally.

    High: Some row may lie deep inside another class.
    Caution: It is high too where classes lie far apart, and one row is nearest to them all.
    """
    enemy_counts = geometry.count_eligible(data) - geometry.count_eligible_classmates(data)
    shares = geometry.count_as_enemy(data) / enemy_counts
    by_class = [np.nanmax(shares[rows]) for rows in data.class_rows]
    return ms.Score(max(by_class), per_row=shares, per_class=by_class)
