"""The ESN's jobs and commands, as a user runs them."""

import csv
import json
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import product
from zipfile import ZipFile

import numpy as np
import pytest

from analysis import esn_tables
from data_prep.roles.reader import read_corpus
from data_prep.vectors.reader import read_vectors
from papertune import Options, Trial, open_run
from papertune.cli.commands import main
from papertune.spec.cache import WorkCache
from search_spaces.esn import SCL
from tests.data_prep.test_roles import KUMAR
from tests.papertune.toy import run_without_ray
from tune_jobs import esn_experiments
from tune_jobs.objectives.esn.data import load
from tune_jobs.objectives.esn.paper import fit_labeller, objective


def axes(**values):
    return [part for name, value in values.items() for part in ("--set", f"{name}={value}")]


def trials(out):
    return list(csv.DictReader((out / "trials.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def generated():
    return load(Options()).dataset


@pytest.fixture(scope="module")
def search(without_ray, tmp_path_factory):
    out = tmp_path_factory.mktemp("search")
    grid = axes(model="roles,classifier", mode="scl,final", units=500, folds=3)
    grid += axes(spectral_radius=2, input_scaling=3, leak_rate="0.1,1")
    assert main(["esn-grid", "--out", str(out), "--confirm", "2", *grid]) == 0
    return out


@pytest.mark.slow
def test_a_search_goes_through_every_stage_for_each_group(search):
    rows = trials(search)
    assert list(rows[0])[:6] == ["trial_id", "stage", "status", "seed", "epochs", "seconds"]
    assert {row["status"] for row in rows} == {"completed"}
    stages = Counter(row["stage"] for row in rows)
    assert (stages["coarse"], stages["confirm"]) == (6, 6)
    assert stages["fine"] >= 3
    groups = {g["group"]: g for g in json.loads((search / "summary.json").read_text())["groups"]}
    assert list(groups) == ["scl", "final", "classifier"]
    searched = [float(r["f1"]) for r in rows if r["f1"] and r["stage"] != "confirm"]
    assert groups["classifier"]["search"]["f1"]["mean"] == max(searched) > 0.8
    assert groups["final"]["confirmed"]["sentence_error"]["n"] == 2


@pytest.mark.slow
def test_generated_results_say_so_and_stand_beside_no_published_figure(search):
    for name in ("report.html", "summary.json", "tables/winners.md", "tables/leaders-scl.tex"):
        assert "Generated data" in (search / name).read_text()
    assert "thesis" not in "".join(path.read_text() for path in (search / "tables").glob("*.md"))
    assert {"heat-maps-scl.png", "role-outputs.pdf"} <= {
        p.name for p in (search / "figures").iterdir()
    }


@pytest.mark.slow
@pytest.mark.parametrize("group", ["final", "classifier"])
def test_predict_says_who_did_what_to_whom(search, tmp_path, capsys, group):
    text = "\nThe miller sends the goat to the farmer\r\nThe barn was painted by the weaver!\n"
    (tmp_path / "in.txt").write_text(text, "utf-16")
    assert main(["predict", str(search), str(tmp_path / "in.txt"), "--group", group]) == 0
    assert [json.loads(line)["prediction"] for line in capsys.readouterr().out.splitlines()] == [
        [{"verb": "sends", "agent": ["miller"], "object": ["goat"], "recipient": ["farmer"]}],
        [{"verb": "painted", "agent": ["weaver"], "object": ["barn"]}],
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "flags", "message"),
    [
        ("the zebra sings", ["--group", "scl"], "line 2: no vector"),
        ("goat " * 5 + "sings", ["--group", "scl"], "line 2: 5 nouns"),
        ("the sailor sings", ["--group", "slc"], "unknown group 'slc'"),
        ("the sailor sings", [], "name a group"),
    ],
)
def test_predict_refuses_before_it_prints(search, tmp_path, capsys, line, flags, message):
    (tmp_path / "in.txt").write_text(f"the sailor sings\n{line}\n")
    assert main(["predict", str(search), str(tmp_path / "in.txt"), *flags]) == 2
    printed = capsys.readouterr()
    assert (printed.out, message in printed.err) == ("", True)


def test_a_sample_may_lack_words_of_the_corpus():
    data = load(Options(limit=100))
    assert "Fixed random vectors stand in for sings" in data.provenance.notes[-1]
    params = SCL | {"units": 200, "folds": 2}
    assert objective(Trial(params=params, data=data.dataset))["train_meaning_error"] < 0.5


def test_trials_share_a_cache_without_changing_each_others_scores(generated):
    changes = [{}, {"mode": "sfl"}, {"ridge": 1}, {"leak_rate": 1}, {"folds": 3}]
    changes += [{"words": "localist"}, {"scrambled": True}, {"model": "classifier"}]
    cache, scores = WorkCache(50), []
    for change, seed in product(changes, [0, 1]):
        trial = Trial(params=SCL | {"units": 30, "folds": 2} | change, seed=seed, data=generated)
        scores.append(objective(replace(trial, cache=cache, has_relatives=True)))
        assert scores[-1] == objective(trial)
    assert len({tuple(each.values()) for each in scores}) == len(scores)


def test_a_model_of_the_robot_corpus_names_actions(esn_data):
    dataset = load(Options(data="corpus-373", vectors="vectors-373")).dataset
    labeller = fit_labeller(Trial(params=SCL | {"mode": "final", "ridge": 1e-3}, data=dataset))
    first_action = labeller.predict(["please", "push", "the", "circle", "to", "the", "left"])[0]
    assert first_action == {"predicate": ["push"], "object": ["circle"], "location": ["left"]}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--data", "nowhere.txt"], "nowhere.txt: no such file"),
        (["--data", "bad.txt"], "bad.txt, line 3: no labels"),
        (["--data", "two.txt", "--vectors", "few.txt"], "few.txt: no vector"),
        (["--data", "two.txt"], "folds=10 needs more sentences than the 2"),
        (["--data", "two.txt", "--set", "leek_rate=0.1"], "Did you mean 'leak_rate'?"),
        (["--data", "two.txt", "--set", "leak_rate=1.5"], "at most 1"),
        (["--data", "two.txt", "--set", "folds=2", "--cpus-per-trial", "4096"], "there are only"),
        (["--seeds", "0"], "--seeds 0 is out of range"),
    ],
)
def test_bad_input_gets_one_message_and_no_folder(tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    for name, text in {"two.txt": KUMAR, "bad.txt": KUMAR + "a b", "few.txt": "the 1 2"}.items():
        (tmp_path / name).write_text(text)
    assert main(["esn-grid", *flags]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (tmp_path / "runs").exists()


@pytest.mark.slow
def test_a_folder_from_other_data_is_left_untouched(search, tmp_path, capsys):
    (tmp_path / "two.txt").write_text(KUMAR)
    before = {path: path.stat().st_mtime_ns for path in search.rglob("*")}
    flags = ["--out", str(search), "--data", str(tmp_path / "two.txt"), *axes(folds=2)]
    assert main(["esn-grid", *flags]) == 2
    assert "its corpus came from generated" in capsys.readouterr().err
    assert {path: path.stat().st_mtime_ns for path in search.rglob("*")} == before


@pytest.mark.slow
def test_a_dry_run_writes_nothing_and_loads_neither_ray_nor_torch(tmp_path):
    code = (
        "import sys; from papertune.cli.commands import main;"
        "assert main(['esn-grid', '--limit', '50', '--dry-run']) == 0;"
        "assert main(['esn-grid', '--recipe', 'best', '--limit', '50', '--dry-run']) == 0;"
        "assert not {'ray', 'torch'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert "240 trials" in printed
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def small_corpora(esn_data, tmp_path):
    """The thesis's files, with corpus-462 standing in for the large corpus."""
    folder = shutil.copytree(esn_data, tmp_path / "esn", ignore=shutil.ignore_patterns("*.zip"))
    folder.chmod(0o700)
    with ZipFile(folder / "corpus-90582.zip", "w") as archive:
        archive.write(folder / "corpus-462.txt", "corpus.txt")
    return folder


def test_the_experiments_add_up_in_one_folder(without_ray, small_corpora, tmp_path, monkeypatch):
    out, data = tmp_path / "run", str(small_corpora)
    small = ["--data", data, "--out", str(out), "--seeds", "2", "--limit", "200", *axes(units=30)]
    assert main(["esn-experiments", "--experiment", "1,6", *small]) == 0
    assert Counter(row["corpus"] for row in trials(out)) == {"corpus-45": 4, "corpus-373": 4}

    flags = {"data": data, "seeds": 1, "limit": 200, "set": ["units=30"]}
    vectors = str(small_corpora / "vectors-462-50d.txt")
    more = esn_experiments.Options(experiment="2,3,4,5", vectors=vectors, **flags)
    run_without_ray(esn_experiments.make_job(more), out, **flags)
    evaluated = open_run(out).summary()["evaluated"]
    assert {cell["family"] for cell in evaluated} == {f"experiment-{n}" for n in range(1, 7)}
    assert {cell["status"] for cell in evaluated} == {"completed"}

    (out / "tables/experiment-6-roles.md").unlink()
    monkeypatch.setattr(sys, "argv", ["esn_tables.py", str(out)])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_path(esn_tables.__file__, run_name="__main__")
    table = (out / "tables/experiment-6-roles.md").read_text()
    assert all(text in table for text in ("| 30 | final |", "units=30", "Sampled data: 200 of 373"))
    assert "thesis |" in (out / "tables/experiment-1-roles.md").read_text()
    assert "thesis |" not in (out / "tables/experiment-5-roles.md").read_text()
    assert (out / "figures/experiment-4-roles-plot.png").exists()
    assert main(["esn-experiments", "--experiment", "7"]) == 2


def test_the_pipeline_gives_every_corpus_word_a_unit_vector(tmp_path, capsys):
    (tmp_path / "text.txt").write_text("The owl hunts a mouse at night.\n" * 50 + "rare")
    (tmp_path / "corpus.txt").write_text(KUMAR)
    out, corpus = tmp_path / "vectors.txt", tmp_path / "corpus.txt"
    command = ["word2vec", str(tmp_path / "text.txt"), "--corpus", str(corpus), "--out", str(out)]
    assert main(command) == 0
    vectors = read_vectors(out, [], also_first=99)
    general = {"owl", "hunts", "a", "mouse", "at", "night"}
    assert set(vectors.words) == general | set(read_corpus(corpus).vocabulary)
    np.testing.assert_allclose(np.linalg.norm(vectors.values, axis=1), 1, rtol=1e-6)
    assert main(command) == 2
    assert "exists" in capsys.readouterr().err
