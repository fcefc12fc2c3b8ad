import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.rank_distances import compute_rank_distances
from measurand_stability.rankings import FAGIN, RANK_BASED, Cap


@ms.measure(
    like=RANK_BASED,
    source=f"Diaconis and Graham (1977), doi:10.1111/j.2517-6161.1977.tb01624.x; {FAGIN}",
)
def footrule(rankings: ms.Rankings, k: Cap = None) -> Floats:
    """Spearman's footrule, against chance.

    The mean over pairs of runs of 1 − Σ_f |r_f − r'_f| / ((1/p) Σ_f Σ_g |r_f − r'_g|). If k is
    given, ranks are capped at k + 1.

    High: Features move by few ranks.
    Caution: Without k, a move among the noise counts as much as one at the top.
    """
    observed, expected = compute_rank_distances(rankings, k, relative=False)
    return 1 - observed / expected
