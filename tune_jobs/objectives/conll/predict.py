"""Saving a winner's network with its vectors, and finding the entities of new text."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_prep.tagged.plain import read_new_text
from data_prep.vectors.table import Vectors
from papertune import Trial
from tune_jobs.objectives.conll.data import load, read_corpus
from tune_jobs.objectives.conll.paper import as_tags, classify, network, objective, windows_of
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.study import Study
from tune_jobs.objectives.tagging.predict import encoder_study
from tune_jobs.objectives.tagging.scores import predictions
from tune_jobs.objectives.training import best_weights, load_weights


def save(trial: Trial, folder: Path) -> None:
    vectors = trial.data.vectors
    description = {"params": trial.params, "tags": trial.data.corpus.tags, "words": vectors.words}
    write_model(folder, description, best_weights(trial) | {"vectors": vectors.values})


def predict(
    folder: Path, file: Path, *, word_column: int | None = None, tag_column: int | None = None
) -> Iterator[dict[str, Any]]:
    with reading_model(folder) as (description, arrays):
        params, tags = description["params"], description["tags"]
        vectors = Vectors(tuple(description["words"]), arrays.pop("vectors"))
        model = network(params, vectors, len(tags))
        load_weights(model, arrays)
    sentences = read_new_text(file, word_column=word_column, tag_column=tag_column)
    answers = classify(model, windows_of(sentences, vectors, params))
    return predictions(sentences, as_tags(answers, sentences, tags))


STUDY = Study(load=load, objective=objective, save=save, predict=predict)
BEST_STUDY = encoder_study(read_corpus)
