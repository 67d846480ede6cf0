"""Saving a winner's network, and naming the meter of new verses."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.errors import DataError, excerpt
from data_prep.ragged import Ragged
from data_prep.splits import batches
from data_prep.text import numbered_lines
from data_prep.verses.collection import checked_symbols
from data_prep.verses.languages import LANGUAGES
from papertune import Trial
from tune_jobs.objectives.meter.objective import SCORING_BATCH, network
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.training import best_weights, evaluating, load_weights


def save(trial: Trial, folder: Path) -> None:
    classes = trial.data.kept_classes(trial.params.get("trimming", False))
    description = {"language": trial.data.language, "classes": classes, "params": trial.params}
    write_model(folder, description, best_weights(trial))


def predict(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    """A result for each line of `file` that is not blank. All are checked before the first."""
    with reading_model(folder) as (description, arrays):
        params, classes = description["params"], description["classes"]
        language = LANGUAGES[description["language"]]
        model = network(params, description["language"], len(classes))
        load_weights(model, arrays)
    lines, symbols = list(numbered_lines(file, legacy=language.code_page)), []
    if not lines:
        raise DataError(f"{file}: holds no verse")
    for number, line in lines:
        symbols.append(checked_symbols(language, line, file, number))
        if not symbols[-1]:
            raise DataError.at(file, number, f"{excerpt(line)} has no {language.name} letter")
    values = np.frombuffer(b"".join(symbols), np.uint8)
    verses = Ragged.with_lengths(values, np.array([len(verse) for verse in symbols]))
    for rows in batches(np.arange(len(lines)), SCORING_BATCH):
        batch = language.as_read(verses.select(rows), params.get("diacritics", False))
        with evaluating(model):
            probabilities = model(batch.values, batch.lengths).softmax(dim=1).numpy()
        for row, shares in zip(rows, probabilities, strict=True):
            yield {
                "line": lines[row][0],
                "verse": lines[row][1],
                "prediction": classes[shares.argmax()],
                "probability": round(float(shares.max()), 4),
            }
