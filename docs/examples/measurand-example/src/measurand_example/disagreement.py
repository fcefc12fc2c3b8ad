from typing import Annotated

import measurand as ms
from measurand_complexity import geometry


@ms.measure(bounds=(0, 1), group="neighbourhood")
def disagreement(
    data: ms.ClassificationData, k: Annotated[int, ms.Range(1), "the number of neighbours"] = 3
) -> ms.Score:
    """Disagreeing neighbours.

    The share of a row's k nearest rows that are of another class, averaged over the rows.
    """
    if k >= data.n_rows:
        raise ms.Undefined(f"A row has only {data.n_rows - 1} neighbours, but {k=}.")
    nearest = geometry.neighbours(data, k).rows
    by_row = (data.y[nearest] != data.y[:, None]).mean(axis=1)
    return ms.Score(by_row.mean(), per_row=by_row)
