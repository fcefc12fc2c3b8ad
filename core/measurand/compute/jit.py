"""Compile kernels with numba and cache them on disk.

All use of numba's private API is here and in ``compiler.py``. Numba is imported on the first call
of a kernel.
"""

import functools
import inspect
import pkgutil
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

lazy import numba
lazy from numba import extending, types
lazy from numba.core.caching import FunctionCache, IndexDataCacheFile
lazy from numba.core.registry import cpu_target
lazy from numba.core.typing.templates import builtin_registry

from measurand.compute.fingerprint import compute_fingerprint, is_library_module
lazy from measurand.compute.compiler import LeanCompiler


class kernel[**P, T]:
    """Decorate a function to compile it with numba on its first call, not on import.

    A kernel may use kernels and constants from any module. Its machine code is cached on disk, and
    is compiled again when any of them changes.

    Examples
    --------
    >>> from measurand.compute import kernel
    >>> @kernel
    ... def triangle(n):
    ...     total = 0
    ...     for i in range(n + 1):
    ...         total += i
    ...     return total
    >>> triangle(4)
    10
    """

    _options: ClassVar[dict[str, Any]] = {
        "nogil": True,
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }

    def __init__(self, function: Callable[P, T]) -> None:
        self._function = function
        functools.update_wrapper(self, function)

    @functools.cached_property
    def dispatcher(self) -> Any:
        """The numba function."""
        dispatcher = self._create_dispatcher()
        with suppress(RuntimeError):  # no directory is writable
            dispatcher._cache = _KernelCache(self)
        return dispatcher

    def _create_dispatcher(self) -> Any:
        return numba.njit(self._function, **self._options)

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        try:
            result: T = self.dispatcher(*args, **kwargs)
        except SystemError as error:
            # Numba wraps a Ctrl-C that arrives while it returns arrays. That is not a failure.
            cause: BaseException = error
            while cause.__cause__:
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function,)


class lean_kernel[**P, T](kernel[P, T]):
    """A `kernel` that allocates no array. Without reference counting, it compiles faster."""

    _options: ClassVar[dict[str, Any]] = kernel._options | {"_nrt": False}

    def _create_dispatcher(self) -> Any:
        return numba.njit(self._function, pipeline_class=LeanCompiler, **self._options)


class subroutine[**P, T](lean_kernel[P, T]):
    """A `lean_kernel` that only other kernels may call."""

    _options: ClassVar[dict[str, Any]] = lean_kernel._options | {"no_cpython_wrapper": True}

    @functools.cached_property
    def dispatcher(self) -> Any:
        """The numba function. It is cached only as a part of its callers."""
        dispatcher = self._create_dispatcher()
        get_template = dispatcher.get_call_template
        # Numba would compile the subroutine again for each literal argument.
        dispatcher.get_call_template = lambda args, kwargs: get_template(
            tuple(map(types.unliteral, args)), kwargs
        )
        return dispatcher

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        raise TypeError("Only a kernel can call a subroutine.")


class _Instruction:
    """A numba intrinsic that imports numba only when a kernel that uses it is compiled."""

    def __init__(self, generate: Callable[..., Any], type_names: tuple[str | None, ...]) -> None:
        self._generate = generate
        self._type_names = type_names
        functools.update_wrapper(self, generate)

    def __call__(self, *arguments: Any) -> Any:
        raise TypeError("Only a kernel can use an instruction.")

    @functools.cached_property
    def _numba_type_(self) -> Any:
        result_type = getattr(types, str(self._type_names[0]))
        declared_types = [name and getattr(types, name) for name in self._type_names[1:]]

        def infer_signature(_: Any, *actual_types: Any) -> Any:
            pairs = zip(declared_types, actual_types, strict=True)
            return result_type(*(declared or actual for declared, actual in pairs)), self._generate

        # Numba would pass a starred parameter as one tuple.
        names = [f"argument_{i}" for i in range(1 + len(declared_types))]
        vars(infer_signature)["__signature__"] = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names]
        )
        intrinsic: Any = extending.intrinsic
        self._intrinsic = intrinsic(infer_signature)
        cpu_target.typing_context.refresh()
        return cpu_target.typing_context.resolve_value_type(self._intrinsic)


def instruction(*type_names: str | None) -> Callable[[Callable[..., Any]], _Instruction]:
    """Decorate an LLVM code generator, as `numba.extending.intrinsic` takes it, for use in kernels.

    ``type_names`` are the numba types of the result and of the arguments. None accepts any type.
    """
    return lambda generate: _Instruction(generate, type_names)


def import_cgutils() -> Any:
    """Return numba's helpers for generating LLVM IR, for use in an `instruction`."""
    return pkgutil.resolve_name("numba.core.cgutils")


class _KernelCache:
    """The kernel cache on disk, in which any change to the compiled code invalidates an entry.

    Its file names hold a fingerprint of all that is compiled into the kernel.
    Numba's own cache checks only the kernel's file, and raises on a full disk or a corrupt file.
    Here any such failure is a cache miss.
    """

    def __init__(self, owner: kernel[..., Any]) -> None:
        self._owner = owner
        self._cache: Any = FunctionCache(owner._function)  # type: ignore[no-untyped-call]
        self.cache_path = self._cache.cache_path

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            self._select_file(signature)
            return self._cache.load_overload(signature, target_context)
        except Exception:  # unpickling a corrupt file can raise anything
            self.flush()
            return None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        try:
            self._select_file(signature)
            self._cache.save_overload(signature, compile_result)
        except Exception:
            self.flush()

    def flush(self) -> None:
        with suppress(OSError):
            self._cache.flush()

    def _select_file(self, signature: Any) -> None:
        root = _read_own_source(), self._owner, signature
        fingerprint = compute_fingerprint(root, _unwrap_numba_object, _collect_overloads())
        file_name = f"{self._cache._impl.filename_base}-{fingerprint[:20]}"
        self._cache._cache_file = IndexDataCacheFile(self.cache_path, file_name, fingerprint)  # type: ignore[no-untyped-call]


@functools.cache
def _read_own_source() -> list[bytes | None]:
    return [pkgutil.get_data(__name__, name) for name in ("jit.py", "compiler.py")]


def _unwrap_numba_object(value: Any) -> Any:
    """Return the values that define a compiled object or a type, without its run-time state."""
    if isinstance(value, kernel):
        return value._function, value._options
    if isinstance(value, _Instruction):
        return value._generate, value._type_names
    if isinstance(value, numba.core.dispatcher.Dispatcher):
        return value.py_func, value.targetoptions, value.locals
    if isinstance(value, numba.core.extending._Intrinsic):
        return (value._defn,)
    if isinstance(value, numba.np.ufunc.dufunc.DUFunc):
        return (value._dispatcher.py_func,)  # type: ignore[attr-defined]
    if isinstance(value, numba.core.typing.Signature):  # type: ignore[attr-defined]
        return value.return_type, value.args
    if isinstance(value, numba.types.Type):
        # The name of a named tuple's type omits its fields.
        members = getattr(value, "types", None) or getattr(value, "dtype", None)
        return value.name, getattr(value, "instance_class", None), members
    return value


def _collect_overloads() -> dict[int | str, list[Any]]:
    """Return users' `numba.extending.overload` functions, by target ``id`` or attribute name."""
    registry: Any = builtin_registry
    templates: list[tuple[int | str, Any]] = [
        (id(target), template)
        for target, function_type in registry.globals
        for template in getattr(function_type, "templates", ())
    ]
    templates += [(getattr(template, "_attr", ""), template) for template in registry.attributes]
    overloads = defaultdict(list)
    for key, template in templates:
        function = getattr(template, "_overload_func", None)
        if function and not is_library_module(function.__module__):
            overloads[key].append(function)
    return dict(overloads)
