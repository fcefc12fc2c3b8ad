"""The state of one measure on one input, which the stages of the pipeline update."""

from attrs import define, field

from measurand.arrays import Floats
from measurand.engine.request import Request
from measurand.spec.chance import Scale
from measurand.spec.input import Input
from measurand.spec.options import Seed
from measurand.spec.scorer import Scorer
from measurand.spec.subsets import Subsets


@define(eq=False)
class Evaluation:
    request: Request
    data: Input
    seed: Seed
    #: The subsets of units for a confidence interval, if one was requested.
    subsets: Subsets | None = None
    #: False if only the value is needed, which saves the draws that tell if it is informative.
    needs_informativeness: bool = True

    # Stage 1: observed scores
    scorer: Scorer = field(init=False)
    #: The raw scores that the value averages.
    scores: Floats | None = field(init=False, default=None)

    # Stage 2: null distribution
    #: The mean raw score in each stratum, on each draw of the null model.
    null_scores: list[Floats] = field(init=False, factory=list)
    #: The correction for chance, if one was requested.
    scale: Scale | None = field(init=False, default=None)
    #: Whether the value is better than chance. None until the stage has finished.
    is_informative: bool | None = field(init=False, default=None)

    # Stage 3: interval
    #: The value on each of `subsets`.
    replicates: Floats | None = field(init=False, default=None)

    #: The exception of the measure, and that of only its interval.
    error: BaseException | None = field(init=False, default=None)
    interval_error: BaseException | None = field(init=False, default=None)

    def finalize_scores(self, scores: Floats) -> Floats:
        """Correct and impute raw scores, under the null distribution of the whole input."""
        return self.scorer.completed(self.scale.correct_scores(scores) if self.scale else scores)

    def capture_error(self, *, is_interval: bool = False) -> _ErrorCapture:
        """Store an exception of the block, so that the other measures of a profile continue."""
        return _ErrorCapture(self, "interval_error" if is_interval else "error")


class _ErrorCapture:
    """A context manager. One from `contextlib` would cost a tenth of a small call."""

    def __init__(self, evaluation: Evaluation, attribute: str) -> None:
        self._evaluation = evaluation
        self._attribute = attribute

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> bool:
        if is_captured := isinstance(error, Exception | SystemExit):
            setattr(self._evaluation, self._attribute, error)
        return is_captured
