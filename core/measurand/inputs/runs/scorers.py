"""Score measures of runs: impute what is undefined, and average over the pairs."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.errors import InputError, Message, PluginError, Undefined, WayOut
from measurand.inputs.runs.base import Runs
from measurand.spec.input import Input, intermediate
from measurand.spec.measure_spec import MeasureSpec
from measurand.spec.options import Option, Range
from measurand.spec.score import Score, to_condensed_form
from measurand.spec.scorer import Scorer, ScoreTransform, replace_infinite_with_nan
from measurand.spec.subsets import Jackknife

MAX_PAIRWISE_RUNS = 10_000
IMPUTE_HINT = Message(WayOut("impute"), " a value to use instead.")
_THRESHOLD_OPTION = Option(
    "threshold", float, None, Range(0, 1), help="a stricter threshold than the Similarity's own"
)
_IMPUTE_OPTION = Option("impute", float, None, help="the value to use where the formula has none")


class RunsScorer(Scorer, takes=Runs):
    """Adds the option ``impute``, and ``threshold`` for measures adjusted for similarity.

    Examples
    --------
    >>> import measurand as ms
    >>> @ms.measure(scorer=ms.RunsScorer)
    ... def evenness(runs: ms.Selections):
    ...     return int(runs.sizes.min()) / int(runs.sizes.max())
    >>> ms.evaluate(evenness, ms.Selections([[], []], n_features=5), impute=1).value
    1.0
    """

    @classmethod
    def options_of(cls, spec: MeasureSpec) -> list[Option]:
        has_similarity = spec.adjusted and issubclass(spec.input, Runs)
        return [_THRESHOLD_OPTION, _IMPUTE_OPTION] if has_similarity else [_IMPUTE_OPTION]

    def __init__(
        self, spec: MeasureSpec, data: Any, options: Mapping[str, Any], entropy: int
    ) -> None:
        threshold = options.get("threshold") if spec.adjusted and isinstance(data, Runs) else None
        if threshold is not None and threshold != data.similarity.threshold:
            data = data.with_similarity(data.similarity.at(threshold))
        super().__init__(spec, data, options, entropy)
        if spec.random:  # independent of the stream that draws the null model's sets
            self.arguments["rng"] = np.random.default_rng([entropy, 1])

    def completed(self, values: Floats) -> Floats:
        impute = self.options["impute"]
        return values if impute is None else np.where(np.isnan(values), impute, values)

    def explain_undefined_value(self) -> str:
        return Message(super().explain_undefined_value(), " ", IMPUTE_HINT)


class PairScorer(RunsScorer):
    """Averages a score over all pairs of units, corrects pair by pair, and has a fast jackknife.

    The function returns a units x units matrix, or its upper triangle row by row. ``expectation``
    and ``maximum`` return the same, or one number for all pairs. The value is the mean over the
    ordered pairs, of which a measure that declares ``symmetric=True`` needs only half.

    Examples
    --------
    >>> import measurand as ms
    >>> @ms.measure(scorer=ms.PairScorer)
    ... def overlap(runs: ms.Selections):
    ...     return runs.overlaps
    >>> ms.evaluate(overlap, ms.Selections([[0, 1], [1, 2], [0, 2]])).value
    1.0
    """

    pairwise = True

    @property
    def is_symmetric(self) -> bool:
        """Whether swapping the units of a pair is known to leave its score unchanged."""
        return self.spec.symmetric

    @cached_property
    def scores(self) -> Floats:
        try:
            scores = self._compute_by_pair(type(self).call)
        except Undefined, ZeroDivisionError:
            return np.full(len(self.pairs[0]), math.nan)
        if np.ndim(scores) == 0:
            raise self._build_shape_error()
        return replace_infinite_with_nan(scores)

    @property
    def pairs(self) -> tuple[Ints, Ints]:
        """The first and the second unit of the pair for each of `scores`."""
        return list_pairs(self.data, self.is_symmetric)

    def _call_hook(self, hook: Callable[..., Any]) -> Any:
        return self._compute_by_pair(lambda scorer: Scorer._call_hook(scorer, hook))

    def _compute_by_pair(self, compute: Callable[[Self], Any]) -> Any:
        """Return what ``compute`` gives for each of `pairs`. A scalar or None is passed through."""
        first, second = list_pairs(self.data, True)
        if np.ndim(values := compute(self)) == 0:
            return values
        forward = to_condensed_form(values := np.asarray(values, float))
        if forward.shape != first.shape:
            raise self._build_shape_error()
        if self.is_symmetric:
            return forward
        backward = to_condensed_form(values.T)
        # A lower triangle of zeros may be the true scores, or may not have been filled in.
        is_complete = values.ndim == 2 and np.nan_to_num(backward).any()
        if not is_complete and "take" in vars(type(self.data)):
            unit_count = self.data.n_units
            reversed_data = self.data.take(np.arange(unit_count)[::-1])
            scorer = type(self)(self.spec, reversed_data, self.options, self.entropy)
            backward = to_condensed_form(compute(scorer))[np.argsort(np.lexsort((-first, -second)))]
        elif not is_complete and values.ndim == 2 and np.nan_to_num(forward).any():
            raise PluginError(
                f"{self.spec.name} returned a matrix whose lower triangle is all 0 or NaN. Declare "
                f"symmetric=True if it is unused, or define take on {type(self.data).__name__}."
            )
        return np.concatenate([forward, backward])

    def _build_shape_error(self) -> PluginError:
        pair_count = math.comb(self.data.n_units, 2)
        return PluginError(f"{self.spec.name} must return a score for each of {pair_count} pairs.")

    def summarise(self, values: Floats) -> Score:
        mean = values.mean()
        reason = None
        if math.isnan(mean):
            undefined = np.flatnonzero(np.isnan(values))
            first, second = (int(units[undefined[0]]) for units in self.pairs)
            reason = Message(
                f"The formula divides by zero for {len(undefined)} of {len(values)} pairs, ",
                f"such as {self.pair_text(first, second)}. ",
                IMPUTE_HINT,
            )
        return Score(mean, reason=reason, per_pair=self._arrange_pairs(values))

    def _arrange_pairs(self, values: Floats) -> Floats:
        """Return the upper triangle if the scores are symmetric, and else the whole matrix."""
        if self.is_symmetric:
            return values
        forward, backward = np.split(values, 2)
        if np.array_equal(forward, backward, equal_nan=True):
            return forward
        matrix = np.full((self.data.n_units,) * 2, math.nan)
        matrix[self.pairs] = values
        return matrix

    def pair_text(self, first: int, second: int) -> str:
        return f"runs {first} and {second}"

    def jackknife(self, subsets: Jackknife, finish: ScoreTransform) -> Floats | None:
        values = finish(self.scores)
        n_blocks = len(subsets)
        first, second = self.pairs
        if n_blocks < self.data.n_units:
            first, second = subsets.blocks[first], subsets.blocks[second]
            removed_sums = np.bincount(first, values, n_blocks)
            removed_sums += np.bincount(second, values * (first != second), n_blocks)
        else:
            by_unit = np.bincount(first, values, n_blocks) + np.bincount(second, values, n_blocks)
            removed_sums = by_unit[np.argsort(subsets.blocks)]
        remaining_counts = self.data.n_units - np.bincount(subsets.blocks)
        pair_counts = remaining_counts * (remaining_counts - 1) / (2 if self.is_symmetric else 1)
        return np.asarray((values.sum() - removed_sums) / pair_counts)


@intermediate
def list_pairs(data: Input, is_symmetric: bool) -> tuple[Ints, Ints]:
    """Return both units of each pair, in the order of ``itertools.combinations``.

    Unless ``is_symmetric``, the same pairs follow with their units swapped.
    """
    first, second = np.triu_indices(check_pairwise_run_count(data.n_units), 1)
    return (first, second) if is_symmetric else (np.r_[first, second], np.r_[second, first])


def check_pairwise_run_count(n_runs: int) -> int:
    if n_runs > MAX_PAIRWISE_RUNS:
        raise InputError(
            f"{n_runs:,} runs exceed the limit of {MAX_PAIRWISE_RUNS:,} for a pairwise measure. "
            "Take fewer runs, or a measure of all runs at once."
        )
    return n_runs
