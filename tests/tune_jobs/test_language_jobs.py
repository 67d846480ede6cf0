"""The WNUT, CoNLL and DSTC jobs, on generated data that a tiny network can learn."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch
import tyro

from papertune import Trial, open_run
from papertune.cli.commands import main
from tests.papertune.toy import ROOT, run_without_ray
from tests.tune_jobs.tagged_data import NAMES, PARTS, PLACES, entities, predicted, write_posts
from tune_jobs import conll_grid, dstc_search, wnut_ablation, wnut_search
from tune_jobs.objectives.conll import paper as conll_objective
from tune_jobs.objectives.wnut.paper import vocabulary

pytestmark = pytest.mark.usefixtures("without_ray")


@pytest.fixture(autouse=True)
def only_the_jobs_own_figures(monkeypatch):
    """Those of every search take seconds to draw, and the engine's tests cover them."""
    monkeypatch.setattr("papertune.report.files._group_pictures", lambda *_: [])


@pytest.fixture
def tagged(tmp_path):
    """Flags for a folder with syntax columns, and for 8-d vectors."""
    draw = random.Random(0)
    folder = write_posts(tmp_path / "posts")
    words = [*NAMES, *PLACES, "left", "."]
    rows = [" ".join([word, *(f"{draw.gauss():.3f}" for _ in range(8))]) for word in words]
    (tmp_path / "vectors.txt").write_text("\n".join(rows))
    return ["--data", str(folder), "--vectors", str(tmp_path / "vectors.txt")]


def sets(text):
    return [part for axis in text.split() for part in ("--set", axis)]


@pytest.mark.slow
def test_wnut_search_then_predict_then_ablation(tagged, tmp_path, capsys):
    out, small = tmp_path / "search", sets("batch_size=4 learning_rate=0.01 optimizer=adam")
    flags = ["--trials", "2", "--epochs", "2", "--confirm", "1", "--out", str(out), *small]
    assert main(["wnut-search", *tagged, *flags]) == 0
    trials = open_run(out).trials().sort_values("stage")
    assert trials.stage.tolist() == ["confirm", "evaluate", "search", "search"]
    assert trials.test_entity_f1.notna().tolist() == [True, True, False, False]
    assert trials.test_entity_f1.iloc[0] == 1
    first = json.loads((out / "decisions.jsonl").read_text().splitlines()[1])["params"]
    assert [first[name] for name in ("word_dim", "char_dim", "char_hidden")] == [100, 25, 50]

    parsed = "Cy\t1\t^\t2\t_\nleft\t2\tV\t0\t_\nRome\t3\t^\t2\t_\n"
    found = predicted(capsys, out, tmp_path / "new.txt", parsed)
    assert entities(found) == [[("Cy", "per"), ("Rome", "loc")]]

    ablation = wnut_ablation.make_job(
        tyro.cli(wnut_ablation.Options, args=[*tagged, f"--winner={out}"])
    )
    run_without_ray(ablation, tmp_path / "rows", seeds=1, epochs=1)
    rows = open_run(tmp_path / "rows").trials()
    assert len(set(zip(rows.char_encoder, rows.syntax, strict=True))) == len(rows) == 5
    assert set(rows.word_dim) == {trials.word_dim.iloc[0]}
    assert set(rows.status) == {"completed"}


def test_vectors_are_widened_or_projected_to_the_trials_size(tagged):
    dataset = wnut_search.make_job(wnut_search.Options(data=tagged[1], vectors=tagged[3:])).data
    given = dataset.vectors[8]

    def initial(size):
        params = {"word_dim": size, "training": "official"}
        lexicon, table = vocabulary(Trial(params=params, data=dataset))
        return table[[lexicon.words.index(word) for word in given.words]].numpy()

    np.testing.assert_array_equal(initial(12)[:, :8], given.values)
    assert 0.4 < np.abs(initial(12)[:, 8:]).max() <= (3 / 12) ** 0.5
    # Seven points span six dimensions, so that projection keeps every distance.
    distances = [np.linalg.norm(v[:, None] - v, axis=2) for v in (initial(6), given.values)]
    np.testing.assert_allclose(*distances, atol=1e-5)


def test_the_team_table_is_scored_from_the_files_that_exist(real_data):
    teams = wnut_search.make_job(wnut_search.Options()).exhibits[-1]
    scored = [row for row in teams.rows if row[1] != "quoted"]
    assert len(scored) == 5
    assert all((round(row[2], 2), round(row[4], 2)) == (row[3], row[5]) for row in scored)
    assert all(row[2] is row[4] is None for row in teams.rows if row not in scored)


@pytest.mark.slow
def test_conll_grid_then_predict(tagged, tmp_path, capsys):
    layers = [(24, "none"), (16, "relu"), (8, "tanh"), (5, "sigmoid")]
    network = json.dumps([{"layer_size": n, "activation": name} for n, name in layers])
    out, axes = tmp_path / "run", sets("loss=focal,max_margin batch_size=8 learning_rate=0.02")
    flags = ["--architecture", network, "--epochs", "3", "--confirm", "1", "--out", str(out)]
    assert main(["conll-grid", *tagged, *flags, *axes]) == 0
    trials = open_run(out).trials()
    assert (trials.stage == "search").sum() == 8
    assert set(trials.status) <= {"completed", "stopped_early"}
    assert open_run(out).summary()["groups"][0]["confirmed"]["test_entity_f1"]["mean"] == 1
    assert (out / "tables/smote.csv").read_text().splitlines()[-1] == "all,192,192,288"
    by_balance = (out / "tables/balance-by-tag.csv").read_text().splitlines()[1:]
    assert [row.split(",")[0] for row in by_balance] == ["none", "smote", "duplicate", "downsample"]
    found = predicted(capsys, out, tmp_path / "new.txt", "Bo left Oslo.\n")
    assert entities(found) == [[("Bo", "per"), ("Oslo", "loc")]]


def test_smote_is_given_training_windows_alone(tagged, tmp_path, monkeypatch):
    job = conll_grid.make_job(conll_grid.Options(data=tagged[1], vectors=tagged[3]))
    sizes, balanced = [], conll_objective.balanced

    def spy(features, *rest):
        sizes.append(len(features))
        return balanced(features, *rest)

    monkeypatch.setattr(conll_objective, "balanced", spy)
    params = next(job.space.grid()) | {"balance": "smote"}
    trial = Trial(params=params, seed=1000, data=job.data, checkpoint_dir=tmp_path / "c")
    job.objective(trial)
    assert sizes == [4 * PARTS["train"]]
    assert np.sum(trial.attachments["confusion"]["counts"]) == 4 * PARTS["test"]


@pytest.fixture
def dialogue_folder(tmp_path):
    draw = random.Random(0)
    (folder := tmp_path / "calls").mkdir()
    for part, count in PARTS.items():
        goals = [
            (draw.choice(["thai", "greek"]), draw.choice(["north", "east"])) for _ in range(count)
        ]
        dialogues = [
            [
                ["Food?", food, "", 0, f"{food} none none"],
                ["Area?", area, "", 0, f"{food} {area} none"],
            ]
            for food, area in goals
        ]
        (folder / f"{part}.json").write_text(json.dumps(dialogues))
    return folder


def test_dstc_search_then_predict(dialogue_folder, tmp_path, capsys):
    out, axes = tmp_path / "run", sets("batch_size=4 history=true,false heads=joint")
    flags = ["--trials", "1", "--epochs", "4", "--confirm", "0", "--out", str(out), *axes]
    assert main(["dstc-search", "--data", str(dialogue_folder), *flags]) == 0
    accuracy = open_run(out).trials().set_index("history").val_accuracy
    assert accuracy[False] < accuracy[True] == 1
    dialogue = json.dumps([["Food?", "Greek"], ["Area?", "east"]])
    assert predicted(capsys, out, tmp_path / "new.json", dialogue) == [
        [{"food": "greek", "area": area, "pricerange": "none"} for area in ("none", "east")]
    ]


def test_a_gold_value_that_training_lacks_counts_as_wrong(dialogue_folder, tmp_path):
    job = dstc_search.make_job(dstc_search.Options(data=str(dialogue_folder)))
    new = [
        [turn._replace(state=("welsh", *turn.state[1:])) for turn in d] for d in job.data["test"]
    ]
    params = next(job.space.grid()) | {"batch_size": 2, "learning_rate": 0.02}
    torch.manual_seed(0)
    trial = Trial(params=params, seed=1000, epochs=2, checkpoint_dir=tmp_path / "c")
    metrics = job.objective(replace(trial, data=job.data | {"test": new}))
    assert metrics["test_area_accuracy"] == 1
    assert metrics["test_accuracy"] == metrics["test_unseen_accuracy"] == 0


def test_the_label_table_has_the_texts_counts(real_data):
    labels = dstc_search.make_job(dstc_search.Options()).exhibits[-1]
    assert labels.rows[1][2:] == [325, 41, 66, 1, 7, 0, 5, 0, pytest.approx(6.01, abs=0.005)]


def test_the_wnut_ablation_as_an_experiment_gives_the_same_scores(real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PAPERTUNE_DATA", str(real_data))
    monkeypatch.setattr("papertune.experiment.report.Experiment.write_report", lambda _: None)
    vectors = real_data / "vectors/glove.6B.50d.filtered.txt"
    sample = ["--vectors", str(vectors), "--limit", "24", "--epochs", "1"]
    file = ROOT / "docs/examples/wnut_ablation.toml"
    assert main(["experiment", str(file), *sample, "--confirm", "1", "--out", "paper"]) == 0
    job = wnut_ablation.make_job(tyro.cli(wnut_ablation.Options, args=sample))
    built_in = run_without_ray(job, tmp_path / "rows", seeds=1, epochs=1)

    def scores(records):
        """A row of the built-in job also has the sizes of a character encoder that it lacks."""
        rows = ("training", "char_encoder", "syntax")
        return {tuple(r.params[n] for n in rows): r.metrics for r in records if r.seed == 1000}

    runs = [open_run(path.parent) for path in tmp_path.glob("paper/*/*/*/manifest.json")]
    from_file = scores(record for run in runs for record in run._snapshot.records.values())
    assert from_file == scores(built_in)
    assert len({metrics["train_loss"] for metrics in from_file.values()}) == 6
