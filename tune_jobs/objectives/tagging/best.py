"""The best recipe of both entity studies: a tagger on a pretrained encoder's vectors."""

import gc
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from analysis.entity_scores import entities
from data_prep.encoders.cache import encoded
from data_prep.encoders.encoder import Encoded, Encoder
from data_prep.encoders.source import EncoderSource
from data_prep.encoders.top import Subwords, TopLayers
from data_prep.ragged import Ints, Ragged
from data_prep.splits import batches
from data_prep.tagged.corpus import TaggedCorpus
from models.encoder_tagger import EncoderTagger, standardisation
from papertune import Input, Trial
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.study import StudyData
from tune_jobs.objectives.tagging.data import (
    DEFAULT_ENCODER,
    EncoderOptions,
    training_part,
    tuned_layers,
)
from tune_jobs.objectives.tagging.scores import scores, tag_in_batches
from tune_jobs.objectives.training import train

_SENTENCES_FOR_STATISTICS = 200


@dataclass(frozen=True)
class EncoderDataset:
    """`encoded` has each part, and `top` the layers that trials may tune, after `encode`."""

    corpus: TaggedCorpus
    encoder: EncoderSource
    encoded: Mapping[str, Encoded] = field(default_factory=dict)
    top: TopLayers = field(default_factory=lambda: TopLayers([]))

    @reading_input()
    def encode(
        self, parts: Collection[str], depths: Collection[int], *, may_use_gpu: bool
    ) -> "EncoderDataset":
        """This takes minutes on a CPU, unless the cache has the vectors."""
        top = Encoder(self.encoder, depths).top if depths else self.top
        words = {name: [s.words for s in self.corpus.parts[name]] for name in sorted(parts)}
        device = "cuda" if may_use_gpu and torch.cuda.is_available() else "cpu"
        found = encoded(words, self.encoder, depths, device)
        gc.collect()
        torch.cuda.empty_cache()  # the trials need the memory
        return replace(self, encoded=found, top=top)


@reading_input()
def with_encoder(
    data: StudyData[TaggedCorpus], options: EncoderOptions
) -> StudyData[EncoderDataset]:
    """Find the encoder that the flags name, and make it an input. Nothing is encoded."""
    given = options.encoder or DEFAULT_ENCODER
    encoder = EncoderSource.find(given)
    revision = f"revision {encoder.revision[:12]}"
    data.provenance.inputs["encoder"] = Input.of(given, encoder.revision.encode(), revision)
    frozen = "frozen beneath its tuned layers" if options.fine_tunes else "frozen"
    data.provenance.notes.append(f"The encoder is {given}, {revision}, {frozen}.")
    return data.with_dataset(EncoderDataset(data.dataset, encoder))


def objective(trial: Trial) -> dict[str, float]:
    """An epoch has the sentences with an entity, and draws `no_entity_share` of the rest."""
    dataset: EncoderDataset = trial.data
    params, parts, tags = trial.params, dataset.corpus.parts, dataset.corpus.tags
    sentences, inputs = parts[training_part(params)], dataset.encoded[training_part(params)]
    depth = tuned_layers(params)
    top = dataset.top.last(depth).to(trial.device) if depth else None
    model = network(params, tags, top, *_standardisation(inputs, top))
    number_of = {name: number for number, name in enumerate(tags)}
    gold = Ragged.of([number_of[name] for name in sentence.tags] for sentence in sentences)

    has_entity = np.array([bool(entities(sentence.tags)) for sentence in sentences])
    always, others = np.flatnonzero(has_entity), np.flatnonzero(~has_entity)
    drawn = math.ceil(params["no_entity_share"] * len(others))

    def training_batches(generator: np.random.Generator) -> Iterator[Ints]:
        rows = np.concatenate([always, generator.choice(others, drawn, replace=False)])
        return batches(rows, params["batch_size"], generator)

    def loss(rows: Ints) -> Tensor:
        return model.loss(*_batch(inputs, depth, rows), gold.select(rows).values)

    def score(part: str, prefix: str) -> dict[str, float]:
        return scores(parts[part], tag(model, params, tags, dataset.encoded[part]), prefix)

    metrics = train(
        trial,
        model,
        batches=training_batches,
        loss=loss,
        validate=lambda: score("validation", "val_"),
        maximise="val_entity_f1",
        clip=5,
        steps_per_epoch=math.ceil((len(always) + drawn) / params["batch_size"]),
        own_rates={top: params["encoder_rate"]} if top else None,
    )
    return metrics | score("test", "test_") if trial.may_test else metrics


def network(
    params: Mapping[str, Any],
    tags: Sequence[str],
    top: TopLayers | None,
    mean: Tensor,
    scale: Tensor,
) -> EncoderTagger:
    return EncoderTagger(
        mean,
        scale,
        tags,
        top=top,
        projection=params["projection"],
        hidden=params["hidden"],
        input_dropout=params["input_dropout"],
        hidden_dropout=params["hidden_dropout"],
    )


def tag(
    model: EncoderTagger, params: Mapping[str, Any], tags: Sequence[str], inputs: Encoded
) -> list[Sequence[str]]:
    """Each sentence's tags."""

    def decode(rows: Ints) -> list[list[int]]:
        return model.decode(*_batch(inputs, tuned_layers(params), rows), params["entity_bonus"])

    return tag_in_batches(decode, inputs.vectors.lengths, tags)


def _batch(inputs: Encoded, depth: int, rows: Ints) -> tuple[NDArray[Any], Ints, Subwords | None]:
    """What the tagger takes of these sentences."""
    vectors = inputs.vectors.select(rows)
    subwords = inputs.subwords[depth].select(rows).values if depth else None
    return vectors.values, vectors.lengths, subwords


def _standardisation(inputs: Encoded, top: TopLayers | None) -> tuple[Tensor, Tensor]:
    """Of the bands, and then of what `top` gives before it is tuned."""
    mean, scale = standardisation(inputs.vectors.values)
    if top is None:
        return mean, scale
    subwords = inputs.subwords[len(top.layers)]
    rows = np.arange(0, len(subwords), math.ceil(len(subwords) / _SENTENCES_FOR_STATISTICS))
    with torch.no_grad():
        vectors = top.eval()(subwords.select(rows).values).cpu().numpy()
    top_mean, top_scale = standardisation(vectors[:, None])
    return torch.cat([mean, top_mean]), torch.cat([scale, top_scale])
