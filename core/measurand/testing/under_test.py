"""The measure under test, and the exceptions that fail or skip a check."""

import math
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any

from attrs import frozen

from measurand.engine.pipeline import run_evaluation
from measurand.engine.request import Request
from measurand.engine.state import Evaluation
from measurand.errors import InputError, format_cause
from measurand.inputs.selections.scorers import SetScorer
from measurand.registry import Registry
from measurand.spec.input import Input
from measurand.spec.measure_spec import MeasureSpec
from measurand.spec.options import Seed
from measurand.spec.results import Result
from measurand.testing.examples import Examples

# Wide enough for a measure that sums in float32, in another order.
RELATIVE_TOLERANCE = 1e-6
ABSOLUTE_TOLERANCE = 1e-9
# No check depends on the accuracy of an estimate.
_DEFAULT_DRAW_COUNT = 3


class CheckFailedError(Exception):
    """The measure violates its spec."""


class CheckSkippedError(Exception):
    """The check cannot run."""


@frozen(slots=False, eq=False)
class MeasureUnderTest:
    spec: MeasureSpec
    options: Mapping[str, Any]
    examples: Examples
    registry: Registry

    def build_request(self, correction: str | None = None, n_draws: int | None = None) -> Request:
        """Return the measure with its options, and with this correction if it takes one."""
        options = dict(self.options)
        if self.spec.correctable:
            # A draw of sets is one pair, and any other is a whole input.
            default_draw_count = (
                100 if issubclass(self.spec.scorer, SetScorer) else _DEFAULT_DRAW_COUNT
            )
            options.setdefault("n_draws", n_draws or default_draw_count)
            options |= {"correction": correction} if correction else {}
        return Request.build(self.spec, self.spec.family, options, self.registry)

    def evaluate_result(
        self,
        name: str,
        data: Input,
        request: Request | None = None,
        *,
        needs_informativeness: bool = False,
    ) -> Result | None:
        """Evaluate without notifying observers. Return None if the measure raises `InputError`."""
        request = request or self.build_request()
        try:
            return run_evaluation(
                Evaluation(request, data, Seed.from_rng(0), None, needs_informativeness)
            )
        except InputError:
            return None
        except (Exception, SystemExit) as error:
            raise CheckFailedError(f"On {name}, it raised {format_cause(error)}") from error

    def evaluate_value(self, name: str, data: Input, request: Request | None = None) -> float:
        result = self.evaluate_result(name, data, request)
        return math.nan if result is None else result.value

    def iter_results(self, inputs: Mapping[str, Input]) -> Iterator[tuple[str, Input, Result]]:
        """Yield the result on each input that is accepted, both raw and corrected."""
        corrections: list[str | None] = ["none", "auto"] if self.spec.correctable else [None]
        for name, data in inputs.items():
            for correction in corrections:
                request = self.build_request(correction)
                result = self.evaluate_result(
                    name, deepcopy(data), request, needs_informativeness=True
                )
                if result:
                    yield name, data, result

    @cached_property
    def degenerate_results(self) -> list[tuple[str, Input, Result]]:
        return list(self.iter_results(self.examples.degenerate))

    def copy_usable_inputs(self) -> dict[str, Input]:
        """Return copies, without cached intermediates, of the ordinary inputs that have a value."""
        if not self.examples.ordinary:
            raise CheckSkippedError(
                f"No example inputs: give examples=, or give {self.spec.input.__name__} a class "
                "method examples()."
            )
        if not self._usable_inputs:
            raise CheckSkippedError(
                "No example input has a value. Give examples= that suit the measure."
            )
        return {name: deepcopy(data) for name, data in self._usable_inputs.items()}

    @cached_property
    def _usable_inputs(self) -> dict[str, Input]:
        inputs = self.examples.ordinary.items()
        return {
            name: data
            for name, data in inputs
            if not math.isnan(self.evaluate_value(name, deepcopy(data)))
        }


def are_close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=RELATIVE_TOLERANCE, abs_tol=ABSOLUTE_TOLERANCE) or (
        math.isnan(a) and math.isnan(b)
    )
