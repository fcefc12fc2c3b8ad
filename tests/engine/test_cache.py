"""``cache_directory`` reuses a result if and only if nothing that determines it has changed."""

import os
import subprocess
import sys
import threading
import types
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB

import measurand as ms

y = np.arange(24) % 2
X = pd.DataFrame(np.random.default_rng(0).random((24, 5)), columns=list("abcde"))


@pytest.fixture
def count_calls(capfd):
    """Count the calls since the last count. A counter variable would be part of the cache key."""

    def count():
        output = capfd.readouterr()
        assert (output.out.replace("call\n", ""), output.err) == ("", "")
        return output.out.count("call\n")

    return count


def select_first(X, y):
    print("call")
    return [0]


@ms.measure
def scaled_mean(data: ms.ClassificationData, factor: int = 1):
    print("call")
    return factor * data.X.mean()


def list_entries(directory):
    return sorted(directory.rglob("output.pkl"))


def test_interrupted_resampling_resumes(tmp_path, count_calls):
    def select_features(X, y):
        if len(list_entries(tmp_path)) == 3 and not (tmp_path / "resume").exists():
            raise KeyboardInterrupt
        print("call")
        return [X.iloc[0].argmax()]

    with pytest.raises(KeyboardInterrupt):
        ms.resample(select_features, X, y, 5, cache_directory=tmp_path)
    assert count_calls() == 3
    (tmp_path / "resume").touch()
    resumed = ms.resample(select_features, X, y, 5, cache_directory=tmp_path)
    assert count_calls() == 2
    assert resumed.sets == ms.resample(select_features, X, y, 5).sets


def test_truncated_entry_is_recomputed_silently(tmp_path, count_calls):
    ms.resample(select_first, X, y, 3, cache_directory=tmp_path)
    entry = list_entries(tmp_path)[0]
    entry.write_bytes(entry.read_bytes()[:30])
    for expected_count in 3 + 1, 0:
        assert ms.resample(select_first, X, y, 3, cache_directory=tmp_path).sets == ({0},) * 3
        assert count_calls() == expected_count


@pytest.mark.parametrize(
    "change",
    [
        {"X": X.mask(X.iloc[7, 2] == X, 0.5)},
        {"X": X.rename(columns={"e": "f"})},
        {"X": X.astype({"e": "Float64"})},
        {"X": sparse.csr_array(X)},
        {"y": y.astype(np.int8)},
        {"rng": 1},
        {"fraction": 0.6},
        {"groups": np.arange(24) // 2},
    ],
)
def test_changed_argument_misses(tmp_path, count_calls, change):
    arguments = {"X": X, "y": y, "n_resamples": 2, "cache_directory": tmp_path}
    for options in arguments, arguments | change:
        for expected_count in 2, 0:
            ms.resample(select_first, **options)
            assert count_calls() == expected_count


def test_changed_library_version_misses(tmp_path, monkeypatch):
    ms.resample_rankings(Ridge(), X, y, 2, cache_directory=tmp_path)
    monkeypatch.setattr(sklearn, "__version__", "99")
    ms.resample_rankings(Ridge(), X, y, 2, cache_directory=tmp_path)
    assert len(list_entries(tmp_path)) == 4


SELECTOR_SOURCES = [
    "def select(X, y): return [INDEX]",
    "select = lambda X, y, index=INDEX: [index]",
    "def select(X, y, *, index=INDEX): return [index]",
    "select = (lambda index: lambda X, y: [index])(INDEX)",
    "import functools\nselect = functools.partial(lambda X, y, index: [index], index=INDEX)",
    "OPTIONS = {'index': [INDEX]}\ndef select(X, y): return [i for i in OPTIONS['index']]",
    "def get(n): return get(n - 1) if n else INDEX\ndef select(X, y): return [get(2)]",
    "import functools\nget = functools.cache(lambda: INDEX)\nselect = lambda X, y: [get()]",
    "import numpy\nget = numpy.vectorize(lambda _: INDEX)\nselect = lambda X, y: get([0])",
    "import numba\nget = numba.njit(lambda: INDEX)\nselect = lambda X, y: [get.py_func()]",
    "import user_module\nindex = INDEX\ndef select(X, y): return [user_module.index]",
    "index = INDEX\ndef select(X, y):\n from user_module import index\n return [index]",
    "import user_module\nindex = INDEX\nselect = lambda X, y: [getattr(user_module, 'index')]",
    "import enum\nclass Column(enum.Enum): A = INDEX\nselect = lambda X, y: [Column.A.value]",
    "class Base:\n index = property(lambda self: INDEX)\n"
    "class Selector(Base):\n def __call__(self, X, y): return [self.index]\nselect = Selector()",
    "import dataclasses\n@dataclasses.dataclass\nclass Selector:\n index: int = INDEX\n"
    " def run(self, X, y): return [self.index]\nselect = Selector().run",
    "import numpy\nfrom sklearn.feature_selection import SelectKBest\n"
    "def score(X, y): return 1.0 * (numpy.arange(5) == INDEX)\nselect = SelectKBest(score, k=1)",
    "import numpy\nfrom sklearn.feature_selection import SelectKBest\n"
    "class Selector(SelectKBest):\n"
    " def _get_support_mask(self): return numpy.arange(5) == INDEX\nselect = Selector(k=1)",
]


@pytest.mark.parametrize("source", SELECTOR_SOURCES)
def test_changed_code_misses(tmp_path, monkeypatch, source):
    for index in 1, 2, 1:
        module = types.ModuleType("user_module")
        monkeypatch.setitem(sys.modules, "user_module", module)
        exec(source.replace("INDEX", str(index)), vars(module))
        assert ms.resample(module.select, X, y, 2, cache_directory=tmp_path).sets[0] == {index}
    assert len(list_entries(tmp_path)) == 4


SCRIPT = """
import sys
from random import random, shuffle
import attrs, numpy as np, pandas as pd, measurand as ms
from scipy.stats import norm, randint
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.feature_selection import SelectKBest
from sklearn.naive_bayes import GaussianNB

NAMES = {"a", "b", "c", "z"}

@attrs.frozen
class Selector:
    count: int
    def __call__(self, X, y):
        shuffle([norm.cdf(random())])
        return [name for name in X if name in NAMES and name not in {"x", "y", "z"}][: self.count]

@ms.measure
def name_count(data: ms.ClassificationData):
    return len(NAMES)

X = pd.DataFrame(np.random.default_rng(0).random((24, 4)), columns=list("abcd"))
y = np.arange(24) % 2
options = {"cache_directory": sys.argv[1], "n_jobs": int(sys.argv[2])}
pipeline = make_pipeline(SelectKBest(), GaussianNB())
search = RandomizedSearchCV(pipeline, {"selectkbest__k": randint(1, 3)}, n_iter=1, cv=2,
                            random_state=np.random.RandomState(0))
ms.study([Selector(2), search], X, y, "jaccard", model=GaussianNB(), n_resamples=3,
         scoring=lambda model, X, y: model.score(X, y), **options)
datasets = [(X, pd.Series(y).astype(str)), lambda: (X[:20], y[:20]), ms.ClassificationData(X, y)]
ms.profile_many(datasets, [name_count, "c1"], task="classification", **options)
"""


def test_key_is_independent_of_process_and_n_jobs(tmp_path):
    for count in "1", "2":
        command = [sys.executable, "-c", SCRIPT, tmp_path, count]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": count}, check=True)
        assert len(list_entries(tmp_path)) == 2 * 3 + 3


def test_study_reuses_fits_across_measures_and_candidates(tmp_path):
    options = {"model": GaussianNB(), "n_resamples": 3, "n_permutations": 1}
    ms.study(SelectKBest(k=2), X, y, "jaccard", cache_directory=tmp_path, **options)
    selectors = [SelectKBest(k=2), SelectKBest(chi2, k=2)]
    for scoring, expected_count in (None, 12), ("f1", 24):
        options["scoring"] = scoring
        cached = ms.study(selectors, X, y, "dice", cache_directory=tmp_path, **options)
        expected = ms.study(selectors, X, y, "dice", **options)
        assert cached.select_dtypes("number").equals(expected.select_dtypes("number"))
        assert len(list_entries(tmp_path)) == expected_count


def test_profile_many_keys_on_loaded_data_and_options(tmp_path, count_calls):
    path, observed = tmp_path / "X.npy", []

    class Observer:
        @ms.hookimpl
        def measurand_result(self, result):
            observed.append(result.value)

    options = {"task": "classification", "registry": ms.Registry([scaled_mean, Observer()])}
    for power, factor, expected_count in (1, 1, 1), (1, 1, 0), (2, 1, 1), (2, 3, 1):
        np.save(path, X**power)
        datasets = [lambda: (np.load(path), y)]
        table = ms.profile_many(datasets, factor=factor, cache_directory=tmp_path, **options)
        assert count_calls() == expected_count
        assert table["value"].item() == observed.pop()
        assert table.equals(ms.profile_many(datasets, factor=factor, **options))
        count_calls(), observed.clear()


def test_failures_are_not_cached(tmp_path):
    @ms.measure
    def fail(data: ms.ClassificationData):
        raise MemoryError

    with pytest.warns(ms.FailedMeasureWarning):
        ms.profile_many([(X, y)], fail, task="classification", cache_directory=tmp_path)
    with pytest.raises(ms.InputError, match="Every candidate failed"):
        ms.study(lambda X, y: 1 / 0, X, y, "dice", model=GaussianNB(), cache_directory=tmp_path)
    assert list_entries(tmp_path) == []


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_cached_fits_repeat_their_warnings(tmp_path, n_jobs):
    def select_features(X, y):
        warnings.warn("no convergence", RuntimeWarning, stacklevel=1)
        return [0]

    options = {"cache_directory": tmp_path, "n_jobs": n_jobs}
    with joblib.parallel_config("threading"):
        with warnings.catch_warnings(action="ignore"):
            filters = list(warnings.filters)
            ms.resample(select_features, X, y, 4, **options)
            assert warnings.filters == filters
        with pytest.warns(RuntimeWarning, match="no convergence") as caught:
            ms.resample(select_features, X, y, 4, **options)
        assert len(caught) == 4
        with pytest.raises(RuntimeWarning, match="no convergence"):
            ms.resample(select_features, X, y, 4, **options)


def test_selector_without_reliable_key_raises(tmp_path):
    lock = threading.Lock()
    with pytest.raises(ms.InputError, match=r"selector -> closure variable lock.*omit cache_dir"):
        ms.resample(lambda X, y: [lock.locked()], X, y, cache_directory=tmp_path)
    with pytest.raises(ms.InputError, match="selector -> globals: it looks up"):
        ms.resample(lambda X, y: globals()["INDICES"], X, y, cache_directory=tmp_path)


def test_file_as_cache_directory_raises():
    with pytest.raises(ms.InputError, match="must be a writable directory"):
        ms.resample(select_first, X, y, cache_directory=__file__)


def test_global_that_a_pandas_query_reads_is_part_of_the_key(tmp_path):
    namespace = {}
    exec("def select(X, y): return list(X.head(1).T.query('index < @LIMIT').index)", namespace)
    frame = pd.DataFrame(np.eye(4), columns=list("abcd"))
    for limit, expected in ("b", 1), ("d", 3):
        namespace["LIMIT"] = limit
        runs = ms.resample(namespace["select"], frame, n_resamples=2, cache_directory=tmp_path)
        assert list(runs.sizes) == [expected] * 2
