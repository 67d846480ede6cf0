"""One trial: a recurrent network, trained on one representation of the verses."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from data_prep.ragged import Ints
from data_prep.splits import batches
from data_prep.verses.languages import LANGUAGES
from models.meter import MeterNetwork, class_weights
from papertune import Trial
from tune_jobs.objectives.meter.task import MeterTask
from tune_jobs.objectives.training import evaluating, train


def objective(trial: Trial) -> dict[str, float]:
    params, task = trial.params, MeterTask(trial)
    classes = len(task.classes)
    weights = class_weights(task.sizes) if params.get("weighting") else np.ones(classes, np.float32)
    weight_of = torch.from_numpy(weights).to(trial.device)
    model = network(params, task.verses.language, classes)

    def logits(rows: Ints) -> Tensor:
        batch = task.verses.read(rows, params.get("diacritics", False))
        return model.forward(batch.values, batch.lengths)

    def loss(rows: Ints) -> Tensor:
        labels = task.targets(rows)
        total = functional.cross_entropy(logits(rows), labels, weight_of, reduction="sum")
        return total / len(rows)

    metrics = train(
        trial,
        model,
        batches=lambda generator: batches(task.training, params["batch_size"], generator),
        loss=loss,
        validate=lambda: task.validate(logits),
        maximise="val_accuracy",
        clip=1,
    )
    with evaluating(model):
        return metrics | task.test(logits)


def network(params: Mapping[str, Any], language: str, classes: int) -> MeterNetwork:
    encoding = LANGUAGES[language].encoding(params["encoding"], params.get("diacritics", False))
    shape = {name: params[name] for name in ("cell", "layers", "size", "pooling")}
    return MeterNetwork(encoding, classes, **shape)
