import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.rank_distances import compute_rank_distances
from measurand_stability.rankings import RANK_BASED, Cap


@ms.measure(like=RANK_BASED, source="Jurman et al. (2008), doi:10.1093/bioinformatics/btm550")
def canberra(rankings: ms.Rankings, k: Cap = None) -> Floats:
    """Canberra distance of ranks, against chance.

    The mean over pairs of runs of 1 − Σ_f δ(r_f, r'_f) / ((1/p) Σ_f Σ_g δ(r_f, r'_g)). δ is the
    absolute difference of two ranks divided by their sum. If k is given, ranks are capped at k + 1.

    High: Ranks change little relative to their size.
    Caution: Without k, many noise features still outweigh a stable top.
    """
    observed, expected = compute_rank_distances(rankings, k, relative=True)
    return 1 - observed / expected
