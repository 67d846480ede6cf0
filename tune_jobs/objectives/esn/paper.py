"""One trial: a reservoir, cross-validated on a corpus that is coded for either model."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from analysis.class_scores import macro_scores
from analysis.role_scores import confusion_counts, role_counts, role_errors
from data_prep.roles.corpus import END, START, RoleCorpus
from data_prep.roles.labels import FIRST_ROLE, lexicon, token_labels
from data_prep.splits import shuffled_folds
from data_prep.vectors.table import Vectors
from models.arrays import PAD, Floats, Ints
from models.esn.reservoir import Reservoir
from models.esn.ridge import IllConditionedError
from models.esn.tasks import ClassifierTask, ReadoutTask, RoleTask, decode_roles
from models.esn.validation import Cache, Outputs, Readouts
from papertune import DivergedError, InputError, Trial
from tune_jobs.objectives.esn.data import EsnDataset
from tune_jobs.objectives.esn.labeller import Labeller

MOST_LEFT_OUT = 2000
"""Sentences under leave-one-out, which holds the states of all at once."""

READOUT_PARAMETERS = ("mode", "ridge")
"""Trials that differ only in these have the same states, and share what they can."""

Params = Mapping[str, Any]


@dataclass(frozen=True)
class Problem:
    """A task with its scores.

    Attributes:
        count: (targets, outputs), each (steps, outputs), to additive counts (steps, counts).
        score: summed counts to named scores.
    """

    task: ReadoutTask
    count: Callable[[Floats, Floats], Floats]
    score: Callable[[Floats], dict[str, float]]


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


def _cache_of_reservoir(trial: Trial) -> Cache | None:
    """The worker's cache, as far as trials that differ from this one in the readout share it."""
    if not trial.has_relatives:
        return None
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


def role_problem(corpus: RoleCorpus, vectors: Floats, mode: str) -> Problem:
    def count(targets: Floats, outputs: Floats) -> Floats:
        shape = (-1, *corpus.roles.shape[1:])
        return role_counts(targets.reshape(shape) > 0, decode_roles(outputs.reshape(shape)))

    task = RoleTask(corpus.words, vectors, corpus.roles, corpus.ending, mode)
    return Problem(task, count, role_errors)


def classifier_problem(corpus: RoleCorpus, vectors: Floats) -> Problem:
    classes = FIRST_ROLE + len(corpus.role_letters)

    def count(targets: Floats, outputs: Floats) -> Floats:
        return confusion_counts(targets.argmax(axis=1), outputs.argmax(axis=1), classes)

    verbs = np.take_along_axis(corpus.words, corpus.verb_at, axis=1)
    verbs[corpus.verb_at == PAD] = PAD
    is_word = ~np.isin(corpus.words, [corpus.vocabulary.index(mark) for mark in (START, END)])
    task = ClassifierTask(corpus.words, vectors, verbs, token_labels(corpus), is_word, classes)
    return Problem(task, count, macro_scores)


def score_folds(
    problem: Problem, readouts: Readouts, weights: Floats, fold_of: Ints
) -> dict[str, float]:
    """Test and training scores of each fold's weights, averaged over the folds."""

    def count(outputs: Outputs) -> Floats:
        sums = []
        for fold, values in enumerate(outputs.values):
            counts = problem.count(outputs.targets, values)
            held_out = fold_of[outputs.sentence] == fold
            sums.append([counts[held_out].sum(axis=0), counts[~held_out].sum(axis=0)])
        return np.array(sums)

    totals = np.sum([count(outputs) for outputs in readouts.outputs(weights)], axis=0)
    return _averaged(problem, test=totals[:, 0], train=totals[:, 1])


def score_leave_one_out(problem: Problem, readouts: Readouts) -> tuple[dict[str, float], Floats]:
    """The scores, and each sentence's counts. Training scores are those of a fit to all."""
    outputs = readouts.leave_one_out()
    unseen, seen = (problem.count(outputs.targets, values) for values in outputs.values)
    per_sentence = np.zeros((outputs.sentence.max() + 1, unseen.shape[1]))
    np.add.at(per_sentence, outputs.sentence, unseen)
    scores = _averaged(problem, test=per_sentence, train=seen.sum(axis=0, keepdims=True))
    return scores, per_sentence


def _averaged(problem: Problem, *, test: Floats, train: Floats) -> dict[str, float]:
    averages = {}
    for prefix, folds in (("", test), ("train_", train)):
        scores = [problem.score(counts) for counts in folds]
        for name in scores[0]:
            averages[prefix + name] = float(np.mean([score[name] for score in scores]))
    return averages
