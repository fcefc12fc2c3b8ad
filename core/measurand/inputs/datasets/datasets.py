"""The features and target of a dataset, for both tasks."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from attrs import frozen

from measurand.arrays import Floats, Ints, number_by_first_row
from measurand.errors import InputError
from measurand.inputs.datasets import extreme_values, row_hashing
from measurand.inputs.datasets.design_columns import (
    check_group_count,
    extract_design_columns,
    read_design_codes,
)
from measurand.inputs.datasets.distance_matrix import read_distance_matrix, reject_distance_matrix
from measurand.inputs.datasets.features import Features
from measurand.inputs.datasets.metrics import Metric, get_metric_name, validate_metric
from measurand.inputs.datasets.replicates import DatasetReplicates, rescale_dataset
from measurand.inputs.datasets.storage import read_features
from measurand.inputs.datasets.targets import require_same_rows
from measurand.inputs.design import DESIGN_PARAMETERS, SINGLETON_GROUPS_NOTE, Design, encode_labels
from measurand.inputs.identifiers import reject_design_columns
from measurand.inputs.permutation import TargetPermuter
from measurand.inputs.tables import Table
from measurand.spec.input import Direction, intermediate, share_intermediates
from measurand.spec.options import Option
from measurand.spec.subsets import Subsets

Missing = Literal["error", "drop", "impute"]
_NORMALIZE_OPTION = Option("normalize", bool, True)


@frozen(slots=False, init=False, eq=False, repr=False, getstate_setstate=False)
class Dataset(Features):  # type: ignore[override]
    """The base of `ClassificationData` and `RegressionData`.

    Rows are in the caller's order, and constant columns are left out.

    Examples
    --------
    >>> import measurand as ms
    >>> data = ms.RegressionData([[0.0, 7], [4.0, 7], [1.0, 7]], [1.5, 2.0, 9.0])
    >>> isinstance(data, ms.Dataset), data.X.tolist()
    (True, [[0.0], [1.0], [0.25]])
    """

    higher_is: ClassVar[str] = "harder"
    lower_is: ClassVar[str] = "easier"
    best: ClassVar[Direction | None] = "low"

    y: np.ndarray
    #: The offset and the factor that convert a numeric `y` to the caller's units.
    target_scale: tuple[float, float]
    design: Design

    def _initialize_dataset(
        self,
        X: Any,
        y: Any,
        target: Floats,
        design_arguments: Mapping[str, Any],
        *,
        missing: Missing,
        metric: Metric | None,
        default_metric: str,
        normalize: bool | None,
        distances: Any,
        categorical: Collection[Any],
        keep: Collection[Any],
    ) -> Floats:
        """Validate and set the features and the design. Return the target of the kept rows."""
        if normalize is not None:
            normalize = _NORMALIZE_OPTION.validate_value(normalize)
        self._set_attributes(normalize=normalize is not False, target_scale=(0.0, 1.0))
        if metric is not None:
            validate_metric(metric, default_metric, distances is not None)
        require_same_rows(X, y)
        X, design_columns = extract_design_columns(X, design_arguments)
        if X is not None:
            table = read_features(X, categorical)
            if metric is None and distances is None:
                reject_distance_matrix(table, default_metric)
            reject_design_columns(X, table, keep, design_columns)
        elif distances is None:
            raise InputError("X is None. Give the features as X, or a matrix as distances=.")
        else:
            table = Table(np.empty((0, len(target))), (), range(len(target)), {}, set())
        if len(target) != table.columns.shape[1]:
            raise InputError(f"X has {table.columns.shape[1]} rows, but y has {len(target)}.")
        if distances is not None:
            matrix = read_distance_matrix(distances, len(target), {"X": X, "y": y} | design_columns)
            distances = matrix.columns
            if isinstance(table.row_names, range):
                table = table._replace(row_names=matrix.row_names)
        codes = read_design_codes(design_columns, len(target), allow_missing=missing == "drop")
        is_labelled = np.isfinite([target, *codes.values()]).all(axis=0)
        rows = self._initialize_features(
            table, is_labelled, missing, metric, default_metric, normalize, distances
        )
        self._set_attributes(design=Design.from_codes(**{n: c[rows] for n, c in codes.items()}))
        if "groups" in codes and self.groups is None:
            self._set_attributes(notes=(*self.notes, SINGLETON_GROUPS_NOTE))
        return target[rows]

    @property
    def groups(self) -> Ints | None:
        """The index of each row's group, or None if the rows are independent."""
        return self.design.groups

    @property
    def batches(self) -> Ints | None:
        """The index of each row's batch, or None."""
        return self.design.batches

    @property
    def time(self) -> Ints | None:
        """The rank of each row's time among the distinct times, or None."""
        return self.design.time

    @property
    def n_groups(self) -> int:
        """The number of groups. Without `groups`, each row is one."""
        return self.n_rows if self.groups is None else int(self.groups.max()) + 1

    @property
    def is_exchangeable(self) -> bool:
        return not self.design.get_codes()

    @property
    def unscaled_y(self) -> Floats:
        """A numeric `y` in the caller's units, up to rounding error."""
        offset, factor = self.target_scale
        return np.asarray(offset + factor * self.y)

    @property
    @intermediate
    def extreme_cells(self) -> tuple[extreme_values.ExtremeCells, ...]:
        """The cells that compress the scale of their column: an entry for each such column."""
        return extreme_values.find_extreme_features(self) + extreme_values.find_extreme_targets(
            self
        )

    def clip_extreme_cells(self) -> Self:
        """Return the dataset with extreme feature cells clipped to the range of the other cells.

        Its columns are rescaled, and its target is unchanged. Without such cells it is ``self``.
        """
        return self._clip_features() if extreme_values.find_extreme_features(self) else self

    @intermediate
    def _clip_features(self) -> Self:
        clipped: Self = extreme_values.clip_extreme_features(self)
        if clipped.y is self.y:
            return clipped
        return share_intermediates(clipped._copy_fields(y=self.y), clipped)

    def with_groups(self, groups: Any) -> Self:
        """Return the same dataset with a group label for each of its rows."""
        return self._replace_design(groups=encode_labels(groups, "groups", self.n_rows))

    def with_target(self, y: Any) -> Self:
        """Return the same dataset with another target, in the codes or scale of `y`."""
        y = np.array(y)
        is_valid = y.shape == self.y.shape and y.dtype.kind in "biuf" and np.isfinite(y).all()
        if not is_valid or (self.y.dtype.kind != "f" and set(y) != set(self.y)):
            raise InputError(
                f"y needs {self.n_rows} finite numbers. For classes, it needs each index of the "
                "attribute y, and no other."
            )
        return self._copy_fields(y=y.astype(self.y.dtype))

    def describe_mismatch(self, draw: Self) -> str | None:
        metric = self.summary().get("metric")
        if metric != draw.summary().get("metric"):
            return f"a dataset with the metric {metric}: use with_target, or metric=data.metric"
        return super().describe_mismatch(draw)

    def with_time(self, time: Any) -> Self:
        """Return the same dataset with a time for each of its rows."""
        return self._replace_design(**read_design_codes({"time": time}, self.n_rows, False))

    def _replace_design(self, **codes: np.ndarray) -> Self:
        data = self._copy_with(design=Design.from_codes(**self.design.get_codes() | codes))
        data._check_groups()
        return data

    def _check_groups(self) -> None:
        check_group_count(self.design, None if self.y.dtype.kind == "f" else self.y)

    @property
    def n_units(self) -> int:
        return self.n_rows

    def take(self, positions: Ints) -> Self:
        """Return the rows at ``positions``, with the metric and scaling of the full dataset."""
        try:
            rows = np.arange(self.n_rows)[np.asarray(positions)]
        except IndexError:
            raise InputError(f"Pass positions of rows, from 0 to {self.n_rows - 1}.") from None
        if rows.ndim != 1 or len(rows) < 2 or np.bincount(rows).max() > 1:
            raise InputError("Take two or more rows, each once: a repeat is its own neighbour.")
        fields = self._get_feature_fields(rows) | self._get_target_fields(rows)
        if (design := self.design.take(rows)).groups is not None and not design.groups.any():
            raise InputError("These rows belong to one of the groups. Take rows of two or more.")
        return self._copy_fields(**fields, design=design)

    def _get_target_fields(self, rows: Ints) -> dict[str, Any]:
        if np.ptp(y := self.y[rows]) == 0:
            raise InputError("The target is the same in all of these rows.")
        return {"y": y}

    def at_random(self, rng: np.random.Generator) -> Self:
        """Return the same features with the target permuted, as far as the design allows."""
        y = np.empty_like(self.y)
        order = self._canonical_order
        y[order] = self.y[order[self._permuter.draw_sources(rng)]]
        return self._copy_fields(y=y)

    @property
    @intermediate
    def _permuter(self) -> TargetPermuter:
        order = self._canonical_order
        return TargetPermuter(self.design.take(order), self.y[order])

    @property
    @intermediate
    def _canonical_order(self) -> Ints:
        """The row indices in an order that does not depend on the caller's."""
        return self.row_keys.argsort()

    @property
    def default_draws(self) -> int:
        """The number of draws that allows a p-value of 0.01, or of 0.05 where each is costly."""
        return 99 if self.n_rows * self.n_features < 50_000 and self.n_rows < 2_000 else 19

    def subsets(self, rng: np.random.Generator) -> Subsets:
        return DatasetReplicates.draw_for_rows(self._canonical_order, self.design, self.y, rng)

    def sample(self, size: int, rng: np.random.Generator) -> Ints:
        """Return random rows: whole groups if there are any, or else a window of time."""
        rows = rng.permutation(self._canonical_order)
        if self.groups is not None:
            # Ordering the groups by their first rows would favour the large ones.
            priorities = rng.permutation(self.n_groups)[number_by_first_row(self.groups[rows])]
            rows = rows[priorities.argsort(kind="stable")]
        elif self.time is not None:
            start = rng.integers(max(self.n_rows - size, 0) + 1)
            rows = rows[self.time[rows].argsort(kind="stable")][start:]
        return np.sort(rows[:size])

    def downsample(self, size: int, rng: np.random.Generator) -> Self:
        # Fewer rows have narrower ranges.
        return cast(Self, rescale_dataset(super().downsample(size, rng)))

    def require_pairing(self, other: Self) -> None:
        if self.n_rows != other.n_rows:
            raise InputError(f"Cannot pair {self.n_rows} rows with {other.n_rows}.")
        for name in DESIGN_PARAMETERS:
            if not _have_same_partition(getattr(self, name), getattr(other, name)):
                raise InputError(f"Cannot pair these rows: give both datasets the same {name}.")
        # Rows that were dropped or reordered on one side would be paired with unrelated rows.
        names = [list(data.row_names) for data in (self, other)]
        if names[0] == names[1]:
            return
        # If one side has a range index, only the targets can confirm that the rows match.
        is_unnamed = list(range(self.n_rows)) in names and set(names[0]) != set(names[1])
        if not (is_unnamed and np.allclose(self.y, other.y)):
            raise InputError("Cannot pair these rows: their names differ, or are in another order.")

    @property
    @intermediate
    def row_keys(self) -> Ints:
        """A distinct odd integer for each row, from its content, by which to break ties."""
        return row_hashing.compute_row_keys(self)

    def labels(self, axis: str) -> Sequence[Any] | None:
        return self.feature_names if axis == "feature" else {"row": self.row_names}.get(axis)

    def summary(self) -> dict[str, Any]:
        counts = {
            "n_times" if name == "time" else f"n_{name}": int(codes.max()) + 1
            for name, codes in self.design.get_codes().items()
        }
        settings: dict[str, Any] = {}
        if self.dissimilarity and self.metric is not None:
            settings["metric_columns"] = "scaled" if self.dissimilarity.is_scaled else "unscaled"
        return {
            "n_rows": self.n_rows,
            **counts,
            "n_columns": len(self.column_names) + self.n_constant,
            "metric": get_metric_name(self.metric),
            **settings,
            "normalize": self.normalize,
            "missing": self.missing,
        } | (
            {"categorical": [str(self.column_names[j]) for j in self.levels]} if self.levels else {}
        )


def _have_same_partition(first: Ints | None, second: Ints | None) -> bool:
    if first is None or second is None:
        return first is second
    return bool(np.unique([first, second], axis=1).shape[1] == first.max() + 1 == second.max() + 1)
