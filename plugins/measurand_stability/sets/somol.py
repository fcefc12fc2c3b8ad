import measurand as ms
from measurand.arrays import Floats
from measurand_stability import CORRECTED


@ms.measure(
    like=CORRECTED,
    source="Somol and Novovičová (2010), doi:10.1109/TPAMI.2010.34",
    bounds=(0, 1),
    needs=["n_features"],
    centred="never",
)
def somol(tally: ms.Tally) -> float | Floats:
    """Somol's relative weighted consistency.

    Σ h(h − 1), rescaled between the least and the most that q selections in m runs allow.

    High: The runs agree nearly as far as their total number of selections permits.
    Caution: Random sets do not average 0, and their expected value changes with the number of runs.
    """
    m = tally.n_runs
    q = tally.n_selected
    p = tally.n_features
    u, v = q % p, q % m
    minimum = (q**2 - p * (q - u) - u**2) / p
    maximum = v**2 + q * (m - 1) - v * m
    return (tally.sum_over_features(lambda h: h * (h - 1)) - minimum) / (maximum - minimum)
