"""Where our ESN figures differ from the thesis's, what explains it and what does not.

python -m benchmarks.thesis_differences [roles] [classifier]
"""

import sys
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.metrics import f1_score

from data_prep.catalog import locate
from data_prep.roles.reader import read_corpus
from models.esn.validation import Readouts
from papertune import Options, Trial
from search_spaces.esn import LOCALIST, SCL, SFL, WORD2VEC, experiment
from tests.models.oracles import authors_folds, authors_network
from tune_jobs.objectives.esn import experiments
from tune_jobs.objectives.esn.paper import (
    classifier_problem,
    objective,
    role_problem,
    score_folds,
    score_leave_one_out,
)

SEEDS = 20
SCALES = ("spectral_radius", "input_scaling", "leak_rate")


def scales(params):
    return [params[name] for name in SCALES]


def authors_readouts(dataset, params, seed, alter=None):
    """`alter` makes another reservoir of the author's."""
    if params["words"] == "localist":
        dataset = dataset.localist()
    corpus, vectors = dataset.corpus, dataset.vectors.unit_rows(dataset.corpus.vocabulary)
    if params["model"] == "roles":
        problem = role_problem(corpus, vectors, params["mode"])
    else:
        problem = classifier_problem(corpus, vectors)
    network = authors_network(seed, *scales(params), params["units"], problem.task.input_size)
    if alter:
        network = alter(network, params, seed)
    return problem, Readouts(network, problem.task, params["ridge"])


def on_authors_draw(dataset, params, seed, alter=None):
    problem, readouts = authors_readouts(dataset, params, seed, alter)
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


def verb_first(network, params, seed):
    inputs = np.arange(network.input_weights.shape[1])
    halves_swapped = np.roll(inputs, len(inputs) // 2)
    return replace(network, input_weights=network.input_weights[:, halves_swapped])


def denser_input(network, params, seed):
    """Ten input weights a unit, in place of two."""
    draw, (units, inputs) = np.random.RandomState(seed), network.input_weights.shape
    places = draw.randint(0, units, 10 * units), draw.randint(0, inputs, 10 * units)
    weights = params["input_scaling"] * draw.randn(10 * units)
    return replace(network, input_weights=sparse.csr_array((weights, places), (units, inputs)))


class InputToReadout:
    """A reservoir whose readout sees the input beside the state."""

    def __init__(self, network, params, seed):
        self._network, self.units = network, sum(network.input_weights.shape)

    def features(self, tree, inputs):
        return np.hstack([self._network.features(tree, inputs), inputs[tree.symbol]])


def print_f1(name, dataset, params, alter=None):
    scores = [on_authors_draw(dataset, params, seed, alter) for seed in range(5)]
    test, train = (100 * np.mean([each[key] for each in scores]) for key in ("f1", "train_f1"))
    print(f"{params['units']} units, {name}: F1 {test:.2f}, in training {train:.2f}")


def compare_variants(dataset, params, changes):
    """The classifier on the author's first five draws, with one thing changed at a time."""
    print_f1("as published", dataset, params)
    print_f1("the verb before the word", dataset, params, verb_first)
    print_f1("denser input weights", dataset, params, denser_input)
    print_f1("the input to the readout too", dataset, params, InputToReadout)
    for change in changes:
        print_f1(change, dataset, params | change)


def compare_averages(dataset, params):
    """Leave-one-out tests a single sentence, on which a macro average is a matter of convention."""
    verbs = (dataset.corpus.verb_at >= 0).sum(axis=1)
    parts = {"corpus": [], "sentence": [], "verb": []}  # each (true, held out, fitted) by steps
    for seed in range(5):
        outputs = authors_readouts(dataset, params, seed)[1].leave_one_out()
        labels = np.stack([outputs.targets, *outputs.values]).argmax(axis=2)
        parts["corpus"].append(labels)
        for sentence, passes in enumerate(verbs):
            parts["sentence"].append(labels[:, outputs.sentence == sentence])
            parts["verb"] += np.split(parts["sentence"][-1], passes, axis=1)
    for unit, labelled in parts.items():
        for name, classes in (("the classes present", None), ("all five", range(5))):
            macro = {"labels": classes, "average": "macro", "zero_division": 0}
            f1 = [[f1_score(true, each, **macro) for each in said] for true, *said in labelled]
            test, train = 100 * np.mean(f1, axis=0)
            print(f"averaged by {unit}, over {name}: F1 {test:.2f}, in training {train:.2f}")


def roles(small, usual):
    compare_draws("experiment 1, scl", small, experiment(1)[0].params)
    compare_draws("experiment 2, scl", usual, SCL)
    compare_draws("experiment 2, sfl", usual, SFL)
    compare_draws("experiment 4, scl, 493 units", usual, SCL | {"units": 493})


def classifier(small, usual):
    print("Experiment 1")
    params = experiment(1)[1].params
    usual_scales = {name: WORD2VEC[name] for name in SCALES}
    compare_variants(small, params, [{"ridge": 1e-9}, {"ridge": 1e-3}, usual_scales])
    compare_averages(small, params)
    print("Experiment 4")
    authors_copy = read_corpus(locate("parsed", {"parsed": "esn/corpus-462-parsed.txt"}))
    for units in (50, 100):
        params = WORD2VEC | {"units": units}
        print_f1("localist", usual, LOCALIST | {"units": units})
        print_f1("the author's copy of the corpus", replace(usual, corpus=authors_copy), params)
        compare_variants(usual, params, [{"ridge": 1e-9}, {"leak_rate": 0.2}])


def main(parts):
    datasets = experiments.load(Options(), [*experiment(1), *experiment(3)]).dataset
    for part in parts:
        compare = {"roles": roles, "classifier": classifier}[part]
        compare(datasets["corpus-45", "thesis"], datasets["corpus-462", "thesis"])


if __name__ == "__main__":
    main(sys.argv[1:] or ["roles", "classifier"])
