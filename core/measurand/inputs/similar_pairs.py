"""Pairs of similar features, as sparse entries, and the limit on their number."""

from measurand.arrays import Floats, Ints
from measurand.errors import InputError

#: Rows, columns and values of some entries above the diagonal.
Entries = tuple[Ints, Ints, Floats]

MAX_SIMILAR_PAIRS = 50_000_000
#: A correlation exactly at the threshold, such as a duplicate column's at 1, can round below it.
THRESHOLD_TOLERANCE = 1e-14


def check_pair_count(n_pairs: float, threshold: float) -> None:
    if n_pairs > MAX_SIMILAR_PAIRS:
        raise InputError(
            f"At a threshold of {threshold:g}, about {n_pairs:,.0f} pairs of features or more are "
            f"similar; the limit is {MAX_SIMILAR_PAIRS:,}. Raise the threshold, or filter the "
            "features first."
        )
