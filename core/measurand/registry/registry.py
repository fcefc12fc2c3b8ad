"""Store plugins, isolate those that fail to load, and look up measures by name."""

import threading
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from importlib.metadata import EntryPoint
from types import ModuleType
from typing import Any, NamedTuple, Self

from attrs import define

from measurand.errors import InputError, PluginError, PluginWarning, format_cause, format_suggestion
from measurand.escaping import escape_text
from measurand.registry import discovery
from measurand.registry.discovery import (
    MEASURES_GROUP,
    OWN_PACKAGE,
    Contribution,
    build_contribution,
)
from measurand.registry.hook_calls import PluginHooks, call_hooks, get_plugin_name
from measurand.registry.listing import Listing, build_description, format_mentions
from measurand.reporting.text import TextTable
from measurand.spec.corrections import BUILT_IN_CORRECTIONS, Correction
from measurand.spec.input import Input
from measurand.spec.measure_spec import MeasureSpec
from measurand.spec.results import Result


class _Source(NamedTuple):
    """A plugin, and the package that it comes from."""

    plugin: object
    package: str
    is_installed: bool = True


@define
class _Entry:
    """A named item. It is an entry point until first use, and an error if loading fails."""

    item: MeasureSpec | Correction | EntryPoint | PluginError
    source: _Source


class Registry:
    """A set of measures, corrections and observers. Registries do not affect each other.

    A new one has the built-in corrections, and passes each of ``plugins`` to `register`.

    Examples
    --------
    >>> import measurand as ms
    >>> chosen = ms.Registry([ms.Registry.installed().get("jaccard")])
    >>> list(ms.profile(ms.Selections([[0, 1], [1, 2]]), registry=chosen))
    ['jaccard']
    """

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self._measures: dict[str, _Entry] = {}
        self._corrections: dict[str, _Entry] = {}
        self._contributions: list[tuple[_Source, Contribution]] = []
        #: The names of the entry points that failed during discovery, each with its error.
        self._load_errors: list[tuple[str, PluginError]] = []
        #: The name conflicts, by the name and the two packages that provide it.
        self._conflicts: dict[tuple[str, str, str], PluginError] = {}
        self._warned_keys: set[Hashable] = set()
        #: Whether an observer was ever added.
        self._has_observers = False
        self._add_contribution(
            _Source(BUILT_IN_CORRECTIONS, OWN_PACKAGE), Contribution(list(BUILT_IN_CORRECTIONS))
        )
        for plugin in plugins:
            self.register(plugin)

    @classmethod
    def installed(cls, packages: Collection[str] | None = None) -> Self:
        """Return a new registry of what is installed, or of only these distributions."""
        self = cls()
        self._discover_plugins(packages)
        return self

    def register[T](self, plugin: T) -> T:
        """Add a measure, a correction, or an object with hooks, and return it.

        It replaces what was registered under the same name before, so a notebook cell can run
        again. It never replaces anything that is installed.
        """
        if any(source.plugin is plugin and source.is_installed for source in self._list_sources()):
            return plugin
        contribution = build_contribution(plugin)
        new_items = [item for item in contribution.items if not self._is_installed(item)]
        self._remove_sources(
            source
            for source in self._list_sources()
            if not source.is_installed and _is_redefinition(plugin, source.plugin)
        )
        source = _Source(plugin, _get_defining_package(plugin), is_installed=False)
        self._add_contribution(source, contribution._replace(items=new_items))
        return plugin

    def unregister(self, plugin: object) -> None:
        """Remove what `register` added, given as the object or by name."""
        if isinstance(plugin, str):
            table_by_name = {
                name: table
                for table in (self._measures, self._corrections)
                for name, entry in table.items()
                if not entry.source.is_installed
            }
            if full_name := _find_full_name(plugin, table_by_name):
                del table_by_name[full_name][full_name]
                return
        elif sources := [
            source
            for source in self._list_sources()
            if source.plugin is plugin and not source.is_installed
        ]:
            self._remove_sources(sources)
            return
        raise InputError(f"{plugin!r} was not added by register, so it cannot be removed.")

    def measures(
        self,
        family: str | None = None,
        *,
        adjusted: bool | None = None,
        corrected: bool | None = None,
        supports: Input | None = None,
    ) -> Listing:
        """List the measures that load, sorted by name. ``supports`` filters them by input."""
        families = set(self.families)
        if family is not None and family not in families:
            raise InputError(f"Unknown family {family!r}. {format_suggestion(family, families)}")
        if not isinstance(supports, Input | None):
            raise InputError("supports= takes an input, such as Selections or RegressionData.")
        # Only the families that can match are imported.
        if family is not None:
            families = {family}
        if supports is not None:
            families &= {getattr(base, "family", None) for base in type(supports).__mro__}
        loaded = [
            (self._load_entry(entry), entry.source.package)
            for name, entry in sorted(self._measures.items())
            if _get_family(name) in families
        ]
        self._warn_of_errors(item for item, _ in loaded)
        return Listing(
            (spec, package)
            for spec, package in loaded
            if isinstance(spec, MeasureSpec)
            and adjusted in (None, spec.adjusted)
            and corrected in (None, spec.corrected)
            and (supports is None or spec.supports(supports))
        )

    @property
    def families(self) -> list[str]:
        """The families that have a measure. No measure is imported."""
        return sorted(set(map(_get_family, self._measures)))

    def input_of(self, family: str) -> type[Input]:
        """Return the most general type of input that a family's measures take."""
        if not (input_types := [spec.input for spec in self.measures(family)]):
            raise InputError(f"No measure of the family {family!r} could be loaded.")
        return min(input_types, key=lambda input_type: len(input_type.__mro__))

    def has_measure(self, full_name: str) -> bool:
        return full_name in self._measures

    def get(self, name: str, family: str | None = None) -> MeasureSpec:
        """Return a measure by full name, or by short name where that is unique or in ``family``."""
        full_name: str | None = f"{family}.{name}"
        if full_name not in self._measures:
            full_name = _find_full_name(name, self._measures)
        if not full_name:
            names = [known for known in self._measures if family in (None, _get_family(known))]
            raise self._build_unknown_name_error(
                "measure", name, names if "." in name else map(_get_short_name, names)
            )
        spec: MeasureSpec = self._load_or_raise(self._measures[full_name])
        return spec

    def describe(self, name: str) -> TextTable:
        try:
            spec = self.get(name)
        except InputError as error:
            raise InputError(*error.args, format_mentions(name, self.measures())) from None
        return build_description(spec, self.package_of(spec))

    def get_correction(self, name: str) -> Correction:
        if name not in self._corrections:
            raise self._build_unknown_name_error("correction", name, [*self._corrections, "none"])
        correction: Correction = self._load_or_raise(self._corrections[name])
        return correction

    def package_of(self, spec: MeasureSpec) -> str:
        """Return the distribution that provides a measure, or else the module that defines it."""
        entry = self._measures.get(spec.name)
        return (
            entry.source.package
            if entry and self._load_entry(entry) is spec
            else _get_defining_package(spec)
        )

    def list_plugins(self) -> list[object]:
        """Return the plugins in registration order, except measures with their own entry point."""
        return [source.plugin for source in self._list_sources()]

    def list_implementations(self, hook: str) -> list[tuple[object, str]]:
        """Return each plugin that implements a hook, with its package."""
        return [
            (source.plugin, source.package)
            for source, contribution in self._contributions
            if contribution.hooks and getattr(contribution.hooks, hook).get_hookimpls()
        ]

    def notify(self, result: Result, context: Mapping[str, Any] = frozendict()) -> None:
        """Pass a result to each observer. One that raises is reported, and the rest still run."""
        if self._has_observers:
            self.ask("measurand_result", lambda _: None, "observer", result=result, context=context)

    def ask(
        self, hook: str, receive: Callable[[Any], None], role: str = "plugin", **arguments: Any
    ) -> list[str]:
        """Call a hook of each plugin, and pass each return value to ``receive``.

        If the hook or ``receive`` raises, a warning is emitted and the other plugins still run.
        Return a message for each failure.
        """
        plugins = [
            PluginHooks(contribution.hooks, get_plugin_name(source.plugin), source.package)
            for source, contribution in self._contributions
            if contribution.hooks
        ]
        messages = []
        for failure in call_hooks(plugins, hook, arguments, receive):
            messages.append(failure.format_message(role))
            key = failure.plugin_name, failure.package, hook
            self._warn_once(messages[-1], key)
        return messages

    def _discover_plugins(self, packages: Collection[str] | None = None) -> None:
        for package, point in discovery.find_entry_points(packages):
            try:
                if point.group != MEASURES_GROUP:
                    plugin = point.load()
                    self._add_contribution(_Source(plugin, package), build_contribution(plugin))
                elif "." in point.name:
                    entry = _Entry(point, _Source(point, package))
                    self._add_entry(self._measures, point.name, entry)
                else:  # not a full name, so this raises an error that gives the correct one
                    discovery.load_measure(point)
            except (Exception, SystemExit) as error:
                self._load_errors.append((point.name, _build_load_error(point, package, error)))
        # Last, so that the registry is complete even if warnings are raised as errors.
        self._warn_of_errors(
            [*(error for _, error in self._load_errors), *self._conflicts.values()]
        )

    def _list_sources(self) -> list[_Source]:
        return [source for source, _ in self._contributions]

    def _add_contribution(self, source: _Source, contribution: Contribution) -> None:
        self._contributions.append((source, contribution))
        if contribution.hooks and contribution.hooks.measurand_result.get_hookimpls():
            self._has_observers = True
        for item in contribution.items:
            self._add_entry(self._get_table(item), item.name, _Entry(item, source))

    def _remove_sources(self, sources: Iterable[_Source]) -> None:
        removed_ids = set(map(id, sources))
        self._contributions = [
            (source, contribution)
            for source, contribution in self._contributions
            if id(source) not in removed_ids
        ]
        for table in self._measures, self._corrections:
            for name in [name for name, entry in table.items() if id(entry.source) in removed_ids]:
                del table[name]

    def _get_table(self, item: MeasureSpec | Correction) -> dict[str, _Entry]:
        return self._measures if isinstance(item, MeasureSpec) else self._corrections

    def _is_installed(self, item: MeasureSpec | Correction) -> bool:
        """Return whether this same object is installed. Raise if another one has its name."""
        existing = self._get_table(item).get(item.name)
        if existing is None or not existing.source.is_installed:
            return False
        # An installed module may register its own measure, while it is still being imported.
        is_own = getattr(existing.source.plugin, "module", None) == _get_defining_module(item)
        if is_own or self._load_entry(existing) is item:
            return True
        raise PluginError(
            f"{item.name!r} belongs to {existing.source.package}. Choose another name."
        )

    def _add_entry(self, table: dict[str, _Entry], name: str, entry: _Entry) -> None:
        """Store an entry under ``name``, or record the conflict with an installed entry."""
        existing = table.get(name)
        if existing is None or not existing.source.is_installed:
            table[name] = entry
            return
        first, second = existing.source.package, entry.source.package
        if first == second and self._load_entry(existing) is self._load_entry(entry):
            return
        is_built_in = first == OWN_PACKAGE
        # Choosing between two third parties could change a number that someone relies on.
        resolution = (
            "The built-in one is kept."
            if is_built_in
            else "Neither is used until one is uninstalled."
        )
        error = PluginError(f"Both {first} and {second} provide {name!r}. {resolution}")
        error = self._conflicts.setdefault((name, first, second), error)
        if not is_built_in:
            existing.item = error

    def _load_entry(self, entry: _Entry) -> object:
        if isinstance(point := entry.item, EntryPoint):
            try:
                entry.item = discovery.load_measure(point)
            except (Exception, SystemExit) as error:
                entry.item = _build_load_error(point, entry.source.package, error)
        return entry.item

    def _load_or_raise(self, entry: _Entry) -> Any:
        if isinstance(item := self._load_entry(entry), PluginError):
            raise item
        return item

    def _warn_of_errors(self, items: Iterable[object]) -> None:
        for item in items:
            if isinstance(item, PluginError):
                self._warn_once(str(item), key=item)

    def _warn_once(self, message: str, key: Hashable) -> None:
        if key not in self._warned_keys:
            self._warned_keys.add(key)
            warnings.warn(escape_text(message), PluginWarning, stacklevel=5)

    def _build_unknown_name_error(
        self, item_type: str, name: str, known_names: Iterable[str]
    ) -> Exception:
        for point_name, error in self._load_errors:
            if _get_short_name(name) == _get_short_name(point_name):
                return error
        causes = "".join(
            f" It may be missing for this reason. {error}" for _, error in self._load_errors
        )
        return InputError(
            f"Unknown {item_type} {name!r}. {format_suggestion(name, known_names)}{causes}"
        )


def _get_family(name: str) -> str:
    return name.partition(".")[0]


def _get_short_name(name: str) -> str:
    return name.rpartition(".")[2]


def _find_full_name(name: str, full_names: Collection[str]) -> str | None:
    """Return the full name that matches a full or short ``name``, or None."""
    matches = (
        [name]
        if name in full_names
        else sorted(full_name for full_name in full_names if _get_short_name(full_name) == name)
    )
    if len(matches) > 1:
        raise InputError(f"{name!r} is ambiguous: give {' or '.join(matches)}.")
    return matches[0] if matches else None


def _is_redefinition(plugin: object, previous: object) -> bool:
    """Return whether ``plugin`` is ``previous``, or the result of running its code again."""
    if isinstance(plugin, MeasureSpec | Correction):
        return isinstance(previous, type(plugin)) and previous.name == plugin.name
    # Two instances of one class are two plugins, such as two loggers.
    is_redefined = type(previous) is not type(plugin) or isinstance(plugin, ModuleType)
    return previous is plugin or (
        is_redefined and get_plugin_name(previous) == get_plugin_name(plugin)
    )


def _build_load_error(point: EntryPoint, package: str, error: BaseException) -> PluginError:
    cause = error if isinstance(error, PluginError) else format_cause(error)
    failure = PluginError(f"The plugin {point.name!r} of {package} is broken: {cause}")
    failure.__cause__ = error
    return failure


def _get_defining_module(item: MeasureSpec | Correction) -> str:
    return str(getattr(item.function, "__module__", ""))


def _get_defining_package(plugin: object) -> str:
    path = (
        _get_defining_module(plugin)
        if isinstance(plugin, MeasureSpec | Correction)
        else get_plugin_name(plugin)
    )
    return path.partition(".")[0]


_DEFAULT_REGISTRY = Registry()
# Re-entrant, as a plugin may use the registry while it is being imported.
_DISCOVERY_LOCK = threading.RLock()
_is_discovered = False


def get_default_registry() -> Registry:
    """Return the default registry, which has all installed plugins."""
    global _is_discovered
    with _DISCOVERY_LOCK:
        if not _is_discovered:
            _is_discovered = True
            _DEFAULT_REGISTRY._discover_plugins()
    return _DEFAULT_REGISTRY
