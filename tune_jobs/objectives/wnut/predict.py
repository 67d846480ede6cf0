"""Saving a winner's tagger, and finding the entities of new text."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from data_prep.tagged.lexicon import Lexicon
from data_prep.tagged.parsing import in_tweet_tags, with_syntax
from data_prep.tagged.plain import read_new_text
from papertune import Trial
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.study import Study
from tune_jobs.objectives.tagging.predict import encoder_study
from tune_jobs.objectives.tagging.scores import predictions
from tune_jobs.objectives.training import best_weights, load_weights
from tune_jobs.objectives.wnut.data import load, read_corpus
from tune_jobs.objectives.wnut.paper import network, objective, tag, vocabulary


def save(trial: Trial, folder: Path) -> None:
    lexicon, initial = vocabulary(trial)
    weights = best_weights(trial)
    fixed = {"fixed_words": initial[len(weights["tuned_words"]) :].numpy()}
    write_model(folder, {"params": trial.params, "lexicon": asdict(lexicon)}, weights | fixed)


def predict(
    folder: Path, file: Path, *, word_column: int | None = None, tag_column: int | None = None
) -> Iterator[dict[str, Any]]:
    with reading_model(folder) as (description, arrays):
        params, lexicon = description["params"], Lexicon(**description["lexicon"])
        words = [arrays["tuned_words"], arrays.pop("fixed_words")]
        model = network(params, lexicon, torch.cat([torch.tensor(part) for part in words]))
        load_weights(model, arrays)
    sentences = read_new_text(file, word_column=word_column, tag_column=tag_column)
    if params["syntax"] != "none":
        parsed = with_syntax(sentences, file)
        sentences = list(parsed if "NOUN" in lexicon.pos else map(in_tweet_tags, parsed))
    return predictions(sentences, tag(model, params, lexicon, lexicon.encode(sentences)))


STUDY = Study(load=load, objective=objective, save=save, predict=predict)
BEST_STUDY = encoder_study(read_corpus)
