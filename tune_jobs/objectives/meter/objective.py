"""One trial: a recurrent network, trained on one representation of the verses."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from analysis.class_scores import accuracy_and_f1, confusion, for_class_report
from data_prep.ragged import Ints
from data_prep.splits import TEST, TRAIN, VALIDATION, batches
from data_prep.verses.collection import Verses
from data_prep.verses.languages import LANGUAGES
from models.meter import MeterNetwork, class_weights
from papertune import Trial
from tune_jobs.objectives.training import evaluating, train

SCORING_BATCH = 256


def objective(trial: Trial) -> dict[str, float]:
    verses: Verses = trial.data
    params = trial.params
    trimming, diacritics = params.get("trimming", False), params.get("diacritics", False)
    classes = verses.kept_classes(trimming)
    # Trimming drops some meters, so the classes that remain are numbered anew.
    class_of = np.cumsum(np.isin(verses.classes, classes)) - 1
    training = verses.rows(TRAIN, trimming)
    sizes = np.bincount(class_of[verses.labels[training]], minlength=len(classes))
    weights = class_weights(sizes) if params.get("weighting") else np.ones(len(classes), np.float32)
    weight_of = torch.from_numpy(weights).to(trial.device)
    model = network(params, verses.language, len(classes))

    def logits(rows: Ints) -> Tensor:
        batch = verses.read(rows, diacritics)
        return model.forward(batch.values, batch.lengths)

    def loss(rows: Ints) -> Tensor:
        labels = torch.from_numpy(class_of[verses.labels[rows]]).to(trial.device)
        total = functional.cross_entropy(logits(rows), labels, weight_of, reduction="sum")
        return total / len(rows)

    def confusion_on(part: int) -> Ints:
        rows = verses.rows(part, trimming)
        rows = rows[np.argsort(verses.symbols.lengths[rows], kind="stable")]
        answers = torch.cat([logits(some).argmax(1) for some in batches(rows, SCORING_BATCH)])
        return confusion(class_of[verses.labels[rows]], answers.cpu().numpy(), len(classes))

    metrics = train(
        trial,
        model,
        batches=lambda generator: batches(training, params["batch_size"], generator),
        loss=loss,
        validate=lambda: accuracy_and_f1(confusion_on(VALIDATION), "val_"),
        maximise="val_accuracy",
        clip=1,
    )
    if not trial.may_test:
        return metrics
    with evaluating(model):
        tested = confusion_on(TEST)
    trial.attach("confusion", for_class_report(classes, sizes, tested))
    return metrics | accuracy_and_f1(tested, "test_")


def network(params: Mapping[str, Any], language: str, classes: int) -> MeterNetwork:
    encoding = LANGUAGES[language].encoding(params["encoding"], params.get("diacritics", False))
    shape = {name: params[name] for name in ("cell", "layers", "size", "pooling")}
    return MeterNetwork(encoding, classes, **shape)
