"""Decide from a sample of the classes whether a mean over pairs of classes is informative."""

import numpy as np

import measurand as ms
from measurand.arrays import Floats

# The sample is half of the classes, up to `_DEFAULT_SAMPLE_SIZE`, or a fifth if that is more.
_DEFAULT_SAMPLE_SIZE = 6
_MIN_CLASS_COUNT = 8
# The total rows of the sampled pairs. No error among them bounds an error rate by 3 / 600, which
# is the difference that `DatasetScorer` neglects.
_MIN_PAIR_ROWS = 600
_STANDARD_ERROR_COUNT = 3.5


class ClassPairScorer(ms.DatasetScorer):
    """Scores a mean of ``per_class_pair`` values, each of which depends only on its two classes."""

    data: ms.ClassificationData

    def is_informative(self, by_chance: Floats) -> bool | None:
        verdict = super().is_informative(by_chance)
        if verdict is not None or len(by_chance) or not (bounds := self._bound_permuted_value()):
            return verdict
        at_low = super().is_informative(np.array(bounds[:1]))
        at_high = super().is_informative(np.array(bounds[1:]))
        return at_low if at_low == at_high else None

    def _bound_permuted_value(self) -> tuple[float, float] | None:
        """Return an interval for the value on a permuted target, or None to permute all classes."""
        class_count = len(self.data.classes)
        sample_size = max(min(class_count // 2, _DEFAULT_SAMPLE_SIZE), class_count // 5)
        pair_rows = sample_size * (sample_size - 1) * self.data.n_rows / class_count
        if class_count < _MIN_CLASS_COUNT or pair_rows < _MIN_PAIR_ROWS:
            return None
        try:
            sample = _sample_permuted_classes(self.data, sample_size)
            scorer = type(self)(self.spec, sample, self.options, self.entropy)
            values = np.asarray(scorer.raw_score.details["per_class_pair"])
        except Exception:  # the measure may fail on a sample, which is only an optimization
            return None
        # Pairs share classes. This bounds the standard error of such a U-statistic.
        radius = _STANDARD_ERROR_COUNT * values.std(ddof=1) * (2 / sample_size) ** 0.5
        return values.mean() - radius, values.mean() + radius


@ms.intermediate
def _sample_permuted_classes(
    data: ms.ClassificationData, sample_size: int
) -> ms.ClassificationData:
    """Permute the target, and take the largest class and others at even quantiles of size.

    The pair of the two largest classes is included, because it alone can dominate the mean.
    """
    permuted = data.at_random(np.random.default_rng(0))
    by_size = np.lexsort((permuted.class_ranks, permuted.class_sizes))
    indices = np.linspace(0, len(by_size) - 2, sample_size - 1).round().astype(int)
    return permuted.take(np.flatnonzero(np.isin(permuted.y, by_size[[*indices, -1]])))
