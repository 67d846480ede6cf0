"""docs/examples, each run as its page says, with a smaller budget."""

import runpy
import shutil
import sys
from pathlib import Path

import joblib
import pytest
import torch

from papertune import open_run
from papertune.cli.commands import main
from tests.papertune.toy import run_without_ray

EXAMPLES = Path(__file__).parents[2] / "docs/examples"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch, no_figures):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)


def job_in(name):
    return runpy.run_path(str(EXAMPLES / name))["job"]


def test_the_argparse_script_under_sweep(shared_ray, tmp_path):
    shutil.copy(EXAMPLES / "train.py", tmp_path)
    flags = (
        "--set lr=0.01 --metric val_loss:min --test-metric test_accuracy:max --epochs 4 --confirm 1"
    )
    command = "train.py --lr {lr} --epochs {epochs} --seed {seed} --save {out}"
    assert main(["sweep", *flags.split(), "--", sys.executable, *command.split()]) == 0
    run = open_run("runs/sweep-train")
    assert list(run.trials().epochs) == [4, 4]
    assert run.summary()["groups"][0]["confirmed"]["test_accuracy"]["mean"] > 0.85
    assert "0.weight" in torch.load(run.model_folder() / "model.pt")


def test_the_tune_script_before_and_after(shared_ray, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("ray.train.constants.DEFAULT_STORAGE_PATH", str(tmp_path))
    monkeypatch.setattr("ray.tune.TuneConfig", _with_one_sample())
    runpy.run_path(str(EXAMPLES / "tune_before.py"), run_name="__main__")
    assert "Best: {'loss': " in capsys.readouterr().out
    run_without_ray(job_in("tune_after.py"), tmp_path / "run", trials=4, confirm=0)
    run = open_run(tmp_path / "run")
    assert set(run.best()["penalty"]) == {"alpha"}
    assert run.trials().accuracy.max() > 0.9


def _with_one_sample():
    from ray import tune

    config = tune.TuneConfig
    return lambda **settings: config(**settings | {"num_samples": 1})


@pytest.mark.slow
def test_cross_validation_with_a_front(tmp_path):
    job = job_in("cross_validation.py")
    run_without_ray(job, tmp_path, pareto="cv_accuracy,leaves", confirm=1, folds=2)
    front = open_run(tmp_path).summary()["groups"][0]["front"]
    assert len(front) > 1
    for point in front:
        assert (
            joblib.load(tmp_path / point["model"] / "model.joblib").max_depth
            == point["params"]["max_depth"]
        )
        assert point["confirmed"]["test_accuracy"]["mean"] > 0.8


@pytest.mark.slow
def test_the_lightning_callback_reports_epochs_and_is_stopped(tmp_path):
    job, flags = job_in("lightning_callback.py"), {"epochs": 4, "confirm": 0, "scheduler": "asha"}
    [good] = run_without_ray(job, tmp_path, set=["learning_rate=0.05"], **flags)
    [poor] = run_without_ray(job, tmp_path, set=["learning_rate=0.05,0.0001"], **flags)
    assert (good.status, good.epochs, poor.status, poor.epochs) == (
        "completed",
        4,
        "stopped_early",
        1,
    )
    assert good.metrics["val_accuracy"] > 0.9
