import measurand as ms
from measurand.arrays import Floats
from measurand_stability import CORRECTED


@ms.measure(
    like=CORRECTED,
    source="Nogueira, Sechidis and Brown (2018), Journal of Machine Learning Research 18(174)",
    needs=["n_features"],
    centred="equal sizes",
    depends_on_size=False,
)
def nogueira(tally: ms.Tally) -> float | Floats:
    """Nogueira's measure.

    1 − (m/(m − 1)) Σ (h/m)(1 − h/m) / (k(1 − k/p)). Random sets average 0, exactly so only if their
    sizes are equal.

    High: Each feature is selected either nearly always or nearly never.
    Caution: A swap between two redundant features counts as instability.
    """
    m = tally.n_runs
    k = tally.n_selected / tally.n_runs
    p = tally.n_features
    variance = m / (m - 1) * tally.sum_over_features(lambda h: h / m * (1 - h / m))
    return 1 - variance / (k * (1 - k / p))
