"""Measures of the stability of weights and ranked lists, one to a module."""

from typing import Annotated

import measurand as ms
from measurand_stability.numerics.ranking_scorers import RankingPairScorer

SYMBOLS = {
    "m": "the number of runs",
    "p": "the number of all features",
    "k": "the option that says how many of each run's best features count",
    "n": "k, or a run's length if that is less; n' is that of the other run",
    "r_f": "the rank of feature f in one run, from 1 for the most important; r' is the other run's",
    "u_f": "feature f's fraction of one run's absolute weights; u' is the other run's",
    "Σ_f": "the sum over all features f",
    "Σ_g": "a second sum over all features, g",
}

_INVARIANCES = (*ms.Rankings.invariant_to, "weight scale")
#: The invariances of a measure that depends only on the order of the importances.
ORDINAL_INVARIANCES = (*_INVARIANCES, "monotone weights")

PAIRWISE = ms.Metadata(scorer=RankingPairScorer, symbols=SYMBOLS, symmetric=True)
#: A measure whose null expectation is already 0. A correction is accepted, and changes nothing.
CENTRED = ms.Metadata(like=PAIRWISE, bounds=(-1, 1), expectation=lambda rankings: 0.0)
WEIGHT_BASED = ms.Metadata(
    group="weights", needs=("values", "n_features"), invariant_to=_INVARIANCES
)
RANK_BASED = ms.Metadata(
    like=CENTRED, group="ranks", needs=("n_features",), invariant_to=ORDINAL_INVARIANCES
)
TOP_K = ms.Metadata(like=PAIRWISE, group="top", bounds=(0, 1), invariant_to=ORDINAL_INVARIANCES)

KALOUSIS = "Kalousis, Prados and Hilario (2007), doi:10.1007/s10115-006-0040-8"
KRISHNA = "Krishna et al. (2022), arXiv:2202.01602"
FAGIN = "Fagin, Kumar and Sivakumar (2003), doi:10.1137/S0895480102412856"

Signed = Annotated[bool, "use the weights with their signs, not their absolute values"]
Top = Annotated[int, ms.Range(1), "how many of each run's best features count"]
Cap = Annotated[int | None, ms.Range(1), "count all ranks past this one as equal"]
