"""What the report says about the verses themselves."""

import numpy as np

from analysis.class_scores import accuracy_by_lookup
from data_prep.splits import TEST, TRAIN, VALIDATION, batches
from data_prep.verses.collection import Verses
from papertune import Facts


def data_facts(verses: Verses) -> Facts:
    """The size of each task, and what can be scored on it without reading the verses."""
    rows: list[list[str | int | float]] = []
    for trimming in (False, True)[: 1 + (verses.kept_classes(True) != verses.kept_classes(False))]:
        parts = train, _, test = [verses.rows(part, trimming) for part in (TRAIN, VALIDATION, TEST)]
        if not len(train) or not len(test):
            continue
        known, asked = (
            np.concatenate([verses.read(some, False).lengths for some in batches(part, 50_000)])
            for part in (train, test)
        )
        baselines = [
            100
            * accuracy_by_lookup(
                known * use, verses.labels[train], asked * use, verses.labels[test]
            )
            for use in (0, 1)
        ]
        name, meters = "trimmed" if trimming else "full", len(verses.kept_classes(trimming))
        rows.append([name, meters, *map(len, parts), *baselines])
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
