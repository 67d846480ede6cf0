"""The tagger on a pretrained encoder: what the best recipes of WNUT-17 and CoNLL-2003 share."""

from papertune import Integer, Real

AXES = {
    "projection": Integer([256], low=1, high=4096, log=True),
    "hidden": Integer([64, 100, 200], low=1, high=2048, log=True, continuous=True),
    "input_dropout": Real([0.1, 0.6], low=0, high=0.95, continuous=True),
    "hidden_dropout": Real([0.1, 0.5], low=0, high=0.95, continuous=True),
    "learning_rate": Real([5e-4, 5e-3], high=10, log=True, continuous=True),
    "weight_decay": Real([0.01], low=0, high=10),
    "batch_size": Integer([16, 32], low=1, high=4096, log=True),
}

_DEPTHS = list(range(1, 25))

FINE_TUNING: dict[str, Integer | Real] = {
    "tuned_layers": Integer([0], low=0, high=max(_DEPTHS)),
    "encoder_rate": Real(
        [1e-4, 2e-5, 3e-4], high=10, log=True, continuous=True, when={"tuned_layers": _DEPTHS}
    ),
}
"""These join the space if `--set` names one. The first trial takes the first rate."""
