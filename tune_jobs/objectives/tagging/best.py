"""The best recipe of both entity studies: a tagger on a frozen pretrained encoder's vectors."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from torch import Tensor

from analysis.entity_scores import entities
from data_prep.encoders.cache import encoded
from data_prep.encoders.source import EncoderSource
from data_prep.ragged import Ints, Ragged
from data_prep.splits import batches
from data_prep.tagged.corpus import TaggedCorpus
from models.encoder_tagger import EncoderTagger, standardisation
from papertune import Input, Trial
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.study import StudyData
from tune_jobs.objectives.tagging.data import DEFAULT_ENCODER, EncoderOptions, training_part
from tune_jobs.objectives.tagging.scores import scores, tag_in_batches
from tune_jobs.objectives.training import train


@dataclass(frozen=True)
class EncoderDataset:
    """`vectors` has the word vectors of each part, by sentence. It is empty until `encode`."""

    corpus: TaggedCorpus
    encoder: EncoderSource
    vectors: Mapping[str, Ragged] = field(default_factory=dict)

    @reading_input()
    def encode(self, parts: Collection[str]) -> "EncoderDataset":
        """This takes minutes, unless the cache has the vectors."""
        words = {name: [s.words for s in self.corpus.parts[name]] for name in sorted(parts)}
        return replace(self, vectors=encoded(words, self.encoder))


@reading_input()
def with_encoder(
    data: StudyData[TaggedCorpus], options: EncoderOptions
) -> StudyData[EncoderDataset]:
    """Find the encoder that the flags name, and make it an input. Nothing is encoded."""
    given = options.encoder or DEFAULT_ENCODER
    encoder = EncoderSource.find(given)
    revision = f"revision {encoder.revision[:12]}"
    data.provenance.inputs["encoder"] = Input.of(given, encoder.revision.encode(), revision)
    data.provenance.notes.append(f"The encoder is {given}, {revision}, frozen.")
    return data.with_dataset(EncoderDataset(data.dataset, encoder))


def objective(trial: Trial) -> dict[str, float]:
    """An epoch has the sentences with an entity, and draws `no_entity_share` of the rest."""
    dataset: EncoderDataset = trial.data
    params, parts, tags = trial.params, dataset.corpus.parts, dataset.corpus.tags
    sentences, vectors = parts[training_part(params)], dataset.vectors[training_part(params)]
    model = network(params, tags, *standardisation(vectors.values))
    number_of = {name: number for number, name in enumerate(tags)}
    gold = Ragged.of([number_of[name] for name in sentence.tags] for sentence in sentences)

    has_entity = np.array([bool(entities(sentence.tags)) for sentence in sentences])
    always, others = np.flatnonzero(has_entity), np.flatnonzero(~has_entity)
    drawn = math.ceil(params["no_entity_share"] * len(others))

    def training_batches(generator: np.random.Generator) -> Iterator[Ints]:
        rows = np.concatenate([always, generator.choice(others, drawn, replace=False)])
        return batches(rows, params["batch_size"], generator)

    def loss(rows: Ints) -> Tensor:
        batch = vectors.select(rows)
        return model.loss(batch.values, batch.lengths, gold.select(rows).values)

    def score(part: str, prefix: str) -> dict[str, float]:
        return scores(parts[part], tag(model, params, tags, dataset.vectors[part]), prefix)

    metrics = train(
        trial,
        model,
        batches=training_batches,
        loss=loss,
        validate=lambda: score("validation", "val_"),
        maximise="val_entity_f1",
        clip=5,
        steps_per_epoch=math.ceil((len(always) + drawn) / params["batch_size"]),
    )
    return metrics | score("test", "test_") if trial.may_test else metrics


def network(
    params: Mapping[str, Any], tags: Sequence[str], mean: Tensor, scale: Tensor
) -> EncoderTagger:
    return EncoderTagger(
        mean,
        scale,
        tags,
        projection=params["projection"],
        hidden=params["hidden"],
        input_dropout=params["input_dropout"],
        hidden_dropout=params["hidden_dropout"],
    )


def tag(
    model: EncoderTagger, params: Mapping[str, Any], tags: Sequence[str], vectors: Ragged
) -> list[Sequence[str]]:
    """Each sentence's tags."""

    def decode(rows: Ints) -> list[list[int]]:
        batch = vectors.select(rows)
        return model.decode(batch.values, batch.lengths, params["entity_bonus"])

    return tag_in_batches(decode, vectors.lengths, tags)
