"""Loading a role corpus with its word vectors."""

import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from data_prep.catalog import data_name, locate
from data_prep.roles.corpus import END, START, RoleCorpus
from data_prep.roles.grammar import generate_corpus
from data_prep.roles.reader import read_corpus
from data_prep.vectors.named import locate_vectors
from data_prep.vectors.prose import write_tokens
from data_prep.vectors.reader import read_vectors
from data_prep.vectors.table import Vectors
from data_prep.vectors.word2vec import Training, train_on_corpus, train_on_text_then_corpus
from papertune import Input, Options
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.study import Provenance, StudyData

GENERATED = "generated"
CORPUS_462 = "corpus-462"
CORPUS_FILES = {
    "corpus-45": "esn/corpus-45-parsed.txt",
    "corpus-373": "esn/corpus-373-parsed.txt",
    "corpus-462": "esn/corpus-462.txt",
    "corpus-90582": "esn/corpus-90582.zip",
}
CROSS_VALIDATION_NOTE = "Scores are cross-validated; each seed draws a reservoir and the folds."

THESIS_CORPUS_DIGESTS = {
    "corpus-45": "256cc68f1a61b4a410c1bdbf587292288b99d99629ab12388a20be27eb307f2b",
    "corpus-373": "11aa1471e72f1a4e1594ebee9e512893db89659e48157514648872184e1d1462",
    "corpus-462": "c8bde5dd373a5941e92adacc538e9e344fa4023064329c94d667a234dfdcfbef",
    "corpus-90582": "9a05e5733b1c21dad8c45eaac7cc2695e5e5f3dc21ce004419dbd7e4d7e7e73b",
}
"""What `describe_corpus` gives for the thesis's corpora; for corpus-45, its 26 sentences in use."""
THESIS_VECTORS_DIGESTS = {
    "corpus-45": "7a797b7ee22e3fe461cd6cb69f4f9422cd16b1d262a91090361df50fda06117c",
    "corpus-373": "d4f3372f4543f567e84428197269d70656ed6ab3a33e20fbd242f8c32dfd0e5e",
    "corpus-462": "aa53246d8b16a19cbe43373b491389d31c9737d6f772435c4c694166a80630e0",
    "corpus-90582": "b966c7f25d81ec87f6cb5432ed1d7534c37fc38ad88c34b456ee8098afdad0cc",
}
"""What `describe_vectors` gives for each of those corpora with the thesis's vectors."""

_SPARE_WORDS = 20_000  # kept beside the corpus's own, for predictions on new sentences


@dataclass(frozen=True)
class EsnDataset:
    """A corpus, with a vector for each of its words."""

    corpus: RoleCorpus
    vectors: Vectors

    def localist(self) -> "EsnDataset":
        """With one placeholder for every noun and verb, and one-hot vectors."""
        corpus = self.corpus.abstracted()
        one_hot = np.eye(len(corpus.vocabulary), dtype=np.float32)
        return EsnDataset(corpus, Vectors(corpus.vocabulary, one_hot))


@reading_input()
def load(options: Options) -> StudyData[EsnDataset]:
    """`--data` is by default generated; `--vectors` are by default trained on the corpus."""
    source = GENERATED if options.data is None else options.data
    provenance = Provenance()
    if source == GENERATED:
        corpus = generate_corpus()
        provenance.notes.append("Generated data: the corpus comes from papertune's own grammar.")
    else:
        corpus = read_corpus(locate(source, CORPUS_FILES))
    provenance.notes.append(CROSS_VALIDATION_NOTE)
    corpus = corpus.select(provenance.sample(len(corpus), options.limit, "sentences"))

    if options.vectors is None:
        trained = train_on_corpus(_Sentences([corpus]), Training())
        provenance.notes.append("The word vectors were trained on this corpus alone.")
        # A sample keeps the whole corpus's vocabulary, so some words may not have been trained.
        vectors = _with_stand_ins(trained, corpus.vocabulary, provenance)
        vectors_source = "skip-gram on the corpus"
    else:
        vectors = vectors_for(corpus, source, options.vectors, provenance)
        vectors_source = options.vectors

    dataset = EsnDataset(corpus, vectors)
    provenance.inputs["corpus"] = describe_corpus(corpus, source)
    provenance.inputs["vectors"] = describe_vectors(dataset, vectors_source)
    is_corpus_462 = provenance.inputs["corpus"].sha256 == THESIS_CORPUS_DIGESTS[CORPUS_462]
    return StudyData(
        name=data_name(source),
        dataset=dataset,
        provenance=provenance,
        benchmark=CORPUS_462 if is_corpus_462 else None,
    )


def has_thesis_vectors(data: StudyData[EsnDataset]) -> bool:
    """Whether the vectors are those that the thesis trained for corpus-462."""
    return data.provenance.inputs["vectors"].sha256 == THESIS_VECTORS_DIGESTS[CORPUS_462]


def vectors_for(
    corpus: RoleCorpus, corpus_name: str, source: str, provenance: Provenance
) -> Vectors:
    """The vectors in `source`, which must have every word but the marks of start and end."""
    found = read_vectors(locate_vectors(source), corpus.vocabulary, also_first=_SPARE_WORDS)
    vectors = _with_stand_ins(found, [START, END], provenance)
    vectors.require(corpus.vocabulary, source, corpus_name)
    return vectors


def train_pipeline(text: Path, corpora: Collection[RoleCorpus], training: Training) -> Vectors:
    """The thesis's way to its vectors: general text first, then the corpora."""
    with tempfile.TemporaryDirectory(prefix="papertune-") as folder:
        tokens = Path(folder, "tokens.txt")
        write_tokens(text, tokens)
        return train_on_text_then_corpus(tokens, _Sentences(corpora), training, source=str(text))


def describe_corpus(corpus: RoleCorpus, source: str) -> Input:
    return Input(source, corpus.digest(), f"{len(corpus):,} sentences")


def describe_vectors(dataset: EsnDataset, source: str) -> Input:
    """Only the vectors of the corpus's own words are hashed."""
    digest = dataset.vectors.digest(dataset.corpus.vocabulary)
    return Input(source, digest, f"{dataset.vectors.values.shape[1]} dimensions")


def _with_stand_ins(vectors: Vectors, words: Sequence[str], provenance: Provenance) -> Vectors:
    """Add a random vector for each of `words` that has none, and note which."""
    completed = vectors.with_stand_ins(words)
    stand_ins = completed.words[len(vectors.words) :]
    if stand_ins:
        provenance.notes.append(f"Fixed random vectors stand in for {' and '.join(stand_ins)}.")
    return completed


@dataclass(frozen=True)
class _Sentences:
    """The sentences of some corpora, for gensim, which passes over them several times."""

    corpora: Collection[RoleCorpus]

    def __iter__(self) -> Iterator[list[str]]:
        for corpus in self.corpora:
            for row in range(len(corpus)):
                yield corpus.tokens(row)
