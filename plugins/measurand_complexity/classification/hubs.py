import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand.compute import serial_blas, with_progress
from measurand_complexity import geometry
from measurand_complexity.classification import NETWORK, Eps
from measurand_complexity.geometry.graph import Adjacency

_RESIDUAL_TOLERANCE = 1e-11
_MAX_STEPS = 500


@ms.measure(like=NETWORK)
def hubs(data: ms.ClassificationData, *, eps: Eps = 0.15) -> ms.Score:
    """Lack of hubs in the neighbourhood graph.

    1 − the mean hub score of the rows in the graph. A row's score is proportional to the sum of its
    neighbours' scores (Kleinberg's iteration, from all ones), and the largest is 1.

    High: Few rows belong to the best-connected part of the graph.
    Caution: Only that part scores, so even well-separated classes can give a high value.
    """
    graph = geometry.neighbourhood_graph(data, eps)
    with serial_blas:
        by_row = 1 - _compute_hub_scores(graph) if graph.degrees.any() else np.ones(data.n_rows)
    return ms.Score(by_row.mean(), per_row=by_row)


def _compute_hub_scores(graph: geometry.Graph) -> Floats:
    """Return the limit of power iteration on A². Only classes with the top eigenvalue score."""
    candidates = []
    max_eigenvalue = 0.0
    subgraphs = sorted(graph.parts, key=lambda subgraph: -np.mean(subgraph.degrees**2))
    for subgraph in with_progress(subgraphs, len(subgraphs), "Scoring hubs by class"):
        if eigenpair := _find_top_eigenpair(
            subgraph, min_eigenvalue=max_eigenvalue * (1 - _RESIDUAL_TOLERANCE)
        ):
            candidates.append((subgraph.rows, *eigenpair))
            max_eigenvalue = max(max_eigenvalue, eigenpair[0])
    scores = np.zeros(len(graph.degrees))
    for rows, value, vector in candidates:
        if value >= max_eigenvalue * (1 - _RESIDUAL_TOLERANCE):
            scores[rows] = abs(vector * vector.sum())
    return scores / scores.max()


def _find_top_eigenpair(subgraph: Adjacency, min_eigenvalue: float) -> tuple[float, Floats] | None:
    """Run Lanczos's method on A² from all ones. Return None for a value under ``min_eigenvalue``.

    Where components tie for the top eigenvalue, the limit depends on the start. Staying in the
    Krylov space of the ones keeps it, which a solver that restarts at random would not.
    """
    if subgraph.degrees.max() ** 2 < min_eigenvalue:
        return None
    n = len(subgraph.rows)
    basis = np.full((1, n), n**-0.5)
    diagonal = []
    off_diagonal = list[float]()
    for _ in with_progress(range(_MAX_STEPS), _MAX_STEPS, "Scoring hubs"):
        vector = subgraph.multiply_vector(subgraph.multiply_vector(basis[-1]))
        diagonal.append(vector @ basis[-1])
        for _ in range(2):  # once does not restore orthogonality after heavy cancellation
            vector -= basis @ vector @ basis
        values, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(off_diagonal, -1))
        off_diagonal.append(float(np.linalg.norm(vector)))
        residual = off_diagonal[-1] * abs(vectors[-1, -1])
        # The top eigenvector has no negative entry, so it makes up at least 1/√n of the start,
        # and no less of the estimate. That bounds how far above the estimate its value can lie.
        if values[-1] + residual * np.sqrt(n) < min_eigenvalue:
            return None
        if residual <= _RESIDUAL_TOLERANCE * values[-1]:
            return values[-1], vectors[:, -1] @ basis
        basis = np.vstack([basis, vector / off_diagonal[-1]])
    raise ms.Undefined("The hub scores did not converge.")
