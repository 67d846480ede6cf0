"""The DSTC2 study (Valek 2016): the tracker's space, and the text's comparisons."""

from papertune import Choice, Integer, Metric, Real, Setting, Space

EPOCHS = 8

SPACE = Space(
    {
        "heads": Choice(["separated"], others=["joint"]),
        "history": Choice([True], others=[False]),
        "input": Choice(["transcript"], others=["asr"]),
        "embedding_dim": Integer([30, 100, 300], low=1, high=2048, log=True, continuous=True),
        "hidden_dim": Integer([20, 64, 200], low=1, high=2048, log=True, continuous=True),
        "learning_rate": Real([0.002, 0.005, 0.02], high=10, log=True, continuous=True),
        "batch_size": Integer([16], low=1, high=4096, log=True),
        "annealing": Choice([True], others=[False]),
    },
    group_by=["heads", "history", "input"],
)

_PARTS = {"val": "validation", "train": "train", "test": "test"}
_KINDS = {
    "accuracy": "accuracy",
    "dialogue_accuracy": "by dialogue",
    "partial_accuracy": "by slot",
    "unseen_accuracy": "on unseen triples",
    **{f"{slot}_accuracy": slot for slot in ("food", "area", "pricerange")},
}
METRICS = [
    *(
        Metric(f"{prefix}_{name}", "max", label=f"{part} {kind}")
        for name, kind in _KINDS.items()
        for prefix, part in _PARTS.items()
    ),
    Metric("gap", "min", label="train less validation"),
]

Params = dict[str, bool | int | float | str]

TEXT: Params = {
    "heads": "separated",
    "history": False,
    "input": "transcript",
    "embedding_dim": 30,
    "hidden_dim": 20,
    "learning_rate": 0.005,
    "batch_size": 1,
    "annealing": False,
}

MEDIUM: Params = {"embedding_dim": 64, "hidden_dim": 128, "learning_rate": 0.01}
"""Where the search starts."""

_WITH_HISTORY = TEXT | MEDIUM | {"history": True, "batch_size": 16, "annealing": True}
_COMPARISONS = {
    "text": [TEXT],
    "heads": [p | {"heads": h} for p in (TEXT, _WITH_HISTORY) for h in ("joint", "separated")],
    "sizes": [TEXT, TEXT | {"embedding_dim": 300, "hidden_dim": 200}],
}
SETTINGS = {
    name: [Setting(params, when={"input": "transcript"}) for params in family]
    for name, family in _COMPARISONS.items()
}

BEST_EPOCHS = 6
BEST_START: Params = {
    "embedding_dim": 64,
    "hidden_dim": 32,
    "dropout": 0.1,
    "variants": 0.3,
    "learning_rate": 0.012,
    "weight_decay": 0.4,
}
"""The best known configuration of the candidate tracker, where its search starts."""


def best_space(has_hypotheses: bool) -> Space:
    """`variants` is how many altered copies an epoch has for each training dialogue."""
    default_input = "nbest" if has_hypotheses else "transcript"
    other_inputs = [name for name in ("transcript", "asr", "nbest") if name != default_input]
    return Space(
        {
            "input": Choice([default_input], others=other_inputs),
            "embedding_dim": Integer([48, 64, 96], low=1, high=2048, log=True, continuous=True),
            "hidden_dim": Integer([24, 32, 48], low=1, high=2048, log=True, continuous=True),
            "dropout": Real([0.05, 0.1, 0.25], low=0, high=0.9, continuous=True),
            "variants": Real([0.15, 0.3, 0.6], low=0, high=1, continuous=True),
            "learning_rate": Real([0.006, 0.012, 0.024], high=10, log=True, continuous=True),
            "weight_decay": Real([0.1, 0.4, 1], high=10, log=True, continuous=True),
            "members": Integer([2], low=1, high=32),
            "batch_size": Integer([16], low=1, high=4096, log=True),
        },
        group_by=["input"],
    )
