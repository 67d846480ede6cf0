"""One trial: a reservoir, cross-validated on a corpus."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from data_prep.roles.corpus import RoleCorpus
from data_prep.roles.labels import lexicon
from data_prep.splits import shuffled_folds
from data_prep.vectors.table import Vectors
from models.arrays import Floats
from models.esn.reservoir import Reservoir
from models.esn.ridge import IllConditionedError
from models.esn.validation import Cache, Readouts
from papertune import DivergedError, InputError, Trial
from tune_jobs.objectives.esn.data import EsnDataset
from tune_jobs.objectives.esn.labeller import Labeller
from tune_jobs.objectives.esn.scoring import (
    Problem,
    classifier_problem,
    role_problem,
    score_folds,
    score_leave_one_out,
)

MOST_LEFT_OUT = 2000
"""Sentences under leave-one-out, which holds the states of all at once."""

READOUT_PARAMETERS = ("mode", "ridge")
"""Trials that differ only in these have the same states, and share what they can."""

Params = Mapping[str, Any]


@dataclass(frozen=True)
class _Network:
    """A trial's reservoir, on the trial's version of the corpus."""

    corpus: RoleCorpus
    vectors: Vectors
    problem: Problem
    reservoir: Reservoir
    readouts: Readouts

    def labeller(self, params: Params, dataset: EsnDataset, weights: Floats) -> Labeller:
        corpus = dataset.corpus
        return Labeller(
            model=params["model"],
            localist=params["words"] == "localist",
            role_letters=corpus.role_letters,
            numbers_all_words=corpus.numbers_all_words,
            verbs=corpus.roles.shape[2],
            lexicon=lexicon(corpus),
            vectors=self.vectors,
            reservoir=self.reservoir,
            weights=weights,
        )


def objective(trial: Trial) -> dict[str, float]:
    return cross_validate(trial, trial.data)


def fit_labeller(trial: Trial) -> Labeller:
    """The trial's reservoir, with a readout learnt from the whole corpus."""
    network = _network(trial, trial.data)
    return network.labeller(trial.params, trial.data, network.readouts.fit())


def check(params: Params, corpus: RoleCorpus, name: str) -> None:
    """Refuse a configuration that the corpus cannot support."""
    sentences, folds = _share_size(params, corpus), params["folds"]
    fewest_sentences = 2 if folds == "loo" else folds
    if sentences < fewest_sentences:
        raise InputError(f"folds={folds} needs more sentences than the {sentences} from {name}")
    if folds == "loo" and sentences > MOST_LEFT_OUT:
        raise InputError(
            f"folds=loo takes at most {MOST_LEFT_OUT:,} sentences, and {name} has {sentences:,}"
        )
    if params["model"] == "classifier" or params["words"] == "localist":
        require_word_classes(corpus, name, "the classifier and localist input need")


def require_word_classes(corpus: RoleCorpus, name: str, who_needs: str) -> None:
    unclear = corpus.without_word_classes()
    if len(unclear) > 0:
        raise InputError(
            f"{name}: {who_needs} to know the nouns and verbs, and those of "
            f"{' '.join(corpus.tokens(unclear[0])[1:-1])!r} could not be matched with its "
            "labels. Use Hinaut's format, which names them"
        )


def cross_validate(trial: Trial, dataset: EsnDataset) -> dict[str, float]:
    """The scores of the trial's reservoir, on the held-out sentences and on the training ones."""
    network = _network(trial, dataset)
    problem, readouts = network.problem, network.readouts
    attaches = trial.may_test and trial.params["model"] == "roles"
    with diverging_if_ill_conditioned():
        if trial.params["folds"] == "loo":
            scores, counts = score_leave_one_out(problem, readouts)
            if attaches:
                trial.attach("wrong", [int(wrong) for _, wrong, _ in counts])
            return scores
        fold_of = shuffled_folds(
            len(network.corpus), trial.params["folds"], random_stream(trial, "folds")
        )
        weights = readouts.fit_folds(fold_of)
    if attaches and trial.instance == 0 and not trial.params["scrambled"]:
        example = _example(network.corpus)
        labeller = network.labeller(trial.params, dataset, weights[fold_of[example]])
        trial.attach("outputs", labeller.trace(network.corpus.tokens(example)[1:-1]))
    return score_folds(problem, readouts, weights, fold_of)


def _example(corpus: RoleCorpus) -> int:
    """The sentence whose outputs are drawn: the first of those with the most roles."""
    return int(corpus.roles.sum(axis=(1, 2, 3)).argmax())


def _network(trial: Trial, dataset: EsnDataset) -> _Network:
    params, corpus, vectors = trial.params, dataset.corpus, dataset.vectors
    size = _share_size(params, corpus)
    if size < len(corpus):
        corpus = corpus.sample(size, random_stream(trial, "share"))
    if params["scrambled"]:
        corpus = corpus.scrambled(random_stream(trial, "scrambling"))
    if params["words"] == "localist":
        localist = EsnDataset(corpus, vectors).localist()
        corpus, vectors = localist.corpus, localist.vectors
    inputs = vectors.unit_rows(corpus.vocabulary)
    if params["model"] == "roles":
        problem = role_problem(corpus, inputs, params["mode"])
    else:
        problem = classifier_problem(corpus, inputs)
    reservoir = random_reservoir(params, problem.task.input_size, trial.seed)
    readouts = Readouts(reservoir, problem.task, params["ridge"], _cache_of_reservoir(trial))
    return _Network(corpus, vectors, problem, reservoir, readouts)


def random_reservoir(params: Params, inputs: int, seed: int) -> Reservoir:
    return Reservoir.random(
        units=params["units"],
        inputs=inputs,
        spectral_radius=params["spectral_radius"],
        input_scaling=params["input_scaling"],
        leak_rate=params["leak_rate"],
        seed=seed,
    )


def _cache_of_reservoir(trial: Trial) -> Cache:
    """The worker's cache, as far as trials that differ from this one in the readout share it."""
    others = {name: value for name, value in trial.params.items() if name not in READOUT_PARAMETERS}
    reservoir = trial.seed, frozenset(others.items())
    return lambda key, compute: trial.cached((reservoir, key), compute)


def _share_size(params: Params, corpus: RoleCorpus) -> int:
    return round(float(params.get("share", 1)) * len(corpus))


def random_stream(trial: Trial, purpose: str) -> np.random.Generator:
    """Random numbers for one purpose, independent of the others and of the reservoir's."""
    return np.random.default_rng([trial.seed, *purpose.encode()])


@contextmanager
def diverging_if_ill_conditioned() -> Iterator[None]:
    try:
        yield
    except IllConditionedError as error:
        raise DivergedError(str(error)) from error
