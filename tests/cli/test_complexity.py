import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import measurand as ms

DATASET = "x,Label\n0,no\n1,no\n10,yes\n11,yes\n"
CLASSIFICATION_COMMAND = "complexity --task classification --target label"
REGRESSION_COMMAND = "complexity --task regression --target y"


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(30, 3)).round(4), columns=["a", "b", "y"])
    frame["site"] = rng.integers(3, size=30)
    frame.to_csv("data.csv")
    return frame


def build_expected_values(report):
    return pytest.approx({name: result.value for name, result in report.items()})


def test_known_values(run_cli, write_file):
    result = run_cli(
        f"{CLASSIFICATION_COMMAND} -m f4,n1 -m n2 -m classification.c2 -f json", write_file(DATASET)
    )
    assert result.values == pytest.approx({"f4": 0, "n1": 0.5, "n2": 2 / 21, "c2": 0})
    assert ms.Report.from_json(result.out).input["n_rows"] == 4


def test_all_measures_are_the_default(run_cli, frame):
    expected = ms.profile(ms.RegressionData(frame.drop(columns="y"), frame.y), rng=3)
    assert len(expected) >= 12
    assert run_cli(
        f"{REGRESSION_COMMAND} data.csv --seed 3 -f json"
    ).values == build_expected_values(expected)


def test_options_are_passed_to_dataset_and_measures(run_cli, frame):
    options = "--drop B --categorical site --no-normalize --option c3.search=bisect"
    result = run_cli(f"{REGRESSION_COMMAND} data.csv -m c3,l1,t2 {options} -f json")
    data = ms.RegressionData(frame[["a", "site"]], frame.y, False, categorical=["site"])
    assert result.values == build_expected_values(
        ms.profile(data, ["c3", "l1", "t2"], search="bisect")
    )
    assert result.json["results"]["c3"]["options"]["search"] == "bisect"


def test_metric_and_numeric_option(run_cli, frame):
    command = "complexity data.csv --task classification --target site -m density -f json"
    result = run_cli(f"{command} --metric euclidean --option eps=0.4")
    data = ms.ClassificationData(frame.drop(columns="site"), frame.site, metric="euclidean")
    assert result.values == build_expected_values(ms.profile(data, ["density"], eps=0.4))


def test_sample_is_passed_to_measures_that_accept_it(run_cli, frame):
    results = run_cli(f"{REGRESSION_COMMAND} data.csv -m s3,t2 --sample 30 -f json").json["results"]
    assert results["s3"]["options"]["sample"] == 30


def test_missing_values(run_cli, write_file):
    command = f"{CLASSIFICATION_COMMAND} data.csv -m n2 -f json"
    write_file(DATASET + "NA,yes\n")
    assert "column 'x' has 1. Give --missing drop" in run_cli(command).error
    result = run_cli(f"{command} --missing drop")
    assert result.values["n2"] == pytest.approx(2 / 21)
    assert "Dropped 1 of 5 rows" in result.json["notes"][1]
    assert "Dropped 1 of 5 rows" in result.err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (DATASET, "--target lable", "Did you mean 'Label'"),
        (DATASET.replace("x", "LABEL"), "", "fits 'LABEL', 'Label'"),
        ("0,0\n1,0\n10,1\n", "", "give --no-header --target -1"),
        (DATASET, "--drop z", "--drop 'z' is not a column"),
        (DATASET.replace("10", "ten"), "", "give --categorical 'x'"),
        ("x,label\nann,0\nbob,0\ncy,1\ndi,1\n", "", "identifier. Leave it out with --drop"),
        ("x;label\n1,5;0\n1.300;0\n2;1\n", "", "give --thousands point"),
        ("x,label\n1,0.1\n2,0.2\n3,0.4\n", "", "Use --task regression"),
        (DATASET, "--task regression", "use --task classification"),
        (DATASET, "--rows data.csv", "--rows data.csv is also an input"),
        (DATASET, "--rows a.csv -o a.csv", "need different files"),
        (DATASET, "-m jaccard", "is a measure of stability"),
        (DATASET, "--option eps", "KEY=VALUE"),
        (DATASET, "--option epz=1", "Did you mean 'eps'"),
        (DATASET, "--option eps=wide", "eps='wide' is not allowed"),
        (DATASET, "-m n1 --option density.eps=0.2", "none of these measures"),
    ],
)
def test_invalid_input_is_rejected(run_cli, write_file, text, options, message):
    assert message in run_cli(f"{CLASSIFICATION_COMMAND} {options}", write_file(text)).error


def test_sheet_with_target_column_is_read(run_cli, frame):
    with pd.ExcelWriter("data.xlsx") as workbook:
        frame[["a", "b"]].to_excel(workbook, sheet_name="cover")
        frame.to_excel(workbook, sheet_name="trial", startrow=2, startcol=2)
    command = f"{REGRESSION_COMMAND} -m c1 -f json"
    result = run_cli(f"{command} data.xlsx")
    assert "Read sheet 'trial' of 'cover', 'trial'" in result.err
    assert result.values == run_cli(f"{command} data.csv").values


def test_case_variants_of_a_label_are_reported(run_cli, write_file):
    rows = [f"{n},{n % 4},{label}" for n, label in enumerate([*"aaaaabbbbb", "B"], 1)]
    command = (
        f"{CLASSIFICATION_COMMAND} -m c2 --drop id",
        write_file("\n".join(["id,x,label", *rows])),
    )
    assert "2 different values, give --merge 'label'" in run_cli(*command).error
    assert "only one row: 'B'" in run_cli(*command, "--keep", "label").out


@pytest.mark.parametrize(("header", "step"), [("no,x", 1), ("Patient ID,x", 17)])
def test_identifier_column_must_be_dropped_or_kept(run_cli, write_file, header, step):
    rows = [f"{n * step},{n % 2},{label}" for n, label in enumerate("aaaaaabbbbbb", 1)]
    file = write_file("\n".join([f"{header},label", *rows]))
    name = header.split(",")[0]
    command = f"{CLASSIFICATION_COMMAND} -m f3 -f json"
    assert f"{name!r} looks like an identifier" in run_cli(command, file).error
    assert run_cli(command, file, "--drop", name).values == {"f3": 1}
    assert run_cli(command, file, "--keep", name).values == {"f3": 0}


@pytest.mark.parametrize("jobs", [1, 2])
def test_unreadable_file_preserves_other_results(run_cli, write_file, jobs):
    files = write_file(DATASET, "a.csv"), "absent.csv", write_file(DATASET + "12,yes\n", "b.csv")
    result = run_cli(f"{CLASSIFICATION_COMMAND} -m t2 -f json --jobs {jobs}", *files)
    output = json.loads(result.out)
    values = {n: ms.Report.from_dict(r)["t2"].value for n, r in output["reports"].items()}
    assert values == pytest.approx({"a.csv": 1 / 4, "b.csv": 1 / 5})
    assert output["errors"] == {"absent.csv": "No such file or directory."}
    assert result.status == 1
    assert result.err.startswith(
        "error: absent.csv: No such file or directory.\nnote: a.csv: Read "
    )


def test_failed_measure_exits_with_1_and_names_are_escaped(run_cli, write_file):
    @ms.measure
    def negative(data: ms.ClassificationData):
        return -0.5

    @ms.measure
    def broken(data: ms.ClassificationData):
        raise ms.InputError(data.column_names[0])

    path = write_file(DATASET.replace("x", "@[red]\x1b[2J"), "=1+1.csv")
    ms.register(negative)
    ms.register(broken)
    try:
        results = [
            run_cli(f"{CLASSIFICATION_COMMAND} -m negative,broken -f {f}", path)
            for f in ("csv", "table")
        ]
    finally:
        ms.unregister(negative)
        ms.unregister(broken)
    first, second = csv.DictReader(results[0].out.splitlines())
    assert (first["file"], first["value"]) == ("'=1+1.csv", "-0.5")
    assert second["reason"] == r"'@[red]\x1b[2J"
    for result in results:
        assert result.status == 1
        assert r"@[red]\x1b[2J" in result.out
        assert "\x1b" not in result.out + result.err


def test_partial_failure_preserves_existing_output_and_prints_results(run_cli, write_file):
    write_file("earlier", "out.csv")
    result = run_cli(
        f"{CLASSIFICATION_COMMAND} -m t2 -o out.csv", write_file(DATASET), "absent.csv"
    )
    assert (result.status, Path("out.csv").read_text()) == (1, "earlier")
    assert "data.csv,t2,0.25" in result.out


@pytest.mark.parametrize(
    ("options", "settings"),
    [("--metric cosine", {"metric": "cosine"}), ("--no-normalize", {"normalize": False})],
)
def test_both_tasks_accept_cosine_metric_and_no_normalize(run_cli, frame, options, settings):
    for task, target, name in ("classification", "site", "n2"), ("regression", "y", "s2"):
        input_type = ms.ClassificationData if task == "classification" else ms.RegressionData
        X, y = frame.drop(columns=target), frame[target]
        result = run_cli(
            f"complexity data.csv --task {task} --target {target} -m {name} -f json {options}"
        )
        assert result.values == build_expected_values(
            ms.profile(input_type(X, y, **settings), [name])
        )
        assert result.values != build_expected_values(ms.profile(input_type(X, y), [name]))


def test_rows_output_has_per_row_values_and_row_names(run_cli, write_file):
    @ms.measure
    def per_row_measure(data: ms.ClassificationData):
        suggested = [np.nan, 1, np.nan, np.nan, np.nan]
        return ms.Score(0, per_row=[0, 1, 0, 0, 0], per_class=[0, 0], suggested_class=suggested)

    path = write_file(
        ",x,label\n007,0,no\n=1+1,9,no\nNA,1,no\n1.10,11,@yes\nz,12,@yes\n".replace("no", "@no")
    )
    ms.register(per_row_measure)
    try:
        assert (
            run_cli(
                f"{CLASSIFICATION_COMMAND} -m n3,t2,per_row_measure --rows rows.csv", path
            ).status
            == 0
        )
    finally:
        ms.unregister(per_row_measure)
    header, *rows = csv.reader(Path("rows.csv").read_text().splitlines())
    assert header == ["row", "n3", "per_row_measure", "per_row_measure_suggests"]
    assert [row[0] for row in rows] == ["007", "'=1+1", "NA", "1.10", "z"]
    assert [float(row[1]) for row in rows] == [0, 1, 0, 0, 0]
    assert [row[3] for row in rows] == ["", "'@yes", "", "", ""]


def test_rows_output_with_several_files_or_no_per_row_measure(run_cli, write_file):
    files = write_file(DATASET, "a.csv"), write_file(DATASET, "b.csv")
    run_cli(f"{CLASSIFICATION_COMMAND} -m n3 --rows rows.csv", *files)
    assert pd.read_csv("rows.csv").file.tolist() == ["a.csv"] * 4 + ["b.csv"] * 4
    result = run_cli(f"{CLASSIFICATION_COMMAND} -m t2 --rows none.csv a.csv")
    assert (result.status, Path("none.csv").exists()) == (1, False)
    assert "value for each row" in result.err
    assert "0.25" in result.out


def test_suggested_no_header_options_read_every_row(run_cli, write_file):
    command = (
        "complexity --task classification -m t2 -f json",
        write_file("no,0\nno,1\nyes,9\nyes,8\n"),
    )
    assert "--no-header --target 0" in run_cli(*command, "--target", "no").error
    assert run_cli(*command, "--no-header", "--target", "0").values == {"t2": 1 / 4}


def test_help_starts_with_five_options(run_cli):
    main = run_cli("complexity --help").out.split("Main options:")[1].split("\n\n")[0]
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", main, re.MULTILINE)
    assert flags == ["--task", "--target", "--measure", "--drop", "--output"]
