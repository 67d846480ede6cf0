"""esn-grid --recipe best."""

import json
from dataclasses import replace

import numpy as np
import pytest

from data_prep.roles.grammar import generate_corpus
from data_prep.vectors.table import Vectors
from papertune import Trial, open_run
from papertune.cli.commands import main
from search_spaces.esn import BEST_KNOWN
from tests.data_prep.test_roles import KUMAR
from tests.papertune.toy import run_without_ray
from tune_jobs import esn_grid
from tune_jobs.objectives.esn import best

PARAMS = BEST_KNOWN[0] | {"words": "localist", "units": 40, "folds": 10}


@pytest.fixture(scope="module")
def vectors_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "random.txt"
    words = generate_corpus().vocabulary
    Vectors(words, np.random.default_rng(0).normal(size=(len(words), 20))).write_text(path)
    return path


@pytest.fixture(scope="module")
def job(vectors_file):
    return esn_grid.make_job(esn_grid.Options(recipe="best", vectors=str(vectors_file), limit=200))


@pytest.fixture(scope="module")
def folder(job, tmp_path_factory):
    path = tmp_path_factory.mktemp("best")
    run_without_ray(job, path, trials=2, confirm=1, set=["units=100"])
    return path


def test_only_fresh_seeds_are_tested_and_nothing_published_is_beside_generated_data(job, folder):
    run = open_run(folder)
    trials = run.trials()
    assert run.job == "esn_grid_best"
    assert set(trials.status) == {"completed"}
    assert list(trials.test_sentence_error.notna()) == list(trials.stage == "confirm")
    assert [group["group"] for group in run.summary()["groups"]] == ["word2vec", "localist"]
    assert job.exhibits == []


def test_wrong_labels_on_the_held_back_sentences_reach_the_test_error_alone(job):
    corpus = job.data.corpus
    held_back = np.delete(np.arange(len(corpus)), best.searched_sentences(corpus))
    roles = corpus.roles.copy()
    roles[held_back] = np.roll(roles[held_back], 1, axis=3)
    spoilt = replace(job.data, corpus=replace(corpus, roles=roles))
    before, after = (
        best.objective(Trial(params=PARAMS, seed=1000, data=data)) for data in (job.data, spoilt)
    )
    assert after["val_meaning_error"] == before["val_meaning_error"] < 0.1
    assert before["test_meaning_error"] < 0.1 < 0.4 < after["test_meaning_error"]


def test_the_localist_model_labels_words_that_it_never_saw(folder, tmp_path, capsys):
    text = "The owl was chased by the zebra!\nthe owl\nthe fox that sleeps chases the hen"
    (tmp_path / "in.txt").write_text(text)
    assert main(["predict", str(folder), str(tmp_path / "in.txt")]) == 0
    assert [json.loads(line)["prediction"] for line in capsys.readouterr().out.splitlines()] == [
        [{"verb": "chased", "object": ["owl"], "agent": ["zebra"]}],
        [],
        [
            {"verb": "sleeps", "agent": ["fox"]},
            {"verb": "chases", "agent": ["fox"], "object": ["hen"]},
        ],
    ]
    assert main(["predict", str(folder), str(tmp_path / "in.txt"), "--group", "word2vec"]) == 2
    assert "line 1: no vector" in capsys.readouterr().err


def test_on_corpus_462_each_group_stands_beside_its_published_models(esn_data):
    options = esn_grid.Options(recipe="best", data="corpus-462", vectors="vectors-462")
    [table] = esn_grid.make_job(options).exhibits
    assert {
        (figure.source, figure.where["words"]): round(100 * figure.value, 2)
        for figure in [*table.published, *table.quoted]
        if figure.name == "sentence_error"
    } == {
        ("thesis", "word2vec"): 24.09,
        ("thesis's best", "word2vec"): 17.74,
        ("θRARes", "localist"): 24.37,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KUMAR, "folds=10 needs more sentences than the 1 that the search takes"),
        ("the hen the fox sings . # N1-A1\n", "--recipe best needs to know the nouns and verbs"),
        ("the hen sings . # N1-A1\n" * 21, "has 21. Try --limit 18"),
    ],
    ids=["few", "unclear", "many"],
)
def test_a_corpus_that_it_cannot_take_is_refused(tmp_path, monkeypatch, capsys, text, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(best, "MOST_PAIRS", 20)
    (tmp_path / "corpus.txt").write_text(text)
    assert main(["esn-grid", "--recipe", "best", "--data", "corpus.txt"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "runs").exists()
