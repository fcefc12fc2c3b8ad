import json
import random
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

import measurand as ms
from tests.stability.samples import make_random_selections


@pytest.fixture
def iris():
    return ms.ClassificationData(*load_iris(return_X_y=True))


def test_listing_matches_entry_points():
    points = distribution("measurand").entry_points.select(group="measurand.measures")
    assert {spec.name for spec in ms.measures()} == points.names
    assert list(ms.measures(adjusted=True)) == [
        spec for spec in ms.measures() if "similarity" in spec.needs
    ]
    assert {spec.correction for spec in ms.measures(corrected=True)} == {"default", "intrinsic"}


def test_default_profiles_contain_measures_with_reference_values(iris):
    directory = Path(__file__).parents[1] / "reference"
    reference_text = (directory / "complexity.json").read_text() + (
        directory / "stability.json"
    ).read_text()
    selections = make_random_selections(np.random.default_rng(0), 9, [2, 3])
    for data in iris, ms.RegressionData(iris.X[:, 1:], iris.X[:, 0]), selections:
        published = [
            spec for spec in ms.measures(supports=data) if f'"{spec.short_name}"' in reference_text
        ]
        assert list(ms.profile(data)) == [spec.short_name for spec in published]


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("densty", {}, "Did you mean 'density'"),
        ("density", {"esp": 0.1}, "Did you mean 'eps'"),
        ("density", {"eps": 2}, "float from 0 to 1"),
        ("density", {"eps": True}, "float"),
        ("density", {"eps": float("nan")}, "float"),
        ("n4", {"rng": -1}, "seed"),
        ("regression.c1", {}, "takes RegressionData"),
        ("jaccard", {}, "takes Selections"),
        (len, {}, "decorate"),
    ],
)
def test_invalid_requests_raise(iris, name, options, cause):
    with pytest.raises(ms.InputError, match=cause):
        ms.evaluate(name, iris, **options)


def test_profile_routes_options_and_equals_evaluate(iris):
    report = ms.profile(iris, {"density": {}, "hubs": {"eps": 0.1}, "n4": {}}, eps=0.3, rng=4)
    assert report["classification.density"] == ms.evaluate("density", iris, eps=0.3, rng=4)
    assert report["hubs"].options == {"eps": 0.1}
    assert report["n4"] == ms.evaluate("n4", iris, rng=4)
    with pytest.raises(ms.InputError, match="Did you mean 'eps'"):
        ms.profile(iris, epss=0.2)


def test_seed_reproduces_result_and_preserves_global_state():
    selections = make_random_selections(np.random.default_rng(0), 60, [9, 12])

    def compute_estimate(**rng):
        return ms.evaluate("intersection_mbm", selections, n_draws=200, **rng)

    def get_global_states():
        return random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002

    before = get_global_states()
    assert (
        compute_estimate().value == compute_estimate(rng=0).value != compute_estimate(rng=1).value
    )
    assert compute_estimate(rng=np.random.default_rng(1)).value == compute_estimate(rng=1).value
    unseeded = compute_estimate(rng=None)
    assert unseeded == compute_estimate(rng=unseeded.seed) != compute_estimate(rng=None)
    assert get_global_states() == before


def test_json_round_trip_reproduces_values():
    selections = ms.Selections([[], [0, 1], [1, 2]], 30)
    with pytest.warns(ms.UndefinedMeasureWarning):
        report = ms.profile(selections, ["dice", "phi"], correction="estimate", n_draws=99, rng=7)
    stored = json.loads(report.to_json())
    assert stored["results"]["phi"]["value"] is None
    assert (stored["format_version"], stored["versions"]["numpy"]) == (1, np.__version__)
    loaded = ms.Report.from_json(report.to_json())
    assert (loaded, loaded.to_json(), str(loaded)) == (report, report.to_json(), str(report))
    assert (
        ms.evaluate("dice", selections, rng=loaded.seed, **loaded["dice"].options) == report["dice"]
    )


@pytest.mark.parametrize("name", ["report-format-1.json", "report-format-1-command.json"])
def test_format_1_report_loads_without_loss(name):
    text = (Path(__file__).parents[1] / "reference" / name).read_text()
    assert ms.Report.from_json(text).to_dict() == json.loads(text)


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "JSON"), ("[]", "not a report"), ('{"format_version": 2}', "Upgrade")]
)
def test_invalid_json_raises(text, cause):
    with pytest.raises(ms.InputError, match=cause):
        ms.Report.from_json(text)


def test_report_shows_groups_directions_and_escaped_names():
    name = "<b>[red]\x1b[2J"
    frame = pd.DataFrame({"x": [0, 1, 5, 2], name: 1})
    report = ms.profile(ms.RegressionData(frame, [1, 2, 3, 4]))
    assert ["correlation", "c1", "0.8000", "easier"] in [
        line.split()[:4] for line in str(report).split("\n")
    ]
    assert "<b>[red]" in str(report)
    assert "\x1b" not in str(report)
    assert "&lt;b&gt;[red]" in report._repr_html_()
    assert report.to_frame().set_index("measure").value["t2"] == 2


def test_correction_rejects_score_above_maximum():
    @ms.pair_measure(bounds=(0, 1))
    def shared(a, b):
        return len(a & b)

    with pytest.raises(ms.PluginError, match=r"scored 3, above its maximum of 1.*maximum="):
        ms.evaluate(shared, ms.Selections([[0, 1, 2]] * 2, 6), correction="exact")
