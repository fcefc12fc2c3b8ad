"""One dataset in every format gives the same values, and what is in doubt is asked."""

import bz2
import datetime
import gzip
import io
import pickle
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import measurand as ms
from measurand.inputs import tables
from tests.io.answers import get_answers

X = np.array([[1.5, 7.25], [2.5, 0], [0, 8.25], [5.5, 4.5], [4.5, 5.25], [6.5, 3.5]])
Y = ["dry", "dry", "dry", "wet", "wet", "wet"]
NAMES = [f"s{n}" for n in range(6)]
FRAME = pd.DataFrame(X, NAMES, ["depth", "salt"]).assign(state=Y)
BODY = FRAME.to_csv(index=False, header=False)
TRANSPOSED = FRAME.T.to_csv(sep="\t", index_label="gene")
FEATURES_TRANSPOSED = FRAME.T[:2].to_csv(sep="\t", index_label="gene")
ARFF = "% plots\n@RELATION my plots\n@attribute 'depth' numeric\n@attribute salt integer\n"
ARFF += "@attribute state{dry, 'wet'}\n@data\n"
KEEL = "@relation a\n@attribute state {dry,wet}\n@attribute depth real [0, 6.5]\n"
KEEL += "@attribute salt real[0,9]\n@attribute plot {a,b}\n@inputs depth, salt\n@outputs state\n"
KEEL += "@data\n" + "".join(f"{y}, {a}, {b}, a\n" for (a, b), y in zip(X, Y, strict=True))
SPARSE_ARFF = ARFF + "{0 1.5,1 7.25}\n{0 2.5}\n{1 8.25}\n"
SPARSE_ARFF += "".join(f"{{0 {a}, 1 {b}, 2 wet}}\n" for a, b in X[3:])
LIBSVM = "# plots\n-1 1:1.5 2:7.25\n-1 1:2.5\n-1 2:8.25\n"
LIBSVM += "".join(f"+1 1:{a} 2:{b}\n" for a, b in X[3:])
GCT = "#1.2\n2\t6\n" + FRAME.T[:2].set_index([["depth", "salt"], ["na", "na"]]).to_csv(sep="\t")
GCT_3 = "#1.3\n2\t6\t0\t2\n" + FRAME.assign(batch="b").T.iloc[[3, 2, 0, 1]].to_csv(sep="\t")
LABELS = "\n".join(Y)


def save_to_bytes(save, *arrays, **named):
    save(buffer := io.BytesIO(), *arrays, **named)
    return buffer.getvalue()


def save_matlab(**arrays):
    return save_to_bytes(scipy.io.savemat, arrays)


def read_data(path, task="classification", **options):
    return ms.read_dataset(path, task=task, **options)


def assert_expected_dataset(data):
    assert np.array_equal(data.raw, X)
    assert data.y.tolist() == [0, 0, 0, 1, 1, 1]


CODES = np.array([1, 1, 1, 2, 2, 2])
FILES = {
    "a.arff": (ARFF + BODY, {}),
    "a.arff.gz": (gzip.compress((ARFF + BODY).encode()), {"target": "STATE"}),
    "keel.dat": (KEEL, {}),
    "sparse.arff": (SPARSE_ARFF, {}),
    "libsvm": (LIBSVM, {}),
    "libsvm.bz2": (bz2.compress(LIBSVM.encode()), {}),
    "a.mat": (save_matlab(X=X, Y=CODES[:, None], order=np.arange(6)), {}),
    "transposed.mat": (save_matlab(fea=X.T, gnd=CODES), {}),
    "cells.mat": (save_matlab(data=sparse.csc_array(X), kinds=np.array(Y, object)), {}),
    "chars.mat": (save_matlab(data=X, kinds=np.array(Y)), {}),
    "a.npz": (save_to_bytes(np.savez, X, Y, names=["depth", "salt"]), {}),
    "two.npz": (save_to_bytes(np.savez, a=X[:4], b=X, ya=Y[:4], yb=Y), {"matrix": "b"}),
    "sparse.npz": (
        save_to_bytes(sparse.save_npz, sparse.csr_array(np.c_[CODES, X])),
        {"target": 0},
    ),
    "a.npy": (save_to_bytes(np.save, np.c_[X, CODES]), {"target": -1}),
    "records.npy": (
        save_to_bytes(np.save, FRAME.to_records(False, {"state": "U3"})),
        {"target": "state"},
    ),
    "a.data": (BODY, {"header": False, "target": 2}),
    "named.data": (FRAME.to_csv(header=False), {"header": False, "target": 3, "row_names": True}),
    "transposed.tsv": (TRANSPOSED, {"target": "state"}),
    "class second.tsv": (FRAME.T.iloc[[2, 0, 1]].to_csv(sep="\t"), {"target": "state"}),
    "class on top.csv": (
        FRAME.T.iloc[[2, 0, 1]].to_csv(header=False),
        {"target": "state", "transpose": True},
    ),
    "transposed by R.txt": (
        TRANSPOSED.removeprefix("gene\t"),
        {"target": "state", "transpose": True},
    ),
    "a.gct": (GCT_3, {"target": "state"}),
    "a.parquet": (FRAME.reset_index(names="__index_level_0__").to_parquet(), {"target": "state"}),
}


@pytest.mark.parametrize("name", FILES)
def test_formats(write_file, name):
    content, options = FILES[name]
    data = read_data(write_file(content, name), **options)
    assert_expected_dataset(data)
    assert data.notes[0].startswith(f"Read {name} (")
    assert "6 rows, 2 feature(s)" in data.notes[0]


SHUFFLED = FRAME.state.iloc[[3, 0, 4, 1, 5, 2]]
WITH_IDS = FRAME.drop(columns="state").assign(id=[5, 3, 9, 1, 7, 2]).to_csv(index=False)


@pytest.mark.parametrize(
    ("name", "content", "labels_name", "labels", "options"),
    [
        ("a.npy", save_to_bytes(np.save, X), "y.npy", save_to_bytes(np.save, Y), {}),
        ("a.npy", save_to_bytes(np.save, X.T), "y.txt", LABELS, {}),
        ("a.npy", save_to_bytes(np.save, X), "y.csv", f"state\n{LABELS}\n", {}),
        ("a.npy", save_to_bytes(np.save, X), "y.csv", FRAME.to_csv(), {"target": "state"}),
        ("a.gct", GCT, "y.cls", "6 2 1\n# dry wet\n0 0 0 1 1 1\n", {}),
        ("a.gct", GCT, "y.csv", "My samples\n\n" + SHUFFLED.to_csv(), {}),
        ("a.tsv", FEATURES_TRANSPOSED, "y.csv", SHUFFLED.to_csv(header=False), {"transpose": True}),
        ("a.csv", WITH_IDS, "y.csv", "id,y\n1,b\n2,b\n3,a\n5,a\n7,b\n9,a\n", {"drop": "id"}),
    ],
    ids=range(8),
)
def test_labels_from_a_second_file(write_file, name, content, labels_name, labels, options):
    assert_expected_dataset(
        read_data(write_file(content, name), labels=write_file(labels, labels_name), **options)
    )


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("state\n" + LABELS[4:], "5 labels, but the data has 6"),
        (SHUFFLED[1:].to_csv(), "no label for 's3'"),
        (SHUFFLED.to_csv() + "s0,wet\n", "'s0' more than once"),
        (FRAME.to_csv(), 'give target="state"'),
    ],
    ids=range(4),
)
def test_labels_that_do_not_fit(write_file, labels, cause):
    with pytest.raises(ms.InputError, match=cause):
        read_data(write_file(GCT, "a.gct"), labels=write_file(labels, "y.csv"))


WHOLE = "a;b;state\n950;1;dry\n820;2;dry\n640;4;dry\n1.300;3;wet\n2.150;2;wet\n12.000;1;wet\n"
COUNTS = "gene\tChr\t" + "\t".join(NAMES) + "\n"
COUNTS += "".join(line.replace("\t", "\tc1\t", 1) for line in TRANSPOSED.splitlines(True)[1:])
TABLE = FRAME.to_csv()


@pytest.mark.parametrize(
    ("content", "options", "answer"),
    [
        (BODY, {"target": "dry"}, {"header": False, "target": 2}),
        (BODY, {"target": -1}, {"header": False}),
        (TABLE.replace("dry", "Dry", 1), {}, {"merge": ["state"]}),
        (
            TABLE.replace("dry", "0").replace("wet", "1.0", 1).replace("wet", "1"),
            {},
            {"merge": ["state"]},
        ),
        (TABLE + "Total,20.5,28.75,\n", {}, {"footer": 1}),
        (TABLE + "alle,20.5,28.75,\n", {}, {"footer": 1}),
        (TABLE + "Mean,3.4,4.8,\nSD,2.5,2.9,\n", {}, {"footer": 2}),
        (FRAME.assign(day=["1-Mar", "2-Mar"] * 3).to_csv(), {}, {"drop": ["day"]}),
        (FRAME.assign(day=["01/02/2024", "02/02/2024"] * 3).to_csv(), {}, {"time": "day"}),
        (COUNTS, {}, {"drop": ["Chr"]}),
    ],
    ids=range(10),
)
def test_ambiguous_file_advice_gives_the_clean_result(write_file, content, options, answer):
    options = {"target": "state"} | options
    with pytest.raises(ms.InputError) as error_info:
        read_data(write_file(content), **options)
    assert "--" not in str(error_info.value)
    assert next(iter(answer.items())) == error_info.value.ways_out[0][:2]
    assert_expected_dataset(read_data("data.csv", **options | answer))


@pytest.mark.parametrize(
    ("content", "mark"),
    [
        (WHOLE, "point"),
        (WHOLE.replace(";", "\t"), "point"),
        (WHOLE.replace(";", "\t").replace(".", ","), "comma"),
        (WHOLE.replace(".", " "), "space"),
    ],
)
def test_thousands(write_file, content, mark):
    with pytest.raises(ms.InputError, match=f'thousands="{mark}"'):
        read_data(write_file(content), target="state")
    data = read_data("data.csv", target="state", thousands=mark)
    assert data.raw[:, 0].tolist() == [950, 820, 640, 1300, 2150, 12000]


def test_total_on_top_is_asked_about(write_file):
    with pytest.raises(ms.InputError, match="'Total' seems to sum up the lines below"):
        read_data(
            write_file(TABLE.replace("s0", "Total") + TABLE.split("\n", 1)[1]), target="state"
        )


def test_first_row_may_span_lines(write_file):
    path = write_file('"a\nb",' + BODY.replace("\n", "\nc,").removesuffix("c,"))
    assert_expected_dataset(read_data(path, target=-1, header=False, drop=0))


def test_three_decimals_are_no_thousands(write_file):
    text = FRAME.assign(depth=X[:, 0] + 1, salt=X[:, 1] + 1).to_csv(float_format="%.3f")
    assert np.array_equal(read_data(write_file(text), target="state").raw, X + 1)


def test_categories_and_names_stay_as_written(write_file):
    path = write_file(",site,code\n01,1,1.1\n1,01,1.1\n1.0,1,1.10\nNA,01,1.10\n2,1,1.2\n3,1,1.2\n")
    for categorical in ["site"], ["site", "code"]:
        data = read_data(path, target="code", categorical=categorical)
        assert data.classes == ("1.1", "1.10", "1.2")
        assert data.levels == {0: ["01", "1"]}
        assert list(data.row_names) == ["01", "1", "1.0", "NA", "2", "3"]


def test_keep_preserves_case_variants(write_file):
    path = write_file(FRAME.assign(gene=["AA", "Aa", "aa"] * 2).to_csv())
    assert read_data(path, target="state", keep="gene").levels == {2: ["AA", "Aa", "aa"]}


def test_target_name_identifies_a_numeric_header(write_file):
    assert_expected_dataset(read_data(write_file(f"400.5,401.0,state\n{BODY}"), target="state"))


def test_table_of_words_without_a_header_loses_no_row(write_file):
    path = write_file("low,big,bad\nlow,small,bad\nhigh,big,good\nhigh,small,good\nlow,big,good\n")
    with pytest.raises(ms.InputError, match="header=False"):
        read_data(path, target="good")
    assert read_data(path, target=-1, header=False).n_rows == 5


def test_arff_missing_values_and_categories(write_file):
    text = ARFF.replace("@data", "@attribute site {1,2}\n@data") + BODY.replace("\n", ",1\n")
    path = write_file(text.replace("wet,1", "wet,2", 1) + "1,1,dry,?\n")
    with pytest.raises(ms.InputError, match=r'target="site".*target="state".*target=-1'):
        read_data(path)
    data = read_data(path, target="state", missing="drop")
    assert (data.n_rows, data.levels) == (6, {2: ["1", "2"]})


@pytest.mark.parametrize("name", ["a.arff", "a.svm", "a.mat", "a.npz"])
def test_sparse_formats_stay_sparse(write_file, monkeypatch, name):
    monkeypatch.setattr(tables, "MAX_CELLS", 500_000)
    n, y = 1000, np.arange(1000) % 2
    wide = sparse.eye_array(n, format="csc")
    declared = "".join(f"@attribute x{j} real\n" for j in range(n)) + "@attribute class {0,1}\n"
    content = {
        "a.arff": f"{declared}@data\n" + "".join(f"{{{j} 1,{n} {y[j]}}}\n" for j in range(n)),
        "a.svm": "".join(f"{y[j]} {j + 1}:1\n" for j in range(n)),
        "a.mat": save_matlab(X=wide, y=y),
        "a.npz": save_to_bytes(sparse.save_npz, sparse.hstack([wide, y[:, None]], "csr")),
    }
    data = read_data(write_file(content[name], name), target=-1 if name == "a.npz" else None)
    assert data.is_sparse
    assert (data.n_features, data.y.tolist()) == (n, y.tolist())


def test_only_number_in_arff_is_the_target_of_a_regression(write_file):
    header = "@attribute day date\n@attribute site {a,b}\n@attribute size real\n@data\n"
    path = write_file(header + "2020-01-01,a,1\n2020-01-01,b,2\n2020-01-02,a,5\n")
    assert read_data(path, "regression", drop="day", normalize=False).y.tolist() == [1, 2, 5]


def test_parquet_keeps_categories_of_numbers():
    FRAME.assign(site=pd.Categorical([3, 1, 2] * 2)).to_parquet("a.parquet")
    assert read_data("a.parquet", target="state").levels == {2: [1, 2, 3]}


def test_workbook_with_commas_in_text_and_with_dates():
    FRAME.assign(sites=["1,2", "none", "all"] * 2, day=datetime.date(2024, 3, 1)).to_excel("a.xlsx")
    with pytest.raises(ms.InputError, match="'day' holds dates"):
        read_data("a.xlsx", target="state")
    assert_expected_dataset(read_data("a.xlsx", target="state", drop="sites,day"))
    assert read_data("a.xlsx", target="state", drop="day").levels == {2: ["1,2", "all", "none"]}


class TouchesFileOnUnpickling:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


OBJECTS = np.array([[TouchesFileOnUnpickling()] * 2] * 6)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pkl", pickle.dumps(TouchesFileOnUnpickling()), "a pickle"),
        ("a.npy", pickle.dumps(TouchesFileOnUnpickling()), "cannot be read as a NumPy array"),
        ("a.npy", save_to_bytes(np.save, OBJECTS), "Python objects"),
        ("a.npz", save_to_bytes(np.savez, X=OBJECTS, y=CODES), "Python objects"),
        ("a.npz", save_to_bytes(np.savez, a=X, b=X, y=CODES), 'matrix="a".*matrix="b"'),
        ("a.npz", save_to_bytes(np.savez, X=X, a=Y, b=CODES), 'target="a".*target="b"'),
        ("a.h5ad", b"\x89HDF", "HDF5"),
        ("a.rds", b"\x1f\x8b", "R data"),
        ("a.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM", "MATLAB 7.3"),
        ("a.mat", b"", "cannot be read as a MATLAB"),
        ("a.xlsx", b"", "cannot be read as a workbook"),
        ("a.xlsx", save_to_bytes(openpyxl.Workbook().save), "is empty"),
        ("a.csv.gz", gzip.compress(BODY.encode())[:-12], "cannot be read as a .gz"),
        ("a.arff", ARFF + BODY + "1,2,damp\n", "damp.*line 13"),
        ("a.gct", GCT.rsplit("salt", 1)[0], "announces 2 features"),
        ("a.svm", LIBSVM + "1 2:x\n", "cannot be read as LIBSVM"),
    ],
    ids=range(16),
)
def test_error_names_the_format_and_nothing_is_unpickled(write_file, name, content, cause):
    with pytest.raises(ms.InputError, match=cause):
        read_data(write_file(content, name))
    assert not Path("unpickled").exists()


def test_feature_that_repeats_is_named(write_file):
    with pytest.raises(ms.InputError, match="these repeat: 'depth'"):
        read_data(write_file(TRANSPOSED.replace("salt", "depth")), target="state", transpose=True)


def test_compressed_file_past_the_limit_is_refused_without_loading_it(write_file, monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELLS", 30_000_000)
    path = write_file(gzip.compress(b"0,1,0,1\n" * 1_000_000, 1) * 25, "a.csv.gz")  # 200 MB
    tracemalloc.start()
    try:
        with pytest.raises(ms.InputError, match="limit of 30,000,000 cells"):
            read_data(path, target=0)
        assert tracemalloc.get_traced_memory()[1] < 80e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat", "a.parquet", "a.arff"])
def test_other_formats_are_refused_by_the_size_that_they_state(write_file, monkeypatch, name):
    monkeypatch.setattr(tables, "MAX_CELLS", 10)
    for loader in (
        "numpy.load",
        "measurand.io.formats.matlab.loadmat",
        "pandas.read_parquet",
        "arff.load",
    ):
        monkeypatch.setattr(loader, None)
    with pytest.raises(ms.InputError, match=r"limit (is|of) 10 cells"):
        read_data(write_file(FILES[name][0], name), **FILES[name][1])


def test_stray_cell_far_from_the_table_is_refused_before_the_sheet_is_loaded():
    book = openpyxl.Workbook()
    book.active.append(["x", "y"])
    book.active["XFD1048576"] = " "  # as a rectangle, this is 550 GB
    book.save("a.xlsx")
    with pytest.raises(ms.InputError, match="row 1,048,576 and column 16,384, but only 3 cells"):
        read_data("a.xlsx", target="y")


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_typeset_minus_is_a_minus_in_numbers_alone(write_file, style):
    frame = pd.DataFrame(
        {"-10log(p)": [-1.5, 2e-9, -3e-7, 4], "CD4-1": [-1, 5, 2, 0], "y": [*"aabb"]}
    )
    text = frame.to_csv(index=False, **style).replace("-", "\N{MINUS SIGN}")
    data = ms.read_dataset(write_file(text), "y", task="classification")
    assert data.X.tolist() == ms.ClassificationData(frame.iloc[:, :2], frame.y).X.tolist()
    assert list(data.column_names) == ["\u221210log(p)", "CD4\u22121"]


TWELVE_ROWS = pd.DataFrame({"dose": np.arange(12) % 5 / 2, "state": np.repeat(["dry", "wet"], 6)})


@pytest.mark.parametrize("numbers", [np.arange(1, 13), np.arange(12) * 3 + 5])
def test_row_numbers_without_a_header_are_a_question(write_file, numbers):
    path, options = (
        write_file(TWELVE_ROWS.set_axis(numbers).to_csv(header=False)),
        {"header": False},
    )
    with pytest.raises(ms.InputError, match="row_names=True"):
        read_data(path, target=-1, **options)
    for answer, n_features in ({"row_names": True}, 1), ({"row_names": False}, 2), ({"drop": 0}, 1):
        assert read_data(path, target=-1, **options | answer).n_features == n_features


@pytest.mark.parametrize("name", ["X", "X.1", "No.", "S.No", "row"])
def test_row_numbers_with_gaps_and_in_any_order_are_a_question(write_file, name):
    path = write_file(TWELVE_ROWS.assign(**{name: np.arange(12) * 7 % 23}).to_csv())
    with pytest.raises(ms.InputError, match="looks like an identifier"):
        read_data(path, target="state")
    assert read_data(path, target="state", keep=name).n_features == 2


def test_header_of_savetxt():
    np.savetxt("a.txt", np.c_[TWELVE_ROWS.dose, np.arange(12) // 6], header="dose state")
    assert list(read_data("a.txt", target="state").column_names) == ["dose"]


def test_symbol_among_numbers_may_mark_a_missing_value(write_file):
    path = write_file(TWELVE_ROWS.to_csv(index=False).replace("1.5", ".", 1))
    with pytest.raises(ms.InputError, match=r"na=\['\.'\]"):
        read_data(path, target="state")
    assert read_data(path, target="state", na=".", missing="drop").n_rows == 11


def test_struct_is_named():
    from scipy.io import savemat

    savemat("a.mat", {"trial": {"X": np.eye(4), "y": [0, 0, 1, 1]}})
    with pytest.raises(ms.InputError, match="struct 'trial'"):
        read_data("a.mat")


GEO = '!Series_title\t"Plots"\n\n!Sample_title\t' + "\t".join(f'"plot {n}"' for n in NAMES) + "\n"
# The characteristics of the first sample are in another order.
GEO += '!Sample_characteristics_ch1\t"state: dry"' + '\t"site: bay"' * 5 + "\n"
GEO += '!Sample_characteristics_ch1\t"site: bay"' + "".join(f'\t"state: {y}"' for y in Y[1:]) + "\n"
GEO += "!series_matrix_table_begin\n" + FRAME.T[:2].to_csv(
    sep="\t", index_label="ID_REF", quoting=2
)
GEO += "!series_matrix_table_end\n"
ORANGE = "plot\tdepth\tsalt\tstate\ns\tc\tcontinuous\td\nmeta\t\t\tclass\n" + FRAME.to_csv(
    sep="\t", header=False
)
MEKA = "@relation 'plots: -C -2'\n" + ARFF.split("\n", 2)[2].replace(
    "@data", "@attribute mud {0,1}\n@data"
)


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("GSE1_series_matrix.txt.gz", gzip.compress(GEO.encode()), {"target": "state"}),
        ("geo.txt", GEO.replace("\n", "\r\n"), {"target": "State"}),
        ("a.tab", ORANGE, {}),
        (
            "meka.arff",
            MEKA + BODY.replace("wet", "wet,1").replace("dry", "dry,0"),
            {"target": "state"},
        ),
        (
            "comments.arff",
            ARFF.replace("numeric", "numeric % m") + BODY.replace("\n", " % a, b\n"),
            {},
        ),
        ("tabs.arff", ARFF + BODY.replace(",", "\t"), {"target": -1}),
        ("sparse.arff", SPARSE_ARFF, {"target": -1}),
        ("money.csv", FRAME.assign(salt=FRAME.salt.map("${} ".format)).to_csv(), {"target": -1}),
        ("percent.csv", FRAME.assign(salt=FRAME.salt.map("{}%".format)).to_csv(), {"target": -1}),
        ("empty.csv", FRAME.assign(ph=None).to_csv(), {"target": "state", "missing": "impute"}),
        (
            "flags.csv",
            FRAME.assign(a="P", b="A").to_csv().replace(",b\n", ",a\n"),
            {"target": "state", "drop": "a"},
        ),
    ],
    ids=range(11),
)
def test_format_variants(write_file, name, content, options):
    assert_expected_dataset(read_data(write_file(content, name), **options))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("geo.txt", GEO, ["state"]),
        (
            "a.mat",
            save_matlab(spectra=X.T, wavelength=[900.5, 950], octane=CODES),
            ["wavelength", "octane"],
        ),
        (
            "a.arff",
            ARFF.replace("salt", "ill") + "1,0,dry\n2,1,dry\n3,0,wet\n",
            ["state", "ill", -1],
        ),
    ],
    ids=range(3),
)
def test_target_is_never_guessed(write_file, name, content, expected):
    assert [
        answer["target"] for answer in get_answers(read_data, write_file(content, name))
    ] == expected


def test_cls_numbers_that_tools_assign_differently_are_refused(write_file):
    labels = write_file("6 2 1\n# dry wet\n1 1 1 0 0 0\n", "y.cls")
    with pytest.raises(ms.InputError, match="GSEA"):
        read_data(write_file(GCT, "a.gct"), labels=labels)


def test_numbers_with_a_unit_require_an_option(write_file):
    path = write_file(FRAME.assign(salt=FRAME.salt.map("{} mg".format)).to_csv())
    assert get_answers(read_data, path, target="state") == [
        {"numeric": ["salt"]},
        {"categorical": ["salt"]},
    ]
    assert_expected_dataset(read_data(path, target="state", numeric="salt"))
    write_file(path.read_text().replace("4.5 mg", "4.5 g"))
    with pytest.raises(ms.InputError, match="mixes the units 'g', 'mg'"):
        read_data(path, target="state", numeric="salt")


def test_all_faulty_columns_are_reported_at_once(write_file):
    faulty = {
        "PassengerId": range(12),
        "Name": [f"person {letter}" for letter in "abcdefghijkl"],
        "Ticket": ["A/5", *map(str, range(100, 111))],
        "day": ["2024-03-01", "2024-03-02"] * 6,
        "Sample Number": np.arange(12) // 2 + 3,
    }
    path = write_file(TWELVE_ROWS.assign(**faulty, age=[None, *range(20, 31)]).to_csv(index=False))
    answers = get_answers(read_data, path, target="state")
    assert set(faulty) in [set(answer.get("drop", ())) for answer in answers]
    assert {"missing": "impute"} in answers


@pytest.mark.parametrize("last", [3, 2**23])
def test_libsvm_features_keep_their_numbers_and_memory_follows_the_entries(write_file, last):
    path = write_file(
        "".join(f"{n % 2} 1:{n} 2:{n % 2 + 1} {last}:{n % 3}\n" for n in range(8)), "a.svm"
    )
    read_data(path)  # imports
    tracemalloc.start()
    try:
        data = read_data(path)
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
    assert (list(data.column_names), data.n_features) == ([1, 2, last], last)
    assert list(read_data(path, drop=2).column_names) == [1, last]


def test_sparse_matrix_past_the_limit_is_refused_before_indexing(write_file):
    wide = sparse.coo_array(([1.0, 2], ([0, 1], [0, 2 * 10**9])))
    with pytest.raises(ms.InputError, match="100,000,000 of each"):
        read_data(write_file(save_to_bytes(sparse.save_npz, wide), "a.npz"), target=0)


def test_stray_cell_of_an_ods_file_is_refused_before_loading():
    cell = '<table:table-cell office:value-type="float" office:value="1"/>'
    row = "<table:table-row {}>{}</table:table-row>".format
    rows = [
        row("", cell * 2),
        row('table:number-rows-repeated="999998"', "<table:table-cell/>"),
        row("", f'<table:table-cell table:number-columns-repeated="90"/>{cell}'),
    ]
    with zipfile.ZipFile("a.ods", "w") as archive:
        archive.writestr(
            "content.xml", f'<table:table table:name="S">{"".join(rows)}</table:table>'
        )
    with pytest.raises(
        ms.InputError, match="'S' reaches to row 1,000,000 and column 91, but only 3"
    ):
        read_data("a.ods", target="y")


@pytest.mark.parametrize(("lines", "count"), [(",cm,g/l,\n", 1), ("s,c,c,d\nm,,,c\n", 2)])
def test_lines_of_units_or_types_require_an_option(write_file, lines, count):
    path = write_file(TABLE.replace("\n", f"\n{lines}", 1))
    assert get_answers(read_data, path, target="state") == [{"subheader": count}]
    assert_expected_dataset(read_data(path, target="state", subheader=count))


def test_accounting_negatives(write_file):
    data = read_data(write_file("fee,y\n$5.00,a\n($1.50),a\n$7.25,b\n"), target="y")
    assert data.raw.ravel().tolist() == [5, -1.5, 7.25]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("subject", [f"S{n // 2}" for n in range(12)]),
        ("MRN", np.arange(12) // 2),
        ("Case No.", [5, *range(5, 16)]),
    ],
)
def test_identifier_with_repeats_requires_an_option(write_file, name, cells):
    path = write_file(TWELVE_ROWS.assign(**{name: cells}).to_csv(index=False))
    assert get_answers(read_data, path, target="state")[:2] == [{"groups": name}, {"drop": [name]}]
