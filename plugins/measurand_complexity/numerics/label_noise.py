"""Estimate the probability that each label is wrong, from predictions that did not see it.

The true class follows p = softmax(Σ aₘ·log qₘ + b), which combines and calibrates the predictions
qₘ. The label y of a row whose predicted class is t has the probability

    (p[y] + w[t, y]) / (1 + Σ w[t, ·]),

so w is the rate of wrong labels that no overlap of the classes explains. Each log w[t, y] varies
around a common level. The parameters are those of maximum posterior density.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.special import expit

from measurand.arrays import Floats, Ints
from measurand.compute import serial_blas

#: A higher floor would give an overconfident model a plateau, which looks like the rate of noise.
_MIN_PROBABILITY = 1e-40
_MAX_RESOLUTION = 0.01
# The priors of a, b and the deviations of log w are t distributions with these scales.
_PRIOR_DEGREES = 3
#: For a, relative to the sum of its prior centre.
_WEIGHT_SCALE = 0.7
_MIN_WEIGHT_SCALE = 0.01
_INTERCEPT_SCALE = 2.0
# With more than two classes, all wrong labels may go to one of them.
_BINARY_RATE_SCALE = 0.2
_RATE_SCALE = 1.0
# Flexible models learn the rate of wrong labels, so the likelihood alone cannot tell it from an
# overlap. But where classes overlap, many rows have a small margin: its mean is then 1.3 standard
# deviations. From there to separate classes, the prior odds of noise grow, and so does the factor
# by which a is expected to exceed its value without noise.
_SEPARATIONS = 1.5, 3.0
_NOISE_LOG_ODDS = -1.5, 4.0
_SHARPENING_FACTORS = 1.5, 4.0
#: The mean of the exponential prior of Σ w[t, ·]. A sharp boundary with much noise fits a weak
#: signal as well as overlapping classes do, and the prior prefers the latter.
_MEAN_TOTAL_RATE = 0.2
#: The gain in log posterior for which further models join the first. Below it they add variance.
_MIN_COMBINATION_GAIN = 5.0
#: The doubts of a class shrink if its rows give it a lower mean probability than this. Such a class
#: is unpredictable, which is no evidence against its labels.
_MIN_CLASS_PROBABILITY = 0.3
#: Where outcomes are partly random, correct labels contradict confident predictions too, at this
#: multiple of the squared error rate. It calibrates the doubts of flipped labels on real tables.
_CONFIDENT_FAILURE_FACTOR = 4
_TOLERANCE = 1e-7


def estimate_label_noise(predictions: Sequence[Floats], y: Ints) -> tuple[Floats, Ints]:
    """Return the probability that each label is wrong, and each row's most probable other class.

    Each of ``predictions`` is rows x classes of probabilities. The first is preferred.
    """
    with serial_blas:
        model = _NoiseModel(predictions[:1], y)
        clean = model.fit(np.ones(1), has_noise=False)
        if (model_count := len(predictions)) > 1:
            combined_model = _NoiseModel(predictions, y)
            combined = combined_model.fit(np.full(model_count, 1 / model_count), has_noise=False)
            if combined.loss < clean.loss - _MIN_COMBINATION_GAIN:
                model, clean = combined_model, combined
        separation = _measure_separation(model.compute_logits(clean.solution))
        sharpening = np.interp(separation, _SEPARATIONS, _SHARPENING_FACTORS)
        noisy = model.fit(sharpening * clean.solution[: model.model_count], has_noise=True)
        probabilities, rates = model.predict(noisy.solution)
    prior_log_odds = np.interp(separation, _SEPARATIONS, _NOISE_LOG_ODDS)
    labelled = y, np.arange(len(y))
    label_probabilities = probabilities[labelled]
    probabilities[labelled] = 0
    doubts = rates * probabilities.sum(axis=0) / (label_probabilities + rates)
    doubts *= expit(clean.loss - noisy.loss + prior_log_odds)
    error_rate = np.mean((probabilities.max(axis=0) > label_probabilities) * (1 - doubts))
    failure_count = len(y) * _CONFIDENT_FAILURE_FACTOR * error_rate**2
    doubts *= doubts.sum() / (doubts.sum() + failure_count + np.finfo(float).tiny)
    class_probabilities = np.bincount(y, label_probabilities) / np.bincount(y).clip(1)
    doubts *= np.minimum(class_probabilities / _MIN_CLASS_PROBABILITY, 1)[y]
    probabilities[labelled] = -1
    return doubts, probabilities.argmax(axis=0)


def _take_logarithms(probabilities: Floats) -> Floats:
    """Take a probability of 0 as half the smallest other one, which is the model's resolution."""
    resolution = probabilities.min(where=probabilities > 0, initial=_MAX_RESOLUTION)
    return np.log(probabilities.clip(max(resolution / 2, _MIN_PROBABILITY)))


def _measure_separation(logits: Floats) -> float:
    """Return the mean over the standard deviation of the margin between each row's top classes.

    Each predicted class has the same weight, as predicting only the majority gives large margins.
    """
    second, first = np.partition(logits, -2, axis=0)[-2:]
    margins, predicted = first - second, logits.argmax(axis=0)
    class_margins = np.bincount(predicted, margins) / np.bincount(predicted).clip(1)
    ratios = class_margins / max(margins.std(), 1e-9)
    return float(ratios.clip(max=_SEPARATIONS[1]).sum() / len(logits))


class _Fit(NamedTuple):
    #: The negative log posterior.
    loss: float
    solution: Floats


class _NoiseModel:
    """Its parameters are a, then b, the level of log w, and the deviation of each observed pair."""

    def __init__(self, predictions: Sequence[Floats], y: Ints) -> None:
        self.model_count = len(predictions)
        self._y = y
        self._class_count = class_count = predictions[0].shape[1]
        #: Models x classes x rows.
        self._evidence = np.array([_take_logarithms(q.T) for q in predictions], order="C")
        self._predicted = sum(predictions[1:], predictions[0]).argmax(axis=1)
        pairs, self._pair_indices = np.unique(
            self._predicted * class_count + y, return_inverse=True
        )
        self._pair_classes = pairs // class_count
        self._is_error = self._pair_classes != pairs % class_count
        self._boundaries = np.cumsum([len(predictions), class_count, 1])

    def fit(self, prior_weights: Floats, has_noise: bool) -> _Fit:
        """``prior_weights`` is the centre of the prior of a."""
        model_count, level_index, _ = self._boundaries
        start = np.zeros(level_index + 1 + len(self._pair_classes))
        start[:model_count] = prior_weights
        level = np.log(_MEAN_TOTAL_RATE / self._class_count)
        bounds = np.array([[-np.inf, np.inf]] * len(start))
        bounds[:model_count, 0] = 0
        # The lowest rate is a tenth of a wrong label in the dataset.
        lowest = np.log(0.1 / len(self._y) / self._class_count)
        bounds[level_index] = (lowest, -np.log(self._class_count)) if has_noise else (-50, -50)
        start[level_index] = np.clip(level, *bounds[level_index])
        result = minimize(
            self._compute_loss, start, (prior_weights,), jac=True, bounds=bounds, tol=_TOLERANCE
        )
        return _Fit(result.fun, result.x)

    def compute_logits(self, parameters: Floats) -> Floats:
        weights, intercepts, _, _ = np.split(parameters, self._boundaries)
        return np.tensordot(weights, self._evidence, 1) + intercepts[:, None]

    def predict(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return classes x rows of p, and w[t, y] for each row."""
        _, _, level, deviations = np.split(parameters, self._boundaries)
        logits = self.compute_logits(parameters)
        odds = np.exp(logits - logits.max(axis=0), out=logits)
        odds /= odds.sum(axis=0)
        return odds, np.exp(level + deviations * self._is_error)[self._pair_indices]

    def _compute_loss(self, parameters: Floats, prior_weights: Floats) -> tuple[float, Floats]:
        """Return the negative log posterior and its gradient."""
        _, _, level, deviations = np.split(parameters, self._boundaries)
        probabilities, rates = self.predict(parameters)
        labelled = self._y, np.arange(len(self._y))
        likelihoods = probabilities[labelled] + rates + np.finfo(float).tiny
        pair_rates = np.exp(level + deviations * self._is_error)
        extra_rates = np.bincount(self._pair_classes, pair_rates - np.exp(level), self._class_count)
        totals = 1 + self._class_count * np.exp(level) + extra_rates
        sizes = np.bincount(self._predicted, minlength=self._class_count)
        loss = sizes @ np.log(totals) - np.log(likelihoods).sum()

        clean_fractions = probabilities[labelled] / likelihoods
        probabilities[labelled] -= 1
        probabilities *= clean_fractions
        noise_counts = np.bincount(self._pair_indices, 1 - clean_fractions)
        gradient = np.hstack(
            [
                np.tensordot(self._evidence, probabilities, 2),
                probabilities.sum(axis=1),
                sizes @ (1 - 1 / totals) - noise_counts.sum(),
                ((sizes / totals)[self._pair_classes] * pair_rates - noise_counts) * self._is_error,
            ]
        )
        prior_loss, prior_gradient = self._compute_prior_loss(parameters, prior_weights)
        return loss + prior_loss, gradient + prior_gradient

    def _compute_prior_loss(
        self, parameters: Floats, prior_weights: Floats
    ) -> tuple[float, Floats]:
        model_count, level_index, _ = self._boundaries
        rate_scale = _BINARY_RATE_SCALE if self._class_count == 2 else _RATE_SCALE
        counts = np.diff([0, *self._boundaries, len(parameters)])
        weight_scale = _WEIGHT_SCALE * prior_weights.sum() + _MIN_WEIGHT_SCALE
        scales = np.repeat([weight_scale, _INTERCEPT_SCALE, np.inf, rate_scale], counts)
        t = (parameters - np.pad(prior_weights, (0, len(parameters) - model_count))) / scales
        loss = (_PRIOR_DEGREES + 1) / 2 * np.log1p(t**2 / _PRIOR_DEGREES).sum()
        gradient = (_PRIOR_DEGREES + 1) * t / (_PRIOR_DEGREES + t**2) / scales
        rate_loss = self._class_count * np.exp(parameters[level_index]) / _MEAN_TOTAL_RATE
        gradient[level_index] += rate_loss
        return loss + rate_loss, gradient
