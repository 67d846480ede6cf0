"""Loading the sentences and the vectors that the flags name."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import tyro

import papertune
from data_prep.architecture import read_architecture
from data_prep.catalog import data_name, locate
from data_prep.parts import part_files
from data_prep.ragged import Ints
from data_prep.tagged.corpus import TaggedCorpus, digest
from data_prep.tagged.sentence import normalised
from data_prep.tagged.windows import for_windows
from data_prep.vectors.table import Vectors
from data_prep.vectors.word2vec import Training, train_on_corpus
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.columns import ColumnOptions, read_part
from tune_jobs.objectives.encoder_tagging.options import EncoderOptions
from tune_jobs.objectives.provenance import Provenance
from tune_jobs.objectives.study import StudyData
from tune_jobs.objectives.tagging import describe_vectors, make_corpus, vectors_for, with_dataset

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
    return with_dataset(data, ConllDataset(corpus, for_windows(vectors)))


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
