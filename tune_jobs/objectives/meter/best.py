"""One trial: a network that learns from each half of a verse, and judges a verse by both."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from data_prep.ragged import Ints, Ragged
from data_prep.splits import TEST, VALIDATION, batches
from data_prep.verses.halves import UNMARKED, halves
from data_prep.verses.languages import LANGUAGES, Language
from models.half_verse import HalfVerseNetwork
from models.layers import on_device_of
from papertune import Trial
from tune_jobs.objectives.meter.paper import MeterTask
from tune_jobs.objectives.training import train

_SHARE_UNMARKED = 0.1
"""Of the verses in training lose their mark, so that the network also knows a guessed cut."""


def objective(trial: Trial) -> dict[str, float]:
    params, task = trial.params, MeterTask(trial)
    verses, diacritics = task.verses, params.get("diacritics", False)
    language = LANGUAGES[verses.language]
    model = network(params, language, len(task.classes))

    def loss(rows: Ints) -> Tensor:
        loses_mark = torch.rand(len(rows)).numpy() < _SHARE_UNMARKED
        cuts = np.where(loses_mark, UNMARKED, verses.cuts[rows])
        pieces, owners = _pieces(language, verses.read(rows, diacritics), cuts)
        logits = model(pieces.values, pieces.lengths)
        return functional.cross_entropy(logits, task.targets(rows[owners]))

    def classify(rows: Ints) -> Tensor:
        return verse_scores(model, language, verses.read(rows, diacritics), verses.cuts[rows])

    def classify_unmarked(rows: Ints) -> Tensor:
        cuts = np.full_like(verses.cuts[rows], UNMARKED)
        return verse_scores(model, language, verses.read(rows, diacritics), cuts)

    metrics = train(
        trial,
        model,
        batches=lambda generator: batches(task.training, params["batch_size"], generator),
        loss=loss,
        validate=lambda: task.validate(classify),
        maximise="val_accuracy",
        clip=1,
        steps_per_epoch=math.ceil(len(task.training) / params["batch_size"]),
    )
    metrics |= task.test(classify)
    if language.has_halves:
        parts = {"val": VALIDATION, "test": TEST} if trial.may_test else {"val": VALIDATION}
        for prefix, part in parts.items():
            counts = task.confusion_on(part, classify_unmarked)
            metrics[f"{prefix}_unmarked_accuracy"] = float(counts.trace() / counts.sum())
    return metrics


def network(params: Mapping[str, Any], language: Language, classes: int) -> HalfVerseNetwork:
    symbols = language.symbols if params.get("diacritics") else 1 + language.letters
    shape = {name: params[name] for name in ("window", "layers", "size", "dropout")}
    return HalfVerseNetwork(symbols, classes, **shape)


def verse_scores(
    model: HalfVerseNetwork, language: Language, verses: Ragged, cuts: NDArray[np.int16]
) -> Tensor:
    """(verses, classes): the sum of the log-probabilities of each verse's halves."""
    pieces, owners = _pieces(language, verses, cuts)
    scores: Tensor = model(pieces.values, pieces.lengths).log_softmax(dim=1)
    sums = scores.new_zeros(len(verses), scores.shape[1])
    return sums.index_add_(0, on_device_of(model, owners), scores)


def _pieces(language: Language, verses: Ragged, cuts: NDArray[np.int16]) -> tuple[Ragged, Ints]:
    """What the network reads, and the verse of each: halves, or an English line whole."""
    return halves(verses, cuts) if language.has_halves else (verses, np.arange(len(verses)))
