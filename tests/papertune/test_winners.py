"""The winner that a run names, and the model that it keeps."""

import json
import math

import pytest

import papertune
from papertune import Choice, ClassReport, Metric, Options, Real, Space, TracePlot, open_run
from tests.papertune.test_asha import climbing_job
from tests.papertune.toy import run_without_ray, toy_job

pytestmark = pytest.mark.usefixtures("no_figures")


def saves(trial):
    import os

    trial.checkpoint_dir.mkdir(parents=True)
    (trial.checkpoint_dir / "model").write_text(json.dumps([dict(trial.params), os.getpid()]))
    return {"loss": trial.params.get("x", 0)}


def model(path, group=None):
    return json.loads((open_run(path).model_folder(group) / "model").read_text())


def job_of(axes, group_by=(), **changes):
    fields = {"objective": saves, "metrics": [Metric("loss", "min")], "confirm": 0}
    return toy_job(space=Space(axes, group_by=group_by), **fields | changes)


def test_a_new_winner_whose_checkpoint_is_gone_is_retrained_on_a_worker(shared_ray, tmp_path):
    job = job_of({"x": Real([0, 1, 2])})
    run_without_ray(job, tmp_path)
    first, driver = model(tmp_path)
    records = (tmp_path / "trials.jsonl").read_text()
    papertune.run(job, Options(out=tmp_path, set=["x=1,2"]))
    second, worker = model(tmp_path)
    assert (first, second) == ({"x": 0}, {"x": 1})
    assert worker != driver
    assert (tmp_path / "trials.jsonl").read_text() == records
    run_without_ray(job, tmp_path)
    assert model(tmp_path) == [first, driver]


@pytest.mark.parametrize("search", ["grid", "refine", "optuna"])
def test_narrowed_to_what_asha_stopped_the_best_of_it_trains_on(tmp_path, search):
    flags = {"search": search, "confirm": 0}
    records = run_without_ray(climbing_job(), tmp_path, set=["task=easy"], confirm=0)
    assert run_without_ray(climbing_job(), tmp_path, set=["task=easy"], confirm=0) == []
    stopped = sorted(r.params["skill"] for r in records if r.epochs == 2)[:3]
    narrowed = ["task=easy", f"skill={','.join(map(str, stopped))}"]
    trained = run_without_ray(climbing_job(), tmp_path, set=narrowed, **flags)[0]
    assert (trained.params["skill"], trained.status, trained.epochs) == (
        stopped[-1],
        "completed",
        8,
    )
    assert open_run(tmp_path).succeeded
    assert run_without_ray(climbing_job(), tmp_path, set=narrowed, **flags) == []


def test_if_all_that_asha_kept_diverge_a_stopped_trial_wins(tmp_path):
    def objective(trial):
        for epoch in range(1, trial.epochs + 1):
            skill = trial.params["skill"]
            trial.report(epoch, {"score": math.nan if epoch > 6 and skill > 0 else skill})

    run_without_ray(climbing_job(objective=objective), tmp_path, set=["task=easy"])
    assert open_run(tmp_path).summary()["groups"][0]["best"]["skill"] == 0


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(("saved", "model_epoch"), [("1234", 4), ("12", None), ("123", 3)])
def test_a_score_and_a_model_from_different_epochs_are_remarked_on(
    tmp_path, when, saved, model_epoch
):
    def objective(trial):
        def save(epoch, moment):
            if str(epoch) in saved and moment == when:
                trial.checkpoint_dir.mkdir(parents=True, exist_ok=True)
                (trial.checkpoint_dir / "model").write_text(str(epoch))

        for epoch, loss in enumerate([3, 1, 2, 4], 1):
            save(epoch, "before")
            trial.report(epoch, {"loss": loss})
            save(epoch, "after")

    run_without_ray(job_of({"x": Real([0])}, objective=objective, epochs=4), tmp_path)
    run = open_run(tmp_path)
    origin = json.loads((run.model_folder() / "trial.json").read_text())
    assert origin.get("model_epoch") == model_epoch
    assert ("is that of epoch 2" in run.write_report().read_text()) == bool(model_epoch)


def test_groups_that_would_share_a_name_each_keep_their_model(tmp_path):
    axes = {"lang": Choice(["en", "en-gb"]), "domain": Choice(["gb-news", "news"])}
    job = job_of(axes, group_by=list(axes))
    run_without_ray(job, tmp_path)
    groups = open_run(tmp_path).summary()["groups"]
    names = ["lang=en,domain=gb-news", "en-news", "en-gb-gb-news", "lang=en-gb,domain=news"]
    assert [group["group"] for group in groups] == names
    assert [model(tmp_path, name)[0] for name in names] == [group["best"] for group in groups]
    run_without_ray(job, tmp_path, set=["lang=en"])
    assert open_run(tmp_path).summary()["groups"][0]["group"] == names[0]


@pytest.mark.parametrize("search", ["grid", "optuna"])
def test_an_infinite_choice_can_win(tmp_path, search):
    job = job_of(
        {"clip": Choice([1.0, math.inf])}, objective=lambda t: {"loss": 1 / t.params["clip"]}
    )
    assert len(run_without_ray(job, tmp_path, search=search)) == 2
    open_run(tmp_path).write_report()
    assert open_run(tmp_path).summary()["groups"][0]["best"] == {"clip": math.inf}
    assert run_without_ray(job, tmp_path, search=search, set=["clip=inf"]) == []


@pytest.mark.parametrize("attached", [[1, 2], {"steps": 3}, {"classes": "ab", "counts": [1]}, "x"])
def test_a_malformed_attachment_costs_its_exhibit_and_no_more(tmp_path, capsys, attached):
    def objective(trial):
        trial.attach("odd", attached)
        return saves(trial)

    exhibits = [
        TracePlot("roles", "R", attachment="odd"),
        ClassReport("kinds", "K", attachment="odd"),
    ]
    run_without_ray(job_of({"x": Real([0])}, objective=objective, exhibits=exhibits), tmp_path)
    page = open_run(tmp_path).write_report().read_text()
    warnings = capsys.readouterr().err
    assert "The exhibit 'roles' is left out: the attachment 'odd' must have the form" in warnings
    assert "The exhibit 'kinds' is left out" in warnings
    assert page.count("is left out") == 2
    assert model(tmp_path)[0] == {"x": 0}
