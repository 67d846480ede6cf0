"""Scores of a classifier, from its confusion matrix, in which rows are the true classes.

scikit-learn is slow to import and the ESN needs none of it, so each function imports its own part.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[Any]


def confusion(true: Counts, predicted: Counts, classes: int) -> NDArray[np.int64]:
    from sklearn.metrics import confusion_matrix

    return np.asarray(confusion_matrix(true, predicted, labels=range(classes)))


def macro_scores(counts: Counts) -> dict[str, float]:
    """Macro precision, recall and F1, from the matrix or its flattened form.

    As in scikit-learn, the mean is over the classes that occur or are predicted, and 0 / 0 is 0.
    A call to it takes 5 ms against 0.06, and leave-one-out makes a call for each sentence.
    """
    matrix = counts.reshape(round(counts.size**0.5), -1)
    hits, true, predicted = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)
    present = true + predicted > 0

    def mean_ratio(above: Counts, below: Counts) -> float:
        return float((above / np.maximum(below, 1))[present].mean())

    return {
        "precision": mean_ratio(hits, predicted),
        "recall": mean_ratio(hits, true),
        "f1": mean_ratio(2 * hits, true + predicted),
    }


def f1_by_class(counts: Counts) -> dict[int, float]:
    """Of the classes that occur or are predicted."""
    from sklearn.metrics import f1_score

    true, predicted = counts.nonzero()  # each cell is one example, weighted by its count
    scores = f1_score(true, predicted, sample_weight=counts[true, predicted], average=None)
    return dict(zip(np.union1d(true, predicted).tolist(), scores.tolist(), strict=True))


def accuracy_and_f1(counts: Counts, prefix: str) -> dict[str, float]:
    accuracy = float(counts.trace() / counts.sum())
    macro_f1 = float(np.mean(list(f1_by_class(counts).values())))
    return {f"{prefix}accuracy": accuracy, f"{prefix}macro_f1": macro_f1}


def for_class_report(classes: Sequence[str], sizes: Counts, counts: Counts) -> dict[str, Any]:
    """The attachment that `papertune.ClassReport` reads."""
    return {"classes": list(classes), "sizes": sizes.tolist(), "counts": counts.tolist()}


def accuracy_by_lookup(keys: Counts, labels: Counts, asked: Counts, true: Counts) -> float:
    """The accuracy of answering each key's commonest label; for a new key, the commonest of all."""
    table = np.zeros((max(keys.max(), asked.max()) + 1, labels.max() + 1))
    np.add.at(table, (keys, labels), 1)
    ties_broken = table + table.sum(axis=0) / (len(keys) + 1)
    return float((ties_broken.argmax(axis=1)[asked] == true).mean())
