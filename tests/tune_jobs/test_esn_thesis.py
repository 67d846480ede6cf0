"""The model against the thesis's own numbers."""

import json
from pathlib import Path

import numpy as np
import pytest

from models.esn.validation import Readouts
from papertune import Options, Trial
from search_spaces.esn import LOCALIST, SCL, SFL, WORD2VEC
from tests.models.oracles import authors_folds, authors_network
from tune_jobs import esn_experiments
from tune_jobs.objectives.esn.data import (
    CORPUS_FILES,
    THESIS_CORPUS_DIGESTS,
    THESIS_VECTORS_DIGESTS,
    has_thesis_vectors,
    load,
)
from tune_jobs.objectives.esn.paper import classifier_problem, objective, role_problem, score_folds


@pytest.fixture(scope="module")
def dataset(esn_data):
    data = load(Options(data="corpus-462", vectors="vectors-462"))
    assert data.benchmark == "corpus-462"
    assert has_thesis_vectors(data)
    return data.dataset


@pytest.mark.parametrize(
    ("params", "logged"), [(SCL, (9.538, 24.565)), (SFL, (9.103, 25.435))], ids=["scl", "sfl"]
)
def test_the_authors_draw_gives_his_log(dataset, params, logged):
    corpus = dataset.corpus
    problem = role_problem(corpus, dataset.vectors.unit_rows(corpus.vocabulary), params["mode"])
    scales = [params[name] for name in ("spectral_radius", "input_scaling", "leak_rate")]
    readouts, fold_of = Readouts(authors_network(0, *scales), problem.task, 1e-6), authors_folds(0)
    scores = score_folds(problem, readouts, readouts.fit_folds(fold_of), fold_of)
    errors = 100 * scores["meaning_error"], 100 * scores["sentence_error"]
    assert errors == pytest.approx(logged, abs=0.0005)


def test_the_classifier_scores_12785_tokens(dataset):
    corpus = dataset.corpus
    task = classifier_problem(corpus, dataset.vectors.unit_rows(corpus.vocabulary)).task
    assert len(task.steps(np.arange(462)).scored) == 12785


@pytest.mark.parametrize(("params", "published"), [(WORD2VEC, 0.9403), (LOCALIST, 0.6267)])
def test_the_classifiers_reach_the_published_f1_at_400_units(dataset, params, published):
    scores = objective(Trial(params=params | {"units": 400}, data=dataset))
    assert scores["f1"] == pytest.approx(published, abs=0.01)


def experiment_6_table(folder):
    [table] = esn_experiments.make_job(
        esn_experiments.Options(data=str(folder), experiment="6")
    ).exhibits
    return table


def test_the_thesis_figures_stand_beside_its_corpus_and_no_other_of_that_name(esn_data, tmp_path):
    corpus, vectors = tmp_path / "corpus-373-parsed.txt", tmp_path / "vectors-373-50d.txt"
    sentences = (esn_data / corpus.name).read_text().splitlines()
    corpus.write_text("\r\n".join(sentences), "utf-8-sig")
    vectors.write_text((esn_data / vectors.name).read_text())
    table = experiment_6_table(tmp_path)
    assert table.published
    assert "not the thesis's." not in " ".join(table.deviations)

    vectors.write_text(vectors.read_text().replace(" -0.", " 0."))
    assert "The word vectors are not the thesis's." in experiment_6_table(tmp_path).deviations

    corpus.write_text("\n".join(sentences[:-5]))
    table = experiment_6_table(tmp_path)
    assert (table.published, table.quoted) == ([], [])
    assert "figures are left out" in table.deviations[0]
    assert "354" not in " ".join(table.deviations)


def test_the_digests_are_those_of_the_recorded_experiments():
    manifest = Path(__file__).parents[2] / "docs/results/records/esn-experiments/manifest.json"
    inputs = json.loads(manifest.read_text("utf-8"))["inputs"]
    for name in CORPUS_FILES:
        assert inputs[name]["sha256"] == THESIS_CORPUS_DIGESTS[name]
        assert inputs[f"thesis vectors of {name}"]["sha256"] == THESIS_VECTORS_DIGESTS[name]
