"""Findings on frequently selected features, and on swaps between similar features."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import measurand as ms
from measurand_stability.findings.agreement import (
    ADJUSTED_MEASURE,
    UNADJUSTED_MEASURE,
    build_measure_record,
    convert_to_selections,
    format_estimate,
)

_DEFAULT_CUTOFF = 0.8
_MAX_TABLE_ROWS = 20
_MAX_NAMES_IN_TEXT = 5
_MAX_NAME_LENGTH = 40


def generate_findings(runs: ms.Selections | ms.Rankings, report: ms.Report) -> Iterator[ms.Finding]:
    sets, top_figures = convert_to_selections(runs)
    if not sets.sizes.any():
        return
    if sets.similarity is not None and sets.sizes.all():
        yield from _generate_swap_finding(sets, report, top_figures)
    yield _build_feature_finding(sets, _compute_consensus(sets, report), top_figures)


def _generate_swap_finding(
    sets: ms.Selections, report: ms.Report, top_figures: dict[str, int]
) -> Iterator[ms.Finding]:
    if not report.intervals:
        return
    if not (
        UNADJUSTED_MEASURE in report
        and ADJUSTED_MEASURE in report
        and report[ADJUSTED_MEASURE].raw is not None
    ):
        confidence = next(iter(report.intervals.values())).confidence
        report = ms.profile(
            sets,
            [UNADJUSTED_MEASURE, ADJUSTED_MEASURE],
            confidence=confidence,
            rng=report.seed or 0,
        )
    unadjusted = report[UNADJUSTED_MEASURE].value
    adjusted = report.intervals.get(ADJUSTED_MEASURE)
    if adjusted is None or math.isnan(unadjusted + adjusted.low) or math.isclose(unadjusted, 1):
        return
    top_clause = f"of the top {top_figures['top']} " if top_figures else ""
    text = (
        f"If similar features count as the same, the stability {top_clause}goes from "
        f"{unadjusted:z.2f} to {format_estimate(adjusted.value, adjusted)}. "
    )
    figures: dict[str, Any] = {
        "measures": [
            build_measure_record(report, UNADJUSTED_MEASURE),
            build_measure_record(report, ADJUSTED_MEASURE),
        ]
    }
    if adjusted.low > unadjusted:
        share = figures["share_explained"] = (adjusted.value - unadjusted) / (1 - unadjusted)
        text += f"Swaps between them explain {share:.0%} of the instability."
    else:
        text += "Swaps between them explain no clear part of the instability."
    if round(adjusted.value, 2) < round(unadjusted, 2):
        text += (
            " The value falls because that credit also raises the expected value of random sets."
        )
    yield ms.Finding("swaps", text, top_figures | figures)


def _compute_consensus(sets: ms.Selections, report: ms.Report) -> ms.Consensus | None:
    """Return the consensus with the report's options, or else with the defaults."""
    if options := report.source.get("consensus"):
        cutoff, assumption = options["cutoff"], options["assumption"]
        return ms.consensus(sets, assumption=assumption, cutoff=cutoff, half_samples=True)
    try:
        return ms.consensus(sets)
    except ms.InputError:  # no error bound applies to these runs
        return None


def _build_feature_finding(
    sets: ms.Selections, consensus: ms.Consensus | None, top_figures: dict[str, int]
) -> ms.Finding:
    frequencies = sets.frequencies()
    figures: dict[str, Any] = {"mean_size": float(sets.sizes.mean()), **top_figures}
    cutoff = _DEFAULT_CUTOFF
    caution = "Noise can recur too, and no bound on false selections applies here."
    if consensus is not None:
        cutoff, figures["false_expected_at_most"] = consensus.cutoff, consensus.pfer
        caution = consensus.describe_bound()
    count = int((frequencies >= cutoff).sum())
    selection_clause = f"among the top {top_figures['top']}" if top_figures else "selected"
    frequency_clause = f"{selection_clause} in at least {cutoff:.0%} of the runs"
    if math.isinf(cutoff):
        text = f"No feature is {selection_clause} clearly more often than on permuted targets."
    elif count:
        subject = "1 feature is" if count == 1 else f"{count:,} features are"
        names = _format_names(frequencies.index[: min(count, _MAX_NAMES_IN_TEXT)])
        separator = ", led by" if count > _MAX_NAMES_IN_TEXT else ":"
        text = f"{subject} {frequency_clause}{separator} {names}. {caution}"
    else:
        max_frequency = frequencies.iloc[0]
        text = f"No feature is {frequency_clause}. The most frequent reaches {max_frequency:.0%}."
    listed = frequencies.iloc[: min(max(count, _MAX_NAMES_IN_TEXT), _MAX_TABLE_ROWS)]
    table = [{"feature": str(name), "share_of_runs": share} for name, share in listed.items()]
    figures |= {"cutoff": cutoff, "recurring": count, "most_frequent": table}
    if consensus is not None and consensus.groups:
        text += f" {_describe_groups(consensus)}"
        figures["groups"] = len(consensus.groups)
        figures["groups_of_similar_features"] = [
            {"features": list(map(str, group.features)), "share_of_runs": group.frequency}
            for group in consensus.groups[:_MAX_TABLE_ROWS]
        ]
    return ms.Finding("features", text, figures)


def _describe_groups(consensus: ms.Consensus) -> str:
    count = len(consensus.groups)
    consensus_features = set(consensus.features)
    subject = "1 group" if count == 1 else f"{count:,} groups"
    text = (
        f"If any member counts, {subject} of similar features "
        f"{'reaches' if count == 1 else 'reach'} the cutoff, with no bound on false selections."
    )
    if representatives := [
        group.features[0]
        for group in consensus.groups
        if group.features[0] not in consensus_features
    ]:
        others = " and others" if len(representatives) > _MAX_NAMES_IN_TEXT else ""
        names = _format_names(representatives[:_MAX_NAMES_IN_TEXT])
        text += f" Only as a group: the features similar to {names}{others}."
    return text


def _format_names(names: Iterable[object]) -> str:
    """Join ``names``, truncating long ones in the middle unless that creates duplicates."""
    full_names = list(map(str, names))
    half = _MAX_NAME_LENGTH // 2
    truncated = [
        n if len(n) <= _MAX_NAME_LENGTH else f"{n[: half - 1]}…{n[-half:]}" for n in full_names
    ]
    return ", ".join(truncated if len(set(truncated)) == len(truncated) else full_names)
