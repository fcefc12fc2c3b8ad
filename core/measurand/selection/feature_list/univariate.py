"""Score each feature by its mean absolute correlation with the target over the halves."""

from functools import partial

import numpy as np

from measurand.selection.calibration import NullScores
from measurand.selection.feature_list.linear_problem import LinearProblem, Singles, map_items
from measurand.selection.feature_list.scores import FeatureScores
from measurand.selection.rounds import Round

# Each block of features adjusts the targets again, which is negligible from this width on.
_BLOCK_WIDTH = 1024
#: The products of so many target columns stay in the CPU cache.
_TARGETS_PER_PRODUCT = 100
#: The targets of many rounds are gathered in batches of about this many cells, to bound memory.
_TARGET_BATCH_CELLS = 2**22
_MULTIPLY_ADD_NS = 0.04
#: Combinations of the class indicators with a smaller squared norm are linearly dependent.
_MIN_EIGENVALUE = 1e-4


def score_univariate(problem: LinearProblem, observed: Round, n_jobs: int | None) -> FeatureScores:
    means, by_half = compute_mean_correlations(problem, n_jobs)
    statistic = "absolute correlation" if problem.target_width == 1 else "correlation ratio"
    description = f"its mean {statistic} with the target over the halves"
    return FeatureScores(means[0], [NullScores(means[1:])], by_half, observed.metadata, description)


def compute_mean_correlations(
    problem: LinearProblem, n_jobs: int | None
) -> tuple[Singles, Singles]:
    """Return rounds x features of means over the halves, and halves x features of round 0."""
    row_count, feature_count = problem.features.shape
    block_cells = min(feature_count, _BLOCK_WIDTH) * row_count * len(problem.halves) / 2
    block_ns = block_cells * (1 + _MULTIPLY_ADD_NS * problem.round_count * problem.target_width)
    block_count = -(-feature_count // _BLOCK_WIDTH)
    blocks = map_items(partial(_score_block, problem), block_count, block_ns, n_jobs)
    means, by_half = (np.hstack(parts) for parts in zip(*blocks, strict=True))
    return means, by_half


def _score_block(problem: LinearProblem, index: int) -> tuple[Singles, Singles]:
    features = problem.features[:, index * _BLOCK_WIDTH : (index + 1) * _BLOCK_WIDTH].copy()
    totals = np.zeros((problem.round_count, features.shape[1]), np.float32)
    by_half = []
    width = problem.target_width
    step = max(1, _TARGETS_PER_PRODUCT // width)
    batch_size = step * max(1, _TARGET_BATCH_CELLS // (step * problem.target.size))
    for start in range(0, problem.round_count, batch_size):
        batch = problem.gather_targets(slice(start, start + batch_size))
        for half in problem.halves:
            residuals = half.standardize_columns(features)
            targets = half.standardize_columns(batch).T.reshape(-1, width, len(half.rows))
            for offset in range(0, len(targets), step):
                scores = _compute_correlations(targets[offset : offset + step], residuals)
                totals[start + offset :][: len(scores)] += scores
                if not start + offset:
                    by_half.append(scores[0].copy())
    totals /= len(by_half)
    return totals, np.array(by_half)


def _compute_correlations(targets: Singles, features: Singles) -> Singles:
    """Return rounds x features: the norm of each feature's projection on each round's targets."""
    round_count, width, row_count = targets.shape
    if width == 1:
        products: Singles = targets[:, 0] @ features
        return np.abs(products, out=products)
    values, vectors = np.linalg.eigh(targets @ targets.mT)
    whitening = vectors.mT / np.sqrt(np.where(values > _MIN_EIGENVALUE, values, np.inf))[..., None]
    # Whiten the targets or their products, whichever are fewer.
    if is_wide := row_count < features.shape[1]:
        targets = whitening @ targets
    products = (targets.reshape(-1, row_count) @ features).reshape(round_count, width, -1)
    if not is_wide:
        products = whitening @ products
    return np.asarray(np.sqrt(np.einsum("ijk,ijk->ik", products, products)))
