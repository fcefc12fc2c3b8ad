import numpy as np

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.classification import HO_BASU, NEIGHBOURHOOD


@ms.measure(like=NEIGHBOURHOOD, source=HO_BASU)
def n2(data: ms.ClassificationData) -> ms.Score:
    """Ratio of distances within and between classes.

    I / (I + E). I sums each row's distance to the nearest row of its class, and E sums the
    distances to the enemies. Rows alone in their class are left out.

    High: Near 0.5, other classes are as close as a row's own.
    Caution: With many features distances concentrate, so it nears 0.5 even if a few separate the
    classes.
    """
    within, between = geometry.friends(data).distances, geometry.enemies(data).distances
    has_both = np.isfinite(within + between)
    within, both = (np.where(has_both, distances, 0) for distances in (within, within + between))
    if not (total := both[has_both].sum()):
        unit = "row" if data.groups is None else "group"
        raise ms.Undefined(f"Each {unit} is alone in its class, or has copies in two classes.")
    per_class = np.bincount(data.y, within) / np.bincount(data.y, both)
    return ms.Score(within[has_both].sum() / total, per_row=within / both, per_class=per_class)
