import json
import math
from pathlib import Path

import numpy as np
import pytest

import measurand as ms

CASES = json.loads((Path(__file__).parents[1] / "reference" / "stability.json").read_text())


def build_selections(case):
    if "edges" not in case:
        return ms.Selections(case["sets"], n_features=case["n_features"])
    matrix = np.eye(case["n_features"])
    for i, j, value in case["edges"]:
        matrix[i, j] = matrix[j, i] = value
    return ms.Selections(case["sets"], similarity=ms.Similarity(matrix, case["threshold"]))


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        pytest.param(case, expected, id=f"{case['name']}-{expected['measure']}")
        for case in CASES
        for expected in case["expected"]
    ],
)
def test_matches_stabm(case, expected):
    selections = build_selections(case)
    if expected["value"] is None:
        with pytest.warns(ms.UndefinedMeasureWarning) as caught:
            result = ms.evaluate(expected["measure"], selections, **expected["options"])
        assert len(caught) == 1
        assert math.isnan(result.value)
        assert "impute=" in result.reason
    else:
        result = ms.evaluate(expected["measure"], selections, **expected["options"])
        assert result.value == pytest.approx(expected["value"], abs=expected["tolerance"], rel=0)
