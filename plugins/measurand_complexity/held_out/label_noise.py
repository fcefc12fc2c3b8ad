import numpy as np

import measurand as ms
from measurand_complexity.classification import INVARIANCES
from measurand_complexity.numerics.row_scores import compute_class_means
from measurand_complexity.numerics.suspect_labels import find_suspect_labels


@ms.measure(
    group="labels",
    on_request=True,
    invariant_to=INVARIANCES,
    bounds=(0, 1),
    correction="refused",
    interval=False,
    source="Our own extension of the noise model; Bootkrajang and Kabán (2012), "
    "doi:10.1007/978-3-642-33460-3_15",
)
def label_noise(data: ms.ClassificationData) -> ms.Score:
    """Fraction of suspect labels.

    The fraction of rows whose label is more probably wrong than right, given held-out predictions
    and the nearest rows. `per_row` is that probability, and `suspects` lists the rows.

    High: Many labels contradict confident predictions.
    Caution: Where classes overlap heavily, wrong labels cannot be distinguished from correct ones.
    """
    labels = find_suspect_labels(data)
    return ms.Score(
        labels.is_suspect.mean(),
        per_row=labels.doubts,
        per_class=compute_class_means(data, labels.is_suspect),
        suggested_class=np.where(labels.is_suspect, labels.rivals, np.nan),
    )
