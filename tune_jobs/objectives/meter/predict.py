"""Saving a winner's network, and naming the meter of new verses."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from data_prep.errors import DataError, excerpt
from data_prep.ragged import Ragged
from data_prep.splits import batches
from data_prep.text import numbered_lines
from data_prep.verses.collection import checked_verse
from data_prep.verses.languages import LANGUAGES
from papertune import Trial
from tune_jobs.objectives.meter import best, paper
from tune_jobs.objectives.meter.data import load, load_best
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.study import Study
from tune_jobs.objectives.training import best_weights, load_weights


def save(trial: Trial, folder: Path) -> None:
    classes = trial.data.kept_classes(trial.params.get("trimming", False))
    description = {"language": trial.data.language, "classes": classes, "params": trial.params}
    write_model(folder, description, best_weights(trial))


def predict(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    with reading_model(folder) as (description, arrays):
        classes = len(description["classes"])
        model = paper.network(description["params"], description["language"], classes)
        load_weights(model, arrays)

    def logits(verses: Ragged, cuts: NDArray[np.int16]) -> Tensor:
        return model.forward(verses.values, verses.lengths)

    return _named_meters(file, description, logits, description["params"].get("diacritics", False))


def predict_best(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    with reading_model(folder) as (description, arrays):
        language = LANGUAGES[description["language"]]
        meters, outputs = len(description["classes"]), len(arrays["output.bias"])
        symbols = len(arrays["embedding.weight"]) - 1
        model = best.network(description["params"], symbols, outputs)
        load_weights(model, arrays)
    logits = partial(best.verse_scores, model, language)
    if language.has_halves and outputs == meters:  # it cannot tell a bad cut, so gets the middle
        logits = partial(best.half_scores, model)
    return _named_meters(file, description, logits, diacritics=symbols == language.symbols)


def _named_meters(
    file: Path,
    description: Mapping[str, Any],
    logits: Callable[[Ragged, NDArray[np.int16]], Tensor],
    diacritics: bool,
) -> Iterator[dict[str, Any]]:
    """A result for each line of `file` that is not blank. All are checked before the first.

    Args:
        description: the model's, as `save` wrote it.
        logits: applies the model to verses and their cuts.
        diacritics: whether the model has learnt to read them.
    """
    language, classes = LANGUAGES[description["language"]], description["classes"]
    lines = list(numbered_lines(file, legacy=language.code_page))
    if not lines:
        raise DataError(f"{file}: holds no verse")
    symbols, cuts = [], np.empty(len(lines), np.int16)
    for row, (number, line) in enumerate(lines):
        verse, cuts[row] = checked_verse(language, line, file, number)
        if not verse:
            raise DataError.at(file, number, f"{excerpt(line)} has no {language.name} letter")
        symbols.append(verse)
    verses = Ragged.of_bytes(symbols)
    for rows in batches(np.arange(len(lines)), paper.SCORING_BATCH):
        batch = language.as_read(verses.select(rows), diacritics)
        probabilities = logits(batch, cuts[rows]).softmax(dim=1).numpy()
        for row, shares in zip(rows, probabilities, strict=True):
            yield {
                "line": lines[row][0],
                "verse": lines[row][1],
                "prediction": classes[shares.argmax()],
                "probability": round(float(shares.max()), 4),
            }


STUDY = Study(load=load, objective=paper.objective, save=save, predict=predict)
BEST_STUDY = Study(load=load_best, objective=best.objective, save=save, predict=predict_best)
