import json
from pathlib import Path

import pytest
from sklearn import datasets

import measurand as ms

CASES = json.loads((Path(__file__).parents[1] / "reference" / "complexity.json").read_text())
INPUTS = {"regression": ms.RegressionData, "classification": ms.ClassificationData}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["loader"])
def test_matches_the_reference(case):
    X, y = getattr(datasets, case["loader"])(**case["arguments"])
    report = ms.profile(INPUTS[case["task"]](X, y))
    assert {name: report[name].value for name in case["expected"]} == {
        name: pytest.approx(expected["value"], abs=expected["tolerance"], rel=0)
        for name, expected in case["expected"].items()
    }
