"""Every built-in measure passes the checks, and each check fails on a measure that violates it."""

import random
import threading
from importlib.metadata import distribution

import numpy as np
import pytest

import measurand as ms
from measurand.engine import null_distribution
from measurand.testing import (
    Examples,
    assert_conforms,
    check_measure,
    general_checks,
    protocol_checks,
)
from measurand_complexity.numerics import boosting, folds

BUILT_IN = sorted(distribution("measurand").entry_points.select(group="measurand.measures").names)
DATASET_INVARIANCES = [
    "row order",
    "label coding",
    "column scale",
    "column shift",
    "constant column",
]


def get_details_by_status(status, measure, **arguments):
    outcomes = check_measure(measure, **arguments).outcomes
    return {outcome.check: outcome.detail for outcome in outcomes if outcome.status == status}


def jaccard(shared, size_a, size_b):
    return shared / (size_a + size_b - shared)


def overlap(pairs: ms.Pairs):
    return pairs.shared


def compute_expected_overlap(sizes):
    return sizes.size_a * sizes.size_b / sizes.n_features


def compute_max_overlap(sizes):
    return np.minimum(sizes.size_a, sizes.size_b)


def make_classification_measure(function, **metadata):
    def wrapped_measure(data: ms.ClassificationData):
        return function(data)

    return ms.measure(wrapped_measure, **metadata)


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_conforms(name, monkeypatch):
    if name.endswith(("boosted_error", "linear_error", "label_noise")):
        # The checks would fit 15,000 models. No check depends on their number or their quality.
        monkeypatch.setattr(boosting, "_MAX_ROUNDS", 2)
        monkeypatch.setattr(boosting, "_DEFAULT_ROUNDS", 2)
        monkeypatch.setattr(folds, "N_FOLDS", 3)
        monkeypatch.setattr(protocol_checks, "_N_CORRECTED_DRAWS", 6)
        monkeypatch.setattr(null_distribution, "_INFORMATIVE_DRAW_COUNTS", (1,))
        monkeypatch.setattr(protocol_checks, "_N_EXAMPLES", 1)
        monkeypatch.setattr(general_checks, "_N_TRANSFORMATIONS", 1)
    assert_conforms(name)


def test_options_are_checked_too():
    assert_conforms("davis", penalty=0.5)
    scaled = ms.overlap_measure(
        lambda r, a, b, by=1.0: by * jaccard(r, a, b), name="x", bounds=(0, 1)
    )
    assert check_measure(scaled).passed
    assert "bounds" in get_details_by_status("failed", scaled, by=2.0)
    with pytest.raises(ms.InputError, match="Did you mean 'by'"):
        check_measure(scaled, bye=2.0)


@pytest.mark.parametrize(
    "metadata",
    [
        {"bounds": (0.05, 1)},
        {"bounds": (0, 0.9), "correction": "refused"},
        {"bounds": (ms.Bound("1/p", lambda selections: 1 / selections.n_features), 1)},
        {"bounds": (0, 1), "maximum": 0.9},
    ],
)
def test_wrong_bounds(metadata):
    assert "bounds" in get_details_by_status("failed", ms.overlap_measure(jaccard, **metadata))


def test_randomness_without_a_seed():
    assert "determinism" in get_details_by_status(
        "failed", make_classification_measure(lambda data: random.random())
    )


def test_changing_an_intermediate():
    stack = ms.intermediate(lambda data: [1, 2, 3] * 9)
    assert list(
        get_details_by_status("failed", make_classification_measure(lambda data: stack(data).pop()))
    ) == ["determinism"]


def test_changing_the_input():
    def overwrite_columns(data):
        data.columns.flags.writeable = True
        data.columns[:] = 0
        return 1

    spec = make_classification_measure(overwrite_columns, invariant_to=())
    assert (
        "changed the input's attribute" in get_details_by_status("failed", spec)["input unchanged"]
    )
    assert_conforms("classification.f1")  # the examples themselves are unchanged


def test_a_measure_that_does_not_pickle():
    lock = threading.Lock()
    assert list(
        get_details_by_status("failed", make_classification_measure(lambda data: lock.locked()))
    ) == ["pickling"]


@pytest.mark.parametrize(
    ("invariance", "function"),
    [
        ("row order", lambda data: data.X[0, 0]),
        ("label coding", lambda data: data.class_sizes[0]),
        ("column scale", lambda data: data.raw[:, 0].std() / data.raw[:, 1:].std(axis=0).sum()),
        ("column shift", lambda data: (data.raw > 0).mean()),
        ("constant column", lambda data: data.n_features),
    ],
)
def test_each_invariance_of_datasets_fails_alone(invariance, function):
    spec = make_classification_measure(function, invariant_to=DATASET_INVARIANCES)
    assert list(get_details_by_status("failed", spec)) == [f"invariant to {invariance}"]


def test_a_seeded_measure_must_keep_its_invariances():
    @ms.measure
    def one_row(data: ms.RegressionData, rng):
        return rng.choice(data.y)

    @ms.measure
    def one_rank(data: ms.RegressionData, rng):
        return rng.choice(np.sort(data.y))

    assert list(get_details_by_status("failed", one_row)) == ["invariant to row order"]
    assert_conforms(one_rank)


def test_each_invariance_of_selections_fails_alone():
    @ms.measure(correction="refused")
    def first_run(selections: ms.Selections):
        return selections.sizes[0]

    @ms.pair_measure(correction="refused")
    def early_features(a, b):
        return sum(feature < 5 for feature in a | b)

    assert list(get_details_by_status("failed", first_run)) == ["invariant to run order"]
    assert list(get_details_by_status("failed", early_features)) == ["invariant to feature order"]


def test_an_unknown_invariance():
    spec = make_classification_measure(lambda data: 1, invariant_to=["row ordre"])
    assert (
        "Did you mean 'row order'"
        in get_details_by_status("failed", spec)["invariant to row ordre"]
    )


def test_exception_on_ordinary_input_fails():
    assert (
        "KeyError"
        in get_details_by_status("failed", make_classification_measure(lambda data: {}[0]))[
            "ordinary inputs"
        ]
    )


def test_exception_on_degenerate_input_fails():
    spec = make_classification_measure(lambda data: np.sort(data.X[:, 0])[2])
    assert get_details_by_status("failed", spec)["degenerate inputs"].startswith(
        "On 2 rows, it raised IndexError"
    )


@pytest.mark.parametrize("error_type", [ms.InputError, ms.Undefined])
def test_input_error_and_undefined_do_not_fail_a_check(error_type):
    def require_two_classes(data):
        if len(data.classes) > 2:
            raise error_type("Two classes only.")
        return 1

    assert_conforms(make_classification_measure(require_two_classes))


def test_false_claim_of_symmetry_fails():
    spec = ms.pair_measure(
        lambda a, b: len(a - b),
        name="x",
        correction="refused",
        invariant_to=["feature order"],
        symmetric=True,
    )
    assert list(get_details_by_status("failed", spec)) == ["symmetry"]


def test_a_corrected_measure_that_is_not_centred():
    spec = ms.overlap_measure(jaccard, correction="intrinsic")
    assert list(get_details_by_status("failed", spec)) == ["corrected mean 0"]
    spec = ms.overlap_measure(jaccard, correction="intrinsic", centred="never")
    assert "corrected mean 0" in get_details_by_status("skipped", spec)


def test_centring_for_equal_sizes_only():
    def kuncheva(shared, size_a, size_b, n_features):
        return shared - ((size_a + size_b) / 2) ** 2 / n_features

    assert not check_measure(ms.overlap_measure(kuncheva, correction="intrinsic")).passed
    assert_conforms(ms.overlap_measure(kuncheva, correction="intrinsic", centred="equal sizes"))


def test_a_wrong_closed_form():
    correct = ms.measure(overlap, maximum=compute_max_overlap, expectation=compute_expected_overlap)
    incorrect = ms.measure(
        overlap,
        maximum=compute_max_overlap,
        expectation=lambda s: 0.999 * compute_expected_overlap(s),
    )
    assert "closed form" in get_details_by_status("passed", correct)
    assert list(get_details_by_status("failed", incorrect)) == ["corrected mean 0", "closed form"]


def test_a_closed_form_for_all_sets_that_holds_for_two_runs_only():
    def count_common_features(selections: ms.Selections):
        return len(frozenset.intersection(*selections.sets))

    spec = ms.measure(
        count_common_features,
        maximum=lambda s: s.sizes.min(),
        expectation=lambda s: s.sizes.prod() / s.n_features,
    )
    assert "[3, 3, 3]" in get_details_by_status("failed", spec)["closed form"]


def test_a_wrong_control():
    correct, incorrect = (
        ms.measure(overlap, maximum=compute_max_overlap, control=ms.Control(overlap, expectation))
        for expectation in (compute_expected_overlap, compute_max_overlap)
    )
    assert "control" in get_details_by_status("passed", correct)
    assert list(get_details_by_status("failed", incorrect)) == ["control"]


def test_random_stability_score_skips_exact_checks():
    spec = ms.pair_measure(lambda a, b, rng: rng.random(), name="x", bounds=(0, 1), symmetric=True)
    assert check_measure(spec).passed
    assert "determinism" in get_details_by_status("passed", spec)
    assert "symmetry" in get_details_by_status("skipped", spec)


def test_nothing_passes_without_a_value_to_check():
    class Text(ms.Input):
        family = "text"

    @ms.measure
    def length(text: Text):
        return 1

    for spec in length, make_classification_measure(lambda data: np.nan):
        assert get_details_by_status("passed", spec).keys() <= {"degenerate inputs"}
        with pytest.raises(AssertionError, match="could not be checked"):
            assert_conforms(spec)
    assert "determinism" in get_details_by_status("passed", length, examples=[Text()])
    with pytest.raises(ms.InputError, match="must be a Text"):
        check_measure(length, examples=["words"])


def test_subclass_needs_its_own_transformations():
    class Timed(ms.Selections):
        pass

    @ms.measure(correction="refused", invariant_to=["run order"])
    def first_size(selections: Timed):
        return selections.sizes[0]

    inputs = [Timed([[0, 1], [2]])]
    assert "invariant to run order" in get_details_by_status("skipped", first_size, examples=inputs)
    examples = Examples(inputs, changes={"run order": lambda s, rng: Timed(s.sets[::-1])})
    assert list(get_details_by_status("failed", first_size, examples=examples)) == [
        "invariant to run order"
    ]


def test_checks_do_not_notify_observers():
    class FailingObserver:
        @ms.hookimpl
        def measurand_result(self, result):
            pytest.fail("An observer saw a check.")

    spec = ms.overlap_measure(jaccard)
    assert check_measure("jaccard", registry=ms.Registry([spec, FailingObserver()])).passed
