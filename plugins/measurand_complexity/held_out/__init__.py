"""The errors that models make on rows they were not fitted to, by five-fold cross-validation."""

import measurand as ms
from measurand_complexity import INVARIANCES
from measurand_complexity.numerics.held_out_scorer import HeldOutScorer

STONE = "Stone (1974), doi:10.1111/j.2517-6161.1974.tb00994.x"
FRIEDMAN = f"Friedman (2001), doi:10.1214/aos/1013203451; {STONE}"

# Even guessing needs the features, since duplicate and dependent rows determine the folds.
HELD_OUT = ms.Metadata(
    scorer=HeldOutScorer,
    group="held-out",
    needs=("features",),
    on_request=True,
    invariant_to=INVARIANCES,
)
