import numpy as np

import measurand as ms
from measurand.arrays import Ints


@ms.intermediate
def weights(selections: ms.Selections) -> Ints:
    """Return, for each feature, one more than the number of runs that selected it."""
    selected = [feature for run in selections.sets for feature in run]
    return 1 + np.bincount(selected, minlength=selections.n_features or 0)


@ms.null_model
def popularity(selections: ms.Selections, size: int, rng: np.random.Generator) -> Ints:
    """Draw features one by one, each with a chance in proportion to its weight."""
    # The first to arrive in an exponential race are such a draw, and quicker than rng.choice.
    rates = weights(selections)
    return np.argpartition(rng.exponential(size=len(rates)) / rates, size - 1)[:size]
