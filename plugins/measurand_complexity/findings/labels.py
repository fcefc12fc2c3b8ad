"""The finding that lists the suspect labels."""

import numpy as np

import measurand as ms
from measurand.arrays import Ints
from measurand_complexity.findings.formatting import format_row_count, format_rows_to_check
from measurand_complexity.numerics.suspect_labels import find_suspect_labels

#: Below this AUC, the classes overlap too much for an empty list to be reassuring.
_MIN_AUC = 0.85
#: Without suspects, the text names the rows above this probability of a wrong label.
_MIN_DOUBT = 0.25


def build_label_finding(data: ms.ClassificationData, auc: float) -> ms.Finding:
    labels = find_suspect_labels(data)
    rows = labels.rows
    table = [
        {
            "row": str(data.row_names[row]),
            "label": str(data.classes[data.y[row]]),
            "looks_like": str(data.classes[labels.rivals[row]]),
            "doubt": labels.doubts[row],
        }
        for row in rows
    ]
    figures: dict[str, object] = {"doubted": len(rows), "most_doubted": table}
    if table:
        low, high = labels.doubts[rows[[-1, 0]]]
        probability = f"{high:.2f}" if f"{low:.2f}" == f"{high:.2f}" else f"{low:.2f} to {high:.2f}"
        text = (
            f"The label of {format_row_count(len(rows))} contradicts the held-out predictions, and "
            f"is wrong with an estimated probability of {probability}. "
            f"{_describe_groups(data, rows)}"
            f"{format_rows_to_check(data, _select_examples(data, rows))} "
            "A correct label of an unexpected outcome looks the same."
        )
    elif auc < _MIN_AUC:
        figures["AUC"] = auc
        text = f"With an AUC of {auc:z.2f}, the signal is too weak to identify wrong labels."
    else:
        text = "No label is suspect."
    if not table and len(candidates := labels.order[labels.doubts[labels.order] > _MIN_DOUBT]):
        figures["highest_doubt"] = labels.doubts.max()
        text += (
            f" The highest estimated probability of a wrong label is {labels.doubts.max():.2f}. "
            f"{format_rows_to_check(data, _select_examples(data, candidates))}"
        )
    return ms.Finding("rows", text, figures)


def _select_examples(data: ms.ClassificationData, rows: Ints) -> Ints:
    """Return the first of ``rows`` from each group, in their order."""
    if data.groups is None:
        return rows
    return rows[np.sort(np.unique(data.groups[rows], return_index=True)[1])]


def _describe_groups(data: ms.ClassificationData, rows: Ints) -> str:
    if data.groups is None:
        return ""
    counts = np.bincount(data.groups[rows], minlength=data.n_groups)
    whole_count = np.count_nonzero(counts == np.bincount(data.groups))
    return (
        f"They are in {np.count_nonzero(counts):,} group(s), of which {whole_count:,} may be "
        "mislabelled as a whole; one row of each group follows. "
    ) * bool(counts.max() > 1)
