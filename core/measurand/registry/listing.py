"""Format the specs of measures as tables, data frames and JSON."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any, overload

lazy import pandas as pd

from measurand.errors import format_items
from measurand.reporting.text import Tabular, TextTable
from measurand.spec.measure_spec import Bound, MeasureSpec
from measurand.spec.options import to_json_value

_CORRECTION_TEXT = {
    "optional": "on request",
    "default": "by default",
    "intrinsic": "by definition",
    "refused": "no",
}


class Listing(Tabular, Sequence[MeasureSpec]):
    """A sequence of measures that prints as a table."""

    def __init__(self, entries: Iterable[tuple[MeasureSpec, str]]) -> None:
        self._entries = list(entries)

    @overload
    def __getitem__(self, index: int) -> MeasureSpec: ...
    @overload
    def __getitem__(self, index: slice) -> Listing: ...
    def __getitem__(self, index: int | slice) -> MeasureSpec | Listing:
        if isinstance(index, slice):
            return Listing(self._entries[index])
        return self._entries[index][0]

    def __len__(self) -> int:
        return len(self._entries)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def to_dicts(self) -> list[dict[str, Any]]:
        return [_build_record(spec, package) for spec, package in self._entries]

    def to_json(self) -> str:
        return json.dumps(self.to_dicts(), indent=2)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.to_dicts())

    def to_table(self) -> TextTable:
        yes_no = {True: "yes", False: "no"}
        rows = [
            [
                spec.name,
                yes_no[spec.adjusted],
                yes_no[spec.corrected],
                format_bounds(spec),
                package,
                spec.title,
            ]
            for spec, package in self._entries
        ]
        header = ["name", "adjusted", "corrected", "bounds", "package", "title"]
        return TextTable(header, rows, wrapped_columns=["title"])


def _build_record(spec: MeasureSpec, package: str) -> dict[str, Any]:
    """Return the metadata of a measure, as JSON values."""
    return {
        "name": spec.name,
        "family": spec.family,
        "group": spec.group,
        "title": spec.title,
        "formula": spec.formula,
        "symbols": spec.glossary,
        "reading": spec.reading,
        "caution": spec.caution,
        "source": spec.source,
        "input": spec.input.__name__,
        "needs": list(spec.needs),
        "ignores": list(spec.ignores),
        "sensitive_to": list(spec.sensitive_to),
        "adjusted": spec.adjusted,
        "corrected": spec.corrected,
        "correction": spec.correction,
        "pairwise": spec.pairwise,
        "random": spec.random,
        "interval": spec.interval,
        "bounds": [
            bound.text if isinstance(bound, Bound) else to_json_value(bound)
            for bound in spec.bounds
        ],
        "higher_is": spec.higher_is,
        "best": spec.best,
        "on_request": spec.on_request,
        "invariant_to": list(spec.invariant_to),
        "options": [
            {
                "name": option.name,
                "accepts": option.accepts,
                "default": to_json_value(option.default),
                "help": option.help,
                "schema": option.to_json_schema(),
            }
            for option in spec.options
        ],
        "package": package,
    }


def build_description(spec: MeasureSpec, package: str) -> TextTable:
    """Return a table of all metadata of one measure."""
    fields = {
        "formula": spec.formula,
        **{f"  {symbol}": meaning for symbol, meaning in spec.glossary.items()},
        "a high value": spec.reading,
        "caution": spec.caution,
        "input": " with ".join(filter(None, [spec.input.__name__, " and ".join(spec.needs)])),
        "ignores": ", ".join(spec.ignores),
        "sensitive to": ", ".join(spec.sensitive_to),
        "group": spec.group,
        "in a profile": "on request" if spec.on_request else "",
        "bounds": format_bounds(spec),
        "higher is": spec.higher_is,
        "adjusted": "yes" if spec.adjusted else "no",
        "corrected": _CORRECTION_TEXT[spec.correction],
        "interval": "" if spec.interval else "refused: coverage is below the nominal level",
        "random": "yes, seeded by rng" if spec.random else "",
        "invariant to": ", ".join(spec.invariant_to),
        **{
            f"{option.name}={option.default!r}": "; ".join(
                filter(None, [option.accepts, option.help])
            )
            for option in spec.options
        },
        "source": spec.source,
        "package": package,
    }
    rows = [[name, text] for name, text in fields.items() if text]
    return TextTable([spec.name, spec.title], rows, wrapped_columns=[spec.title])


def format_bounds(spec: MeasureSpec) -> str:
    low, high = (bound.text if isinstance(bound, Bound) else f"{bound:g}" for bound in spec.bounds)
    return f"[{low}, {high}]"


def format_mentions(word: str, specs: Iterable[MeasureSpec]) -> str:
    """Return a sentence on the measures whose description has ``word``, such as an author."""
    pattern = re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE)
    names = [spec.name for spec in specs if pattern.search(f"{spec.title} {spec.formula}")]
    return f" {word!r} occurs in the description of {format_items(names)}." if names else ""
