"""Adapters for the cases in which scikit-learn's metadata routing does not deliver groups."""

from contextlib import suppress
from typing import Any

from attrs import frozen
lazy from sklearn.base import is_classifier
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.model_selection import GroupKFold
lazy from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)

from measurand.selection.grouped_folds import consumes_groups
from measurand.selection.mixins import EstimatorMixin, add_mixin


@frozen(eq=False)
class BoundGroupsSplitter:
    """A splitter with default ``groups``, for an estimator whose rows are known beforehand."""

    cv: Any
    groups: Any

    def get_metadata_routing(self) -> Any:
        return self.cv.get_metadata_routing()

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        return self.cv.split(X, y, self.groups if groups is None else groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> Any:
        return self.cv.get_n_splits(X, y, self.groups if groups is None else groups)


class RequestGroupsMixin(EstimatorMixin):
    """For the estimator of a search, since only some points of the grid may consume groups."""

    def get_metadata_routing(self) -> Any:
        routing = super().get_metadata_routing()  # type: ignore[misc]
        if not isinstance(routing, MetadataRouter):
            routing.fit.add_request(param="groups", alias=True)
            return routing
        mapping = MethodMapping().add(caller="fit", callee="split")
        return routing.add(unused_splitter=GroupKFold(), method_mapping=mapping)


class BindGroupsMixin(RequestGroupsMixin):
    """For an estimator that does not route groups to its own ``cv``, such as stacking."""

    def fit(self: Any, X: Any, y: Any = None, **params: Any) -> Any:
        cv = self.cv
        groups = params.pop("groups", None) if get_router(self) is None else params.get("groups")
        self.cv = BoundGroupsSplitter(cv, groups)
        try:
            return super().fit(X, y, **params)  # type: ignore[misc]
        finally:
            self.cv = cv


class _DiscardGroupsMixin(EstimatorMixin):
    """For the final estimator of stacking, which gets all metadata whatever it requests."""

    def fit(self, X: Any, y: Any, **params: Any) -> Any:
        params.pop("groups", None)
        return super().fit(X, y, **params)  # type: ignore[misc]


def get_router(step: Any) -> Any:
    """Return the MetadataRouter of a meta-estimator, or None for any other step."""
    routing = get_routing_for_object(step)
    return routing if isinstance(routing, MetadataRouter) else None


def accepts_groups(step: Any) -> bool:
    """Return whether metadata routing takes ``groups`` from the step's fit to any consumer."""
    with suppress(TypeError, NotImplementedError):
        if (router := get_router(step)) is None:
            return consumes_groups(step, "fit")
        # MetadataRouter.consumes overlooks what fit_transform passes on to fit.
        router.validate_metadata(method="fit_transform", params={"groups": True})
        return True
    return False


def adapt_final_estimator(stacking: Any) -> None:
    if stacking.final_estimator is None and is_classifier(stacking):
        stacking.final_estimator = LogisticRegression()  # its default
    if stacking.final_estimator is not None and not accepts_groups(stacking.final_estimator):
        add_mixin(stacking.final_estimator, _DiscardGroupsMixin)
