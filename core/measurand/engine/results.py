"""The last stage: build results and reports from evaluations, and publish them."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import define, evolve, field

from measurand.engine.intervals import build_interval, explain_undefined_interval
from measurand.engine.request import Request
from measurand.engine.state import Evaluation
from measurand.errors import (
    FailedMeasureWarning,
    InputError,
    Message,
    UndefinedMeasureWarning,
    format_cause,
)
from measurand.registry import Registry
from measurand.reporting.report import Report
from measurand.spec.chance import Scale
from measurand.spec.input import Input
from measurand.spec.options import Seed
from measurand.spec.results import Detail, Interval, Result
from measurand.spec.score import Score
from measurand.status import INTERRUPTION, Failure, Status


def build_result(evaluation: Evaluation) -> Result:
    """Return the result, which is marked as failed if the measure raised or was interrupted."""
    request, seed, scores = evaluation.request, evaluation.seed, evaluation.scores
    if not evaluation.error:
        if evaluation.is_informative is None:
            raw = None if scores is None else float(scores.mean())
            return evolve(build_failed_result(request, INTERRUPTION, seed), raw=raw)
        with evaluation.capture_error():
            return Result(**_describe_request(request, seed) | _describe_value(evaluation))
    assert evaluation.error
    return build_failed_result(request, Failure.from_error(evaluation.error), seed)


def build_failed_result(request: Request, failure: Failure, seed: Seed) -> Result:
    fields = _describe_request(request, seed)
    return Result(**fields, value=math.nan, status=failure.status, reason=failure.reason)


def _describe_request(request: Request, seed: Seed) -> dict[str, Any]:
    spec = request.spec
    unused = () if request.correction or spec.corrected else ("correction", "n_draws")
    return {
        "measure": spec.name,
        "options": {name: value for name, value in request.options.items() if name not in unused},
        "seed": seed.recorded,
        "package": request.package,
        "title": spec.title,
        "group": spec.group,
        "higher_is": spec.higher_is,
        "best": spec.best,
    }


def _describe_value(evaluation: Evaluation) -> dict[str, Any]:
    spec, scorer = evaluation.request.spec, evaluation.scorer
    score = scorer.summarise(evaluation.finalize_scores(scorer.scores))
    fields = {
        "value": score.value,
        "reason": score.reason,
        "mc_error": score.mc_error,
        "informative": evaluation.is_informative,
        "ignored": [
            name for name in spec.ignores if getattr(evaluation.data, name, None) is not None
        ],
        "details": _build_details(score, evaluation.data),
    }
    if evaluation.scale:
        return fields | _describe_correction(evaluation, evaluation.scale, score)
    if spec.correction == "intrinsic":
        return fields | {"correction": "intrinsic"}
    return fields | {"correction": "none" if spec.correctable else None}


@np.errstate(divide="ignore", invalid="ignore")
def _describe_correction(evaluation: Evaluation, scale: Scale, score: Score) -> dict[str, Any]:
    request, scores, expectation = evaluation.request, evaluation.scorer.scores, scale.expectation
    assert request.correction
    method = request.correction.name
    if method == "auto":
        method = "estimate" if expectation.n_draws else "exact"
    measure_error = score.mc_error and float(np.nan_to_num(score.mc_error / scale.denominator[0]))
    fields = {
        "correction": method,
        "raw": float(scores.mean()),
        "expected": scale.expected,
        "p_value": expectation.p_value,
        "n_draws": expectation.n_draws,
        "mc_error": math.hypot(measure_error, scale.compute_mc_error(scores)),
    }
    if request.spec.sign < 0:  # a corrected value is always best at its high end
        input_type = request.spec.input
        label = input_type.higher_is if input_type.best == "high" else input_type.lower_is
        fields |= {"higher_is": label or "better", "best": "high"}
    return fields


def _build_details(score: Score, data: Input) -> dict[str, Detail]:
    details = {}
    for keyword, returned in score.details.items():
        axis = keyword.removeprefix("per_")
        values, labels = np.asarray(returned, float), data.labels(axis)
        if labels is not None and values.shape != (len(labels),):
            raise ValueError(f"{keyword} must hold {len(labels)} values.")
        details[axis] = data.expand_detail(axis, values)
    return details


@define
class ReportBuilder:
    """Collects results as they finish. Those that are missing count as interrupted."""

    requests: Sequence[Request]
    data: Input
    seed: Seed
    confidence: float | None
    _results: dict[str, Result] = field(init=False, factory=dict)
    _intervals: dict[str, Interval] = field(init=False, factory=dict)
    _notes: list[str] = field(init=False, factory=list)
    _has_errors: bool = field(init=False, default=False)

    def add_result(self, evaluation: Evaluation, result: Result) -> None:
        name = evaluation.request.spec.short_name
        if not result.failed and (distortions := evaluation.scorer.find_distortions()):
            result = evolve(result, distorted_by=tuple(distortions))
            self._notes += [note for note in distortions.values() if note not in self._notes]
        self._results[name] = result
        if self.confidence is None or result.failed:
            return
        if evaluation.replicates is None:
            error = evaluation.interval_error
            reason = format_cause(error) if error else INTERRUPTION.reason
            self._notes.append(Message(f"No interval for {result.measure}: ", reason))
            self._has_errors |= not isinstance(error, InputError)
            return
        self._notes += filter(None, [explain_undefined_interval(evaluation, result)])
        self._intervals[name] = build_interval(evaluation, result, self.confidence)

    def build_report(self) -> Report:
        by_name = {request.spec.short_name: request for request in self.requests}
        results = {
            name: self._results.get(name) or build_failed_result(request, INTERRUPTION, self.seed)
            for name, request in by_name.items()
        }
        return Report(
            results,
            self.data.family,
            self.data.summary(),
            (*self.data.notes, *self._notes),
            self.seed.recorded,
            intervals={name: self._intervals[name] for name in by_name if name in self._intervals},
            references={name: r.spec.source for name, r in by_name.items() if r.spec.source},
            has_errors=self._has_errors,
        )

    def build_partial_report(self) -> tuple[Report, list[str]]:
        report = self.build_report()
        return report, list_interrupted_measures(report)


def list_interrupted_measures(report: Report) -> list[str]:
    return [name for name, result in report.items() if result.status is Status.INTERRUPTED]


def publish_report(
    report: Report,
    registry: Registry,
    stacklevel: int = 4,
    context: Mapping[str, Any] = frozendict(),
) -> None:
    for result in report.values():
        if result.status is not Status.INTERRUPTED:
            publish_result(result, registry, stacklevel, context)


def publish_result(
    result: Result,
    registry: Registry,
    stacklevel: int = 3,
    context: Mapping[str, Any] = frozendict(),
) -> Result:
    """Warn if the result has no value, and pass it to the observers."""
    if math.isnan(result.value):
        category = FailedMeasureWarning if result.failed else UndefinedMeasureWarning
        state = "failed" if result.failed else "is undefined"
        warnings.warn(Message(f"{result.measure} {state}. ", result.reason), category, stacklevel)
    registry.notify(result, frozendict(context))
    return result
