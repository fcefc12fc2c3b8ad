"""The built wheel and the example plugin work in a clean environment, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "docs" / "examples" / "measurand-example"


@pytest.fixture(scope="module")
def work_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("wheel")


@pytest.fixture(scope="module")
def run_installed(work_directory):
    """Install the wheel and the example, and return a function that runs an installed program."""
    uv = find_uv_bin()
    scripts = work_directory / "env" / Path(sys.executable).parent.name

    def run_installed(program, *arguments):
        process = subprocess.run(
            [shutil.which(program, path=scripts), *arguments],
            cwd=work_directory,
            env=os.environ | {"PYTHONPATH": str(ROOT / ".ci" / "startup")},
            capture_output=True,
            encoding="utf-8",
        )
        assert process.returncode == 0, process.stdout + process.stderr
        assert "Warning" not in process.stderr
        return process.stdout

    shutil.copytree(EXAMPLE, work_directory / "example")
    # The versions under test, so that a new release of a dependency cannot fail this.
    pins = [f"{d.name}=={d.version}" for d in distributions() if not d.name.startswith("measurand")]
    (work_directory / "pins.txt").write_text("\n".join(pins))
    run_installed(uv, "build", "--quiet", "--python", sys.executable, "--out-dir", "dist", ROOT)
    run_installed(uv, "venv", "--quiet", "--python", sys.executable, "env")
    (wheel,) = (work_directory / "dist").glob("*.whl")
    run_installed(
        uv, "pip", "install", "--python", "env", "-c", "pins.txt", wheel, "./example", "pytest"
    )
    return run_installed


def test_example_does_not_declare_measurand_as_a_requirement():
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())
    requirements = project["project"]["dependencies"] + project["build-system"]["requires"]
    assert [requirement for requirement in requirements if "measurand" in requirement] == []


def test_python_uses_the_installed_packages(run_installed, work_directory):
    code = """
import importlib.resources, measurand as ms
for package in "measurand", "measurand_stability", "measurand_complexity":
    assert importlib.resources.files(package).joinpath("py.typed").is_file()
report = ms.profile(ms.Selections([[0, 1], [1, 2, 3, 4]]))
for name in "jaccard", "braun_blanquet":
    print(report[name].package, report[name].value)
print(ms.__file__)
"""
    *values, location = run_installed("python", "-c", code).splitlines()
    assert values == ["measurand 0.2", "measurand-example 0.25"]
    assert Path(location).resolve().is_relative_to(work_directory.resolve())


def test_the_command_lists_both_packages(run_installed):
    rows = json.loads(run_installed("measurand", "list", "--format", "json"))
    assert {row["name"] for row in rows if row["package"] == "measurand"} == set(
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"][
            "measurand.measures"
        ]
    )
    assert [row["name"] for row in rows if row["package"] == "measurand-example"] == [
        "classification.disagreement",
        "clustering.ari",
        "stability.braun_blanquet",
    ]


def test_the_command_uses_the_example(run_installed, work_directory):
    def compute_value(name, command):
        output = run_installed("measurand", *command.split(), "--measure", name, "--format", "json")
        return json.loads(output)["results"][name]["value"]

    (work_directory / "data.csv").write_text("x,label\n0,a\n1,a\n3,b\n10,b\n11,b\n")
    command = "complexity data.csv --target label --task classification --option k=2"
    assert compute_value("disagreement", command) == pytest.approx(2 / 5)

    # Weights of 3, 2 and 1 give an expected score of 14/36, against 1/3 observed.
    (work_directory / "sets.json").write_text("[[0], [0], [1]]")
    command = "stability sets.json --n-features 3 --correction popularity --draws 20000"
    assert compute_value("braun_blanquet", command) == pytest.approx(-1 / 11, abs=0.02)
    (work_directory / "clusters.csv").write_text("a,a,b,b\nx,x,y,y\n")
    assert compute_value("ari", "clustering clusters.csv") == 1
    assert "braun_blanquet" in run_installed("measurand", "check", "braun_blanquet")


def test_the_example_passes_its_own_tests(run_installed):
    assert " passed" in run_installed("pytest", "example")
