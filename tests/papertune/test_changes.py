"""Running again in a folder after the job has changed."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from papertune import InputError, Metric, Real, Space, Table, open_run
from tests.papertune.test_observed import sweep
from tests.papertune.toy import run_without_ray, toy_job

pytestmark = pytest.mark.usefixtures("no_figures")


def buggy(trial):
    trial.checkpoint_dir.mkdir(parents=True)
    (trial.checkpoint_dir / "model").write_text("buggy")
    return {"loss": trial.params["x"] + 10, "error": -trial.params["x"]}


def mended(trial):
    return {"loss": -trial.params["x"]}


def job_of(objective=buggy, xs=(0, 1, 2), **changes):
    fields = {"space": Space({"x": Real(xs)}), "metrics": [Metric("loss", "min")], "confirm": 0}
    return toy_job(objective=objective, **fields | changes)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def best(path):
    return open_run(path).summary()["groups"][0]["best"]


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ({}, {"objective": mended}, "the objective has changed"),
        ({"data": np.zeros(3)}, {"data": np.ones(3)}, "the data has changed"),
        ({"version": "1"}, {"version": "2"}, "its version is 1, not 2"),
        ({}, {"version": "1", "objective": mended}, "the objective has changed"),
        ({}, {"metrics": [Metric("loss", "max")]}, r"selects on loss \(min\), not loss \(max\)"),
        ({}, {"metrics": [Metric("error", "min")]}, r"selects on loss \(min\), not error"),
        ({}, {"metrics": [Metric("val_loss", "min")]}, "its trials measured loss, not val_loss"),
    ],
)
def test_a_change_is_refused_by_name_and_nothing_is_written(tmp_path, before, after, named):
    run_without_ray(job_of(**before), tmp_path)
    written = contents(tmp_path)
    with pytest.raises(InputError, match=f"{named}.*--rerun.*--keep-trials"):
        run_without_ray(job_of(**before | after), tmp_path)
    assert contents(tmp_path) == written


def test_a_wider_space_a_new_table_and_a_first_version_are_no_change(tmp_path):
    run_without_ray(job_of(), tmp_path)
    wider = job_of(xs=(0, 1, 2, 3), exhibits=[Table("t", "T", rows=["x"], values=["loss"])])
    assert [record.params for record in run_without_ray(wider, tmp_path)] == [{"x": 3}]
    assert run_without_ray(replace(wider, version="1"), tmp_path) == []
    assert run_without_ray(replace(wider, version="1", objective=mended), tmp_path) == []


def test_rerun_sets_the_old_trials_aside_as_a_run_of_their_own(tmp_path):
    run_without_ray(job_of(), tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    assert len(run_without_ray(job_of(mended), tmp_path, 1, rerun=True)) == 1
    assert len(run_without_ray(job_of(mended), tmp_path, rerun=True)) == 2
    assert (best(tmp_path), best(tmp_path / "set-aside/1")) == ({"x": 2}, {"x": 0})
    assert (open_run(tmp_path / "set-aside/1").model_folder() / "model").read_text() == "buggy"
    assert not (tmp_path / "best/all/model").exists()
    assert (tmp_path / "notes.txt").exists()
    run_without_ray(job_of(rerun=True), tmp_path)
    assert sorted(path.name for path in (tmp_path / "set-aside").iterdir()) == ["1", "2"]


@pytest.mark.slow
def test_rerun_starts_again_unless_it_repeats_an_unfinished_one(tmp_path):
    run_without_ray(job_of(), tmp_path, 2)
    assert len(run_without_ray(job_of(), tmp_path, 1, rerun=True)) == 1
    assert len(run_without_ray(job_of(), tmp_path, 1)) == 1
    assert len(run_without_ray(job_of(), tmp_path, rerun=True)) == 1
    assert len(run_without_ray(job_of(), tmp_path, 2, rerun=True)) == 2
    assert len(run_without_ray(job_of(mended), tmp_path, rerun=True)) == 3
    kept = [len(open_run(tmp_path / f"set-aside/{n}").trials()) for n in (1, 2, 3)]
    assert kept == [2, 3, 2]


@pytest.mark.parametrize("is_read_between", [False, True])
def test_a_crash_while_setting_aside_loses_nothing(tmp_path, monkeypatch, is_read_between):
    def crashing_at_best(source, target):
        if source.name == "best":
            raise MemoryError
        return source.replace(target)

    run_without_ray(job_of(), tmp_path)
    written = contents(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", crashing_at_best)
        with pytest.raises(MemoryError):
            run_without_ray(job_of(mended), tmp_path, rerun=True)
    assert not (tmp_path / "trials.jsonl").exists()
    if is_read_between:
        assert best(tmp_path) == {"x": 0}
        assert contents(tmp_path) == written
    assert len(run_without_ray(job_of(mended), tmp_path, rerun=is_read_between)) == 3
    assert len(open_run(tmp_path / "set-aside/1").trials()) == 3
    assert open_run(tmp_path / "set-aside/1").model_folder().exists()


def test_kept_trials_are_remarked_on_for_good(tmp_path):
    run_without_ray(job_of(), tmp_path)
    assert len(run_without_ray(job_of(mended, (0, 1, 2, 3)), tmp_path, keep_trials=True)) == 1
    assert run_without_ray(job_of(mended, (0, 1, 2, 3)), tmp_path) == []
    assert "were kept with --keep-trials" in open_run(tmp_path).write_report().read_text()
    assert "--keep-trials" in (tmp_path / "tables/winners.md").read_text()


def test_trials_without_the_selecting_metric_cannot_be_kept(tmp_path):
    run_without_ray(job_of(), tmp_path)
    with pytest.raises(InputError, match="cannot make these trials comparable"):
        run_without_ray(job_of(metrics=[Metric("val_loss", "min")]), tmp_path, keep_trials=True)


@pytest.mark.parametrize("version", [None, "1"])
def test_a_mended_trial_is_scored_on_its_own_curve(tmp_path, version):
    def failing(trial):
        trial.checkpoint_dir.mkdir(parents=True)
        for epoch in (1, 2, 3):
            trial.report(epoch, {"loss": -epoch})
        raise MemoryError

    def working(trial):
        for epoch in (1, 2):
            trial.report(epoch, {"loss": 9 - epoch})

    run_without_ray(job_of(failing, [0], epochs=9, version=version), tmp_path)
    [record] = run_without_ray(job_of(working, [0], epochs=9, version=version), tmp_path)
    assert ([point["loss"] for point in record.curve], record.metrics) == ([8, 7], {"loss": 7})


def test_a_trial_that_goes_on_from_its_checkpoint_keeps_its_curve(tmp_path):
    def resuming(trial):
        if not trial.checkpoint_dir.exists():
            trial.checkpoint_dir.mkdir(parents=True)
            trial.report(1, {"loss": 1})
            raise MemoryError
        trial.report(2, {"loss": 2})

    for _ in range(2):
        [record] = run_without_ray(job_of(resuming, [0], epochs=2), tmp_path)
    assert ([point["loss"] for point in record.curve], record.metrics) == ([1, 2], {"loss": 1})


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_trial_with_two_readings_is_read_again_unless_its_code_changed(
    tmp_path, monkeypatch, is_edited
):
    monkeypatch.chdir(tmp_path)
    script = f"echo >> {tmp_path.parent}/{tmp_path.name}.calls; . ./scores.sh"
    scores = "echo validation accuracy: 0.5; echo test accuracy: 0.9"
    Path("scores.sh").write_text(scores)
    with pytest.raises(InputError, match="validation accuracy"):
        sweep("sh", "-c", script, "{x}", metric=["accuracy:max"])
    Path("scores.sh").write_text(scores.replace("0.5", "0.6") if is_edited else scores)
    [record] = sweep("sh", "-c", script, "{x}", metric=["validation accuracy:max"])
    assert record.metrics == {"validation accuracy": 0.6 if is_edited else 0.5}
    assert tmp_path.with_suffix(".calls").read_text().count("\n") == 1 + is_edited


def test_a_pattern_for_a_metric_that_was_never_found_needs_no_training(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["sh", "-c", "echo the error is $$", "{x}"]
    [failed] = sweep(*command)
    [record] = sweep(*command, metric_pattern=[r"loss=is (\d+)"])
    assert f"the error is {record.metrics['loss']:.0f}\n" in failed.error
    with pytest.raises(InputError, match="its pattern of loss came from"):
        sweep(*command, metric_pattern=[r"loss=is (\d)"])
