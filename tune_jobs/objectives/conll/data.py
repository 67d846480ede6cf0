"""The sentences, vectors and layers that the flags name, and what the report says of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import tyro

import papertune
from analysis.conll_tables import shapes_table, smote_table
from analysis.entity_scores import entities
from data_prep.architecture import read_architecture
from data_prep.catalog import data_name, locate
from data_prep.parts import part_files
from data_prep.ragged import Ints
from data_prep.tagged.corpus import TaggedCorpus, digest
from data_prep.tagged.sentence import normalised
from data_prep.tagged.windows import Windows, for_windows
from data_prep.vectors.table import Vectors
from data_prep.vectors.word2vec import Training, train_on_corpus
from papertune import Facts, InputError
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.study import Provenance, StudyData
from tune_jobs.objectives.tagging.data import (
    ColumnOptions,
    EncoderOptions,
    describe_vectors,
    make_corpus,
    read_part,
    vectors_for,
)

CONLL_2003 = "conll2003"
_CONLL_2003_DIGEST = "66566c9d9d9c214d877075952c0945ad31dafc27f3f40d1e2d8e39d17b1dc303"


@dataclass(frozen=True, kw_only=True)
class Options(EncoderOptions):
    architecture: Annotated[str | None, tyro.conf.arg(metavar="LIST_OR_FILE")] = None
    """Search one network, given as a list of layers, each with layer_size and activation."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.recipe == "best" and self.architecture is not None:
            raise papertune.InputError("--architecture is for the window network of --recipe paper")


@dataclass(frozen=True)
class ConllDataset:
    """The tagged sentences, and the vectors from which their windows are built."""

    corpus: TaggedCorpus
    vectors: Vectors

    def labels(self, part: str) -> Ints:
        """The number of each token's tag, one sentence after another."""
        number_of = {tag: number for number, tag in enumerate(self.corpus.tags)}
        sentences = self.corpus.parts[part]
        return np.array([number_of[tag] for sentence in sentences for tag in sentence.tags])


@reading_input()
def load(options: Options) -> StudyData[ConllDataset]:
    """`--vectors` are by default trained on the training text."""
    data = read_corpus(options)
    corpus, provenance = data.dataset, data.provenance
    if options.vectors is None:
        vectors = _train_vectors(corpus)
        provenance.notes.append(
            "No --vectors were given, so they come from the training text alone."
        )
    else:
        vectors = vectors_for(corpus, options.vectors)
    provenance.inputs["vectors"] = describe_vectors(vectors, options.vectors or "skip-gram")
    return data.with_dataset(ConllDataset(corpus, for_windows(vectors)))


@reading_input()
def read_corpus(options: ColumnOptions) -> StudyData[TaggedCorpus]:
    """`--data` is by default conll2003."""
    source = CONLL_2003 if options.data is None else options.data
    provenance = Provenance()
    files = part_files(locate(source, {CONLL_2003: CONLL_2003}))
    parts = {name: read_part(path, options) for name, path in files.items()}
    corpus = make_corpus(parts, source, options.limit, provenance)
    return StudyData(
        name=data_name(source),
        dataset=corpus,
        provenance=provenance,
        benchmark=CONLL_2003 if _is_conll_2003(corpus) else None,
    )


@reading_input()
def given_architecture(options: Options) -> tuple[str, str] | None:
    """The hidden layers and activations of --architecture, such as ("300-100", "relu")."""
    if options.architecture is None:
        return None
    return read_architecture(options.architecture)


def _train_vectors(corpus: TaggedCorpus) -> Vectors:
    text = [[normalised(word) for word in sentence.words] for sentence in corpus.parts["train"]]
    return train_on_corpus(text, Training(repeats=3))


def _is_conll_2003(corpus: TaggedCorpus) -> bool:
    sentences = (sentence for part in corpus.parts.values() for sentence in part)
    return digest(sentences, syntax=False) == _CONLL_2003_DIGEST


def layers_of(params: Mapping[str, Any]) -> tuple[list[int], list[str]]:
    """Each hidden layer's size and activation. A single activation serves every layer."""
    sizes = [int(size) for size in params["hidden"].split("-")]
    activations = params["activation"].split("-")
    if len(activations) == 1:
        return sizes, activations * len(sizes)
    if len(activations) != len(sizes):
        raise InputError(
            f"activation={params['activation']} names {len(activations)} layers, but "
            f"hidden={params['hidden']} has {len(sizes)}"
        )
    return sizes, activations


def check(params: Mapping[str, Any]) -> None:
    """Refuse a configuration whose activations do not fit its layers."""
    layers_of(params)


def data_facts(data: StudyData[ConllDataset]) -> list[Facts]:
    return [_sizes(data), _effect_of_smote(data.dataset)]


def _sizes(data: StudyData[ConllDataset]) -> Facts:
    """The sentences, tokens and entities of each part."""
    corpus = data.dataset.corpus
    sizes = {}
    for name, sentences in corpus.parts.items():
        token_count = sum(len(sentence.words) for sentence in sentences)
        entity_count = sum(len(entities(sentence.tags)) for sentence in sentences)
        sizes[name] = [len(sentences), token_count, entity_count]
    return shapes_table(
        sizes,
        dimensions=data.dataset.vectors.values.shape[1],
        tags=len(corpus.tags),
        is_conll_2003=data.benchmark == CONLL_2003,
    )


def _effect_of_smote(dataset: ConllDataset) -> Facts:
    """The tokens of each tag: in the training set, in one chunk, and in that chunk after SMOTE."""
    from data_prep.balance import CHUNK, balanced  # --help must work without imbalanced-learn

    tags = dataset.corpus.tags
    labels = dataset.labels("train")
    generator = np.random.default_rng(0)
    chunk = generator.permutation(len(labels))[:CHUNK]
    windows = Windows.of(dataset.corpus.parts["train"], dataset.vectors, 1, False)
    _, oversampled = balanced(windows.features(chunk), labels[chunk], "smote", generator)

    def count_by_tag(some_labels: Ints) -> list[int]:
        return [int(count) for count in np.bincount(some_labels, minlength=len(tags))]

    return smote_table(
        tags, count_by_tag(labels), count_by_tag(labels[chunk]), count_by_tag(oversampled)
    )
