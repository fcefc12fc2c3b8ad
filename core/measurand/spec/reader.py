"""The declaration of a file format."""

import inspect
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from attrs import field, frozen

from measurand.errors import PluginError
from measurand.spec.input import Input
from measurand.spec.signatures import get_annotated_parameters


def _normalize_suffixes(suffixes: str | Iterable[str]) -> tuple[str, ...]:
    return tuple(map(str.lower, [suffixes] if isinstance(suffixes, str) else suffixes))


@frozen
class Reader:
    """A file format, as the hook ``measurand_readers`` returns it.

    Parameters
    ----------
    input
        The input type that the format holds, such as `Dataset`, or a tuple of types.
    suffixes
        The ends of its file names, such as ``".fcs"``.
    read
        A function of the path. Its further parameters are options, also on the command line. It
        returns the input or, for a built-in input type, a table.
    signature
        A regular expression for the start of a text file, which identifies it under any name.

    Examples
    --------
    >>> import measurand as ms
    >>> import pandas as pd
    >>> ms.Reader(ms.Dataset, ".dta", lambda path: pd.read_stata(path)).suffixes
    ('.dta',)
    """

    input: type[Input] | tuple[type[Input], ...]
    suffixes: tuple[str, ...] = field(converter=_normalize_suffixes)
    read: Callable[..., Any]
    signature: str | None = None

    def __attrs_post_init__(self) -> None:
        input_types = self.input if isinstance(self.input, tuple) else (self.input,)
        if not all(isinstance(cls, type) and issubclass(cls, Input) for cls in input_types):
            raise PluginError(f"A Reader's input must be a subclass of Input, not {self.input!r}.")
        if not callable(self.read) or "" in self.suffixes:
            raise PluginError("A Reader needs non-empty suffixes, then a function of the path.")

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """The keywords that `read` takes after the path."""
        return {
            parameter.name: parameter
            for parameter in get_annotated_parameters(self.read)[1:]
            if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        }
