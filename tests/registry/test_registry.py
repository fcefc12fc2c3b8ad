"""Registering at run time, own registries, observers and the listing."""

import json
import math
from types import ModuleType

import pytest

import measurand as ms


def make_constant_measure(value, name="mine"):
    return ms.pair_measure(lambda a, b: value, name=name)


class ResultRecorder:
    def __init__(self):
        self.results = []

    @ms.hookimpl
    def measurand_result(self, result):
        self.results.append(result)


def get_short_names(listing):
    return [spec.short_name for spec in listing]


def test_measure_can_be_registered_again_and_unregistered(selections):
    before = get_short_names(ms.measures("stability"))
    for value in (0.25, 0.5):
        ms.register(make_constant_measure(value))
        assert ms.evaluate("mine", selections).value == value
        assert get_short_names(ms.measures("stability")) == sorted([*before, "mine"])
    ms.unregister("mine")
    assert get_short_names(ms.measures("stability")) == before
    with pytest.raises(ms.InputError, match="Unknown measure 'mine'"):
        ms.evaluate("mine", selections)


def test_unregister_removes_only_its_argument():
    spec, correction = make_constant_measure(1), ms.Correction("mine", len)
    registry = ms.Registry([spec, correction])
    registry.unregister(correction)
    assert registry.get("mine") is spec
    registry.unregister("stability.mine")
    assert not registry.measures()
    with pytest.raises(ms.InputError, match="Unknown correction"):
        registry.get_correction("mine")


def test_installed_items_cannot_be_replaced_or_removed():
    registry = ms.Registry.installed(["measurand"])
    jaccard = registry.get("jaccard")
    for conflicting in make_constant_measure(1, "jaccard"), ms.Correction("exact", len):
        with pytest.raises(ms.PluginError, match="belongs to measurand"):
            registry.register(conflicting)
    with pytest.raises(ms.InputError, match="cannot be removed"):
        registry.unregister("jaccard")
    assert registry.register(jaccard) is registry.get("jaccard")
    assert registry.package_of(jaccard) == "measurand"


def test_rejected_plugin_leaves_registry_unchanged():
    class ConflictingPlugin:
        @ms.hookimpl
        def measurand_measures(self):
            return [make_constant_measure(1)]

        @ms.hookimpl
        def measurand_corrections(self):
            return [ms.Correction("exact", len)]

    registry = ms.Registry()
    with pytest.raises(ms.PluginError):
        registry.register(ConflictingPlugin())
    assert not registry.measures()


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (len, "not a measure"),
        (ResultRecorder, "an instance"),
        (ms.Correction("none", len), "named 'none'"),
    ],
)
def test_register_rejects_invalid_plugin(plugin, message):
    with pytest.raises(ms.PluginError, match=message):
        ms.Registry([plugin])


def test_reloaded_module_replaces_all_its_measures():
    registry = ms.Registry()
    for names in (["old", "kept"], ["kept", "new"]):
        module = ModuleType("cell")
        module.measurand_measures = ms.hookimpl(
            lambda names=names: [make_constant_measure(1, name) for name in names]
        )
        registry.register(module)
    assert get_short_names(registry.measures()) == ["kept", "new"]
    registry.unregister(module)
    assert not registry.measures()


def test_list_plugins_follows_registration_and_removal():
    spec, recorder = make_constant_measure(1), ResultRecorder()
    registry = ms.Registry([spec, recorder])
    assert registry.list_plugins()[-2:] == [spec, recorder]
    registry.unregister(recorder)
    assert registry.list_plugins()[-1] is spec


def test_registries_are_independent(selections):
    recorder = ResultRecorder()
    first, second = (
        ms.Registry([make_constant_measure(0.25), recorder]),
        ms.Registry([make_constant_measure(0.5, "jaccard")]),
    )
    assert list(ms.profile(selections, registry=first)) == ["mine"]
    assert ms.evaluate("jaccard", selections, registry=second).value == 0.5
    assert ms.evaluate("jaccard", selections).value == pytest.approx(3 / 8)
    assert "mine" not in get_short_names(ms.measures("stability"))
    assert [result.measure for result in recorder.results] == ["stability.mine"]


def test_observers_receive_each_result_once(selections):
    recorders = ResultRecorder(), ResultRecorder()
    registry = ms.Registry(
        [make_constant_measure(1), make_constant_measure(0.5, "other"), *recorders, recorders[0]]
    )
    expected = [
        ms.evaluate("mine", selections, registry=registry),
        *ms.profile(selections, registry=registry).values(),
        ms.confidence_interval("other", selections, registry=registry).result,
    ]
    assert recorders[0].results == recorders[1].results == expected
    registry.unregister(recorders[0])
    ms.evaluate("mine", selections, registry=registry)
    assert [len(recorder.results) for recorder in recorders] == [4, 5]


def test_observer_of_redefined_class_is_replaced(selections):
    old, new = (type("Tracker", (ResultRecorder,), {})() for _ in range(2))
    ms.evaluate(make_constant_measure(1), selections, registry=ms.Registry([old, new]))
    assert (len(old.results), len(new.results)) == (0, 1)


def test_failing_observer_warns_once_and_others_run(selections):
    class Offline:
        @ms.hookimpl
        def measurand_result(self, result):
            raise OSError(f"cannot log {result.measure}")

    recorder = ResultRecorder()
    registry = ms.Registry(
        [make_constant_measure(1), make_constant_measure(0, "other"), Offline(), recorder]
    )
    with pytest.warns(ms.PluginWarning, match="Offline.*OSError: cannot log") as caught:
        report = ms.profile(selections, registry=registry)
    assert len(caught) == 1
    assert recorder.results == list(report.values())


def test_ambiguous_short_name_raises():
    @ms.measure
    def mine(data: ms.RegressionData):
        return 0

    registry = ms.Registry([mine, make_constant_measure(1)])
    assert registry.get("mine", "regression") is mine
    for method in registry.get, registry.unregister:
        with pytest.raises(ms.InputError, match=r"regression\.mine or stability\.mine"):
            method("mine")


def test_listing_filters():
    assert get_short_names(ms.measures("stability", adjusted=True, corrected=False)) == [
        "pogr",
        "sechidis",
        "zucknick",
    ]
    minimal = ms.Selections([[0], [1]])
    assert get_short_names(ms.measures(supports=minimal)) == [
        "davis",
        "dice",
        "jaccard",
        "novovicova",
        "ochiai",
        "pog",
    ]
    assert not ms.measures("regression", supports=minimal)
    with pytest.raises(ms.InputError, match="Did you mean 'stability'"):
        ms.measures("stabilty")


def test_every_listing_format_includes_package():
    listing = ms.measures("stability")[:2]
    assert listing.to_frame()[["name", "package"]].values.tolist() == [
        ["stability.davis", "measurand"],
        ["stability.dice", "measurand"],
    ]
    assert [row["package"] for row in json.loads(listing.to_json())] == ["measurand"] * 2
    assert str(listing).count(" measurand ") == 2


def test_listing_is_strict_json_for_any_default():
    spec = ms.pair_measure(lambda a, b, cap=math.inf, how=len: 0, name="odd")
    (row,) = json.loads(ms.Registry([spec]).measures().to_json(), parse_constant=pytest.fail)
    assert row["bounds"] == [None, None]
    assert [option["default"] for option in row["options"][:2]] == [None, repr(len)]


def test_describe_names_the_measures_that_mention_an_unknown_name():
    with pytest.raises(ms.InputError, match=r"description of 'stability\.kappa'"):
        ms.Registry.installed().describe("kuncheva")
