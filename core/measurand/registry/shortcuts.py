"""The public calls that list and register measures in the default registry."""

from measurand.registry.listing import Listing
from measurand.registry.registry import get_default_registry
from measurand.spec.input import Input


def measures(
    family: str | None = None,
    *,
    adjusted: bool | None = None,
    corrected: bool | None = None,
    supports: Input | None = None,
) -> Listing:
    """List the available measures.

    Parameters
    ----------
    family : str, optional
        Only those of one family, such as "stability" or "classification".
    adjusted : bool, optional
        Only those that are, or are not, adjusted for similar features.
    corrected : bool, optional
        Only those that are, or are not, corrected for chance by default.
    supports : Input, optional
        Only those that support this input.

    Returns
    -------
    Listing
        The measures. It prints as a table, and has ``to_frame()`` and ``to_json()``.

    Examples
    --------
    >>> import measurand as ms
    >>> "stability.yu" in [spec.name for spec in ms.measures("stability", adjusted=True)]
    True
    """
    return get_default_registry().measures(
        family, adjusted=adjusted, corrected=corrected, supports=supports
    )


def register[T](plugin: T) -> T:
    """Add a measure, a correction or an object with hooks to the default registry.

    It is returned unchanged, so this also works as a decorator.

    Examples
    --------
    >>> import measurand as ms
    >>> @ms.register
    ... @ms.overlap_measure(bounds=(0, 1))
    ... def containment(shared, size_a, size_b):
    ...     return shared / min(size_a, size_b)
    >>> ms.evaluate("containment", ms.Selections([[0, 1], [0, 1, 2]])).value
    1.0
    >>> ms.unregister("containment")
    """
    return get_default_registry().register(plugin)


def unregister(plugin: object) -> None:
    """Remove what `register` added, given as the object or by name.

    Examples
    --------
    >>> import measurand as ms
    >>> count = ms.overlap_measure(lambda shared, size_a, size_b: shared, name="count")
    >>> ms.unregister(ms.register(count))
    >>> "stability.count" in [spec.name for spec in ms.measures("stability")]
    False
    """
    get_default_registry().unregister(plugin)
