"""The replication between complementary halves that ``--pairs`` adds to a report."""

from collections.abc import Sequence
from typing import Any

import attrs

from measurand.cli.error_messages import format_for_cli
from measurand.engine.interrupts import preserve_partial_result
from measurand.engine.request import Request
from measurand.errors import format_cause
from measurand.inputs.runs.base import Runs
from measurand.reporting.report import Report
from measurand.selection.replication import compute_replication
from measurand.spec.options import Seed
from measurand.spec.results import convert_nan_to_none
from measurand.status import INTERRUPTION

_DEFAULT_CONFIDENCE = 0.95
_COLUMNS = {
    "value": "replication",
    "low": "replication_low",
    "high": "replication_high",
    "reason": "replication_reason",
}


def add_replication(
    report: Report, runs: Runs, requests: Sequence[Request], confidence: float | None, seed: Seed
) -> Report:
    """Return the report with the replication of each measure. Ctrl-C carries it as ``finished``."""
    confidence = confidence or _DEFAULT_CONFIDENCE
    records: list[dict[str, Any]] = [
        {
            "measure": request.spec.short_name,
            **dict.fromkeys(_COLUMNS),
            "reason": INTERRUPTION.reason,
        }
        for request in requests
    ]
    pair_count = len(runs.complementary_pairs())

    def build_report() -> Report:
        replication = {"pairs": pair_count, "confidence": confidence, "measures": records}
        notes = (*report.notes, *_format_notes(records, pair_count, confidence))
        return attrs.evolve(
            report, notes=notes, source={**report.source, "replication": replication}
        )

    with preserve_partial_result(lambda: (build_report(), ())):
        for request, record in zip(requests, records, strict=True):
            record |= _compute_replication(request, runs, confidence, seed)
    return build_report()


def get_replication_columns(report: Report, measure: str) -> dict[str, Any]:
    for record in report.source.get("replication", {}).get("measures", ()):
        if record["measure"] == measure:
            return {column: record[key] for key, column in _COLUMNS.items()}
    return {}


def _compute_replication(
    request: Request, runs: Runs, confidence: float, seed: Seed
) -> dict[str, Any]:
    try:
        interval = compute_replication(request, runs, confidence, seed)
    except Exception as error:
        return {"reason": format_for_cli(format_cause(error))}
    numbers = {key: convert_nan_to_none(getattr(interval, key)) for key in ("value", "low", "high")}
    reason = interval.result.reason
    return {**numbers, "reason": reason and format_for_cli(reason)}


def _format_notes(records: list[dict[str, Any]], pair_count: int, confidence: float) -> list[str]:
    values: list[str] = []
    measures_by_reason: dict[str, list[str]] = {}
    for record in records:
        if record["value"] is not None:
            has_interval = None not in (record["low"], record["high"])
            interval_text = (
                f"{record['low']:.4f} to {record['high']:.4f}" if has_interval else "no interval"
            )
            values.append(f"{record['measure']} {record['value']:.4f} ({interval_text})")
        if record["reason"]:
            measures_by_reason.setdefault(record["reason"], []).append(record["measure"])
    summary = (
        f"Replication between {pair_count} pairs of complementary halves, with "
        f"{100 * confidence:g}% intervals: {', '.join(values)}."
    )
    reasons = [
        f"Replication of {', '.join(names)}: {reason}"
        for reason, names in measures_by_reason.items()
    ]
    return [summary, *reasons] if values else reasons
