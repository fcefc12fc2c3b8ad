"""Every output format holds every result."""

import csv
import json
from pathlib import Path

import pytest

import measurand as ms

COMPLEXITY = "complexity --target y --task classification -m t2,c1"
DATASET = "x,y\n1.5,a\n2.5,a\n3.5,b\n5.5,b\n"
SETS = [["TP53", "MYC", f"gene{index // 3}"] for index in range(12)]


def parse_csv(text):
    return list(csv.DictReader(text.splitlines()))


@pytest.mark.parametrize("format_", ["table", "csv", "json", "html"])
@pytest.mark.parametrize("other_file", ["data.csv", "other.csv"])
def test_failed_file_is_in_every_format(run_cli, write_file, format_, other_file):
    write_file(DATASET)
    result = run_cli(f"{COMPLEXITY} -f {format_} absent.csv {other_file}")
    assert result.status == 1
    assert "absent.csv" in result.out
    assert "No such file" in result.out
    if format_ == "csv":
        rows = [(row["file"], row["measure"], row["failed"]) for row in parse_csv(result.out)]
        assert rows[:2] == [("absent.csv", "t2", "True"), ("absent.csv", "c1", "True")]


def test_consensus_is_in_csv(run_cli, write_file):
    command = (
        f"stability {write_file(json.dumps(SETS))} --n-features 200 -m jaccard --consensus --pairs"
    )
    [row] = parse_csv(run_cli(f"{command} -f csv").out)
    expected = ms.consensus(ms.Selections(SETS, 200).in_pairs())
    assert json.loads(row["consensus_features"]) == expected.features == ["MYC", "TP53"]
    assert json.loads(row["consensus_frequencies"]) == [1, 1]
    assert float(row["consensus_cutoff"]) == expected.cutoff


def test_replication_is_in_every_format(run_cli, write_file):
    command = f"stability {write_file(json.dumps(SETS))} --n-features 200 -m jaccard --pairs"
    expected = 5 / 6  # four identical pairs, and two that share half of their union
    [row] = parse_csv(run_cli(f"{command} -f csv").out)
    [record] = run_cli(f"{command} -f json").json["source"]["replication"]["measures"]
    assert float(row["replication"]) == record["value"] == pytest.approx(expected)
    for format_ in "table", "html":
        assert f"jaccard {expected:.4f}" in " ".join(run_cli(f"{command} -f {format_}").out.split())


@pytest.mark.parametrize("format_", ["csv", "html"])
def test_cache_is_keyed_on_file_content(run_cli, write_file, format_):
    command = f"{COMPLEXITY} -f {format_} --cache-directory cache a.csv b.csv"
    write_file(DATASET, "a.csv")
    write_file(DATASET + "7.5,b\n", "b.csv")
    first = run_cli(command)
    assert (first.status, run_cli(command)) == (0, first)
    assert len(list(Path("cache").rglob("output.pkl"))) == 2
    write_file(DATASET + "7.5,b\n8.5,b\n", "b.csv")
    assert run_cli(command) == run_cli(command.replace("--cache-directory cache", "")) != first
    assert len(list(Path("cache").rglob("output.pkl"))) == 3
