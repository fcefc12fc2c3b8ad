"""The property checks agree with known results, and their counterexamples reproduce."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import measurand as ms
from measurand.testing import check_measure, check_properties, run_scenarios

pytestmark = pytest.mark.filterwarnings("ignore::measurand.UndefinedMeasureWarning")


def list_verified_violations(measure, **options):
    report = check_properties(measure, **options)

    def evaluate_all(inputs):
        return [ms.evaluate(measure, runs, **report.options).value for runs in inputs]

    violations = {name: r.counterexample for name, r in report.items() if not r.holds}
    for example in violations.values():
        assert evaluate_all(example.selections) == pytest.approx(example.values, nan_ok=True)
        means = [np.mean(evaluate_all(sample)) for sample in example.null_samples]
        assert means == pytest.approx(example.expected_values)
    return list(violations)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("jaccard", {}, ["chance_correction"]),
        ("lustgarten", {}, ["maximum"]),
        ("wald", {}, ["bounds", "maximum"]),
        ("somol", {}, ["maximum", "chance_correction"]),
        ("davis", {"penalty": 1.0}, ["monotonicity", "maximum", "chance_correction"]),
        ("pog", {"correction": "auto"}, ["bounds"]),
        ("nogueira", {}, ["chance_correction"]),  # for fixed unequal sizes only
    ],
)
def test_known_properties(name, options, expected):
    assert list_verified_violations(name, **options) == expected


def test_unequal_sizes_without_a_value_violate_fully_defined():
    @ms.pair_measure
    def kuncheva(a, b, n_features):
        if len(a) != len(b):
            raise ms.Undefined("The sizes differ.")
        return (len(a & b) * n_features - len(a) ** 2) / (len(a) * (n_features - len(a)))

    assert list_verified_violations(kuncheva) == ["fully_defined"]


def test_sampled_counterexample_is_reduced():
    @ms.measure
    def size_limited(runs: ms.Selections):
        return np.nan if runs.n_features > 8 else runs.sizes.mean()

    [runs] = check_properties(size_limited)["fully_defined"].counterexample.selections
    assert (runs.n_runs, runs.n_features) == (2, 9)


def test_broken_adjusted_measure():
    @ms.pair_measure
    def penalizing(a, b, similarity):
        penalty = sum(not (b - a).isdisjoint(similarity.neighbours(f)) for f in a - b)
        return similarity.threshold * (len(a & b) - penalty) / len(a | b)

    expected = ["chance_correction", "identity_similarity", "similar_swap"]
    assert list_verified_violations(penalizing) == expected


def test_other_input_types_are_rejected():
    with pytest.raises(ms.InputError, match="must take Selections"):
        check_properties("regression.c1")


def test_command_reports_json(run_cli):
    [record] = run_cli("check wald --properties -f json").json
    example = record["properties"]["maximum"]["counterexample"]
    assert example["selections"][1] == {"sets": [[0], [0, 1]], "n_features": 3}


def test_raw_index_is_not_reported_as_corrected():
    assert "not declared as corrected" in check_measure("jaccard").outcomes[-1].detail


def test_scenarios_match_their_expectations():
    frame = run_scenarios("dice", ["yu"], n_repeats=2)
    means = frame.groupby(["measure", "parameter", "level"])["value"].mean()
    by_size = means["dice", "set_size"]
    assert by_size.to_numpy() == pytest.approx(by_size.index.to_numpy() / 100, abs=0.03)
    assert means["yu", "swap_probability"].to_numpy() == pytest.approx(1)
    assert means["dice", "swap_probability", 0.5] == pytest.approx(0.5, abs=0.1)
    legend = ms.plot.scenarios(frame, ax=Figure().subplots()).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["dice", "yu"]
