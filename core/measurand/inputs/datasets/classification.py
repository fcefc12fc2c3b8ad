"""A dataset with class labels."""

from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from attrs import frozen

from measurand.arrays import Ints
from measurand.errors import InputError
from measurand.inputs.cells import MISSING_MARKER
from measurand.inputs.datasets import row_hashing
from measurand.inputs.datasets.datasets import Dataset, Missing
from measurand.inputs.datasets.metrics import Metric
from measurand.inputs.datasets.targets import read_labels
from measurand.spec.input import intermediate


@frozen(slots=False, init=False, eq=False, repr=False, getstate_setstate=False)
class ClassificationData(Dataset):  # type: ignore[override]
    """A dataset with class labels.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
        Rows by features. It can be None if ``distances`` is given.
    y : array or Series
        The label of each row, of any type. The attribute ``y`` holds its index in ``classes``.
    metric : str or callable, optional
        The distance between rows: by default "gower", or the cosine if they have unit length.
        It can be any metric of ``scipy.spatial.distance.cdist``, or a function of two rows.
    distances : array or DataFrame, optional
        Instead of ``metric``: the distances between all rows, square or condensed.
    normalize : bool, optional
        Whether to scale each column to [0, 1], as by default. The cosine scales rows and not
        columns. A callable, and a metric such as "correlation", get scaled columns only if this
        is True.
    missing : {"error", "drop", "impute"}
        What to do with NaN, None and infinity.
    categorical : collection
        Columns to take as categories, whatever they hold.
    keep : collection
        Columns that are features although they look like identifiers.
    groups, batches, time : array or column name, optional
        For each row: the independent unit that it belongs to, such as its patient; its batch, such
        as a site or a plate; its time, as a number or a date. A named column is no feature.

    Examples
    --------
    >>> import measurand as ms
    >>> data = ms.ClassificationData([[0.1], [0.9], [0.2], [0.8]], ["well", "ill", "well", "ill"])
    >>> data.classes, ms.evaluate("n3", data).value
    (('ill', 'well'), 0.0)
    """

    family: ClassVar[str] = "classification"
    invariant_to: ClassVar[tuple[str, ...]] = ("row order", "label coding")

    y: Ints
    classes: tuple[Any, ...]

    def __init__(
        self,
        X: Any,
        y: Any,
        metric: Metric | None = None,
        missing: Missing = "error",
        *,
        normalize: bool | None = None,
        distances: Any = None,
        categorical: Collection[Any] = (),
        keep: Collection[Any] = (),
        groups: Any = None,
        batches: Any = None,
        time: Any = None,
    ) -> None:
        codes, labels = read_labels(y)
        codes = self._initialize_dataset(
            X,
            y,
            codes,
            {"groups": groups, "batches": batches, "time": time},
            missing=missing,
            metric=metric,
            default_metric="gower",
            normalize=normalize,
            distances=distances,
            categorical=categorical,
            keep=keep,
        )
        y, used_codes = _compact_codes(codes.astype(np.int64))
        classes = tuple(labels[code] for code in used_codes)
        if len(classes) < 2:
            raise InputError(f"The target has only one class, {classes[0]!r}; two are needed.")
        self._set_attributes(y=y, classes=classes)
        self._check_groups()
        if MISSING_MARKER in classes:
            self._set_attributes(
                notes=(*self.notes, f"Took {MISSING_MARKER!r} as a class, not as missing.")
            )

    @property
    @intermediate
    def class_sizes(self) -> Ints:
        return np.bincount(self.y)

    @property
    @intermediate
    def class_rows(self) -> tuple[Ints, ...]:
        """The row indices of each class."""
        return tuple(np.split(np.argsort(self.y, kind="stable"), self.class_sizes.cumsum()[:-1]))

    @property
    @intermediate
    def class_ranks(self) -> Ints:
        """Each class's rank in an order that depends on its rows, not on its label."""
        return row_hashing.compute_class_ranks(self)

    def _get_target_fields(self, rows: Ints) -> dict[str, Any]:
        y, used_codes = _compact_codes(super()._get_target_fields(rows)["y"])
        return {"y": y, "classes": tuple(self.classes[code] for code in used_codes)}

    def labels(self, axis: str) -> Sequence[Any] | None:
        if axis == "class":
            return list(self.classes)
        if axis == "class_pair":
            return list(combinations(self.classes, 2))
        return super().labels(axis)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"n_classes": len(self.classes)}


def _compact_codes(codes: Ints) -> tuple[Ints, list[int]]:
    """Return consecutive codes from 0, and the original codes that occur."""
    is_used = np.bincount(codes) > 0
    used_codes: list[int] = np.flatnonzero(is_used).tolist()
    return codes if len(used_codes) == len(is_used) else (is_used.cumsum() - 1)[codes], used_codes
