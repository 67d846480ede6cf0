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
from papertune import InputError, Trial
from tune_jobs.objectives.training import evaluating, train

SCORING_BATCH = 256


def objective(trial: Trial) -> dict[str, float]:
    params, verses = trial.params, trial.data
    trimming, diacritics = params.get("trimming", False), params.get("diacritics", False)
    classes = verses.kept_classes(trimming)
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
        return functional.cross_entropy(logits(rows), labels, weight_of, reduction="sum") / len(
            rows
        )

    def counts(part: int) -> Ints:
        rows = verses.rows(part, trimming)
        rows = rows[np.argsort(verses.symbols.lengths[rows], kind="stable")]
        answers = torch.cat([logits(some).argmax(1) for some in batches(rows, SCORING_BATCH)])
        return confusion(class_of[verses.labels[rows]], answers.cpu().numpy(), len(classes))

    metrics = train(
        trial,
        model,
        batches=lambda generator: batches(training, params["batch_size"], generator),
        loss=loss,
        validate=lambda: accuracy_and_f1(counts(VALIDATION), "val_"),
        maximise="val_accuracy",
        clip=1,
    )
    if not trial.may_test:
        return metrics
    with evaluating(model):
        tested = counts(TEST)
    trial.attach("confusion", for_class_report(classes, sizes, tested))
    return metrics | accuracy_and_f1(tested, "test_")


def network(params: Mapping[str, Any], language: str, classes: int) -> MeterNetwork:
    encoding = LANGUAGES[language].encoding(params["encoding"], params.get("diacritics", False))
    shape = {name: params[name] for name in ("cell", "layers", "size", "pooling")}
    return MeterNetwork(encoding, classes, **shape)


def check(verses: Verses, trimming: bool) -> None:
    """Refuse a task that the verses cannot support."""
    remedy = "use --set trimming=false, or more verses" if trimming else "use more verses"
    if len(verses.kept_classes(trimming)) < 2:
        raise InputError(f"trimming leaves fewer than two meters; {remedy}")
    for name, part in (("training", TRAIN), ("validation", VALIDATION), ("test", TEST)):
        if not len(verses.rows(part, trimming)):
            raise InputError(f"no verse is left for {name}; {remedy}")
