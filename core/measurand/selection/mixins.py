"""Override methods of one private estimator, such that its clones and pickles do too.

Unlike a wrapper, this keeps the parameter paths of grids and the fitted attributes.
"""

import copy
from functools import cache
from typing import Any

lazy from sklearn import clone


class EstimatorMixin:
    """The base of the classes that `add_mixin` takes."""

    #: For a mixin that draws random numbers.
    _mixin_seed: tuple[int, ...] = ()

    def __sklearn_clone__(self: Any) -> Any:
        mixin, base = type(self).__bases__
        original = copy.copy(self)
        original.__class__ = base
        result = copy.copy(clone(original))
        add_mixin(result, mixin)
        result._mixin_seed = self._mixin_seed
        return result

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _make_instance, type(self).__bases__, self.__getstate__()


def add_mixin(estimator: Any, mixin: type) -> None:
    """Change the class of ``estimator`` in place to a subclass with ``mixin``, if it lacks that."""
    if not isinstance(estimator, mixin):
        base: type = type(estimator)
        estimator.__class__ = _make_subclass(mixin, base)


@cache
def _make_subclass(mixin: type, base: type) -> type:
    """Return a subclass with the name of ``base``, which scikit-learn and error messages use."""
    return type(base.__name__, (mixin, base), {"__module__": base.__module__})


def _make_instance(mixin: type, base: type) -> Any:
    return object.__new__(_make_subclass(mixin, base))
