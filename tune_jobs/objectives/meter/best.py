"""One trial: a network that learns from each half of a verse, and judges a verse by both."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from data_prep.ragged import Ints, Ragged
from data_prep.splits import TEST, VALIDATION, batches
from data_prep.verses.halves import UNMARKED, halves, readings
from data_prep.verses.languages import LANGUAGES, Language
from models.half_verse import HalfVerseNetwork
from models.layers import on_device_of
from papertune import Trial
from tune_jobs.objectives.meter.examples import HalfExamples
from tune_jobs.objectives.meter.paper import MeterTask
from tune_jobs.objectives.training import train

_SHARE_MISCUT = 0.05
"""Of the verses in training are also shown wrongly cut, so that the network can tell a bad cut."""


def objective(trial: Trial) -> dict[str, float]:
    params, task = trial.params, MeterTask(trial)
    verses, diacritics = task.verses, params.get("diacritics", False)
    language = LANGUAGES[verses.language]
    model = network(params, language.symbols, len(task.classes) + language.has_halves)
    examples = HalfExamples(task, diacritics) if language.has_halves else None

    def epoch(generator: np.random.Generator) -> Iterator[tuple[Ragged, Ints]]:
        for rows in batches(task.training, params["batch_size"], generator):
            # Drawn for English too: dropout follows the same stream, and so do its recorded scores.
            is_miscut = torch.rand(len(rows)).numpy() < _SHARE_MISCUT
            if examples:
                yield examples.of(rows, is_miscut, generator)
            else:
                yield verses.read(rows, diacritics), task.labels(rows)

    def loss(batch: tuple[Ragged, Ints]) -> Tensor:
        pieces, labels = batch
        logits = model(pieces.values, pieces.lengths)
        return functional.cross_entropy(logits, on_device_of(model, labels))

    def classify(rows: Ints) -> Tensor:
        return verse_scores(model, language, verses.read(rows, diacritics), verses.cuts[rows])

    def classify_unmarked(rows: Ints) -> Tensor:
        cuts = np.full_like(verses.cuts[rows], UNMARKED)
        return verse_scores(model, language, verses.read(rows, diacritics), cuts)

    def classify_as_written(rows: Ints) -> Tensor:
        return verse_scores(model, language, verses.read(rows, True), verses.cuts[rows])

    metrics = train(
        trial,
        model,
        batches=epoch,
        loss=loss,
        validate=lambda: task.validate(classify),
        maximise="val_accuracy",
        clip=1,
        steps_per_epoch=math.ceil(len(task.training) / params["batch_size"]),
    )
    metrics |= task.test(classify)
    if language.has_halves:
        parts = {"val": VALIDATION, "test": TEST} if trial.may_test else {"val": VALIDATION}
        ways = {"unmarked": classify_unmarked, "as_written": classify_as_written}
        for (prefix, part), (way, classifier) in product(parts.items(), ways.items()):
            counts = task.confusion_on(part, classifier)
            metrics[f"{prefix}_{way}_accuracy"] = float(counts.trace() / counts.sum())
    return metrics


def network(params: Mapping[str, Any], symbols: int, outputs: int) -> HalfVerseNetwork:
    shape = {name: params[name] for name in ("window", "layers", "size", "dropout")}
    return HalfVerseNetwork(symbols, outputs, **shape)


def verse_scores(
    model: HalfVerseNetwork, language: Language, verses: Ragged, cuts: NDArray[np.int16]
) -> Tensor:
    """(verses, meters): the log of a sum over each verse's readings. English lines have one.

    A reading counts as its prior times its halves' probabilities. Those of a wrong one are small
    for every meter, since the network's last output, "not a half", takes most of them.
    """
    if not language.has_halves:
        logits: Tensor = model(verses.values, verses.lengths)
        return logits.log_softmax(dim=1)
    ways = readings(verses, cuts)
    scores = half_scores(model, verses.select(ways.verses), ways.cuts)[:, :-1]
    places = np.arange(len(ways.verses)) - np.searchsorted(ways.verses, ways.verses)
    table = scores.new_full((len(verses), places.max() + 1, scores.shape[1]), -math.inf)
    at = on_device_of(model, ways.verses), on_device_of(model, places)
    table[at] = scores + on_device_of(model, ways.log_priors)[:, None]
    return table.logsumexp(dim=1)


def half_scores(model: HalfVerseNetwork, verses: Ragged, cuts: NDArray[np.int16]) -> Tensor:
    """(verses, outputs): the sum of the log-probabilities of each verse's halves."""
    pieces, owners = halves(verses, cuts)
    scores: Tensor = model(pieces.values, pieces.lengths).log_softmax(dim=1)
    sums = scores.new_zeros(len(verses), scores.shape[1])
    return sums.index_add_(0, on_device_of(model, owners), scores)
