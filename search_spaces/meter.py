"""The poem meter study (Yousef et al. 2019): its two grids of 192 cells, and our own space."""

import math

from papertune import Choice, Integer, Metric, Real, Setting, Space

EPOCHS = 40
PAPER_BATCH = 2048
FACTOR_EPOCHS = 20

METRICS = [
    Metric("val_accuracy", "max", label="validation accuracy"),
    Metric("val_macro_f1", "max", label="validation macro F1"),
    Metric("test_accuracy", "max"),
    Metric("test_macro_f1", "max", label="test macro F1"),
]


def space(language: str, training_verses: int) -> Space:
    training: dict[str, Choice | Integer | Real] = {
        "batch_size": Integer([batch_size(training_verses)], low=1, high=65_536, log=True),
        "learning_rate": Real([0.003], high=10, log=True),
        "annealing": Choice([False], others=[True]),
        "pooling": Choice(["last"], others=["mean"]),
    }
    if language == "english":
        return Space(
            {
                "encoding": Choice(["one-hot", "binary"]),
                "cell": Choice(["lstm", "bilstm", "gru", "bigru"]),
                "layers": Integer([3, 4, 5, 6, 7, 8], low=1, high=16),
                "size": Integer([30, 40, 50, 60], low=2, high=2048),
                **training,
            }
        )
    return Space(
        {
            "diacritics": Choice([False, True]),
            "trimming": Choice([False, True]),
            "encoding": Choice(["one-hot", "binary", "two-hot"]),
            "cell": Choice(["lstm", "bilstm"], others=["gru", "bigru"]),
            "layers": Integer([4, 7], low=1, high=16),
            "size": Integer([50, 82], low=2, high=2048),
            "weighting": Choice([False, True]),
            **training,
        },
        group_by=["trimming"],
    )


def batch_size(training_verses: int) -> int:
    """The power of two from 64 up that comes nearest to the paper's 700 steps an epoch."""
    return int(min(max(2 ** round(math.log2(max(training_verses, 1) / 700)), 64), PAPER_BATCH))


def factor_settings(grid: Space) -> list[Setting]:
    """The Bi-LSTM of 4 × 50 on one-hot letters without diacritics, and five changes to it.

    Two-hot differs from one-hot only in how it encodes diacritics, so it is tried with them.
    """
    base = next(grid.grid()) | {"cell": "bilstm", "layers": 4, "size": 50}
    base |= {"diacritics": False, "trimming": False, "encoding": "one-hot", "weighting": False}
    changes: list[dict[str, bool | str]] = [
        {"diacritics": True},
        {"diacritics": True, "encoding": "two-hot"},
        {"encoding": "binary"},
        {"cell": "lstm"},
        {"weighting": True},
    ]
    return [Setting(base, seeds=3), *(Setting(base | change, seeds=2) for change in changes)]


BEST_EPOCHS = {"arabic": 12, "english": 16}
BEST_START = {
    "arabic": {"size": 96, "dropout": 0.1, "learning_rate": 0.005, "weight_decay": 0.05},
    "english": {"size": 64, "dropout": 0.2, "learning_rate": 0.005, "weight_decay": 0.1},
}
"""Where the search of the network with a convolutional front starts."""


def best_space(language: str, training_verses: int) -> Space:
    tasks = ["diacritics", "trimming"] if language == "arabic" else []
    return Space(
        {
            **{name: Choice([False], others=[True]) for name in tasks},
            "window": Integer([5], low=1, high=31),
            "layers": Integer([2], low=1, high=16),
            "size": Integer([64, 96, 128], low=2, high=2048),
            "dropout": Real([0.05, 0.1, 0.35], low=0, high=0.9, continuous=True),
            "learning_rate": Real([0.003, 0.005, 0.01], high=10, log=True, continuous=True),
            "weight_decay": Real([0.02, 0.05, 0.3], high=10, log=True, continuous=True),
            "batch_size": Integer([batch_size(training_verses)], low=1, high=65_536, log=True),
        },
        group_by=tasks,
    )


def best_metrics(language: str) -> list[Metric]:
    """For Arabic also the accuracy with no mark between the halves, and with diacritics left in."""
    others = [
        Metric("val_unmarked_accuracy", "max", label="validation accuracy, halves unmarked"),
        Metric("test_unmarked_accuracy", "max", label="test accuracy, halves unmarked"),
        Metric("val_as_written_accuracy", "max", label="validation accuracy, diacritics left in"),
        Metric("test_as_written_accuracy", "max", label="test accuracy, diacritics left in"),
    ]
    return [*METRICS, *others] if language == "arabic" else METRICS
