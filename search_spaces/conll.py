"""The CoNLL-2003 study (ayushjain1144/NER): the window network's grid; and our own space."""

from collections.abc import Sequence

from papertune import Choice, Integer, Metric, Real, Setting, Space
from search_spaces import encoder_tagger

EPOCHS = 8

FACTORS = {
    "activation": ["relu", "leaky_relu", "tanh", "sigmoid"],
    "loss": ["cross_entropy", "sigmoid", "max_margin", "focal"],
    "balance": ["none", "smote", "duplicate", "downsample"],
}
TEXTS_NETWORK = ("300-100", "relu")

BEST_EPOCHS = 8

BEST_METRICS = [
    Metric("val_entity_f1", "max", label="validation entity F1"),
    Metric("test_entity_f1", "max", label="test entity F1"),
]

BEST_SPACE = Space(
    {
        **encoder_tagger.AXES,
        "no_entity_share": Real([1], low=0.01, high=1),
        "entity_bonus": Real([0], low=0, high=20),
    }
)

BEST = {
    "hidden": 200,
    "input_dropout": 0.3,
    "hidden_dropout": 0.3,
    "learning_rate": 0.002,
    "batch_size": 32,
}
"""The first trial of `--recipe best`: WNUT's, made larger for a larger corpus."""

_SIZE, _ACTIVATION = r"[1-9]\d{0,3}", f"({'|'.join(FACTORS['activation'])})"


def space(network: tuple[str, str] | None) -> Space:
    """`network` fixes the hidden layers and their activation, or one activation for each."""
    hidden, activations = ["300-100", "100"], FACTORS["activation"]
    if network:
        hidden, activations = [network[0]], [network[1]]
    return Space(
        {
            "case_features": Choice([False], others=[True]),
            "hidden": Choice(hidden, pattern=f"{_SIZE}(-{_SIZE}){{0,7}}"),
            "activation": Choice(activations, pattern=f"{_ACTIVATION}(-{_ACTIVATION})*"),
            "loss": Choice(FACTORS["loss"]),
            "balance": Choice(FACTORS["balance"]),
            "window": Integer([3], low=1, high=15),
            "learning_rate": Real([0.002], high=10, log=True),
            "batch_size": Integer([256], low=1, high=65_536, log=True),
            "annealing": Choice([True], others=[False]),
        },
        group_by=["case_features"],
    )


def one_factor_at_a_time(network: tuple[str, str] | None) -> dict[str, list[Setting]]:
    """For each factor, the plain network with each of its values."""
    plain = next(space(network or TEXTS_NETWORK).grid())
    return {
        factor: [Setting(plain | {factor: v}, when={"case_features": False}) for v in values]
        for factor, values in FACTORS.items()
    }


def metrics(tags: Sequence[str]) -> list[Metric]:
    scores = {"entity_f1": "entity F1", "macro_f1": "macro F1", "accuracy": "accuracy"}
    return [
        *(
            Metric(f"val_{name}", "max", label=f"validation {text}")
            for name, text in scores.items()
        ),
        *(Metric(f"test_{name}", "max", label=f"test {text}") for name, text in scores.items()),
        *(Metric(f"test_f1_{tag}", "max", label=tag) for tag in tags),
    ]
