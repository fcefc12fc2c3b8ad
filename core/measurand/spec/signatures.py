"""Inspect a function's parameters without evaluating more annotations than necessary.

Evaluating an annotation triggers its lazy imports, and fails on names that only type checkers
import. Python evaluates all annotations of a function together, even for ``Format.STRING``.
"""

import inspect
import types
from annotationlib import Format, call_annotate_function
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any


def get_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature, for its parameters' names, kinds and defaults only."""
    unannotated = _replace_annotations(function, lambda _: {})
    return inspect.signature(unannotated, annotation_format=Format.STRING)


def get_annotated_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    """Return the parameters with evaluated annotations. The return annotation is ignored."""
    annotated = _replace_annotations(function, _evaluate_parameter_annotations)
    return list(inspect.signature(annotated, eval_str=True).parameters.values())


def _replace_annotations(
    function: Any, get_annotations: Callable[[types.FunctionType], dict[str, Any]]
) -> Any:
    """Return a callable with the same parameters, whose annotations are ``get_annotations``'s."""
    function = inspect.unwrap(
        function,
        stop=lambda wrapper: inspect.ismethod(wrapper) or hasattr(wrapper, "__signature__"),
    )
    if getattr(function, "__signature__", None) is not None:
        return function
    if inspect.ismethod(function):
        method = _replace_annotations(function.__func__, get_annotations)
        return types.MethodType(method, function.__self__)
    if isinstance(function, partial):
        wrapped = _replace_annotations(function.func, get_annotations)
        return partial(wrapped, *function.args, **function.keywords)
    if not isinstance(function, types.FunctionType):
        return function
    copy = types.FunctionType(
        function.__code__,
        function.__globals__,
        argdefs=function.__defaults__,
        closure=function.__closure__,
        kwdefaults=function.__kwdefaults__,
    )
    copy.__type_params__ = function.__type_params__
    copy.__annotations__ = get_annotations(function)
    return copy


def _evaluate_parameter_annotations(function: types.FunctionType) -> dict[str, Any]:
    annotate: Any = function.__annotate__
    if not isinstance(annotate, types.FunctionType):
        return _drop_return(function.__annotations__)
    namespace = annotate.__globals__
    names = annotate.__code__.co_names
    if not any(isinstance(namespace.get(name), types.LazyImportType) for name in names):
        with suppress(NameError):
            return _drop_return(function.__annotations__)
    # Recover the source text, from a copy that has no globals to import, and evaluate each part.
    isolated = types.FunctionType(annotate.__code__, {}, closure=annotate.__closure__)
    try:
        sources = call_annotate_function(isolated, Format.STRING)
    except TypeError:  # an f-string cannot be converted back to source text
        return _drop_return(function.__annotations__)
    variables = _get_closure_variables(annotate)
    return {name: eval(text, namespace, variables) for name, text in _drop_return(sources).items()}


def _drop_return(annotations: dict[str, Any]) -> dict[str, Any]:
    return {name: annotation for name, annotation in annotations.items() if name != "return"}


def _get_closure_variables(function: types.FunctionType) -> dict[str, Any]:
    variables: dict[str, Any] = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable is not yet assigned
            variables[name] = cell.cell_contents
    return variables | dict(variables.get("__classdict__", {}))
