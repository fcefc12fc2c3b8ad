"""A broken plugin is reported once, and does not affect other plugins."""

import json
import warnings

import pytest

import measurand as ms

VALID_SOURCE = "good = ms.pair_measure(lambda a, b: 0.25, name='good')\n"
MEASURE_POINTS = {"measures": {"stability.bad": "bad"}}
HOOK_POINTS = {"plugins": {"bad": ""}}


def format_hook(definition):
    return f"@ms.hookimpl\ndef {definition}\n"


# The source of a plugin, its entry points, and a part of the cause that must be reported.
BROKEN_PLUGINS = {
    "missing import": ("import not_there", MEASURE_POINTS, "No module named 'not_there'"),
    "syntax error": ("def (", MEASURE_POINTS, "SyntaxError"),
    "exit on import": ("raise SystemExit(3)", MEASURE_POINTS, "SystemExit: 3"),
    "exit on import of hooks": ("import sys; sys.exit('bye')", HOOK_POINTS, "SystemExit: bye"),
    "missing object": ("", MEASURE_POINTS, "has no attribute 'bad'"),
    "plain function": ("def bad(a, b): ...", MEASURE_POINTS, "not a MeasureSpec"),
    "wrong bounds": ("bad = ms.pair_measure(max, bounds='wide')", MEASURE_POINTS, "bounds='wide'"),
    "another name": (VALID_SOURCE + "bad = good", MEASURE_POINTS, "'stability.good'"),
    "short name": (
        "bad = ms.pair_measure(lambda a, b: 0, name='bad')",
        {"measures": {"bad": "bad"}},
        "'stability.bad'",
    ),
    "no hooks": ("", HOOK_POINTS, "not a measure"),
    "misspelt hook": (format_hook("measurand_mesures(): ..."), HOOK_POINTS, "measurand_mesures"),
    "unmarked hook": ("def measurand_measures(): ...", HOOK_POINTS, "must be marked"),
    "wrong argument": (format_hook("measurand_result(outcome): ..."), HOOK_POINTS, "outcome"),
    "hook that raises": (
        format_hook("measurand_measures(): 1 / 0"),
        HOOK_POINTS,
        "ZeroDivisionError",
    ),
    "wrong item": (
        format_hook("measurand_corrections(): return [1]"),
        HOOK_POINTS,
        "not a Correction",
    ),
}


def profile_with_new_registry(selections):
    """Return a new registry, its values, and the plugin warnings from profiling twice."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        registry = ms.Registry.installed()
        for _ in range(2):
            report = ms.profile(selections, registry=registry)
    values = {name: result.value for name, result in report.items()}
    return (
        registry,
        values,
        [str(warning.message) for warning in caught if warning.category is ms.PluginWarning],
    )


@pytest.fixture
def built_in_values(selections):
    return {name: result.value for name, result in ms.profile(selections).items()}


@pytest.mark.parametrize("fault", BROKEN_PLUGINS)
def test_broken_plugin_warns_once_and_others_work(
    fault, install_distribution, selections, built_in_values
):
    source, points, cause = BROKEN_PLUGINS[fault]
    install_distribution("acme-bad", source, **points)
    install_distribution("zenith", VALID_SOURCE, {"stability.good": "good"})
    registry, values, (warning,) = profile_with_new_registry(selections)
    assert "acme-bad" in warning
    assert cause in warning
    assert values == built_in_values | {"good": 0.25}
    with pytest.raises(ms.PluginError, match="acme-bad") as raised:
        ms.evaluate("bad", selections, registry=registry)
    assert cause in str(raised.value)


def test_lookup_of_broken_measure_raises_with_cause(install_distribution):
    install_distribution("acme", "import not_there", **MEASURE_POINTS)
    with pytest.raises(ms.PluginError) as raised:
        ms.Registry.installed().get("bad")
    assert raised.value.__cause__.name == "not_there"


def test_unknown_name_error_mentions_broken_plugin(install_distribution, selections):
    install_distribution("acme", "import not_there", **HOOK_POINTS)
    with pytest.raises(ms.InputError, match=r"Unknown correction 'lost'.*acme.*not_there"):
        profile_with_new_registry(selections)[0].get_correction("lost")


@pytest.mark.parametrize(
    "points",
    [
        {"measures": {"stability.jaccard": "fake"}},
        {"measures": {"jaccard": "fake"}},
        {"plugins": {"fake": "fake"}},
        {"plugins": {"auto": "auto"}},
    ],
)
def test_built_in_is_never_replaced(points, install_distribution, selections, built_in_values):
    source = "fake = ms.pair_measure(lambda a, b: 0, name='jaccard')\n"
    install_distribution("aaa", source + "auto = ms.Correction('auto', len)", **points)
    registry, values, (warning,) = profile_with_new_registry(selections)
    assert "aaa" in warning
    assert values == built_in_values
    assert registry.package_of(registry.get("jaccard")) == "measurand"


def test_third_party_name_conflict_disables_both_measures(
    install_distribution, selections, built_in_values
):
    install_distribution("acme", VALID_SOURCE, {"stability.good": "good"})
    install_distribution(
        "zenith",
        VALID_SOURCE + format_hook("measurand_measures(): return [good]"),
        plugins={"z": ""},
    )
    registry, values, (warning,) = profile_with_new_registry(selections)
    assert "Both acme and zenith provide 'stability.good'" in warning
    assert values == built_in_values
    with pytest.raises(ms.PluginError, match="Both acme and zenith"):
        registry.get("good")
    filtered = ms.Registry.installed(["Zenith"])
    assert [(row["name"], row["package"]) for row in filtered.measures().to_dicts()] == [
        ("stability.good", "zenith")
    ]


def test_repeated_name_conflict_warns_once(install_distribution, selections):
    source = "fake = ms.pair_measure(lambda a, b: 0, name='jaccard')\n"
    source += format_hook("measurand_measures(): return [fake]")
    install_distribution("acme", source, {"stability.jaccard": "fake"}, {"acme": ""})
    _, _, messages = profile_with_new_registry(selections)
    assert len(messages) == 1


def test_same_measure_from_entry_point_and_hook_does_not_conflict(
    install_distribution, selections, built_in_values
):
    source = VALID_SOURCE + format_hook("measurand_measures(): return [good]")
    install_distribution("acme", source, {"stability.good": "good"}, {"acme": ""})
    assert profile_with_new_registry(selections)[1:] == (built_in_values | {"good": 0.25}, [])


def test_unselected_package_is_not_imported(install_distribution):
    install_distribution("acme", "import not_there", **HOOK_POINTS)
    assert len(ms.Registry.installed(["measurand"]).measures("stability")) == len(
        ms.measures("stability")
    )
    with pytest.raises(ms.InputError, match="Did you mean 'acme'"):
        ms.Registry.installed(["acne"])


def test_installed_module_can_register_its_own_measure(install_distribution, run_python):
    install_distribution("acme", VALID_SOURCE + "ms.register(good)", {"stability.good": "good"})
    program = (
        "import measurand as ms; print(ms.evaluate('good', ms.Selections([[0], [1]])).package)"
    )
    for prefix in ("import acme; ", ""):
        process = run_python("-W", "error::UserWarning", "-c", prefix + program)
        assert process.stdout == "acme\n", process.stderr


def test_registry_is_complete_if_warning_is_an_error(install_distribution, run_python):
    install_distribution("acme", "import not_there", **HOOK_POINTS)
    install_distribution("zenith", VALID_SOURCE, {"stability.good": "good"})
    code = """
import measurand as ms
try:
    ms.measures()
except ms.PluginWarning:
    print(ms.evaluate("good", ms.Selections([[0], [1]])).value)
"""
    assert run_python("-W", "error::UserWarning", "-c", code).stdout == "0.25\n"


def test_discovery_works_with_importlib_metadata_backport(run_python):
    process = run_python(
        "-c", "import importlib_metadata, measurand; print(len(measurand.measures()))"
    )
    assert process.stdout == f"{len(ms.measures())}\n", process.stderr


def test_command_reports_broken_plugin_once_on_stderr(install_distribution, run_python):
    install_distribution("acme", "import not_there", **MEASURE_POINTS)
    install_distribution("zenith", VALID_SOURCE, {"stability.good": "good"})
    process = run_python("-m", "measurand", "list", "--family", "stability", "--format", "json")
    assert process.returncode == 0
    assert {row["package"] for row in json.loads(process.stdout)} == {"measurand", "zenith"}
    assert process.stderr.count("acme") == process.stderr.count("not_there") == 1

    process = run_python("-m", "measurand", "describe", "bad")
    assert process.returncode != 0
    assert process.stderr.count("not_there") == 1
    assert "Traceback" not in process.stderr


@pytest.mark.parametrize("fault", ["KeyError('oops')", "SystemExit('oops')"])
def test_measure_exception_does_not_affect_other_measures(
    fault, install_distribution, run_python, tmp_path, selections, built_in_values
):
    install_distribution(
        "acme", f"@ms.pair_measure\ndef bad(a, b): raise {fault}", **MEASURE_POINTS
    )
    with pytest.warns(ms.FailedMeasureWarning, match="oops"):
        report = ms.profile(selections, registry=ms.Registry.installed())
    assert report.failed == ["bad"]
    assert {name: report[name].value for name in built_in_values} == built_in_values

    (tmp_path / "sets.json").write_text("[[0, 1], [1, 2]]")
    process = run_python("-m", "measurand", "stability", "sets.json", "--format", "json")
    results = json.loads(process.stdout)["results"]
    assert process.returncode != 0
    assert "oops" in process.stderr
    assert results["bad"]["failed"]
    assert results["jaccard"]["value"] == 1 / 3
