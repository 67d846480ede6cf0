"""Loading a corpus with its vectors, for a search or for the thesis's experiments."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from data_prep.catalog import data_name, locate
from data_prep.errors import DataError
from data_prep.roles.corpus import END, START, RoleCorpus
from data_prep.roles.grammar import generate_corpus
from data_prep.roles.reader import read_corpus
from data_prep.vectors.named import VECTOR_FILES, locate_vectors
from data_prep.vectors.prose import wikipedia_sample, write_tokens
from data_prep.vectors.reader import read_vectors
from data_prep.vectors.table import Vectors
from data_prep.vectors.word2vec import Training, train_on_corpus, train_on_text_then_corpus
from papertune import Input, Options, Setting
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.origins import Origins

GENERATED = "generated"
CORPUS_FILES = {
    "corpus-45": "esn/corpus-45-parsed.txt",
    "corpus-373": "esn/corpus-373-parsed.txt",
    "corpus-462": "esn/corpus-462.txt",
    "corpus-90582": "esn/corpus-90582.zip",
}

_CORPUS_462 = "c8bde5dd373a5941e92adacc538e9e344fa4023064329c94d667a234dfdcfbef"
_VECTORS_462 = "aa53246d8b16a19cbe43373b491389d31c9737d6f772435c4c694166a80630e0"
_SPARE_WORDS = 20_000  # kept beside the corpus's own, for predictions on new sentences
_CROSS_VALIDATION = "Scores are cross-validated; each seed draws a reservoir and the folds."


@dataclass(frozen=True)
class Material:
    """What a trial works on."""

    corpus: RoleCorpus
    vectors: Vectors


@dataclass(frozen=True)
class SearchData:
    material: Material
    origins: Origins
    name: str

    @property
    def is_corpus_462(self) -> bool:
        return self.origins.inputs["corpus"].sha256 == _CORPUS_462

    @property
    def has_thesis_vectors(self) -> bool:
        return self.origins.inputs["vectors"].sha256 == _VECTORS_462


@dataclass(frozen=True)
class CorpusSentences:
    """The sentences of some corpora, for gensim."""

    corpora: Collection[RoleCorpus]

    def __iter__(self) -> Iterator[list[str]]:
        return (corpus.tokens(row) for corpus in self.corpora for row in range(len(corpus)))


@reading_input()
def load_for_search(options: Options) -> SearchData:
    """`--data` is by default generated; `--vectors` are by default trained on the corpus."""
    origins, source = (
        Origins(notes=[_CROSS_VALIDATION]),
        GENERATED if options.data is None else options.data,
    )
    if source == GENERATED:
        corpus = generate_corpus()
        origins.notes.insert(0, "Generated data: the corpus comes from papertune's own grammar.")
    else:
        corpus = read_corpus(locate(source, CORPUS_FILES))
    corpus = _limited(corpus, options.limit, origins)
    if options.vectors is None:
        vectors = train_on_corpus(CorpusSentences([corpus]), Training())
        origins.notes.append("The word vectors were trained on this corpus alone.")
    else:
        vectors = _vectors_for(corpus, source, options.vectors, origins)
    material = Material(corpus, vectors)
    origins.inputs["corpus"] = _corpus_input(source, corpus)
    origins.inputs["vectors"] = _vectors_input(
        options.vectors or "skip-gram on the corpus", material
    )
    return SearchData(material, origins, data_name(source))


@reading_input()
def load_for_experiments(
    families: Mapping[str, Sequence[Setting]], options: Options
) -> tuple[dict[tuple[str, str], Material], Origins]:
    """The material for each (corpus, vectors) pair in use. `--vectors` replaces the pipeline's."""
    used = [setting.params for family in families.values() for setting in family]
    needed = dict.fromkeys((str(params["corpus"]), str(params["vectors"])) for params in used)
    given = "esn" if options.data is None else options.data
    folder, origins = locate(given, {"esn": "esn"}), Origins(notes=[_CROSS_VALIDATION])
    if not folder.is_dir():
        raise DataError(f"{folder}: --data must name the folder that holds the corpora")
    corpora, materials = {}, {}
    for name, kind in needed:
        if name not in corpora:
            path = folder / Path(CORPUS_FILES[name]).name
            corpus = read_corpus(path)
            if name == "corpus-45":
                corpus = _experiment_1_sentences(corpus, path)
            corpora[name] = _limited(corpus, options.limit, origins)
            origins.inputs[name] = _corpus_input(f"{given}/{path.name}", corpora[name])
        corpus = corpora[name]
        if kind == "thesis":
            file = Path(VECTOR_FILES["vectors-373" if name == "corpus-373" else "vectors-462"]).name
            source, vectors = (
                f"{given}/{file}",
                _vectors_for(corpus, name, f"{folder}/{file}", origins),
            )
        elif options.vectors is not None:
            source, vectors = options.vectors, _vectors_for(corpus, name, options.vectors, origins)
        else:
            source = "the word2vec pipeline, on gensim's sample of Wikipedia and then the corpus"
            vectors = train_pipeline(wikipedia_sample(), [corpus], Training())
        materials[name, kind] = Material(corpus, vectors)
        origins.inputs[f"{kind} vectors of {name}"] = _vectors_input(source, materials[name, kind])
    return materials, origins


def train_pipeline(text: Path, corpora: Collection[RoleCorpus], training: Training) -> Vectors:
    """The thesis's way to its vectors: general text first, then the corpora."""
    with tempfile.TemporaryDirectory(prefix="papertune-") as folder:
        tokens = Path(folder, "tokens.txt")
        write_tokens(text, tokens)
        sentences = CorpusSentences(corpora)
        return train_on_text_then_corpus(tokens, sentences, training, source=str(text))


def _experiment_1_sentences(corpus: RoleCorpus, path: Path) -> RoleCorpus:
    if len(corpus) <= 40:
        raise DataError(f"{path}: has {len(corpus)} sentences; experiment 1 takes the 16th to 41st")
    return corpus.select(np.arange(15, 41))


def _limited(corpus: RoleCorpus, limit: int | None, origins: Origins) -> RoleCorpus:
    if limit and origins.note_sample(limit, len(corpus), "sentences"):
        return corpus.sample(limit, np.random.default_rng(0))
    return corpus


def _corpus_input(source: str, corpus: RoleCorpus) -> Input:
    return Input(source, corpus.digest(), f"{len(corpus):,} sentences")


def _vectors_input(source: str, material: Material) -> Input:
    digest = material.vectors.digest(material.corpus.vocabulary)
    return Input(source, digest, f"{material.vectors.values.shape[1]} dimensions")


def _vectors_for(corpus: RoleCorpus, corpus_name: str, given: str, origins: Origins) -> Vectors:
    found = read_vectors(locate_vectors(given), corpus.vocabulary, also_first=_SPARE_WORDS)
    vectors = found.with_stand_ins([START, END])
    vectors.require(corpus.vocabulary, given, corpus_name)
    if added := vectors.words[len(found.words) :]:
        origins.notes.append(f"Fixed random vectors stand in for {' and '.join(added)}.")
    return vectors
