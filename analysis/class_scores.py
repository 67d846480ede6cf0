"""Scores of a classifier, from its confusion matrix, in which rows are the true classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[Any]


def confusion(true: Counts, predicted: Counts, classes: int) -> NDArray[np.int64]:
    return np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes)


def macro_scores(counts: Counts) -> dict[str, float]:
    """Macro precision, recall and F1, from the matrix or its flattened form.

    As in scikit-learn, the mean is over the classes that occur or are predicted, and 0 / 0 is 0.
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
    totals = counts.sum(axis=0) + counts.sum(axis=1)
    return {at: float(2 * counts[at, at] / total) for at, total in enumerate(totals) if total}


def accuracy_and_f1(counts: Counts, prefix: str) -> dict[str, float]:
    accuracy = float(counts.trace() / counts.sum())
    return {f"{prefix}accuracy": accuracy, f"{prefix}macro_f1": macro_scores(counts)["f1"]}


def for_class_report(classes: Sequence[str], sizes: Counts, counts: Counts) -> dict[str, Any]:
    """The attachment that `papertune.ClassReport` reads."""
    return {"classes": list(classes), "sizes": sizes.tolist(), "counts": counts.tolist()}


def accuracy_by_lookup(keys: Counts, labels: Counts, asked: Counts, true: Counts) -> float:
    """The accuracy of answering each key's commonest label; for a new key, the commonest of all."""
    table = np.zeros((max(keys.max(), asked.max()) + 1, labels.max() + 1))
    np.add.at(table, (keys, labels), 1)
    ties_broken = table + table.sum(axis=0) / (len(keys) + 1)
    return float((ties_broken.argmax(axis=1)[asked] == true).mean())
