import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.hardness import ARRUDA, HARDNESS
from measurand_complexity.numerics.row_scores import average_row_values


@ms.measure(like=HARDNESS, source=ARRUDA)
def usefulness(data: ms.ClassificationData) -> ms.Score:
    """Fraction of a row's class whose local sets miss it.

    The mean of 1 − u/n_y, where u counts the other rows that are strictly nearer to a row than to
    their enemy.

    High: Few rows of its class lie close to a row. Despite the name, that is hard.
    Caution: Its mean is that of `local_set` plus classes/rows, so only `per_row` adds information.
    """
    class_sizes = 1 + geometry.count_eligible_classmates(data)
    return average_row_values(data, 1 - geometry.count_holders(data) / class_sizes)
