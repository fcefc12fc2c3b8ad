"""Route ``groups`` to each step that splits the train rows again."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

lazy from sklearn import config_context, get_config
lazy from sklearn.utils.metadata_routing import get_routing_for_object

from measurand.errors import InputError
from measurand.selection.estimator_factory import unwrap_function
from measurand.selection.estimators import (
    GRID_PARAMETERS,
    get_unset_parameters,
    is_cross_validating,
    is_estimator,
    is_from_sklearn,
    iter_components,
    iter_grid_variants,
)
from measurand.selection.grouped_folds import consumes_groups, install_group_aware_splitters
from measurand.selection.mixins import add_mixin
from measurand.selection.routing_adapters import (
    BindGroupsMixin,
    BoundGroupsSplitter,
    RequestGroupsMixin,
    accepts_groups,
    adapt_final_estimator,
    get_router,
)

#: Without metadata routing, these forward their fit parameters to their estimator.
_PARAMETER_FORWARDING_ESTIMATORS = ("RFE", "SelectFromModel", "TransformedTargetRegressor")
#: These fit their sub-estimators on the same rows that they get, as a pipeline does.
_ROW_PRESERVING_ESTIMATORS = (
    *_PARAMETER_FORWARDING_ESTIMATORS,
    *("ColumnTransformer", "FeatureUnion", "FixedThresholdClassifier", "OneVsRestClassifier"),
    *("MultiOutputClassifier", "MultiOutputRegressor", "VotingClassifier", "VotingRegressor"),
)


class _GroupsRoute(NamedTuple):
    #: From the outermost estimator to the consumer of the groups.
    steps: list[Any]
    #: The fit parameter that reaches the consumer without metadata routing, if there is one.
    keyword: str | None
    #: Whether the last step has a ``cv`` and gets the same rows as the first.
    can_bind_groups: bool


def call_with_groups(function: Any, X: Any, y: Any, params: dict[str, Any], groups: Any) -> Any:
    should_pass_groups = groups is not None and _has_groups_argument(unwrap_function(function))
    return function(X, y, **({"groups": groups} if should_pass_groups else {}) | params)


def fit_with_groups(
    estimator: Any, fit: Callable[..., Any], X: Any, y: Any, params: dict[str, Any], groups: Any
) -> None:
    """Call ``fit`` for a private copy of an estimator. ``params`` overrides ``groups``."""
    if groups is not None:
        install_group_aware_splitters(estimator, groups)
    routes = [] if groups is None else list(_iter_routes(estimator))
    for *_, consumer in (route.steps for route in routes if route.can_bind_groups):
        consumer.cv = BoundGroupsSplitter(consumer.cv, groups)
    routes = [route for route in routes if not route.can_bind_groups]
    keywords = [route.keyword for route in routes if route.keyword]
    is_routing_enabled = get_config()["enable_metadata_routing"]
    if not routes or (len(keywords) == len(routes) and not is_routing_enabled):
        fit(X, y, **dict.fromkeys(keywords, groups) | params)
        return
    if params and not is_routing_enabled:  # routing would change the meaning of their names
        raise InputError(
            f"The groups reach this {type(estimator).__name__}'s steps only by metadata routing. "
            "Call sklearn.set_config(enable_metadata_routing=True) and name fit_params "
            "accordingly, or pass a function of X, y and groups."
        )
    with config_context(enable_metadata_routing=True):
        for component in list(iter_components(estimator)):
            if hasattr(component, "final_estimator"):
                adapt_final_estimator(component)
        for route in routes:
            _enable_route(route)
        fit(X, y, **{"groups": groups} | params)


def _iter_routes(step: Any) -> Iterator[_GroupsRoute]:
    has_argument = _has_groups_argument(step.fit) and not is_from_sklearn(step)
    if _is_groups_consumer(step):
        is_direct = _is_search(step) or type(step).__name__ == "RFECV" or has_argument
        yield _GroupsRoute([step], "groups" if is_direct else None, is_cross_validating(step))
    if has_argument:
        return  # it passes the groups to its own sub-estimators
    sampler = None
    for name, inner in getattr(step, "steps", None) or getattr(step, "__dict__", {}).items():
        for component in _iter_estimators(inner):
            for steps, keyword, can_bind_groups in _iter_routes(component):
                if sampler is not None:
                    raise _build_unreachable_error(steps[-1], type(sampler).__name__)
                keyword = keyword and _get_outer_keyword(step, name, keyword)
                yield _GroupsRoute(
                    [step, *steps], keyword, can_bind_groups and _is_fitted_on_same_rows(step, name)
                )
            sampler = component if hasattr(component, "fit_resample") else sampler


def _is_fitted_on_same_rows(outer: Any, parameter: str) -> bool:
    """Return whether the estimator in this parameter is fitted on all the rows of ``outer``."""
    is_chain = hasattr(outer, "cv") and hasattr(outer, "order") and outer.cv is None
    is_wrapper = hasattr(outer, "steps") or type(outer).__name__ in _ROW_PRESERVING_ESTIMATORS
    return is_wrapper or is_chain or parameter == "final_estimator"


def _iter_estimators(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_estimators(item)
    elif is_estimator(value) and not isinstance(value, type):
        yield value


def _get_outer_keyword(outer: Any, name: str, keyword: str) -> str | None:
    if hasattr(outer, "steps"):
        return f"{name}__{keyword}"
    if _is_search(outer):  # it consumes "groups" for its splitter
        # The grid may add or replace the step that the keyword names.
        is_replaceable = name in GRID_PARAMETERS or any(
            parameter in keyword.split("__") for parameter, _ in iter_grid_variants(outer)
        )
        return None if keyword == "groups" or is_replaceable else keyword
    return keyword if type(outer).__name__ in _PARAMETER_FORWARDING_ESTIMATORS else None


def _is_search(step: Any) -> bool:
    return any(hasattr(step, name) for name in GRID_PARAMETERS)


def _is_groups_consumer(step: Any) -> bool:
    if is_cross_validating(step):
        return consumes_groups(step.cv, "split")
    return _has_groups_argument(step.fit) and _get_groups_request(step) in (None, True)


def _has_groups_argument(function: Any) -> bool:
    """Return whether it takes ``groups`` and has no value yet, such as groups of features."""
    return "groups" in get_unset_parameters(function)


def _get_groups_request(step: Any) -> Any:
    """Return the step's metadata request for groups: True, False, an alias, or None."""
    fit_request = getattr(get_routing_for_object(step), "fit", None)
    return fit_request.requests.get("groups") if fit_request else None


def _enable_route(route: _GroupsRoute) -> None:
    """Make the consumer request the groups, and check that the outer steps route them."""
    *outer, consumer = route.steps
    if _has_groups_argument(consumer.fit) and hasattr(consumer, "set_fit_request"):
        consumer.set_fit_request(groups=True)
    elif hasattr(consumer, "final_estimator") or (
        hasattr(consumer, "get_metadata_routing") and not accepts_groups(consumer)
    ):
        add_mixin(consumer, BindGroupsMixin)
    for step in reversed(outer):
        with suppress(NotImplementedError):  # the check below names the step
            if _is_search(step) and get_router(step.estimator) is not None:
                add_mixin(step.estimator, RequestGroupsMixin)
        if not (accepts_groups(consumer) and accepts_groups(step)):
            raise _build_unreachable_error(consumer, type(step).__name__)


def _build_unreachable_error(consumer: Any, blocking_step_name: str) -> InputError:
    return InputError(
        f"The groups cannot reach {type(consumer).__name__} through {blocking_step_name}, so it "
        "would split the rows of a group. Use an estimator without cv there, or pass a function "
        "of X, y and groups."
    )
