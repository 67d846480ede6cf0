"""A run folder that a release wrote opens, predicts and continues. See format-1/README.md."""

import json
import shlex
import shutil
from contextlib import chdir
from dataclasses import fields
from importlib import import_module
from pathlib import Path

import pytest
import tyro

import papertune
from papertune.cli.commands import main
from tests.papertune.toy import run_without_ray

FORMAT_1 = Path(__file__).parent / "format-1"
FORMAT_2 = Path(__file__).parent / "format-2"
SEARCHES = ["esn_grid", "meter_grid", "wnut_search", "dstc_search", "conll_grid"]
JOBS = [*SEARCHES, "esn_experiments", "wnut_ablation"]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    """The released commands name their data and their run folder relative to format-1."""
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "format-1"))


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def records_in(folder):
    return json_lines(Path(folder, "trials.jsonl").read_text("utf-8"))


def released_arguments(job):
    """What followed `papertune` in the command that made the folder."""
    manifest = json.loads(Path(job, "manifest.json").read_text("utf-8"))
    return shlex.split(manifest["invocations"][0]["command"])[1:]


def continue_without_ray(job, *more):
    """Run the released command in this process, and return the records that it adds."""
    script = import_module(f"tune_jobs.{job}")
    options = tyro.cli(script.Options, args=[*released_arguments(job)[1:], *more])
    flags = {flag.name: getattr(options, flag.name) for flag in fields(papertune.Options)}
    folder = flags.pop("out")
    records_before = len(records_in(folder))
    run_without_ray(script.make_job(options), folder, **flags)
    return records_in(folder)[records_before:]


def delete_last_records(folder):
    """The last two that ASHA had no say in, since its decisions depend on the order of arrival."""
    records = records_in(folder)
    deleted = [record for record in records if record["stage"] in ("confirm", "evaluate")][-2:]
    assert len(deleted) == 2
    kept = [json.dumps(record) + "\n" for record in records if record not in deleted]
    Path(folder, "trials.jsonl").write_text("".join(kept), "utf-8")
    return deleted


def assert_same_trials(added, released):
    released_metrics = {record["trial_id"]: record["metrics"] for record in released}
    assert sorted(record["trial_id"] for record in added) == sorted(released_metrics)
    for record in added:
        assert record["status"] == "completed", record["error"]
        expected = released_metrics[record["trial_id"]]
        assert record["metrics"] == pytest.approx(expected, abs=1e-3)


def assert_predicts_as_released(job, capsys):
    groups = [group["group"] for group in papertune.open_run(job).summary()["groups"]]
    assert groups
    for group in groups:
        assert main(["predict", job, f"{FORMAT_1}/data/new/{job}.txt", "--group", group]) == 0
        results = json_lines(capsys.readouterr().out)
        released = json_lines(Path(f"predictions/{job}/{group}.jsonl").read_text("utf-8"))
        for result in released:
            if "probability" in result:
                result["probability"] = pytest.approx(result["probability"], abs=1e-3)
        assert results == released


@pytest.mark.parametrize("job", JOBS)
def test_it_opens_with_every_trial(job):
    run = papertune.open_run(job)
    assert run.job == job
    assert run.succeeded
    assert all(group["finished"] for group in run.summary()["groups"])
    trials = run.trials().set_index("trial_id")
    released = records_in(FORMAT_1 / job)
    assert len(trials) == len(released)
    for record in released:
        row = trials.loc[record["trial_id"]]
        assert (row.stage, row.status) == (record["stage"], record["status"])
        assert {name: row[name] for name in record["metrics"]} == pytest.approx(record["metrics"])


@pytest.mark.parametrize("job", SEARCHES)
def test_its_models_predict_as_the_release_did(job, capsys):
    assert_predicts_as_released(job, capsys)


@pytest.mark.parametrize("job", JOBS)
def test_the_same_command_repeats_no_trial(job):
    assert continue_without_ray(job) == []
    assert records_in(job) == records_in(FORMAT_1 / job)
    reasons = {each["reason"] for each in json_lines(Path(job, "decisions.jsonl").read_text())}
    assert reasons <= {"converted from an earlier format"}


def test_the_command_line_takes_a_finished_folder_and_rebuilds_its_report():
    """For one job only, since a report takes seconds to draw."""
    assert main(released_arguments("dstc_search")) == 0
    assert records_in("dstc_search") == records_in(FORMAT_1 / "dstc_search")
    assert "Dialogue state tracker: dialogues" in Path("dstc_search/report.html").read_text("utf-8")


@pytest.mark.parametrize("job", JOBS)
def test_the_same_command_runs_the_missing_trials_with_the_released_scores(job):
    shutil.rmtree(Path(job, "checkpoints"), ignore_errors=True)
    deleted = delete_last_records(job)
    assert_same_trials(continue_without_ray(job), deleted)


@pytest.mark.parametrize("job", ["meter_grid", "dstc_search", "conll_grid"])
def test_a_missing_trial_goes_on_from_the_released_checkpoint(job):
    deleted = delete_last_records(job)
    assert any(Path(job, "checkpoints", record["trial_id"]).is_dir() for record in deleted)
    assert_same_trials(continue_without_ray(job), deleted)


@pytest.mark.parametrize("job", ["esn_grid", "meter_grid", "dstc_search"])
def test_a_best_recipe_of_format_2_predicts_as_it_did_and_repeats_no_trial(job, capsys):
    with chdir(shutil.copytree(FORMAT_2, "../format-2")):
        assert_predicts_as_released(job, capsys)
        trains_otherwise = ["--keep-trials"] if job == "meter_grid" else []
        assert continue_without_ray(job, *trains_otherwise) == []
