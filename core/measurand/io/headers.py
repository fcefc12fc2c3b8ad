"""The exact header names that give a column its role. The manual has the same table.

Names match in any letter case. No other header changes a value.
"""

import re
from collections.abc import Collection
from typing import Literal

RUN_HEADERS = ("run", "fold", "repeat", "rep", "replicate", "resample", "iteration", "split")
FEATURE_HEADERS = ("feature", "features", "gene", "genes", "gene_id", "probe", "term", "variable")
P_VALUE_HEADERS = (
    *("pvalue", "p_value", "p.value", "p-value", "pval", "padj", "adj.p.val", "fdr"),
    *("qvalue", "q_value", "pr(>|t|)", "pr(>|z|)", "p>|t|", "p>|z|"),
)
ORDER_BY_HEADER: dict[str, Literal["magnitude", "descending", "ascending"]] = {
    **dict.fromkeys(("weight", "coef", "coefficient", "estimate"), "magnitude"),
    **dict.fromkeys(("log2foldchange", "logfc"), "magnitude"),
    "importance": "descending",
    **dict.fromkeys(("rank", *P_VALUE_HEADERS), "ascending"),
}
#: DESeq2 writes NA here for the genes that it filters out, which are therefore unranked.
FILTERED_HEADER = "padj"
#: The name of an attribute or array that is the target, in formats that have named ones.
TARGET_NAMES = ("y", "class", "label", "labels", "target", "gnd")
INTERCEPT_NAME = "(Intercept)"

_NUMBERED_RUN = rf"(?:{'|'.join(RUN_HEADERS)})[ _.-]?\d+"
#: A run header with a number, such as "run 3" or "Fold1.Rep2".
RUN_LABEL = re.compile(rf"{_NUMBERED_RUN}(?:[_.-]?{_NUMBERED_RUN})*", re.IGNORECASE)


def are_run_labels(cells: Collection[str]) -> bool:
    return bool(cells) and all(map(RUN_LABEL.fullmatch, cells))
