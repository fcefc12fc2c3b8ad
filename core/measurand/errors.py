"""The exceptions and warnings that measurand raises, and the remedies that they suggest."""

import difflib
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple, Self


class WayOut(NamedTuple):
    """A remedy: an option that resolves an error, formatted for Python or the command line.

    Examples
    --------
    >>> import measurand as ms
    >>> str(ms.WayOut("missing", "drop"))
    'give missing="drop"'
    """

    option: str
    #: The value to pass. ``...`` lets the caller choose it, and None means to omit the option.
    value: Any = ...
    #: The instruction for Python, if the remedy is more than a keyword argument.
    in_python: str = ""
    #: The text before the option. If it is empty, the option is only mentioned.
    verb: str = "give"

    def __str__(self) -> str:
        if self.in_python:
            return self.in_python
        if self.value is None:
            return f"omit {self.option}="
        value_text = f'"{self.value}"' if isinstance(self.value, str) else repr(self.value)
        return f"{self.verb} {self.option}={'' if self.value is ... else value_text}".lstrip()


class Message(str):
    """A string that keeps its `WayOut` parts: ``Message("Or ", WayOut(...), ".")``."""

    parts: tuple[str | WayOut, ...]

    def __new__(cls, *pieces: object) -> Self:
        parts: list[str | WayOut] = []
        for piece in pieces:
            if isinstance(piece, Message):
                parts += piece.parts
            else:
                parts.append(piece if isinstance(piece, WayOut) else str(piece))
        self = super().__new__(cls, _join_parts(parts, str))
        self.parts = tuple(parts)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Message, self.parts

    def format_remedies(self, format_remedy: Callable[[WayOut], str]) -> str:
        """Return the text with each `WayOut` formatted by ``format_remedy``."""
        return _join_parts(self.parts, format_remedy)


def _join_parts(parts: Iterable[str | WayOut], format_remedy: Callable[[WayOut], str]) -> str:
    text = ""
    for part in parts:
        if isinstance(part, WayOut):
            remedy = format_remedy(part)
            starts_sentence = not text or text.endswith((". ", "? "))
            part = remedy[:1].upper() + remedy[1:] if starts_sentence and part.verb else remedy
        text += part
    return text


class InputError(ValueError):
    """The data, a name or an option is invalid. The message gives the cause and the remedy.

    The message consists of strings and of `WayOut` objects, which `ways_out` lists.

    Examples
    --------
    >>> import measurand as ms
    >>> print(ms.InputError("Two cells are empty. ", ms.WayOut("missing", "drop"), "."))
    Two cells are empty. Give missing="drop".
    """

    def __init__(self, *pieces: object) -> None:
        super().__init__(Message(*pieces))

    @property
    def ways_out(self) -> list[WayOut]:
        return [part for part in self.args[0].parts if isinstance(part, WayOut) and part.verb]


class PluginError(RuntimeError):
    """A plugin cannot be loaded or registered.

    Examples
    --------
    >>> import measurand as ms
    >>> ms.measure("jaccard")
    Traceback (most recent call last):
    measurand.errors.PluginError: Expected a function, not 'jaccard'. To set a name, write name=...
    """


class Undefined(ArithmeticError):
    """Raised inside a measure whose formula has no value. The result is NaN, with this reason.

    Examples
    --------
    >>> import measurand as ms
    >>> @ms.measure
    ... def evenness(runs: ms.Selections):
    ...     if not runs.sizes.any():
    ...         raise ms.Undefined("Nothing was selected.")
    ...     return runs.sizes.min() / runs.sizes.max()
    >>> ms.evaluate(evenness, ms.Selections([[], []], 5), impute=1).value
    1.0
    """


class UndefinedMeasureWarning(UserWarning):
    """A measure's formula has no value for this input.

    Examples
    --------
    >>> import measurand as ms
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=ms.UndefinedMeasureWarning):
    ...     ms.evaluate("jaccard", ms.Selections([[], []], 5)).value
    nan
    """


class FailedMeasureWarning(UserWarning):
    """A measure raised inside a profile, which kept the other results.

    Examples
    --------
    >>> import measurand as ms
    >>> import warnings
    >>> @ms.measure
    ... def broken(runs: ms.Selections):
    ...     return runs.sizes[99]
    >>> with warnings.catch_warnings(action="ignore", category=ms.FailedMeasureWarning):
    ...     ms.profile(ms.Selections([[0], [1]]), [broken, "jaccard"]).failed
    ['broken']
    """


class PluginWarning(UserWarning):
    """A plugin failed and was skipped."""


def format_suggestion(name: object, known_names: Iterable[str]) -> str:
    """Return the sentence that follows "unknown name": the closest match, or else the choices."""
    by_lower_case = {candidate.lower(): candidate for candidate in sorted(known_names)}
    if matches := difflib.get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5):
        return f"Did you mean {by_lower_case[matches[0]]!r}?"
    return (
        f"Choose from {format_items(by_lower_case.values(), 25)}."
        if by_lower_case
        else "None exist."
    )


def format_items(items: Iterable[object], max_count: int = 5) -> str:
    """Format the first ``max_count`` items for a message."""
    texts = [repr(item) for item in islice(items, max_count + 1)]
    return ", ".join(texts[:max_count]) + (", ..." if len(texts) > max_count else "")


def format_cause(error: BaseException) -> str:
    """Describe an exception in one line. For an `InputError`, return a `Message`."""
    if isinstance(error, InputError):
        return Message(*error.args)
    if isinstance(error, OSError) and error.strerror and not error.filename:
        return f"{error.strerror}."
    return f"{type(error).__name__}: {error}"
