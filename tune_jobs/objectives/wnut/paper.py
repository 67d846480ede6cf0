"""One trial: the multi-channel tagger, trained on one set of posts."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from data_prep.ragged import Ints
from data_prep.splits import batches
from data_prep.tagged.lexicon import SPELLING, SYNTAX, TAG, WORD, EncodedSentences, Lexicon
from models.tagger import CharacterCnn, CharacterLstm, PostBatch, Tagger, uniform_vectors
from papertune import Trial
from tune_jobs.objectives.tagging.data import training_part
from tune_jobs.objectives.tagging.scores import scores, tag_in_batches
from tune_jobs.objectives.training import train
from tune_jobs.objectives.wnut.data import WnutDataset

_SYNTAX_CHANNELS = {"none": 0, "pos": 1, "all": 4}


def objective(trial: Trial) -> dict[str, float]:
    params, parts = trial.params, trial.data.corpus.parts
    lexicon, word_vectors = vocabulary(trial)
    model = network(params, lexicon, word_vectors)
    training = lexicon.encode(parts[training_part(params)])
    held_out = {name: lexicon.encode(parts[name]) for name in ("validation", "test")}

    def training_batches(generator: np.random.Generator) -> Iterator[tuple[PostBatch, Ints]]:
        for rows in batches(np.arange(len(training.tokens)), params["batch_size"], generator):
            posts, tags = _batch(training, rows)
            # Half the time, a word seen once stands in for the unknown word, which is row 0.
            seen_once = posts.words >= lexicon.repeated
            posts.words[seen_once & (generator.random(len(tags)) < 0.5)] = 0
            yield posts, tags

    def score(part: str, prefix: str) -> dict[str, float]:
        return scores(parts[part], tag(model, params, lexicon, held_out[part]), prefix)

    metrics = train(
        trial,
        model,
        batches=training_batches,
        loss=lambda batch: model.loss(*batch),
        validate=lambda: score("validation", "val_"),
        maximise="val_entity_f1",
        clip=5,
    )
    return metrics | score("test", "test_") if trial.may_test else metrics


def vocabulary(trial: Trial) -> tuple[Lexicon, Tensor]:
    """The trial's lexicon, and the initial vector of each of its words."""
    dataset: WnutDataset = trial.data
    dimensions, corpus = trial.params["word_dim"], dataset.corpus
    given = dataset.nearest_vectors(dimensions)
    training = corpus.parts[training_part(trial.params)]
    lexicon = Lexicon.of(training, given.words if given else (), corpus.tags)
    generator = torch.Generator().manual_seed(trial.seed)
    table = uniform_vectors(len(lexicon.words), dimensions, generator)
    if given:
        row_of = {word: row for row, word in enumerate(lexicon.words)}
        values = torch.tensor(given.projected(dimensions).values)
        table[[row_of[word] for word in given.words], : values.shape[1]] = values
    return lexicon, table


def network(params: Mapping[str, Any], lexicon: Lexicon, word_vectors: Tensor) -> Tagger:
    alphabet = len(lexicon.characters)
    characters: CharacterLstm | CharacterCnn | None = None
    if params["char_encoder"] == "lstm":
        characters = CharacterLstm(alphabet, params["char_dim"], params["char_hidden"])
    elif params["char_encoder"] == "cnn":
        characters = CharacterCnn(alphabet, params["char_dim"])
    tuned = lexicon.trained if params["tune_words"] else 1
    syntax = lexicon.syntax_sizes[: _SYNTAX_CHANNELS[params["syntax"]]]
    return Tagger(
        word_vectors[:tuned].clone(), word_vectors[tuned:], characters, syntax, lexicon.tags
    )


def tag(
    model: Tagger, params: Mapping[str, Any], lexicon: Lexicon, encoded: EncodedSentences
) -> list[Sequence[str]]:
    """Each post's tags."""

    def decode(rows: Ints) -> list[list[int]]:
        posts, _ = _batch(encoded, rows)
        return model.decode(posts, params["entity_bonus"])

    return tag_in_batches(decode, encoded.tokens.lengths, lexicon.tags)


def _batch(encoded: EncodedSentences, rows: Ints) -> tuple[PostBatch, Ints]:
    tokens = encoded.tokens.select(rows)
    distinct, spelling = np.unique(tokens.values[:, SPELLING], return_inverse=True)
    spellings = encoded.spellings.select(distinct)
    posts = PostBatch(
        lengths=tokens.lengths,
        words=tokens.values[:, WORD].copy(),
        syntax=tokens.values[:, SYNTAX],
        spelling=spelling,
        characters=spellings.values,
        spelling_lengths=spellings.lengths,
    )
    return posts, tokens.values[:, TAG]
