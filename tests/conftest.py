import importlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import measurand as ms
from measurand.cli import app

# The same examples on every run. The first one may compile a kernel, so none has a deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _enable_keyboard_interrupt():
    """A background process inherits an ignored SIGINT, on which the tests of Ctrl-C would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def extend_python_path(directory):
    paths = filter(None, [str(directory), os.environ.get("PYTHONPATH")])
    return {"PYTHONPATH": os.pathsep.join(paths)}


class CliResult(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    @property
    def values(self):
        return {name: result["value"] for name, result in self.json["results"].items()}

    @property
    def error(self):
        """The only stderr line of a command that failed with an error."""
        assert (self.status, self.out) == (1, "")
        [line] = self.err.splitlines()
        assert line.startswith("error: ")
        return line


@pytest.fixture
def write_file():
    def write_content(content, name="data.csv"):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return Path(name)

    return write_content


@pytest.fixture
def run_cli(capfd):
    """Run a command in this process. ``command_line`` is split at whitespace."""

    def run_command(command_line, *extra_arguments):
        with pytest.raises(SystemExit) as exit_info:
            app([*command_line.split(), *map(str, extra_arguments)], prog_name="measurand")
        return CliResult(exit_info.value.code, *capfd.readouterr())

    return run_command


@pytest.fixture
def start_cli(tmp_path):
    """Start a command in a new process, which finds the plugins in ``tmp_path``."""

    def start_process(command_line, *python_options):
        return subprocess.Popen(
            [sys.executable, *python_options, "-m", "measurand", *command_line.split()],
            env=os.environ | extend_python_path(tmp_path),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start_process


@pytest.fixture
def selections():
    matrix = np.eye(7)
    matrix[2, 3] = matrix[3, 2] = matrix[3, 4] = matrix[4, 3] = 0.95
    sets = [[0, 1, 2], [0, 1, 3], [0, 4], [0, 1, 5]]
    return ms.Selections(sets, similarity=ms.Similarity(matrix))


@pytest.fixture
def run_python(tmp_path):
    """Run Python in a new process that sees the distributions made by `install_distribution`."""

    def run_interpreter(*arguments):
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=tmp_path,
            env=os.environ | extend_python_path(tmp_path),
            capture_output=True,
            text=True,
        )

    return run_interpreter


@pytest.fixture
def install_distribution(tmp_path, monkeypatch):
    """Put a distribution of one module on the path, as an installer would."""
    modules = []
    monkeypatch.syspath_prepend(tmp_path)

    def install_package(package, source, measures=None, plugins=None):
        modules.append(module := package.replace("-", "_"))
        (tmp_path / f"{module}.py").write_text("import measurand as ms\n" + dedent(source))
        (dist_info := tmp_path / f"{module}-1.0.dist-info").mkdir()
        (dist_info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n"
        )
        lines = []
        for group, entry_points in (("measures", measures), ("plugins", plugins)):
            lines.append(f"[measurand.{group}]")
            for name, attribute in (entry_points or {}).items():
                lines.append(f"{name} = {module}:{attribute}".removesuffix(":"))
        (dist_info / "entry_points.txt").write_text("\n".join(lines))
        importlib.invalidate_caches()

    ms.measures("stability")  # the default registry must be filled before these appear
    yield install_package
    for module in modules:
        sys.modules.pop(module, None)
