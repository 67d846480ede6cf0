"""Saving a winner's tracker, and following new dialogues with it."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from data_prep.dialogues.candidates import check_lengths, encode
from data_prep.dialogues.coding import Coding
from data_prep.dialogues.dialogue import SLOTS, State
from data_prep.dialogues.evidence import EvidenceReader
from data_prep.dialogues.lexicon import Lexicon
from data_prep.dialogues.reader import read_dialogues
from papertune import Trial
from tune_jobs.objectives.dstc import best, paper
from tune_jobs.objectives.dstc.data import load, load_best
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.study import Study
from tune_jobs.objectives.training import best_weights, load_weights


def save(trial: Trial, folder: Path) -> None:
    description = {"params": trial.params, "coding": asdict(paper.coding_of(trial))}
    write_model(folder, description, best_weights(trial))


def predict(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    with reading_model(folder) as (description, arrays):
        coding = Coding(**description["coding"])
        model = paper.network(description["params"], coding)
        load_weights(model, arrays)
    dialogues = read_dialogues(file, needs_labels=False)
    states = iter(paper.track(model, coding, coding.encode(dialogues)))
    return _results(islice(states, len(dialogue)) for dialogue in dialogues)


def save_best(trial: Trial, folder: Path) -> None:
    training = best.training_set(trial)
    description = {
        "params": trial.params,
        "lexicon": asdict(training.lexicon),
        "features": training.numbers,
    }
    write_model(folder, description, best_weights(trial))


def predict_best(folder: Path, file: Path) -> Iterator[dict[str, Any]]:
    with reading_model(folder) as (description, arrays):
        params, numbers = description["params"], description["features"]
        reader = EvidenceReader(Lexicon(**description["lexicon"]), params["input"])
        model = best.network(params, len(numbers))
        load_weights(model, arrays)
    dialogues = read_dialogues(file, needs_labels=False)
    check_lengths(dialogues, file)
    encoded = [encode(dialogue, reader).numbered(numbers) for dialogue in dialogues]
    return _results(list(best.track(model, encoded)))


def _results(tracked: Iterable[Iterable[State]]) -> Iterator[dict[str, Any]]:
    """One for each dialogue, with the state after each of its turns."""
    for number, states in enumerate(tracked, 1):
        own = [dict(zip(SLOTS, state, strict=True)) for state in states]
        yield {"dialogue": number, "prediction": own}


STUDY = Study(load=load, objective=paper.objective, save=save, predict=predict)
BEST_STUDY = Study(load=load_best, objective=best.objective, save=save_best, predict=predict_best)
