"""Training skip-gram vectors with gensim."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_prep.errors import DataError
from data_prep.vectors.table import Vectors

# The settings of Kumar's thesis.
_SKIP_GRAM = {"sg": 1, "window": 5, "negative": 5, "alpha": 0.025, "min_alpha": 0.0001}
_SUBSAMPLING = 1e-5
_LEAST_COUNT = 5
_TEXT_EPOCHS = 5

Sentences = Iterable[Sequence[str]]
"""Tokenised sentences that can be iterated more than once."""


@dataclass(frozen=True)
class Training:
    """Choices that the thesis leaves open. Only one thread gives the same vectors every time."""

    dimensions: int = 50
    repeats: int = 50
    seed: int = 0
    threads: int = 1


def train_on_corpus(corpus: Sentences, training: Training) -> Vectors:
    """Vectors learnt from the task's sentences alone."""
    model = _new_model(training, sample=0, min_count=1)
    model.build_vocab(corpus)
    model.train(corpus, total_examples=model.corpus_count, epochs=training.repeats)
    return _unit_vectors(model)


def train_on_text_then_corpus(
    text: Path, corpus: Sentences, training: Training, *, source: str
) -> Vectors:
    """Learn from general text, add the corpus's words to the vocabulary, and learn from those.

    `text` has a tokenised line per passage, and `source` names it in errors. The second stage
    drops no word: at the first stage's subsampling, a small corpus would lose nearly all.
    """
    from gensim.models.word2vec import LineSentence

    passages = LineSentence(text)
    model = _new_model(training, sample=_SUBSAMPLING, min_count=_LEAST_COUNT)
    model.build_vocab(passages)
    if not len(model.wv):
        raise DataError(f"{source}: too little text; no word occurs {_LEAST_COUNT} times")
    model.train(passages, total_words=model.corpus_total_words, epochs=_TEXT_EPOCHS)
    model.min_count, model.sample = 1, 0
    model.build_vocab(corpus, update=True)
    model.train(corpus, total_examples=model.corpus_count, epochs=training.repeats)
    return _unit_vectors(model)


def _new_model(training: Training, **settings: float) -> Any:
    from gensim.models import Word2Vec

    return Word2Vec(
        vector_size=training.dimensions,
        seed=training.seed,
        workers=training.threads,
        **_SKIP_GRAM,
        **settings,
    )


def _unit_vectors(model: Any) -> Vectors:
    return Vectors(tuple(model.wv.index_to_key), model.wv.get_normed_vectors())
