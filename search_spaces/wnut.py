"""The WNUT-17 study (Lin, Xu, Luo and Zhu 2017): its space, choice and ablation; and ours."""

from collections.abc import Mapping, Sequence

from papertune import Choice, Integer, Metric, Real, Setting, Space
from search_spaces import encoder_tagger

Params = Mapping[str, bool | int | float | str]

EPOCHS = 10

METRICS = [
    Metric("val_entity_f1", "max", label="validation entity F1"),
    Metric("val_surface_f1", "max", label="validation surface F1"),
    Metric("test_entity_f1", "max", label="test entity F1"),
    Metric("test_surface_f1", "max", label="test surface F1"),
]

PAPER: Params = {
    "training": "official",
    "char_encoder": "lstm",
    "syntax": "all",
    "word_dim": 100,
    "char_dim": 25,
    "char_hidden": 50,
    "optimizer": "adam",
    "learning_rate": 0.001,
    "batch_size": 16,
    "annealing": False,
    "tune_words": True,
    "entity_bonus": 0,
}

_FEATURES = [("none", "none"), ("lstm", "none"), ("lstm", "pos"), ("cnn", "all"), ("lstm", "all")]
"""The character encoder and the syntax of each row of the paper's ablation."""

_TRAINING = Choice(["official"], others=["authors"])

BEST_EPOCHS = 5

BEST_SPACE = Space(
    {
        "training": _TRAINING,
        **encoder_tagger.AXES,
        "no_entity_share": Real([0.1, 0.5], low=0.01, high=1, continuous=True),
        "entity_bonus": Real([0, 1.5], low=0, high=20, continuous=True),
    },
    group_by=["training"],
)

BEST: Params = {
    "hidden": 100,
    "input_dropout": 0.4,
    "hidden_dropout": 0.3,
    "learning_rate": 0.002,
    "batch_size": 16,
    "no_entity_share": 0.25,
    "entity_bonus": 0.5,
}
"""The first trial of `--recipe best`, chosen on the development posts."""


def space(has_syntax: bool) -> Space:
    return Space(
        {
            "training": _TRAINING,
            "char_encoder": Choice(["lstm"], others=["cnn", "none"]),
            "syntax": Choice(["all" if has_syntax else "none"], others=["none", "pos", "all"]),
            "word_dim": Integer([50, 100, 200], low=1, high=1000, log=True),
            "char_dim": Integer(
                [10, 25, 50], low=1, high=1000, log=True, when={"char_encoder": ["lstm", "cnn"]}
            ),
            "char_hidden": Integer(
                [20, 50, 100], low=2, high=1000, log=True, when={"char_encoder": "lstm"}
            ),
            "optimizer": Choice(["adam", "sgd"]),
            "learning_rate": Real([1e-4, 1e-3, 1e-2], high=10, log=True, continuous=True),
            "batch_size": Integer([16], low=1, high=4096, log=True),
            # These three are not the paper's, and their defaults turn them off.
            "annealing": Choice([False], others=[True]),
            "tune_words": Choice([True], others=[False]),
            "entity_bonus": Real([0], low=0, high=20),
        },
        group_by=["training"],
    )


def papers_choice(trainings: Sequence[str], has_syntax: bool) -> list[Setting]:
    """On each training set that is searched."""
    params = {**PAPER, "syntax": "all" if has_syntax else "none"}
    return [Setting(params | {"training": name}, when={"training": name}) for name in trainings]


def ablation(base: Params, trainings: Sequence[str], has_syntax: bool) -> list[Setting]:
    """The feature rows that the data allows, then the last of them on each other training set."""
    rows = [
        {**PAPER, **base, "training": trainings[0], "char_encoder": encoder, "syntax": syntax}
        for encoder, syntax in _FEATURES
        if has_syntax or syntax == "none"
    ]
    rows += [rows[-1] | {"training": name} for name in trainings[1:]]
    return [Setting(params) for params in rows]
