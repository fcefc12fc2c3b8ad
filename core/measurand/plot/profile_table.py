"""Build the data of a profile plot, from reports or from the frame of `profile_many`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
lazy import pandas as pd

from measurand.errors import InputError, PluginError
from measurand.escaping import escape_text
from measurand.plot.axes import require_columns
from measurand.registry import get_default_registry
from measurand.reporting.report import Report
from measurand.spec.input import Input

_COLUMNS = ("dataset", "family", "measure", "value", "group", "higher_is")
_NUMERIC_COLUMNS = ("value", "low", "high", "confidence", "chance", "raw")


def build_profile_table(profiles: Any) -> pd.DataFrame:
    """Return a row for each dataset and measure, with every column that the plot reads."""
    profiles = {"": profiles} if isinstance(profiles, Report) else profiles
    reports = profiles.items() if isinstance(profiles, Mapping) else ()
    if reports and all(isinstance(report, Report) for _, report in reports):
        profiles = pd.DataFrame(
            row for name, report in reports for row in _build_records(name, report)
        )
    require_columns(profiles, _COLUMNS, "a report, a mapping of reports or profile_many's frame")
    table = profiles.fillna({"group": "", "measure": ""}).query("measure != ''")
    if table.empty:
        raise InputError("Every dataset failed, so there is nothing to draw.")
    table = table.reset_index(drop=True)
    table = table.assign(**{name: table.get(name, np.nan) for name in (*_NUMERIC_COLUMNS, "best")})
    table = table.astype(dict.fromkeys(_NUMERIC_COLUMNS, float))
    table["chance"] = table["chance"].mask(table["raw"].notna(), 0.0)  # corrected for chance
    table["informative"] = table["informative"].ne(False) if "informative" in table else True
    if "title" not in table:
        table["title"] = (table["family"] + "." + table["measure"]).map(_get_title)
    input_types = {family: _get_input_type(family) for family in table["family"].unique()}
    table["is_reversed"] = [
        higher_is == input_types[family].lower_is
        or {best, input_types[family].best} == {"high", "low"}
        for family, higher_is, best in table[["family", "higher_is", "best"]].itertuples(
            index=False
        )
    ]
    return table


def get_axis_directions(table: pd.DataFrame) -> dict[str, str]:
    """Return each family's label for the positive x direction, such as "harder"."""
    return {
        family: higher_is.mode()[0]
        if (input_type := _get_input_type(family)) is Input
        else input_type.higher_is
        for family, higher_is in table.groupby("family", sort=False)["higher_is"]
    }


def _build_records(dataset: object, report: Report) -> list[dict[str, Any]]:
    shared_columns = {"dataset": escape_text(dataset), "family": report.family}
    return [
        row | shared_columns | {"title": report[name].title, "chance": report.chance.get(name)}
        for name, row in zip(report, report.to_records(), strict=True)
    ]


def _get_input_type(family: str) -> type[Input]:
    registry = get_default_registry()
    return registry.input_of(family) if family in registry.families else Input


def _get_title(full_name: str) -> str:
    registry = get_default_registry()
    try:
        return registry.get(full_name).title if registry.has_measure(full_name) else ""
    except PluginError:
        return ""
