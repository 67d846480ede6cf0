"""Loading the sentences and the vectors that the flags name."""

from collections.abc import Sequence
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
from data_prep.tagged.reader import read_sentences
from data_prep.tagged.sentence import normalised
from data_prep.tagged.windows import for_windows
from data_prep.vectors.table import Vectors
from data_prep.vectors.word2vec import Training, train_on_corpus
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.origins import Origins
from tune_jobs.objectives.tagging import describe_vectors, make_corpus, vectors_for

_CONLL_2003 = "66566c9d9d9c214d877075952c0945ad31dafc27f3f40d1e2d8e39d17b1dc303"


@dataclass(frozen=True, kw_only=True)
class Options(papertune.Options):
    architecture: Annotated[str | None, tyro.conf.arg(metavar="LIST_OR_FILE")] = None
    """Search one network, given as a list of layers, each with layer_size and activation."""


@dataclass(frozen=True)
class Material:
    """What a trial works on."""

    corpus: TaggedCorpus
    vectors: Vectors

    def labels(self, part: str) -> Ints:
        number = {tag: at for at, tag in enumerate(self.corpus.tags)}
        return np.array([number[tag] for s in self.corpus.parts[part] for tag in s.tags])


@dataclass(frozen=True)
class News:
    """`network` is the hidden layers and activation that --architecture gives."""

    material: Material
    origins: Origins
    name: str
    is_conll_2003: bool
    network: tuple[str, str] | None


@reading_input()
def load(options: Options) -> News:
    network = None if options.architecture is None else read_architecture(options.architecture)
    source, origins = "conll2003" if options.data is None else options.data, Origins()
    files = part_files(locate(source, {"conll2003": "conll2003"}))
    parts = {name: read_sentences(path) for name, path in files.items()}
    corpus = make_corpus(parts, source, options.limit, origins)
    if options.vectors is None:
        text: Sequence[list[str]] = [list(map(normalised, s.words)) for s in corpus.parts["train"]]
        vectors = train_on_corpus(text, Training(repeats=3))
        origins.notes.append("No --vectors were given, so they come from the training text alone.")
    else:
        vectors = vectors_for(corpus, options.vectors)
    origins.inputs["vectors"] = describe_vectors(vectors, options.vectors or "skip-gram")
    whole = digest((s for part in corpus.parts.values() for s in part), syntax=False)
    material = Material(corpus, for_windows(vectors))
    return News(material, origins, data_name(source), whole == _CONLL_2003, network)
