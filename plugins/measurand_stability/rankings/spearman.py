import measurand as ms
from measurand.arrays import Floats
from measurand_stability.numerics.ranking_entries import compute_rank_offsets, correlate_runs
from measurand_stability.rankings import KALOUSIS, RANK_BASED, Signed


@ms.measure(like=RANK_BASED, source=f"Spearman (1904), doi:10.2307/1412159; {KALOUSIS}")
def spearman(rankings: ms.Rankings, signed: Signed = False) -> Floats:
    """Spearman's correlation of ranks.

    The mean over pairs of runs of the correlation of their ranks r_f and r'_f, over all features.

    High: The runs agree on the whole order.
    Caution: Where most features are noise, it is low even if the best never move.
    """
    return correlate_runs(rankings, compute_rank_offsets(rankings, signed))
