"""Files as analysis tools write them give the right runs, or a question whose answer does."""

import numpy as np
import pandas as pd
import pytest

import measurand as ms
from tests.io.answers import follow_advice, get_answers


def join_lines(text):
    return text.replace(" / ", "\n") + "\n"


def list_sets(runs):
    indptr, indices = runs.packed
    names = np.array(runs.feature_names or range(runs.n_features))
    return ["".join(sorted(map(str, names[run]))) for run in np.split(indices, indptr[1:-1])]


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("seed,fold,genes / 1,1,A;B / 1,2,A;D / 2,1,A;B / 2,2,C;D", {}, ["AB", "AB", "AD", "CD"]),
        ("fold,a,b,c / 0,1,0,1 / 1,1,1,0", {}, ["ac", "ab"]),
        ("repeat,fold,a,b,c / 1,1,1,0,1 / 1,2,1,1,0 / 1,3,0,1,1", {}, ["ac", "ab", "bc"]),
        ("age,weight,score / 1,0,1 / 1,1,0 / 0,1,1", {}, ["agescore", "ageweight", "scoreweight"]),
        (
            "V1,V2 / 1,4 / 1,5 / 2,5 / 2,4",
            {"one_based": True, "n_features": 6, "transpose": False},
            ["03", "04", "14", "13"],
        ),
        ("a,b,c / x,,x / NA,NA,NA / x,x,", {}, ["ac", "", "ab"]),
        ("fold,gene / 1,a / 3,a / 3,b / 4,c", {"empty_runs": True}, ["a", "", "ab", "c"]),
        ('"","gene","Fold1","Fold2" / "1",71,1,1 / "2",46,0,1 / "3",38,1,0', {}, ["3871", "4671"]),
    ],
    ids=range(8),
)
def test_selections(write_file, text, options, expected):
    assert list_sets(ms.read_selections(write_file(join_lines(text)), **options)) == expected


@pytest.mark.parametrize(
    ("text", "options", "answer"),
    [
        ("a,b,c / 0.5,-1.2,0.1 / NA,NA,NA / 0.4,-1.1,0.3", {}, {"missing": "drop"}),
        ("gene,lasso,forest / A,2.1,.3 / B,-1.1,.5 / C,.1,.2", {}, {"transpose": True}),
        (
            "gene,Fold1,Fold2,Fold3,Fold4,Fold5,Fold6,mean,sd,median,min,max / A"
            + ",-1.5" * 11
            + " / B"
            + ",2.5" * 11,
            {},
            {"drop": ["mean", "sd", "median", "min", "max"]},
        ),
        (",Fold1,Fold2 / a,70,2 / b,2,90 / c,5,1", {}, {"order": "descending"}),
        ("7157,4609,3845 / 1,2,3 / 2,1,3 / 1,3,2", {"layout": "ranks"}, {"header": True}),
        (
            "age,term,bmi,split / 1,2,3,4 / 2,1,4,3 / 1,3,4,2",
            {"layout": "ranks"},
            {"drop": ["split"]},
        ),
        (
            ",Coef.,Std.Err.,fold / a,2.5,.3,1 / b,-1.2,.4,1 / a,.2,.3,2 / b,-1.1,.5,2",
            {},
            {"run": "fold", "feature": "#1"},
        ),
        (
            "outer,fold,gene / 1,1,a / 1,1,b / 2,1,c / 2,1,d / 1,2,a / 2,2,c",
            {},
            {"run": ["fold", "outer"]},
        ),
    ],
    ids=range(8),
)
def test_ranking_question_offers(write_file, text, options, answer):
    assert get_answers(ms.read_rankings, write_file(join_lines(text)), **options)[0] == answer


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("gene,beta,se,z,p / A,2.1,.3,7,.001 / B,-1.1,.5,-2.2,.03", {}, "single run"),
        ("term,estimate,conf.low,conf.high / A,2.1,1.3,3 / B,-1.1,-2.5,0.3", {}, "single run"),
        ("fold,gene,status / 1,A,kept / 1,B,dropped / 2,A,kept / 2,C,kept", {}, "which rows count"),
        ("a,b,c / x,,x / ,, / x,x,", {}, "Line 3 is blank"),
        ("fold,gene / 1,a / 3,a / 3,b / 4,c", {}, "No row has the fold '?2"),
        (
            "split,half,gene / 1,1,a / 2,1,b / 2,2,b / 2,2,c / 3,2,d",
            {"run": "split,half", "pairs": True},
            "Split 1 has only one half",
        ),
        ("fold,gene,padj / 1,a,0.01 / 1,b,0.9 / 2,a,0.02 / 2,c,NA", {}, "cutoff"),
        ("fold,gene / 1,a / 1,NA.1 / 2,b / 2,NA.1", {}, "R writes 'NA.1'"),
        (
            ",logFC,fold / TP53,2.5,1 / MYC,1.5,1 / TP531,2.4,2 / MYC1,1.4,2",
            {"run": "fold", "feature": "#1"},
            "rbind",
        ),
        (
            "mean radius / worst area / mean texture / worst radius",
            {},
            "one feature of a single run",
        ),
    ],
    ids=range(10),
)
def test_selection_error_names_the_cause(write_file, text, options, cause):
    with pytest.raises(ms.InputError, match=cause):
        ms.read_selections(write_file(join_lines(text)), **options)


def test_tentative_decisions_of_boruta(write_file):
    text = "fold,gene,decision / 1,A,Confirmed / 1,B,Rejected / 2,A,Confirmed / 2,C,Tentative"
    _, selections = next(follow_advice(ms.read_selections, write_file(join_lines(text))))
    assert list_sets(selections) == ["A", "A"]


def test_decimal_commas_are_no_lists(write_file):
    text = '"age";"bmi";"bp" / 1,5;-1,2;0,1 / 2,4;-1,1;0,3'
    weights = ms.read_rankings(write_file(join_lines(text))).weights.toarray()
    assert weights.tolist() == [[1.5, -1.2, 0.1], [2.4, -1.1, 0.3]]


def test_files_of_write_table(write_file):
    texts = '"logFC" "t" / "TP53" 2.1 5.2 / "MYC" 1.1 3', '"logFC" "t"', '"logFC" "t" / "MYC" 2 4'
    paths = [write_file(join_lines(text), f"{n}.txt") for n, text in enumerate(texts)]
    assert list_sets(ms.read_selections(paths)) == ["MYCTP53", "", "MYC"]
    labels = write_file(join_lines('"x" / "1" "u" / "2" "u" / "3" "v" / "4" "v"'), "y.txt")
    data = ms.read_dataset(write_file("a\n1.5\n2\n7\n9\n"), labels=labels, task="classification")
    assert data.classes == ("u", "v")


@pytest.mark.parametrize("policy", ["impute", "drop"])
def test_missing_values_in_the_data(write_file, policy):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)), columns=list("abc"))
    frame.loc[0, "b"] = np.nan
    options = {"data": write_file(frame.to_csv(index=False)), "threshold": 0.01}
    path = write_file("a,b\na,c\n", "runs.txt")
    assert {"data_missing": policy} in get_answers(ms.read_selections, path, **options)
    complete = frame.dropna() if policy == "drop" else frame.fillna(frame.median())
    expected = ms.Selections(
        [["a", "b"], ["a", "c"]], similarity=ms.Similarity(complete.corr().abs(), 0.01)
    )
    actual = ms.read_selections(path, data_missing=policy, **options)
    assert ms.evaluate("zucknick", actual).value == pytest.approx(
        ms.evaluate("zucknick", expected).value
    )
