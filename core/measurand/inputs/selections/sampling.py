"""Monte Carlo expectations.

The draws are allocated to the strata in proportion to their numbers of pairs. The error of the
final mean then depends on the total number of draws alone, however many distinct sizes there are,
and no draw is shared between strata.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.compute import with_progress
from measurand.inputs.selections.base_scorer import BaseSetScorer
from measurand.inputs.selections.sets import Sets
from measurand.inputs.selections.views import Control, Pairs
from measurand.spec.chance import Expectation, compute_empirical_p_value

#: Draws one set of each of the given sizes.
SetSampler = Callable[[Ints, np.random.Generator], Sets]

TARGET_ERROR = 0.0005
# The initial and maximum numbers of draws, keyed by whether scoring is vectorised.
_INITIAL_DRAWS = {True: 4_000, False: 200}
_MAX_DRAWS = {True: 2_000_000, False: 100_000}
_MIN_DRAWS_PER_STRATUM = 2
_BATCH_INDICES = 2**20
# A variance this far below the mean square is the rounding error of a constant.
_RELATIVE_TOLERANCE = 1e-9
# The minimum and maximum number of group means behind a p-value, if there are enough draws.
_MIN_MEAN_COUNT, _MAX_MEAN_COUNT = 199, 9_999


def estimate_expectation(
    scorer: BaseSetScorer,
    n_draws: int | None,
    rng: np.random.Generator,
    draw: SetSampler | None = None,
) -> Expectation:
    """Estimate from ``n_draws`` draws, or else until the error is at most `TARGET_ERROR`.

    Without ``draw``, every feature is equally likely.
    """
    moments = _Moments(scorer, rng, draw)
    is_vectorised = scorer.is_vectorised and draw is None
    target_draws = n_draws or _INITIAL_DRAWS[is_vectorised]
    while True:
        moments.draw_up_to(target_draws)
        expectation = moments.compute_expectation()
        error = scorer.build_scale(expectation).compute_mc_error(scorer.scores)
        if n_draws or error <= TARGET_ERROR or target_draws >= _MAX_DRAWS[is_vectorised]:
            return expectation._replace(p_value=moments.compute_p_value(expectation.mean))
        required_draws = 1.1 * expectation.n_draws * (error / TARGET_ERROR) ** 2
        target_draws = min(math.ceil(required_draws), _MAX_DRAWS[is_vectorised])


class _Moments:
    """Running sums, for each stratum, of the score, the control variate and their products."""

    def __init__(
        self, scorer: BaseSetScorer, rng: np.random.Generator, draw: SetSampler | None
    ) -> None:
        self.scorer = scorer
        self.rng = rng
        self.draw = draw
        self.stratum_weights = np.bincount(scorer.stratum_of) / len(scorer.stratum_of)
        self.counts = np.zeros(len(self.stratum_weights), np.int64)
        self.sums = np.zeros((5, len(self.stratum_weights)))
        #: The strata and scores of the first draws.
        self.initial_draws: list[tuple[Ints, Floats]] = []
        # A control's expectation holds for uniform sets only.
        has_control = scorer.pairwise and draw is None
        self.control: Control | None = scorer.spec.extras["control"] if has_control else None
        self.control_mean = np.zeros(len(self.stratum_weights))
        if self.control:
            self.control_mean = self.control.expectation(scorer.subject)

    def draw_up_to(self, total: int) -> None:
        is_first_round = not self.counts.any()
        quota = np.diff(np.rint(self.stratum_weights.cumsum() * total), prepend=0).astype(np.int64)
        extra = (quota.clip(_MIN_DRAWS_PER_STRATUM) - self.counts).clip(0)
        self.counts += extra
        cumulative_counts = extra.cumsum()
        batch_size = max(1, _BATCH_INDICES // (int(self.scorer.sizes.sum(axis=1).max()) + 8))
        starts = range(0, cumulative_counts[-1], batch_size)
        step = 1 + total // _MAX_DRAWS[True]
        for start in with_progress(starts, len(starts), "Drawing"):
            strata = np.searchsorted(
                cumulative_counts,
                np.arange(start, min(start + batch_size, cumulative_counts[-1])),
                "right",
            )
            scores = self._accumulate_draws(strata)
            if is_first_round:
                self.initial_draws.append((strata[::step].copy(), scores[::step].copy()))

    def _accumulate_draws(self, strata: Ints) -> Floats:
        scorer: Any = self.scorer
        sizes = scorer.sizes[strata]
        if self.draw:
            sets = self.draw(sizes.ravel(), self.rng)
        else:
            sets = Sets.draw_uniform(sizes.ravel(), scorer.n_features, self.rng)
        members = np.arange(sizes.size).reshape(sizes.shape)
        if self.control:
            pairs = Pairs.of(scorer.data, sets, *members.T)
            raw = scorer.score_pairs(pairs)
            control = self.control.score(pairs) - self.control_mean[strata]
        else:
            raw = scorer.score_groups(sets, members)
            control = np.zeros(len(strata))
        score = raw - self.control_mean[strata]
        terms = score, control, score * score, score * control, control * control
        self.sums += [np.bincount(strata, term, len(self.stratum_weights)) for term in terms]
        return np.asarray(raw)

    def compute_expectation(self) -> Expectation:
        n = self.counts
        score, control, score_squared, product, control_squared = self.sums / n
        score_variance = self._compute_variance(score, score_squared)
        control_variance = self._compute_variance(control, control_squared)
        # Where most features are similar, the control can be the same in every draw.
        covariance = np.where(control_variance > 0, product - score * control, 0)
        # One slope for all strata, as a stratum may hold too few draws to fit its own.
        weight = np.nan_to_num(self.stratum_weights / self.scorer.best**2, posinf=0)
        slope = np.nan_to_num(np.nansum(weight * covariance) / np.nansum(weight * control_variance))
        residual_variance = score_variance - 2 * slope * covariance + slope**2 * control_variance
        # If score and control agreed in every draw, add the variance of one rare disagreement.
        if np.nansum(weight * residual_variance) < np.nansum(weight * score_variance) / (
            4 * n.sum()
        ):
            residual_variance = score_variance / (4 * n.sum())
        mean = self.control_mean + score - slope * control
        variance = residual_variance.clip(0) / (n - 1)
        # Likewise if every draw reached the best, although some sets do not.
        shift = self._find_unseen_shortfall(mean) / (n + 1)
        mean = np.where(shift > 0, self.scorer.best - self.scorer.spec.sign * shift, mean)
        return Expectation(mean, np.where(shift > 0, shift**2, variance), int(n.sum()))

    def _find_unseen_shortfall(self, mean: Floats) -> Floats:
        """Return how far a rare pair falls below the best, where all draws reached it; else 0."""
        scorer = self.scorer
        shortfall = np.zeros(len(mean))
        if self.draw or not scorer.pairwise or scorer.n_features < 2:
            return shortfall
        tolerance = _RELATIVE_TOLERANCE * abs(scorer.best)
        for stratum in np.flatnonzero(abs(mean - scorer.best) <= tolerance):
            sets = _build_dissimilar_pair(scorer, *scorer.sizes[stratum])
            [score] = scorer.score_groups(sets, np.array([[0, 1]]))
            shortfall[stratum] = abs(score - scorer.best[stratum])
        return np.where(shortfall > tolerance, shortfall, 0)

    def _compute_variance(self, mean: Floats, mean_square: Floats) -> Floats:
        variance = mean_square - mean**2
        is_noise = (
            variance
            <= _RELATIVE_TOLERANCE * mean_square + (_RELATIVE_TOLERANCE * self.control_mean) ** 2
        )
        return np.where(is_noise, 0, variance)

    def compute_p_value(self, mean: Floats) -> float | None:
        """Compare the input's excess over the expectation with the means of groups of draws.

        Among m runs, m/2 pairs are independent. The mean over all pairs varies less than theirs,
        so for a pairwise measure the p-value is conservative.
        """
        scorer = self.scorer
        excess = np.concatenate([scores - mean[strata] for strata, scores in self.initial_draws])
        excess = excess[~np.isnan(excess)]
        observed = scorer.scores - mean[scorer.stratum_of]
        if not len(observed := observed[~np.isnan(observed)]):
            return None
        n_independent = scorer.data.n_runs // 2 if scorer.pairwise else 1
        group_size = max(1, min(n_independent, len(excess) // _MIN_MEAN_COUNT))
        n_means = min(len(excess) // group_size, _MAX_MEAN_COUNT)
        means = (
            self.rng.permutation(excess)[: n_means * group_size]
            .reshape(-1, group_size)
            .mean(axis=1)
        )
        return compute_empirical_p_value(means, observed.mean(), scorer.spec.sign)


def _build_dissimilar_pair(scorer: BaseSetScorer, size_a: int, size_b: int) -> Sets:
    """Return two sets with maximal overlap, except for two dissimilar features."""
    features = np.arange(scorer.n_features)
    similarity = scorer.data.similarity
    x = int(similarity.degrees.argmin()) if similarity else 0
    similar = list(similarity.neighbours(x)) if similarity else []
    y = next(iter(np.setdiff1d(features, [x, *similar])), (x + 1) % len(features))
    rest = np.setdiff1d(features, [x, y])
    first, second = np.r_[x, rest, y][:size_a], np.r_[y, rest, x][:size_b]
    return Sets.from_sizes([size_a, size_b], np.r_[np.sort(first), np.sort(second)])
