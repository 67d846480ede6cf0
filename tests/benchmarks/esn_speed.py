"""One scl configuration at 1000 units, here and in reservoirpy: same weights, folds and threads.

python -m tests.benchmarks.esn_speed
"""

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
from tests.models.oracles import reservoirpy_states, role_targets
from tune_jobs.objectives.esn.data import load
from tune_jobs.objectives.esn.scoring import role_problem, score_folds, score_leave_one_out

RIDGE = 1e-6


def ours(corpus, vectors, reservoir, fold_of):
    problem = role_problem(corpus, vectors, "scl")
    readouts = Readouts(reservoir, problem.task, RIDGE)
    if fold_of.max() + 1 == len(corpus):
        return score_leave_one_out(problem, readouts)[0]["sentence_error"]
    return score_folds(problem, readouts, readouts.fit_folds(fold_of), fold_of)["sentence_error"]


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


def median_time(function, arguments, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        error = function(*arguments)
        times.append(time.perf_counter() - start)
    return np.median(times), error


def main():
    dataset = load(Options(data="corpus-462", vectors="vectors-462")).dataset
    corpus, vectors = dataset.corpus, dataset.vectors.unit_rows(dataset.corpus.vocabulary)
    scales = {"spectral_radius": 2.4, "input_scaling": 2.5, "leak_rate": 0.07}
    reservoir = Reservoir.random(units=1000, inputs=50, seed=0, **scales)
    for name, folds, repeats in (("10 folds", 10, 5), ("leave-one-out", len(corpus), 1)):
        fold_of = shuffled_folds(len(corpus), folds, np.random.default_rng(0))
        arguments = corpus, vectors, reservoir, fold_of
        with threadpool_limits(1):
            fast, our_error = median_time(ours, arguments, 5)
            slow, their_error = median_time(theirs, arguments, repeats)
        print(
            f"{name}: papertune {fast:.3f} s, reservoirpy {slow:.2f} s, {slow / fast:.1f} times; "
            f"sentence error {100 * our_error:.3f} and {100 * their_error:.3f}"
        )


if __name__ == "__main__":
    main()
