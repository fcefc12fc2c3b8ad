"""Parquet files, and directories of them."""

import re
from pathlib import Path

lazy import pandas as pd
lazy from pyarrow import dataset

from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.runs.base import Runs
from measurand.inputs.tables import check_cell_count
from measurand.io import Contents, require_extra, translate_errors
from measurand.spec.reader import Reader


def read_parquet(path: Path) -> Contents:
    require_extra("pyarrow", "parquet")
    path = path.resolve(strict=True)
    with translate_errors("Parquet"):
        stored = dataset.dataset(path, partitioning="hive")
        check_cell_count(stored.count_rows(), len(stored.schema), "The table")
        frame = pd.read_parquet(path)
    # Parquet itself preserves only categories of text.
    for column in (stored.schema.pandas_metadata or {}).get("columns", ()):
        if column["pandas_type"] == "categorical" and column["name"] in frame.columns:
            frame[column["name"]] = frame[column["name"]].astype("category")
    # This is pandas' index, after another program saved the file again.
    index = [name for name in frame.columns if re.fullmatch(r"__index_level_\d+__", str(name))]
    if index:
        frame = frame.set_index(index).rename_axis([None] * len(index))
    return Contents(frame, "Parquet")


READER = Reader((Dataset, Runs), (".parquet", ".pq"), read_parquet)
