"""The Word2Vec-ESN study (Kumar 2016): its search space, and the settings of its experiments."""

from papertune import Choice, Integer, Metric, Real, Setting, Space

ROLES, CLASSIFIER = {"model": "roles"}, {"model": "classifier"}

SPACE = Space(
    {
        "model": Choice(["roles"], others=["classifier"]),
        "mode": Choice(["scl", "sfl", "final"], when=ROLES),
        "words": Choice(["word2vec"], others=["localist"]),
        "scrambled": Choice([False], others=[True]),
        "spectral_radius": Real([0.5, 1, 2, 4], high=100, log=True),
        "input_scaling": Real([0.3, 1, 3, 10], high=1000, log=True),
        "leak_rate": Real([0.01, 0.03, 0.1, 0.3, 1], high=1, log=True),
        "ridge": Real([1e-6], high=1e6, log=True),
        "units": Integer([1000], low=2, high=10_000, log=True),
        "folds": Integer([10], low=2, high=100, words=["loo"]),
    },
    group_by=["model", "mode", "words", "scrambled"],
)

METRICS = [
    Metric("sentence_error", "min", when=ROLES),
    Metric("meaning_error", "min", when=ROLES),
    Metric("train_sentence_error", "min", when=ROLES),
    Metric("train_meaning_error", "min", when=ROLES),
    Metric("always_wrong", "min", when=ROLES, label="wrong in all instances", flags="wrong"),
    Metric("f1", "max", when=CLASSIFIER, label="F1"),
    Metric("precision", "max", when=CLASSIFIER),
    Metric("recall", "max", when=CLASSIFIER),
    Metric("train_f1", "max", when=CLASSIFIER, label="train F1"),
    Metric("train_precision", "max", when=CLASSIFIER),
    Metric("train_recall", "max", when=CLASSIFIER),
]

Params = dict[str, bool | int | float | str]


def _reservoir(spectral_radius: float, input_scaling: float, leak_rate: float) -> Params:
    return {
        "spectral_radius": spectral_radius,
        "input_scaling": input_scaling,
        "leak_rate": leak_rate,
    }


THESIS_DEFAULTS: Params = {"scrambled": False, "ridge": 1e-6, "units": 1000, "folds": 10}
SCL = {**ROLES, "mode": "scl", "words": "word2vec", **THESIS_DEFAULTS, **_reservoir(2.4, 2.5, 0.07)}
SFL = SCL | {"mode": "sfl"} | _reservoir(2.2, 2.3, 0.13)
WORD2VEC = {**CLASSIFIER, "words": "word2vec", **THESIS_DEFAULTS, **_reservoir(0.7, 1.15, 0.1)}
LOCALIST = WORD2VEC | {"words": "localist"} | _reservoir(1.3, 1.0, 0.4)
THESIS = [SCL, SFL, WORD2VEC, LOCALIST]
"""The optima that the thesis found on corpus-462."""

THESIS_SETTINGS = [
    Setting(params, when={name: params[name] for name in SPACE.group_by if name in params})
    for params in THESIS
]
"""Each goes with the search of its own group."""

FINAL = SCL | {"mode": "final"}
"""The mode that the thesis does not have. It takes scl's parameters, untuned."""

BEST_SPACE = Space(
    {
        "words": Choice(["word2vec", "localist"]),
        "spectral_radius": Real.between(0.3, 3, log=True),
        "input_scaling": Real.between(0.1, 10, log=True),
        "leak_rate": Real.between(0.1, 1, log=True),
        "gamma": Real.between(0.01, 3, log=True),
        "ridge": Real.between(1e-9, 1e-2, log=True),
        "units": Integer([500], low=2, high=5000, log=True),
        "folds": Integer([10], low=2, high=100),
    },
    group_by=["words"],
)
"""Of `--recipe best`, whose two reservoirs each have `units`."""

BEST_KNOWN: list[Params] = [_reservoir(1, 1, 0.4) | {"gamma": 0.2, "ridge": 1e-6}]

BEST_METRICS = [
    Metric("val_sentence_error", "min", label="validation sentence error"),
    Metric("val_meaning_error", "min", label="validation meaning error"),
    Metric("test_sentence_error", "min"),
    Metric("test_meaning_error", "min"),
    Metric("sentence_error", "min", label="whole corpus, sentence error"),
    Metric("meaning_error", "min", label="whole corpus, meaning error"),
]

ROLE_SIZES = [90, 291, 493, 695, 896, 1098, 1776, 2882, 3988, 5094]
CLASSIFIER_SIZES = [50, 100, 250, 400, 600, 800, 1050, 1600, 2250, 3320, 3860, 4500]
SHARES = [0.06, 0.12, 0.25, 0.5, 0.75, 1.0]
CORPORA = {
    1: "corpus-45",
    2: "corpus-462",
    3: "corpus-462",
    4: "corpus-462",
    5: "corpus-90582",
    6: "corpus-373",
}
"""The corpus of each experiment."""

EXPERIMENT_SPACE = Space(
    {
        "corpus": Choice(list(dict.fromkeys(CORPORA.values()))),
        "vectors": Choice(["thesis", "pipeline"]),
        "share": Real([1.0], high=1, log=True),
        **SPACE.axes,
    }
)


def experiment(number: int) -> list[Setting]:
    """The settings of one of the thesis's six experiments."""
    loo: Params = {"folds": "loo"}
    large: Params = {"folds": 2, "units": 5000}
    settings: list[Params] = {
        1: [
            SCL | loo | _reservoir(2.1, 6.6, 0.5),
            WORD2VEC | loo | _reservoir(0.2, 0.7, 0.7) | {"units": 500},
        ],
        2: [
            *(SCL, SFL, FINAL, WORD2VEC, LOCALIST),
            *(params | {"vectors": "pipeline"} for params in (SCL, SFL, FINAL, WORD2VEC)),
        ],
        3: [params | {"scrambled": scrambled} for params in THESIS for scrambled in (False, True)],
        4: [
            *(params | {"units": units} for params in (SCL, SFL) for units in ROLE_SIZES),
            *(p | {"units": units} for p in (WORD2VEC, LOCALIST) for units in CLASSIFIER_SIZES),
        ],
        5: [
            *(params | large | {"share": share} for params in (SCL, SFL) for share in SHARES),
            WORD2VEC | large | {"share": SHARES[0], "units": 3000},
        ],
        6: [p | loo | {"ridge": 1e-3, "units": n} for n in (500, 1000) for p in (SCL, FINAL)],
    }[number]
    data: Params = {"corpus": CORPORA[number], "vectors": "thesis", "share": 1.0}
    return [Setting(data | params, seeds=10 if number == 6 else 5) for params in settings]
