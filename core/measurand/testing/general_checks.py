"""The checks that apply to a measure of any input."""

import math
import pickle
from copy import deepcopy

import cloudpickle
import numpy as np

from measurand.errors import format_suggestion
from measurand.inputs.runs.base import Runs
from measurand.testing.transformations import get_default_transformations
from measurand.testing.under_test import (
    CheckFailedError,
    CheckSkippedError,
    MeasureUnderTest,
    are_close,
)

_N_TRANSFORMATIONS = 3
_MAX_STANDARD_ERRORS = 6
# Threads may sum in another order.
_ROUNDING_TOLERANCE = 1e-12


def check_ordinary_inputs(subject: MeasureUnderTest) -> str:
    n_usable = len(subject.copy_usable_inputs())
    return f"A value on {n_usable} of {len(subject.examples.ordinary)} inputs."


def check_degenerate_inputs(subject: MeasureUnderTest) -> str:
    if not (inputs := subject.examples.degenerate):
        raise CheckSkippedError("The examples include no degenerate inputs.")
    accepted_count = len({name for name, _, _ in subject.degenerate_results})
    return (
        f"A value, or NaN with a reason, on {accepted_count} of {len(inputs)} inputs, and "
        "InputError on any others."
    )


def check_bounds(subject: MeasureUnderTest) -> str:
    spec = subject.spec
    n_values = 0
    results = [*subject.iter_results(subject.copy_usable_inputs()), *subject.degenerate_results]
    for name, data, result in results:
        if math.isnan(value := result.value):
            continue
        low, high = spec.bounds_on(data, result.correction)
        n_values += math.isfinite(low) or math.isfinite(high)
        # A noisy expectation can lower a corrected value, but never raise it above the maximum.
        clamped = min(max(value, low - _MAX_STANDARD_ERRORS * result.mc_error), high)
        if not are_close(value, clamped):
            is_corrected = spec.correctable and result.correction != "none"
            hint = " once corrected. Is maximum= right?" if is_corrected else "."
            raise CheckFailedError(f"On {name}, {value:.9g} lies outside [{low:g}, {high:g}]{hint}")
    if not n_values:
        raise CheckSkippedError("No finite bound is declared.")
    return f"{n_values} values lie within their bounds."


def check_determinism(subject: MeasureUnderTest) -> str:
    for name, data in subject.copy_usable_inputs().items():
        # The second call reuses the cached intermediates of the first; the third has none.
        first, *others = (
            subject.evaluate_value(name, argument) for argument in (data, data, deepcopy(data))
        )
        for other in others:
            if not math.isclose(
                first, other, rel_tol=_ROUNDING_TOLERANCE, abs_tol=_ROUNDING_TOLERANCE
            ):
                raise CheckFailedError(
                    f"On {name}, one call gave {first!r} and another {other!r}. Draw random "
                    "numbers only from an argument named rng, and leave intermediates unchanged."
                )
    return "The same call gives the same value."


def check_input_unchanged(subject: MeasureUnderTest) -> str:
    for name, data in subject.copy_usable_inputs().items():
        before = {
            key: cloudpickle.dumps(attribute) for key, attribute in data.__getstate__().items()
        }
        subject.evaluate_result(name, data)
        for key, content in before.items():
            if cloudpickle.dumps(getattr(data, key)) != content:
                raise CheckFailedError(f"On {name}, it changed the input's attribute {key!r}.")
    return "Every attribute of the input is unchanged."


def check_pickling(subject: MeasureUnderTest) -> str:
    request = pickle.loads(cloudpickle.dumps(subject.build_request()))
    for name, data in subject.copy_usable_inputs().items():
        unpickled = pickle.loads(cloudpickle.dumps(data))
        before = subject.evaluate_value(name, data)
        after = subject.evaluate_value(name, unpickled, request)
        if not are_close(before, after):
            raise CheckFailedError(f"On {name}, {before:.9g} became {after:.9g} after pickling.")
    return "The measure and its input can be sent to a worker."


def check_invariance(subject: MeasureUnderTest, name: str) -> str:
    spec = subject.spec
    changes = subject.examples.changes
    if name not in (known := {*get_default_transformations(spec.input), *changes}):
        raise CheckFailedError(f"Unknown invariance {name!r}. {format_suggestion(name, known)}")
    inputs = subject.copy_usable_inputs()
    if name not in changes:
        raise CheckSkippedError(
            f"Give Examples(changes=...) a function that transforms a {spec.input.__name__}."
        )
    if spec.random and issubclass(spec.input, Runs):
        raise CheckSkippedError("The score is random.")
    # An estimated correction would differ by its noise.
    request = subject.build_request("none")
    rng = np.random.default_rng(0)
    for example, data in inputs.items():
        before = subject.evaluate_value(example, data, request)
        for _ in range(_N_TRANSFORMATIONS):
            after = subject.evaluate_value(example, changes[name](deepcopy(data), rng), request)
            if not are_close(before, after):
                raise CheckFailedError(
                    f"On {example}, {before:.9g} became {after:.9g}. If that is intended, declare "
                    f"invariant_to= without {name!r}."
                )
    return f"The same value after {_N_TRANSFORMATIONS * len(inputs)} transformations."
