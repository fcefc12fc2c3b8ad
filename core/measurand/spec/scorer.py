"""How the engine calls a measure, and the hooks by which an input type provides fast paths."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.errors import InputError, PluginError, WayOut
from measurand.spec.chance import ROUNDING_TOLERANCE, Expectation, Scale
from measurand.spec.input import Input
from measurand.spec.measure_spec import MeasureSpec
from measurand.spec.options import Option, call_with_options
from measurand.spec.score import Score, compute_score
from measurand.spec.seeding import create_generator
from measurand.spec.subsets import Jackknife

#: Maps raw scores to those that the value averages: imputed and, if requested, corrected.
ScoreTransform = Callable[[Floats], Floats]

_DEFAULT_SCORER_ATTRIBUTE = "_default_scorer"


class Scorer:
    """A measure with its options, on one input.

    This class needs only the input's protocol. A subclass overrides methods for accuracy or
    speed. ``@measure(scorer=Mine)`` applies to one measure. ``class Mine(Scorer, takes=MyInput)``
    is the default for all measures annotated with an input type of the same package.

    Examples
    --------
    >>> import measurand as ms
    >>> class InPercent(ms.Scorer):
    ...     def call(self):
    ...         return 100 * super().call()
    >>> @ms.measure(scorer=InPercent)
    ... def empty(runs: ms.Selections):
    ...     return (runs.sizes == 0).mean()
    >>> ms.evaluate(empty, ms.Selections([[0], []])).value
    50.0
    """

    #: The type of input, if the function takes a view that is derived from it.
    input: ClassVar[type[Input] | None] = None
    #: The function's first parameters, and the input attributes that it can request by name.
    leading: ClassVar[tuple[str, ...]] = ("data",)
    on_request: ClassVar[tuple[str, ...]] = ()
    #: Additional keywords of the decorator, with defaults. They are stored in ``spec.extras``.
    keywords: ClassVar[Mapping[str, Any]] = {}
    #: Whether `scores` has an entry for each pair of units.
    pairwise: ClassVar[bool] = False

    def __init_subclass__(cls, takes: type | None = None) -> None:
        if takes is None:
            return
        if (owner := _get_package(takes)) != _get_package(cls):
            raise PluginError(
                f"{cls.__name__} cannot declare takes={takes.__name__}: that type belongs to "
                f"{owner}, and other plugins rely on its scorer. Omit takes=, and give "
                f"scorer={cls.__name__} to each measure."
            )
        setattr(takes, _DEFAULT_SCORER_ATTRIBUTE, cls)

    @classmethod
    def validate(cls, spec: MeasureSpec) -> None:
        """Raise `PluginError` if a new measure has invalid metadata."""

    @classmethod
    def options_of(cls, spec: MeasureSpec) -> list[Option]:
        """Return the options that the scorer adds to the function's and the correction's."""
        return []

    def __init__(
        self, spec: MeasureSpec, data: Any, options: Mapping[str, Any], entropy: int
    ) -> None:
        self.spec = spec
        self.data = data
        self.options = options
        self.entropy = entropy
        #: The keywords that the function is called with.
        self.arguments = {option.name: options[option.name] for option in spec.parameters}
        if spec.random:
            self.arguments["rng"] = create_generator(entropy)

    def call(self) -> Any:
        """Call the measure's function and return its result."""
        return self.spec.function(self.data, **self.arguments)

    @cached_property
    def raw_score(self) -> Score:
        return compute_score(self.call)

    @cached_property
    def scores(self) -> Floats:
        """The raw scores that the value averages: one, unless a subclass has several."""
        return np.array([self.raw_score.value])

    def completed(self, values: Floats) -> Floats:
        """Return the scores, corrected or not, in the form that is averaged."""
        return values

    def summarise(self, values: Floats) -> Score:
        """Return the value with its details, given the completed scores."""
        raw_score = self.raw_score
        if values[0] == raw_score.value and raw_score.reason is None:
            return raw_score
        reason = None
        if math.isnan(values[0]):
            reason = raw_score.reason or self.explain_undefined_value()
        return Score(values[0], reason=reason, mc_error=raw_score.mc_error, **raw_score.details)

    def explain_undefined_value(self) -> str:
        if math.isnan(self.scores[0]):
            return "The formula has no finite value here."
        return "The expected score equals the best score, so the correction divides by zero."

    # Correction for chance

    @cached_property
    def stratum_of(self) -> Ints:
        """The stratum index of each score, from 0. The scores of a stratum share an expectation."""
        return np.arange(len(self.scores))

    @property
    def subject(self) -> Any:
        """The argument of the measure's ``maximum`` and ``expectation``."""
        return self.data

    @cached_property
    def best(self) -> Floats:
        """The best raw score in each stratum."""
        if self.spec.sign < 0:
            return self._broadcast_to_strata(self.spec.bounds_on(self.data)[0])
        hook = self.spec.maximum
        return self._broadcast_to_strata(self._call_hook(hook) if callable(hook) else hook)

    def build_scale(self, expectation: Expectation) -> Scale:
        # An estimate with a control variate can exceed the best value by its sampling error.
        conservative_mean = expectation.mean - 6 * self.spec.sign * np.sqrt(expectation.variance)
        self._check_within_best(conservative_mean, self.best, "has an expectation by chance of")
        return Scale.from_expectation(expectation, self.best, self.stratum_of)

    def check_scores_within_best(self) -> None:
        self._check_within_best(self.scores, self.best[self.stratum_of], "scored")

    def _check_within_best(self, scores: Floats, best: Floats, description: str) -> None:
        sign = self.spec.sign
        scores, best = np.broadcast_arrays(scores, best)
        exceeds_best = sign * (scores - best) > ROUNDING_TOLERANCE * (1 + abs(best))
        if exceeds_best.any():
            index = exceeds_best.argmax()
            limit_text = "above its maximum" if sign > 0 else "below its lower bound"
            raise PluginError(
                f"{self.spec.name} {description} {scores[index]:g}, {limit_text} of "
                f"{best[index]:g}, so it cannot be corrected. Correct its maximum= or bounds=."
            )

    @property
    def has_declared_null(self) -> bool:
        """Whether the input has the null model of the measure's declared input type."""
        return type(self.data).at_random is self.spec.input.at_random and self.data.is_exchangeable

    def closed_form(self) -> Expectation | None:
        """Return the closed-form expectation, if there is one."""
        if not (self.spec.expectation and self.has_declared_null):
            return None
        mean = self._call_hook(self.spec.expectation)
        return (
            None
            if mean is None
            else Expectation(replace_infinite_with_nan(self._broadcast_to_strata(mean)))
        )

    def enumerated(self, is_required: bool) -> Expectation | None:
        """Return the expectation by enumeration, if that is fast, or is required and feasible."""
        if is_required:
            raise InputError(
                f"{self.spec.name} has no exact expectation here. ",
                WayOut("correction", "auto"),
                ".",
            )
        return None

    def sampled(self, n_draws: int | None, rng: np.random.Generator) -> Expectation | None:
        """Return an estimate, or None to have the engine make one with `Input.at_random`."""
        return None

    def find_distortions(self) -> dict[str, str]:
        """Return the defects in ``spec.sensitive_to`` that the input has, each with a note."""
        return {}

    def is_informative(self, by_chance: Floats) -> bool | None:
        """Return whether the value is better than chance, given its values on null draws.

        None requests more draws. In the first call, ``by_chance`` is empty.
        """
        return True

    # Intervals

    def jackknife(self, subsets: Jackknife, finish: ScoreTransform) -> Floats | None:
        """Return the value on each subset, or None to have the engine use `Input.take`."""
        return None

    def unseen_variance(self, value: float, variance: float, finish: ScoreTransform) -> float:
        """Return the additional variance for changes that are too rare to have been observed.

        It is NaN if nothing varied, and neither the bounds nor the value give the measure's unit.
        """
        span = get_span(self.spec.bounds_on(self.data, self.options.get("correction")), value)
        if variance > (ROUNDING_TOLERANCE * span) ** 2:
            return 0.0
        return estimate_minimum_variance(span, self.data.n_units)

    def drift_variance(
        self, value: float, variance: float, replicates: Floats, finish: ScoreTransform
    ) -> float:
        """Return the additional variance for a systematic shift between subsets and the input."""
        return 0.0

    def _call_hook(self, hook: Callable[..., Any]) -> Any:
        return call_with_options(hook, self.subject, self.arguments)

    def _broadcast_to_strata(self, values: Any) -> Floats:
        return np.asarray(values + np.zeros(self.stratum_of.max() + 1))


def get_default_scorer(annotation: type) -> type[Scorer]:
    """Return the scorer of the measures whose first parameter has this type."""
    return getattr(annotation, _DEFAULT_SCORER_ATTRIBUTE, Scorer)


def _get_package(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def get_span(bounds: tuple[float, float], value: float) -> float:
    """Return the size of a large change of a measure, in the measure's own unit."""
    low, high = bounds
    return high - max(low, 0) if 0 < high < math.inf else abs(value)


def estimate_minimum_variance(span: float, unit_count: int) -> float:
    """Return the variance to assume if no unit changed the value, but one more could."""
    return float(1.5 * span / unit_count) ** 2 if span else math.nan


def replace_infinite_with_nan(values: Any) -> Floats:
    """Replace infinities, which result from a division by zero, with NaN."""
    return np.where(np.isfinite(values), values, np.nan)
