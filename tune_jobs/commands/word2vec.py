"""papertune word2vec TEXT --corpus CORPUS --out FILE"""

import os
from pathlib import Path
from typing import Annotated

import tyro

import papertune
from data_prep.catalog import locate
from data_prep.roles.reader import read_corpus
from data_prep.vectors.prose import wikipedia_sample
from data_prep.vectors.word2vec import Training
from tune_jobs.objectives.esn.data import CORPUS_FILES, train_pipeline

_SAMPLE = "wikipedia-sample"


def word2vec(
    text: str,
    /,
    corpus: Annotated[list[str], tyro.conf.UseAppendAction, tyro.conf.arg(metavar="PATH_OR_NAME")],
    out: Path,
    dimensions: int = Training.dimensions,
    repeats: int = Training.repeats,
    seed: int = Training.seed,
    threads: int = Training.threads,
) -> None:
    """Train skip-gram vectors on general text, then on role corpora, as the ESN thesis does.

    Args:
        text: A plain text or a Wikipedia dump, compressed or not; or wikipedia-sample, the small
            dump that gensim ships.
        corpus: A role corpus, all of whose words get a vector.
        out: The new file to write, in word2vec's text format.
        dimensions: The size of a vector.
        repeats: Passes over the corpora.
        seed: For the initial weights and the sampling.
        threads: More are faster, but give other vectors each time.
    """
    for flag, value, low, high in (
        ("dimensions", dimensions, 2, 10_000),
        ("repeats", repeats, 1, 100_000),
        ("seed", seed, 0, 2**32 - 1),
        ("threads", threads, 1, 256),
    ):
        if not low <= value <= high:
            raise papertune.InputError(f"--{flag} {value}: it must be from {low} to {high:,}")
    if not corpus:
        raise papertune.InputError("name at least one corpus with --corpus")
    if out.exists():
        raise papertune.InputError(f"{out} exists; delete it, or choose another name")
    if not out.parent.is_dir() or not os.access(out.parent, os.W_OK):
        raise papertune.InputError(f"{out}: {out.parent} is not a folder that can be written")
    corpora = [read_corpus(locate(name, CORPUS_FILES)) for name in corpus]
    source = wikipedia_sample() if text == _SAMPLE else Path(text)
    vectors = train_pipeline(source, corpora, Training(dimensions, repeats, seed, threads))
    vectors.write_text(out)
    print(f"{out}: {len(vectors.words):,} words in {dimensions} dimensions")
