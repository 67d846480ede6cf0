"""One trial: a recurrent network, trained on one representation of the verses."""

from collections.abc import Callable, Mapping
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
from tune_jobs.objectives.training import train

SCORING_BATCH = 256

Classifier = Callable[[Ints], Tensor]
"""From some verses' rows to a score for each class, (verses, classes)."""


class MeterTask:
    """The meters that a trial's `trimming` leaves, and their verses.

    Attributes:
        training: the rows of the training verses.
        sizes: how many of them each class has.
    """

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self.verses: Verses = trial.data
        self._trimming = trial.params.get("trimming", False)
        self.classes = self.verses.kept_classes(self._trimming)
        # Trimming drops some meters, so the classes that remain are numbered anew.
        self._class_of = np.cumsum(np.isin(self.verses.classes, self.classes)) - 1
        self.training = self.verses.rows(TRAIN, self._trimming)
        self.sizes = np.bincount(self.labels(self.training), minlength=len(self.classes))

    def targets(self, rows: Ints) -> Tensor:
        return torch.from_numpy(self.labels(rows)).to(self._trial.device)

    def validate(self, classify: Classifier) -> dict[str, float]:
        return accuracy_and_f1(self.confusion_on(VALIDATION, classify), "val_")

    def test(self, classify: Classifier) -> dict[str, float]:
        """The test scores, with the confusions attached to the trial; none in a search."""
        if not self._trial.may_test:
            return {}
        tested = self.confusion_on(TEST, classify)
        self._trial.attach("confusion", for_class_report(self.classes, self.sizes, tested))
        return accuracy_and_f1(tested, "test_")

    def confusion_on(self, part: int, classify: Classifier) -> Ints:
        rows = self.verses.rows(part, self._trimming)
        rows = rows[np.argsort(self.verses.symbols.lengths[rows], kind="stable")]
        answers = torch.cat([classify(some).argmax(1) for some in batches(rows, SCORING_BATCH)])
        return confusion(self.labels(rows), answers.cpu().numpy(), len(self.classes))

    def labels(self, rows: Ints) -> Ints:
        return self._class_of[self.verses.labels[rows]]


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
    return metrics | task.test(logits)


def network(params: Mapping[str, Any], language: str, classes: int) -> MeterNetwork:
    encoding = LANGUAGES[language].encoding(params["encoding"], params.get("diacritics", False))
    shape = {name: params[name] for name in ("cell", "layers", "size", "pooling")}
    return MeterNetwork(encoding, classes, **shape)
