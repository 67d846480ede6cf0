"""What dropping after the first folds saves and costs, on scikit-learn's cross-validation scores.

    python -m benchmarks.folds [SEEDS]

Each seed draws 30 configurations and a split, and fits every fold of each. The real queue then
searches those scores in four orders of its configurations and folds, with one worker and with
eight.
"""

import random
import sys
from collections import deque
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import loguniform, randint
from sklearn import datasets
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import ParameterSampler
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from threadpoolctl import threadpool_limits

from papertune import Job, Metric, Options
from papertune.search.live.ledger import Ledger
from papertune.search.live.queue import TrialQueue
from papertune.search.resolve import resolve
from papertune.store.changes.continuing import Continuation

CONFIGURATIONS, ORDERS, WORKERS = 30, 4, (1, 8)
TREE = {
    "max_depth": randint(1, 9),
    "min_samples_leaf": randint(1, 30),
    "max_features": randint(1, 10),
}
SVM = {"C": loguniform(0.01, 1000), "gamma": loguniform(1e-4, 0.3)}
RIDGE = {"alpha": loguniform(1e-3, 10), "gamma": loguniform(1e-3, 1)}
PROBLEMS = [
    (datasets.load_breast_cancer, partial(DecisionTreeClassifier, random_state=0), TREE),
    (datasets.load_breast_cancer, SVC, SVM),
    (datasets.load_wine, SVC, SVM),
    (datasets.load_diabetes, partial(DecisionTreeRegressor, random_state=0), TREE),
    (datasets.load_diabetes, partial(KernelRidge, kernel="rbf"), RIDGE),
]
SPLITS = {"5 shuffled": (5, False), "10 shuffled": (10, False), "5 uneven": (5, True)}


def errors_of(problem, folds, is_uneven, seed):
    """Of shape (configurations, folds). Uneven folds are slices along one feature."""
    load, model, space = problem
    x, y = load(return_X_y=True)
    draw = np.random.default_rng(seed)
    order = np.argsort(x[:, draw.integers(x.shape[1])]) if is_uneven else draw.permutation(len(x))
    configs = list(ParameterSampler(space, CONFIGURATIONS, random_state=seed))
    by_fold = []
    for held in np.array_split(order, folds):
        train = np.setdiff1d(order, held)
        scaled = StandardScaler().fit(x[train]).transform(x)
        fits = (model(**params).fit(scaled[train], y[train]) for params in configs)
        misses = np.array([fit.predict(scaled[held]) - y[held] for fit in fits])
        by_fold.append(np.mean(misses**2 if load is datasets.load_diabetes else misses != 0, 1))
    return np.array(by_fold).T


def search(errors, order, workers):
    """Whether it found the best mean, the share by which it missed that, and the share it saved."""
    count, folds = errors.shape
    errors = errors[:, random.Random(order).sample(range(folds), folds)]
    metrics = [Metric("error", "min", percent=False)]
    job = Job(name="folds", space={"row": list(range(count))}, objective=print, metrics=metrics)
    manifest = resolve(job, Options(folds=folds, confirm=0, search_seed=order)).manifest
    queue, running = TrialQueue(job, Ledger(Continuation(manifest, {}).contents)), deque()
    while not queue.is_done:
        while len(running) < workers and (task := queue.take()):
            running.append(task)
        record = running.popleft().record("completed")
        queue.finish(replace(record, metrics={"error": errors[record.params["row"], record.fold]}))
    means = errors.mean(axis=1)
    lost = means[queue.ledger.plan().groups[0].winner.params["row"]] - means.min()
    return lost < 1e-9, lost and lost / means.min(), 1 - queue.finished / errors.size


def main(seeds=10):
    print(
        "| folds | hardest / easiest | workers | searches | winner found "
        "| error added, mean and worst | trials saved |"
    )
    for name, split in SPLITS.items():
        tables = [errors_of(each, *split, seed) for each in PROBLEMS for seed in range(seeds)]
        hardness = [np.median(errors, axis=0) for errors in tables]
        spread = 1 / np.median([each.min() / each.max() for each in hardness])
        for workers in WORKERS:
            searches = [search(t, order, workers) for t in tables for order in range(ORDERS)]
            found, lost, saved = np.array(searches).T
            print(
                f"| {name} | {spread:.1f} | {workers} | {len(searches)} | {found.mean():.1%} "
                f"| {lost.mean():.2%}, {lost.max():.1%} | {saved.mean():.0%} |",
                flush=True,
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*map(int, sys.argv[1:]))
