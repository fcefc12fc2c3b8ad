import csv
import json

import numpy as np
import pandas as pd
import pytest

import measurand as ms

SETS = [[0, 1, 2], [0, 1, 2, 3], [0, 1, 2, 3, 4]]
LISTS = "0,1,2\n0,1,2,3\n0,1,2,3,4\n"
NAMES = list("abcdefghij")
NAME_LISTS = "a,b,c\na,b,c,d\na,b,c,d,e\n"
NAME_SETS = [NAMES[:3], NAMES[:4], NAMES[:5]]
MASKS = pd.DataFrame([[int(j in selected) for j in range(10)] for selected in SETS], columns=NAMES)
SIMILARITY = 0.92 ** abs(np.subtract.outer(range(10), range(10)))
LABELLED = pd.DataFrame(SIMILARITY, NAMES, NAMES)
PADDED = pd.DataFrame(list(map(pd.Series, SETS)))
JACCARD = (3 / 4 + 3 / 5 + 4 / 5) / 3
HAMMING = (9 + 8 + 9) / 30

FILE_VARIANTS = {
    "masks": MASKS.to_csv(index=False),
    "bare masks": MASKS.to_csv(index=False, header=False),
    "masks with row names": MASKS.to_csv(),
    "masks with a run column": MASKS.to_csv(index_label="run"),
    "masks with numbered rows only": MASKS.to_csv(header=False),
    "masks with named rows only": MASKS.set_axis(["x", "y", "z"]).to_csv(header=False),
    "masks with numbered columns": MASKS.set_axis(range(10), axis=1).to_csv(index=False),
    "masks with numbers as names": MASKS.set_axis(range(70, 80), axis=1).to_csv(index=False),
    "masks from write.table": MASKS.astype(bool).to_csv(sep=" ", index_label=False).upper(),
    "masks from savetxt": MASKS.astype(float).to_csv(
        sep=" ", float_format="%.18e", index=False, header=False
    ),
    "masks with a title": "\ufeffLasso\r\n\r\n" + MASKS.to_csv(sep=";", lineterminator="\r\n"),
    "masks with trailing separators": MASKS.to_csv(index=False).replace("\n", ",\n\n"),
    "masks as JSON": MASKS.astype(bool).to_json(orient="values"),
    "indices": LISTS,
    "indices with spaces": LISTS.replace(",", "  "),
    "indices from pandas": PADDED.to_csv(),
    "indices as Python prints them": "\n".join(map(str, SETS)),
    "indices as JSON": json.dumps(SETS, indent=1),
    "names": NAME_LISTS,
    "names with spaces": NAME_LISTS.replace("a", "mean radius").replace(",", "\t"),
    "names padded by R": '"","V1","V2","V3","V4","V5"\n1,a,b,c,NA,NA\n2,a,b,c,d,NA\n3,a,b,c,d,e\n',
    "names after run labels": "run1,a,b,c\nrun2,a,b,c,d\nrun3,a,b,c,d,e\n",
    "names in one field": pd.DataFrame({"kept": [NAMES[:3], NAMES[:4], NAMES[:5]]}).to_csv(),
    "names in the only field": pd.DataFrame({"kept": NAME_SETS}).to_csv(index=False),
    "names in a quoted field": '"a,b,c"\n"a,b,c,d"\n"a,b,c,d,e"\n',
    "names beside a run column": 'run,kept\n1,"a,b,c"\n2,"a,b,c,d"\n3,"a,b,c,d,e"\n',
    "names after a colon": "lasso: a, b, c\nrandom forest: a, b, c, d\nsvm: a, b, c, d, e\n",
    "names after a colon without a space": "run1:a,b,c\nrun2:a,b,c,d\nrun3:a,b,c,d,e\n",
    "names after caret's labels": "Fold1.Rep1,a,b,c\nFold2.Rep1,a,b,c,d\nFold1.Rep2,a,b,c,d,e\n",
    "names with brackets and quotes": NAME_LISTS.replace("b", "3'UTR").replace("c", "log(x[1])"),
    "names that resemble run labels": NAME_LISTS.replace("a", "seed"),
    "names as NumPy wraps them": "\n".join(np.array2string(np.array(s), 12) for s in NAME_SETS),
    "names as NumPy scalars": "\n".join(str(list(np.array(s))) for s in NAME_SETS),
    "names as R deparses them": 'c("a", "b", "c")\nc("a", "b", "c", "d")\nc("a","b","c","d","e")',
    "names padded with None": "\n".join(str([*s, None]) for s in NAME_SETS),
    "names padded with null": json.dumps([[*s, None] for s in NAME_SETS]),
    "masks of T and F": MASKS.replace({0: "F", 1: "T"}).to_csv(index=False),
    "masks of yes and no": MASKS.replace({0: "no", 1: "Yes"}).to_csv(index=False),
    "masks after a colon": "".join(f"run{n}: {list(m)}\n" for n, m in MASKS.iterrows()),
}


def compute_jaccard(run_cli, path, options=""):
    return run_cli(f"stability {path} -m jaccard -f json {options}").values["jaccard"]


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_give_the_same_values(run_cli, write_file, variant):
    result = run_cli(
        "stability --n-features 10 -m jaccard,hamming -f json", write_file(FILE_VARIANTS[variant])
    )
    assert result.values == pytest.approx({"jaccard": JACCARD, "hamming": HAMMING})


def test_workbooks_and_parquet(run_cli):
    MASKS.to_excel("masks.xlsx")
    MASKS.astype(bool).to_parquet("masks.parquet")
    PADDED.to_excel("lists.xlsx", header=False, index=False)
    for path in "masks.xlsx", "masks.parquet", "lists.xlsx":
        assert compute_jaccard(run_cli, path) == pytest.approx(JACCARD)


@pytest.mark.parametrize(
    "text",
    [
        'c("a", "b")\nc("a")\ncharacter(0)',
        "a,b\nNA\na",
        "[1, 2]\n[1]\n[]\n",
    ],
)
def test_empty_runs(run_cli, write_file, text):
    assert compute_jaccard(run_cli, write_file(text)) == pytest.approx((1 / 2 + 0 + 0) / 3)


@pytest.mark.parametrize(
    ("text", "remedy", "value"),
    [
        ("0,1\n1,0\n", "--layout masks", 0),
        ("0,1\n1,0\n", "--layout indices", 1),
        ("a,b\na\n\n", "--empty-runs", 1 / 6),
        ("a,b\n\na\n", "--empty-runs", 1 / 6),
        ("a,b\na\n,\n", "--empty-runs", 1 / 6),
        ("a,b\na\n\n", "--no-empty-runs", 1 / 2),
        ("Selected features\na,b\na\n", "--header", 1 / 2),
        ("V1,V2\nV3,V4\nV3\n", "--no-header", 1 / 6),
        ("a,7\n7\n", "--layout names", 1 / 2),
        ("lasso,a,b\nforest,a\n", "--row-names", 1 / 2),
        ("lasso,a,b\nforest,a\n", "--no-row-names", 1 / 4),
        ("lasso:a,b\nforest:c,b\n", "--row-names", 1 / 3),
        ("42,1,2\n43,1,2\n44,1,2\n", "--row-names", 1),
        ("lasso\tna\ta\tb\nforest\tna\ta\n", "--layout gmt", 1 / 2),
        ('kept\n"a,b"\n"a,c"\n', "--header", 1 / 3),
        ('a,"1,2-diol"\na\n', "--layout names", 1 / 2),
        (",0,1\na,1,1\nb,1,0\nc,0,0\n", "--transpose", 1 / 2),
        ("id,V1,V2\na,1,1\nb,1,0\nc,0,0\n", "--transpose", 1 / 2),
        (",a,b,c\nlasso,1,1,0\nforest,1,0,0\n", "--no-transpose", 1 / 2),
        ("a;b,c\na\n", "--separator", None),
    ],
)
def test_ambiguous_file_error_names_the_resolving_option(run_cli, write_file, text, remedy, value):
    assert remedy in run_cli("stability", write_file(text)).error
    if value is not None:
        assert compute_jaccard(run_cli, "data.csv", remedy) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("0,1,1\n1,0\n1,1,0\n", "", "Line 2 has 2 field"),
        ("0,1,1\n1,0,2\n", "", "Column '2' holds '2'"),
        ("a,b,c\n0,1,1\n1,,0\n", "", "'b' has no value in run 2"),
        ("a,b,a\n0,1,1\n1,0,0\n", "", "repeat: 'a'"),
        ('[1] "a" "b"\n[1] "a"\n', "", "piece of a printed list"),
        ("[1] 3 4\n[1] 3\n", "", "piece of a printed list"),
        ("array([3, 4])\narray([3])\n", "", "piece of a printed list"),
        ("['a' ... 'z']\n['a']\n", "", "cut short"),
        (NAME_LISTS, "--one-based", "applies to indices"),
        (FILE_VARIANTS["masks"], "--one-based", "applies to indices"),
        (LISTS, "--sheet runs", "needs a workbook"),
        (LISTS, "--data-sheet runs", "needs a workbook"),
        (LISTS, "--data-header", "needs a file of similarities"),
        (LISTS, "--transpose-data", "needs --data"),
        (LISTS, "-m nogueira --n-features 9 --option nogueira.correction=exact", "omit --corr"),
        (NAME_LISTS, "--n-features 2", "but --n-features is 2"),
        ("0,1,1\n1,0,0\n", "--n-features 4", "the table has 3"),
        ("2,3\n2,4.5\n", "--layout indices", "whole numbers"),
        ("1,2\n2,3\n", "--n-features 3", "give --one-based"),
        (LISTS, "--one-based", "holds 0"),
        (LISTS, "-m nogueira", "give --n-features"),
        (LISTS, "-m yu --n-features 10", "give --similarity or --data"),
        (LISTS, "-m jacard", "Did you mean 'jaccard'"),
        (LISTS, "--threshold 0.5", "needs a file of similarities"),
        (LISTS, "--confidence 95", "between 0 and 1"),
        ("Exported by,me\nRows,two\n\na,b\na\n", "", "unlike the rest"),
        ("a,b\n# second try\na\n", "", "looks like a remark"),
        ("a,b,c\n1,1,\n0,0,\n1,1,\n", "--layout masks", "'c' has no value in run 1"),
        ("a,b\n", "", "at least two"),
        ("", "", "empty"),
    ],
)
def test_invalid_input_is_rejected(run_cli, write_file, text, options, message):
    assert message in run_cli(f"stability {options}", write_file(text)).error


@pytest.mark.parametrize(
    ("runs", "matrix"),
    [
        (LISTS, LABELLED.to_csv(index=False, header=False)),
        (LISTS, LABELLED.to_csv(index=False, header=False, sep=";", decimal=",")),
        (LISTS, pd.DataFrame(SIMILARITY).to_csv()),
        (LISTS, pd.DataFrame(SIMILARITY).to_csv(index=False)),
        (LISTS, pd.DataFrame(SIMILARITY, range(1, 11)).add_prefix("V").to_csv()),
        (NAME_LISTS, LABELLED.to_csv(index_label="feature")),
        (NAME_LISTS, LABELLED.to_csv(index=False)),
        (NAME_LISTS, LABELLED.to_csv(header=False)),
        (FILE_VARIANTS["masks"], LABELLED.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv()),
    ],
    ids=range(9),
)
def test_published_values_with_a_similarity_file(run_cli, write_file, runs, matrix):
    result = run_cli(
        "stability -m zucknick,sechidis,yu -f json",
        write_file(runs, "runs.txt"),
        "--similarity",
        write_file(matrix),
    )
    expected = {"zucknick": 0.760367, "sechidis": 0.532291, "yu": 0.516081}
    assert result.values == pytest.approx(expected, abs=1e-6)


def test_similarity_from_data(run_cli, write_file):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(np.exp(rng.normal(size=(30, 10)).cumsum(axis=1)), columns=NAMES)
    X.assign(Outcome=1.5, id=range(30)).to_csv("data.csv")
    X.to_csv("bare.csv", header=False, index=False)
    similarity = ms.Similarity(X.corr("spearman").abs(), threshold=0.6)
    expected = ms.evaluate("yu", ms.Selections(SETS, similarity=similarity)).value
    command = "stability -m yu -f json --method spearman --threshold 0.6 --data"
    for runs in FILE_VARIANTS["masks"], NAME_LISTS, LISTS:
        result = run_cli(
            f"{command} data.csv --target outcome --drop id", write_file(runs, "runs.txt")
        )
        assert result.values["yu"] == pytest.approx(expected)
    assert result.json["source"]["method"] == "spearman"
    assert run_cli(f"{command} bare.csv runs.txt --no-data-header").values["yu"] == pytest.approx(
        expected
    )
    assert (
        "'Outcome', 'id'"
        in run_cli(f"{command} data.csv", write_file(FILE_VARIANTS["masks"], "m")).error
    )


def test_json_and_gmt_need_no_note_or_option(run_cli, write_file):
    assert (
        "first line" not in run_cli("stability", write_file('[["a"], ["b", "c"]]', "sets.json")).out
    )
    assert compute_jaccard(run_cli, write_file("x\t\ta\tb\ny\t\ta\n", "sets.gmt")) == 1 / 2


def test_case_variants_require_merge_or_no_merge(run_cli, write_file):
    error = run_cli("stability", write_file("b,Tp53\nb,TP53\nb,TP53\n")).error
    assert "'Tp53', 'TP53' may be spellings of one" in error
    assert "give --merge. If they differ, give --no-merge" in error
    assert compute_jaccard(run_cli, "data.csv", "--merge") == 1
    assert compute_jaccard(run_cli, "data.csv", "--no-merge") == pytest.approx(5 / 9)


def test_case_variants_within_one_run_are_distinct_features(run_cli, write_file):
    assert compute_jaccard(run_cli, write_file("x,X,b\nx,b\n")) == pytest.approx(2 / 3)
    assert compute_jaccard(run_cli, write_file("x,X,b\nx,B\n"), "--merge") == pytest.approx(2 / 3)


def test_merged_spellings_keep_their_weights(write_file):
    path = write_file("run,gene,coef\n1,TP53,0.5\n1,MYC,0.2\n2,MYC,0.1\n2,Tp53,0.7\n")
    rankings = ms.read_rankings(path, merge=True)
    assert rankings.mean_rank().to_dict() == {"TP53": 1, "MYC": 2}
    assert rankings.n_features == 2


def test_one_based_indices(run_cli, write_file):
    write_file(LABELLED.to_csv())
    command = "stability --one-based --similarity data.csv -m zucknick -f json"
    result = run_cli(command, write_file("1 2 3\n1 2 3 4\n1 2 3 4 5\n", "runs.txt"))
    assert result.values["zucknick"] == pytest.approx(0.760367, abs=1e-6)


def test_json_loads_and_reproduces_an_estimate(run_cli, write_file):
    options = "-m dice --n-features 10 --correction estimate --draws 50 --seed 7 --confidence 0.9"
    result = run_cli(f"stability -f json {options}", write_file(LISTS))
    report = ms.Report.from_json(result.out)
    selections = ms.Selections(SETS, report.input["n_features"])
    recomputed = ms.confidence_interval("dice", selections, 0.9, rng=7, **report["dice"].options)
    assert (report.seed, report["dice"].n_draws) == (7, 50)
    assert report["dice"] == recomputed.result
    interval = result.json["intervals"]["dice"]
    assert (interval["low"], interval["high"]) == (recomputed.low, recomputed.high)
    assert (
        f"{recomputed.low:.4f} to {recomputed.high:.4f}"
        in run_cli(f"stability data.csv {options}").out
    )


def test_all_measures_that_apply_are_the_default(run_cli, write_file):
    result = run_cli("stability -f json", write_file(FILE_VARIANTS["masks"]))
    assert result.values == {n: r.value for n, r in ms.profile(ms.Selections(SETS, 10)).items()}


def test_an_undefined_measure_warns_once_and_succeeds(run_cli, write_file):
    write_file("0,0,0\n0,0,0\n")
    command = "stability data.csv -m jaccard -f json"
    result = run_cli(command)
    assert result.values == {"jaccard": None}
    [warning] = [line for line in result.err.splitlines() if not line.startswith("note: Read")]
    assert warning.startswith("warning: stability.jaccard is undefined.")
    assert run_cli(f"{command} --impute 0.25").values == {"jaccard": 0.25}


@pytest.mark.parametrize("options", ["", "--confidence 0.9"])
def test_failed_measure_preserves_other_results(run_cli, write_file, options):
    @ms.register
    @ms.pair_measure
    def failing(a, b):
        raise RuntimeError("simulated failure")

    try:
        result = run_cli(f"stability -m failing,jaccard -f csv {options}", write_file(LISTS))
    finally:
        ms.unregister(failing)
    failed, succeeded = csv.DictReader(result.out.splitlines())
    assert result.status == 1
    assert (failed["value"], failed["reason"]) == ("", "RuntimeError: simulated failure")
    assert float(succeeded["value"]) == pytest.approx(JACCARD)
