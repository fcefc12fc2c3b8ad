"""A dataset with a numeric target."""

from collections.abc import Collection
from typing import Any, ClassVar

from measurand.arrays import Floats
from measurand.errors import InputError
from measurand.inputs.datasets.datasets import Dataset, Missing
from measurand.inputs.datasets.metrics import Metric
from measurand.inputs.datasets.replicates import scale_target
from measurand.inputs.datasets.targets import read_numbers
from measurand.inputs.scaling import check_value_range, is_constant


class RegressionData(Dataset):
    """A dataset with a numeric target.

    Parameters
    ----------
    X : array, sparse matrix or DataFrame
        Rows by features. It can be None if ``distances`` is given.
    y : array or Series
        The target of each row.
    normalize : bool, optional
        Whether to scale each column and ``y`` to [0, 1], as by default. The cosine scales rows and
        not columns. A callable, and a metric such as "correlation", get scaled columns only if
        this is True.
    metric : str or callable, optional
        The distance between rows: by default Euclidean, or the cosine if they have unit length.
        It can be any metric of ``scipy.spatial.distance.cdist``, or a function of two rows.
    distances : array or DataFrame, optional
        Instead of ``metric``: the distances between all rows, square or condensed.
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
    >>> from sklearn.datasets import load_diabetes
    >>> data = ms.RegressionData(*load_diabetes(return_X_y=True, as_frame=True))
    >>> ms.evaluate("c1", data).per_feature.idxmax()
    's5'
    """

    family: ClassVar[str] = "regression"
    invariant_to: ClassVar[tuple[str, ...]] = ("row order",)

    y: Floats

    def __init__(
        self,
        X: Any,
        y: Any,
        normalize: bool | None = None,
        missing: Missing = "error",
        *,
        metric: Metric | None = None,
        distances: Any = None,
        categorical: Collection[Any] = (),
        keep: Collection[Any] = (),
        groups: Any = None,
        batches: Any = None,
        time: Any = None,
    ) -> None:
        target = self._initialize_dataset(
            X,
            y,
            read_numbers(y),
            {"groups": groups, "batches": batches, "time": time},
            missing=missing,
            metric=metric,
            default_metric="euclidean",
            normalize=normalize,
            distances=distances,
            categorical=categorical,
            keep=keep,
        )
        low, high = target.min(keepdims=True), target.max(keepdims=True)
        if not (varies := ~is_constant(target[None], low, high)):
            raise InputError(
                f"The target is constant ({target[0]:g}): there is nothing to predict."
            )
        check_value_range(low, high, varies, lambda _: "The target")
        self._set_attributes(y=target)
        self._set_attributes(**scale_target(self))
        self._check_groups()
