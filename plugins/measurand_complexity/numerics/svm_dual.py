"""Solve support vector machines on the Gram matrices of their rows, which suits few rows.

The first axis of each array is a batch of problems of one size, which amortizes NumPy's overhead.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from measurand.arrays import Bools, Floats, Ints
from measurand.compute import lean_kernel, with_progress
from measurand_complexity.numerics.linear_algebra import build_solver

# The largest accepted violation of the optimality (KKT) conditions.
_KKT_TOLERANCE = 1e-11
# The active-set method is tried after these numbers of sweeps. The fallback after the last attempt
# is the interior-point method.
_ACTIVE_SET_SWEEPS = 40, 400
_MAX_ACTIVE_SET_STEPS = 20
# Relative to the mean diagonal. It makes the Gram matrix of duplicate rows invertible.
_RIDGE = 1e-10
_SWEEPS_PER_CALL = 10
_MAX_ROWS_FOR_BATCHED_SWEEPS = 2_000
# A dual weight within this distance of a bound is treated as on it.
_BOUND_TOLERANCE = 1e-7


class DualSolutions(NamedTuple):
    duals: Floats
    intercepts: Floats
    #: False for a problem that did not converge, or whose intercept is not unique.
    is_solved: Bools


def solve_by_coordinate_descent(grams: Floats, signs: Floats) -> DualSolutions:
    """Return the optima. An intercept is the Lagrange multiplier of Σ sign·dual = 0."""
    count, n = signs.shape
    duals = np.zeros((count, n))
    decision_values = np.zeros((count, n))
    intercepts = np.zeros(count)
    # This augmented-Lagrangian penalty gives the constraint a curvature similar to the data's.
    penalties = 4 * grams.trace(axis1=1, axis2=2) / n**2
    is_pending = penalties > 0
    n_sweeps = 1 if n > _MAX_ROWS_FOR_BATCHED_SWEEPS else _SWEEPS_PER_CALL
    sweep_counts = range(n_sweeps, _ACTIVE_SET_SWEEPS[-1] + 1, n_sweeps)
    for sweep_count in with_progress(sweep_counts, len(sweep_counts), "Separating classes"):
        _run_sweeps(
            grams, signs, penalties, n_sweeps, duals, decision_values, intercepts, is_pending
        )
        if sweep_count in _ACTIVE_SET_SWEEPS and is_pending.any():
            _solve_by_active_set(grams, signs, penalties, duals, intercepts, is_pending)
        if not is_pending.any():
            break
    return DualSolutions(duals, intercepts, ~is_pending & _has_unique_intercept(duals))


def _has_unique_intercept(duals: Floats) -> Bools:
    """Return whether a row lies on the margin, which fixes the intercept."""
    is_positive = duals > _BOUND_TOLERANCE * duals.max(axis=1, keepdims=True)
    return np.asarray((is_positive & (duals < 1 - _BOUND_TOLERANCE)).any(axis=1))


def _solve_by_active_set(
    grams: Floats,
    signs: Floats,
    penalties: Floats,
    result_duals: Floats,
    result_intercepts: Floats,
    is_pending: Bools,
) -> None:
    """Run the primal-dual active-set method, and update the results of the problems that it solves.

    Each step solves for margins of 1 on the free rows. Then it fixes the duals that left [0, 1],
    and frees those whose margins violate the KKT conditions.
    """
    problems: Ints = np.arange(len(signs))
    duals = result_duals.copy()
    intercepts = result_intercepts.copy()
    is_free = (duals > 0) & (duals < 1)
    change_counts = np.full((len(signs), 3), signs.shape[1])  # of the last three steps
    is_active = is_pending.copy()
    for _ in with_progress(range(_MAX_ACTIVE_SET_STEPS), _MAX_ACTIVE_SET_STEPS, "Refining margins"):
        is_active &= is_free.any(axis=1)
        if not is_active.any():
            return
        if is_reduced := not is_active.all():
            problems = problems[is_active]
            is_free = is_free[is_active]
            change_counts = change_counts[is_active]
            grams, signs, penalties, duals, intercepts = (
                array[is_active] for array in (grams, signs, penalties, duals, intercepts)
            )
        if is_reduced or change_counts[:, -1].any():
            solve = _build_free_solver(grams, penalties, is_free)
            intercept_effects = solve(np.ones(signs.shape))
        imbalances = np.vecdot(signs, duals)
        offsets = intercepts + penalties * imbalances
        changes = solve(signs - np.matvec(grams, signs * duals) - offsets[:, None])
        intercept_changes = (changes.sum(axis=1) + imbalances) / intercept_effects.sum(axis=1)
        duals += signs * (changes - intercept_changes[:, None] * intercept_effects)
        intercepts += intercept_changes
        deficits = 1 - signs * (np.matvec(grams, signs * duals) + intercepts[:, None])
        is_violated = np.where(
            is_free, (duals < 0) | (duals > 1), deficits * (1 - 2 * duals) > _KKT_TOLERANCE
        )
        residuals = np.maximum(
            abs(deficits * is_free).max(axis=1), abs(penalties * np.vecdot(signs, duals))
        )
        counts = is_violated.sum(axis=1)
        is_solved = (counts == 0) & (residuals < _KKT_TOLERANCE)
        result_duals[problems[is_solved]] = duals[is_solved]
        result_intercepts[problems[is_solved]] = intercepts[is_solved]
        is_pending[problems[is_solved]] = False
        # A rising count means divergence, as on data of low rank.
        is_active = ~is_solved & (counts <= change_counts.max(axis=1))
        change_counts = np.column_stack([change_counts[:, 1:], counts])
        is_free ^= is_violated
        duals.clip(0, 1, out=duals)


def _build_free_solver(
    grams: Floats, penalties: Floats, is_free: Bools
) -> Callable[[Floats], Floats]:
    """Return a solver for the system of each problem's free rows, which gives 0 for other rows."""
    size = is_free.sum(axis=1).max()
    problems = np.arange(len(grams))[:, None]
    rows: Ints = (~is_free).argsort(axis=1, kind="stable")[:, :size]
    # Smaller systems are padded with the identity matrix.
    is_padding = ~is_free[problems, rows]
    systems = grams[problems[..., None], rows[..., None], rows[:, None]]
    systems += penalties[:, None, None]  # centred rows alone are dependent
    systems[is_padding] = systems.mT[is_padding] = 0
    ridges = _RIDGE * grams.trace(axis1=1, axis2=2) / grams.shape[1]
    systems[:, np.arange(size), np.arange(size)] += np.where(is_padding, 1, ridges[:, None])
    solve = build_solver(systems)

    def solve_systems(targets: Floats) -> Floats:
        solutions = np.zeros(targets.shape)
        solutions[problems, rows] = solve(np.where(is_padding, 0, targets[problems, rows]))
        return solutions

    return solve_systems


@lean_kernel
def _run_sweeps(
    grams: Floats,
    signs: Floats,
    penalties: Floats,
    n_sweeps: int,
    duals: Floats,
    decision_values: Floats,
    intercepts: Floats,
    is_pending: Bools,
) -> None:
    """Update each dual in turn, and ``decision_values`` (w·x). Unmark the converged problems."""
    n = duals.shape[1]
    for k in range(len(grams)):
        penalty = penalties[k]
        for _ in range(n_sweeps * is_pending[k]):
            constraint_residual = 0.0
            for i in range(n):
                constraint_residual += signs[k, i] * duals[k, i]
            max_violation = 0.0
            for i in range(n):
                negative_gradient = 1 - signs[k, i] * (
                    decision_values[k, i] + intercepts[k] + penalty * constraint_residual
                )
                curvature = grams[k, i, i] + penalty
                new_dual = min(max(duals[k, i] + negative_gradient / curvature, 0.0), 1.0)
                change = signs[k, i] * (new_dual - duals[k, i])
                duals[k, i] = new_dual
                max_violation = max(max_violation, abs(change) * curvature)
                constraint_residual += change
                if change != 0:
                    for j in range(n):
                        decision_values[k, j] += change * grams[k, i, j]
            intercepts[k] += penalty * constraint_residual
            if max(max_violation, abs(penalty * constraint_residual)) < _KKT_TOLERANCE:
                is_pending[k] = False
                break
