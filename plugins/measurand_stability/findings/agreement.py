"""Findings on the agreement between runs, and on replication between independent samples."""

import math
from collections.abc import Iterator
from typing import Any

import measurand as ms
from measurand.compute import isolate_warnings

_MIN_PAIRS = 3
_DEFAULT_TOP = 10
_SIGNIFICANCE_LEVEL = 0.05
#: Enough for the null expectation: the variance between splits far exceeds its Monte Carlo error.
_N_DRAWS = 200
#: Two measures that differ only in whether a similar feature counts as the same one.
UNADJUSTED_MEASURE = "unadjusted"
ADJUSTED_MEASURE = "intersection_mbm"
_MEASURE_DESCRIPTIONS = {
    "nogueira": "The stability of the selected sets",
    "jaccard": "The overlap of the selected sets",
    "rbo": "The agreement on the leading features",
}


def generate_findings(runs: ms.Selections | ms.Rankings, report: ms.Report) -> Iterator[ms.Finding]:
    names = [
        name
        for name in _MEASURE_DESCRIPTIONS
        if name in report and not math.isnan(report[name].value)
    ]
    if names:
        yield _build_stability_finding(runs, report, names[0])
        if runs.n_features and len(runs.complementary_pairs()) >= _MIN_PAIRS:
            yield from _generate_replication_finding(runs, report, names[0])


def generate_list_findings(runs: ms.Selections, report: ms.Report) -> Iterator[ms.Finding]:
    """Yield the replication of the halves behind a feature list, whose lists vary in length."""
    if len(runs.complementary_pairs()) >= _MIN_PAIRS:
        yield from _generate_replication_finding(runs, report, "kappa")


def convert_to_selections(
    runs: ms.Selections | ms.Rankings,
) -> tuple[ms.Selections, dict[str, int]]:
    """Return the runs as selections, and for rankings the truncation depth as ``{"top": k}``."""
    if isinstance(runs, ms.Selections):
        return runs, {}
    # With few features, the top ten would include all of them.
    top = max(min(_DEFAULT_TOP, (runs.n_features or 4 * _DEFAULT_TOP) // 4), 1)
    return runs.top(top, ties="drop"), {"top": top}


def format_estimate(value: float, interval: ms.Interval | None) -> str:
    if interval is None or math.isnan(interval.low):
        return f"{value:z.2f} (no interval)"
    level = f"{100 * interval.confidence:g}%"
    return f"{value:z.2f} ({level} interval {interval.low:z.2f} to {interval.high:z.2f})"


def build_measure_record(report: ms.Report, name: str) -> dict[str, Any]:
    interval = report.intervals.get(name)
    bounds = {"low": interval.low, "high": interval.high} if interval else {}
    return {"measure": name, "value": report[name].value, **bounds}


def _build_stability_finding(runs: ms.Runs, report: ms.Report, name: str) -> ms.Finding:
    chance = report.chance.get(name)
    chance_clause = "" if chance is None else f"random runs give about {chance:z.2f} and "
    value = format_estimate(report[name].value, report.intervals.get(name))
    sentences = [
        f"{_MEASURE_DESCRIPTIONS[name]} is {value} by {name}, where {chance_clause}"
        "1 is the maximum."
    ]
    table = [build_measure_record(report, name) | {"by_chance": chance}]
    if runs.n_features is None:
        sentences.append("Without the number of features, the chance level is unknown.")
    resampling = runs.drawing.words if runs.drawing else "unknown"
    sentences.append(
        "Runs that share rows agree even on noise, so this alone does not show a signal."
    )
    figures = {"runs": runs.n_runs, "resampling": resampling, "measures": table}
    return ms.Finding("stability", " ".join(sentences), figures)


def _generate_replication_finding(
    runs: ms.Selections | ms.Rankings, report: ms.Report, name: str
) -> Iterator[ms.Finding]:
    options: dict[str, Any] = {"correction": "auto"} if name not in ("nogueira", "kappa") else {}
    replication = _estimate_replication(name, runs, rng=report.seed or 0, **options)
    if math.isnan(replication.value):
        return
    text = (
        f"Between halves that share no rows, {name}{', corrected for chance,' if options else ''} "
        f"is {format_estimate(replication.value, replication)}. "
    )
    figures = {
        "measure": name,
        "value": replication.value,
        "low": replication.low,
        "high": replication.high,
    }
    figures |= {"pairs": len(runs.complementary_pairs()), "found": _exceeds_chance(replication)}
    figures |= {} if replication.p_value is None else {"p_value": replication.p_value}
    sets, top_figures = convert_to_selections(runs) if runs.similarity is not None else (None, {})
    adjusted = None
    if sets is not None and sets.sizes.all():
        adjusted = _estimate_replication(
            ADJUSTED_MEASURE, sets, n_draws=_N_DRAWS, rng=report.seed or 0
        )
    if adjusted is not None and not math.isnan(adjusted.value):
        top_clause = f" of the top {top_figures['top']}" if top_figures else ""
        text += (
            f"If similar features count as the same, {ADJUSTED_MEASURE}{top_clause} is "
            f"{format_estimate(adjusted.value, adjusted)}. "
        )
        bounds = {"low": adjusted.low, "high": adjusted.high, "found": _exceeds_chance(adjusted)}
        figures["adjusted"] = [
            {"measure": ADJUSTED_MEASURE, **top_figures, "value": adjusted.value, **bounds}
        ]
    figures["method"] = (
        "Replication is the mean over pairs of complementary halves. Its interval estimates the "
        "variance between datasets from how the two halves of each split differ."
    )
    yield ms.Finding("replication", text + _format_conclusion(replication, adjusted), figures)


def _estimate_replication(name: str, runs: ms.Runs, **options: Any) -> ms.Interval:
    with isolate_warnings(ms.UndefinedMeasureWarning):  # the finding gives the reason
        return ms.replication(name, runs, **options)


def _exceeds_chance(replication: ms.Interval) -> bool:
    if replication.p_value is None:
        return replication.low > 0
    return replication.p_value <= _SIGNIFICANCE_LEVEL


def _format_conclusion(unadjusted: ms.Interval, adjusted: ms.Interval | None) -> str:
    if unadjusted.p_value is not None:
        degree = "more" if _exceeds_chance(unadjusted) else "not clearly more"
        return f"That is {degree} than on permuted targets (p = {unadjusted.p_value:.2g})."
    if math.isnan(unadjusted.low):
        return str(unadjusted.result.reason)
    if unadjusted.low > 0:
        verdict = "A new sample would partly agree, beyond the chance level of 0."
    elif adjusted is not None and adjusted.low > 0:
        verdict = (
            "Beyond the chance level of 0, a new sample would partly give similar "
            "features, though perhaps not the same ones."
        )
    else:
        return (
            "That is not clearly above the chance level of 0. The interval is conservative, so "
            "this leaves open whether the runs replicate. For a test, resample with "
            "n_permutations."
        )
    return f"{verdict} The interval is conservative."
