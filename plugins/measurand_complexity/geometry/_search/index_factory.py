"""Build and cache the search indexes of a dataset."""

import numpy as np

import measurand as ms
from measurand_complexity.geometry._search.deduplicating_index import DeduplicatingIndex
from measurand_complexity.geometry._search.general_index import GeneralIndex
from measurand_complexity.geometry._search.index import Index
from measurand_complexity.geometry._search.matrix_index import MatrixIndex
from measurand_complexity.geometry._search.space import (
    GeneralSpace,
    Space,
    SparseSpace,
    ZeroRowSpace,
    get_space,
)
from measurand_complexity.geometry._search.sparse_index import SparseIndex
from measurand_complexity.geometry._search.zero_row_index import ZeroRowIndex

# Among so few tiles, bounding boxes would prune almost nothing.
_MAX_MATRIX_ROWS = 256
_INDEX_TYPES: dict[type[Space], type[Index]] = {
    Space: DeduplicatingIndex,
    GeneralSpace: GeneralIndex,
    SparseSpace: SparseIndex,
    ZeroRowSpace: ZeroRowIndex,
}


@ms.shared_with_draws
def get_index(data: ms.Dataset) -> Index:
    space = get_space(data)
    is_small = type(space) is Space and data.n_rows <= _MAX_MATRIX_ROWS
    index_type = MatrixIndex if is_small else _INDEX_TYPES[type(space)]
    return index_type.from_space(space, groups=data.groups)


@ms.intermediate
def get_class_indexes(data: ms.ClassificationData) -> tuple[Index, ...]:
    """Return an index for each class."""
    index = get_index(data)
    rows_by_class = index.rows[np.argsort(data.y[index.rows], kind="stable")]
    return tuple(map(index.build_subindex, np.split(rows_by_class, data.class_sizes.cumsum()[:-1])))
