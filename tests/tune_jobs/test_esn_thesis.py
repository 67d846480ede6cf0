"""The model against the thesis's own numbers."""

import numpy as np
import pytest

from models.esn.validation import Readouts
from papertune import Options, Trial
from search_spaces.esn import LOCALIST, SCL, SFL, WORD2VEC
from tests.models.oracles import authors_folds, authors_network
from tune_jobs.objectives.esn.data import has_thesis_vectors, load
from tune_jobs.objectives.esn.objective import objective
from tune_jobs.objectives.esn.scoring import classifier_problem, role_problem, score_folds


@pytest.fixture(scope="module")
def dataset(esn_data):
    data = load(Options(data="corpus-462", vectors="vectors-462"))
    assert data.benchmark == "corpus-462"
    assert has_thesis_vectors(data)
    return data.dataset


def on_authors_draw(dataset, params, seed):
    corpus = dataset.corpus
    problem = role_problem(corpus, dataset.vectors.unit_rows(corpus.vocabulary), params["mode"])
    scales = [params[name] for name in ("spectral_radius", "input_scaling", "leak_rate")]
    readouts, fold_of = (
        Readouts(authors_network(seed, *scales), problem.task, 1e-6),
        authors_folds(seed),
    )
    scores = score_folds(problem, readouts, readouts.fit_folds(fold_of), fold_of)
    return 100 * scores["meaning_error"], 100 * scores["sentence_error"]


@pytest.mark.parametrize(
    ("params", "logged", "published"),
    [(SCL, (9.538, 24.565), (8.68, 24.09)), (SFL, (9.103, 25.435), (8.88, 25.17))],
    ids=["scl", "sfl"],
)
def test_the_authors_draws_give_his_log_and_his_table(dataset, params, logged, published):
    errors = [on_authors_draw(dataset, params, seed) for seed in range(5)]
    assert errors[0] == pytest.approx(logged, abs=0.0005)
    assert np.mean(errors, axis=0) == pytest.approx(published, abs=0.01)


def test_the_classifier_scores_12785_tokens(dataset):
    corpus = dataset.corpus
    task = classifier_problem(corpus, dataset.vectors.unit_rows(corpus.vocabulary)).task
    assert len(task.steps(np.arange(462)).scored) == 12785


@pytest.mark.parametrize(("params", "published"), [(WORD2VEC, 0.9399), (LOCALIST, 0.6371)])
def test_the_classifiers_reach_the_published_f1(dataset, params, published):
    assert objective(Trial(params=params, data=dataset))["f1"] == pytest.approx(published, abs=0.01)
