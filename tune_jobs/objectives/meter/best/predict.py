"""Naming the meter of new verses, with or without a mark between their halves."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from data_prep.verses.languages import LANGUAGES
from tune_jobs.objectives.meter.best.objective import network, verse_scores
from tune_jobs.objectives.meter.predict import named_meters
from tune_jobs.objectives.model_files import reading_model
from tune_jobs.objectives.training import load_weights


def predict(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    with reading_model(folder) as (description, arrays):
        language = LANGUAGES[description["language"]]
        model = network(description["params"], language, len(description["classes"]))
        load_weights(model, arrays)
    return named_meters(file, description, model, partial(verse_scores, model, language))
