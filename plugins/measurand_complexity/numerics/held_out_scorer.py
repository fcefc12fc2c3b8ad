"""Decide from the error of guessing whether a held-out error is informative."""

from typing import cast

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity.numerics.predictions import compute_squared_errors, mark_model_errors

_MIN_STANDARD_ERRORS = 2


class HeldOutScorer(ms.DatasetScorer):
    """On a permuted target no model beats guessing, so clear cases need no further fits."""

    def is_informative(self, by_chance: Floats) -> bool | None:
        verdict = super().is_informative(by_chance)
        if verdict is not None or len(by_chance) or not self.data.is_exchangeable:
            return verdict
        data = self.data
        if isinstance(data, ms.ClassificationData):
            guess_losses = mark_model_errors(data, "guess")
        else:
            guess_losses = compute_squared_errors(cast(ms.RegressionData, data), "guess")
        if (verdict := super().is_informative(np.nanmean(guess_losses, keepdims=True))) is not None:
            return verdict
        gains = guess_losses - self.raw_score.details["per_row"]
        gains = gains[np.isfinite(gains)]
        is_significant = gains.mean() > _MIN_STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
        return True if is_significant else None
