"""Saving a winner's tagger on an encoder, and finding the entities of new text."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from data_prep.encoders.cache import piece_spans
from data_prep.encoders.encoder import Encoder
from data_prep.encoders.source import EncoderSource
from data_prep.tagged.corpus import TaggedCorpus
from data_prep.tagged.plain import read_new_text
from papertune import Trial
from tune_jobs.objectives.model_files import reading_model, write_model
from tune_jobs.objectives.study import Study, StudyData
from tune_jobs.objectives.tagging.best import EncoderDataset, network, objective, tag, with_encoder
from tune_jobs.objectives.tagging.data import EncoderOptions, tuned_layers
from tune_jobs.objectives.tagging.scores import predictions
from tune_jobs.objectives.training import best_weights, load_weights


def save(trial: Trial, folder: Path) -> None:
    """The encoder is named, and only its tuned layers are copied."""
    dataset: EncoderDataset = trial.data
    description = {
        "params": trial.params,
        "tags": dataset.corpus.tags,
        "encoder": asdict(dataset.encoder),
    }
    write_model(folder, description, best_weights(trial))


def predict(
    folder: Path, file: Path, *, word_column: int | None = None, tag_column: int | None = None
) -> Iterator[dict[str, Any]]:
    """New text is encoded a piece at a time, and is not kept in the cache."""
    with reading_model(folder) as (description, arrays):
        params, tags, named = description["params"], description["tags"], description["encoder"]
        sentences = read_new_text(file, word_column=word_column, tag_column=tag_column)
        depth = tuned_layers(params)
        encoder = Encoder(EncoderSource(named["name"], named["revision"]), {depth} - {0})
        mean, scale = torch.tensor(arrays["mean"]), torch.tensor(arrays["scale"])
        model = network(params, tags, encoder.top if depth else None, mean, scale)
        load_weights(model, arrays)
    words = [sentence.words for sentence in sentences]
    for span in piece_spans(words):
        answers = tag(model, params, tags, encoder.encode(words[span]))
        yield from predictions(sentences[span], answers)


def encoder_study(
    read_corpus: Callable[[EncoderOptions], StudyData[TaggedCorpus]],
) -> Study[EncoderOptions, EncoderDataset]:
    def load(options: EncoderOptions) -> StudyData[EncoderDataset]:
        return with_encoder(read_corpus(options), options)

    return Study(load=load, objective=objective, save=save, predict=predict)
