"""The manual's Python blocks run: those of one page in order, in a process of their own."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from textwrap import dedent

import pytest

import measurand as ms

ROOT = Path(__file__).parents[1]
PYTHON_BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def extract_script(page):
    """Return a page's code, with each line at the number that it has on the page."""
    text = page.read_text(encoding="utf-8")
    script = ""
    for block in PYTHON_BLOCK.finditer(text):
        script += "\n" * (text.count("\n", 0, block.start(2)) - script.count("\n"))
        script += dedent(block[2])
    return script


def run_page(page, directory):
    (script := directory / "page.py").write_text(extract_script(page), encoding="utf-8")
    return subprocess.run(
        [sys.executable, script],
        cwd=directory,
        env=os.environ | {"MPLBACKEND": "agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )


PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if extract_script(page)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs(page, tmp_path):
    process = run_page(page, tmp_path)
    assert process.returncode == 0, process.stderr
    # These warnings do not stop a profile, but they indicate a broken example.
    assert not re.search("FailedMeasureWarning|PluginWarning", process.stderr), process.stderr


def test_traceback_has_the_line_number_in_the_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\nx = 0\n```\n\n```sh\nls -l\n```\n- Item\n  ```python\n  1 / x\n  ```\n"
    )
    assert re.search(r"line 10,.*ZeroDivisionError", run_page(page, tmp_path).stderr, re.DOTALL)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+)\.md\)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert {page.stem for page in ROOT.glob("docs/*.md")} == {*listed, "index"}


def test_the_api_reference_has_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert set(re.findall(r":: measurand\.(\w+)$", page, re.MULTILINE)) == {*ms.__all__, "testing"}


def test_version_matches_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert ms.__version__ == project["version"]
