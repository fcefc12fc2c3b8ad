"""Exact expectations, by scoring every possible choice of sets."""

import math
from itertools import chain, combinations

import numpy as np

from measurand.arrays import Ints
from measurand.compute import with_progress
from measurand.inputs.selections.base_scorer import BaseSetScorer
from measurand.inputs.selections.sets import Sets
from measurand.spec.chance import Expectation

# The cost of one score, in units of about 10 ns, is one of these plus the sizes of its sets.
_VECTORISED_CALL_COST = 10
_PYTHON_PAIR_CALL_COST = 300
_PYTHON_ALL_SETS_CALL_COST = 5_000
_BATCH_SIZE = 2**18


def compute_log10_case_count(scorer: BaseSetScorer) -> float:
    """Return the logarithm of the number of combinations of sets, which can overflow a float."""
    p = scorer.n_features
    distinct, inverse = np.unique(scorer.sizes, return_inverse=True)
    log_binomials = [
        math.lgamma(p + 1) - math.lgamma(k + 1) - math.lgamma(p - k + 1) for k in distinct
    ]
    by_stratum = np.array(log_binomials)[inverse.reshape(scorer.sizes.shape)].sum(axis=1)
    return float(np.logaddexp.reduce(by_stratum)) / math.log(10)


def estimate_log10_cost(scorer: BaseSetScorer) -> float:
    """Return the logarithm of the cost of enumeration, in units of about 10 ns."""
    python_call_cost = _PYTHON_PAIR_CALL_COST if scorer.pairwise else _PYTHON_ALL_SETS_CALL_COST
    call_cost = _VECTORISED_CALL_COST if scorer.is_vectorised else python_call_cost
    return compute_log10_case_count(scorer) + math.log10(call_cost + scorer.sizes.sum(axis=1).max())


def compute_exact_expectation(scorer: BaseSetScorer) -> Expectation:
    strata = with_progress(scorer.sizes, len(scorer.sizes), "Enumerating")
    return Expectation(np.array([_compute_mean_score(scorer, sizes) for sizes in strata]))


def _compute_mean_score(scorer: BaseSetScorer, sizes: Ints) -> float:
    features = range(scorer.n_features)
    counts = [math.comb(len(features), size) for size in sizes.tolist()]
    all_sets = chain.from_iterable(combinations(features, size) for size in sizes.tolist())
    sets = Sets.from_sizes(
        np.repeat(sizes, counts), np.fromiter(chain.from_iterable(all_sets), np.int64)
    )
    n_cases = math.prod(counts)
    total = 0.0
    # A case index is a mixed-radix number with one digit for each set.
    offsets = np.cumsum([0, *counts[:-1]])
    strides = np.cumprod([1, *counts[:-1]])
    for start in range(0, n_cases, _BATCH_SIZE):
        cases = np.arange(start, min(start + _BATCH_SIZE, n_cases))[:, None]
        total += scorer.score_groups(sets, offsets + cases // strides % counts).sum()
    return total / n_cases
