"""Hash a function together with every function, class and constant that it references."""

import dis
import hashlib
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any

import numpy as np

# Code from these packages is identified by its name and the package's version.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy", "scipy"}
_SCALAR_TYPES = (type(None), type(...), bool, int, float, complex, str, bytes)
_CODE_FIELDS = ("co_code", "co_consts", "co_names", "co_varnames", "co_exceptiontable")
_IMPORT_OPCODE = dis.opmap["IMPORT_NAME"]


def compute_fingerprint(
    root: object, unwrap: Callable[[Any], Any], overloads: Mapping[int | str, list[Any]]
) -> str:
    """Return a digest of the bytecode and values that are reachable from ``root``.

    It is the same in every process. An object that cannot be serialized raises an exception.

    Parameters
    ----------
    root : object
        The value to hash.
    unwrap : callable
        Maps a compiler's wrapper to the values that define it, and any other value to itself.
    overloads : mapping
        Implementations that the compiler substitutes, by function ``id`` or by attribute name.
    """
    digest = hashlib.sha256()
    # The values are kept, so that no id is reused during the traversal.
    visited: dict[int, tuple[int, object]] = {}
    stack = [root]
    while stack:
        value = stack.pop()
        if type(value) in _SCALAR_TYPES:
            digest.update(f"{value!r};".encode())
        elif id(value) in visited:
            digest.update(f"reference {visited[id(value)][0]};".encode())
        else:
            # Whether equal tuples are one object depends on how their module was loaded.
            if not isinstance(value, tuple | frozenset | types.CodeType):
                visited[id(value)] = len(visited), value
            parts = [*_list_parts(unwrap(value), overloads), *overloads.get(id(value), ())]
            digest.update(f"{type(value).__qualname__} {len(parts)};".encode())
            stack += parts
    return digest.hexdigest()


def is_library_module(module_name: str | None) -> bool:
    return (module_name or "").partition(".")[0] in _LIBRARIES


def _list_parts(value: Any, overloads: Mapping[int | str, list[Any]]) -> list[Any]:
    """Return the values that define ``value``."""
    match value:
        case Enum():
            return [type(value), value.name, value.value]
        case tuple() | list():
            return [getattr(value, "_fields", None), *value]
        case set() | frozenset():
            return sorted(value, key=repr)
        case Mapping():
            return list(value.items())
        case np.ndarray() | np.generic() if not value.dtype.hasobject:
            return [repr(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
        case types.CodeType():
            return [getattr(value, field) for field in _CODE_FIELDS]
        case types.ModuleType():
            return [value.__name__, _get_library_version(value.__name__)]
        case type() | types.FunctionType() if is_library_module(value.__module__):
            return [value.__module__, value.__qualname__, _get_library_version(value.__module__)]
        case type():
            return [value.__qualname__, value.__bases__, *_list_class_members(value)]
        case types.FunctionType():
            return list(_list_function_parts(value, overloads))
        case property():
            return [value.fget, value.fset]
        case staticmethod() | classmethod():
            return [value.__func__]
    # The pickle protocol gives a global name, or a constructor with its arguments and state.
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced, getattr(value, "__wrapped__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _get_library_version(module_name: str) -> str | None:
    package = sys.modules.get(module_name.partition(".")[0])
    return getattr(package, "__version__", None) if is_library_module(module_name) else None


def _list_class_members(cls: Any) -> list[Any]:
    if issubclass(cls, Enum):
        return list(cls.__members__.items())
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return [cls._fields, getattr(cls, "_field_defaults", None)]
    return [
        (name, member)
        for name, member in vars(cls).items()
        if name in ("__init__", "__call__") or not name.startswith(("__", "_abc_"))
    ]


def _list_function_parts(
    function: types.FunctionType, overloads: Mapping[int | str, list[Any]]
) -> Iterator[Any]:
    codes = list(_walk_code(function.__code__))
    namespace = function.__globals__
    names = sorted({name for code in codes for name in code.co_names})
    values = [resolve_global(namespace, name) for name in names if name in namespace]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values += [module for code in codes for module in _import_modules(code, function)]
    yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
    yield [overloads[name] for name in names if name in overloads]
    # Any name in the code may be an attribute of a referenced module, as in package.module.name.
    expanded_modules = set()
    while values:
        value = values.pop()
        yield value
        if not isinstance(value, types.ModuleType) or value in expanded_modules:
            continue
        expanded_modules.add(value)
        if is_library_module(value.__name__):
            attributes = (vars(value).get(name) for name in names)
            yield [overloads[id(target)] for target in attributes if id(target) in overloads]
        else:
            values += [getattr(value, name) for name in names if hasattr(value, name)]


def _walk_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _walk_code(constant)


def _import_modules(code: types.CodeType, function: types.FunctionType) -> Iterator[Any]:
    """Yield the modules, other than libraries, that the import statements in ``code`` name."""
    if _IMPORT_OPCODE not in code.co_code[::2]:
        return
    operations = [op for op in dis.get_instructions(code) if op.opname != "EXTENDED_ARG"]
    for level, from_list, operation in zip(
        operations, operations[1:], operations[2:], strict=False
    ):
        if operation.opcode == _IMPORT_OPCODE:
            name = operation.argval
            if level.argval or not is_library_module(name):
                yield __import__(name, function.__globals__, None, from_list.argval, level.argval)


def resolve_global(namespace: dict[str, Any], name: str) -> Any:
    """Return a module's variable. A lazy import is resolved, as if the name had been used."""
    if isinstance(value := namespace[name], types.LazyImportType):
        value = namespace[name] = value.resolve()
    return value
