import measurand as ms
from measurand.arrays import Floats
from measurand_stability import ADJUSTED, THESIS
from measurand_stability.numerics.bipartite import summarize_graphs


def _compute_score(
    shared: Floats, size_a: Floats, size_b: Floats, to_a: Floats, to_b: Floats
) -> Floats:
    return (shared + to_b / size_b.clip(1) + to_a / size_a.clip(1)) / (size_a + size_b - shared)


def _compute_expectation(sizes: ms.Sizes) -> Floats:
    # Given the overlap, the score is linear in the similarities, so only their mean matters.
    p = sizes.n_features
    mean = sizes.similarity.values.sum() / max(p * (p - 1), 1)
    return sizes.mean_over_overlap(
        lambda r, a, b: _compute_score(r, a, b, to_a=b * (a - r) * mean, to_b=a * (b - r) * mean)
    )


@ms.measure(
    like=ADJUSTED,
    source=f"Zucknick, Richardson and Stronach (2008), doi:10.2202/1544-6115.1307; {THESIS}",
    bounds=(0, 1),
    expectation=_compute_expectation,
)
def zucknick(pairs: ms.Pairs) -> Floats:
    """Zucknick's extension of the Jaccard index.

    The mean over pairs of sets of (r + C_A + C_B) / (a + b − r). C_A is 1/b times the summed
    similarity of the features of A to the similar features that only B contains. C_B is the same
    with A and B exchanged.

    High: The runs select the same features, or ones that are similar to many in the other set.
    Caution: A swap for one similar feature gets little credit, and large sets score high by chance.
    """
    graph = summarize_graphs(pairs)
    return _compute_score(graph.shared, pairs.size_a, pairs.size_b, graph.to_a, graph.to_b)
