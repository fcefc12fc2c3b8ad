"""Declare each reader option once, as a typed field of an options class.

The signature and documentation of a public function, and the options of its command, are generated
from these fields.
"""

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Concatenate, NamedTuple, cast, get_args

import attrs
from attrs import field, frozen

from measurand.errors import InputError, WayOut, format_items, format_suggestion
from measurand.spec.options import Option

type FilePath = str | PathLike[str]
type Names = str | int | Iterable[str | int]

MISSING_MARKERS = ("NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "?")
THOUSANDS_NAMES = {",": "comma", ".": "point", "'": "apostrophe", " ": "space"}


class CliForm(NamedTuple):
    """The placeholder and the flags of an option on the command line."""

    metavar: str | None = None
    flags: tuple[str, ...] = ()


COLUMN = CliForm("COLUMN")


def to_names(names: Names | None) -> tuple[str, ...]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        return tuple(map(str, names))
    return () if names is None else (str(names),)


def to_name(name: str | int | None) -> str | None:
    return None if name is None else str(name)


def to_path(path: FilePath | None) -> Path | None:
    return None if path is None else Path(path)


def _parse_separator(separator: str | None) -> str | None:
    character = separator and {"tab": "\t", r"\t": "\t", "space": " "}.get(separator, separator)
    if character is None or (
        len(character) == 1 and character.isascii() and character not in '"\r\n'
    ):
        return character
    given = WayOut("separator", separator, verb="")
    raise InputError(given, " must be one character, 'tab' or 'space'.")


def _parse_thousands(thousands: str | None) -> str | None:
    marks = {name: mark for mark, name in THOUSANDS_NAMES.items()}
    if thousands is None or thousands in THOUSANDS_NAMES or thousands in marks:
        return thousands and marks.get(thousands, thousands)
    given = WayOut("thousands", thousands, verb="")
    raise InputError(given, f" must be one of {format_items(marks)}.")


@frozen(kw_only=True)
class FileOptions:
    """The options of every built-in input type."""

    sheet: Annotated[str | None, "The sheet of a workbook, if several hold a table."] = None
    encoding: Annotated[str, "The encoding of text files; by default UTF-8."] = "utf-8"
    separator: Annotated[
        str | None, "One character, 'tab' or 'space'; by default detected.", CliForm("CHAR")
    ] = field(default=None, converter=_parse_separator)
    decimal_comma: Annotated[
        bool | None,
        "Whether the decimal mark is a comma; by default detected.",
        CliForm(flags=("--decimal-comma/--decimal-point",)),
    ] = None
    thousands: Annotated[
        str | None, "The thousands separator: comma, point, apostrophe or space.", CliForm("MARK")
    ] = field(default=None, converter=_parse_thousands)
    na: Annotated[
        tuple[str, ...], "Missing-value markers, in place of NA and the others.", CliForm("TEXT")
    ] = field(default=(), converter=to_names)
    format_options: Annotated[
        Mapping[str, Any] | None, "The keywords of a reader that a plugin adds."
    ] = None

    def __attrs_post_init__(self) -> None:
        for parameter in list_parameters(cast(Any, type(self))):
            validate_keyword(parameter, getattr(self, parameter.name))
        if self.thousands in (",", ".") and self.decimal_comma == (self.thousands == ","):
            given = WayOut("thousands", THOUSANDS_NAMES[self.thousands], verb="")
            raise InputError(given, " cannot be the decimal mark too.")

    @property
    def missing_markers(self) -> frozenset[str]:
        return frozenset(("", *(self.na or MISSING_MARKERS)))

    def get_keywords(self) -> dict[str, Any]:
        """Return the options that are set, from which a reader takes those that it names."""
        values = attrs.asdict(self, recurse=False) | dict(self.format_options or {})
        return {name: value for name, value in values.items() if value is not None}

    def list_format_options(self) -> list[str]:
        """Return the options that are set, and that only some formats take."""
        keywords = self.get_keywords()
        return [n for n in ("sheet", "matrix", *(self.format_options or ())) if n in keywords]


def validate_keyword(parameter: inspect.Parameter, value: Any) -> None:
    """Raise if ``value`` violates the type, the range or the choices in the annotation."""
    if value is not parameter.default:
        default = value if parameter.default is parameter.empty else parameter.default
        Option.from_parameter(parameter.replace(default=default)).validate_value(value)


@functools.cache
def list_parameters(options_type: Any) -> list[inspect.Parameter]:
    """Return the fields of an options class as parameters: the shared ones last."""
    return [
        inspect.Parameter(
            option.name,
            inspect.Parameter.KEYWORD_ONLY
            if option.kw_only
            else inspect.Parameter.POSITIONAL_OR_KEYWORD,
            default=inspect.Parameter.empty if option.default is attrs.NOTHING else option.default,
            annotation=option.type,
        )
        for option in sorted(
            attrs.fields(options_type), key=lambda f: f.name in attrs.fields_dict(FileOptions)
        )
    ]


def expand_options[**P, O, S, R](
    options_type: Callable[P, O],
) -> Callable[[Callable[[S, O], R]], Callable[Concatenate[S, P], R]]:
    """Decorate ``function(path, options)`` to take the fields of ``options_type`` as parameters.

    Their descriptions replace the line ``{options}`` of the docstring.
    """
    parameters = list_parameters(options_type)
    names = [parameter.name for parameter in parameters]
    accepted_types = inspect.get_annotations(options_type.__init__)

    def decorate(function: Callable[[S, O], R]) -> Any:
        @functools.wraps(function)
        def call_with_options(path: S, *args: Any, **kwargs: Any) -> R:
            for name in kwargs.keys() - names:
                raise InputError(f"There is no option {name!r}. {format_suggestion(name, names)}")
            return function(path, options_type(*args, **kwargs))

        signature = inspect.signature(function)
        public = [signature.parameters["path"]]
        descriptions = []
        for parameter in parameters:
            value_type, help_text, *_ = get_args(parameter.annotation)
            accepted = accepted_types[parameter.name]
            is_converted = accepted is not parameter.annotation
            public.append(parameter.replace(annotation=accepted if is_converted else value_type))
            descriptions.append(f"{parameter.name}\n{textwrap.indent(help_text, '    ')}")
        vars(call_with_options)["__signature__"] = signature.replace(parameters=public)
        call_with_options.__doc__ = (function.__doc__ or "").replace(
            "{options}", "\n".join(descriptions)
        )
        return call_with_options

    return decorate
