"""Each way to save --data or --similarity gives the clean value, or names an option that does."""

import numpy as np
import pandas as pd
import pytest

import measurand as ms

SETS = [[0, 3], [1, 3, 2], [0, 4], [1, 2]]
GENES = ["TP53", "BRCA1", "EGFR", "MYC", "KRAS"]
ENTREZ = [7157, 672, 1956, 4609, 3845]
ORDER = [4, 2, 0, 3, 1]
_rng = np.random.default_rng(0)
X = pd.DataFrame(_rng.normal(size=(24, 3))[:, [0, 0, 1, 2, 2]] + _rng.normal(0, 0.1, (24, 5)))
NAMED = X.set_axis(GENES, axis=1)
SAMPLES = NAMED.set_axis([f"GSM{n}" for n in range(24)])
CLASSES = ["tumour", "normal"] * 12
MATRIX = X.corr().abs()
EXPECTED = ms.evaluate("zucknick", ms.Selections(SETS, similarity=ms.Similarity(MATRIX))).value
COMMAND = "stability runs.txt -m zucknick -f json"


def format_lists(names):
    return "".join(",".join(str(names[j]) for j in run) + "\n" for run in SETS)


def format_csv(frame, **options):
    return frame.to_csv(index=False, **options)


INDICES, NAMES = format_lists(range(5)), format_lists(GENES)
BY_ENTREZ = X.set_axis(ENTREZ, axis=1)
LABELLED = MATRIX.set_axis(GENES).set_axis(GENES, axis=1)
WAVES = ["400.50", "401.00", "401.50", "1.1", "1.10"]
LABEL_FIRST = NAMED.assign(state=[0, 1] * 12)[["state", *GENES]]
GCT = SAMPLES.T.assign(Description="x")[["Description", *SAMPLES.index]].to_csv(
    sep="\t", index_label="Name"
)
COUNTS = "# counted\n" + SAMPLES.T.assign(Chr="c1", Length=range(900, 905)).to_csv(sep="\t")
CASES = {
    "identifiers as header": (INDICES, format_csv(BY_ENTREZ), "--data", "--data-header"),
    "no header": (INDICES, format_csv(X, header=False), "--data", "--no-data-header"),
    "a header that the target tells": (
        INDICES,
        format_csv(BY_ENTREZ.assign(y=CLASSES)),
        "--target y --data",
        "",
    ),
    "no header and a target": (
        INDICES,
        format_csv(X.assign(y=CLASSES), header=False),
        "--target 5 --data",
        "--no-data-header",
    ),
    "shuffled indices as header": (INDICES, format_csv(X[ORDER]), "--data-header --data", ""),
    "an id": (INDICES, NAMED.to_csv(index_label="id"), "--data", "--drop 'id'"),
    "a last column of numbers": (
        NAMES,
        format_csv(NAMED.assign(n=range(24))),
        "--data",
        "--drop 'n'",
    ),
    "a sample column": (NAMES, SAMPLES.to_csv(index_label="sample"), "--data", ""),
    "row names": (INDICES, SAMPLES.to_csv(), "--data", "--no-transpose-data"),
    "row names and a count": (INDICES, SAMPLES.to_csv(), "--n-features 5 --data", ""),
    "transposed": (INDICES, SAMPLES.T.to_csv(), "--data", "--transpose-data"),
    "transposed, with names": (NAMES, SAMPLES.T.to_csv(index_label="gene"), "--data", ""),
    "transposed, with identifiers": (
        INDICES,
        SAMPLES.T.set_axis(ENTREZ).to_csv(index_label="gene"),
        "--data",
        "--transpose-data",
    ),
    "transposed, with text": (
        NAMES,
        SAMPLES.assign(y=CLASSES).T.assign(about="x").to_csv(),
        "--target y --drop about --data",
        "",
    ),
    "a label first": (INDICES, format_csv(LABEL_FIRST), "--data", "--target state"),
    "a label last": (
        NAMES,
        format_csv(NAMED.assign(state=[0, 1] * 12)),
        "--data",
        "--target state",
    ),
    "GCT": (INDICES, f"#1.2\n5\t24\n{GCT}", "--data", ""),
    "counts with annotations": (NAMES, COUNTS, "--data", "--drop 'Chr' --drop 'Length'"),
    "a length that is left": (NAMES, COUNTS, "--drop chr --data", "--drop 'Length'"),
    "a row of classes": (
        NAMES,
        SAMPLES.assign(y=CLASSES).T.to_csv(index_label="gene"),
        "--data",
        "--target y",
    ),
    "names like numbers": (
        format_lists(WAVES),
        SAMPLES.T.set_axis(WAVES).to_csv(index_label="nm"),
        "--layout names --data",
        "",
    ),
    "shuffled indices as labels": (INDICES, MATRIX.loc[ORDER, ORDER].to_csv(), "--similarity", ""),
    "shuffled columns": (INDICES, MATRIX[ORDER].to_csv(), "--similarity", ""),
    "shuffled header only": (INDICES, format_csv(MATRIX.loc[ORDER, ORDER]), "--similarity", ""),
    "a space after a row name": (
        NAMES,
        LABELLED.to_csv().replace("\nMYC", "\nMYC "),
        "--similarity",
        "",
    ),
    "identifiers as runs": (
        format_lists(ENTREZ),
        BY_ENTREZ.corr().abs().to_csv(),
        "--similarity",
        "--layout names",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_file_variants_give_the_same_value(run_cli, write_file, case):
    runs, table, options, remedy = CASES[case]
    write_file(runs, "runs.txt")
    command = f"{COMMAND} {options} {write_file(table)}"
    if remedy:
        assert remedy in run_cli(command).error
    run = run_cli(f"{command} {remedy}".replace("'", ""))
    assert run.values["zucknick"] == pytest.approx(EXPECTED)


def test_repeated_gene_is_named(run_cli, write_file):
    write_file(NAMES, "runs.txt")
    table = SAMPLES.T.iloc[[0, 1, 2, 3, 4, 4]].to_csv(index_label="gene")
    assert "these repeat: 'KRAS'" in run_cli(f"{COMMAND} --data", write_file(table)).error


def test_count_confirms_that_whole_numbers_are_a_feature(run_cli, write_file):
    write_file(INDICES, "runs.txt")
    command = f"{COMMAND} --data {write_file(format_csv(NAMED.assign(day=range(24))))}"
    assert "--n-features 6" in run_cli(command).error
    assert run_cli(f"{command} --n-features 6").json["input"]["n_features"] == 6


def test_class_is_not_taken_for_the_name_of_the_target(run_cli, write_file):
    write_file(INDICES, "runs.txt")
    write_file(format_csv(X.assign(y=CLASSES), header=False))
    assert "--no-data-header" in run_cli(f"{COMMAND} --data data.csv --target tumour").error


def test_advice_names_only_options_of_this_command(run_cli, write_file):
    write_file(INDICES, "runs.txt")
    error = run_cli(
        f"{COMMAND} --data", write_file(format_csv(NAMED.assign(who=SAMPLES.index)))
    ).error
    assert "--drop" in error
    assert "categorical" not in error
    run = run_cli(f"{COMMAND} --option threshold=0.5 --data", write_file(format_csv(NAMED)))
    assert "Give --threshold 0.5" in run.err


@pytest.mark.parametrize(
    ("matrix", "remedy"), [(1 - LABELLED, "--distances"), (LABELLED - np.eye(5), "--no-distances")]
)
def test_zero_diagonal_is_a_question(run_cli, write_file, matrix, remedy):
    write_file(INDICES, "runs.txt")
    command = f"{COMMAND} --similarity {write_file(matrix.to_csv())}"
    assert remedy in run_cli(command).error
    assert run_cli(f"{command} {remedy}").values["zucknick"] == pytest.approx(EXPECTED)


def test_sheet_of_the_data(run_cli, write_file):
    write_file(INDICES, "runs.txt")
    with pd.ExcelWriter("two.xlsx") as book:
        for name in "ab":
            NAMED.to_excel(book, sheet_name=name, index=False)
    assert "give --data-sheet a" in run_cli(f"{COMMAND} --data two.xlsx").err
    assert run_cli(f"{COMMAND} --data two.xlsx --data-sheet b").values["zucknick"] == pytest.approx(
        EXPECTED
    )
    assert "--sheet needs a workbook" in run_cli(f"{COMMAND} --data two.xlsx --sheet b").error
