"""Every ordinary spelling of one table gives the same frame, or a message that names the cause."""

import gzip
import importlib.util

import numpy as np
import openpyxl
import pandas as pd
import pytest

import measurand as ms
from measurand import InputError

CLEAN = "a,b,colour,y\n1.5,2,red,0\n2.5,1300,blue,1\n-3.25,4,red,0\n4.5,5,blue,1\n"
COLUMNS = {
    "a": [1.5, 2.5, -3.25, 4.5],
    "b": [2, 1300, 4, 5],
    "colour": ["red", "blue", "red", "blue"],
    "y": [0, 1, 0, 1],
}
HEADER, *ROWS = CLEAN.splitlines()
FRAME = pd.DataFrame(COLUMNS)
R_TABLE = f"{HEADER}\n" + "".join(f'"{n}",{row}\n' for n, row in enumerate(ROWS, 1))

SPELLINGS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "semicolons and decimal commas": FRAME.to_csv(sep=";", decimal=",", index=False),
    "tabs and decimal commas": FRAME.to_csv(sep="\t", decimal=",", index=False),
    "quoted decimal commas": FRAME.to_csv(decimal=",", index=False),
    "byte-order mark": f"\ufeff{CLEAN}",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n  \n\n"),
    "rows of separators": CLEAN.replace("\n", "\n,,,\n"),
    "title": f"Trial 7, second batch\n\n{CLEAN}",
    "padded title": f"Trial 7,,,\n,,,\n{CLEAN}",
    "export details": f"Exported,2024-01-05,by,hand\nRows,4\n{CLEAN}",
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": f"{HEADER}\n" + "".join(f"{row},\n" for row in ROWS),
    "trailing separator in header": CLEAN.replace("\n", ",\n", 1),
    "pandas index": FRAME.to_csv(),
    "pandas index saved twice": FRAME.reset_index(names="Unnamed: 0").to_csv(),
    "write.csv": f'"",{R_TABLE}',
    "write.table": R_TABLE.replace(",", " "),
    "write.table with commas": R_TABLE,
    "write.table with decimal commas": R_TABLE.replace(",", ";").replace(".", ","),
}


def read_data(path, **options):
    return ms.read_dataset(path, "y", task="classification", **options)


def read_columns(path, **options):
    """Return the dataset's columns, with categories and classes decoded."""
    data = read_data(path, **options)
    columns = {
        name: [data.levels[j][int(code)] for code in values] if j in data.levels else values
        for j, (name, values) in enumerate(
            zip(data.column_names, data.columns.tolist(), strict=True)
        )
    }
    return columns | {"y": [data.classes[code] for code in data.y]}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_file_variants_give_the_same_columns(write_file, spelling):
    assert read_columns(write_file(SPELLINGS[spelling])) == COLUMNS


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (CLEAN.replace("a,b", "a,a"), "these repeat: 'a'"),
        (CLEAN.replace("a,b", "a,"), "Column 2 holds values but has no name"),
        (CLEAN.replace("a,b", "b"), "header has 3 name.*4 fields"),
        (CLEAN.replace("1.5,2,", "1.5,"), "Line 2 has 3 field"),
        (CLEAN.replace("4,red", "4,9,red"), "Line 4 has 5 field"),
        (CLEAN + f"{ROWS[0]}\n" * 100 + "\n1,2,red\n", "Line 107 has 3 field"),
        (CLEAN + f"{ROWS[0]}\n" * 100 + "\n1,2,3,red,0\n", "Line 107 has 5 field"),
        (CLEAN + '1,2,red,"0\n', "quote left open"),
        (CLEAN.replace("1300", '"1,300"'), "'1,300' may mark decimals or thousands"),
        (CLEAN.replace("red", "rosé").encode("cp1252"), "encoding="),
        (CLEAN.encode("utf-16-le"), "NUL"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_invalid_file_error_names_the_cause(write_file, content, cause):
    with pytest.raises(InputError, match=cause):
        read_columns(write_file(content))


def test_options_resolve_ambiguity(write_file):
    assert read_columns(write_file("a\ty\n1,300\t0\n2,500\t1\n"), decimal_comma=True)["a"] == [
        1.3,
        2.5,
    ]
    assert read_columns(write_file(CLEAN.encode("utf-16")), encoding="utf-16") == COLUMNS
    assert read_columns(write_file(CLEAN.replace(",", ":")), separator=":") == COLUMNS


def test_missing_value_markers(write_file):
    path = write_file("a,region,y\n1,None,0\n,NA,1\n2,EU,1\n3,NA,0\n")
    assert read_columns(path, missing="drop")["region"] == ["None", "EU"]
    assert read_columns(path, missing="drop", na="-")["region"] == ["None", "EU", "NA"]


def test_title_and_row_names_are_noted(write_file):
    data = read_data(write_file("My title\n,a,y\nann,1,0\nbob,2,1\n"))
    assert list(data.row_names) == ["ann", "bob"]
    assert "with row names" in data.notes[0]
    assert "'My title'" in data.notes[1]


@pytest.mark.parametrize("late", ["NA", "007", "1.10", " e\u0301 "])
@pytest.mark.parametrize("prefix", ["", "r"])
def test_row_name_below_the_first_rows_stays_as_written(write_file, prefix, late):
    names = [f"{prefix}{index}" for index in range(99)]
    frame = pd.concat([FRAME] * 25).set_axis([*names, late])
    data = read_data(write_file(frame.to_csv()))
    assert list(data.row_names) == [*names, late.replace(" e\u0301 ", "é")]


@pytest.mark.parametrize("late", ['"4,5"', "\N{MINUS SIGN}4"])
def test_number_format_may_appear_below_the_first_rows(write_file, late):
    text = "a,y\n" + "1,0\n2,1\n" * 50 + f"{late},1\n"
    assert read_columns(write_file(text))["a"][-1] == (4.5 if "," in late else -4)


def test_gzip_and_parquet(write_file):
    assert read_columns(write_file(gzip.compress(CLEAN.encode()), "data.csv.gz")) == COLUMNS
    FRAME.set_axis([7, 9, 8, 1]).to_parquet("data.PARQUET")
    assert read_columns("data.PARQUET") == COLUMNS


def test_workbook():
    book = openpyxl.Workbook()
    for row in [["Trial 7"], [], [None, *COLUMNS], *FRAME.itertuples()]:
        book.active.append(list(row))
    other = book.create_sheet("other")
    other.append([2024, "y"])
    other.append([0.1 + 0.7, True])
    other.append([2, False])
    book.save("data.xlsx")
    with pytest.raises(InputError, match=r'7 x 5, give sheet="Sheet".*3 x 2, give sheet="other"'):
        read_columns("data.xlsx")
    assert read_columns("data.xlsx", sheet="Sheet") == COLUMNS
    assert read_columns("data.xlsx", sheet="other") == {
        "2024": [0.1 + 0.7, 2],
        "y": ["True", "False"],
    }
    with pytest.raises(InputError, match="Did you mean 'other'"):
        read_columns("data.xlsx", sheet="othre")


@pytest.mark.parametrize(("name", "extra"), [("a.xlsx", "excel"), ("a.parquet", "parquet")])
def test_missing_extra_is_named(write_file, monkeypatch, name, extra):
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    with pytest.raises(InputError, match=f"'{extra}': pip install"):
        read_columns(write_file("", name))


def test_wide_table_is_parsed_once_and_no_numeric_column_is_touched(monkeypatch):
    values = np.random.default_rng(0).normal(size=(8, 20_000)).round(6)
    pd.DataFrame(values).add_prefix("g").assign(y=list("abababab")).to_csv("wide.csv")
    calls = []

    def record_calls(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(name) or original(*a, **k))

    record_calls(pd, "read_csv")
    record_calls(pd.DataFrame, "_ixs")
    data = read_data("wide.csv")
    assert calls.count("read_csv") == 1
    assert 0 < calls.count("_ixs") < 100
    assert np.array_equal(data.raw, values)
