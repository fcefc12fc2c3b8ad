"""Score a measure of all sets at once, and correct any measure of sets for chance.

An expectation depends only on the sizes of the sets. So a stratum is a list of sizes, and random
sets are enumerated or drawn stratum by stratum.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal, get_args

import numpy as np

from measurand.arrays import Floats
from measurand.errors import InputError, Message, PluginError, WayOut
from measurand.inputs.runs.scorers import IMPUTE_HINT
from measurand.inputs.selections import enumeration, sampling
from measurand.inputs.selections.base_scorer import BaseSetScorer
from measurand.inputs.selections.rare_events import perturb_near_bound
from measurand.inputs.selections.selections import Selections
from measurand.inputs.selections.views import Control, Tally
from measurand.spec.chance import Expectation
from measurand.spec.decorators import check_known_names
from measurand.spec.input import Input
from measurand.spec.measure_spec import MeasureSpec
from measurand.spec.scorer import ScoreTransform, replace_infinite_with_nan
from measurand.spec.subsets import Jackknife

#: When a corrected measure averages 0 over random selections.
Centred = Literal["always", "equal sizes", "never"]

# The maximum log10 cost of enumeration: about 50 ms for "auto", and 30 s for "exact".
_MAX_LOG10_AUTO_COST = 6.7
_MAX_LOG10_EXACT_COST = 9.5
#: The functions whose vectorised results were verified on sets of several sizes.
VERIFIED_VECTORISED_FUNCTIONS: set[Callable[..., Any]] = set()


class SetScorer(BaseSetScorer, takes=Selections):
    keywords: ClassVar[Mapping[str, Any]] = {"centred": "always", "control": None}

    @classmethod
    def validate(cls, spec: MeasureSpec) -> None:
        check_known_names("be centred", [spec.extras["centred"]], get_args(Centred))
        if not isinstance(control := spec.extras["control"], Control | None):
            raise PluginError(f"{control=} must be a Control.")
        if spec.input is Selections:
            check_known_names("need", spec.needs, ("n_features", "similarity"))

    @property
    def _has_uniform_null_model(self) -> bool:
        return type(self.data).at_random is Selections.at_random

    def enumerated(self, is_required: bool) -> Expectation | None:
        if not self._has_uniform_null_model:
            return super().enumerated(is_required)
        if enumeration.estimate_log10_cost(self) <= (
            _MAX_LOG10_EXACT_COST if is_required else _MAX_LOG10_AUTO_COST
        ):
            return enumeration.compute_exact_expectation(self)
        if not is_required:
            return None
        exponent, fraction = divmod(enumeration.compute_log10_case_count(self), 1)
        raise InputError(
            f"An exact correction of {self.spec.name} would enumerate "
            f"{10**fraction:.1f}e{exponent:.0f} combinations of sets, which is too many. ",
            WayOut("correction", "estimate"),
            ".",
        )

    def sampled(self, n_draws: int | None, rng: np.random.Generator) -> Expectation | None:
        return (
            sampling.estimate_expectation(self, n_draws, rng)
            if self._has_uniform_null_model
            else None
        )

    def unseen_variance(self, value: float, variance: float, finish: ScoreTransform) -> float:
        high = self.spec.bounds_on(self.data, self.options.get("correction"))[1]
        adjusted_agreement = (
            value / high if self.spec.adjusted and self.spec.sign > 0 and high > 0 else 0.0
        )
        # Perturbed sets could be inconsistent with the extra attributes of a subclass.
        perturbation = (
            perturb_near_bound(self.data, adjusted_agreement)
            if self.spec.input is Selections
            else None
        )
        if perturbation is None:
            return super().unseen_variance(value, variance, finish)
        perturbed = type(self)(self.spec, perturbation.selections, self.options, self.entropy)
        effect = np.nan_to_num(finish(perturbed.scores).mean() - value)
        extra_variance = perturbation.weight * effect**2
        return float(
            extra_variance + super().unseen_variance(value, variance + extra_variance, finish)
        )

    def explain_undefined_value(self) -> str:
        if not self.data.sizes.any():
            cause = "Every set is empty."
        elif (self.data.sizes == self.data.n_features).all():
            cause = "Every set holds all features."
        elif math.isnan(self.scores[0]):
            cause = "The formula divides by zero for these sets."
        else:
            cause = "Random sets of these sizes always reach the maximum, or have no score."
        return Message(cause, " ", IMPUTE_HINT)


class TallyScorer(SetScorer, takes=Tally):
    input: ClassVar[type[Input] | None] = Selections

    def _score_selections(self, selections: Selections) -> Any:
        return self.spec.function(Tally(selections), **self.arguments)

    def jackknife(self, subsets: Jackknife, finish: ScoreTransform) -> Floats | None:
        if self.data.blocks is not None:
            return None
        try:
            values = self.spec.function(Tally(self.data, leaves_one_out=True), **self.arguments)
        except TypeError, ValueError:  # written for scalars, with `min`, `if` or `math`
            return None
        scores = replace_infinite_with_nan(values + np.zeros(len(subsets)))
        return finish(scores) if self._verify_jackknife(scores, subsets) else None

    def _verify_jackknife(self, scores: Floats, subsets: Jackknife) -> bool:
        """Return whether ``scores`` match explicit leave-one-out calls; `numpy.max` breaks this."""
        if self.spec.function in VERIFIED_VECTORISED_FUNCTIONS:
            return True
        sizes = self.data.sizes
        runs = [sizes.argmin(), sizes.argmax(), np.argmin(scores), np.argmax(scores)]
        expected = self.score_groups(
            self.data.packed, np.array([subsets.positions(int(r)) for r in runs])
        )
        is_equal = np.allclose(scores[runs], expected, rtol=1e-9, atol=1e-9, equal_nan=True)
        if is_equal and np.ptp(sizes) and np.ptp(expected) > 0:
            VERIFIED_VECTORISED_FUNCTIONS.add(self.spec.function)
        return is_equal
