"""Reference values from pyhard, pycol, deslib, scikit-learn, and the definitions on tied rows."""

import json
from pathlib import Path

import numpy as np
import pytest

import measurand as ms

CASES = json.loads((Path(__file__).parents[1] / "reference" / "hardness.json").read_text("utf-8"))
# Their values per class and per row are tested with the published measures.
PUBLISHED = ("n1", "n2", "n3", "f2", "f3", "s2")


@pytest.mark.parametrize(
    ("case", "entry"),
    [
        pytest.param(case, entry, id=f"{case['name']}-{entry['measure']}-{entry['options']}")
        for case in CASES
        for entry in case["expected"]
        if entry["measure"] not in PUBLISHED
    ],
)
def test_matches_reference_value(case, entry):
    options = dict(entry["options"])
    if case["task"] == "regression":
        data = ms.RegressionData(case["X"], case["y"])
    else:
        data = ms.ClassificationData(case["X"], case["y"], metric=options.pop("metric", "gower"))
    result = ms.evaluate(entry["measure"], data, **options)
    for name in "value", "per_row", "per_class":
        if entry[name] is not None:
            expected = np.array(entry[name], float)
            np.testing.assert_allclose(getattr(result, name), expected, 0, entry["tolerance"])
