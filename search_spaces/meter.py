"""The poem meter study (Yousef et al. 2019): its two grids of 192 cells."""

import math

from papertune import Choice, Integer, Metric, Real, Space

EPOCHS = 40
PAPER_BATCH = 2048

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
