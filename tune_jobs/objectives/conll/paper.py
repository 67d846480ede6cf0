"""One trial: the window network, with one loss and one way of balancing its training windows."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from analysis.class_scores import accuracy_and_f1, confusion, f1_by_class, for_class_report
from data_prep.balance import CHUNK, Features, balanced
from data_prep.ragged import Ints
from data_prep.splits import batches
from data_prep.tagged.sentence import TaggedSentence
from data_prep.tagged.windows import CASE_FLAGS, Windows
from data_prep.vectors.table import Vectors
from models.layers import on_device_of
from models.window import LOSSES, window_network
from papertune import Trial
from tune_jobs.objectives.conll.data import ConllDataset, layers_of
from tune_jobs.objectives.tagging.scores import scores
from tune_jobs.objectives.training import train

_SCORING_BATCH = 4096


def objective(trial: Trial) -> dict[str, float]:
    dataset: ConllDataset = trial.data
    params, parts, tags = trial.params, dataset.corpus.parts, dataset.corpus.tags
    model = network(params, dataset.vectors, len(tags))
    windows = {name: windows_of(part, dataset.vectors, params) for name, part in parts.items()}
    labels = {name: dataset.labels(name) for name in parts}

    def training_batches(generator: np.random.Generator) -> Iterator[tuple[Features, Ints]]:
        for chunk in batches(np.arange(len(windows["train"])), CHUNK, generator):
            examples = windows["train"].features(chunk), labels["train"][chunk]
            features, classes = balanced(*examples, params["balance"], generator)
            for rows in batches(np.arange(len(classes)), params["batch_size"], generator):
                yield features[rows], classes[rows]
            del features  # before the next chunk grows

    def loss(batch: tuple[Features, Ints]) -> Tensor:
        features, classes = (on_device_of(model, array) for array in batch)
        return LOSSES[params["loss"]](model(features), classes)

    def score(part: str, prefix: str) -> tuple[dict[str, float], Ints]:
        answers = classify(model, windows[part])
        counts = confusion(labels[part], answers, len(tags))
        by_entity = scores(parts[part], as_tags(answers, parts[part], tags), prefix)
        return by_entity | accuracy_and_f1(counts, prefix), counts

    metrics = train(
        trial,
        model,
        batches=training_batches,
        loss=loss,
        validate=lambda: score("validation", "val_")[0],
        maximise="val_entity_f1",
        clip=None,
    )
    if not trial.may_test:
        return metrics
    tested, counts = score("test", "test_")
    sizes = np.bincount(labels["train"], minlength=len(tags))
    trial.attach("confusion", for_class_report(tags, sizes, counts))
    by_tag = {f"test_f1_{tags[at]}": f1 for at, f1 in f1_by_class(counts).items()}
    return metrics | tested | by_tag


def network(params: Mapping[str, Any], vectors: Vectors, tags: int) -> nn.Module:
    per_word = vectors.values.shape[1]
    if params["case_features"]:
        per_word += CASE_FLAGS
    sizes, activations = layers_of(params)
    return window_network(params["window"] * per_word, sizes, activations, tags)


def windows_of(
    sentences: Sequence[TaggedSentence], vectors: Vectors, params: Mapping[str, Any]
) -> Windows:
    return Windows.of(sentences, vectors, params["window"], params["case_features"])


def classify(model: nn.Module, windows: Windows) -> Ints:
    """The number of each window's most likely tag."""
    every = batches(np.arange(len(windows)), _SCORING_BATCH)
    best = [model(on_device_of(model, windows.features(rows))).argmax(1) for rows in every]
    return torch.cat(best).cpu().numpy()


def as_tags(
    answers: Ints, sentences: Sequence[TaggedSentence], tags: Sequence[str]
) -> list[list[str]]:
    """The tag numbers of all tokens, as a list of tags for each sentence."""
    names = (tags[number] for number in answers.tolist())
    return [list(islice(names, len(sentence.words))) for sentence in sentences]
