"""Why the text's setting scores above the DSTC2 text: the same network, trained in other ways.

python -m benchmarks.dstc_difference VARIANT [EPOCHS [SEED]]

VARIANT is one of:
    ours    as `dstc-search` trains it, with a step for each dialogue
    turns   with a step for each turn, a dialogue's turns in their order
    stock   with Glorot weights throughout, gate biases of 1, and case and digits kept

It prints the accuracy by dialogue after each epoch.
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from data_prep.dialogues.coding import Coding
from models.recurrent import Recurrent
from models.tracker import summed_loss
from papertune import Options, Trial
from search_spaces.dstc import EPOCHS, TEXT
from tune_jobs.objectives.dstc.data import load, part_scores
from tune_jobs.objectives.dstc.paper import network, track
from tune_jobs.objectives.training import train


def raw_tokens(turn, source):
    return [*turn.prompt.split(), "USER", *getattr(turn, source).split()]


def initialise_as_stock(model):
    size = TEXT["hidden_dim"]
    model.recurrent = Recurrent("gru", TEXT["embedding_dim"], size, memory_bias=1, orthogonal=False)
    model.recurrent.layers[0].bias_ih_l0.data[:size] = 1  # the reset gate
    torch.nn.init.xavier_uniform_(model.embedding.weight)


def run(variant, epochs=EPOCHS, seed=1000):
    parts = load(Options()).dataset
    coding = Coding.of(parts["train"], TEXT["input"], TEXT["heads"])
    encoded = {name: coding.encode(part) for name, part in parts.items()}
    labels, training = torch.from_numpy(coding.labels(parts["train"])), encoded["train"]
    torch.manual_seed(seed)
    model = network(TEXT, coding)
    if variant == "stock":
        initialise_as_stock(model)

    def turns_of_each_step(generator):
        for dialogue in generator.permutation(len(training.turns)):
            turns = training.turns.select(np.array([dialogue])).values
            yield from turns[:, None] if variant == "turns" else [turns]

    def loss(turns):
        tokens = training.tokens.select(turns)
        logits = model(tokens.values, tokens.lengths, np.array([len(turns)]))
        return summed_loss(logits, labels[turns])

    def score_every_part():
        scores = {}
        for name in parts:
            scores |= part_scores(parts, name, track(model, coding, encoded[name]))
        return scores

    def show(epoch, scores):
        figures = [
            f"{p} {100 * scores[f'{p}_dialogue_accuracy']:.2f}" for p in ("train", "val", "test")
        ]
        print(f"{variant}, epoch {epoch}:", *figures, flush=True)

    with tempfile.TemporaryDirectory() as folder:
        train(
            Trial(
                params=TEXT, seed=seed, epochs=epochs, checkpoint_dir=Path(folder), on_report=show
            ),
            model,
            batches=turns_of_each_step,
            loss=loss,
            validate=score_every_part,
            maximise="val_accuracy",
            clip=None,
        )


def main(variant, *numbers):
    if variant not in ("ours", "turns", "stock"):
        sys.exit(__doc__)
    torch.set_num_threads(1)
    if variant == "stock":
        patch("data_prep.dialogues.coding.tokens_of", raw_tokens).start()
    with threadpool_limits(1):
        run(variant, *map(int, numbers))


if __name__ == "__main__":
    main(*sys.argv[1:])
