"""Measures of the complexity of a classification dataset. Higher is harder throughout."""

from typing import Annotated

import measurand as ms
from measurand_complexity import INVARIANCES as _DATASET_INVARIANCES
from measurand_complexity.numerics.class_pair_scorer import ClassPairScorer

INVARIANCES = (*_DATASET_INVARIANCES, "label coding")
SYMBOLS = {
    "n": "the number of rows",
    "d": "the number of features",
    "K": "the number of classes",
    "n_c": "the number of rows in class c",
    "n_y": "the number of rows in a row's own class",
    "k": "the option that says how many neighbours count",
    "overlap": "a feature's values from the larger class minimum to the smaller class maximum",
    "SVM": "a support vector machine with hinge loss and cost 1, on standardised columns",
    "graph": "joins rows of one class whose distance is under eps, with the closest pair of "
    "rows at 0 and the farthest at 1",
    "enemy": "a row's nearest row of another class",
    "nearest": "at the least distance",
    "distance": "by the input's metric, which by default is Gower's: the mean over the features "
    "of |difference| / range",
}

SURVEY = "Lorena et al. (2019), doi:10.1145/3347711"
HO_BASU = f"Ho and Basu (2002), doi:10.1109/34.990132; {SURVEY}"
LORENA = f"Lorena et al. (2012), Neurocomputing 75(1), 33-42; {SURVEY}"
ORRIOLS_PUIG = (
    "Orriols-Puig, Macià and Ho (2010), Documentation for the data complexity library in C++, "
    f"technical report, La Salle; {SURVEY}"
)
_NETWORK_SOURCES = (
    "Morais and Prati (2013), BRACIS, 12-18; "
    f"Garcia, de Carvalho and Lorena (2015), doi:10.1016/j.neucom.2014.10.085; {SURVEY}"
)

_COMMON = ms.Metadata(
    symbols=SYMBOLS, invariant_to=INVARIANCES, sensitive_to=("extreme features",), bounds=(0, 1)
)
_OF_FEATURES = ms.Metadata(like=_COMMON, needs=("features",))
OVERLAP = ms.Metadata(like=_OF_FEATURES, group="feature overlap")
# These depend on class minima and maxima, and their intervals had coverage as low as 70%.
EXTREMES = ms.Metadata(like=OVERLAP, interval=False, scorer=ClassPairScorer)
LINEARITY = ms.Metadata(like=_OF_FEATURES, group="linearity", scorer=ClassPairScorer)
NEIGHBOURHOOD = ms.Metadata(like=_COMMON, group="neighbourhood")
NETWORK = ms.Metadata(like=_COMMON, group="network", source=_NETWORK_SOURCES)
# Shuffling the labels changes neither of these.
DIMENSIONALITY = ms.Metadata(like=_OF_FEATURES, group="dimensionality", correction="refused")
BALANCE = ms.Metadata(like=_COMMON, group="class balance", correction="refused", sensitive_to=())

Eps = Annotated[float, ms.Range(0, 1), "joins rows nearer than this, on a scale from 0 to 1"]
