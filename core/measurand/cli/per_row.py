"""The per-row values that ``--rows`` writes."""

import math
from typing import Any

from measurand.reporting.report import Report


def get_row_records(report: Report) -> list[dict[str, Any]]:
    frame = report.per_row
    columns = {"row": frame.index.tolist()}
    for name in frame.columns:
        columns[name] = frame[name].tolist()
        details = report[name].details
        if {"suggested_class", "class"} <= details.keys() and (classes := details["class"].labels):
            codes = details["suggested_class"].values
            columns[f"{name}_suggests"] = [
                None if math.isnan(code) else classes[int(code)] for code in codes
            ]
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
