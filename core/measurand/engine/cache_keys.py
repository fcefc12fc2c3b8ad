"""Hash all that determines a result: data, options, code and versions.

``joblib.hash`` is not enough: it identifies an importable function by its name. Here, installed
libraries are identified by version, and all other code by its bytecode and the values that it
refers to.
"""

import copyreg
import dis
import hashlib
import importlib
import pickle
import random
import re
import sys
import types
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import attrs
import numpy as np

from measurand.compute.fingerprint import resolve_global
from measurand.engine.library_versions import get_library_name, get_package_versions, is_library
from measurand.spec.input import Immutable

_ATOMIC_TYPES = (types.NoneType, bool, int, float, complex, str, bytes, range, types.EllipsisType)
#: Builtins and functions that reach code or variables which the bytecode does not name.
_DYNAMIC_LOOKUPS = (eval, exec, globals, __import__, importlib.import_module, sys.modules)
#: Their state differs between processes, and each fit seeds them.
_GLOBAL_GENERATORS = (np.random.mtrand._rand, vars(random)["_inst"])
#: Class attributes that vary between processes or with the position in a file.
_VOLATILE_ATTRIBUTES = re.compile(
    r"__(annotat\w+|firstlineno|hash|module|slotnames|static_attributes)__|_abc_impl"
)
_CODE_ATTRIBUTES = (
    *("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_exceptiontable"),
    *("co_argcount", "co_posonlyargcount", "co_kwonlyargcount", "co_flags"),
)


class ContentHasher:
    """Hash values by content, independently of memory addresses and of hash randomisation."""

    def __init__(self, parent: ContentHasher | None = None) -> None:
        self._hash = hashlib.sha256()
        #: The names of the variables that lead to the current value.
        self.path: list[str] = parent.path if parent else []
        #: Definitions that were hashed, and values that are being hashed: each with its index.
        self._visited: dict[int, tuple[int, object]] = dict(parent._visited) if parent else {}
        self._visit_count: int = parent._visit_count if parent else 0
        self._packages: set[str] = set(parent._packages) if parent else set()

    def hexdigest(self) -> str:
        return self._hash.hexdigest()[:32]

    def update(self, value: Any) -> None:
        if type(value) in _ATOMIC_TYPES:
            self._update_text(repr(value))
        elif id(value) in self._visited:
            self._update_text(f"reference {self._visited[id(value)][0]}")
        else:
            self._visit_count += 1
            self._visited[id(value)] = self._visit_count, value
            self._update_object(value)
            # Equal data has one key, whether it is shared or copied.
            if not isinstance(value, type | types.FunctionType | types.ModuleType):
                del self._visited[id(value)]

    def _update_text(self, text: str) -> None:
        self._hash.update(f"{len(text)}:{text}".encode(errors="surrogatepass"))

    def _update_all(self, label: str, values: Any) -> None:
        self._update_text(f"{label} {len(values)}")
        for value in values:
            self.update(value)

    def _update_variables(self, variables: dict[str, Any]) -> None:
        self._update_text(f"variables {len(variables)}")
        for name in sorted(variables):
            self.path.append(name)
            self._update_text(name)
            self.update(variables[name])
            self.path.pop()

    def _update_library(self, module_name: str, name: str) -> None:
        self._update_text(f"library {module_name} {name}")
        self._update_version(module_name)

    def _update_version(self, module_name: str) -> None:
        package = module_name.partition(".")[0]
        if package not in self._packages and package not in sys.stdlib_module_names:
            self._packages.add(package)
            version = getattr(sys.modules.get(package), "__dict__", {}).get("__version__")
            self._update_text(f"{version} {get_package_versions(package, tuple(sys.path))}")

    def _update_object(self, value: Any) -> None:
        value_type = type(value)
        if _is_dynamic_lookup(value):
            raise TypeError("it looks up code or variables at run time")
        if value_type in (tuple, list):
            self._update_all(value_type.__name__, value)
        elif value_type in (dict, types.MappingProxyType):
            self._update_all("dict", value.items())
        elif isinstance(value, set | frozenset):
            self._update_all("set", [value_type, *sorted(map(self._hash_element, value))])
        elif value_type in (np.ndarray, np.memmap):
            self._update_array(value)
        elif isinstance(value, types.ModuleType):
            self._update_module(value)
        elif value_type is types.LazyImportType:
            self.update(value.resolve())
        elif name := get_library_name(value):
            self._update_library(*name)
        elif value_type is types.FunctionType:
            self._update_function(value)
        elif isinstance(value, type):
            self._update_all("class", [value.__qualname__, value_type, value.__bases__])
            self._update_version(value.__module__)
            members = vars(value).items()
            self._update_variables(
                {
                    name: member
                    for name, member in members
                    if not _VOLATILE_ATTRIBUTES.fullmatch(name)
                }
            )
        else:
            self._update_all("instance", [value_type, *_get_state(value)])

    def _hash_element(self, element: object) -> str:
        if type(element) in _ATOMIC_TYPES:
            return repr(element)
        hasher = ContentHasher(self)
        hasher.update(element)
        return hasher.hexdigest()

    def _update_array(self, array: np.ndarray) -> None:
        self._update_text(f"array {array.dtype!r} {array.shape}")
        if array.dtype.names:  # by field, as the padding between fields is arbitrary
            self._update_all("fields", [array[name] for name in array.dtype.names])
        elif array.dtype.hasobject:
            self._update_all("objects", array.ravel().tolist())
        else:
            # In chunks, so that an array in Fortran order is not copied as a whole.
            flags: Any = ["external_loop", "buffered", "zerosize_ok"]
            for chunk in np.nditer(array, flags, order="C", buffersize=1 << 16):
                self._hash.update(np.asarray(chunk).tobytes())

    def _update_module(self, module: types.ModuleType) -> None:
        if is_library(module.__name__):
            return self._update_library(module.__name__, "")
        self._update_version(module.__name__)
        members = [(name, resolve_global(vars(module), name)) for name in list(vars(module))]
        self._update_variables(
            {name: member for name, member in members if name == "__getattr__" or name[:2] != "__"}
        )

    def _update_function(self, function: types.FunctionType) -> None:
        code = function.__code__
        module_name = function.__globals__.get("__name__") or ""
        self._update_all("function", [code, function.__defaults__, function.__kwdefaults__])
        self._update_version(module_name)
        variables = dict(vars(function))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # the variable is not yet assigned
                variables[f"closure variable {name}"] = cell.cell_contents
        if not is_library(module_name):
            variables |= _find_references(code, function.__globals__)
        self._update_variables(variables)


def _is_dynamic_lookup(value: object) -> bool:
    return any(value is lookup for lookup in _DYNAMIC_LOOKUPS)


def _get_state(value: Any) -> list[Any]:
    """Return the values that define an instance, or raise if it has state outside the process."""
    value_type = type(value)
    if value_type is types.CodeType:
        return [getattr(value, name) for name in _CODE_ATTRIBUTES]
    if value_type is types.MethodType:
        return [value.__func__, value.__self__]
    if value_type in (staticmethod, classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget, value.fset, value.fdel]
    if value_type in (types.GetSetDescriptorType, types.MemberDescriptorType):
        return [value.__name__]
    if any(value is generator for generator in _GLOBAL_GENERATORS):
        return []
    if value_type.__module__.startswith("scipy.sparse.") and hasattr(value, "tocoo"):
        entries = value.tocoo()  # without the flags that SciPy sets on first use
        return [entries.shape, entries.coords, entries.data]
    if value_type.__module__.startswith("sklearn.") and hasattr(value, "param_distributions"):
        return [vars(value) | {"param_distributions": _drop_rng(value.param_distributions)}]
    if value_type.__module__.startswith("numba.") and hasattr(value, "py_func"):
        return [value.py_func, value.targetoptions]
    if attrs.has(value_type) and not isinstance(value, Immutable):  # a measure pickles as its name
        fields = {
            field.name: getattr(value, field.name, None) for field in attrs.fields(value_type)
        }
        return [fields | getattr(value, "__dict__", {}) | {"_attrs_cached_hash": None}]
    reducer = copyreg.dispatch_table.get(value_type)
    reduced: Any = reducer(value) if reducer else value.__reduce_ex__(4)
    if value_type.__module__.partition(".")[0] == "pandas":
        reduced = _drop_pandas_cache(reduced)
    if not isinstance(reduced, str):
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    if hasattr(value, "__wrapped__"):  # such as functools.cache
        return [value.__wrapped__]
    if is_library(module_name := pickle.whichmodule(value, reduced)):  # type: ignore[attr-defined]
        return [sys.modules[module_name], reduced]
    raise TypeError(f"{reduced} has neither Python code nor a version")


def _drop_pandas_cache(state: Any) -> Any:
    """Remove the properties that pandas has memoized so far from the result of ``__reduce__``."""
    if type(state) is dict:
        return {name: value for name, value in state.items() if name != "_cache"}
    return tuple(map(_drop_pandas_cache, state)) if type(state) is tuple else state


def _drop_rng(search_space: Any) -> Any:
    """Remove the unseeded generators of SciPy's distributions, which a search never uses."""
    if type(search_space) is dict:
        return {name: _drop_rng(value) for name, value in search_space.items()}
    if type(search_space).__module__.startswith("scipy.stats.") and hasattr(search_space, "dist"):
        state = search_space.dist._updated_ctor_param() | {"seed": None}
        return type(search_space.dist), state, search_space.args, search_space.kwds
    return list(map(_drop_rng, search_space)) if type(search_space) is list else search_space


def _find_references(code: types.CodeType, namespace: dict[str, Any]) -> dict[str, Any]:
    """Return the globals that the code and its nested code read, and the modules they import."""
    references: dict[str, Any] = {}
    instructions = [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]
    for index, instruction in enumerate(instructions):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"):
            value = (
                resolve_global(namespace, name)
                if name in namespace
                else vars(sys.modules["builtins"]).get(name)
            )
            # Of a module, only the attribute that is read matters.
            for following in instructions[index + 1 :]:
                if following.opname != "LOAD_ATTR" or not isinstance(value, types.ModuleType):
                    break
                if following.argval not in vars(value):
                    break
                member = resolve_global(vars(value), following.argval)
                if is_library(value.__name__) and not _is_dynamic_lookup(member):
                    break
                name, value = f"{name}.{following.argval}", member
            references[name] = value
        elif instruction.opname == "IMPORT_NAME":
            level, members = (earlier.argval for earlier in instructions[index - 2 : index])
            with suppress(ImportError):
                module = __import__(name, namespace, None, members, level)
                references[f"import {'.' * level}{name}"] = module
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            references |= _find_references(constant, namespace)
        elif isinstance(constant, str):  # pandas' query and eval read "@name" from the caller
            names = [name for name in re.findall(r"@(\w+)", constant) if name in namespace]
            references |= {name: resolve_global(namespace, name) for name in names}
    return references
