"""Where our ESN figures differ from the thesis's, whether its seeds or its scoring explain it.

python -m tests.benchmarks.thesis_differences
"""

from itertools import product

import numpy as np
from sklearn.metrics import f1_score

from data_prep.roles.labels import token_labels
from models.esn.validation import Readouts
from papertune import Options, Trial
from search_spaces.esn import SCL, SFL, WORD2VEC, experiment
from tests.models.oracles import authors_folds, authors_network, reservoirpy_states
from tune_jobs.objectives.esn import experiments
from tune_jobs.objectives.esn.objective import objective
from tune_jobs.objectives.esn.scoring import (
    classifier_problem,
    role_problem,
    score_folds,
    score_leave_one_out,
)

SEEDS = 20


def scales(params):
    return [params[name] for name in ("spectral_radius", "input_scaling", "leak_rate")]


def on_authors_draw(dataset, params, seed):
    corpus = dataset.corpus
    problem = role_problem(corpus, dataset.vectors.unit_rows(corpus.vocabulary), params["mode"])
    network = authors_network(seed, *scales(params), params["units"])
    readouts = Readouts(network, problem.task, params["ridge"])
    if params["folds"] == "loo":
        return score_leave_one_out(problem, readouts)[0]
    fold_of = authors_folds(seed, params["units"])
    return score_folds(problem, readouts, readouts.fit_folds(fold_of), fold_of)


def compare_draws(name, dataset, params):
    authors = [on_authors_draw(dataset, params, seed) for seed in range(SEEDS)]
    ours = [objective(Trial(params=params, seed=1000 + n, data=dataset)) for n in range(SEEDS)]
    for whose, scores in (("author's draws", authors), ("our draws", ours)):
        errors = 100 * np.array([[s["meaning_error"], s["sentence_error"]] for s in scores])
        first, mean, sd = errors[:5].mean(axis=0), errors.mean(axis=0), errors.std(axis=0, ddof=1)
        print(
            f"{name}, {whose}: first 5 seeds {first[0]:.2f} / {first[1]:.2f}; "
            f"{SEEDS} seeds {mean[0]:.2f} ± {sd[0]:.2f} / {mean[1]:.2f} ± {sd[1]:.2f}"
        )


def held_out_passes(dataset, params, seed):
    """For each sentence, the true and the decoded labels of each verb's pass. By brute force."""
    corpus, vectors = dataset.corpus, dataset.vectors.unit_rows(dataset.corpus.vocabulary)
    sentences, verbs = np.nonzero(corpus.verb_at >= 0)
    inputs, labels = [], []
    for sentence, verb in zip(sentences, verbs, strict=True):
        words = vectors[corpus.words[sentence][corpus.words[sentence] >= 0]]
        predicate = words[corpus.verb_at[sentence, verb]]
        inputs.append(np.hstack([words, np.tile(predicate, (len(words), 1))]))
        labels.append(token_labels(corpus)[sentence, verb, : len(words)])
    network = authors_network(seed, *scales(params), params["units"], inputs=100)
    states = [np.insert(each, 0, 1, axis=1) for each in reservoirpy_states(network, inputs)]
    for sentence in range(len(corpus)):
        others = np.flatnonzero(sentences != sentence)
        x = np.vstack([states[at] for at in others])
        y = 2 * np.eye(5)[np.concatenate([labels[at] for at in others])] - 1
        weights = np.linalg.solve(x.T @ x + params["ridge"] * np.eye(x.shape[1]), x.T @ y)
        own = np.flatnonzero(sentences == sentence)
        yield [(labels[at][1:-1], (states[at] @ weights).argmax(axis=1)[1:-1]) for at in own]


def compare_averages(dataset, params):
    folds = [fold for seed in range(5) for fold in held_out_passes(dataset, params, seed)]
    units = {
        "sentence": [tuple(map(np.concatenate, zip(*fold, strict=True))) for fold in folds],
        "verb": [each for fold in folds for each in fold],
    }
    for unit, pairs in units.items():
        for name, classes in (("those present", None), ("all five", range(5))):
            f1 = [f1_score(*p, labels=classes, average="macro", zero_division=0) for p in pairs]
            print(f"experiment 1, classifier F1 by {unit}, over {name}: {100 * np.mean(f1):.2f}")


def small_classifiers(dataset):
    corpus = dataset.corpus
    problem = classifier_problem(corpus, dataset.vectors.unit_rows(corpus.vocabulary))
    for units, leak_rate in product((50, 100), (0.1, 0.4)):
        f1 = []
        for seed in range(5):
            network = authors_network(seed, *scales(WORD2VEC)[:2], leak_rate, units, inputs=100)
            readouts, fold_of = Readouts(network, problem.task, 1e-6), authors_folds(seed, units)
            f1.append(score_folds(problem, readouts, readouts.fit_folds(fold_of), fold_of)["f1"])
        name = f"experiment 4, classifier of {units} units, leak rate {leak_rate}"
        print(f"{name}, author's draws: F1 {100 * np.mean(f1):.2f}")


def main():
    settings = {"1": experiment(1), "3": experiment(3)}
    datasets = experiments.load(Options(), [*settings["1"], *settings["3"]]).dataset
    small, usual = datasets["corpus-45", "thesis"], datasets["corpus-462", "thesis"]
    compare_draws("experiment 1, scl", small, settings["1"][0].params)
    compare_averages(small, settings["1"][1].params)
    compare_draws("experiment 2, scl", usual, SCL)
    compare_draws("experiment 2, sfl", usual, SFL)
    compare_draws("experiment 4, scl, 493 units", usual, SCL | {"units": 493})
    small_classifiers(usual)


if __name__ == "__main__":
    main()
