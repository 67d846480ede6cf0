"""The ESN study over several corpora at once, as the thesis's experiments need.

A setting's parameters `corpus` and `vectors` choose the dataset that its trials are scored on.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from data_prep.catalog import locate
from data_prep.errors import DataError
from data_prep.roles.corpus import RoleCorpus
from data_prep.roles.reader import read_corpus
from data_prep.vectors.named import VECTOR_FILES
from data_prep.vectors.prose import wikipedia_sample
from data_prep.vectors.word2vec import Training
from papertune import InputError, Options, Setting, Trial
from tune_jobs.bad_input import reading_input
from tune_jobs.objectives.esn.data import (
    CORPUS_FILES,
    CROSS_VALIDATION_NOTE,
    THESIS_CORPUS_DIGESTS,
    THESIS_VECTORS_DIGESTS,
    EsnDataset,
    describe_corpus,
    describe_vectors,
    train_pipeline,
    vectors_for,
)
from tune_jobs.objectives.esn.paper import check as check_corpus
from tune_jobs.objectives.esn.paper import cross_validate
from tune_jobs.objectives.study import Provenance, StudyData

EsnDatasets = Mapping[tuple[str, str], EsnDataset]
"""By the values of `corpus` and `vectors`, such as ("corpus-462", "thesis")."""

_PIPELINE = "the word2vec pipeline, on gensim's sample of Wikipedia and then the corpus"


@reading_input()
def load(options: Options, settings: Sequence[Setting]) -> StudyData[EsnDatasets]:
    """The datasets that `settings` use. `--vectors` replaces the pipeline's, not the thesis's."""
    source = "esn" if options.data is None else options.data
    folder = locate(source, {"esn": "esn"})
    if not folder.is_dir():
        raise DataError(f"{folder}: --data must name the folder that holds the corpora")
    provenance = Provenance(notes=[CROSS_VALIDATION_NOTE])
    corpora: dict[str, RoleCorpus] = {}
    datasets = {}
    for name, kind in dict.fromkeys(_dataset_key(setting.params) for setting in settings):
        if name not in corpora:
            path = folder / Path(CORPUS_FILES[name]).name
            whole = _read_corpus(name, path)
            corpora[name] = whole.select(provenance.sample(len(whole), options.limit, "sentences"))
            provenance.inputs[name] = describe_corpus(corpora[name], f"{source}/{path.name}")
        corpus = corpora[name]

        if kind == "thesis":
            file = _thesis_vectors_file(name)
            vectors = vectors_for(corpus, name, f"{folder}/{file}", provenance)
            vectors_source = f"{source}/{file}"
        elif options.vectors is not None:
            vectors = vectors_for(corpus, name, options.vectors, provenance)
            vectors_source = options.vectors
        else:
            vectors = train_pipeline(wikipedia_sample(), [corpus], Training())
            vectors_source = _PIPELINE

        dataset = EsnDataset(corpus, vectors)
        provenance.inputs[f"{kind} vectors of {name}"] = describe_vectors(dataset, vectors_source)
        datasets[name, kind] = dataset
    return StudyData(name=Path(source).resolve().name, dataset=datasets, provenance=provenance)


def has_thesis_corpus(data: StudyData[EsnDatasets], name: str) -> bool:
    """Whether the file of that corpus holds the thesis's sentences, and all of them were taken."""
    return data.provenance.inputs[name].sha256 == THESIS_CORPUS_DIGESTS[name]


def has_thesis_vectors(data: StudyData[EsnDatasets], name: str) -> bool:
    """Whether the file of the thesis's vectors holds them, for the words of that corpus."""
    found = data.provenance.inputs[f"thesis vectors of {name}"]
    return found.sha256 == THESIS_VECTORS_DIGESTS[name]


def objective(trial: Trial) -> dict[str, float]:
    datasets: EsnDatasets = trial.data
    return cross_validate(trial, datasets[_dataset_key(trial.params)])


def check(params: Mapping[str, Any], datasets: EsnDatasets) -> None:
    """Refuse a configuration whose dataset was not loaded, or cannot support it."""
    name, kind = _dataset_key(params)
    if (name, kind) not in datasets:
        raise InputError(f"the experiments chosen do not use {name} with vectors={kind}")
    check_corpus(params, datasets[name, kind].corpus, name)


def _dataset_key(params: Mapping[str, Any]) -> tuple[str, str]:
    return params["corpus"], params["vectors"]


def _read_corpus(name: str, path: Path) -> RoleCorpus:
    """The whole corpus; of corpus-45, the sentences that experiment 1 takes."""
    corpus = read_corpus(path)
    if name != "corpus-45":
        return corpus
    if len(corpus) <= 40:
        raise DataError(f"{path}: has {len(corpus)} sentences; experiment 1 takes the 16th to 41st")
    return corpus.select(np.arange(15, 41))


def _thesis_vectors_file(corpus_name: str) -> str:
    """Corpus-373 has vectors of its own. The other corpora share those of corpus-462."""
    vectors_name = "vectors-373" if corpus_name == "corpus-373" else "vectors-462"
    return Path(VECTOR_FILES[vectors_name]).name
