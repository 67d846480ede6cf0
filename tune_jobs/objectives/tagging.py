"""What the two entity studies share: loading, scoring, and the form of a prediction."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from analysis.entity_scores import Tags, entities, entity_scores
from data_prep.errors import DataError
from data_prep.ragged import Ints
from data_prep.splits import batches
from data_prep.tagged.corpus import TaggedCorpus, digest
from data_prep.tagged.sentence import TaggedSentence, lowered, normalised
from data_prep.vectors.named import locate_vectors
from data_prep.vectors.reader import read_vectors
from data_prep.vectors.table import Vectors
from papertune import Input, InputError
from tune_jobs.objectives.provenance import Provenance, limited
from tune_jobs.objectives.study import StudyData

AUTHORS_FILE = "syntax/train.final.featured"
PART_OF = {"official": "train", "authors": "authors"}
"""The part of the corpus that each value of WNUT's parameter `training` learns from."""

_Dataset = TypeVar("_Dataset")
_SCORING_BATCH = 128
_SPARE_WORDS = 50_000  # kept beside the corpus's own, for predictions on new text


def make_corpus(
    parts: Mapping[str, Sequence[TaggedSentence]],
    source: str,
    limit: int | None,
    provenance: Provenance,
) -> TaggedCorpus:
    """A corpus of at most `limit` sentences in each part. Each part becomes an input."""
    for name in ("train", "validation"):
        if not any(entities(sentence.tags) for sentence in parts[name]):
            raise DataError(f"{source}: the {name} file has no entity; every tag is O")
    kept = {}
    for name, part in parts.items():
        sentences = limited(part, limit, f"{name} sentences", provenance)
        size = f"{len(sentences):,} sentences"
        provenance.inputs[f"{name} set"] = Input(source, digest(sentences), size)
        kept[name] = sentences
    return TaggedCorpus.of(kept, source)


def with_dataset(data: StudyData[TaggedCorpus], dataset: _Dataset) -> StudyData[_Dataset]:
    """The same data, with what a recipe has made of its corpus."""
    return StudyData(
        name=data.name, dataset=dataset, provenance=data.provenance, benchmark=data.benchmark
    )


def training_part(params: Mapping[str, Any]) -> str:
    return PART_OF[params.get("training", "official")]


def check_training_set(params: Mapping[str, Any], corpus: TaggedCorpus) -> None:
    if training_part(params) not in corpus.parts:
        raise InputError(f"training=authors needs {AUTHORS_FILE} in the data")


def vectors_for(corpus: TaggedCorpus, given: str) -> Vectors:
    """A file's vectors, cut to the corpus's words and its own commonest."""
    wanted = {key(word) for word in corpus.words() for key in (lowered, normalised)}
    vectors = read_vectors(locate_vectors(given), wanted, also_first=_SPARE_WORDS)
    if wanted.isdisjoint(vectors.words):
        raise DataError(f"{given}: holds a vector for none of the corpus's words")
    return vectors


def describe_vectors(vectors: Vectors, source: str) -> Input:
    words, dimensions = vectors.values.shape
    size = f"{words:,} words, {dimensions} dimensions"
    return Input(source, vectors.digest(sorted(vectors.words)), size)


def tag_in_batches(
    decode: Callable[[Ints], list[list[int]]], lengths: Ints, tags: Sequence[str]
) -> list[Tags]:
    """Each sentence's tags. `decode` gives their numbers, for rows of about one length."""
    tagged: list[Tags] = [()] * len(lengths)
    for rows in batches(np.argsort(lengths, kind="stable"), _SCORING_BATCH):
        for row, answer in zip(rows, decode(rows), strict=True):
            tagged[row] = [tags[number] for number in answer]
    return tagged


def scores(
    sentences: Sequence[TaggedSentence], tags: Sequence[Tags], prefix: str
) -> dict[str, float]:
    """The entity scores of the predicted `tags`, with `prefix` before each name."""
    words = [sentence.words for sentence in sentences]
    gold = [sentence.tags for sentence in sentences]
    found = entity_scores(words, gold, tags)
    return {prefix + name: value for name, value in found.items()}


def predictions(
    sentences: Sequence[TaggedSentence], tags: Sequence[Tags]
) -> Iterator[dict[str, Any]]:
    """What `papertune predict` prints. `start` and `end` slice the tokens."""
    for sentence, answer in zip(sentences, tags, strict=True):
        found = [
            {"text": " ".join(sentence.words[start:end]), "type": kind, "start": start, "end": end}
            for start, end, kind in entities(answer)
        ]
        yield {"line": sentence.line, "tokens": list(sentence.words), "prediction": found}
