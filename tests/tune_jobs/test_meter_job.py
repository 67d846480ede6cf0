"""The meter job, on generated verses whose meter is given away by their letters."""

import csv
import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from data_prep.splits import TEST
from data_prep.verses.arabic import FATHA, KASRA, LETTERS
from papertune import Trial, open_run
from papertune.cli.commands import main
from papertune.store.records import read_records
from search_spaces.meter import batch_size
from tests.papertune.toy import run_without_ray
from tune_jobs.meter_grid import make_job
from tune_jobs.objectives.meter.data import Options
from tune_jobs.objectives.meter.examples import HalfExamples
from tune_jobs.objectives.meter.paper import MeterTask

METERS = {"الطويل": LETTERS[:12], "الكامل": LETTERS[12:24], "الهزج": LETTERS[24:]}


def verse(letters, draw):
    return " ".join("".join(draw.choices(letters, k=draw.randint(2, 4))) + FATHA for _ in range(3))


@pytest.fixture
def verses(tmp_path):
    draw = random.Random(0)
    with (tmp_path / "verses.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [[verse(letters, draw), name] for name, letters in list(METERS.items()) * 60]
        csv.writer(file).writerows([["Verse", "Meter"], *rows])
    return str(tmp_path / "verses.csv")


def test_the_arabic_grid_has_192_trials(verses, capsys):
    assert main(["meter-grid", "--data", verses, "--dry-run"]) == 0
    assert "\n192 trials in the grid" in capsys.readouterr().out


def test_english_has_192_cells_and_length_alone_scores_61_percent(real_data):
    job = make_job(Options(language="english"))
    assert len(list(job.space.grid())) == 192
    assert job.exhibits[-1].rows[0][-1] == pytest.approx(61, abs=1.5)
    assert [figure.value for figure in job.exhibits[0].published] == [pytest.approx(0.8231)]


def test_the_english_grids_table_keeps_stopped_cells_apart(real_data, tmp_path, monkeypatch):
    def objective(trial):
        score = {"lstm": 0.8, "gru": 0.4}[trial.params["cell"]] + trial.params["size"] / 1000
        for epoch in range(1, trial.epochs + 1):
            trial.report(epoch, {"val_accuracy": score})
        return {"val_accuracy": score}

    job = replace(make_job(Options(language="english")), objective=objective, save_model=None)
    axes = ["encoding=one-hot", "cell=gru,lstm", "layers=3"]
    run_without_ray(job, tmp_path, set=axes, grace=5, confirm=0)
    for drawing in ("_group_pictures", "declared_pictures"):
        monkeypatch.setattr(f"papertune.report.files.{drawing}", lambda *_: [])
    open_run(tmp_path).write_report()
    table = (tmp_path / "tables/best-per-cell.md").read_text("utf-8")
    assert "| lstm | 3 | 60 | 86.00 | 80.34 |" in table
    assert "| gru | 3 | 60 | *(46.00, stopped at epoch 5)* | 81.35 |" in table


def test_the_batch_suits_the_data():
    assert [batch_size(verses) for verses in (1600, 42_000, 1_400_000, 10**8)] == [
        64,
        64,
        2048,
        2048,
    ]


@pytest.mark.parametrize("recipe", ["paper", "best"])
def test_a_search_never_reads_test_labels(verses, tmp_path, recipe):
    job = make_job(Options(data=verses, recipe=recipe))
    params = next(job.space.grid()) | {"layers": 1, "size": 4, "weighting": True}
    spoilt = replace(job.data, labels=np.where(job.data.parts == TEST, 0, job.data.labels))
    results = []
    for name, data in (("a", job.data), ("b", spoilt)):
        torch.manual_seed(0)
        results.append(
            job.objective(Trial(params=params, data=data, checkpoint_dir=tmp_path / name))
        )
    assert results[0] == results[1]
    assert not any(name.startswith("test") for name in results[0])


def test_the_job_through_ray_then_predict(shared_ray, verses, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("papertune.report.files._group_pictures", lambda *_: [])
    axes = "layers=1 size=12 cell=bigru encoding=two-hot weighting=true"
    axes += " trimming=true batch_size=16 learning_rate=0.03"
    flags = [part for axis in axes.split() for part in ("--set", axis)]
    out = tmp_path / "run"
    command = ["meter-grid", "--data", verses, "--out", str(out), "--epochs", "3", "--confirm", "1"]
    one_worker = ["--concurrency", "1"]  # each takes seconds to import torch
    assert main([*command, *flags, *one_worker]) == 0
    records = read_records(out / "trials.jsonl").values()
    assert [(r.stage, r.metrics.get("test_accuracy")) for r in records] == [
        *[("search", None)] * 2,
        ("confirm", 1),
    ]
    by_meter = (out / "tables/meters.csv").read_text().splitlines()
    assert by_meter[1:] == ["kamil,48,6,100,100,100", "tawil,48,6,100,100,100"]

    draw = random.Random(1)
    new = "\r\n\r\n".join(verse(letters, draw) for letters in (LETTERS[:12], LETTERS[12:24]))
    (tmp_path / "new.txt").write_bytes(new.encode("cp1256"))
    capsys.readouterr()
    predict = ["predict", str(out), str(tmp_path / "new.txt")]
    assert main(predict) == 0
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(r["line"], r["prediction"]) for r in results] == [(1, "tawil"), (3, "kamil")]
    assert all(0.5 < result["probability"] <= 1 for result in results)
    (tmp_path / "new.txt").write_text("only English\n")
    assert main(predict) == 2
    assert "new.txt, line 1: 'only English' has no Arabic letter" in capsys.readouterr().err


def predictions(capsys, run, file, lines):
    file.write_text("\n".join(lines), encoding="utf-8")
    capsys.readouterr()
    assert main(["predict", str(run), str(file)]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


SMALL = ["size=8", "layers=1", "batch_size=8", "learning_rate=0.03"]


def test_the_best_recipe_takes_verses_with_or_without_a_mark(verses, tmp_path, capsys):
    job, out = make_job(Options(data=verses, recipe="best")), tmp_path / "run"
    search, confirm = run_without_ray(job, out, trials=1, confirm=1, epochs=3, set=SMALL)
    assert (search.params["diacritics"], search.params["trimming"]) == (False, False)
    assert confirm.metrics["test_accuracy"] == confirm.metrics["test_unmarked_accuracy"] == 1

    draw = random.Random(1)
    tawil, kamil, hazaj = METERS.values()
    lines = [f"{verse(tawil, draw)} # {verse(tawil, draw)}", verse(kamil, draw), hazaj[:8]]
    results = predictions(capsys, out, tmp_path / "new.txt", lines)
    assert [result["prediction"] for result in results] == ["tawil", "kamil", "hazaj"]


@pytest.mark.slow
def test_the_best_recipe_is_scored_without_diacritics_and_predicts_with_them(tmp_path, capsys):
    draw, meters = random.Random(0), {FATHA: "tawil", KASRA: "kamil"}

    def vowelled(mark):
        return verse(LETTERS[7:10], draw).replace(FATHA, mark)

    rows = [f"{vowelled(mark)},{name}" for mark, name in list(meters.items()) * 200]
    (tmp_path / "verses.csv").write_text("\n".join(["Verse,Meter", *rows]), encoding="utf-8")
    job, out = make_job(Options(data=str(tmp_path / "verses.csv"), recipe="best")), tmp_path / "run"
    [search] = run_without_ray(job, out, trials=1, confirm=0, epochs=5, set=SMALL)
    assert search.metrics["val_accuracy"] < 0.75 < search.metrics["val_as_written_accuracy"]
    results = predictions(capsys, out, tmp_path / "new.txt", map(vowelled, [*meters] * 10))
    answers = [result["prediction"] for result in results]
    assert np.mean(np.array(answers) == [*meters.values()] * 10) >= 0.9


def test_the_best_recipe_learns_from_training_verses_splices_and_wrong_cuts(tmp_path):
    draw, foot = random.Random(0), "{}َ{}ْ{}َ{}ْ{}َ{}َ{}ْ"
    halves = [
        " ".join(foot.format(*draw.choices(LETTERS[7:30], k=7)) for _ in range(3))
        for _ in range(120)
    ]
    rows = [
        f"{first} # {second},rajaz" for first, second in zip(halves[::2], halves[1::2], strict=True)
    ]
    rows += [f"{verse(LETTERS[30:], draw)},other" for _ in range(10)]
    (tmp_path / "verses.csv").write_text("\n".join(["Verse,Meter", *rows]), encoding="utf-8")
    data = make_job(Options(data=str(tmp_path / "verses.csv"), recipe="best")).data
    task = MeterTask(Trial(params={}, data=data))
    rajaz = task.training[task.labels(task.training) == 1]
    is_miscut = np.ones(len(rajaz), bool)
    pieces, labels = HalfExamples(task, False).of(rajaz, is_miscut, np.random.default_rng(0))

    words = [piece.split(b"\0") for piece in pieces.as_bytes()]
    kinds = {(label, len(piece)) for label, piece in zip(labels.tolist(), words, strict=True)}
    assert kinds == {(1, 3), (1, 2), (2, 1), (2, 2), (2, 4)}
    bare, written = (
        set(b"\0".join(data.read(rajaz, diacritics).as_bytes()).split(b"\0"))
        for diacritics in (False, True)
    )
    kept = [set(piece) <= written for piece in words]
    assert [set(piece) <= bare for piece in words] == [not each for each in kept]
    assert 0.1 < np.mean(kept) < 0.5


def test_the_best_recipe_reads_english_lines(tmp_path, capsys):
    draw, meters = random.Random(0), {"iambic": "abcdef", "trochaic": "uvwxyz"}
    rows = [f"{verse(letters, draw)},{name}" for name, letters in list(meters.items()) * 40]
    (tmp_path / "lines.csv").write_text("\n".join(["Verse,Meter", *rows]), encoding="utf-8")
    job = make_job(Options(data=str(tmp_path / "lines.csv"), language="english", recipe="best"))
    run_without_ray(job, tmp_path / "run", trials=1, confirm=0, epochs=3, set=SMALL)
    results = predictions(capsys, tmp_path / "run", tmp_path / "new.txt", ["a bad face", "wuz vy"])
    assert [result["prediction"] for result in results] == list(meters)


def test_the_factor_study_is_13_trainings_and_continues(verses, tmp_path, capsys):
    job, out = make_job(Options(data=verses, factors=True)), tmp_path / "run"
    base, *others = (setting.params for setting in job.evaluate["factors"])
    assert [base[name] for name in ("cell", "layers", "size")] == ["bilstm", 4, 50]
    for params in others:
        differences = [params.items() - earlier.items() for earlier in (base, others[0])]
        assert 1 in map(len, differences)

    flags = {"epochs": 1, "set": ["layers=1", "size=2", "batch_size=256"]}
    records = run_without_ray(job, out, stop_after=5, **flags) + run_without_ray(job, out, **flags)
    assert [record.status for record in records] == ["completed"] * 13
    capsys.readouterr()
    open_run(out).print_results()
    assert "One factor at a time" in capsys.readouterr().out

    assert main(["meter-grid", "--factors", "--recipe", "best"]) == 2
    assert "--factors varies the paper's Arabic network" in capsys.readouterr().err
