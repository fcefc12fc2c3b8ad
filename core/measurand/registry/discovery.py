"""Find installed plugins through their entry points, and read what a plugin contributes."""

from collections.abc import Collection
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple

import pluggy

from measurand.errors import InputError, PluginError, format_suggestion
from measurand.registry.hook_calls import build_hook_relay, collect_items
from measurand.spec.corrections import Correction
from measurand.spec.measure_spec import MeasureSpec

#: One `MeasureSpec` each, imported when it is first needed.
MEASURES_GROUP = "measurand.measures"
#: Anything that `register` takes, imported when the registry is built.
PLUGINS_GROUP = "measurand.plugins"
OWN_PACKAGE = "measurand"

# A result records these if no correction method ran.
_RESERVED_CORRECTION_NAMES = ("none", "intrinsic")


class Contribution(NamedTuple):
    """What one plugin contributes."""

    items: list[MeasureSpec | Correction]
    hooks: pluggy.HookRelay | None = None


def find_entry_points(packages: Collection[str] | None) -> list[tuple[str, EntryPoint]]:
    """Return the entry points with their distributions: built-in ones first, then by name."""
    installed = entry_points()
    points = [
        point
        for group in (MEASURES_GROUP, PLUGINS_GROUP)
        for point in installed.select(group=group)
    ]
    # Reading a distribution's name parses its metadata, so do it once for each.
    names = {dist: dist.name if dist else "" for dist in {point.dist for point in points}}
    # Copied, because importing importlib_metadata, as Dask does, changes the entry points' class.
    results = [
        (names[point.dist], EntryPoint(point.name, point.value, point.group)) for point in points
    ]
    if packages is not None:
        requested = set(
            map(_normalize_package_name, [packages] if isinstance(packages, str) else packages)
        )
        available = set(map(_normalize_package_name, names.values()))
        for missing in requested - available:
            raise InputError(
                f"No plugins come from {missing!r}. {format_suggestion(missing, available)}"
            )
        results = [
            (name, point) for name, point in results if _normalize_package_name(name) in requested
        ]
    return sorted(results, key=lambda result: _get_sort_key(*result))


def _get_sort_key(package: str, point: EntryPoint) -> tuple[bool, str, str, str]:
    return package != OWN_PACKAGE, package, point.group, point.name


def load_measure(point: EntryPoint) -> MeasureSpec:
    spec = point.load()
    if not isinstance(spec, MeasureSpec):
        raise PluginError(
            f"{point.value} is a {type(spec).__name__}, not a MeasureSpec. Decorate the function "
            f"with @measurand.measure; hooks and corrections belong in the group {PLUGINS_GROUP!r}."
        )
    if spec.name != point.name:
        raise PluginError(f"Its entry point must have the measure's full name, {spec.name!r}.")
    return spec


def build_contribution(plugin: object) -> Contribution:
    """Validate a measure, a correction or an object with hooks, and return what it adds."""
    if isinstance(plugin, MeasureSpec | Correction):
        contribution = Contribution([plugin])
    else:
        relay = build_hook_relay(plugin)
        contribution = Contribution(collect_items(relay), relay)
    for item in contribution.items:
        if item.name in _RESERVED_CORRECTION_NAMES:
            raise PluginError(f"A correction cannot be named {item.name!r}.")
    return contribution


def _normalize_package_name(package: str) -> str:
    return package.lower().replace("_", "-").replace(".", "-")
