import sys
from pathlib import Path

import pytest

from measurand.reporting import html

DATASET = "x,z,class\n" + "".join(
    f"{i % 2 * 9 + i % 5}.5,{i % 7},{'ab'[i % 2]}\n" for i in range(40)
)
LONG_TABLE = "method,run,gene\n" + "".join(
    f"{method},{run_index},{gene}\n"
    for method in ("<lasso>", "forest")
    for run_index in range(4)
    for gene in ("TP53", f"G{run_index}")
)
COMPLEXITY = "complexity --task classification --target class -m n3 -o out.html"


def test_each_method_has_a_section(run_cli, write_file):
    command = "stability --by method --run run --feature gene --n-features 50 -m dice -o out.htm"
    result = run_cli(command, write_file(LONG_TABLE))
    assert (result.status, result.out) == (0, "")
    html = Path("out.htm").read_text("ascii")
    assert html.count("1 feature is selected in at least 80% of the runs: TP53.") == 2
    assert html.count("<img ") == 6
    assert "&lt;lasso&gt;</h1>" in html


def test_ranking_html_is_written_to_stdout(run_cli, write_file):
    result = run_cli(
        "ranking --n-features 50 -m rbo -f html",
        write_file("a,b,c\na,c,b\na,b,d\n"),
        "--no-header",
        "--no-row-names",
        "--no-transpose",
    )
    assert result.out.startswith("<!DOCTYPE html>"), result.err
    assert "The agreement on the leading features" in result.out


def test_failed_file_is_listed_with_the_other_reports(run_cli, write_file):
    files = write_file(DATASET, "good.csv"), write_file("x,y\n1,2\n", "bad.csv")
    assert run_cli(COMPLEXITY, *files).status == 1
    html = Path("out.html").read_text()
    assert "bad.csv has no report" in html
    assert "The features carry signal" in html
    second_result = run_cli(COMPLEXITY, *files)
    assert Path("out.html").read_text() == html
    assert "The features carry signal" in second_result.out
    assert "<" not in second_result.out


@pytest.mark.parametrize("command", [COMPLEXITY, "stability -o out.html", "ranking -f html"])
def test_missing_extra_is_reported_before_reading_files(run_cli, monkeypatch, command):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    assert run_cli(command, "absent.csv").error.endswith('the extra "html": pip install jinja2')


@pytest.mark.parametrize(("error", "status"), [(MemoryError, 1), (KeyboardInterrupt, 130)])
def test_tables_are_printed_if_html_rendering_fails(
    run_cli, write_file, monkeypatch, error, status
):
    def raise_error(*_):
        raise error

    monkeypatch.setattr(html, "render_page", raise_error)
    result = run_cli(COMPLEXITY, write_file(DATASET))
    assert result.status == status
    assert "linear_error" in result.out
    assert not Path("out.html").exists()
