"""Trainables that were written for Tune, among them Ray's own examples."""

import itertools
import json
import os
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ray import tune
from ray.tune.examples.hyperband_function_example import train_func
from ray.tune.utils.mock_trainable import MyTrainableClass

import papertune
from papertune import InputError, Job, Metric, Options, Real, Space, from_tune, open_run
from tests.papertune.toy import run_without_ray, toy_job

pytestmark = pytest.mark.usefixtures("no_figures")

REWARD = [Metric("episode_reward_mean", "max", percent=False)]


def job_of(trainable, **changes):
    fields = {"space": {"x": [1]}, "metrics": [Metric("loss", "min")], "confirm": 0}
    return Job(name="tuned", objective=from_tune(trainable), **fields | changes)


def losses(record):
    return [point["loss"] for point in record.curve]


def test_rays_example_class_runs_under_asha_and_keeps_its_checkpoint(tmp_path):
    space = {"width": 2, "height": tune.randint(1, 100), "sleep": 0}
    job = job_of(MyTrainableClass, space=space, metrics=REWARD)
    records = run_without_ray(job, tmp_path, trials=8, epochs=6, scheduler="asha")
    assert {(r.status, r.epochs) for r in records} == {("completed", 6), ("stopped_early", 2)}
    run = open_run(tmp_path)
    height = max(record.params["height"] for record in records)
    assert run.trials().episode_reward_mean.max() == pytest.approx(height * np.tanh(3))
    assert "time_total_s" not in run.trials()
    assert json.loads((run.model_folder() / "checkpoint").read_text()) == {"timestep": 6}


def weighs(config, weights):
    assert tune.get_context().get_trial_resources().required_resources == {"CPU": 1}
    started = time.time()
    time.sleep(0.3)
    tune.report({"eval": {"loss": weights[config["x"]]}, "from": started, "to": time.time()})


def test_on_ray_with_parameters_one_at_a_time_and_a_listener(shared_ray, tmp_path, capsys):
    heard = []

    def listener(trial):
        heard.append((trial.params, trial.metrics["eval/loss"], os.getpid(), threading.get_ident()))
        raise ConnectionError("the tracker is down")

    def job(weights):
        trainable = tune.with_parameters(weighs, weights=np.array(weights))
        metrics = [Metric("eval/loss", "min")]
        return job_of(trainable, space={"x": range(4)}, metrics=metrics, on_trial_end=listener)

    run = papertune.run(job([3, 1, 2, 4]), Options(out=tmp_path, concurrency=1))
    assert run.best() == {"x": 1}
    here = os.getpid(), threading.get_ident()
    assert sorted(heard, key=lambda each: each[1]) == [
        ({"x": x}, n, *here) for n, x in enumerate([1, 2, 0, 3], 1)
    ]
    assert capsys.readouterr().out.count("ConnectionError: the tracker is down") == 1
    trials = run.trials().sort_values("from")
    assert (trials["from"].to_numpy()[1:] >= trials["to"].to_numpy()[:-1]).all()
    with pytest.raises(InputError, match="before a change"):
        papertune.run(job([3, 1, 2, 0]), Options(out=tmp_path))


def test_rays_example_function_goes_on_from_its_checkpoint(tmp_path):
    calls = []

    def interrupted(config):
        calls.append(tune.get_checkpoint())
        if len(calls) == 1:
            config = {"height": 1, "width": Brittle()}
        train_func(config)

    class Brittle:
        def __rtruediv__(self, step):
            return step if step < 5 else 1 / 0

    job = job_of(interrupted, space={"height": 1}, metrics=REWARD, version="1", epochs=9)
    [failed], [record] = (run_without_ray(job, tmp_path) for _ in range(2))
    assert (failed.status, failed.epochs, calls[0]) == ("failed", 5, None)
    assert calls[1].path.endswith("epoch-4")
    assert [p["episode_reward_mean"] for p in record.curve] == pytest.approx(np.tanh(range(9)))
    origin = json.loads((open_run(tmp_path).model_folder() / "trial.json").read_text())
    assert (origin["score_epoch"], origin["model_epoch"]) == (9, 7)


class Dips(tune.Trainable):
    def setup(self, config, curve):
        self.curve = curve

    def step(self):
        return {"loss": self.curve[self.iteration], "done": self.iteration == len(self.curve) - 1}

    def save_checkpoint(self, folder):
        return {"after": self.iteration}

    def load_checkpoint(self, state):
        assert state == {"after": 2}


def test_the_best_epochs_checkpoint_is_the_model_and_a_class_goes_on_too(tmp_path):
    for curve in ([3, 1, "broken"], [9, 9, 2, 4]):
        job = job_of(tune.with_parameters(Dips, curve=curve), version="1")
        [record] = run_without_ray(job, tmp_path)
    assert (losses(record), record.metrics) == ([3, 1, 2, 4], {"loss": 1})
    assert (record.best_epoch, record.checkpoint_epoch) == (2, 2)
    assert len(list(open_run(tmp_path).model_folder().iterdir())) == 3  # with our two


def yields(config):
    yield {"loss": 2}
    yield 1


def never_ends(config):
    while True:
        tune.report({"loss": config["seed"] + config.get("epochs")})


@pytest.mark.parametrize(
    ("trainable", "curve", "loss"),
    [
        (lambda config: {"loss": config["x"]}, [], 1),
        (lambda config: 0.5, [], 0.5),
        (yields, [2, 1], 1),
        (never_ends, [3, 3, 3], 3),
    ],
)
def test_every_way_of_giving_results(tmp_path, trainable, curve, loss):
    [record] = run_without_ray(job_of(trainable, epochs=3), tmp_path)
    assert (record.status, losses(record), record.metrics) == ("completed", curve, {"loss": loss})


def report_with_model(metrics, model):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.txt").write_text(model)
        tune.report(metrics, checkpoint=tune.Checkpoint.from_directory(folder))


def save_in_trial_dir():
    Path(tune.get_context().get_trial_dir(), "model.txt").write_text("last")


@pytest.mark.parametrize(
    ("after_loop", "model_epoch"),
    [
        (lambda: report_with_model({"loss": 1}, "last"), 3),
        (lambda: report_with_model({"loss": 1.1}, "last"), 4),
        (lambda: report_with_model({}, "last"), 3),
        (lambda: Path("model.txt").write_text("last"), None),
        (save_in_trial_dir, 3),
    ],
)
def test_a_model_saved_after_the_loop_is_kept(tmp_path, monkeypatch, after_loop, model_epoch):
    def trainable(config):
        for loss in (3, 2, 1):
            tune.report({"loss": loss})
        after_loop()
        return {"test_loss": 5}

    monkeypatch.chdir(tmp_path)
    [record] = run_without_ray(job_of(trainable, epochs=3, version="1"), tmp_path / "run")
    assert (losses(record), record.metrics) == ([3, 2, 1], {"loss": 1, "test_loss": 5})
    assert (open_run("run").model_folder() / "model.txt").read_text() == "last"
    assert record.checkpoint_epoch == model_epoch or not model_epoch
    assert not Path("model.txt").exists()


@pytest.mark.parametrize(("first_saved", "model"), [(1, "3"), (4, None)])
def test_a_trainable_that_goes_on_is_ended_and_its_later_models_dropped(
    tmp_path, first_saved, model
):
    def trainable(config):
        for epoch in range(1, first_saved):
            tune.report({"loss": 1 / epoch})
        for epoch in itertools.count(first_saved):
            report_with_model({"loss": 1 / epoch}, str(epoch))

    [record] = run_without_ray(job_of(trainable, epochs=3, version="1"), tmp_path)
    assert losses(record) == [1, 1 / 2, 1 / 3]
    saved = [path.read_text() for path in tmp_path.glob("best/*/model.txt")]
    assert saved == ([model] if model else [])
    assert record.checkpoint_epoch == (3 if model else 4)


def test_rays_xgboost_callback_leaves_its_model_and_a_list_is_one_value(tmp_path):
    import xgboost
    from ray.tune.integration.xgboost import TuneReportCheckpointCallback

    def trainable(config):
        rows = xgboost.DMatrix(np.arange(40.0)[:, None], label=np.arange(40) > 20)
        callbacks = [TuneReportCheckpointCallback()]
        xgboost.train(config, rows, 3, evals=[(rows, "eval")], callbacks=callbacks)

    space = {
        "objective": "binary:logistic",
        "eval_metric": ["logloss", "error"],
        "eta": tune.grid_search([0.5]),
    }
    job = job_of(trainable, space=space, metrics=[Metric("eval-logloss", "min")], epochs=3)
    [record] = run_without_ray(job, tmp_path)
    assert set(record.metrics) == {"eval-logloss", "eval-error"}
    model = xgboost.Booster(model_file=open_run(tmp_path).model_folder() / "model.ubj")
    assert (record.epochs, record.checkpoint_epoch, model.num_boosted_rounds()) == (3, 3, 3)


def test_lists_are_values_in_a_space_written_for_tune_and_axes_in_another():
    def configurations(job):
        return [job.space.as_declared(params) for params in job.space.grid()]

    tunes = {"x": tune.grid_search([1]), "net": {"layers": [64, 32]}}
    for space in (tunes, Space(tunes, constraints=["x > 0"])):
        job = replace(job_of(yields, space=space), name="copied")
        assert configurations(job) == [{"x": 1, "net": {"layers": [64, 32]}}]
    assert job.space.constraints == ("x > 0",)
    assert configurations(job_of(yields, space=tunes | {"pair": (1, 2)}))[0]["pair"] == (1, 2)
    assert configurations(job_of(yields, space={"x": [1, 2]})) == [{"x": 1}, {"x": 2}]
    assert len(configurations(toy_job(space=tunes))) == 2
    with pytest.raises(InputError, match=r"grid_search\(\[64, 32\]\).*Choice\(\[\[64, 32\]\]\)"):
        job_of(yields, space=tunes | {"rate": Real.between(0, 1)})


@pytest.mark.filterwarnings("ignore::ray.util.annotations.RayDeprecationWarning")
def test_tunes_context_answers_as_in_tune(tmp_path):
    def trainable(config):
        context = tune.get_context()
        for name in ("world_rank", "world_size", "local_rank", "local_world_size", "node_rank"):
            assert getattr(context, f"get_{name}")() is None
        storage = context.get_storage()
        assert storage.trial_fs_path == context.get_trial_dir()
        assert storage.trial_working_directory.endswith(context.get_trial_name())
        assert storage.experiment_dir_name == context.get_experiment_name()
        assert context.get_trial_resources().required_resources == {"CPU": 1}
        return {"loss": 1, "id": f"is {context.get_trial_id()}"}

    [record] = run_without_ray(job_of(trainable), tmp_path)
    assert (record.error, record.extras) == ("", {"id": f"is {record.trial_id}"})


def test_a_trainable_given_as_an_objective_is_pointed_to_from_tune(tmp_path):
    [record] = run_without_ray(toy_job(objective=lambda config: config["x"]), tmp_path, 1)
    assert "use from_tune(function)" in record.cause
    with pytest.raises(InputError, match="from_tune"):
        toy_job(objective=Dips)
    with pytest.warns(UserWarning, match="--cpus-per-trial"):
        from_tune(tune.with_resources(Dips, {"cpu": 2}))
    for trainable in (Dips, lambda config, curve: 1):
        on_gpu = tune.with_resources(trainable, {"cpu": 1, "gpu": 0.5})
        assert job_of(tune.with_parameters(on_gpu, curve=[])).gpus_per_trial == 0.5


def test_a_run_gives_its_curves_and_attachments(tmp_path):
    def objective(trial):
        trial.attach("note", [trial.params["x"]])
        for epoch in (1, 2):
            trial.report(epoch, {"loss": 1 / epoch, "x": 7})

    [record] = run_without_ray(toy_job(objective=objective), tmp_path, 1)
    run = open_run(tmp_path)
    columns = ["epoch", "loss", "x", "metric_x"]
    x = record.params["x"]
    assert run.curves()[columns].to_numpy().tolist() == [[1, 1, x, 7], [2, 0.5, x, 7]]
    assert run.attachments(record.trial_id) == {"note": [x]}
