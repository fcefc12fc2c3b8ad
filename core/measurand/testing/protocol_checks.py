"""Checks of the input methods that intervals and corrections depend on, for any input type."""

from collections.abc import Callable
from copy import deepcopy
from itertools import islice
from typing import Any

import numpy as np

from measurand.arrays import Floats
from measurand.engine.replicates import check_subclass_support
from measurand.errors import InputError
from measurand.spec.input import Input
from measurand.testing.under_test import (
    ABSOLUTE_TOLERANCE,
    CheckFailedError,
    CheckSkippedError,
    MeasureUnderTest,
    are_close,
)

_N_EXAMPLES = 2
_N_DRAWS = 100
_N_CORRECTED_DRAWS = 16
_N_DRAWS_PER_CORRECTION = 3
# With this tolerance and the fixed seeds, a correct measure almost never fails by chance.
_MAX_STANDARD_ERRORS = 5


def check_take(subject: MeasureUnderTest) -> str:
    request = subject.build_request("none")
    for name, data in subject.copy_usable_inputs().items():
        _check_subclass_support(subject, data, "take")
        units = np.arange(data.n_units)
        before, after = (
            subject.evaluate_value(name, argument, request) for argument in (data, data.take(units))
        )
        if not are_close(before, after):
            raise CheckFailedError(
                f"On {name}, {before:.9g} became {after:.9g} when all units were taken."
            )
        if data.n_units < 3:
            continue
        subset = data.take(units[1:])
        if subset.n_units != data.n_units - 1:
            raise CheckFailedError(
                f"On {name}, taking {len(units) - 1} units gave {subset.n_units}."
            )
        unsliced = _find_unsliced_attributes(data, subset)
        if unsliced and _is_unsliced_in_all_examples(subject):
            raise CheckFailedError(
                f"On {name}, take leaves {min(unsliced)!r} with an entry for every unit."
            )
    return "Taking all units keeps the value, and taking a subset drops the others."


def _find_unsliced_attributes(data: Input, subset: Input) -> set[str]:
    """Return the attributes that had an entry for each unit, and have as many after `take`."""

    def find_per_unit_attributes(argument: Input) -> set[str]:
        return {
            name
            for name, attribute in argument.__getstate__().items()
            if _get_length(attribute) == data.n_units
        }

    return find_per_unit_attributes(data) & find_per_unit_attributes(subset)


def _get_length(attribute: Any) -> int | None:
    if isinstance(attribute, list):
        return len(attribute)
    # len() raises on a sparse array.
    return int(attribute.shape[0]) if getattr(attribute, "ndim", 0) > 0 else None


def _is_unsliced_in_all_examples(subject: MeasureUnderTest) -> bool:
    """Return whether an attribute is unsliced in all examples. In one, it may be a coincidence."""
    inputs = [data for data in subject.copy_usable_inputs().values() if data.n_units > 2]
    unsliced = (
        _find_unsliced_attributes(data, data.take(np.arange(1, data.n_units))) for data in inputs
    )
    return bool(set.intersection(*unsliced))


def check_at_random(subject: MeasureUnderTest) -> str:
    request = subject.build_request("none")
    for name, data in subject.copy_usable_inputs().items():
        _check_subclass_support(subject, data, "at_random")
        before = subject.evaluate_value(name, deepcopy(data), request)
        first, second = (data.at_random(np.random.default_rng(0)) for _ in range(2))
        if not isinstance(first, subject.spec.input):
            raise CheckFailedError(f"On {name}, at_random returned a {type(first).__name__}.")
        if not are_close(
            *(subject.evaluate_value(name, draw, request) for draw in (first, second))
        ):
            raise CheckFailedError(
                f"On {name}, one seed gave two values. Draw only from the given rng."
            )
        if not are_close(before, subject.evaluate_value(name, deepcopy(data), request)):
            raise CheckFailedError(f"On {name}, at_random changed the input itself.")
    return "A draw depends on its seed alone, and leaves the input unchanged."


def check_zero_mean(subject: MeasureUnderTest) -> str:
    if subject.spec.extras.get("centred") == "never":
        raise CheckSkippedError("It declares centred='never'.")
    request = subject.build_request("auto", _N_DRAWS_PER_CORRECTION)
    require_direction(subject)

    def compute_excess(name: str, draw: Input) -> float:
        # The ratio of a correction is too noisy on so few draws, but its numerator is not.
        if (result := subject.evaluate_result(name, draw, request)) is None:
            return np.nan
        return result.value if result.raw is None else result.raw - (result.expected or 0)

    n_draws = _N_CORRECTED_DRAWS if subject.spec.correctable else _N_DRAWS
    for name, data in _select_examples(subject).items():
        values = _score_null_draws(name, data, compute_excess, n_draws)
        if _is_mean_different(values, 0):
            raise CheckFailedError(
                f"On draws from {name}, it exceeds chance by {values.mean():.6g}."
            )
    return describe_zero_mean(subject, f"within the error of {n_draws} draws")


def describe_zero_mean(subject: MeasureUnderTest, evidence: str) -> str:
    if subject.spec.corrected:
        return f"The value averages 0 under the null model, {evidence}."
    return (
        "It is not declared as corrected for chance. With correction=, it averages 0 under the "
        f"null model, {evidence}."
    )


def check_closed_form(subject: MeasureUnderTest) -> str:
    request = subject.build_request("none")
    n_compared = 0

    def compute_raw_score(name: str, draw: Input) -> float:
        return float(request.build_scorer(draw, 0).scores.mean())

    for name, data in _select_examples(subject).items():
        scorer = request.build_scorer(data, 0)
        if (expectation := scorer.closed_form()) is None:
            continue
        declared = expectation.mean[scorer.stratum_of].mean()
        values = _score_null_draws(name, data, compute_raw_score)
        if _is_mean_different(values, declared):
            raise CheckFailedError(
                f"On {name}, the expectation is declared as {declared:.6g}, but "
                f"{len(values)} draws average {values.mean():.6g}."
            )
        n_compared += 1
    if not n_compared:
        raise CheckSkippedError("It has no closed form on the examples.")
    return f"{n_compared} expectations lie within the error of {_N_DRAWS} draws."


def require_direction(subject: MeasureUnderTest) -> None:
    if subject.spec.correctable and subject.spec.best is None:
        raise CheckSkippedError(
            'A correction needs a direction. Declare best="high" or best="low".'
        )
    if subject.spec.correctable and subject.spec.sign > 0 and subject.spec.maximum == np.inf:
        raise CheckSkippedError("A correction needs the maximum raw score. Declare maximum=.")


def _check_subclass_support(subject: MeasureUnderTest, data: Input, method: str) -> None:
    try:
        check_subclass_support(subject.spec, data, method)
    except InputError as error:
        raise CheckFailedError(str(error)) from None


def _select_examples(subject: MeasureUnderTest) -> dict[str, Input]:
    if not subject.spec.input.defines("at_random"):
        raise CheckSkippedError(str(subject.spec.input.lacking("at_random", "This check")))
    return dict(islice(subject.copy_usable_inputs().items(), _N_EXAMPLES))


@np.errstate(divide="ignore", invalid="ignore")
def _score_null_draws(
    name: str, data: Input, score: Callable[[str, Input], float], n_draws: int = _N_DRAWS
) -> Floats:
    rng = np.random.default_rng(1)
    values = np.array([score(name, data.at_random(rng)) for _ in range(n_draws)])
    if len(values := values[~np.isnan(values)]) < n_draws / 2:
        raise CheckSkippedError(f"It is undefined on most draws from {name}.")
    return np.asarray(values)


def _is_mean_different(values: Floats, expected: float) -> bool:
    standard_error = values.std(ddof=1) / np.sqrt(len(values))
    # A rare outcome that occurs in no draw may still shift the mean.
    rare_event_margin = 0 if standard_error else abs(expected) / len(values)
    tolerance = _MAX_STANDARD_ERRORS * (standard_error + rare_event_margin) + ABSOLUTE_TOLERANCE
    return bool(abs(values.mean() - expected) > tolerance)
