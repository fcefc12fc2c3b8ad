"""Reading files of runs and datasets, against ``pandas.read_csv`` on the same file."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import measurand as ms
from tests.benchmarks.timing import measure_time, print_comparison_header, print_comparison_row


def benchmark_readers():
    import pandas as pd

    rng = np.random.default_rng(0)
    genes = np.array([f"ENSG{j:011d}" for j in range(20_000)])
    selected_genes = np.concatenate([rng.choice(genes, 1000, replace=False) for _ in range(1000)])
    long_table = pd.DataFrame({"fold": np.repeat(np.arange(1000), 1000), "gene": selected_genes})
    column_options = {"run": "fold", "feature": "gene"}
    samples = pd.DataFrame(rng.normal(size=(len(genes), 200)).round(4)).add_prefix("s")
    samples.insert(0, "gene", genes)
    classes = pd.DataFrame([["y", *[0, 1] * 100]], columns=samples.columns)
    tall_table = pd.DataFrame(rng.normal(size=(500_000, 5)).round(4)).add_prefix("x")
    tall_table.insert(0, "", [f"row{i}" for i in tall_table.index])
    read_dataset = partial(ms.read_dataset, target="y", task="classification")
    cases = {
        "a long table of a million lines": (
            long_table,
            partial(ms.read_selections, **column_options),
        ),
        "the same with weights, as rankings": (
            long_table.assign(coef=rng.normal(size=len(long_table))),
            partial(ms.read_rankings, **column_options, weight="coef"),
        ),
        "a 200 x 20,000 matrix of 0 and 1": (
            pd.DataFrame((rng.random((200, len(genes))) < 0.01).astype(int), columns=genes),
            ms.read_selections,
        ),
        "a 100 x 20,000 matrix of weights": (
            pd.DataFrame(rng.normal(size=(100, len(genes))), columns=genes),
            ms.read_rankings,
        ),
        "a dataset of 20,000 features in rows and 200 samples": (
            pd.concat([samples, classes]),
            partial(read_dataset, transpose=True),
        ),
        "a dataset of 500,000 x 6 with row names": (
            tall_table.assign(y=rng.choice(["ill", "well"], len(tall_table))),
            read_dataset,
        ),
    }
    print_comparison_header()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "runs.csv")
        for label, (frame, read) in cases.items():
            frame.to_csv(path, index=False)
            own_time = measure_time(partial(read, path))
            peer_time = measure_time(partial(pd.read_csv, path))
            goal = {len(long_table): 0.4, len(tall_table): 0.33}.get(len(frame), 0.5)
            print_comparison_row(f"Read {label}", own_time, "pandas.read_csv", peer_time, goal)


SECTIONS = {"run_files": benchmark_readers}
