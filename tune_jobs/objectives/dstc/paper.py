"""One trial: the GRU tracker, trained on one side of the dialogues."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from data_prep.dialogues.coding import Coding, EncodedDialogues
from data_prep.dialogues.dialogue import State
from data_prep.ragged import Ints
from data_prep.splits import batches
from models.layers import on_device_of
from models.tracker import Tracker, summed_loss
from papertune import Trial
from tune_jobs.objectives.dstc.data import final_metrics, part_scores
from tune_jobs.objectives.training import train

_SCORING_BATCH = 64


def objective(trial: Trial) -> dict[str, float]:
    params, parts = trial.params, trial.data
    coding = coding_of(trial)
    model = network(params, coding)
    encoded = {name: coding.encode(part) for name, part in parts.items()}
    labels = coding.labels(parts["train"])
    dialogues = np.arange(len(parts["train"]))

    def loss(rows: Ints) -> Tensor:
        turns, inputs = encoded["train"].batch(rows)
        return summed_loss(model(*inputs), on_device_of(model, labels[turns]))

    def score(part: str) -> dict[str, float]:
        return part_scores(parts, part, track(model, coding, encoded[part]))

    metrics = train(
        trial,
        model,
        batches=lambda generator: batches(dialogues, params["batch_size"], generator),
        loss=loss,
        validate=lambda: score("validation"),
        maximise="val_accuracy",
        clip=1 if params["history"] else None,
    )
    return final_metrics(metrics, score, may_test=trial.may_test)


def coding_of(trial: Trial) -> Coding:
    return Coding.of(trial.data["train"], trial.params["input"], trial.params["heads"])


def network(params: Mapping[str, Any], coding: Coding) -> Tracker:
    sizes = len(coding.words), params["embedding_dim"], params["hidden_dim"]
    return Tracker(*sizes, [len(head) for head in coding.classes], params["history"])


def track(model: Tracker, coding: Coding, encoded: EncodedDialogues) -> list[State]:
    """The state after each turn."""
    answers = []
    for rows in batches(np.arange(len(encoded.turns)), _SCORING_BATCH):
        _, inputs = encoded.batch(rows)
        best_of_each_head = [logits.argmax(1) for logits in model(*inputs)]
        answers.append(torch.stack(best_of_each_head, dim=1))
    return coding.states(torch.cat(answers).cpu().numpy())
