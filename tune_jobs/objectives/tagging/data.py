"""The flags of a tagging job, and reading its corpus and vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

import papertune
from analysis.entity_scores import entities
from data_prep.errors import DataError, note
from data_prep.tagged.corpus import TaggedCorpus, digest
from data_prep.tagged.reader import read_tagged
from data_prep.tagged.sentence import TaggedSentence, lowered, normalised
from data_prep.vectors.named import locate_vectors
from data_prep.vectors.reader import read_vectors
from data_prep.vectors.table import Vectors
from papertune import Input, InputError
from search_spaces.encoder_tagger import FINE_TUNING
from tune_jobs.objectives.study import Provenance, RecipeOptions

Column = Annotated[int | None, tyro.conf.arg(metavar="N")]

DEFAULT_ENCODER = "FacebookAI/roberta-base"

AUTHORS_FILE = "syntax/train.final.featured"
PART_OF = {"official": "train", "authors": "authors"}
"""The part of the corpus that each value of WNUT's parameter `training` learns from."""

_SPARE_WORDS = 50_000  # kept beside the corpus's own, for predictions on new text


@dataclass(frozen=True, kw_only=True)
class ColumnOptions(papertune.Options):
    word_column: Column = None
    """The words' column in the data, from 1. Needed only if a file can be read in two ways."""
    tag_column: Column = None
    """The tags' column, likewise."""


def read_part(path: Path, options: ColumnOptions) -> list[TaggedSentence]:
    """The sentences of a training, validation or test file, with a note on how it was read."""
    file = read_tagged(path, word_column=options.word_column, tag_column=options.tag_column)
    note(file.found)
    return file.sentences


@dataclass(frozen=True, kw_only=True)
class EncoderOptions(ColumnOptions, RecipeOptions):
    encoder: Annotated[str | None, tyro.conf.arg(metavar="NAME_OR_FOLDER")] = None
    """For --recipe best: a pretrained Hugging Face encoder, by default FacebookAI/roberta-base.
    It is frozen, unless --set tuned_layers=N fine-tunes its top N layers."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.recipe == "paper" and self.encoder is not None:
            raise InputError("the paper's model has no encoder, so --encoder needs --recipe best")
        if self.recipe == "best" and self.vectors:
            raise InputError("--recipe best reads words with --encoder, so it takes no --vectors")
        if self.encoder == "":
            raise InputError("--encoder is empty; give a model's name or a folder")

    @property
    def fine_tunes(self) -> bool:
        """Whether `--set` names an axis of fine-tuning."""
        return any(text.split("=")[0].strip().replace("-", "_") in FINE_TUNING for text in self.set)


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
        sentences = [part[row] for row in provenance.sample(len(part), limit, f"{name} sentences")]
        size = f"{len(sentences):,} sentences"
        provenance.inputs[f"{name} set"] = Input(source, digest(sentences), size)
        kept[name] = sentences
    return TaggedCorpus.of(kept, source)


def training_part(params: Mapping[str, Any]) -> str:
    return PART_OF[params.get("training", "official")]


def tuned_layers(params: Mapping[str, Any]) -> int:
    return int(params.get("tuned_layers", 0))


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
