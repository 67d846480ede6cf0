"""Saving a winner's candidate tracker, and following new dialogues."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from data_prep.dialogues.candidates import check_lengths, encode
from data_prep.dialogues.dialogue import SLOTS
from data_prep.dialogues.evidence import EvidenceReader
from data_prep.dialogues.lexicon import Lexicon
from data_prep.dialogues.reader import read_dialogues
from papertune import Trial
from tune_jobs.objectives.dstc.best.objective import network, track, training_set
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.training import best_weights, evaluating, load_weights


def save(trial: Trial, folder: Path) -> None:
    training = training_set(trial)
    description = {
        "params": trial.params,
        "lexicon": asdict(training.lexicon),
        "features": training.numbers,
    }
    write_model(folder, description, best_weights(trial))


def predict(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    """A result for each dialogue, with the state after each of its turns."""
    with reading_model(folder) as (description, arrays):
        params, numbers = description["params"], description["features"]
        reader = EvidenceReader(Lexicon(**description["lexicon"]), params["input"])
        model = network(params, len(numbers))
        load_weights(model, arrays)
    dialogues = read_dialogues(file, needs_labels=False)
    check_lengths(dialogues, file)
    encoded = [encode(dialogue, reader).numbered(numbers) for dialogue in dialogues]
    with evaluating(model):
        tracked = list(track(model, encoded))
    for number, states in enumerate(tracked, 1):
        own = [dict(zip(SLOTS, state, strict=True)) for state in states]
        yield {"dialogue": number, "prediction": own}
