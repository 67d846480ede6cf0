"""The trials of an esn-grid job that share no work, and the same configurations in reservoirpy.

python -m benchmarks.esn_speed [10] [loo]

Ours are the CPU times that the job records, on one Ray worker. They include coding the corpus and
scoring, and the first's includes drawing the weights. Both sides have the same weights, folds and
one thread. They take turns, so that a busy machine slows both alike.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from reservoirpy.nodes import Ridge
from threadpoolctl import threadpool_limits

from analysis.role_scores import role_counts
from data_prep.splits import shuffled_folds
from models.esn.tasks import decode_roles
from papertune import Options, Trial
from tests.models.oracles import reservoirpy_states, role_targets
from tune_jobs import esn_grid
from tune_jobs.objectives.esn.data import load
from tune_jobs.objectives.esn.paper import random_reservoir, random_stream

JOB = (
    "--data corpus-462 --vectors vectors-462 --search grid --confirm 0 --concurrency 1 "
    "--cpus-per-trial 1 --no-dashboard --set mode=scl --set spectral_radius=1,2,4 "
    "--set input_scaling=1,3 --set leak_rate=0.03,0.1,0.3"
)
KINDS = {"10": ("10 folds", 3, 3), "loo": ("leave-one-out", 1, 1)}
"""By the value of `folds`: a name, the turns, and the trials that reservoirpy repeats in each."""


def ours(folds):
    """The job's search trials."""
    with tempfile.TemporaryDirectory() as folder:
        flags = [*JOB.split(), "--set", f"folds={folds}", "--out", folder]
        subprocess.run(
            [sys.executable, esn_grid.__file__, *flags], check=True, stdout=subprocess.DEVNULL
        )
        records = map(json.loads, Path(folder, "trials.jsonl").read_text().splitlines())
    return [record | record["params"] for record in records if record["stage"] == "search"]


def theirs(corpus, vectors, reservoir, fold_of, ridge):
    """reservoirpy at its best: the states once, and one stacked fit for each fold."""
    states = reservoirpy_states(reservoir, [vectors[row[row >= 0]] for row in corpus.words])
    last = np.array([each[-1] for each in states])
    step_fold = np.repeat(fold_of, [len(each) for each in states])
    # A column of ones, since the thesis penalises the intercept too.
    features = np.insert(np.vstack(states), 0, 1, axis=1)
    targets, errors = np.vstack(role_targets(corpus, "scl")), []
    for fold in range(fold_of.max() + 1):
        readout = Ridge(ridge=ridge, fit_bias=False)
        readout.fit(features[step_fold != fold], targets[step_fold != fold])
        true = corpus.roles[fold_of == fold]
        outputs = readout.run(np.insert(last[fold_of == fold], 0, 1, axis=1))
        errors.append(role_counts(true, decode_roles(outputs.reshape(true.shape)))[:, 1].mean())
    return np.mean(errors)


def repeated_in_reservoirpy(trial, dataset):
    """Its CPU time there, and how far its sentence error is from ours."""
    corpus, vectors = dataset.corpus, dataset.vectors.unit_rows(dataset.corpus.vocabulary)
    reservoir = random_reservoir(trial, vectors.shape[1], trial["seed"])
    folds = len(corpus) if trial["folds"] == "loo" else trial["folds"]
    fold_of = shuffled_folds(
        len(corpus), folds, random_stream(Trial(params={}, seed=trial["seed"]), "folds")
    )
    with threadpool_limits(1):
        start = time.process_time()
        error = theirs(corpus, vectors, reservoir, fold_of, trial["ridge"])
        return time.process_time() - start, abs(error - trial["metrics"]["sentence_error"])


def main(kinds):
    dataset = load(Options(data="corpus-462", vectors="vectors-462")).dataset
    for kind in kinds:
        name, turns, repeats = KINDS[kind]
        seconds, repeated = [], []
        for turn in range(turns):
            trials = ours(kind)
            seconds += [trial["cpu_seconds"] for trial in trials]
            some = trials[turn :: len(trials) // repeats]
            repeated += [repeated_in_reservoirpy(trial, dataset) for trial in some]
        their_seconds, differences = np.transpose(repeated)
        fast, slow = np.mean(seconds), np.mean(their_seconds)
        print(
            f"{name}: papertune {fast:.3f} s (mean of {len(seconds)}), reservoirpy {slow:.2f} s "
            f"(mean of {len(repeated)}), {slow / fast:.1f} times; "
            f"sentence errors differ by at most {100 * differences.max():.2f} points"
        )


if __name__ == "__main__":
    main(sys.argv[1:] or KINDS)
