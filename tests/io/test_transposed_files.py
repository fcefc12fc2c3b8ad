"""A table with a feature in each line gives the dataset of its transpose."""

import numpy as np
import pandas as pd
import pytest

import measurand as ms

VALUES = np.random.default_rng(0).normal(size=(6, 150)).round(4)
SAMPLES = (
    pd.DataFrame(VALUES, list("uvwxyz")).add_prefix("g").assign(state=["dry"] * 3 + ["wet"] * 3)
)


def insert_column(name, cells):
    frame = SAMPLES.copy()
    frame.insert(90, name, cells)
    return frame


CASES = {
    "class last": (SAMPLES, {}),
    "class first": (SAMPLES.iloc[:, ::-1], {}),
    "class in the middle": (
        insert_column("kind", SAMPLES.state).iloc[:, :-1].rename(columns={"kind": "state"}),
        {},
    ),
    "codes": (insert_column("soil", ["1.1", "1.10"] * 3), {"categorical": "soil"}),
    "words": (insert_column("soil", list("ababab")), {}),
    "a gene named NA": (SAMPLES.rename(columns={"g90": "NA"}), {}),
    "a dropped gene": (SAMPLES, {"drop": "g80"}),
}


def describe_dataset(path, **options):
    data = ms.read_dataset(path, "state", task="classification", **options)
    return (
        list(data.column_names),
        list(data.row_names),
        data.X.tolist(),
        data.y.tolist(),
        data.levels,
    )


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize("case", CASES)
def test_transposed_table_gives_the_same_dataset(write_file, case, suffix):
    frame, options = CASES[case]
    (frame.T.to_csv if suffix == ".csv" else frame.T.to_excel)(path := f"transposed{suffix}")
    expected = describe_dataset(write_file(frame.to_csv()), **options)
    assert describe_dataset(path, transpose=True, **options) == expected
    assert describe_dataset(path, **options) == expected


def test_decimal_commas_and_annotations(write_file):
    table = SAMPLES.T.map(lambda cell: str(cell).replace(".", ","))
    table.insert(0, "probe", table.index)
    text = table.assign(chr="X").set_axis(["symbol"] * 151).to_csv(sep=";", index_label="Gene")
    expected = describe_dataset(write_file(SAMPLES.to_csv()))
    assert describe_dataset(write_file(text), transpose=True, drop="gene,chr") == expected


@pytest.mark.parametrize(
    ("replacement", "cause"), [("g3,", "these repeat: 'g3'"), ("ivy,1,2\ng90,", "Line 92 has 3")]
)
def test_invalid_line_is_named(write_file, replacement, cause):
    with pytest.raises(ms.InputError, match=cause):
        describe_dataset(
            write_file(SAMPLES.T.to_csv().replace("g90,", replacement)), transpose=True
        )
