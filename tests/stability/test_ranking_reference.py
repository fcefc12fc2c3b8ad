import json
from pathlib import Path

import numpy as np
import pytest

import measurand as ms

CASES = json.loads((Path(__file__).parents[1] / "reference" / "rankings.json").read_text())
CASES = [case for case in CASES if "n_features" in case]


def build_rankings(case):
    if "lists" in case:
        return ms.Rankings.from_lists(case["lists"], case["n_features"])
    matrix = np.eye(case["n_features"])
    for x, y, value in case.get("edges", ()):
        matrix[x, y] = matrix[y, x] = value
    similarity = ms.Similarity(matrix, case["threshold"]) if "edges" in case else None
    return ms.Rankings(case["weights"], similarity=similarity)


@pytest.mark.filterwarnings("ignore::measurand.UndefinedMeasureWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_matches_reference_values(case):
    rankings = build_rankings(case)
    for entry in case["expected"]:
        if entry["measure"] == "mean_rank":
            actual = rankings.mean_rank().tolist()
        else:
            actual = ms.evaluate(entry["measure"], rankings, **entry["options"]).value
        expected = np.nan if entry["value"] is None else entry["value"]
        assert actual == pytest.approx(expected, abs=entry["tolerance"], nan_ok=True), entry
