"""Coding a corpus for either model, and scoring it by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from analysis.class_scores import macro_scores
from analysis.role_scores import confusion_counts, role_counts, role_errors
from data_prep.roles.corpus import END, START, RoleCorpus
from data_prep.roles.labels import FIRST_ROLE, token_labels
from models.arrays import PAD, Floats, Ints
from models.esn.tasks import ClassifierTask, ReadoutTask, RoleTask, decode_roles
from models.esn.validation import Outputs, Readouts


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
