import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.classification import HO_BASU, NEIGHBOURHOOD


@ms.measure(like=NEIGHBOURHOOD, source=HO_BASU)
def t1(data: ms.ClassificationData) -> ms.Score:
    """Fraction of spheres that cover the data.

    Spheres / n. A row's radius is half its enemy's distance if the two are each other's enemies,
    else that distance minus the enemy's radius. In order of decreasing radius, each row not yet
    covered adds a sphere and covers the rows strictly inside it.

    High: The classes are fragmented.
    Caution: With many features a sphere covers only its own row, so it nears 1 even on easy data.
    """
    is_centre = geometry.is_sphere_centre(data)
    return ms.Score(is_centre.mean(), per_row=is_centre)
