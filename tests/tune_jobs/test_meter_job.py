"""The meter job, on generated verses whose meter is given away by their letters."""

import csv
import json
import random
from dataclasses import replace

import numpy as np
import pytest
import torch

from data_prep.splits import TEST
from data_prep.verses.arabic import FATHA, LETTERS
from papertune import Trial, open_run
from papertune.store.records import read_records
from search_spaces.meter import batch_size
from tune_jobs.cli import main
from tune_jobs.meter_grid import make_job
from tune_jobs.objectives.meter.data import Options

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


@pytest.mark.parametrize("language", ["arabic", "english"])
def test_each_grid_has_192_trials(real_data, language, capsys):
    assert main(["meter-grid", "--language", language, "--dry-run"]) == 0
    assert "\n192 trials in the grid" in capsys.readouterr().out


def test_length_alone_scores_61_percent_on_english(real_data):
    *_, facts = exhibits = make_job(Options(language="english")).exhibits
    assert facts.rows[0][-1] == pytest.approx(61, abs=1.5)
    assert [figure.value for figure in exhibits[0].published] == [pytest.approx(0.8231)]


def test_the_batch_suits_the_data():
    assert [batch_size(verses) for verses in (1600, 42_000, 1_400_000, 10**8)] == [
        64,
        64,
        2048,
        2048,
    ]


def test_a_search_never_reads_test_labels(verses, tmp_path):
    job = make_job(Options(data=verses))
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


def test_the_job_through_ray_then_predict(shared_ray, verses, tmp_path, capsys):
    axes = "layers=1 size=12 cell=bigru encoding=two-hot weighting=true"
    axes += " batch_size=16 learning_rate=0.03"
    flags = [part for axis in axes.split() for part in ("--set", axis)]
    out = tmp_path / "run"
    command = ["meter-grid", "--data", verses, "--out", str(out), "--epochs", "4", "--confirm", "1"]
    assert main([*command, *flags]) == 0
    records = read_records(out / "trials.jsonl").values()
    assert sorted(("test_accuracy" in r.metrics, r.stage) for r in records) == [
        *[(False, "search")] * 4,
        *[(True, "confirm")] * 2,
    ]
    assert [g["confirmed"]["test_accuracy"]["mean"] for g in open_run(out).summary()["groups"]] == [
        1,
        1,
    ]
    by_meter = (out / "tables/meters-trimming-true.csv").read_text().splitlines()
    assert by_meter[1:] == ["kamil,48,6,100,100,100", "tawil,48,6,100,100,100"]

    draw = random.Random(1)
    new = "\r\n\r\n".join(verse(letters, draw) for letters in METERS.values())
    (tmp_path / "new.txt").write_bytes(new.encode("cp1256"))
    capsys.readouterr()
    predict = ["predict", str(out), str(tmp_path / "new.txt"), "--group", "trimming-false"]
    assert main(predict) == 0
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [(r["line"], r["prediction"]) for r in results] == [
        (1, "tawil"),
        (3, "kamil"),
        (5, "hazaj"),
    ]
    assert all(0.5 < result["probability"] <= 1 for result in results)
    (tmp_path / "new.txt").write_text("only English\n")
    assert main(predict) == 2
    assert "new.txt, line 1: 'only English' has no Arabic letter" in capsys.readouterr().err
