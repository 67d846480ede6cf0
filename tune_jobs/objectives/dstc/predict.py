"""Saving a winner's tracker, and following new dialogues."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from data_prep.dialogues.coding import Coding
from data_prep.dialogues.dialogue import SLOTS
from data_prep.dialogues.reader import read_dialogues
from papertune import Trial
from tune_jobs.objectives.dstc.objective import coding_of, network, track
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.training import best_weights, evaluating, load_weights


def save(trial: Trial, folder: Path) -> None:
    description = {"params": trial.params, "coding": asdict(coding_of(trial))}
    write_model(folder, description, best_weights(trial))


def predict(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    """A result for each dialogue, with the state after each of its turns."""
    with reading_model(folder) as (description, arrays):
        coding = Coding(**description["coding"])
        model = network(description["params"], coding)
        load_weights(model, arrays)
    dialogues = read_dialogues(file, needs_labels=False)
    with evaluating(model):
        states = iter(track(model, coding, coding.encode(dialogues)))
    for number, dialogue in enumerate(dialogues, 1):
        own = [dict(zip(SLOTS, state, strict=True)) for state in islice(states, len(dialogue))]
        yield {"dialogue": number, "prediction": own}
