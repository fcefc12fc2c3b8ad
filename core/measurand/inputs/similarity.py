"""A sparse, thresholded matrix of the similarities between features."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, Literal, Self

import numpy as np
from attrs import frozen
lazy from scipy import sparse
lazy from scipy.sparse import coo_array, csr_array

from measurand.arrays import Floats, Ints
from measurand.errors import InputError, WayOut, format_items
from measurand.inputs.correlation import find_correlated_pairs
from measurand.inputs.identifiers import reject_identifier_columns
from measurand.inputs.similar_pairs import THRESHOLD_TOLERANCE, Entries, check_pair_count
from measurand.inputs.tables import read_table, to_narwhals_frame
from measurand.spec.input import Immutable, intermediate, set_read_only
from measurand.spec.options import Option, Range, validate_choice

THRESHOLD_OPTION = Option("threshold", float, 0.9, Range(0, 1))
# Cosines computed in float32 deviate from 1, and from symmetry, by a few times 1e-7.
_TOLERANCE = 1e-5
_TILE_SIZE = 256
_FROM_DATA_HINT = WayOut("data", in_python="use Similarity.from_data(X)")


@frozen(slots=False, init=False, eq=False, repr=False, getstate_setstate=False)
class Similarity(Immutable):
    """The similarities between features. Only pairs that reach the threshold are stored.

    Parameters
    ----------
    matrix : array, sparse matrix or DataFrame
        Symmetric, with values from 0 to 1. A frame's labels name the features. The diagonal is
        read as 1.
    threshold : float
        The minimum similarity at which two features count as similar.

    Examples
    --------
    >>> import measurand as ms
    >>> ms.Similarity([[1, 0.95, 0.2], [0.95, 1, 0.1], [0.2, 0.1, 1]]).neighbours(0)
    {1: 0.95}
    """

    threshold: float
    feature_names: tuple[str, ...] | None
    #: The similar pairs in both directions, without the diagonal, as the arrays of a CSR matrix.
    indptr: Ints
    indices: Ints
    values: Floats
    #: The floating-point type of the input matrix.
    dtype: np.dtype

    def __init__(self, matrix: Any, threshold: float = 0.9) -> None:
        threshold = THRESHOLD_OPTION.validate_value(threshold)
        matrix, names = (matrix, None) if sparse.issparse(matrix) else _read_dense(matrix)
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
            raise InputError(
                f"A similarity matrix must be square, but this one has shape {matrix.shape}. "
                "To compute similarities from data, ",
                _FROM_DATA_HINT,
                ".",
            )
        n_features = matrix.shape[0]
        if threshold == 0:
            check_pair_count(n_features * (n_features - 1) / 2, threshold)
            # Entries that a sparse matrix omits are similar too.
            matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
        iter_entries = _iter_sparse_entries if sparse.issparse(matrix) else _iter_dense_entries
        self._set_attributes(feature_names=names, dtype=np.result_type(matrix.dtype, 1.0))
        entries = iter_entries(matrix, self._get_cutoff(threshold), names or range(n_features))
        self._store_entries(entries, n_features, threshold)

    @classmethod
    def from_data(
        cls,
        X: Any,
        method: Literal["pearson", "spearman"] = "pearson",
        threshold: float = 0.9,
        *,
        keep: Collection[Any] = (),
    ) -> Self:
        """Find the columns of ``X`` whose absolute correlation is at least ``threshold``.

        The full correlation matrix is never stored. A constant column is similar to nothing.

        Parameters
        ----------
        X : array or DataFrame
            Rows by features, with no missing values.
        method : {"pearson", "spearman"}
            The correlation to use.
        threshold : float
            The minimum absolute correlation at which two features count as similar.
        keep : collection
            Columns that are features although they look like identifiers.

        Examples
        --------
        >>> import measurand as ms
        >>> X = [[0.1, 0.2, 0.9], [0.5, 1.1, 0.8], [0.3, 0.6, 0.1], [0.9, 1.7, 0.6]]
        >>> list(ms.Similarity.from_data(X).neighbours(0))
        [1]
        """
        threshold = THRESHOLD_OPTION.validate_value(threshold)
        use_ranks = validate_choice("method", method, "pearson", "spearman") == "spearman"
        table = read_table(X)
        table.require_complete_numbers("A correlation")
        reject_identifier_columns(X, table, keep)
        self = cls.__new__(cls)
        pairs = find_correlated_pairs(table.columns, threshold, use_ranks)
        self._store_entries(pairs, len(table.names), threshold)
        self._set_attributes(
            feature_names=normalize_feature_names(table.names), dtype=table.columns.dtype
        )
        return self

    def _get_cutoff(self, threshold: float) -> float:
        """Return the minimum value that reaches ``threshold``: 0.9 in float32 is below 0.9."""
        return min(threshold - THRESHOLD_TOLERANCE, float(self.dtype.type(threshold)))

    def _store_entries(self, entries: Iterable[Entries], n_features: int, threshold: float) -> None:
        parts = [(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))]
        count = 0
        for rows, columns, values in entries:
            check_pair_count(count := count + len(values), threshold)
            values = values.clip(threshold, 1)
            parts.append((np.asarray(rows, np.int32), np.asarray(columns, np.int32), values))
        low, high, value = zip(*parts, strict=True)
        coordinates = np.concatenate(low + high), np.concatenate(high + low)
        links = coo_array(
            (np.concatenate(value + value), coordinates), (n_features, n_features)
        ).tocsr()
        self._set_attributes(
            threshold=threshold,
            indptr=links.indptr.astype(np.int32, copy=False),
            indices=links.indices.astype(np.int32, copy=False),
            values=links.data,
        )

    @property
    def n_features(self) -> int:
        return len(self.indptr) - 1

    @property
    @intermediate
    def degrees(self) -> Ints:
        """For each feature, the number of other features similar to it."""
        return np.diff(self.indptr)

    @property
    def links(self) -> csr_array:
        """The similarities that reach the threshold, without the diagonal."""
        return csr_array((self.values, self.indices, self.indptr), (self.n_features,) * 2)

    def neighbours(self, feature: int) -> dict[int, float]:
        """Map each other feature that is similar to this one to its similarity."""
        span = slice(self.indptr[feature], self.indptr[feature + 1])
        return dict(zip(self.indices[span].tolist(), self.values[span].tolist(), strict=True))

    def between(self, first: Collection[int], second: Collection[int]) -> Floats:
        """Return the dense block for two sets of indices, each sorted; 0 under the threshold."""
        column_by_feature = {feature: column for column, feature in enumerate(sorted(second))}
        block = np.zeros((len(first), len(second)))
        for row, feature in enumerate(sorted(first)):
            similar = self.neighbours(feature) | {feature: 1.0}
            for other in similar.keys() & column_by_feature.keys():
                block[row, column_by_feature[other]] = similar[other]
        return block

    @intermediate
    def at(self, threshold: float) -> Similarity:
        """Return the same similarities under a stricter threshold."""
        if threshold < self.threshold:
            raise InputError(
                f"The similarity keeps only pairs of {self.threshold:g} or more. ",
                WayOut("threshold", threshold, f"build it again with {threshold=:g}"),
                ".",
            )
        return self._reindex_features(np.arange(self.n_features), threshold, self.feature_names)

    def aligned(self, names: Sequence[str]) -> Similarity:
        """Return the same similarities with the features in the order of ``names``."""
        own_names = self.feature_names or ()
        index_by_name = {name: index for index, name in enumerate(names)}
        if unmatched := sorted(index_by_name.keys() ^ set(own_names)):
            raise InputError(
                "The similarity and the selections must name the same features, but only one of "
                f"them has {format_items(unmatched)}."
            )
        return self._reindex_features(
            np.array([index_by_name[n] for n in own_names]), self.threshold, tuple(names)
        )

    def _reindex_features(self, new_indices: Ints, threshold: float, names: Any) -> Similarity:
        rows, columns = np.repeat(new_indices, self.degrees), new_indices[self.indices]
        is_kept = (rows < columns) & (self.values >= self._get_cutoff(threshold))
        result = Similarity.__new__(Similarity)
        result._store_entries(
            [(rows[is_kept], columns[is_kept], self.values[is_kept])], self.n_features, threshold
        )
        result._set_attributes(feature_names=names, dtype=self.dtype)
        return result

    def __repr__(self) -> str:
        return (
            f"Similarity(n_features={self.n_features}, threshold={self.threshold:g}, "
            f"similar_pairs={len(self.values) // 2})"
        )


def normalize_feature_names(labels: Iterable[Any]) -> tuple[str, ...] | None:
    """Return labels as distinct names, or None if they are the range index 0, 1, 2, ..."""
    labels = list(labels)
    if labels == list(range(len(labels))):
        return None
    names = tuple(map(str, labels))
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise InputError(f"Feature names must differ, but these repeat: {format_items(repeated)}.")
    return names


def _read_dense(matrix: Any) -> tuple[Any, tuple[str, ...] | None]:
    is_array = isinstance(matrix, np.ndarray) and not np.ma.is_masked(matrix)
    if is_array and matrix.dtype.kind in "biuf":
        return set_read_only(np.asarray(matrix).view()), None
    table = read_table(matrix, "The similarity matrix")
    if table.levels:
        raise InputError(
            f"Column {table.names[min(table.levels)]!r} of the similarity matrix holds text. "
            "Move the features' names to the index, or drop them."
        )
    values = table.columns.T
    names = normalize_feature_names(table.names)
    frame = to_narwhals_frame(matrix)
    row_names = None if frame is None else normalize_feature_names(table.row_names)
    values = _restore_dtype(
        np.asarray(matrix)[0] if frame is None else frame[:, 0].to_numpy(), values
    )
    # If the column labels are strings, a range index means that the rows are unlabelled.
    are_labelled = row_names or not isinstance(table.names[0], str)
    if are_labelled and names != row_names and len(table.names) == len(table.row_names):
        row_by_name = {str(name): row for row, name in enumerate(table.row_names)}
        if not (unmatched := sorted(row_by_name.keys() ^ set(map(str, table.names)))):
            return values[[row_by_name[str(name)] for name in table.names]], names
        if names and row_names:
            raise InputError(
                "The rows and columns of the similarity matrix must have the same labels, but "
                f"only one side has {format_items(unmatched)}."
            )
    return values, names or row_names


def _restore_dtype(sample: np.ndarray, values: Floats) -> Any:
    """Downcast ``values`` to the float32 or float16 type of ``sample``, if that is lossless."""
    if sample.dtype not in (np.single, np.half):
        return values
    narrowed = values.astype(sample.dtype)
    return narrowed if np.array_equal(narrowed, values, equal_nan=True) else values


def _iter_dense_entries(matrix: Any, cutoff: float, names: Sequence[Any]) -> Iterator[Entries]:
    for row_start in range(0, len(matrix), _TILE_SIZE):
        for column_start in range(row_start, len(matrix), _TILE_SIZE):
            tile_rows, tile_columns = (
                slice(row_start, row_start + _TILE_SIZE),
                slice(column_start, column_start + _TILE_SIZE),
            )
            upper = np.array(matrix[tile_rows, tile_columns], float, order="C")
            lower = np.array(matrix[tile_columns, tile_rows].T, float, order="C")
            if row_start == column_start:
                for tile in upper, lower:
                    np.fill_diagonal(tile, np.nan_to_num(tile.diagonal()))
            if (invalid_index := _find_first_invalid(upper, lower)) is not None:
                row, column = divmod(invalid_index, upper.shape[1])
                pair = names[row_start + row], names[column_start + column]
                raise _build_entry_error(pair, upper.flat[invalid_index], lower.flat[invalid_index])
            upper += lower
            rows, columns = np.divmod(np.flatnonzero(_is_similar(upper, cutoff)), upper.shape[1])
            is_upper = row_start + rows < column_start + columns
            rows, columns = rows[is_upper], columns[is_upper]
            yield row_start + rows, column_start + columns, upper[rows, columns] / 2


def _iter_sparse_entries(matrix: Any, cutoff: float, names: Sequence[Any]) -> Iterator[Entries]:
    entries = matrix.tocoo()
    size = matrix.shape[0]
    low, high = np.minimum(entries.row, entries.col), np.maximum(entries.row, entries.col)
    pairs, pair_indices = np.unique(low.astype(np.int64) * size + high, return_inverse=True)
    upper, lower = (
        np.bincount(pair_indices[side], entries.data[side], len(pairs))
        for side in (entries.row <= entries.col, entries.row >= entries.col)
    )
    rows, columns = np.divmod(pairs, size)
    is_nan_diagonal = (rows == columns) & np.isnan(upper)
    upper[is_nan_diagonal] = lower[is_nan_diagonal] = 0
    if (invalid_index := _find_first_invalid(upper, lower)) is not None:
        raise _build_entry_error(
            (names[rows[invalid_index]], names[columns[invalid_index]]),
            upper[invalid_index],
            lower[invalid_index],
        )
    is_kept = _is_similar(upper + lower, cutoff) & (rows < columns)
    yield rows[is_kept], columns[is_kept], (upper + lower)[is_kept] / 2


def _is_similar(pair_sums: Any, cutoff: float) -> Any:
    """Mark where the mean of s[i, j] and s[j, i] reaches ``cutoff``. Tiny negatives count as 0."""
    return pair_sums >= (2 * cutoff if cutoff > 0 else -np.inf)


def _find_first_invalid(upper: Any, lower: Any) -> int | None:
    with np.errstate(invalid="ignore"):
        is_valid = (abs(upper - lower) <= _TOLERANCE) & (upper >= -_TOLERANCE)
    is_valid &= upper <= 1 + _TOLERANCE
    return None if is_valid.all() else int(is_valid.argmin())


def _build_entry_error(pair: tuple[Any, Any], value: float, transposed: float) -> InputError:
    subject = f"The similarity of features {pair[0]!r} and {pair[1]!r} is"
    if np.isnan([value, transposed]).any():
        return InputError(
            f"{subject} NaN. If the matrix holds one triangle, mirror that. A constant column has "
            "no correlation: set its entries to 0, or ",
            _FROM_DATA_HINT,
            ".",
        )
    if (minimum := min(value, transposed)) < -_TOLERANCE:
        return InputError(
            f"{subject} negative ({minimum:g}). For correlations, use absolute values."
        )
    if (maximum := max(value, transposed)) > 1 + _TOLERANCE:
        return InputError(f"{subject} {maximum:g}. Scale similarities to lie from 0 to 1.")
    return InputError(
        f"{subject} {value:g}, but the transposed entry is {transposed:g}. The matrix must be "
        "symmetric; if it holds one triangle, mirror that."
    )
