"""Solve a support vector machine in a few dozen passes over its rows, for any number of rows.

Of the usual solvers, libsvm takes time quadratic in the rows, and liblinear penalises the intercept
and draws from a random state that all threads share.
"""

from collections.abc import Callable

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand.compute import lean_kernel, with_progress
from measurand_complexity.numerics.linear_algebra import build_solver, compute_gram
from measurand_complexity.numerics.sparse_design import SparseDesign

#: A decision value within this distance of 0 is on the boundary, up to the solvers' accuracy.
BOUNDARY_TOLERANCE = 5e-5
_GAP_TOLERANCE = 1e-10
# At a degenerate optimum, as of discrete features, the error of a decision value is up to this
# multiple of the square root of the duality gap.
_ERROR_FACTOR = 10
_MAX_STEPS = 200
# Relative to the diagonal of a Newton system. It covers the rounding error of its sums.
_RIDGE = 1e-14
# The fraction of the distance to the nearest bound that a step may cover.
_STEP_FRACTION = 0.995
# Such long steps can cycle near the bounds. From this iteration on, shorter ones keep centrality.
_STALLED_ITERATION = 60
_SAFE_STEP_FRACTION = 0.8

# The indices of the quantities in the workspace, which holds each for all rows. These three are a
# row's weight in the Newton system, its factor in the right-hand side, and its weighted residual.
_ROW_WEIGHT, _ROW_FACTOR, _RESIDUAL = range(3)
# These have an entry for each bound. A target is the aim for dual·slack, divided by the dual.
_TARGET, _DUAL_CHANGE, _SLACK_CHANGE, _WORKSPACE_SIZE = range(3, 10, 2)


class Design:
    """Features x rows. The last feature is all ones, and its weight is the intercept."""

    def __init__(self, x: Floats, signs: Floats) -> None:
        self.x = x
        self.signs = signs
        self.penalty = np.ones(len(x))
        self.penalty[-1] = 0

    def compute_decision_values(self, weights: Floats) -> Floats:
        return weights @ self.x

    def sum_weighted_rows(self, factors: Floats) -> Floats:
        return self.x @ factors

    def build_newton_solver(self, row_weights: Floats) -> Callable[[Floats], Floats]:
        """Return a solver for the penalty plus the sum of row_weight·xxᵀ over the rows."""
        hessian = compute_gram(self.x * np.sqrt(row_weights))
        diagonal = hessian.ravel()[:: len(hessian) + 1]
        diagonal += self.penalty + _RIDGE * diagonal
        return build_solver(hessian)


class DesignWithLevels(Design):
    """A design matrix followed by the one-hot features of categories, multiplied by ``scales``."""

    def __init__(self, x: Floats, signs: Floats, sparse: SparseDesign, scales: Floats) -> None:
        super().__init__(x, signs)
        self._sparse = sparse
        self._scales = np.append(np.ones(len(x)), scales)
        self.penalty = np.append(self.penalty, np.ones(len(scales)))

    def compute_decision_values(self, weights: Floats) -> Floats:
        scaled = weights * self._scales
        n_dense = len(self.x)
        return scaled[:n_dense] @ self.x + self._sparse.compute_level_terms(scaled[n_dense:])

    def sum_weighted_rows(self, factors: Floats) -> Floats:
        return self._sparse.sum_weighted_rows(factors) * self._scales

    def build_newton_solver(self, row_weights: Floats) -> Callable[[Floats], Floats]:
        """Eliminate the levels of the largest category, whose part of the matrix is diagonal."""
        size = self._sparse.n_kept
        scales, level_scales = np.split(self._scales, [size])
        gram = self._sparse.compute_gram_blocks(row_weights)
        diagonal = 1 + level_scales**2 * gram.level_totals
        reduced = gram.compute_schur_complement(level_scales**2 / diagonal)
        reduced *= np.outer(scales, scales)
        reduced.flat[:: size + 1] += self.penalty[:size] + _RIDGE * gram.kept.diagonal() * scales**2
        solve_reduced = build_solver(reduced)

        def solve_system(target: Floats) -> Floats:
            level_part = target[size:] / diagonal
            kept = solve_reduced(target[:size] - (level_scales * level_part) @ gram.cross * scales)
            level_part -= gram.cross @ (scales * kept) * level_scales / diagonal
            return np.append(kept, level_part)

        return solve_system


def solve_by_interior_point(design: Design) -> Floats:
    """Minimise ½‖w‖² + Σ max(0, 1 − margin) by Mehrotra's predictor-corrector method."""
    signs = design.signs
    solution = np.zeros(len(design.penalty))
    # Each row's dual weight α and 1 − α, and the complementary slacks: surplus margin and loss.
    duals = np.full((2, len(signs)), 0.5)
    slacks = np.ones((2, len(signs)))
    workspace = np.empty((_WORKSPACE_SIZE, len(signs)))
    row_weights = workspace[_ROW_WEIGHT]
    row_factors = workspace[_ROW_FACTOR]
    for iteration in with_progress(range(_MAX_STEPS), _MAX_STEPS, "Separating classes"):
        values = design.compute_decision_values(solution)
        gap, loss = _prepare_step(signs, values, duals, slacks, workspace)
        is_optimal = gap < _GAP_TOLERANCE * (solution @ solution + loss + _GAP_TOLERANCE)
        if is_optimal and _are_signs_certain(values, gap):
            return solution
        solve = design.build_newton_solver(row_weights)
        penalty_gradient = design.penalty * solution
        step_fraction = _STEP_FRACTION if iteration < _STALLED_ITERATION else _SAFE_STEP_FRACTION
        for is_predictor in True, False:
            change = solve(design.sum_weighted_rows(row_factors) - penalty_gradient)
            values = design.compute_decision_values(change)
            step = _take_step(
                signs, values, duals, slacks, workspace, gap, step_fraction, is_predictor
            )
        solution += step * change
    raise ms.Undefined("The support vector machine did not converge.")


def _are_signs_certain(values: Floats, gap: float) -> bool:
    """Return whether each decision value is either on the boundary or too large to reach it."""
    magnitudes = abs(values)
    return not ((magnitudes > BOUNDARY_TOLERANCE) & (magnitudes < _ERROR_FACTOR * gap**0.5)).any()


@lean_kernel
def _prepare_step(
    signs: Floats, values: Floats, duals: Floats, slacks: Floats, workspace: Floats
) -> tuple[float, float]:
    """Set up the predictor from the decision ``values``. Return the duality gap and the loss."""
    for i in range(len(signs)):
        workspace[_ROW_WEIGHT, i] = 1 / (slacks[0, i] / duals[0, i] + slacks[1, i] / duals[1, i])
    gap = loss = 0.0
    for i in range(len(signs)):
        gap += duals[0, i] * slacks[0, i] + duals[1, i] * slacks[1, i]
        loss += slacks[1, i]
        residual = workspace[_ROW_WEIGHT, i] * (1 - signs[i] * values[i])
        workspace[_RESIDUAL, i] = residual
        workspace[_ROW_FACTOR, i] = signs[i] * (duals[0, i] + residual)
        workspace[_TARGET, i] = workspace[_TARGET + 1, i] = 0.0
    return gap, loss


@lean_kernel
def _take_step(
    signs: Floats,
    value_changes: Floats,
    duals: Floats,
    slacks: Floats,
    workspace: Floats,
    gap: float,
    step_fraction: float,
    is_predictor: bool,
) -> float:
    """Return the step length. The predictor sets up the corrector, which updates the variables."""
    n_rows = len(signs)
    max_decrease = step_fraction
    second_order = 0.0
    for bound in range(2):
        for i in range(n_rows):
            dual_change = (1 - 2 * bound) * (
                workspace[_RESIDUAL, i] - workspace[_ROW_WEIGHT, i] * signs[i] * value_changes[i]
            )
            dual_ratio = dual_change / duals[bound, i]
            slack_change = workspace[_TARGET + bound, i] - slacks[bound, i] * (1 + dual_ratio)
            workspace[_DUAL_CHANGE + bound, i] = dual_change
            workspace[_SLACK_CHANGE + bound, i] = slack_change
            second_order += dual_change * slack_change
            if -dual_ratio > max_decrease:
                max_decrease = -dual_ratio
            if -slack_change > max_decrease * slacks[bound, i]:
                max_decrease = -slack_change / slacks[bound, i]
    step = (1.0 if is_predictor else step_fraction) / max_decrease
    if not is_predictor:
        for bound in range(2):
            for i in range(n_rows):
                duals[bound, i] += step * workspace[_DUAL_CHANGE + bound, i]
                slacks[bound, i] += step * workspace[_SLACK_CHANGE + bound, i]
        return step
    gap_ratio = 1 - step + step * step * second_order / gap
    mean_target = (gap_ratio > 0) * gap_ratio * gap_ratio * gap_ratio * gap / (2 * n_rows)
    for bound in range(2):
        for i in range(n_rows):
            product = workspace[_DUAL_CHANGE + bound, i] * workspace[_SLACK_CHANGE + bound, i]
            workspace[_TARGET + bound, i] = (mean_target - product) / duals[bound, i]
    for i in range(n_rows):
        target_difference = workspace[_TARGET, i] - workspace[_TARGET + 1, i]
        workspace[_RESIDUAL, i] += workspace[_ROW_WEIGHT, i] * target_difference
        workspace[_ROW_FACTOR, i] = signs[i] * (duals[0, i] + workspace[_RESIDUAL, i])
    return step
