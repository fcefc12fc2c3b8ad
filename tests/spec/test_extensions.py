"""Corrections and input types that are defined outside the core."""

import numpy as np
import pytest

import measurand as ms
from measurand.testing import Examples, assert_conforms, check_measure

CORRECTABLE = [spec for spec in ms.measures("stability") if spec.correctable]


@ms.null_model
def first_five(selections, size, rng):
    return rng.permutation(5)[:size]


@pytest.mark.parametrize("spec", CORRECTABLE, ids=lambda spec: spec.name)
def test_null_model_applies_to_every_correctable_measure(spec):
    # Drawing from the first 5 of 9 features is the exact correction where only those 5 exist.
    matrix = np.eye(9)
    matrix[1, 2] = matrix[2, 1] = matrix[2, 3] = matrix[3, 2] = 0.95
    wide, narrow = (
        ms.Selections([[0, 1], [0, 2], [0, 4]], similarity=ms.Similarity(matrix[:p, :p]))
        for p in (9, 5)
    )
    result = ms.evaluate(
        spec, wide, correction="first_five", n_draws=600, registry=ms.Registry([first_five])
    )
    assert result.correction == "first_five"
    expected = ms.evaluate(spec, narrow, correction="exact").value
    assert abs(result.value - expected) < 4 * result.mc_error < 0.3


def test_null_model_is_used_only_when_named(selections):
    registry = ms.Registry([first_five])
    jaccard = ms.Registry.installed().get("jaccard")
    result = ms.evaluate(jaccard, selections, correction="auto", registry=registry)
    assert result.value == ms.evaluate(jaccard, selections, correction="exact").value
    with pytest.raises(ms.InputError, match="Unknown correction 'first_five'"):
        ms.evaluate(jaccard, selections, correction="first_five")


@pytest.mark.parametrize("indices", [[0, 0], [0], [0, 7], [-1, 0]])
def test_invalid_draw_error_names_the_null_model(indices):
    @ms.null_model
    def invalid_model(selections, size, rng):
        return indices

    with pytest.raises(
        ms.PluginError, match="'invalid_model' must return 2 distinct indices under 7"
    ):
        ms.evaluate("jaccard", ms.Selections([[0, 1], [1, 2]], 7), correction=invalid_model)


class Series(ms.Input):
    family = "series"
    invariant_to = ("reversal",)

    def __init__(self, values):
        self.values = np.array(values, float)

    def labels(self, axis):
        return [f"step {number}" for number in range(1, len(self.values))]

    @classmethod
    def examples(cls):
        return Examples(
            [cls([1, 4, 2])], [cls([1, 1])], {"reversal": lambda s, rng: cls(s.values[::-1])}
        )


@ms.measure(bounds=(0, np.inf))
def roughness(series: Series):
    steps = abs(np.diff(series.values))
    return ms.Score(steps.mean(), per_step=steps)


def test_custom_input_type_is_listed_profiled_and_serialized():
    registry, series = ms.Registry.installed(["measurand"]), Series([1, 4, 2])
    registry.register(roughness)
    assert registry.measures("series") == registry.measures(supports=series) == [roughness]
    report = ms.profile(series, registry=registry)
    assert report["roughness"].per("step").to_dict() == {"step 1": 3, "step 2": 2}
    assert ms.Report.from_json(report.to_json())["series.roughness"].value == 2.5
    with pytest.raises(ms.InputError, match="takes Selections, not Series"):
        ms.evaluate("jaccard", series)


def test_custom_input_type_provides_check_examples():
    assert {outcome.status for outcome in check_measure(roughness).outcomes} == {"passed"}

    @ms.measure
    def start(series: Series):
        return series.values[0]

    with pytest.raises(AssertionError, match=r"invariant to reversal +failed"):
        assert_conforms(start)


@pytest.mark.parametrize("family_name", ["stability", "timed"])
def test_input_subclass_supports_inherited_and_own_measures(family_name):
    class Timed(ms.Selections):
        family = family_name

    @ms.pair_measure
    def shared(a, b):
        return len(a & b)

    @ms.measure
    def first_size(selections: Timed):
        return selections.sizes[0]

    registry, sets = ms.Registry([shared, first_size]), [[0, 1, 2], [1]]
    report = ms.profile(Timed(sets), registry=registry)
    assert {name: result.value for name, result in report.items()} == {"first_size": 3, "shared": 1}
    assert list(ms.profile(ms.Selections(sets), registry=registry)) == ["shared"]
    assert ms.evaluate("jaccard", Timed(sets)).value == 1 / 3


def test_measure_can_require_input_attribute():
    class Weighted(ms.RegressionData):
        weights = None

    @ms.measure(needs=["weights"])
    def heavy(data: Weighted):
        return data.weights @ data.y

    registry, data = ms.Registry([heavy]), Weighted([[0], [1]], [0, 1])
    assert not registry.measures(supports=data)
    object.__setattr__(data, "weights", np.array([2, 3]))
    assert ms.profile(data, registry=registry)["heavy"].value == 3
