"""The metadata that runs keep about their splits: it determines which inferences are valid."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from attrs import evolve
lazy from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit, StratifiedShuffleSplit

from measurand.arrays import Ints
from measurand.inputs.runs.base import COMPLEMENTARY_HALVES, ResamplingScheme, Runs
from measurand.selection.splits import ResamplingOptions, Split, has_duplicate_rows, hash_splits
from measurand.selection.strata import Strata
from measurand.selection.training_data import TrainingData

_HALF_SAMPLES = ResamplingScheme(True, "half-samples that were drawn one by one")
#: From this stratum size on, rounding half of an odd size up has a negligible effect.
_MIN_SIZE_TO_ROUND_UP = 11


class ResamplingMetadata(NamedTuple):
    splits: list[Split]
    #: None for user-defined splits, which may or may not be random half-samples.
    drawing: ResamplingScheme | None

    @classmethod
    def from_splits(
        cls, resampling_options: ResamplingOptions, splits: list[Split], data: TrainingData
    ) -> Self:
        units = resampling_options.get_sampling_units(data.X.shape[0])
        scheme = (
            resampling_options.resampling
            if isinstance(resampling_options.resampling, str)
            else None
        )
        if scheme == "halves":
            return cls(splits, _describe_halves(splits, units))
        if scheme == "bootstrap" or has_duplicate_rows(splits):
            return cls(splits, ResamplingScheme(False, "bootstrap samples, which repeat rows"))
        if scheme == "subsample":
            fraction = resampling_options.fraction or 0.5
            strata = Strata.from_units(units, data.y, resampling_options.stratify)
            if fraction > 0.5:
                return cls(
                    splits, ResamplingScheme(False, f"subsamples of {fraction:.0%} of the rows")
                )
            return cls(splits, _describe_subsamples(strata, units, splits))
        return cls(splits, _describe_custom_splits(resampling_options, splits, units, data))

    def attach_to[R: Runs](self, runs: R, split_indices: Sequence[int] | None = None) -> R:
        """Return the runs with this metadata. ``split_indices`` is needed if not all splits ran."""
        split_indices = range(len(self.splits)) if split_indices is None else split_indices
        blocks = None
        if self.drawing == COMPLEMENTARY_HALVES:
            blocks = np.unique(np.array(split_indices) // 2, return_inverse=True)[1]
        drawing = self.drawing and self.drawing.take(np.array(split_indices))
        train_digest = hash_splits(self.splits[index] for index in split_indices)
        return runs._copy_with(resamples=train_digest, blocks=blocks, drawing=drawing)


def _describe_halves(splits: list[Split], units: Ints) -> ResamplingScheme:
    """Record which halves are identical, as they must be if there are few groups."""
    digests = [hash_splits([split._replace(train=np.sort(split.train))]) for split in splits]
    sample_ids = np.unique(digests, return_inverse=True)[1]
    return evolve(COMPLEMENTARY_HALVES, sample_ids=sample_ids, unit_count=int(units.max()) + 1)


def _describe_subsamples(strata: Strata, units: Ints, splits: list[Split]) -> ResamplingScheme:
    """Check that each subsample leaves enough of every stratum for a second, disjoint one."""
    inclusion_rates = np.zeros(units.max() + 1)
    for split in splits:
        inclusion_rates[units[split.train]] += 1 / len(splits)
    for stratum in strata.units_by_stratum:
        drawn_count = round(inclusion_rates[stratum].sum())
        max_count = len(stratum) // 2
        if len(stratum) >= _MIN_SIZE_TO_ROUND_UP:
            max_count += len(stratum) % 2
        if drawn_count > max_count:
            return ResamplingScheme(
                False, "subsamples that hold most rows or groups of a small class"
            )
    return _HALF_SAMPLES


def _describe_custom_splits(
    resampling_options: ResamplingOptions, splits: list[Split], units: Ints, data: TrainingData
) -> ResamplingScheme | None:
    unit_count = units.max() + 1
    train_units = [np.unique(units[split.train]) for split in splits]
    pairs = zip(train_units[::2], train_units[1::2], strict=False)
    if not len(train_units) % 2 and all(_are_complementary(*pair, unit_count) for pair in pairs):
        return _describe_halves(splits, units)
    if (max_train_size := max(map(len, train_units))) > (unit_count + 1) // 2:
        return ResamplingScheme(
            False, f"folds or splits of up to {max_train_size / unit_count:.0%} of the rows"
        )
    if isinstance(
        resampling_options.resampling, ShuffleSplit | GroupShuffleSplit | StratifiedShuffleSplit
    ):
        stratify = (
            None if isinstance(resampling_options.resampling, StratifiedShuffleSplit) else False
        )
        return _describe_subsamples(Strata.from_units(units, data.y, stratify), units, splits)
    return None


def _are_complementary(first: Ints, second: Ints, unit_count: int) -> bool:
    are_large = min(len(first), len(second)) >= max(1, int(0.4 * unit_count))
    return are_large and not np.isin(first, second).any()
