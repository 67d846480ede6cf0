"""What a trial classifies, and how it is scored, under either recipe."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from analysis.class_scores import accuracy_and_f1, confusion, for_class_report
from data_prep.ragged import Ints
from data_prep.splits import TEST, TRAIN, VALIDATION, batches
from data_prep.verses.collection import Verses
from papertune import Trial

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
        self.sizes = np.bincount(self._labels(self.training), minlength=len(self.classes))

    def targets(self, rows: Ints) -> Tensor:
        return torch.from_numpy(self._labels(rows)).to(self._trial.device)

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
        return confusion(self._labels(rows), answers.cpu().numpy(), len(self.classes))

    def _labels(self, rows: Ints) -> Ints:
        return self._class_of[self.verses.labels[rows]]
