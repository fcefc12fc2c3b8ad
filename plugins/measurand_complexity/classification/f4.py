import measurand as ms
from measurand_complexity.classification import EXTREMES, ORRIOLS_PUIG
from measurand_complexity.numerics.class_statistics import (
    average_pair_values,
    check_class_count,
    map_class_pairs,
)
from measurand_complexity.numerics.feature_overlap import (
    build_class_sorter,
    compute_remaining_fraction,
)
from measurand_complexity.numerics.shared_values import build_shared_value_counter


@ms.measure(like=EXTREMES, source=ORRIOLS_PUIG, sensitive_to=())
def f4(data: ms.ClassificationData) -> ms.Score:
    """Collective feature efficiency.

    The mean over pairs of classes of the fraction of their rows left after repeatedly keeping only
    those in the overlap of the unused feature that keeps fewest.

    High: Even in sequence, the features separate few rows.
    Caution: Each feature removes a few rows by chance, so with many of them noise scores 0.
    """
    check_class_count(data)  # fail before the expensive sort
    count_shared_values = build_shared_value_counter(data)
    sort_class = build_class_sorter(data)

    def score_pair(a: int, b: int) -> float:
        # A feature in which the classes share no value removes a row for as long as both have one.
        n_untied_features = len(data.feature_names) - count_shared_values(a, b)
        if n_untied_features >= data.class_sizes[a] + data.class_sizes[b]:
            return 0.0
        return compute_remaining_fraction(sort_class(a), sort_class(b))

    return average_pair_values(map_class_pairs(data, score_pair, cell_ns=4))
