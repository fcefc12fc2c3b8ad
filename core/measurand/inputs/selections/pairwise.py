"""Score a measure of pairs of sets, under each supported function signature."""

import dis
import functools
import math
from collections.abc import Callable
from functools import cached_property, partial
from types import CodeType
from typing import Any, ClassVar

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.errors import PluginError
from measurand.inputs.runs.scorers import PairScorer
from measurand.inputs.selections.base_scorer import call_or_nan
from measurand.inputs.selections.scorers import VERIFIED_VECTORISED_FUNCTIONS, SetScorer
from measurand.inputs.selections.selections import Selections
from measurand.inputs.selections.sets import Sets
from measurand.inputs.selections.views import Pairs, Sizes, iter_observed_pairs
from measurand.spec.chance import Expectation
from measurand.spec.decorators import build_measure_decorator
from measurand.spec.input import Input
from measurand.spec.scorer import replace_infinite_with_nan
from measurand.spec.signatures import get_signature


class SetPairScorer(PairScorer, SetScorer, takes=Pairs):
    """For a function of a batch of `Pairs`."""

    input: ClassVar[type[Input] | None] = Selections
    is_vectorised: ClassVar[bool] = True

    def score_pairs(self, pairs: Pairs) -> Floats:
        """Return the raw score of each pair, NaN where it is undefined."""
        scores = np.asarray(self._call_function(pairs), float)
        return replace_infinite_with_nan(np.broadcast_to(scores, pairs.first.shape))

    def _call_function(self, pairs: Pairs) -> Any:
        return self.spec.function(pairs, **self.arguments)

    @cached_property
    def scores(self) -> Floats:
        batches = [
            self.score_pairs(pairs) for pairs in iter_observed_pairs(self.data, self.is_symmetric)
        ]
        scores = np.concatenate(batches) if batches[1:] else batches[0]
        if type(self) is SetPairScorer and not self.spec.random:
            self._check_pair_independence(batches[0])
        return scores

    def _check_pair_independence(self, scores: Floats) -> None:
        """Raise `PluginError` if a pair's score depends on the other pairs in its batch."""
        if self.spec.function in VERIFIED_VECTORISED_FUNCTIONS:
            return
        pairs = next(iter_observed_pairs(self.data, self.is_symmetric))
        totals = pairs.size_a + pairs.size_b
        for index in {totals.argmin(), totals.argmax(), scores.argmin(), scores.argmax()}:
            first, second = pairs.first[[index]], pairs.second[[index]]
            [single_score] = self.score_pairs(Pairs.of(pairs.selections, pairs.sets, first, second))
            if not np.isclose(single_score, scores[index], rtol=1e-6, atol=1e-9, equal_nan=True):
                description = _describe_batch_dependence(scores[index], single_score)
                raise PluginError(f"{self.spec.name} mixes pairs. {description}")
        if np.ptp(totals) and np.ptp(scores) > 0:
            VERIFIED_VECTORISED_FUNCTIONS.add(self.spec.function)

    def score_groups(self, sets: Sets, members: Ints) -> Floats:
        return self.score_pairs(Pairs.of(self.data, sets, *members.T))

    @cached_property
    def _strata(self) -> tuple[Ints, Ints]:
        """The distinct pairs of sizes, and the index of each pair of runs among them."""
        sizes, rank = np.unique(self.data.sizes, return_inverse=True)
        first, second = (rank.astype(np.int32)[runs] for runs in self.pairs)
        if self.is_symmetric:
            first, second = np.minimum(first, second), np.maximum(first, second)
        pair_codes = first * len(sizes) + second
        is_used = np.bincount(pair_codes) > 0
        ranks = np.column_stack(np.divmod(np.flatnonzero(is_used), len(sizes)))
        return sizes[ranks], (is_used.cumsum() - 1)[pair_codes]

    @cached_property
    def sizes(self) -> Ints:
        return self._strata[0]

    @cached_property
    def stratum_of(self) -> Ints:
        return self._strata[1]

    @property
    def subject(self) -> Sizes:
        return Sizes(self.data, *self.sizes.T.astype(float))

    def _call_hook(self, hook: Callable[..., Any]) -> Any:
        return SetScorer._call_hook(self, hook)  # it returns a value for each stratum

    def pair_text(self, first: int, second: int) -> str:
        extremes = {0: "empty", self.data.n_features: "full"}
        a, b = (extremes.get(size, f"size {size}") for size in self.data.sizes[[first, second]])
        return f"sets {first} ({a}) and {second} ({b})"

    def _bind_function(self) -> Callable[..., Any]:
        """Bind the options, and the input attributes that the function's signature names."""
        parameters = get_signature(self.spec.function).parameters if self.spec.needs else ()
        requested = {
            need: getattr(self.data, need) for need in self.spec.needs if need in parameters
        }
        return partial(self.spec.function, **requested, **self.arguments)


class TwoSetScorer(SetPairScorer):
    leading: ClassVar[tuple[str, ...]] = ("a", "b")
    on_request: ClassVar[tuple[str, ...]] = ("n_features", "similarity")
    is_vectorised: ClassVar[bool] = False

    def _call_function(self, pairs: Pairs) -> Any:
        sets = pairs.sets.to_frozensets()
        score = self._bind_function()
        index_pairs = zip(pairs.first.tolist(), pairs.second.tolist(), strict=True)
        return [call_or_nan(score, sets[i], sets[j]) for i, j in index_pairs]


class OverlapScorer(SetPairScorer):
    leading: ClassVar[tuple[str, ...]] = ("shared", "size_a", "size_b")
    on_request: ClassVar[tuple[str, ...]] = ("n_features",)

    @cached_property
    def is_symmetric(self) -> bool:
        """Check all feasible overlaps of the observed sizes, unless they outnumber the pairs."""
        spec = self.spec
        if spec.symmetric or spec.random or callable(spec.maximum) or callable(spec.expectation):
            return spec.symmetric
        sizes = np.unique(self.data.sizes).astype(float)
        if len(sizes) ** 2 * (sizes[-1] + 1) > self.data.n_runs**2:
            return False
        shared, size_a, size_b = np.meshgrid(np.arange(sizes[-1] + 1), sizes, sizes)
        is_feasible = (shared <= size_a) & (size_a < size_b)
        is_feasible &= size_a + size_b - shared <= (self.data.n_features or math.inf)
        shared, size_a, size_b = shared[is_feasible], size_a[is_feasible], size_b[is_feasible]
        try:
            forward = self._evaluate_formula(shared, size_a, size_b)
            backward = self._evaluate_formula(shared, size_b, size_a)
        except Exception:  # an overlap that was not observed must not fail the measure
            return False
        return np.array_equal(forward, backward, equal_nan=True)

    def _call_function(self, pairs: Pairs) -> Any:
        return self._evaluate_formula(pairs.shared, pairs.size_a, pairs.size_b)

    def closed_form(self) -> Expectation | None:
        if self.spec.expectation or not self.has_declared_null:
            return super().closed_form()
        return Expectation(
            replace_infinite_with_nan(self.subject.mean_over_overlap(self._evaluate_formula))
        )

    def _evaluate_formula(self, *counts: Floats) -> Floats:
        function = self._function
        flat = [count.ravel() for count in counts]
        try:
            if self._accepts_arrays:
                return np.broadcast_to(function(*flat), flat[0].shape).reshape(counts[0].shape)
        except TypeError, ValueError:  # these counts reached a branch that only accepts scalars
            pass
        score_pair = partial(_call_with_scalars, function)
        scalars = (count.tolist() for count in flat)
        scores = map(
            score_pair if self.spec.random else functools.cache(score_pair), *scalars, strict=True
        )
        return np.fromiter(scores, float, len(flat[0])).reshape(counts[0].shape)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        return self._bind_function()

    @cached_property
    def _accepts_arrays(self) -> bool:
        try:
            return not self.spec.random and self.describe_batch_dependence() is None
        except PluginError:
            raise
        except Exception:  # written for scalars, with `min`, `if` or `math`
            return False

    def describe_batch_dependence(self) -> str | None:
        """Describe how a pair's score depends on the other pairs, or return None if it does not."""
        small, large = float(self.data.sizes.min()), float(self.data.sizes.max())
        middle = (small + large) // 2
        p = self.data.n_features or 2 * large
        probes = np.array(
            [
                (max(0, 2 * small - p), small, small),
                (small, small, small),
                (small, small, large),
                (max(0, 2 * middle - p, middle // 2), middle, middle),
                (max(0, middle + large - p, middle // 2), large, middle),
                (large, large, large),
            ]
        ).T.copy()
        function = self._function
        batch_scores = np.broadcast_to(function(*probes), probes.shape[1]).tolist()
        for score, counts in zip(batch_scores, probes.T, strict=True):
            try:
                single_score = float(function(*counts))
            except AttributeError, IndexError, TypeError, ValueError:  # it needs arrays
                single_score = float(np.ravel(function(*counts[:, None]))[0])
            else:
                self._check_scalar_consistency(single_score, counts.tolist())
            if _are_different(score, single_score):
                return _describe_batch_dependence(score, single_score)
        return None

    def _check_scalar_consistency(self, numpy_score: float, counts: list[float]) -> None:
        """Reject a formula that adds comparisons: True + True is 2 in Python, but True in NumPy."""
        if _uses_bitwise_not(getattr(self.spec.function, "__code__", None)):
            return  # only a formula that is meant for NumPy negates with ~
        try:
            python_score = float(self._function(*counts))
        except Exception:  # it needs NumPy scalars, or divides by zero
            return
        if _are_different(python_score, numpy_score):
            raise PluginError(
                f"{self.spec.name} scores a pair {python_score:.9g} with Python's numbers, but "
                f"{numpy_score:.9g} with NumPy's. Multiply a comparison by 1.0 before adding it."
            )


@functools.cache
def _uses_bitwise_not(code: CodeType | None) -> bool:
    return code is not None and "INVERT" in dis.Bytecode(code).dis()


def _call_with_scalars(function: Callable[..., Any], *counts: float) -> float:
    try:
        return call_or_nan(function, *counts)
    except AttributeError:  # it calls a method that only NumPy scalars have
        return call_or_nan(function, *map(np.float64, counts))


def _are_different(a: float, b: float) -> bool:
    return not (
        math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-12) or (math.isnan(a) and math.isnan(b))
    )


def _describe_batch_dependence(batch_score: float, single_score: float) -> str:
    return (
        f"A pair scores {batch_score:.9g} among others, but {single_score:.9g} alone. Each array "
        "has an entry for every pair: use functions such as numpy.maximum(a, b), not "
        "numpy.max([a, b])."
    )


overlap_measure = build_measure_decorator(
    """Make a pairwise stability measure of ``function(shared, size_a, size_b[, n_features])``.

    The first three are arrays with an entry for each pair. The correction for chance is exact.
    Keywords declare the measure's `Metadata`.

    Examples
    --------
    >>> import measurand as ms
    >>> @ms.overlap_measure(bounds=(0, 1))
    ... def simpson(shared, size_a, size_b):
    ...     return shared / min(size_a, size_b)
    >>> ms.evaluate(simpson, ms.Selections([[0, 1], [1, 2, 3]])).value
    0.5
    """,
    scorer=OverlapScorer,
)
pair_measure = build_measure_decorator(
    """Make a pairwise stability measure of ``function(a, b[, n_features][, similarity])``.

    ``a`` and ``b`` are frozensets of indices. Naming ``similarity`` makes the measure adjusted.
    Keywords declare the measure's `Metadata`.

    Examples
    --------
    >>> import measurand as ms
    >>> @ms.pair_measure(bounds=(0, 1))
    ... def nested(a, b):
    ...     return a <= b or b <= a
    >>> ms.evaluate(nested, ms.Selections([[0, 1], [0, 1, 2]])).value
    1.0
    """,
    scorer=TwoSetScorer,
)
