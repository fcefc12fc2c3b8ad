"""Estimate the probability that rows agree in columns by chance, as rounded or discrete ones do.

Columns are taken as independent only among a row's neighbours, which allows for correlation.
"""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy import sparse

from measurand.arrays import Bools, Floats, Ints, multipliers

_SAMPLE_SIZE = 1000
_BLOCK_CELLS = 2**18
# Close pairs are the neighbours that differ in few columns. Estimates need this many of them.
_MIN_CLOSE_PAIRS = 5
_MAX_CLOSE_DIFFERENCES = 4
# A common pattern has variants that differ from each other in at most about this many columns.
_MAX_PATTERN_DIFFERENCES = 10


class Agreement(NamedTuple):
    #: The expected number of a row's neighbours that equal it wherever its partner does.
    expected_counts: Floats
    #: The number of columns in which the row and its partner differ.
    difference_counts: Ints
    #: An upper estimate of the number of pairs of rows that are identical by chance.
    identical_pair_count: float
    #: The expected number of common patterns, which dependent discrete columns repeat by chance.
    pattern_count: float


def estimate_agreement(values: Any, neighbours: Ints, rows: Ints, partners: Ints) -> Agreement:
    """Compare each of ``rows`` with its partner, which is the row itself for an exact duplicate.

    ``values`` holds the distinct rows in pseudorandom order, dense or CSR, and ``neighbours`` the
    indices of their nearest rows.
    """
    row_count, k = neighbours.shape
    column_rates, is_redundant = _estimate_column_rates(values, neighbours)
    # These apply where no neighbour has a row's value. A redundant column always agrees.
    min_rates = np.where(is_redundant, 1, column_rates.clip(max=1 / k))
    expected_counts = np.empty(len(rows))
    difference_counts = np.empty(len(rows), np.int64)
    step = max(1, _BLOCK_CELLS * row_count // max(values.size, 1))
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        differs = values[rows[part]] != values[partners[part]]
        mismatches = _count_mismatches(values, rows[part], neighbours[rows[part]])
        mismatches = mismatches - mismatches * differs
        offsets, columns = mismatches.nonzero()
        rates = np.maximum(1 - mismatches[offsets, columns] / k, min_rates[columns])
        expected_counts[part] = k * np.exp(np.bincount(offsets, np.log(rates), differs.shape[0]))
        difference_counts[part] = differs.sum(axis=1)
    close_rows, differs = _find_closest_pairs(values, neighbours)
    # Chance duplicates arise where the closest pairs do, and ties may be more frequent there.
    close_rows = np.unique(close_rows)
    close_rates = 1 - _count_mismatches(values, close_rows, neighbours[close_rows]).mean(axis=0) / k
    pair_count = _estimate_identical_pairs(differs, np.maximum(column_rates, close_rates))
    return Agreement(
        expected_counts,
        difference_counts,
        pair_count * max(1, row_count / _SAMPLE_SIZE),
        column_rates.min() * min(1, _MAX_PATTERN_DIFFERENCES / differs.sum(axis=1).min()),
    )


def compute_column_ratios(
    values: Any, rows: Ints, partners: Ints, outsiders: Ints, is_category: Bools
) -> Floats:
    """Return how near each row is to its partner, in only the columns where the two differ.

    It is the mean over those columns of their difference, relative to that from the row's
    ``outsiders`` and at most 1. Unlike a distance, it does not depend on the columns' weights.
    """
    offsets, columns = (values[rows] != values[partners]).nonzero()
    if not len(offsets):
        return np.ones(len(rows))
    own_values = values[rows[offsets], columns]
    differences = abs(values[partners[offsets], columns] - own_values)
    references = np.mean(
        [abs(values[others[offsets], columns] - own_values) for others in outsiders.T], axis=0
    )
    ratios = differences / np.maximum(differences, references)
    ratios[is_category[columns]] = 1
    counts = np.bincount(offsets, minlength=len(rows))
    return np.bincount(offsets, ratios, len(rows)) / counts.clip(1)


def _find_closest_pairs(values: Any, neighbours: Ints) -> tuple[Ints, Any]:
    """Return the sampled neighbours that differ in the fewest columns.

    Each pair is given by its first row, and by a row of a CSR mask of those columns.
    """
    sample = neighbours[:_SAMPLE_SIZE]
    own_values = values[: len(sample)]
    counts = np.column_stack([(own_values != values[others]).sum(axis=1) for others in sample.T])
    # Most pairs are listed by both of their rows.
    rows, ranks = (counts <= np.sort(counts, axis=None)[2 * _MIN_CLOSE_PAIRS - 1]).nonzero()
    return rows, sparse.csr_array(values[rows] != values[sample[rows, ranks]])


def _estimate_identical_pairs(differs: Any, rates: Floats) -> float:
    """Extrapolate from the pairs that differ in the most frequent set of columns to identical ones.

    Their ratio is at most the odds of agreement in the coarsest of those columns, which it reaches
    if that column determines the others.
    """
    hashes = differs @ multipliers(differs.shape[1])
    _, first, counts = np.unique(hashes, return_index=True, return_counts=True)
    rate = (differs[first[counts == counts.max()]] * rates).max(axis=1).min()
    return float((1 + counts.max() / 2) * rate / max(1 - rate, 1 / _SAMPLE_SIZE))


def _estimate_column_rates(values: Any, neighbours: Ints) -> tuple[Floats, Bools]:
    """Return the rate at which neighbours agree in each column, and which columns are redundant."""
    sample = neighbours[:_SAMPLE_SIZE]
    own_values = values[: len(sample)]
    agreement_counts = np.full(values.shape[1], 1 / len(neighbours))  # so that no rate is 0
    close_differences = []
    for rank, others in enumerate(sample.T):
        differs = own_values != values[others]
        agreement_counts += len(sample) - differs.sum(axis=0)
        offsets, columns = differs[differs.sum(axis=1) <= _MAX_CLOSE_DIFFERENCES].nonzero()
        close_differences.append([rank * len(sample) + offsets, columns])
    pairs, columns = np.hstack(close_differences)
    is_redundant = _mark_redundant_columns(pairs, columns, agreement_counts)
    pairs, columns = pairs[~is_redundant[columns]], columns[~is_redundant[columns]]
    is_sole = np.bincount(pairs)[pairs] == 1
    for column in np.unique(columns[is_sole]):
        ranks, rows = np.divmod(pairs[is_sole & (columns == column)], len(sample))
        agreement_counts[column] += _estimate_ties(values, column, rows, sample[rows, ranks])
    return agreement_counts / sample.size, is_redundant


def _estimate_ties(values: Any, column: int, rows: Ints, partners: Ints) -> float:
    """Estimate the agreements that are unobservable, as only ``column`` separates the given pairs.

    Equal values are about as frequent as consecutive ones, if the column has repeated values.
    """
    if not isinstance(values, np.ndarray):
        return len(rows)
    levels, codes = np.unique(values[:, column], return_inverse=True)
    consecutive_count = np.count_nonzero(abs(codes[rows] - codes[partners]) == 1)
    return float(consecutive_count * (1 - len(levels) / len(values)))


def _mark_redundant_columns(pairs: Ints, columns: Ints, agreement_counts: Floats) -> Bools:
    """Mark columns that differ only if an unmarked one does, such as the product of two others.

    Each entry of ``pairs`` and ``columns`` is a pair of rows and a column in which they differ.
    """
    is_redundant = np.zeros(len(agreement_counts), bool)
    difference_counts = np.bincount(pairs)
    candidates = np.flatnonzero(np.bincount(columns) >= _MIN_CLOSE_PAIRS)
    for column in candidates[agreement_counts[candidates].argsort(kind="stable")]:
        if difference_counts[own_pairs := pairs[columns == column]].min() > 1:
            is_redundant[column] = True
            difference_counts[own_pairs] -= 1
    return is_redundant


def _count_mismatches(values: Any, rows: Ints, neighbours: Ints) -> Any:
    """Count for each row and column the neighbours that have another value."""
    own_values = values[rows]
    return sum((own_values != values[others]).astype(np.int16) for others in neighbours.T)
