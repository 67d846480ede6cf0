"""The shared training loop."""

import json
import os
import signal
from pathlib import Path

import pytest
import torch

import papertune
from papertune import DivergedError, Job, Metric, Real, Space, Trial
from tests.papertune.toy import run_without_ray
from tune_jobs.objectives.training import best_weights, train


def fit(trial, scores=None, before_epoch=lambda: None):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
    inputs = torch.randn(32, 4)

    def loss(rows):
        return (model(inputs[rows]) - inputs[rows, :1]).square().mean()

    def batches(generator):
        before_epoch()
        return generator.permutation(32).reshape(4, 8)

    def validate():
        return {"score": next(scores) if scores else -loss(range(32)), "sum": model[0].weight.sum()}

    return train(
        trial, model, batches=batches, loss=loss, validate=validate, maximise="score", clip=1
    ), model


def trial_in(folder, on_report=lambda *_: None, **params):
    params = {"learning_rate": 0.01, "annealing": True} | params
    return Trial(params=params, epochs=5, checkpoint_dir=folder, on_report=on_report)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_an_interrupted_trial_goes_on_exactly(tmp_path, optimizer):
    def interrupt(epoch, _):
        if epoch == 2:
            raise KeyboardInterrupt

    whole, continued, trained = [], [], []
    fit(trial_in(tmp_path / "a", lambda *report: whole.append(report), optimizer=optimizer))
    with pytest.raises(KeyboardInterrupt):
        fit(trial_in(tmp_path / "b", interrupt, optimizer=optimizer))
    again = trial_in(tmp_path / "b", lambda *report: continued.append(report), optimizer=optimizer)
    fit(again, before_epoch=lambda: trained.append(1))
    assert (continued, len(trained)) == (whole, 3)
    assert whole[-1][1]["score"] > whole[0][1]["score"]


def test_the_best_epochs_weights_are_kept(tmp_path):
    sums = []
    trial = trial_in(tmp_path, lambda _, metrics: sums.append(metrics["sum"]))
    metrics, model = fit(trial, scores=iter([1, 3, 2, 3, 0]))
    assert metrics["sum"] == model[0].weight.sum().item() == sums[1] != sums[3]
    assert best_weights(trial)["0.weight"].sum() == pytest.approx(sums[1], abs=1e-5)


def test_a_damaged_checkpoint_is_trained_over(tmp_path):
    expected, _ = fit(trial_in(tmp_path))
    (tmp_path / "training.pt").write_bytes((tmp_path / "training.pt").read_bytes()[:900])
    assert fit(trial_in(tmp_path))[0] == expected


def test_a_loss_that_is_not_finite_diverges(tmp_path):
    with pytest.raises(DivergedError):
        fit(trial_in(tmp_path, optimizer="sgd", learning_rate=1e30))


def rates_of_a_linear_schedule(trial):
    """The rate of each step. Under SGD, a weight whose gradient is 1 falls by just that."""
    model = torch.nn.Linear(1, 1, bias=False, dtype=torch.float64)
    rates = []

    def batches(_):
        for _ in range(20):
            before = model.weight.item()
            yield None
            rates.append(before - model.weight.item())

    train(
        trial,
        model,
        batches=batches,
        loss=lambda _: model.weight.sum(),
        validate=lambda: {"score": 0},
        maximise="score",
        clip=None,
        steps_per_epoch=20,
    )
    return rates


def test_with_steps_per_epoch_the_rate_rises_then_falls_in_a_line(tmp_path):
    def interrupt(epoch, _):
        if epoch == 2:
            raise KeyboardInterrupt

    params = {"optimizer": "sgd", "learning_rate": 3, "annealing": False}
    expected = [1, 2, *(0.03 * left for left in range(98, 0, -1))]
    assert rates_of_a_linear_schedule(trial_in(tmp_path / "a", **params)) == pytest.approx(expected)
    with pytest.raises(KeyboardInterrupt):
        rates_of_a_linear_schedule(trial_in(tmp_path / "b", interrupt, **params))
    continued = rates_of_a_linear_schedule(trial_in(tmp_path / "b", **params))
    assert continued == pytest.approx(expected[40:])


@pytest.mark.parametrize(("params", "factor"), [({}, 1), ({"weight_decay": 5}, 0.95)])
def test_weight_decay_shrinks_a_weight_that_has_no_gradient(tmp_path, params, factor):
    model = torch.nn.Linear(1, 1, bias=False)
    initial = model.weight.item()
    train(
        trial_in(tmp_path, annealing=False, **params),
        model,
        batches=lambda _: range(2),
        loss=lambda _: 0 * model.weight.sum(),
        validate=lambda: {"score": -model.weight.abs().item()},
        maximise="score",
        clip=None,
    )
    assert model.weight.item() == pytest.approx(initial * factor**10, rel=1e-5)


def kills_the_job_in_epoch_3(trial):
    log = trial.data

    def before_epoch():
        with log.open("a") as file:
            file.write("epoch\n")
        if len(log.read_text().split()) == 3:
            os.kill(os.getpid(), signal.SIGKILL)

    fit(trial, before_epoch=before_epoch)


def run_job(folder):
    job = Job(
        name="killed",
        space=Space({"learning_rate": Real([0.01])}),
        objective=kills_the_job_in_epoch_3,
        metrics=[Metric("score", "max")],
        data=folder / "log",
        version="1",
        epochs=5,
        confirm=0,
    )
    run_without_ray(job, folder / "run")


def test_kill_9_loses_only_the_epoch_in_progress(own_process, tmp_path, capsys):
    own_process(run_job, tmp_path, status=-signal.SIGKILL)
    papertune.open_run(tmp_path / "run").print_results()
    assert "after epoch 2" in capsys.readouterr().out
    run_job(tmp_path)
    [record] = map(json.loads, (tmp_path / "run/trials.jsonl").read_text().splitlines())
    assert len((tmp_path / "log").read_text().split()) == 6
    unbroken = []
    fit(trial_in(tmp_path / "whole", lambda _, m: unbroken.append(m["score"]), annealing=False))
    assert [point["score"] for point in record["curve"]] == pytest.approx(unbroken)
    assert not list(Path(tmp_path, "run/running").iterdir())
