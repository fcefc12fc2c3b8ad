"""Make private copies of a selector or model, with a seed for every random component."""

import copy
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from attrs import define, frozen
lazy from sklearn import clone
lazy from sklearn.model_selection import check_cv
lazy from sklearn.preprocessing import TargetEncoder

from measurand.selection.estimators import get_unset_parameters, is_estimator, iter_components
from measurand.selection.ties import randomize_ties


@frozen(eq=False)
class EstimatorFactory:
    """Makes seeded copies of a private, unfitted prototype of an estimator or function."""

    prototype: Any
    #: The components of the prototype whose ``random_state`` is None.
    unseeded: list[Any]

    @classmethod
    def from_estimator(cls, estimator: Any) -> Self:
        if not is_estimator(estimator):
            function = _SeededFunction.wrap_if_unseeded(estimator)
            return cls(function, [] if function is estimator else [function])
        # A clone can still share objects, such as a mutable parameter, with the caller's.
        prototype = copy.deepcopy(clone(estimator, safe=False))
        for component in filter(is_estimator, list(iter_components(prototype))):
            vars(component).update(_wrap_unseeded_functions(vars(component)))
            if _is_unseeded_target_encoder(component):
                component.cv = TargetEncoderSplitter(
                    component.cv, component.target_type == "continuous"
                )
        unseeded = [
            component
            for component in iter_components(prototype)
            if getattr(component, "random_state", 0) is None
        ]
        return cls(prototype, unseeded)

    def make_seeded_copy(self, seed: int) -> Any:
        if isinstance(self.prototype, _SeededFunction):
            return _SeededFunction(self.prototype.function, self.prototype.keyword, int(seed))
        if not is_estimator(self.prototype):
            return self.prototype
        # Much faster than clone and set_params, which inspect every signature again.
        estimator, unseeded = copy.deepcopy((self.prototype, self.unseeded))
        for index, component in enumerate(unseeded):
            component.random_state = int(seed) + index
        for index, component in enumerate(list(iter_components(estimator))):
            randomize_ties(component, (int(seed), index))
        return estimator


@define
class _SeededFunction:
    """A function such as ``mutual_info_classif``, seeded the way an estimator is."""

    function: Callable[..., Any]
    keyword: str
    random_state: Any = None

    @classmethod
    def wrap_if_unseeded(cls, value: Any) -> Any:
        """Wrap a function with an unset seed parameter. Return any other value unchanged."""
        if callable(value) and not isinstance(value, type) and not is_estimator(value):
            for name in get_unset_parameters(value):
                if name in ("rng", "random_state"):
                    return cls(value, name)
        return value

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        seed = self.random_state
        seed = np.random.default_rng(seed) if self.keyword == "rng" else seed
        return self.function(*args, **{self.keyword: seed} | kwargs)


def unwrap_function(function: Any) -> Any:
    """Return the original function, without the wrapper that seeds it."""
    return function.function if isinstance(function, _SeededFunction) else function


def _wrap_unseeded_functions(value: Any) -> Any:
    """Wrap the functions in a parameter, also those in the lists of a search's grid."""
    if type(value) is dict:
        return {key: _wrap_unseeded_functions(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_wrap_unseeded_functions, value))
    return _SeededFunction.wrap_if_unseeded(value)


def _is_unseeded_target_encoder(component: Any) -> bool:
    """Since scikit-learn 1.9, a TargetEncoder takes a seed only through its splitter."""
    return (
        isinstance(component, TargetEncoder)
        and component.random_state == "deprecated"
        and component.shuffle is not False
        and isinstance(component.cv, int)
    )


@define
class TargetEncoderSplitter:
    """The splitter that a TargetEncoder would use, with a seed."""

    n_splits: int
    is_continuous: bool
    random_state: Any = None

    def get_n_splits(self, *args: Any, **kwargs: Any) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any, groups: Any = None) -> Any:
        splitter = check_cv(self.n_splits, y, classifier=not self.is_continuous)
        shuffled = type(splitter)(self.n_splits, shuffle=True, random_state=self.random_state)
        return shuffled.split(X, y)
