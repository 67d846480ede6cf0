"""What the report says about the verses themselves."""

import numpy as np

from analysis.class_scores import accuracy_by_lookup
from data_prep.ragged import Ints
from data_prep.splits import TEST, TRAIN, VALIDATION, batches
from data_prep.verses.collection import Verses
from papertune import Facts


def data_facts(verses: Verses) -> Facts:
    """The size of each task, and what can be scored on it without reading the verses."""
    tasks = {"full": False}
    if verses.kept_classes(trimming=True) != verses.kept_classes(trimming=False):
        tasks["trimmed"] = True
    rows: list[list[str | int | float]] = []
    for name, trimming in tasks.items():
        train = verses.rows(TRAIN, trimming)
        validation = verses.rows(VALIDATION, trimming)
        test = verses.rows(TEST, trimming)
        if len(train) == 0 or len(test) == 0:
            continue
        meters = len(verses.kept_classes(trimming))
        baselines = _baselines(verses, train, test)
        rows.append([name, meters, len(train), len(validation), len(test), *baselines])
    tested = "The test verses are the data's own." if verses.has_own_test else ""
    return Facts(
        "data",
        "The verses, and two baselines",
        columns=[
            "task",
            "meters",
            "train",
            "validation",
            "test",
            "largest class (%)",
            "length alone (%)",
        ],
        rows=rows,
        deviations=[
            "The baselines are test accuracies. Length alone answers the commonest training meter "
            f"among verses with as many letters and spaces. {tested}".strip()
        ],
    )


def _baselines(verses: Verses, train: Ints, test: Ints) -> tuple[float, float]:
    """The test accuracy (%) of the commonest meter: among all verses, and among those as long."""
    train_labels, test_labels = verses.labels[train], verses.labels[test]
    train_lengths, test_lengths = _lengths(verses, train), _lengths(verses, test)
    largest_class = accuracy_by_lookup(
        np.zeros_like(train_lengths), train_labels, np.zeros_like(test_lengths), test_labels
    )
    length_alone = accuracy_by_lookup(train_lengths, train_labels, test_lengths, test_labels)
    return 100 * largest_class, 100 * length_alone


def _lengths(verses: Verses, rows: Ints) -> Ints:
    """In letters and spaces. The verses are read in batches, since there may be millions."""
    return np.concatenate(
        [verses.read(batch, diacritics=False).lengths for batch in batches(rows, 50_000)]
    )
