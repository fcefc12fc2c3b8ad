"""Identify installed code by its version, for the keys of the cache."""

import functools
import hashlib
import os
import re
import site
import sys
from contextlib import suppress
from importlib import metadata, util
from pathlib import Path
from typing import Any

_HEAP_TYPE_FLAG = 1 << 9  # Py_TPFLAGS_HEAPTYPE
_DISTRIBUTION = "measurand"
_PLUGIN_GROUPS = ("measurand.measures", "measurand.plugins")


def describe_environment() -> tuple[object, ...]:
    """Return the versions of Python, measurand, its plugins and their dependencies."""
    plugins = {
        point.dist.name
        for point in metadata.entry_points()
        if point.group in _PLUGIN_GROUPS and point.dist
    }
    return sys.version, _get_versions(_DISTRIBUTION, *plugins), _hash_own_source()


def get_library_name(value: Any) -> tuple[str, str] | None:
    """Return the module and name under which a library exports this class or callable."""
    if not callable(value):
        return None
    module_name = getattr(value, "__module__", None)
    if not (isinstance(module_name, str) and is_library(module_name)):
        return None
    if isinstance(value, type) and not value.__flags__ & _HEAP_TYPE_FLAG:
        return module_name, value.__qualname__
    for name in getattr(value, "__qualname__", None), getattr(value, "__name__", None):
        with suppress(AttributeError, KeyError):
            if functools.reduce(getattr, str(name).split("."), sys.modules[module_name]) is value:
                return module_name, str(name)
    return None


def is_library(module_name: str) -> bool:
    """Return whether a version identifies the module's code. An editable install has none."""
    package = module_name.partition(".")[0]
    if package in _get_own_packages():
        return True
    path = getattr(sys.modules.get(module_name), "__dict__", {}).get("__file__")
    if package in sys.stdlib_module_names:
        return not path or path.startswith(os.path.dirname(os.__file__)) or "lib-dynload" in path
    if not path:  # a namespace package, or a submodule that an extension module creates
        parent = module_name.rpartition(".")[0]
        return bool(parent) and is_library(parent)
    is_installed = path.startswith((*site.getsitepackages(), site.getusersitepackages()))
    return is_installed and package in _get_distributions(tuple(sys.path))


@functools.cache
def _get_own_packages() -> frozenset[str]:
    points = metadata.distribution(_DISTRIBUTION).entry_points
    return frozenset(point.module.partition(".")[0] for point in points)


@functools.cache
def _hash_own_source() -> str:
    """Distinguish the revisions of an editable install, which share a version."""
    digest = hashlib.sha256()
    for package in sorted(_get_own_packages()):
        spec = util.find_spec(package)
        for directory in (spec and spec.submodule_search_locations) or ():
            for path in sorted(Path(directory).rglob("*.py")):
                digest.update(path.read_bytes())
    return digest.hexdigest()


@functools.cache
def _get_distributions(search_path: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the distributions of each package. ``search_path`` is the key of the memoization."""
    return dict(metadata.packages_distributions())


@functools.cache
def get_package_versions(package: str, search_path: tuple[str, ...]) -> list[tuple[str, str]]:
    return _get_versions(*_get_distributions(search_path).get(package, ()))


def _get_versions(*distributions: str) -> list[tuple[str, str]]:
    """Return the version and source URL of these distributions and of all that they require."""
    versions: dict[str, str] = {}
    pending = list(distributions)
    while pending:
        name = re.sub(r"[-_.]+", "-", pending.pop().lower())
        if name not in versions:
            with suppress(metadata.PackageNotFoundError):
                distribution = metadata.distribution(name)
                # An install from git has its commit in direct_url.json.
                versions[name] = (
                    f"{distribution.version} {distribution.read_text('direct_url.json')}"
                )
                required = [text for text in distribution.requires or () if "extra ==" not in text]
                pending += [re.split(r"[^\w.-]", text)[0] for text in required]
    return sorted(versions.items())
