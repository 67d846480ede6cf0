"""One scl configuration at 1000 units, here and in reservoirpy: same weights, folds and threads.

python -m benchmarks.esn_speed [10] [loo]

Times are CPU time. They take turns, so that a busy machine slows all alike.
"""

import sys
import time

import numpy as np
from reservoirpy.nodes import Ridge
from threadpoolctl import threadpool_limits

from analysis.role_scores import role_counts
from data_prep.splits import shuffled_folds
from models.esn.reservoir import Reservoir
from models.esn.tasks import decode_roles
from models.esn.validation import Readouts
from papertune import Options
from papertune.spec.cache import WorkCache
from tests.models.oracles import reservoirpy_states, role_targets
from tune_jobs.objectives.esn.data import load
from tune_jobs.objectives.esn.paper import role_problem, score_folds, score_leave_one_out

RIDGE = 1e-6


def ours(corpus, vectors, reservoir, fold_of, **sharing):
    problem = role_problem(corpus, vectors, "scl")
    readouts = Readouts(reservoir, problem.task, RIDGE, **sharing)
    if fold_of.max() + 1 == len(corpus):
        return score_leave_one_out(problem, readouts)[0]["sentence_error"]
    return score_folds(problem, readouts, readouts.fit_folds(fold_of), fold_of)["sentence_error"]


def ours_for_others(*arguments):
    """As the first of a job's trials that share work, which fills the worker's cache."""
    return ours(*arguments, cache=WorkCache(256).get)


def theirs(corpus, vectors, reservoir, fold_of):
    """reservoirpy at its best: the states once, and one stacked fit for each fold."""
    states = reservoirpy_states(reservoir, [vectors[row[row >= 0]] for row in corpus.words])
    last = np.array([each[-1] for each in states])
    step_fold = np.repeat(fold_of, [len(each) for each in states])
    # A column of ones, since the thesis penalises the intercept too.
    features = np.insert(np.vstack(states), 0, 1, axis=1)
    targets, errors = np.vstack(role_targets(corpus, "scl")), []
    for fold in range(fold_of.max() + 1):
        readout = Ridge(ridge=RIDGE, fit_bias=False)
        readout.fit(features[step_fold != fold], targets[step_fold != fold])
        true = corpus.roles[fold_of == fold]
        outputs = readout.run(np.insert(last[fold_of == fold], 0, 1, axis=1))
        errors.append(role_counts(true, decode_roles(outputs.reshape(true.shape)))[:, 1].mean())
    return np.mean(errors)


def timed(function, arguments):
    start = time.process_time()
    error = function(*arguments)
    return time.process_time() - start, error


def main(kinds):
    dataset = load(Options(data="corpus-462", vectors="vectors-462")).dataset
    corpus, vectors = dataset.corpus, dataset.vectors.unit_rows(dataset.corpus.vocabulary)
    scales = {"spectral_radius": 2.4, "input_scaling": 2.5, "leak_rate": 0.07}
    reservoir = Reservoir.random(units=1000, inputs=50, seed=0, **scales)
    for kind in kinds:
        name, folds, repeats = {"10": ("10 folds", 10, 5), "loo": ("leave-one-out", 462, 1)}[kind]
        fold_of = shuffled_folds(len(corpus), folds, np.random.default_rng(0))
        arguments = corpus, vectors, reservoir, fold_of
        rivals = ours, ours_for_others, theirs
        with threadpool_limits(1):
            turns = [[timed(each, arguments) for each in rivals] for _ in range(repeats)]
        (fast, our_error), (filling, _), (slow, their_error) = np.median(turns, axis=0)
        print(
            f"{name}: papertune {fast:.3f} s, reservoirpy {slow:.2f} s, {slow / fast:.1f} times "
            f"({filling:.3f} s and {slow / filling:.1f} times while filling the cache); "
            f"sentence error {100 * our_error:.3f} and {100 * their_error:.3f}"
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["10", "loo"])
