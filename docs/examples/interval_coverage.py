"""Simulate how often intervals cover the truth, and how often a comparison rejects a true null.

Give the number of repetitions as an argument; the manual's figures use the default.
"""

import sys
from functools import partial

import numpy as np

import measurand as ms

N_FEATURES = 200
# Twenty features lie in groups of four that are similar.
GROUP_IDS = np.append(np.arange(20) // 4, np.arange(20, N_FEATURES))
SIMILARITY = ms.Similarity(GROUP_IDS[:, None] == GROUP_IDS)


def select_above_threshold(noise):
    """Select the best feature and all whose noisy score reaches a threshold; 20 are relevant."""
    scores = np.append(np.repeat(np.linspace(3, 1, 5), 4), np.zeros(N_FEATURES - 20)) + noise
    return scores >= np.minimum(2.3, scores.max(axis=1, keepdims=True))


def select_top_three(margin, noise):
    """Select the three best features, after adding ``margin`` to the scores of three."""
    scores = noise + margin * np.isin(np.arange(N_FEATURES), [0, 4, 8])
    return scores >= np.sort(scores, axis=1)[:, [-3]]


SELECTORS = {
    "low": partial(select_top_three, 0),
    "middle": select_above_threshold,
    "high": partial(select_top_three, 5.5),
}


def simulate_rates(name, selector, run_count, repetitions, rng):
    def build_selections(noise):
        return ms.Selections.from_masks(selector(noise), similarity=SIMILARITY)

    def draw_noise(runs=run_count):
        return rng.normal(size=(runs, N_FEATURES))

    truth = np.mean([ms.evaluate(name, build_selections(draw_noise(400))).value for _ in range(20)])
    outcomes = []
    for _ in range(repetitions):
        shared_noise = draw_noise()
        selections = build_selections(shared_noise)
        unrelated = build_selections(draw_noise())
        related = build_selections(
            0.8 * shared_noise + 0.6 * draw_noise()
        )  # the same resamples, another selector
        interval = ms.confidence_interval(name, selections)
        outcomes.append(
            [
                interval.low <= truth <= interval.high,
                ms.compare(name, selections, unrelated).p_value < 0.05,
                ms.compare(name, selections, related, paired=True).p_value < 0.05,
                ms.compare(name, selections, truth).p_value < 0.05,
            ]
        )
    return truth, np.mean(outcomes, axis=0)


if __name__ == "__main__":
    repetitions = int(sys.argv[1]) if sys.argv[1:] else 1000
    print("| Measure | Truth | Runs | Coverage | Unpaired | Paired | Against a level |")
    print("|---|---|---|---|---|---|---|")
    for selector in SELECTORS.values():
        for name, run_count in ("nogueira", 10), ("nogueira", 30), ("jaccard", 10), ("yu", 30):
            truth, rates = simulate_rates(
                name, selector, run_count, repetitions, np.random.default_rng(run_count)
            )
            percentages = " | ".join(f"{rate:.1%}" for rate in rates)
            print(f"| `{name}` | {abs(truth):.2f} | {run_count} | {percentages} |")
